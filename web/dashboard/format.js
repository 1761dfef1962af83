// Figures and tables as the dashboard shows them.

import { sentence } from "../api.js";
import { el } from "../dom.js";

/** @param {number | null | undefined} value */
export function figure(value) {
  if (value === null || value === undefined) return "–";
  const digits = Math.abs(value) >= 100 ? 1 : 3;
  const options = { minimumFractionDigits: digits, maximumFractionDigits: digits };
  return value.toLocaleString("en", { ...options, signDisplay: "negative" });
}

/** @param {number | null | undefined} value */
export const change = (value) => `${(value ?? 0) > 0 ? "+" : ""}${figure(value)}`;

/** @param {number} value */
export const count = (value) => value.toLocaleString("en");

/**
 * @param {number} value
 * @param {string} noun
 */
export const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

/** @param {number} share */
export const percent = (share) => `${(100 * share).toFixed(share < 0.01 ? 2 : 1)}%`;

/** @param {[number, number] | null | undefined} interval */
export const range = (interval) => (interval ? `${figure(interval[0])} to ${figure(interval[1])}` : "–");

/** @param {string[]} texts the server's */
export const warnings = (texts) => texts.map((text) => el("p", { class: "warning" }, sentence(text)));

/**
 * A cell knows its column's name, for a narrow screen that has no room for the header.
 *
 * @param {string[]} header
 * @param {import("../dom.js").Child[][]} rows
 */
export function table(header, rows) {
  const head = el("tr", {}, ...header.map((name) => el("th", { scope: "col" }, name)));
  const body = rows.map((cells) =>
    el("tr", {}, ...cells.map((cell, at) => el("td", { "data-label": header[at] }, cell))),
  );
  return el("div", { class: "scroll" }, el("table", {}, el("thead", {}, head), el("tbody", {}, ...body)));
}
