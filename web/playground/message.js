// A message's toxic spans, and the edits that clean it.

import { el } from "../dom.js";
import { panel } from "./panel.js";
import { markedText, modelsUsed, scoreBars } from "./views.js";

/**
 * @typedef {{ start: number, end: number, score: number }} Span
 * @typedef {{ toxicity: number, toxic: boolean, labels: Record<string, number>, spans: Span[] }} Verdict
 * @typedef {{ start: number, end: number, replacement: string }} Edit
 * @typedef {{ status: "clean" | "rewritten" | "blocked", reason?: string, flags: string[], toxicity_after: number, edits: Edit[] }} Rewrite
 */

const TONES = { clean: "good", rewritten: "warn", blocked: "bad" };

/** @type {Record<string, string>} */
const REASONS = {
  insult: "It is an insult and nothing else.",
  threat: "It is a threat.",
  hate: "It attacks people for who they are.",
  sexual: "It is sexual harassment or explicit talk.",
  no_rewrite: "No rewrite was both clean and faithful.",
  language: "It is toxic, and only text that is surely Russian or English can be rewritten.",
  too_long: "It is too long to rewrite.",
  busy: "The server had no time to rewrite it.",
};

/** @param {import("../api.js").Api} api */
export function messagePanel(api) {
  return panel({
    title: "Detoxify a message",
    summary: "Find the toxic words in any of 19 languages, and keep the rest.",
    fields: ["Message"],
    examples: {
      Swearing: ["the fucking printer ate my report again, can someone in Berlin take a look?"],
      Russian: ["где мой ебаный заказ, я жду его с понедельника"],
      Spanish: ["dónde coño está mi pedido, llevo una semana esperando"],
      Threat: ["I will find you and kill you"],
      Polite: ["Thanks, the new build works for me."],
    },
    async answer([text]) {
      const [scored, detoxed] = await Promise.all([
        api.post("/v1/toxicity", { texts: [text], spans: true }).catch(unlessDisabled),
        api.post("/v1/detox", { texts: [text] }).catch(unlessDisabled),
      ]);
      if (!scored && !detoxed) return ["This server has neither toxicity nor detox in --enable."];
      return [
        detoxed && outcome(detoxed.results[0]),
        (detoxed ?? scored).results[0].flags.includes("self_harm") && selfHarm(),
        scored && toxicSpans(text, scored.results[0]),
        detoxed?.results[0].status === "rewritten" && edits(text, detoxed.results[0]),
        scored && labels(scored.results[0]),
        modelsUsed((detoxed ?? scored).signature),
      ];
    },
  });
}

/** @param {import("../api.js").ApiError} error */
function unlessDisabled(error) {
  if (error.status !== 404) throw error;
}

/** @param {Rewrite} rewrite */
function outcome({ status, reason, toxicity_after }) {
  const notes = {
    clean: "It passes unchanged.",
    rewritten: `Its toxicity falls to ${toxicity_after?.toFixed(2)}.`,
    blocked: REASONS[reason ?? ""] ?? reason,
  };
  return el("p", { class: "row" }, el("span", { class: `badge ${TONES[status]}` }, status), notes[status]);
}

function selfHarm() {
  return el("p", { class: "row" }, el("span", { class: "badge warn" }, "self-harm"), "The writer may need help.");
}

/**
 * @param {string} text
 * @param {Verdict} verdict
 */
function toxicSpans(text, { spans }) {
  const caption = spans.length ? "Toxic spans" : "No toxic spans";
  return markedText(caption, text, spans, ({ score }, words) => [el("mark", { title: score.toFixed(2) }, words)]);
}

/**
 * @param {string} text
 * @param {Rewrite} rewrite
 */
function edits(text, rewrite) {
  return markedText("Edits", text, rewrite.edits, ({ replacement }, original) => [
    original && el("del", {}, original),
    replacement && el("ins", {}, replacement),
  ]);
}

/** @param {Verdict} verdict */
function labels(verdict) {
  return scoreBars(Object.entries(verdict.labels).map(([name, score]) => [name.replaceAll("_", " "), score]));
}
