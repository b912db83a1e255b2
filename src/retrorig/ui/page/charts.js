// Charts, by Plotly. It reads markup in labels, so no name of a user's goes into one.

/** @import { Line, Plotly } from "./types.d.ts" */
import { Lost } from "./api.js";
import { make } from "./dom.js";

const COLOURS = ["#ffd23c", "#6cb8ff"];
const AXIS = { gridcolor: "#2b2e3e", zerolinecolor: "#454a62", fixedrange: true };
/** @type {Promise<Plotly> | undefined} */
let library;

/** Load the library once, when a chart is first wanted. */
function plotly() {
  return library ??= new Promise((resolve, reject) => {
    const onload = () => resolve(Reflect.get(globalThis, "Plotly"));
    const onerror = () => {
      library = undefined;
      reject(new Lost("The charts did not load."));
    };
    document.head.append(make("script", { src: "plotly.js", onload, onerror }));
  });
}

/**
 * @param {HTMLElement} element
 * @param {string} title
 * @param {Line[]} lines
 * @param {{ range: number[], unit: string }} look
 */
export async function chart(element, title, lines, { range, unit }) {
  const traces = lines.map((line, index) => ({
    ...line,
    mode: line.x.length < 20 ? "lines+markers" : "lines",
    line: { color: COLOURS[index], width: 1.6 },
  }));
  const layout = {
    title: { text: `${title}, by ${unit}`, x: 0.03, font: { size: 14, color: "#e9eaf1" } },
    margin: { l: 52, r: 16, t: 40, b: 30 },
    font: { color: "#a0a5bb", family: "system-ui, sans-serif" },
    paper_bgcolor: "#0000",
    plot_bgcolor: "#0000",
    showlegend: lines.length > 1,
    legend: { orientation: "h", x: 1, xanchor: "right", y: 1, yanchor: "bottom" },
    hovermode: "x",
    xaxis: { ...AXIS, range },
    yaxis: { ...AXIS, range: title.startsWith("Share") ? [-0.05, 1.05] : undefined },
  };
  await (await plotly()).react(element, traces, layout, {
    displayModeBar: false,
    responsive: true,
  });
}
