// Talking to the server. Every address is relative, and so carries the page's token.

/** @import { Answers, Results } from "./types.d.ts" */
import { find, show } from "./dom.js";

const RETRY_MS = 1500;

/** The server has answered, and says no. */
class Refusal extends Error {}

/** The server cannot be reached. */
export class Lost extends Error {}

/**
 * @template {keyof Answers} K
 * @param {K} name
 * @param {object} details
 * @param {AbortSignal} [signal]
 * @returns {Promise<Answers[K]>}
 */
export async function call(name, details, signal) {
  const options = { method: "POST", body: JSON.stringify(details), signal };
  const response = await fetch(`api/${name}`, options).catch((error) => {
    signal?.throwIfAborted();
    const text = "The connection to the server is lost, and the page keeps trying. " +
      "If the server has ended, as it does with `train --ui`, start `retrorig ui RUN`.";
    show(find("connection"), text);
    throw new Lost(text, { cause: error });
  });
  const isNew = response.status === 403;
  show(find("connection"), isNew ? "The server has restarted. Open the address it printed." : "");
  if (isNew) throw new Lost("This address is out of date.");
  if (!response.ok) throw new Refusal(await response.text());
  return await response.json();
}

/**
 * Do a task until it returns null or the signal aborts, but not while the page is hidden.
 * @param {AbortSignal} signal
 * @param {() => Promise<number | null>} task It returns the milliseconds to wait.
 */
export async function repeat(signal, task) {
  while (!signal.aborted) {
    const wait = document.hidden ? 300 : await task().catch((error) => {
      if (error instanceof Refusal) show(find("connection"), error.message);
      else if (!(error instanceof Lost || signal.aborted)) reportError(error);
      return RETRY_MS;
    });
    if (wait === null) return;
    await new Promise((resolve) => setTimeout(resolve, wait));
  }
}

/**
 * Open a socket that lasts until the signal aborts.
 * @param {"play" | keyof Results} name
 * @param {object} details
 * @param {AbortSignal} signal
 */
export function connect(name, details, signal) {
  const socket = new WebSocket(new URL(`job/${name}`, location.href).href.replace("http", "ws"));
  socket.binaryType = "arraybuffer";
  socket.addEventListener("open", () => socket.send(JSON.stringify(details)));
  signal.addEventListener("abort", () => socket.close());
  return socket;
}

/**
 * Have the server do a job, and return its result.
 * @template {keyof Results} K
 * @param {K} name
 * @param {object} details
 * @param {AbortSignal} signal
 * @param {(share: number) => void} [onProgress]
 * @returns {Promise<Results[K]>}
 */
export function job(name, details, signal, onProgress) {
  return new Promise((resolve, reject) => {
    const socket = connect(name, details, signal);
    let note = "";
    socket.onclose = () => reject(new Error("The connection was lost. Try again."));
    socket.onmessage = ({ data }) => {
      const message = JSON.parse(data);
      if (message.type === "ping") socket.send("{}");
      if (message.type === "progress") onProgress?.(message.share);
      if (message.type === "error") reject(new Error(message.text));
      if (message.type === "note") note = message.text;
      if (message.type === "done") resolve({ ...message, note });
    };
  });
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}
