// One stretch of play: frames and sound come in, and keys go out.

/** @import { Message } from "./types.d.ts" */
import { connect } from "./api.js";
import { commandLine, find, notice, show, table } from "./dom.js";
import { listen } from "./input.js";
import { speaker } from "./sound.js";

/** @type {Record<string, string>} */
const NAMES = {
  up: "↑",
  down: "↓",
  left: "←",
  right: "→",
  return: "Enter",
  tab: "Tab",
  leftshoulder: "LB",
  rightshoulder: "RB",
  back: "Back",
  start: "Start",
};
const MOST_LOG_LINES = 50;
const screen = find("screen", HTMLCanvasElement);
const curtain = find("curtain");
let current = new AbortController();

/** Say what became of the last game, if it went with its page. */
export function greet() {
  const wasCut = sessionStorage.getItem("playing");
  sessionStorage.removeItem("playing");
  show(
    curtain,
    `${
      wasCut ? "The game ended when you left or reloaded the page.\n" : ""
    }Choose, and press Start.`,
  );
}

/**
 * @param {string[][]} controls Each button with its key and its gamepad button.
 * @param {Record<string, string>} attacks
 */
function showControls(controls, attacks) {
  /** @param {string} name */
  const short = (name) => NAMES[name.toLowerCase().replace("dpad_", "")] ?? name.toUpperCase();
  const rows = [
    ["", ...controls.map(([button]) => attacks[button] ?? button)],
    ["Key", ...controls.map((row) => short(row[1]))],
    ["Gamepad", ...controls.map((row) => short(row[2]))],
  ];
  show(find("controls"), controls.length ? table(rows) : "");
}

/**
 * Draw a frame, and return its sound.
 * @param {ArrayBuffer} data
 */
async function draw(data) {
  const end = 4 + new DataView(data).getUint32(0, true);
  const picture = await createImageBitmap(new Blob([data.slice(4, end)], { type: "image/png" }));
  if (screen.width !== picture.width || screen.height !== picture.height) {
    Object.assign(screen, { width: picture.width, height: picture.height });
  }
  screen.getContext("2d", { alpha: false })?.drawImage(picture, 0, 0);
  picture.close();
  return new Int16Array(data.slice(end));
}

/**
 * End any game of this tab, and start the chosen one.
 * @param {{ watch: boolean } & Record<string, unknown>} choice
 * @param {Record<string, string>} attacks
 * @param {AbortSignal} leaving
 */
export function startSession(choice, attacks, leaving) {
  current.abort();
  const own = current = new AbortController();
  const signal = AbortSignal.any([own.signal, leaving]);
  const socket = connect("play", choice, signal);
  /** @type {(type: string, details?: object) => void} */
  const send = (type, details) => {
    if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify({ type, ...details }));
  };
  /** @type {ReturnType<speaker> | null} */
  let play = null;
  let hasBegun = false;
  let isPaused = false;
  let deafUntil = 0;
  let farewell = "The connection was lost, so the game has ended.";
  let frames = 0;
  let drawing = Promise.resolve();

  /** @param {boolean} paused */
  const pause = (paused) => {
    if (hasBegun && paused !== isPaused) send("pause", { paused });
    if (!paused) screen.focus();
  };

  /** @param {Message} message */
  const hear = (message) => {
    if (message.type === "ping") send("pong");
    else if (message.type === "begin") {
      hasBegun = true;
      play = message.sound_rate ? speaker(message.sound_rate, signal) : null;
      showControls(message.controls, attacks);
      show(curtain);
      find("session").hidden = false;
      find("save").hidden = !message.sound_rate;
      screen.focus();
    } else if (message.type === "pause") {
      isPaused = message.why !== null;
      show(curtain, isPaused ? `${message.why}\nPress Enter or Start, or click.` : "");
      find("pause").textContent = isPaused ? "Go on" : "Pause (Esc)";
    } else if (message.type === "error") farewell = message.text;
    else if ("text" in message) {
      const isOutcome = message.type === "outcome";
      if (isOutcome) deafUntil = performance.now() + 700;
      const kept = isOutcome && message.replay ? ` Kept as ${message.replay}.` : "";
      const command = commandLine(
        isOutcome ? "To learn from it:" : "To train on it:",
        message.command,
      );
      find("log").children[MOST_LOG_LINES]?.remove();
      find("log").prepend(
        notice(message.type === "refused" ? "bad" : "", message.text + kept, command),
      );
    }
  };

  socket.addEventListener("message", ({ data }) => {
    if (typeof data === "string") return hear(JSON.parse(data));
    drawing = drawing.then(async () => {
      const samples = await draw(data);
      send("shown");
      frames += 1;
      if (find("sound", HTMLInputElement).checked && !signal.aborted) play?.(samples);
    });
  }, { signal });
  socket.addEventListener("close", () => {
    sessionStorage.removeItem("playing");
    show(curtain, farewell);
    own.abort();
  }, { signal });

  // The press that goes on from a pause is not the game's, which might take it for its own pause.
  let isWaking = false;
  listen(screen, signal, (held, isPress) => {
    const hasStart = held.keys.includes("return") ||
      held.gamepads.some((pad) => pad.includes("START"));
    if (isPaused && isPress && hasStart && performance.now() > deafUntil) pause(false);
    isWaking = hasStart && (isWaking || isPaused);
    const keys = held.keys.filter((key) => !(isWaking && key === "return"));
    const gamepads = held.gamepads.map((pad) => isWaking ? pad.replace("START", "") : pad);
    send("input", { keys, gamepads });
  });
  screen.addEventListener("keydown", (event) => {
    if (event.code === "Escape") pause(!isPaused);
    if (event.code === "F2") find("save-name").focus();
  }, { signal });
  addEventListener("blur", () => choice.watch || pause(true), { signal });
  document.addEventListener("visibilitychange", () => document.hidden && pause(true), { signal });
  find("save-name").onfocus = () => pause(true);
  find("sound").onchange = () => screen.focus();
  curtain.onclick = () => pause(false);
  find("pause").onclick = () => pause(!isPaused);
  find("quit").onclick = () => {
    farewell = "The game has ended.";
    send("quit");
  };
  find("save").onsubmit = (event) => {
    event.preventDefault();
    send("save", { name: find("save-name", HTMLInputElement).value });
  };

  const counter = setInterval(() => {
    show(find("rate"), frames ? `${frames} frames a second` : "");
    frames = 0;
  }, 1000);
  signal.addEventListener("abort", () => {
    clearInterval(counter);
    find("session").hidden = true;
  });
  sessionStorage.setItem("playing", "yes");
  screen.getContext("2d", { alpha: false })?.reset();
  show(find("controls"));
  screen.focus();
  show(curtain, "Loading…");
}
