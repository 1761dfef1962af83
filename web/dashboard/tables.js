// What each table shows.

import { el } from "../dom.js";
import { option } from "../forms.js";
import { csv, downloadButton } from "./download.js";
import { change, count, figure, percent, range, table, warnings } from "./format.js";
import { METRIC_NAMES, titleOf } from "./metrics.js";

/**
 * @typedef {import("./charts.js").Row} Row
 * @typedef {import("./view.js").View} View
 * @typedef {{ values: (number | null)[], difference: number | null, interval: [number, number] | null,
 *   significant: boolean }} Difference
 * @typedef {{ logs: { name: string, settings: { model: string | null } }[], warnings: string[],
 *   metrics: Record<string, Difference> }} Comparison
 */

export const MOST_GROUPS = 20;

/** @param {Row} item */
export const trainingShare = (item) => (item.count === null ? "not in the catalog" : percent(item.training_share));

/** @param {Row[]} rows */
export function overRecommended(rows) {
  return table(
    ["item", "lists", "share of exposure", "share of training"],
    rows.map((row) => [row.title ?? row.item, count(row.turns), percent(row.exposure_share), trainingShare(row)]),
  );
}

/** @param {Row[]} rows */
export function unknownItems(rows) {
  return table(
    ["most recommended", "lists"],
    rows.map((row) => [row.item, count(row.turns)]),
  );
}

/**
 * @param {Row[]} rows
 * @param {View} view
 */
export function groups(rows, { by, metric }) {
  const metrics = [...new Set([metric, "hit"])];
  return table(
    [by.replace(/^segments\./, ""), "turns", ...metrics.map(titleOf)],
    rows.map((row) => [row[by] ?? "(none)", count(row.turns), ...metrics.map((name) => figure(row[name]))]),
  );
}

/**
 * @param {import("./panel.js").Panel} panel
 * @param {Comparison} comparison
 * @param {View} view
 */
export function sideBySide(panel, { logs, metrics, warnings: doubts }, view) {
  const names = logs.map(({ name, settings: { model } }) => option(name)[1] + (model === null ? "" : `: ${model}`));
  const row = (/** @type {string} */ metric) => {
    const { values, difference, interval, significant } = metrics[metric];
    return [
      titleOf(metric),
      ...values.map(figure),
      el(significant ? "strong" : "span", {}, change(difference)),
      range(interval),
    ];
  };
  panel.list(
    "Side by side",
    "The difference is the second less the first. One in bold is unlikely to be chance.",
    ...warnings(doubts),
    table(["metric", ...names, "difference", "interval"], METRIC_NAMES.map(row)),
  );
  const header = ["metric", `first: ${names[0]}`, `second: ${names[1]}`, "difference", "low", "high", "significant"];
  const rows = Object.entries(metrics).map(([metric, { values, difference, interval, significant }]) => [
    metric,
    ...values,
    difference,
    ...(interval ?? [null, null]),
    significant,
  ]);
  panel.offer(downloadButton(`${view.log}-comparison.csv`, () => csv(header, rows)));
}
