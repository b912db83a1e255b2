// The Live screen: a run as it trains, or as it was left.

/** @import { Index, Look, Overview } from "./types.d.ts" */
import { call, job, messageOf, repeat } from "./api.js";
import { chart } from "./charts.js";
import { commandLine, figures, find, make, offer, show, table } from "./dom.js";
import { grid } from "./workers.js";

const LEAST_LOOK_MS = 250;
const MOST_LOOK_MS = 800;
const OVERVIEW_MS = 4000;

/**
 * Return how long to wait after some work, since training has the better claim to the CPU.
 * @param {number} started
 */
function restAfter(started) {
  return Math.max(OVERVIEW_MS, Math.min(100 * (performance.now() - started), 30_000));
}

/** @param {number} seconds */
function clock(seconds) {
  const minutes = new Date(1000 * seconds).toISOString().slice(14, 19);
  return `${Math.floor(seconds / 3600)}:${minutes}`;
}

/**
 * @param {Overview} overview
 * @param {Look | undefined} look
 */
function showFigures(overview, look) {
  const { step, seconds } = look ?? overview;
  const rate = overview.step / overview.seconds || overview.steps_per_second;
  const left = Math.min(
    overview.stop_seconds ? overview.stop_seconds - seconds : Infinity,
    overview.stop_steps && rate ? (overview.stop_steps - step) / rate : Infinity,
  );
  show(
    find("figures"),
    ...figures({
      Step: step.toLocaleString("en"),
      Episodes: overview.episodes.toLocaleString("en"),
      "Steps a second": overview.steps_per_second?.toFixed() ?? "",
      Time: clock(seconds),
      "Time left": look && isFinite(left) ? clock(Math.max(0, left)) : "",
    }),
  );
}

/** @param {Overview} overview */
function showVerdict({ result, problems, can_compare, tables }) {
  show(find("sentences"), ...[result, ...problems].map((text) => make("p", {}, text)));
  find("verdict").classList.toggle("bad", problems.length > 0);
  find("compare").hidden = !can_compare;
  const titled = Object.entries(tables).map((
    [title, rows],
  ) => [make("h3", {}, title), table(rows)]);
  show(find("matchups"), ...titled.flat());
}

/** @param {Overview} overview */
async function showCurves({ curves, step }) {
  const holder = find("curves");
  if (holder.childElementCount !== curves.length) {
    holder.replaceChildren(...curves.map(() => make("div")));
  }
  if (!curves.length) holder.replaceChildren("They begin with the first line of metrics.");
  for (const [place, { title, lines }] of curves.entries()) {
    await chart(/** @type {HTMLElement} */ (holder.children[place]), title, lines, {
      range: [0, 1.02 * step],
      unit: "step",
    });
  }
}

/**
 * @param {Index} index
 * @param {AbortSignal} signal
 * @param {string[]} path
 */
export async function live(index, signal, [asked]) {
  const page = find("run-page");
  page.hidden = true;
  find("no-runs").hidden = index.runs.length > 0;
  if (!index.runs.length) return;
  const run = index.runs[Number(asked)] ? Number(asked) : 0;
  const chooser = find("run", HTMLSelectElement);
  offer(chooser, index.runs.map(({ name }, number) => [String(number), name]));
  chooser.value = String(run);
  chooser.onchange = () => location.hash = `live/${chooser.value}`;

  const game = await call("game", { game: index.runs[run].game }, signal);
  let overview = await call("run", { run }, signal);
  /** @type {Look | undefined} */
  let look;
  let overviewDue = performance.now() + OVERVIEW_MS;
  /** @type {Overview["curves"] | undefined} */
  let drawn;
  let picturesDue = 0;
  let isOver = false;

  /** @type {(name: "assign" | "stop", details: object) => Promise<void>} */
  const steer = async (name, details) => {
    const refusal = await call(name, { run, ...details }).then(() => "", messageOf);
    show(find("refusal"), refusal);
    overviewDue = 0;
  };
  const workers = grid(game, overview.workers.length, (workers, wanted) => {
    steer("assign", { workers, ...wanted, now: find("now", HTMLInputElement).checked });
  });
  find("stop").onclick = () => {
    if (confirm("Stop this run? `retrorig resume` goes on from its checkpoint.")) steer("stop", {});
  };
  const compare = find("compare", HTMLButtonElement);
  compare.onclick = async () => {
    compare.disabled = true;
    show(
      find("refusal"),
      await job("compare", { run }, signal).then(({ note }) => note, messageOf),
    );
    compare.disabled = false;
    overviewDue = 0;
  };
  const showOverview = () => {
    workers.showResults(overview);
    showFigures(overview, look);
    showVerdict(overview);
    const events = overview.events.length ? overview.events : ["None so far."];
    show(find("events"), ...events.map((text) => make("li", {}, text)));
  };
  showOverview();
  for (const id of ["refusal", "run-state"]) show(find(id));
  page.hidden = false;

  repeat(signal, async () => {
    const view = find("view", HTMLSelectElement).value;
    const shown = performance.now() < picturesDue ? [] : workers.inSight();
    const answer = await call("look", { run, view, shown }, signal);
    if (shown.length) picturesDue = performance.now() + 1000 * answer.rest_seconds;
    if (isOver !== Boolean(answer.ending)) overviewDue = 0;
    isOver = Boolean(answer.ending);
    look = isOver ? undefined : answer.look ?? look;
    page.classList.toggle("over", isOver);
    const doing = !answer.look ? "The trainer is busy starting or saving." : "";
    const text = answer.ending?.text ??
      (look?.evaluating ? "The agent is being evaluated, and the workers wait." : doing);
    if (!find("run-state").textContent?.startsWith(text) || !text) {
      show(find("run-state"), text, commandLine("To go on:", answer.ending?.command));
    }
    if (answer.look) await workers.showLook(answer.look);
    showFigures(overview, look);
    return Math.min(Math.max(picturesDue - performance.now() + 1, LEAST_LOOK_MS), MOST_LOOK_MS);
  });

  repeat(signal, async () => {
    const started = performance.now();
    if (started < overviewDue) return 250;
    overviewDue = started + OVERVIEW_MS;
    overview = await call("run", { run }, signal);
    if (overviewDue) overviewDue = started + restAfter(started);
    showOverview();
    return 250;
  });

  repeat(signal, async () => {
    if (drawn === overview.curves) return 250;
    const started = performance.now();
    const isFirst = !drawn?.length;
    const isNew = JSON.stringify(drawn) !== JSON.stringify(overview.curves);
    const { curves } = overview;
    if (isNew) await showCurves(overview);
    drawn = curves;
    return isFirst || !isNew ? 250 : restAfter(started);
  });
}
