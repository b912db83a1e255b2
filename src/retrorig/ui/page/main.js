// Shows the screen that the address names after its #, as in #replays/0/NAME.

import { call, repeat } from "./api.js";
import { find } from "./dom.js";
import { live } from "./live.js";
import { replays } from "./replays.js";
import { setUp } from "./setup.js";

const SCREENS = { live, play: setUp, replays };
let leaving = new AbortController();

function route() {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  repeat(signal, async () => {
    const index = await call("index", {}, signal);
    const [asked, ...rest] = location.hash.slice(1).split("/").map(decodeURIComponent);
    const name = Object.hasOwn(SCREENS, asked) ? asked : index.runs.length ? "live" : "play";
    for (const link of document.querySelectorAll("nav a")) {
      link.ariaCurrent = String(link.getAttribute("href") === `#${name}`);
    }
    for (const screen of Object.keys(SCREENS)) find(screen).hidden = screen !== name;
    await SCREENS[/** @type {keyof SCREENS} */ (name)](index, signal, rest);
    return null;
  });
}

addEventListener("hashchange", route);
route();
