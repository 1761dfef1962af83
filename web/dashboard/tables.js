// The most over-recommended items, and two logs side by side.

import { el } from "../dom.js";
import { count, figure, percent, range, table } from "./format.js";
import { METRIC_NAMES, titleOf } from "./metrics.js";

/** @param {import("./charts.js").Row[]} rows */
export function overRecommended(rows) {
  return table(
    ["item", "lists", "share of exposure", "share of training"],
    rows.map((row) => [
      row.title ?? row.item,
      count(row.turns),
      percent(row.exposure_share),
      row.count === null ? "not in the catalog" : percent(row.training_share),
    ]),
  );
}

/**
 * @typedef {{ values: (number | null)[], difference: number | null, interval: [number, number] | null }} Difference
 * @param {{ logs: { name: string, settings: { model: string | null } }[], metrics: Record<string, Difference> }} sides
 */
export function sideBySide({ logs, metrics }) {
  const names = logs.map(({ name, settings }) => (settings.model === null ? name : `${name}: ${settings.model}`));
  const row = (/** @type {string} */ metric) => {
    const { values, difference, interval } = metrics[metric];
    const isClear = interval !== null && (interval[0] > 0 || interval[1] < 0);
    const change = `${(difference ?? 0) > 0 ? "+" : ""}${figure(difference)}`;
    return [titleOf(metric), ...values.map(figure), isClear ? el("strong", {}, change) : change, range(interval)];
  };
  return table(["metric", ...names, "difference", "95% interval"], METRIC_NAMES.map(row));
}
