// The Replays screen. The server films a replay, and the page scrubs through that video.

/** @import { Index, Line } from "./types.d.ts" */
import { call, job, messageOf } from "./api.js";
import { chart } from "./charts.js";
import { commandLine, figures, find, make, notice, offer, show } from "./dom.js";

/** @typedef {{ shelf: number, name: string }} Which */

const video = find("video", HTMLVideoElement);
const status = find("replay-state");

/**
 * Join the video to the slider, the agent's decisions, and the saving of states.
 * @param {Which} which
 * @param {AbortSignal} signal
 */
async function scrub(which, signal) {
  const { frames, decisions, about } = await call("replay", which, signal);
  show(status, "Filming…");
  const { frame_rate: frameRate } = await job("film", which, signal, (share) => {
    show(status, `Filming… ${(100 * share).toFixed()} %`);
  });
  const slider = find("frame", HTMLInputElement);
  Object.assign(slider, { max: frames, value: 1 });
  /** @type {Line} */
  const line = {
    name: "value",
    x: decisions.map((one) => one[0]),
    y: decisions.map((one) => one[2]),
  };
  const hasValues = line.y.some((value) => value !== null);

  const showDecision = () => {
    const [, action, value] = decisions.findLast(([played]) => played < slider.valueAsNumber) ?? [];
    show(
      find("decision"),
      ...figures({
        Frame: `${slider.value} of ${frames}`,
        "Agent's action": decisions.length ? action ?? "–" : "",
        "Its value": hasValues ? value?.toFixed(2) ?? "–" : "",
      }),
    );
  };
  /** @type {VideoFrameRequestCallback} */
  const follow = (_, { mediaTime }) => {
    if (signal.aborted) return;
    if (!video.seeking) slider.valueAsNumber = 1 + Math.round(mediaTime * frameRate);
    showDecision();
    video.requestVideoFrameCallback(follow);
  };
  video.requestVideoFrameCallback(follow);
  slider.oninput = () => {
    video.pause();
    video.currentTime = (slider.valueAsNumber - 0.5) / frameRate;
    showDecision();
  };
  find("capture").onsubmit = async (event) => {
    event.preventDefault();
    video.pause();
    const state = find("capture-name", HTMLInputElement).value;
    show(find("captured"), notice("", "Saving…"));
    const moment = { ...which, frame: slider.valueAsNumber, state };
    const answer = await job("capture", moment, signal).then(
      (saved) => notice("", saved.text, commandLine("To train on it:", saved.command)),
      (error) => notice("bad", messageOf(error)),
    );
    show(find("captured"), answer);
  };
  showDecision();
  showVideo(which, about);
  find("values").hidden = !hasValues;
  if (hasValues) {
    await chart(find("values"), "The agent's value", [line], {
      range: [1, frames],
      unit: "frame",
    });
  }
}

/**
 * @param {Which} which
 * @param {string} about
 */
function showVideo({ shelf, name }, about) {
  const href = video.src = `video?${new URLSearchParams({ shelf: String(shelf), name })}`;
  Object.assign(find("download"), { href, download: name.replace(/\.bk2$/, ".mp4") });
  for (const id of ["scrubbing", "decision", "capture"]) find(id).hidden = name.endsWith(".mp4");
  show(status, [name, about].filter(Boolean).join(": "));
  show(find("captured"));
  find("viewer").hidden = false;
}

/**
 * @param {Index} index
 * @param {AbortSignal} signal
 * @param {string[]} path
 */
export async function replays(index, signal, [asked, name]) {
  const shelf = index.shelves[Number(asked)] ? Number(asked) : 0;
  const chooser = find("shelf", HTMLSelectElement);
  offer(chooser, index.shelves.map((text, number) => [String(number), text]));
  chooser.value = String(shelf);
  chooser.onchange = () => location.hash = `replays/${chooser.value}`;
  find("viewer").hidden = true;
  signal.addEventListener("abort", () => video.pause());

  const listed = await call("shelf", { shelf }, signal);
  find("replay-list").replaceChildren(...listed.map((one) => {
    const link = {
      href: `#replays/${shelf}/${encodeURIComponent(one.name)}`,
      ariaCurrent: String(one.name === name),
    };
    return make("li", {}, make("a", link, one.name, make("small", {}, one.about)));
  }));
  show(status, listed.length ? "Choose a replay." : "There are no replays here yet.");
  if (name?.endsWith(".mp4")) showVideo({ shelf, name }, "");
  else if (name) {
    await scrub({ shelf, name }, signal).catch((error) =>
      signal.aborted || show(status, messageOf(error))
    );
  }
}
