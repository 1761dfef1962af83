// Labelled controls.

import { el } from "./dom.js";

/** @typedef {[value: string, label: string]} Option */

/**
 * @param {string} label
 * @param {HTMLElement} control
 */
export function field(label, control) {
  // A label around a menu or a text area would otherwise take in its content.
  control.ariaLabel = label;
  return el("label", { class: "field" }, el("span", { class: "caption" }, label), control);
}

/**
 * A name with a space at its end is shown in quotes, or it would look like another.
 *
 * @param {string} name
 * @param {string} [prefix] of the value only
 * @returns {Option}
 */
export const option = (name, prefix = "") => [prefix + name, name === name.trim() ? name : `“${name}”`];

/**
 * Replaces a menu's options. `chosen` is added if they lack it, so that a choice never changes unasked.
 *
 * @param {HTMLSelectElement} select
 * @param {Option[]} options
 * @param {string} [chosen]
 */
export function fill(select, options, chosen = select.value) {
  const all = chosen === "" || options.some(([value]) => value === chosen) ? options : [...options, option(chosen)];
  const current = [...select.options].map((option) => [option.value, option.textContent]);
  // Rebuilding would close a menu that is open.
  if (JSON.stringify(current) !== JSON.stringify(all)) {
    select.replaceChildren(...all.map(([value, label]) => el("option", { value }, label)));
  }
  select.value = chosen;
  return select;
}
