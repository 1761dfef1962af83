// The choices about a message. Each is a field of the request, and an empty one leaves the server's default.

import { ApiError, get } from "../api.js";
import { el } from "../dom.js";
import { field, fill, option } from "../forms.js";
import { onKeyChange } from "../key.js";

const LANGUAGE_NAMES = new Intl.DisplayNames("en", { type: "language" });

/** @param {string} code a pack of the user's own may have any */
export function languageName(code) {
  if (code === "other") return "another language";
  return /^[a-z]{2,3}$/.test(code) ? String(LANGUAGE_NAMES.of(code)) : code;
}

export function settings() {
  const menu = (/** @type {string} */ name, /** @type {import("../forms.js").Option[]} */ ...options) =>
    fill(el("select", { name }), options);
  const share = (/** @type {string} */ name) =>
    el("input", { name, type: "number", min: 0, max: 1, step: 0.05, placeholder: "default" });
  const method = menu("method", ["", "auto"], ...["mask", "delete", "mlm", "generate"].map((name) => option(name)));
  const fallback = menu("fallback", ["", "mask"], option("block"));
  const policy = menu("policy", ["", "none"]);
  const language = menu("language", ["", "detect"]);
  const [threshold, confidence] = [share("threshold"), share("min_confidence")];
  let isListed = false;

  /** A failure is left for the message's own request to show. */
  async function list() {
    try {
      /** @type {[{ policies: { name: string }[] }, { models: { language: string }[] }]} */
      const [{ policies }, { models }] = await Promise.all([get("/v1/policies"), get("/v1/models")]);
      const codes = [...new Set(models.map((model) => model.language))].filter((code) => code !== "other");
      const named = codes.map((code) => /** @type {import("../forms.js").Option} */ ([code, languageName(code)]));
      fill(policy, [["", "none"], ...policies.map(({ name }) => option(name))]);
      fill(language, [["", "detect"], ...named.sort(([, a], [, b]) => a.localeCompare(b))]);
      isListed = true;
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
    }
  }

  /** @param {(HTMLInputElement | HTMLSelectElement)[]} controls */
  function values(controls) {
    const given = controls.filter(({ value }) => value !== "");
    return Object.fromEntries(given.map(({ name, type, value }) => [name, type === "number" ? Number(value) : value]));
  }

  onKeyChange(list);
  list();
  return {
    element: el(
      "div",
      { class: "settings" },
      field("Policy", policy),
      field("Language", language),
      field("Threshold", threshold),
      field("Method", method),
      field("With no rewrite", fallback),
      field("Least confidence", confidence),
    ),
    /** For when the server was away at first. */
    listIfMissing: () => isListed || list(),
    scoring: () => values([policy, language, threshold]),
    rewriting: () => values([method, fallback, confidence]),
  };
}
