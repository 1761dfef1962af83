// What the pages do about a request that failed.

import { ApiError } from "./api.js";
import { el } from "./dom.js";
import { editKey } from "./key.js";

const LONGEST_PAUSE_MS = 8000;

/**
 * The error, with a button for what the user can do about it.
 *
 * @param {unknown} error anything but an ApiError is a bug, and is thrown again
 * @param {() => unknown} [retry]
 */
export function failure(error, retry) {
  if (!(error instanceof ApiError)) throw error;
  const button = (/** @type {string} */ label, /** @type {() => unknown} */ action) =>
    el("button", { type: "button", onclick: () => action() }, label);
  return el(
    "p",
    { class: "row" },
    el("span", { class: "error" }, error.message),
    retry && error.isPassing && el("span", { class: "muted" }, "Trying again…"),
    error.needsKey ? button("Enter a key", editKey) : retry && !error.isPassing && button("Try again", retry),
  );
}

/**
 * The milliseconds after which to try again, or null if waiting won't help.
 *
 * @param {unknown} error
 * @param {number} failures how many came just before it
 */
export function retryPause(error, failures) {
  if (!(error instanceof ApiError && error.isPassing)) return null;
  return Math.max(1000 * error.retryAfter, Math.min(1000 * 2 ** failures, LONGEST_PAUSE_MS));
}
