// Figures and tables as the dashboard shows them.

import { el } from "../dom.js";

/** @param {number | null | undefined} value */
export function figure(value) {
  if (value === null || value === undefined) return "–";
  const digits = Math.abs(value) >= 100 ? 1 : 3;
  return value.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits });
}

/** @param {number} value */
export const count = (value) => value.toLocaleString("en");

/** @param {number} share */
export const percent = (share) => `${(100 * share).toFixed(share < 0.01 ? 2 : 1)}%`;

/** @param {[number, number] | null | undefined} interval */
export const range = (interval) => (interval ? `${figure(interval[0])} to ${figure(interval[1])}` : "–");

/**
 * @param {string[]} header
 * @param {import("../dom.js").Child[][]} rows
 */
export function table(header, rows) {
  const head = el("tr", {}, ...header.map((name) => el("th", { scope: "col" }, name)));
  const body = rows.map((cells) => el("tr", {}, ...cells.map((cell) => el("td", {}, cell))));
  return el("div", { class: "scroll" }, el("table", {}, el("thead", {}, head), el("tbody", {}, ...body)));
}

/**
 * @param {string} label
 * @param {HTMLElement} control
 */
export const field = (label, control) => el("label", { class: "field" }, el("span", {}, label), control);

/**
 * Replaces a menu's options, and keeps its choice if that is still there.
 *
 * @param {HTMLSelectElement} select
 * @param {[value: string, label: string][]} options
 */
export function fill(select, options) {
  const current = [...select.options].map((option) => [option.value, option.text]);
  // Rebuilding would close a menu that is open.
  if (JSON.stringify(current) === JSON.stringify(options)) return select;
  const chosen = select.value;
  select.replaceChildren(
    ...options.map(([value, label]) => el("option", { value, selected: value === chosen }, label)),
  );
  return select;
}
