// The grid of workers, and the controls that steer them.

/** @import { Game, Look, Overview } from "./types.d.ts" */
import { find, make, offer, oneTo, show } from "./dom.js";

const BLANK = "data:image/svg+xml,<svg xmlns='http://www.w3.org/2000/svg'/>";

/** @typedef {(workers: number[] | null, wanted: object) => void} Assign */

/**
 * Make the controls for one worker, or with null for all.
 * @param {Game} game
 * @param {number | null} worker
 * @param {Assign} assign
 */
function steering(game, worker, assign) {
  const workers = worker === null ? null : [worker];
  const whose = worker === null ? "all workers" : `worker ${worker}`;
  /** @type {(name: string, key: string, values: string[]) => HTMLElement[]} */
  const menu = (name, key, values) => {
    const select = make("select", { ariaLabel: `${name} of ${whose}` });
    offer(select, [["", worker === null ? `${name} of all` : name], ...values]);
    select.onchange = () => {
      assign(workers, { [key]: select.value });
      select.value = "";
    };
    return values.length ? [select] : [];
  };
  const characters = Object.keys(game.characters);
  const menus = [
    ...menu("Level", "difficulty", oneTo(game.levels)),
    ...characters.length
      ? menu("Opponent", "opponent", characters)
      : menu("State", "state", game.states.map((state) => state.name)),
  ];
  const release = { ariaLabel: `Release ${whose}`, onclick: () => assign(workers, {}) };
  return menus.length
    ? [...menus, make("button", release, workers ? "Release" : "Release all")]
    : [];
}

/**
 * Fill the grid, and return the functions that keep it up to date.
 * @param {Game} game
 * @param {number} count
 * @param {Assign} assign
 */
export function grid(game, count, assign) {
  const cards = Array.from({ length: count }, (_, worker) => {
    const picture = make("img", {
      alt: `Worker ${worker}'s picture`,
      src: BLANK,
      className: "blank",
    });
    const [title, about] = [make("b"), make("small")];
    const results = make("div", { className: "results", title: "Recent results, the newest last" });
    const steer = make("div", { className: "steer" }, ...steering(game, worker, assign));
    const card = make("div", { className: "worker" }, picture, title, about, results, steer);
    return { card, picture, title, about, results, release: steer.querySelector("button") };
  });
  show(find("workers"), ...cards.map(({ card }) => card));
  show(find("steer-all"), ...steering(game, null, assign));
  find("now-label").hidden = find("steer-all").hidden;
  let hasLooked = false;

  /** @type {(worker: number, state: string, notes: string[]) => void} */
  const label = (worker, state, notes) => {
    const { title, about } = cards[worker];
    const texts = [
      `${worker}  ·  ${state || "no episode yet"}`,
      notes.filter(Boolean).join(" · "),
    ];
    if (title.textContent !== texts[0]) title.textContent = texts[0];
    if (about.textContent !== texts[1]) about.textContent = texts[1];
  };

  return {
    /** List the workers that are in the window, since only their pictures are worth drawing. */
    inSight() {
      const boxes = cards.map(({ card }) => card.getBoundingClientRect());
      return boxes.flatMap((box, worker) => box.bottom > 0 && box.top < innerHeight ? worker : []);
    },
    /** @param {Look} look */
    async showLook(look) {
      hasLooked = true;
      // They are decoded first and swapped in together, so that the browser paints only once.
      const fresh = await Promise.all(cards.map(async ({ picture }, worker) => {
        if (!look.pictures[worker]) return picture;
        const image = make("img", { alt: picture.alt, src: look.pictures[worker] });
        return await image.decode().then(() => image, () => picture);
      }));
      look.workers.forEach(({ playing, upcoming, pinned }, worker) => {
        const { card, picture, release } = cards[worker];
        if (picture !== fresh[worker]) picture.replaceWith(cards[worker].picture = fresh[worker]);
        card.classList.toggle("pinned", pinned);
        if (release) release.disabled = !pinned;
        label(worker, playing, [
          look.abouts[worker],
          pinned ? "pinned" : "",
          playing === upcoming ? "" : `next ${upcoming}`,
        ]);
      });
    },
    /** @param {Overview} overview */
    showResults(overview) {
      overview.workers.forEach(({ state, about, results }, worker) => {
        if (!hasLooked) label(worker, state, [about]);
        cards[worker].results.replaceChildren(...results.map((result) => {
          const score = String(Number(result.return?.toPrecision(3)));
          const text = result.won === null ? score : result.won ? "W" : "L";
          return make(
            "span",
            { className: result.won ? "won" : "", title: `Return ${score}` },
            text,
          );
        }));
      });
    },
  };
}
