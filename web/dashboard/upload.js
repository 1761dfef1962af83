// The form that uploads a log, and its catalog if that is new.

import { el } from "../dom.js";
import { count, field, fill } from "./format.js";

/**
 * A file's name as a name that the server takes.
 *
 * @param {File} file
 */
function nameOf(file) {
  const stem = file.name.replace(/(\.(jsonl?|ndjson|csv|tsv|txt))?(\.gz)?$/i, "");
  return (
    stem
      .replace(/[^\p{L}\p{N}._-]+/gu, "-")
      .replace(/^[.-]+/, "")
      .slice(0, 100) || "upload"
  );
}

/**
 * @param {import("../api.js").Api} api
 * @param {(log: string) => unknown} uploaded
 */
export function uploadForm(api, uploaded) {
  const log = el("input", {
    type: "file",
    required: true,
    onchange: () => (name.value = log.files?.[0] ? nameOf(log.files[0]) : ""),
  });
  const name = el("input", { required: true, maxlength: 100 });
  const catalog = el("select", { onchange: showCatalogFile });
  const catalogFile = el("input", { type: "file" });
  const order = el("input", { type: "file" });
  const catalogField = field("Catalog file", catalogFile);
  const button = el("button", { class: "primary" }, "Upload");
  const status = el("p", { role: "status" });

  function showCatalogFile() {
    catalogField.hidden = catalog.value !== "";
    catalogFile.required = !catalogField.hidden;
  }

  /**
   * Asks before it replaces anything: a catalog changes the figures of every log that uses it.
   *
   * @param {"logs" | "catalogs"} kind
   * @param {string} wanted
   */
  async function mayUse(kind, wanted) {
    const isTaken = (await api.get(`/v1/${kind}`)).some((/** @type {{ name: string }} */ { name }) => name === wanted);
    return !isTaken || confirm(`There is already a ${kind.slice(0, -1)} named ${wanted}. Replace it?`);
  }

  async function upload() {
    const newCatalog = catalog.value === "" ? catalogFile.files?.[0] : undefined;
    const catalogName = newCatalog ? nameOf(newCatalog) : catalog.value;
    if (!(await mayUse("logs", name.value)) || (newCatalog && !(await mayUse("catalogs", catalogName)))) return "";

    const catalogPath = `/v1/catalogs/${encodeURIComponent(catalogName)}`;
    if (newCatalog) {
      await api.send("PUT", catalogPath, newCatalog);
      await listCatalogs(catalogName);
    }
    if (order.files?.[0]) await api.send("PUT", `${catalogPath}/order`, order.files[0]);
    const path = `/v1/logs/${encodeURIComponent(name.value)}`;
    const stored = await api.send("PUT", path, log.files?.[0], { catalog: catalogName });
    await uploaded(stored.name);
    const skipped = stored.skipped ? `, and skipped ${count(stored.skipped)} with a repeated id` : "";
    return `Stored ${count(stored.added)} turns${skipped}.`;
  }

  /** @param {Event} event */
  async function submit(event) {
    event.preventDefault();
    [button.disabled, status.className, status.textContent] = [true, "muted", "Uploading…"];
    try {
      status.textContent = await upload();
    } catch (error) {
      [status.className, status.textContent] = ["error", /** @type {Error} */ (error).message];
    }
    button.disabled = false;
  }

  /** @param {string} [chosen] */
  async function listCatalogs(chosen) {
    /** @type {{ name: string }[]} */
    const catalogs = await api.get("/v1/catalogs");
    fill(catalog, [["", "A new one"], ...catalogs.map(({ name }) => /** @type {[string, string]} */ ([name, name]))]);
    if (chosen) catalog.value = chosen;
    showCatalogFile();
  }

  const help =
    "A log is JSON Lines, CSV or TSV with conversation_id and recommended (item ids, best first), and perhaps " +
    "targets, turn, timestamp and model. A catalog has item_id and count: how often the training data mentions it. " +
    "Bias-CRS's bias_analytic_data.csv also needs its movie_ids.json as the item order.";
  const fields = [field("Log file", log), field("Name", name), field("Catalog", catalog), catalogField];
  const form = el(
    "form",
    { class: "fields", onsubmit: submit },
    ...fields,
    field("Item order (Bias-CRS only)", order),
    button,
  );
  const summary = el("summary", {}, "Upload a log");
  const element = el(
    "details",
    { class: "card", id: "upload" },
    summary,
    el("p", { class: "muted" }, help),
    form,
    status,
  );
  return { element, listCatalogs };
}
