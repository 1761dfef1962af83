// A card whose answer follows its form as the user types. The form outlives a reload.

import { el } from "../dom.js";
import { failure, retryPause } from "../failure.js";
import { field, fill } from "../forms.js";
import { onKeyChange } from "../key.js";

const TYPING_PAUSE_MS = 250;
/** The answer to an earlier text stays, faded, for this long at most. */
const STALE_MS = 700;
const SLOW_MS = 4000;
const DEADLINE_MS = 20_000;

/** What every request says about its urgency. The page waits a little longer than the server does. */
export const URGENCY = { priority: "interactive", timeout_ms: DEADLINE_MS - 5000 };

/**
 * @param {object} panel
 * @param {string} panel.title
 * @param {string} panel.summary
 * @param {string[]} panel.fields each text's label
 * @param {Record<string, string[]>} panel.examples a text for each field, by the example's name
 * @param {HTMLElement} [panel.settings] holds named controls
 * @param {(texts: string[], signal: AbortSignal) => Promise<import("../dom.js").Child[]>} panel.answer
 */
export function panel({ title, summary, fields, examples, settings, answer }) {
  const output = el("div", { class: "answer", "aria-live": "polite" });
  const inputs = fields.map((name) => el("textarea", { name, rows: 2, dir: "auto" }));
  const buttons = Object.entries(examples).map(([name, texts]) =>
    el("button", { type: "button", onclick: () => useExample(texts) }, name),
  );
  const form = el(
    "form",
    { oninput: () => changed(TYPING_PAUSE_MS), onsubmit: (/** @type {Event} */ event) => event.preventDefault() },
    ...inputs.map((input) => field(input.name, input)),
    el("div", { class: "row examples" }, el("span", { class: "caption" }, "Try"), ...buttons),
    settings,
  );
  let request = new AbortController();
  let [askTimer, staleTimer] = [0, 0];

  /** @param {import("../dom.js").Child[]} children */
  const draw = (children) => output.replaceChildren(...el("div", {}, ...children).childNodes);
  /** @param {string} text */
  const say = (text) => draw([el("p", { class: "muted" }, text)]);

  /** @param {string[]} texts */
  function useExample(texts) {
    inputs.forEach((input, index) => (input.value = texts[index]));
    changed(0);
  }

  /** @param {number} delay */
  function changed(delay) {
    save(title, form);
    request.abort();
    output.ariaBusy = "true";
    // Further typing doesn't put this off.
    staleTimer ||= window.setTimeout(() => say("Checking…"), STALE_MS);
    clearTimeout(askTimer);
    askTimer = window.setTimeout(() => ask(0), delay);
  }

  /** @param {number} failures */
  async function ask(failures) {
    const { signal } = (request = new AbortController());
    const slowTimer = setTimeout(() => signal.aborted || say("Still waiting for the server…"), SLOW_MS);
    const deadline = new AbortController();
    const deadlineTimer = setTimeout(() => deadline.abort(), DEADLINE_MS);
    const texts = inputs.map((input) => input.value);
    let children;
    try {
      const isFilled = texts.every((text) => text.trim());
      children = isFilled ? await answer(texts, AbortSignal.any([signal, deadline.signal])) : [];
    } catch (error) {
      children = [failure(error, () => changed(0))];
      const pause = retryPause(error, failures);
      if (pause !== null && !signal.aborted) askTimer = window.setTimeout(() => ask(failures + 1), pause);
    } finally {
      [slowTimer, deadlineTimer].forEach((timer) => clearTimeout(timer));
    }
    if (signal.aborted) return;
    clearTimeout(staleTimer);
    staleTimer = 0;
    draw(children);
    output.ariaBusy = "false";
  }

  restore(title, form);
  onKeyChange(() => changed(0));
  changed(0);
  const heading = el("div", {}, el("h2", {}, title), el("p", { class: "muted" }, summary));
  return el("section", { class: "card", "aria-label": title }, heading, form, output);
}

/**
 * @param {string} name
 * @param {HTMLFormElement} form
 */
function save(name, form) {
  try {
    sessionStorage.setItem(name, JSON.stringify([...new FormData(form)]));
  } catch {
    // The text is over the browser's quota, and an older one must not come back in its place.
    sessionStorage.removeItem(name);
  }
}

/**
 * @param {string} name
 * @param {HTMLFormElement} form
 */
function restore(name, form) {
  for (const [key, value] of JSON.parse(sessionStorage.getItem(name) ?? "[]")) {
    const control = form.elements.namedItem(key);
    if (control instanceof HTMLSelectElement) {
      // A menu may not have the server's options yet.
      fill(
        control,
        [...control.options].map((option) => [option.value, option.text]),
        value,
      );
    } else if (control instanceof HTMLInputElement || control instanceof HTMLTextAreaElement) {
      control.value = value;
    }
  }
}
