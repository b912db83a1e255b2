// The game's sound, which arrives a frame at a time.

const LEAD_SECONDS = 0.05;
const MOST_LEAD_SECONDS = 0.15;

/**
 * Return a function that plays mono samples after those before, or drops them if it is behind.
 * @param {number} rate
 * @param {AbortSignal} signal
 */
export function speaker(rate, signal) {
  const context = new AudioContext({ sampleRate: Math.round(rate) });
  signal.addEventListener("abort", () => context.close());
  let next = 0;
  return (/** @type {Int16Array} */ samples) => {
    if (!samples.length || next > context.currentTime + MOST_LEAD_SECONDS) return;
    if (next <= context.currentTime) next = context.currentTime + LEAD_SECONDS;
    const buffer = context.createBuffer(1, samples.length, context.sampleRate);
    buffer.copyToChannel(Float32Array.from(samples, (sample) => sample / 32768), 0);
    const source = new AudioBufferSourceNode(context, { buffer });
    source.connect(context.destination);
    source.start(next);
    next += buffer.duration;
  };
}
