// What each chart shows.

import { csv, downloadButton } from "./download.js";
import { count, figure, percent } from "./format.js";
import { titleOf } from "./metrics.js";
import { axis } from "./panel.js";
import { trainingShare } from "./tables.js";

/**
 * @typedef {import("./panel.js").Panel} Panel
 * @typedef {import("./metrics.js").Report} Report
 * @typedef {import("./view.js").View} View
 * @typedef {Record<string, any>} Row
 */

const PLAIN = { grid: { display: false }, ticks: { maxRotation: 0, autoSkipPadding: 16 } };
const LINE = { borderWidth: 2, pointRadius: 2 };
const MOST_MODELS = 6;
export const MOST_TURNS = 100;

/**
 * @param {Panel} panel
 * @param {Report} report
 * @param {View} view
 */
export function distribution(panel, report, { log, metric }) {
  const title = `${titleOf(metric)}: distribution`;
  const { histogram, quantiles, count: values } = report.metrics[metric];
  if (!histogram || !quantiles) {
    const why = values === 0 ? "These turns give it no values." : "It is one figure for all turns together.";
    return panel.list(title, why);
  }
  const edge = (/** @type {number} */ bin) => count(Number((bin * histogram.width).toPrecision(3)));
  const labels = histogram.counts.map((_, bin) => `${edge(bin)}–${edge(bin + 1)}`);
  const datasets = [{ label: "values", data: histogram.counts, categoryPercentage: 1 }];
  panel.draw(
    title,
    `Half of the values lie from ${figure(quantiles.p25)} to ${figure(quantiles.p75)}.`,
    { type: "bar", labels, datasets, x: axis(metric, PLAIN), y: axis("values") },
    [metric, "values"],
    labels.map((label, bin) => [label, count(histogram.counts[bin])]),
  );
  const bins = histogram.counts.map((values, bin) => [bin * histogram.width, (bin + 1) * histogram.width, values]);
  panel.offer(downloadButton(`${log}-${metric}.csv`, () => csv(["from", "to", "values"], bins)));
}

/**
 * @param {Panel} panel
 * @param {Row[]} rows
 * @param {string} metric
 */
export function byTurn(panel, rows, metric) {
  const labels = rows.map((row) => String(row.turn));
  const datasets = [{ label: metric, data: rows.map((row) => row[metric]), ...LINE }];
  panel.draw(
    `${titleOf(metric)}: over a conversation`,
    `${rows.length < MOST_TURNS ? "" : `The first ${MOST_TURNS} turns. `}Later turns are fewer, so their figures are less sure.`,
    { type: "line", labels, datasets, x: axis("turn", PLAIN), y: axis(metric, { beginAtZero: true }) },
    ["turn", "turns", metric],
    rows.map((row) => [String(row.turn), count(row.turns), figure(row[metric])]),
  );
}

/**
 * @param {Panel} panel
 * @param {Row[]} rows by time and model
 * @param {string} metric
 * @param {number} seconds the period of a row
 */
export function byTime(panel, rows, metric, seconds) {
  const title = `${titleOf(metric)}: over time`;
  const timed = rows.filter((row) => row.time);
  if (timed.length === 0) return panel.list(title, "These turns have no timestamps.");

  const [first, step] = [Date.parse(timed[0].time), 1000 * seconds];
  const slot = (/** @type {Row} */ row) => Math.round((Date.parse(row.time) - first) / step);
  const label = (/** @type {number} */ at) =>
    new Date(first + at * step)
      .toISOString()
      .slice(...(seconds < 86_400 ? [5, 16] : [0, 10]))
      .replace("T", " ");
  const labels = Array.from({ length: slot(timed[timed.length - 1]) + 1 }, (_, at) => label(at));
  const modelOf = (/** @type {Row} */ row) => row.model ?? "no model";
  /** @type {Map<string, number>} */
  const turns = new Map();
  for (const row of timed) turns.set(modelOf(row), (turns.get(modelOf(row)) ?? 0) + row.turns);
  const models = [...turns].sort(([, a], [, b]) => b - a).map(([model]) => model);
  const datasets = models
    .slice(0, MOST_MODELS)
    .sort()
    .map((model) => {
      const data = labels.map(() => null);
      timed.filter((row) => modelOf(row) === model).forEach((row) => (data[slot(row)] = row[metric]));
      return { label: model, data, ...LINE };
    });
  panel.draw(
    title,
    models.length > MOST_MODELS
      ? `The ${MOST_MODELS} of ${models.length} models with the most turns. Choose a model to see another.`
      : "A line for each model.",
    { type: "line", labels, datasets, x: axis("UTC", PLAIN), y: axis(metric, { beginAtZero: true }) },
    ["time", "model", "turns", metric],
    timed.toReversed().map((row) => [label(slot(row)), modelOf(row), count(row.turns), figure(row[metric])]),
  );
}

/**
 * @param {Panel} panel
 * @param {Report} report
 * @param {View} view
 */
export function bands(panel, { popularity_bands: tenths }, { log }) {
  const labels = tenths.map((_, at) => String(at + 1));
  const datasets = [
    { label: "recommendations", data: tenths.map((tenth) => 100 * tenth.exposure_share) },
    { label: "training data", data: tenths.map((tenth) => 100 * tenth.training_share) },
  ];
  panel.draw(
    "Exposure against popularity",
    `The most popular tenth of the catalog has ${percent(tenths[0].training_share)} of the training data and gets ` +
      `${percent(tenths[0].exposure_share)} of the recommendations.`,
    { type: "bar", labels, datasets, x: axis("tenth of the catalog, most popular first", PLAIN), y: axis("share, %") },
    ["tenth", "recommendations", "training data"],
    tenths.map((tenth, at) => [labels[at], percent(tenth.exposure_share), percent(tenth.training_share)]),
  );
  const shares = tenths.map((tenth, at) => [at + 1, tenth.exposure_share, tenth.training_share]);
  panel.offer(downloadButton(`${log}-tenths.csv`, () => csv(["tenth", "exposure_share", "training_share"], shares)));
}

/**
 * @param {Panel} panel
 * @param {Row[]} rows the most recommended items
 */
export function items(panel, rows) {
  const shares = rows.map((row) => 100 * row.training_share).filter((share) => share > 0);
  const ends = shares.length > 0 ? [Math.min(...shares), Math.max(...shares)] : [];
  // A logarithmic axis has no zero, so the items with no count stand to the left of the rest.
  const zero = (ends[0] ?? 1) / 2;
  const point = (/** @type {Row} */ row) => ({
    x: 100 * row.training_share || zero,
    y: 100 * row.exposure_share,
    name: row.title ?? row.item,
  });
  const even = { type: "line", label: "as often as in training", data: ends.map((x) => ({ x, y: x })), pointRadius: 0 };
  const dots = { pointRadius: 2, borderWidth: 0, order: 1, clip: false };
  const uncounted = rows.filter((row) => !row.training_share).map(point);
  const datasets = [
    { label: "items", data: rows.filter((row) => row.training_share).map(point), ...dots },
    { ...even, borderWidth: 1.5 },
    { label: "no count", data: uncounted, ...dots, pointRadius: 4, pointStyle: "triangle", color: "var(--bad)" },
  ].slice(0, uncounted.length > 0 ? 3 : 2);
  const label = (/** @type {{ raw: Row }} */ { raw }) => raw.name ?? even.label;
  const callback = (/** @type {number} */ value) => (/^(0\.0*)?10*$/.test(String(value)) ? String(value) : null);
  const scale = { type: "logarithmic", ticks: { callback, maxRotation: 0 } };
  const x = axis("share of the training data, %", { ...scale, display: ends.length > 0 });
  panel.draw(
    "Item by item",
    `The ${count(rows.length)} most recommended items. Those above the line are over-recommended` +
      (uncounted.length > 0 ? ", as are those with no count, at the left." : "."),
    { type: "scatter", datasets, x, y: axis("share of recommendations, %", scale), tooltip: { callbacks: { label } } },
    ["item", "recommendations", "training data"],
    rows.map((row) => [row.title ?? row.item, percent(row.exposure_share), trainingShare(row)]),
  );
}
