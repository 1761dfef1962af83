// How much of a sentence its rewrite keeps.

import { el } from "../dom.js";
import { panel } from "./panel.js";
import { markedText, modelsUsed, scoreBars } from "./views.js";

/** @typedef {{ text: string, kind: string, start: number, end: number }} Entity */

const METRICS = { preservation: "preservation", embedding: "embedding", chrf: "chrF", rougeL: "ROUGE-L", bleu: "BLEU" };

/** @param {import("../api.js").Api} api */
export function comparePanel(api) {
  return panel({
    title: "Compare two sentences",
    summary: "See whether a rewrite keeps the meaning, names, dates and numbers.",
    fields: ["Source", "Rewrite"],
    examples: {
      "Lost details": ["Book Anna a table in Lisbon for Friday at 7 pm", "Please reserve a table for Anna at 7 pm"],
      Negation: ["I will sign the contract", "I will not sign the contract"],
      Russian: ["Ольга прилетит в Сочи в среду", "В среду Ольга будет в Сочи"],
    },
    async answer([source, rewrite]) {
      const request = { pairs: [{ source, rewrite }], metrics: Object.keys(METRICS), entities: true };
      const { results, signature } = await api.post("/v1/similarity", { ...request, priority: "interactive" });
      const [{ scores, merged, entities }] = results;
      return [
        changes(entities),
        entitiesIn("Source", source, entities.source, entities.lost, "lost"),
        entitiesIn("Rewrite", rewrite, entities.rewrite, entities.added, "added"),
        scoreBars([
          ["preservation, with entities", merged.preservation],
          ...Object.entries(METRICS).map(([id, name]) => /** @type {[string, number]} */ ([name, scores[id]])),
        ]),
        modelsUsed(signature),
      ];
    },
  });
}

/** @param {{ lost: Entity[], added: Entity[] }} entities */
function changes({ lost, added }) {
  const badges = [
    ...lost.map(({ text }) => el("span", { class: "badge bad" }, `lost: ${text}`)),
    ...added.map(({ text }) => el("span", { class: "badge warn" }, `added: ${text}`)),
  ];
  const unchanged = el("span", { class: "badge good" }, "no entity lost or added");
  return el("p", { class: "row" }, ...(badges.length ? badges : [unchanged]));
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
