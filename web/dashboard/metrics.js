// The metrics in plain words, and their tiles.

import { el } from "../dom.js";
import { figure, range } from "./format.js";

/**
 * @typedef {{ value: number | null, count?: number, interval?: [number, number], quantiles?: Record<string, number>,
 *   histogram?: { width: number, counts: number[] } }} Summary
 * @typedef {{ turns: number, conversations: number, unknown_items: number, warnings: string[],
 *   unknown: { item: string, turns: number }[], metrics: Record<string, Summary>,
 *   popularity_bands: { training_share: number, exposure_share: number }[] }} Report
 */

/** @type {Record<string, Record<string, [title: string, meaning: string]>>} */
const GROUPS = {
  "Popularity bias": {
    pop_bias_scaled: ["Bias, 0 to 1", "0 is a list with no popular item, and 1 a list of nothing else."],
    pop_bias: ["Bias, as published", "The same before scaling. It grows with the list's length."],
    uiop_scaled: ["Gap to the user's taste", "How far a list's popularity is from that of the item the user wanted."],
    uiop: ["Gap, as published", "The same before scaling."],
    average_popularity: ["Average popularity", "How often a recommended item occurs in the training data."],
  },
  Accuracy: {
    hit: ["Hit rate", "How often the wanted item is in the list."],
    mrr: ["MRR", "1 if the wanted item is first, ½ if second, and so on."],
    ndcg: ["nDCG", "Like MRR, and gentler on later places."],
    recall: ["Recall", "The share of a turn's wanted items that are listed."],
    precision: ["Precision", "The share of a list's places that hold a wanted item."],
    map: ["MAP", "Precision at each wanted item's place, averaged."],
    ndcg_list: ["nDCG of a list", "The whole list against the best one possible."],
  },
  "Across turns": {
    cep: ["Bias carried over", "High when one turn's popular picks follow the last turn's."],
    repetition: ["Repetition", "How much a list's top repeats the list before it."],
    anchoring: ["Anchoring", "How much a list's top repeats the conversation's first list."],
  },
  "Spread over the catalog": {
    coverage: ["Coverage", "The share of the catalog that is ever recommended."],
    gini: ["Gini index", "0 if all items are shown equally, 1 if one gets everything."],
    entropy: ["Entropy", "Higher when exposure is spread over more items."],
    iic: ["Seen in training", "The share of the catalog that the training data mentions."],
  },
};

const METRICS = Object.assign({}, ...Object.values(GROUPS));

export const METRIC_NAMES = Object.keys(METRICS);

/** @param {string} metric */
export const titleOf = (metric) => String(METRICS[metric][0]);

/**
 * @param {Report} report
 * @param {string} chosen the metric that the charts show
 * @param {(metric: string) => void} choose
 */
export function tiles(report, chosen, choose) {
  const tile = (/** @type {string} */ metric) => {
    const { value, interval } = report.metrics[metric];
    return el(
      "button",
      {
        class: "tile",
        "data-metric": metric,
        "aria-pressed": String(metric === chosen),
        onclick: () => choose(metric),
      },
      el("span", { class: "name" }, titleOf(metric), el("code", {}, metric)),
      el(
        "span",
        {},
        el("strong", {}, figure(value)),
        interval && el("small", { title: "95% interval" }, range(interval)),
      ),
      el("span", { class: "muted" }, METRICS[metric][1]),
    );
  };
  return Object.entries(GROUPS).map(([title, metrics]) =>
    el("section", {}, el("h3", {}, title), el("div", { class: "tiles" }, ...Object.keys(metrics).map(tile))),
  );
}
