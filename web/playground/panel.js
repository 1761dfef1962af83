// A card whose answer follows its text fields as the user types.

import { ApiError } from "../api.js";
import { el } from "../dom.js";

const TYPING_PAUSE_MS = 250;
const RETRY_MS = 2000;

/**
 * @param {object} panel
 * @param {string} panel.title
 * @param {string} panel.summary
 * @param {string[]} panel.fields each field's label
 * @param {Record<string, string[]>} panel.examples a text for each field, by the example's name
 * @param {(texts: string[]) => Promise<import("../dom.js").Child[]>} panel.answer
 */
export function panel({ title, summary, fields, examples, answer }) {
  const output = el("div", { class: "answer", "aria-live": "polite" });
  const inputs = fields.map(() => el("textarea", { rows: 2, dir: "auto", oninput: () => askAfter(TYPING_PAUSE_MS) }));
  let timer = 0;
  let latest = 0;

  /** @param {number} delay */
  function askAfter(delay) {
    const turn = ++latest;
    output.ariaBusy = "true";
    clearTimeout(timer);
    timer = window.setTimeout(() => ask(turn), delay);
  }

  /** @param {number} turn */
  async function ask(turn) {
    const texts = inputs.map((input) => input.value);
    let children;
    let loading = false;
    try {
      children = texts.every((text) => text.trim()) ? await answer(texts) : [];
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      loading = error.status === 503;
      children = [el("p", { class: loading ? "muted" : "error" }, error.message)];
    }
    // An answer may arrive after that of a later text.
    if (turn !== latest) return;
    output.replaceChildren(...el("div", {}, ...children).childNodes);
    output.ariaBusy = "false";
    if (loading) askAfter(RETRY_MS);
  }

  /** @param {string[]} texts */
  function fill(texts) {
    inputs.forEach((input, index) => (input.value = texts[index]));
    askAfter(0);
  }

  const buttons = Object.entries(examples).map(([name, texts]) => el("button", { onclick: () => fill(texts) }, name));
  return el(
    "section",
    { class: "card", "aria-label": title },
    el("div", {}, el("h2", {}, title), el("p", { class: "muted" }, summary)),
    ...inputs.map((input, i) => el("label", { class: "field" }, el("span", { class: "caption" }, fields[i]), input)),
    el("div", { class: "row examples" }, el("span", { class: "caption" }, "Try"), ...buttons),
    output,
  );
}
