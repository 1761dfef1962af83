// The pieces of an answer.

import { el } from "../dom.js";

/**
 * A text in which each range is replaced by its drawing.
 *
 * @template {{ start: number, end: number }} Range
 * @param {string} caption
 * @param {string} text
 * @param {Range[]} ranges in code points, as the API counts; one that overlaps an earlier one is left undrawn
 * @param {(range: Range, covered: string) => import("../dom.js").Child[]} draw
 */
export function markedText(caption, text, ranges, draw) {
  const points = [...text];
  /** @type {import("../dom.js").Child[]} */
  const children = [];
  let done = 0;
  for (const range of ranges.toSorted((a, b) => a.start - b.start)) {
    if (range.start < done) continue;
    children.push(points.slice(done, range.start).join(""));
    children.push(...draw(range, points.slice(range.start, range.end).join("")));
    done = range.end;
  }
  children.push(points.slice(done).join(""));
  return el(
    "div",
    { class: "field" },
    el("span", { class: "caption" }, caption),
    el("p", { class: "text", dir: "auto" }, ...children),
  );
}

/** @param {[string, number | null][]} scores each name and its value, on 0 to 1 */
export function scoreBars(scores) {
  const cells = scores.flatMap(([name, value]) => {
    const fill = el("div");
    fill.style.width = `${100 * Math.max(value ?? 0, 0)}%`;
    return [el("span", {}, name), el("div", { class: "bar" }, fill), el("span", {}, value?.toFixed(2) ?? "n/a")];
  });
  return el("div", { class: "scores" }, ...cells);
}

/** @param {string} signature */
export function modelsUsed(signature) {
  return el("details", {}, el("summary", {}, "Models and settings"), signature);
}

/**
 * @param {string} tone
 * @param {string} text
 */
export const badge = (tone, text) => el("span", { class: `badge ${tone}` }, text);

/** @param {number} value a confidence, which rounding must not turn into certainty */
export const chance = (value) => (value > 0.99 ? "over 0.99" : value.toFixed(2));
