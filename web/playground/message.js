// What becomes of a message, and why.

import { ApiError, post } from "../api.js";
import { el } from "../dom.js";
import { panel, URGENCY } from "./panel.js";
import { languageName, settings } from "./settings.js";
import { badge, chance, markedText, modelsUsed, scoreBars } from "./views.js";

/**
 * @typedef {{ start: number, end: number, score: number }} Span
 * @typedef {{ language: string, labels: Record<string, number>, flags: string[] }} Scores
 * @typedef {Scores & { toxic: boolean, spans: Span[] }} Verdict
 * @typedef {{ start: number, end: number, replacement: string }} Edit
 * @typedef {Scores & { status: keyof typeof TONES, text: string | null, method?: string, reason?: string, attempt?: string,
 *   confidence?: number, toxicity_after: number | null, edits: Edit[] }} Outcome
 */

const TONES = { clean: "good", flagged: "warn", rewritten: "warn", blocked: "bad" };

/** @type {Record<string, string>} */
const REASONS = {
  insult: "It is an insult and nothing else.",
  threat: "It is a threat.",
  hate: "It attacks people for who they are.",
  sexual: "It is sexual harassment or explicit talk.",
  policy: "The policy blocks one of its flags.",
  no_rewrite: "No rewrite was surely clean and faithful.",
  language: "It is toxic, and not surely in a language that can be rewritten.",
  too_long: "It is too long to rewrite.",
  busy: "The server had no time to rewrite it.",
};

export function messagePanel() {
  const chosen = settings();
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
    settings: chosen.element,
    async answer([text], signal) {
      const request = { texts: [text], ...chosen.scoring(), ...URGENCY };
      const [scored, detoxed] = await Promise.all([
        post("/v1/toxicity", { ...request, spans: true }, signal).catch(unlessDisabled),
        post("/v1/detox", { ...request, ...chosen.rewriting() }, signal).catch(unlessDisabled),
      ]);
      chosen.listIfMissing();
      if (!scored && !detoxed) return [notEnabled("neither scores nor rewrites messages", "toxicity and detox")];
      /** @type {[Verdict | undefined, Outcome | undefined]} */
      const [verdict, outcome] = [scored?.results[0], detoxed?.results[0]];
      const scores = /** @type {Scores} */ (outcome ?? verdict);
      return [
        outcome ? status(outcome) : verdict && toxicOrNot(verdict),
        outcome ? finished(outcome) : notEnabled("doesn't rewrite messages", "detox"),
        flags(scores),
        verdict ? toxicSpans(text, verdict) : notEnabled("doesn't mark toxic spans", "toxicity"),
        outcome?.status === "rewritten" && edits(text, outcome),
        outcome && attempt(outcome),
        scoreBars(Object.entries(scores.labels).map(([name, score]) => [inWords(name), score])),
        modelsUsed((detoxed ?? scored).signature),
      ];
    },
  });
}

/** @param {string} label */
const inWords = (label) => label.replaceAll("_", " ");

/** @param {unknown} error */
function unlessDisabled(error) {
  if (!(error instanceof ApiError && error.status === 404 && error.message.includes("--enable"))) throw error;
}

/**
 * @param {string} lack
 * @param {string} jobs
 */
const notEnabled = (lack, jobs) => el("p", { class: "warning" }, `This server ${lack}. Add ${jobs} to its --enable.`);

/** @param {Verdict} verdict */
const toxicOrNot = ({ toxic }) =>
  el("p", { class: "row status" }, toxic ? badge("bad", "toxic") : badge("good", "clean"));

/** @param {Outcome} outcome */
function status({ status, method, reason = "", attempt, confidence, toxicity_after }) {
  const sure = attempt === undefined && confidence !== undefined ? ` Confidence ${chance(confidence)}.` : "";
  const notes = {
    clean: "It passes unchanged.",
    flagged: "The policy passes it unchanged.",
    rewritten: `${method === "mask" ? "Masked. " : ""}Its toxicity falls to ${toxicity_after?.toFixed(2)}.${sure}`,
    blocked: REASONS[reason] ?? reason,
  };
  return el("p", { class: "row status" }, badge(TONES[status], status), notes[status]);
}

/** @param {Outcome} outcome */
function finished({ text }) {
  if (text === null) return null;
  const copy = async () => {
    copier.textContent = await navigator.clipboard.writeText(text).then(
      () => "Copied",
      () => "Not allowed to copy",
    );
  };
  // Browsers offer the clipboard only on localhost and over HTTPS.
  const copier = el("button", { class: "small", hidden: !navigator.clipboard, onclick: copy }, "Copy");
  return el(
    "div",
    { class: "field" },
    el("div", { class: "row" }, el("span", { class: "caption" }, "What readers see"), copier),
    el("p", { class: "text finished", dir: "auto" }, text),
  );
}

/** @param {Scores} scores */
function flags({ flags, language }) {
  return el(
    "p",
    { class: "row flags" },
    el("span", { class: "caption" }, flags.length ? "Flags" : "No flags"),
    ...flags.map((flag) => badge(flag === "self_harm" ? "warn" : "bad", inWords(flag))),
    flags.includes("self_harm") && "The writer may need help.",
    el("span", { class: "caption language" }, `Read as ${languageName(language)}`),
  );
}

/**
 * @param {string} text
 * @param {Verdict} verdict
 */
function toxicSpans(text, { spans }) {
  if (spans.length === 0) return null;
  return markedText("Toxic spans", text, spans, ({ score }, words) => [el("mark", { title: score.toFixed(2) }, words)]);
}

/**
 * @param {string} text
 * @param {Outcome} outcome
 */
function edits(text, outcome) {
  return markedText("Edits", text, outcome.edits, ({ replacement }, original) => [
    original && el("del", {}, original),
    replacement && el("ins", {}, replacement),
  ]);
}

/** @param {Outcome} outcome */
function attempt({ attempt, confidence }) {
  if (attempt === undefined) return null;
  const summary = `A rewrite that was not used${confidence === undefined ? "" : `, confidence ${chance(confidence)}`}`;
  return el(
    "details",
    { class: "attempt" },
    el("summary", {}, summary),
    el("p", { class: "text", dir: "auto" }, attempt),
  );
}
