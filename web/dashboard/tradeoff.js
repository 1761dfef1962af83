// The curve of bias against accuracy, as re-ranking grows stronger.

import { csv, downloadButton } from "./download.js";
import { change, figure, range, warnings } from "./format.js";
import { titleOf } from "./metrics.js";
import { axis } from "./panel.js";

/**
 * @typedef {[number, number] | null} Interval
 * @typedef {{ value: number | null, interval: Interval, difference: number | null, difference_interval: Interval }} Figure
 * @typedef {{ strength: number, metrics: Record<string, Figure> }} Point
 */

const BIAS = "pop_bias_scaled";
const GAP = { x: NaN, y: NaN };
const LABEL_PIXELS = 26;

/** Writes each point's strength beside it, where there is room. */
const strengths = {
  id: "strengths",
  /** @param {any} chart */
  afterDatasetsDraw(chart) {
    const { ctx, data, options } = chart;
    let last = { x: Infinity, y: Infinity };
    ctx.fillStyle = options.color;
    chart.getDatasetMeta(0).data.forEach((/** @type {{ x: number, y: number }} */ point, /** @type {number} */ at) => {
      if (Math.hypot(point.x - last.x, point.y - last.y) < LABEL_PIXELS) return;
      ctx.fillText(data.datasets[0].data[at].strength, point.x + 5, point.y + 15);
      last = point;
    });
  },
};

/**
 * @param {import("./panel.js").Panel} panel
 * @param {{ points: Point[], warnings: string[] }} answer
 * @param {import("./view.js").View} view
 */
export function tradeoff(panel, { points, warnings: doubts }, view) {
  const hasTargets = points[0].metrics.hit.value !== null;
  /** With no accuracy to draw, the curve is of the bias against the strength. */
  const placed = points.map(({ strength, metrics }) =>
    hasTargets
      ? { strength, x: metrics[BIAS], y: metrics.hit }
      : { strength, x: { value: strength, interval: null }, y: metrics[BIAS] },
  );
  const data = placed.map(({ strength, x, y }) => ({ strength, x: x.value, y: y.value }));
  const whiskers = placed.flatMap(({ x, y }) => [
    ...(x.interval ?? []).map((end) => ({ x: end, y: y.value })),
    GAP,
    ...(y.interval ?? []).map((end) => ({ x: x.value, y: end })),
    GAP,
  ]);
  const datasets = [
    { label: "each strength", data, showLine: true, borderWidth: 2, pointRadius: 3.5, clip: false },
    { label: "95% intervals", data: whiskers, showLine: true, borderWidth: 1, pointRadius: 0, color: "var(--faint)" },
  ];
  const [x, y] = hasTargets ? [titleOf(BIAS), titleOf("hit")] : ["strength", titleOf(BIAS)];
  const label = (/** @type {{ raw: import("./charts.js").Row }} */ { raw }) =>
    raw.strength === undefined ? "95% interval" : `strength ${raw.strength}: ${figure(raw.x)}, ${figure(raw.y)}`;
  panel.draw(
    "What re-ranking would do",
    `The log replayed with each list re-ranked and cut at ${view.k}, from strength 0, as it is, to 1.`,
    {
      type: "scatter",
      datasets,
      x: axis(x, { beginAtZero: true }),
      y: axis(y, { beginAtZero: true }),
      tooltip: { callbacks: { label } },
      plugins: hasTargets ? [strengths] : [],
    },
    ["strength", "bias", "change", "hit rate", "change", "its 95% interval"],
    points.map(({ strength, metrics: { hit, [BIAS]: bias } }) => [
      String(strength),
      figure(bias.value),
      change(bias.difference),
      figure(hit.value),
      change(hit.difference),
      range(hit.difference_interval),
    ]),
    warnings(doubts),
  );
  const ends = (/** @type {Interval} */ interval) => interval ?? [null, null];
  const rows = points.flatMap(({ strength, metrics }) =>
    Object.entries(metrics).map(([metric, { value, interval, difference, difference_interval }]) => [
      strength,
      metric,
      value,
      ...ends(interval),
      difference,
      ...ends(difference_interval),
    ]),
  );
  const header = ["strength", "metric", "value", "low", "high", "difference", "difference_low", "difference_high"];
  panel.offer(downloadButton(`${view.log}-tradeoff.csv`, () => csv(header, rows)));
}
