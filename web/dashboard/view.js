// What the dashboard shows. The address holds all of it, so that a view can be sent, reloaded and gone back to.

import { METRIC_NAMES } from "./metrics.js";

const PREFIX = "#dashboard";
const DEFAULTS = {
  log: "",
  model: "",
  user: "",
  from: "",
  to: "",
  k: "50",
  /** In percent. */
  popular: "10",
  /** `log:NAME` or `model:NAME`. */
  compare: "",
  metric: "pop_bias_scaled",
  by: "model",
  calibrated: "",
  live: "",
};

/** @typedef {typeof DEFAULTS & { segment: string[] }} View */

/** The choices that mean nothing for another log. */
export const OF_A_LOG = { model: "", user: "", segment: [], compare: "", by: DEFAULTS.by };

// The view is kept while the address is that of another tab.
let hash = PREFIX;

export const isShown = () => location.hash.startsWith(PREFIX);

/** @returns {View} */
export function currentView() {
  if (isShown()) hash = location.hash;
  document.querySelector(`nav a[href^="${PREFIX}"]`)?.setAttribute("href", hash);
  const query = new URLSearchParams(hash.slice(PREFIX.length));
  const given = Object.fromEntries([...query].filter(([name, value]) => name in DEFAULTS && value !== ""));
  const view = { ...DEFAULTS, ...given, segment: query.getAll("segment") };
  return METRIC_NAMES.includes(view.metric) ? view : { ...view, metric: DEFAULTS.metric };
}

/**
 * @param {Partial<View>} changes
 * @param {"pushState" | "replaceState"} how
 */
export function changeView(changes, how = "pushState") {
  const query = new URLSearchParams();
  for (const [name, values] of Object.entries({ ...currentView(), ...changes })) {
    const isGiven = (/** @type {string} */ value) => value !== "" && value !== Reflect.get(DEFAULTS, name);
    for (const value of [values].flat().filter(isGiven)) query.append(name, value);
  }
  hash = query.size > 0 ? `${PREFIX}?${query}` : PREFIX;
  if (isShown() && hash !== location.hash) history[how](null, "", hash);
  return currentView();
}

/**
 * The parameters that every report takes.
 *
 * @param {View} view
 */
export function selection({ k, popular, model, user, segment, from, to }) {
  return { k, popular: Number(popular) / 100, model, user_id: user, segment, from, to };
}

/**
 * A view's `from` or `to` in milliseconds, or NaN.
 *
 * @param {string} bound `now-60s`, or a time in UTC
 */
export function instant(bound) {
  const ago = /^now-(\d+)s$/.exec(bound)?.[1];
  if (ago) return Date.now() - 1000 * Number(ago);
  return Date.parse(/T[\d:.]+$/.test(bound) ? `${bound}Z` : bound);
}
