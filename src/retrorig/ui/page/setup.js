// The Play screen's form: the game, the agent, the characters and the sides.

/** @import { Game, Index, State } from "./types.d.ts" */
import { call } from "./api.js";
import { find, offer, oneTo, show, table } from "./dom.js";
import { greet, startSession } from "./session.js";

/** @param {string} id */
const select = (id) => find(id, HTMLSelectElement);

/**
 * Offer what these states have and `more`, and return the states with the value that is chosen.
 * @param {string} id
 * @param {State[]} states
 * @param {(state: State) => string[]} valuesOf
 * @param {string[]} more
 */
function narrow(id, states, valuesOf, more) {
  const values = new Set([...states.flatMap(valuesOf), ...more]);
  const chosen = offer(select(id), [...values].filter(Boolean));
  return chosen ? states.filter((state) => valuesOf(state).includes(chosen)) : states;
}

/**
 * Offer in each menu only what fits those above it.
 * @param {Index} index
 * @param {Game} game
 */
function refresh(index, game) {
  const agents = index.agents.filter((one) => one.game === select("game").value).map((one) =>
    one.name
  );
  const versus = game.states.filter((state) => state.pads.length === 2);
  const mode = offer(select("mode"), [
    ...versus.length || game.can_make ? [["fight", "Fight an agent"]] : [],
    ...game.states.length ? [["alone", "Play the game"], ["menus", "Walk its menus"]] : [],
    ["watch", "Watch an agent"],
  ]);
  const isFight = mode === "fight";
  const withAgent = isFight || mode === "watch";
  offer(select("agent"), withAgent ? [...agents, ...game.states.length ? ["random"] : []] : []);
  /** @type {HTMLElement} */ (select("strength").parentElement).hidden = !isFight;

  let states = isFight ? versus : mode === "alone" ? game.states : [];
  // The server makes the state of a match-up that has none, if the game's menus are known.
  const isOpen = game.can_make && (isFight || mode === "alone");
  const everybody = isOpen ? Object.keys(game.characters) : [];
  const bothSides = ["right", "left"];
  const sidesOf = (/** @type {State} */ { pads }) => isFight ? bothSides : pads;
  states = narrow("side", states, sidesOf, isOpen ? bothSides : []);
  const isRight = select("side").value === "right";
  states = narrow("character", states, (state) => [isRight ? state.right : state.left], everybody);
  states = narrow("opponent", states, (state) => [isRight ? state.left : state.right], everybody);
  const specials = Object.entries(game.characters[select("character").value] ?? {});
  const heading = ["Special move", "F is forward, B back, N neutral; *60 holds for 60 frames"];
  show(find("specials"), specials.length ? table([heading, ...specials]) : "");
  if (mode === "watch") states = game.states;
  const unnamed = mode === "watch"
    ? [["", "Its own states"]]
    : isOpen && !states.length
    ? [["", "A new state"]]
    : [];
  const name = offer(select("state"), [...unnamed, ...states.map((state) => state.name)]);
  const level = states.find((state) => state.name === name)?.level;
  const hasLevel = level || (mode === "alone" && !states.length);
  offer(
    select("level"),
    hasLevel ? [["", `The state's ${level ?? "own"}`], ...oneTo(game.levels)] : [],
  );
}

/**
 * @param {Index} index
 * @param {AbortSignal} signal
 */
export async function setUp(index, signal) {
  const form = find("setup", HTMLFormElement);
  const keep = find("keep", HTMLInputElement);
  const isFirst = !select("game").value;
  offer(select("game"), index.games);
  if (isFirst && index.agents.length) select("game").value = index.agents[0].game;
  let game = await call("game", { game: select("game").value }, signal);
  refresh(index, game);
  greet();
  let shown = select("game").value;
  form.onchange = async ({ target }) => {
    if (target === select("mode")) {
      keep.checked = select("mode").value !== "watch";
      for (const id of ["side", "character", "opponent"]) offer(select(id), []);
    }
    if (select("game").value === shown) refresh(index, game);
    const asked = select("game").value;
    game = await call("game", { game: asked }); // A state may have been saved since.
    shown = asked;
    refresh(index, game);
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    const mode = select("mode").value;
    const choice = {
      game: select("game").value,
      agent: select("agent").value || null,
      watch: mode === "watch",
      state: mode === "menus" ? "power-on" : select("state").value || null,
      character: select("character").value || null,
      opponent: select("opponent").value || null,
      level: Number(select("level").value) || null,
      side: select("side").value || "right",
      strength: select("strength").value,
      keep: keep.checked,
    };
    startSession(choice, game.attacks, signal);
  };
}
