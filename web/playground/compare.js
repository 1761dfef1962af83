// Whether a rewrite keeps what its source says.

import { post } from "../api.js";
import { el } from "../dom.js";
import { panel, URGENCY } from "./panel.js";
import { badge, chance, markedText, modelsUsed, scoreBars } from "./views.js";

/**
 * @typedef {{ text: string, kind: string, start: number, end: number }} Entity
 * @typedef {{ kind: keyof typeof REASONS, source?: { text: string }, rewrite?: { text: string } }} Reason
 */

const WORD_METRICS = { chrf: "chrF", rougeL: "ROUGE-L", bleu: "BLEU" };
const REASONS = { contradicted: "Contradicted", added: "Added", omitted: "Left out", value: "Another value" };

export function comparePanel() {
  return panel({
    title: "Compare two sentences",
    summary: "See whether a rewrite keeps the meaning, names, dates and numbers.",
    fields: ["Source", "Rewrite"],
    examples: {
      "Lost details": ["Book Anna a table in Lisbon for Friday at 7 pm", "Please reserve a table for Anna at 7 pm"],
      Negation: ["I will sign the contract", "I will not sign the contract"],
      Russian: ["Ольга прилетит в Сочи в среду", "В среду Ольга будет в Сочи"],
    },
    async answer([source, rewrite], signal) {
      const request = { pairs: [{ source, rewrite }], ...URGENCY };
      // The first shows what a caller gets by default.
      const [{ results, signature }, words] = await Promise.all([
        post("/v1/similarity", request, signal),
        post("/v1/similarity", { ...request, metrics: Object.keys(WORD_METRICS) }, signal),
      ]);
      const [{ scores, merged, entities, verdict }] = results;
      const overlap = words.results[0].scores;
      return [
        verdict && meaning(verdict),
        entitiesIn("Source", source, entities.source, entities.lost, "lost"),
        entitiesIn("Rewrite", rewrite, entities.rewrite, entities.added, "added"),
        legend(entities.source.length + entities.rewrite.length),
        scoreBars([
          ["preservation, with entities", merged.preservation],
          ["preservation", scores.preservation],
          ...Object.entries(WORD_METRICS).map(([id, name]) => /** @type {[string, number]} */ ([name, overlap[id]])),
        ]),
        modelsUsed(signature),
      ];
    },
  });
}

/** @param {{ kept: boolean, confidence: number, reasons: Reason[] }} verdict */
function meaning({ kept, confidence, reasons }) {
  const quote = (/** @type {{ text: string } | undefined} */ span) => span && el("q", { dir: "auto" }, span.text);
  const items = reasons.map(({ kind, source, rewrite }) =>
    el("li", {}, `${REASONS[kind]}: `, quote(source), source && rewrite && " became ", quote(rewrite)),
  );
  const outcome = kept ? badge("good", "meaning kept") : badge("bad", "meaning changed");
  return el(
    "div",
    { class: "verdict" },
    el("p", { class: "row status" }, outcome, `Confidence ${chance(confidence)}.`),
    items.length > 0 && el("ul", {}, ...items),
  );
}

/** @param {number} entities how many there are */
function legend(entities) {
  if (entities === 0) return el("p", { class: "caption" }, "No names, dates or numbers were found.");
  const samples = ["kept", "lost", "added"].map((fate) => el("mark", { class: fate }, fate));
  return el("p", { class: "row caption legend" }, "An entity is", ...samples);
}

/**
 * @param {string} side
 * @param {string} text
 * @param {Entity[]} all
 * @param {Entity[]} changed
 * @param {string} change
 */
function entitiesIn(side, text, all, changed, change) {
  return markedText(`Entities in the ${side.toLowerCase()}`, text, all, ({ kind, start }, words) => {
    const fate = changed.some((entity) => entity.start === start) ? change : "kept";
    return [el("mark", { class: fate, title: `${kind}, ${fate}` }, words)];
  });
}
