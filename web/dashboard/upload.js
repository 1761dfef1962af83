// The form that uploads a log and its catalog. They go in one request, so that all is stored or nothing.

import { ApiError, get, send } from "../api.js";
import { el } from "../dom.js";
import { failure } from "../failure.js";
import { field, fill, option } from "../forms.js";
import { count, counted, warnings } from "./format.js";
import { inPageTerms } from "./messages.js";
import { logPath } from "./sections.js";
import { catalogPath } from "./stored.js";

/** @typedef {import("./stored.js").Catalog} Catalog */

const HELP =
  "A log is JSON Lines, CSV, TSV or Parquet with conversation_id and recommended (ids or titles, best first), and " +
  "perhaps targets, turn, timestamp, model and user_id. A catalog has item_id and count: how often the training " +
  "data mentions it. Bias-CRS's bias_analytic_data.csv also needs its movie_ids.json as the item order.";

/** A file's input, and one for a name that follows the file's until the user writes their own. */
function namedFile() {
  const title = String.raw`A name has none of / \ , ? # % & " < >, and no point first`;
  const name = el("input", { maxlength: 100, title, pattern: String.raw`\s*[^\s.\/\\,?#%&"<>][^\/\\,?#%&"<>]*` });
  const file = el("input", { type: "file", onchange: suggest });
  let suggested = "";

  function suggest() {
    if (!file.files?.[0] || (name.value !== "" && name.value !== suggested)) return;
    const stem = file.files[0].name.replace(/(\.(jsonl?|ndjson|csv|tsv|txt|parquet))?(\.gz)?$/i, "");
    name.value = suggested =
      stem
        .replace(/[^\p{L}\p{M}\p{N}._-]+/gu, "-")
        .replace(/^[.-]+/, "")
        .slice(0, 100) || "upload";
  }

  return [file, name];
}

/**
 * A browser won't read a file that has changed since it was chosen, and a request then fails as if the server were away.
 *
 * @param {HTMLInputElement} input
 */
async function readable(input) {
  const file = input.files?.[0];
  await file
    ?.slice(0, 1)
    .arrayBuffer()
    .catch(() => {
      input.value = "";
      throw new ApiError(400, `The file ${file.name} has changed or moved since you chose it. Choose it again.`);
    });
  return file;
}

/**
 * What an upload would replace, in sentences.
 *
 * @param {{ log: string | null, catalog: string, from: string, hasCatalog: boolean, hasOrder: boolean }} upload
 */
async function consequences({ log, catalog, from, hasCatalog, hasOrder }) {
  /** @type {[import("./controls.js").Log[], Catalog[]]} */
  const [logs, catalogs] = await Promise.all([get("/v1/logs"), get("/v1/catalogs")]);
  const [oldLog, oldCatalog] = [logs.find(({ name }) => name === log), catalogs.find(({ name }) => name === catalog)];
  const sentences = oldLog ? [`This replaces the log ${log}, which has ${counted(oldLog.turns, "turn")}.`] : [];
  if (oldCatalog && hasCatalog) {
    /** @type {Catalog} */
    const { logs: touched, versions } = await get(catalogPath(catalog), { from });
    const others = touched.filter((name) => name !== log);
    const whole = versions.length > 1 ? `all ${versions.length} versions of the catalog` : "the catalog";
    sentences.push(
      from ? `This sets the counts of the catalog ${catalog} from ${from} on.` : `This replaces ${whole} ${catalog}.`,
      others.length > 0 ? `That changes the figures of ${others.join(", ")}.` : "That changes no other log.",
    );
  }
  if (oldCatalog?.ordered_items && hasOrder) {
    sentences.push(`This replaces the item order of ${catalog}, by which later uploads are read.`);
  }
  return sentences;
}

/**
 * @param {{ added: number, skipped: number, matched_titles: number, warnings: string[] }} stored
 */
function receipt({ added, skipped, matched_titles, warnings: doubts }) {
  const repeats = skipped ? `, and skipped ${count(skipped)} with a repeated id` : "";
  const titles = matched_titles ? ` Matched ${counted(matched_titles, "recommendation")} by title.` : "";
  return [el("p", {}, `Stored ${counted(added, "turn")}${repeats}.${titles}`), ...warnings(doubts)];
}

/** @param {(log: string | null) => unknown} uploaded is given the log's name, if there was one */
export function uploadForm(uploaded) {
  const [[log, logName], [catalogFile, catalogName]] = [namedFile(), namedFile()];
  const [catalog, order] = [el("select"), el("input", { type: "file" })];
  const from = el("input", { type: "datetime-local", title: "Leave it empty to replace the counts for all time" });
  const map = el("input", { placeholder: "conversation_id=session.id" });
  const [nameField, fromField] = [field("Catalog name", catalogName), field("New counts apply from, UTC", from)];
  const button = el("button", { class: "primary" }, "Upload");
  const status = el("div", { role: "status" });
  const form = el(
    "form",
    { class: "stack", onsubmit: submit, onchange: adapt },
    el(
      "div",
      { class: "fields" },
      field("Log file", log),
      field("Log name", logName),
      field("Field names, if they differ", map),
    ),
    el("div", { class: "fields" }, field("Catalog", catalog), field("Catalog file", catalogFile), nameField, fromField),
    el("div", { class: "fields" }, field("Item order (Bias-CRS only)", order), button),
  );
  const summary = el("summary", {}, "Upload a log or a catalog");
  const element = el(
    "details",
    { class: "card", id: "upload" },
    summary,
    el("p", { class: "muted" }, HELP),
    form,
    status,
  );

  function adapt() {
    const [hasLog, hasCatalog, hasOrder] = [log, catalogFile, order].map((input) => Boolean(input.files?.length));
    const isNew = catalog.value === "";
    [nameField.hidden, catalogName.disabled] = [!isNew, !isNew];
    fromField.hidden = from.disabled = isNew || !hasCatalog;
    catalogFile.required = catalogName.required = isNew;
    log.required = !hasCatalog || hasOrder;
    logName.required = hasLog;
  }

  async function upload() {
    const files = { catalog: await readable(catalogFile), order: await readable(order), log: await readable(log) };
    const names = { log: files.log ? logName.value.trim() : null, catalog: catalog.value || catalogName.value.trim() };
    const start = from.disabled ? "" : from.value;
    const sentences = await consequences({
      ...names,
      from: start,
      hasCatalog: !!files.catalog,
      hasOrder: !!files.order,
    });
    if (sentences.length > 0 && !confirm(`${sentences.join(" ")} Go on?`)) return [];

    const body = new FormData();
    for (const [part, file] of Object.entries(files)) if (file) body.append(files.log ? part : "file", file);
    const stored = await (names.log === null
      ? send("PUT", catalogPath(names.catalog), { body, params: { from: start } })
      : send("PUT", logPath(names.log), {
          body,
          params: { catalog: names.catalog, catalog_from: start, map: map.value },
        }));
    for (const input of [log, logName, catalogFile, catalogName, from, order]) input.value = "";
    await uploaded(names.log);
    catalog.value = names.catalog;
    return files.log ? receipt(stored) : [el("p", {}, `Stored the catalog ${names.catalog}.`)];
  }

  /** @param {Event} event */
  async function submit(event) {
    event.preventDefault();
    button.disabled = true;
    status.replaceChildren(el("p", { class: "muted" }, "Uploading…"));
    try {
      status.replaceChildren(...(await upload()));
    } catch (error) {
      const isRefused = error instanceof ApiError && error.status >= 400 && error.status < 500;
      const outcome = isRefused ? "Nothing was stored or changed." : "Check the stored logs before you upload again.";
      status.replaceChildren(failure(inPageTerms(error)), el("p", { class: "muted" }, outcome));
    }
    button.disabled = false;
    adapt();
  }

  /**
   * @param {Catalog[]} catalogs
   * @param {boolean} isNeeded whether there is no log yet
   */
  function show(catalogs, isNeeded) {
    const chosen = catalogs.some(({ name }) => name === catalog.value) ? catalog.value : "";
    fill(catalog, [["", "A new one"], ...catalogs.map(({ name }) => option(name))], chosen);
    element.hidden = false;
    element.open ||= isNeeded;
    adapt();
  }

  return { element, show };
}
