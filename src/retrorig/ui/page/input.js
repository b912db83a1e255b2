// The keyboard and gamepads, in the names that pads.py knows.

const KEYS = /^(?:Key([A-Z])|Arrow(\w+)|(Enter|Tab))$/;
// By their place in the standard layout.
const BUTTONS =
  "A B X Y LEFTSHOULDER RIGHTSHOULDER - - BACK START - - DPAD_UP DPAD_DOWN DPAD_LEFT DPAD_RIGHT"
    .split(" ");
const DEAD_ZONE = 0.5;
const GAMEPAD_MS = 4;

/** @param {Gamepad} pad */
function heldOn(pad) {
  const [x, y] = pad.axes;
  const pulls = Object.entries({ DPAD_UP: -y, DPAD_DOWN: y, DPAD_LEFT: -x, DPAD_RIGHT: x });
  const pulled = pulls.filter(([, pull]) => pull > DEAD_ZONE).map(([name]) => name);
  return [...BUTTONS.filter((_, place) => pad.buttons[place]?.pressed), ...pulled].join(" ");
}

/**
 * Tell `onChange` what is held whenever that changes, and whether a button was newly pressed.
 * Keys count only while the game's screen has the focus.
 * @param {HTMLElement} screen
 * @param {AbortSignal} signal
 * @param {(held: { keys: string[], gamepads: string[] }, isPress: boolean) => void} onChange
 */
export function listen(screen, signal, onChange) {
  /** @type {Set<string>} */
  const keys = new Set();
  /** @type {string[]} */
  let gamepads = [];

  /** @param {KeyboardEvent} event */
  const onKey = (event) => {
    const name = event.code.match(KEYS)?.slice(1).join("").toLowerCase().replace("enter", "return");
    const isDown = event.type === "keydown";
    if (!name || (isDown && (event.ctrlKey || event.metaKey || event.altKey))) return;
    event.preventDefault();
    if (event.repeat) return;
    keys[isDown ? "add" : "delete"](name);
    onChange({ keys: [...keys], gamepads }, isDown);
  };
  screen.addEventListener("keydown", onKey, { signal });
  screen.addEventListener("keyup", onKey, { signal });
  screen.addEventListener("blur", () => {
    keys.clear();
    onChange({ keys: [], gamepads }, false);
  }, { signal });

  const timer = setInterval(() => {
    const before = gamepads.join();
    gamepads = navigator.getGamepads().flatMap((pad) => pad ? heldOn(pad) : []);
    const isPress = gamepads.join("").length > before.replaceAll(",", "").length;
    if (gamepads.join() !== before) onChange({ keys: [...keys], gamepads }, isPress);
  }, GAMEPAD_MS);
  signal.addEventListener("abort", () => clearInterval(timer));
}
