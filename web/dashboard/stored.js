// The list of logs and catalogs, from which each can be deleted.

import { get, send } from "../api.js";
import { el } from "../dom.js";
import { failure } from "../failure.js";
import { option } from "../forms.js";
import { downloadButton } from "./download.js";
import { count, counted, table } from "./format.js";
import { inPageTerms } from "./messages.js";
import { logPath } from "./sections.js";

/**
 * @typedef {import("./controls.js").Log} Log
 * @typedef {{ from: string | null, items: number }} Version
 * @typedef {{ name: string, items: number, ordered_items: number, versions: Version[], logs: string[] }} Catalog
 */

/** @param {string} name */
export const catalogPath = (name) => `/v1/catalogs/${encodeURIComponent(name)}`;

/** @param {string} name */
const labelOf = (name) => option(name)[1];

/** @param {(log: string | null) => unknown} deleted is given the name, if it was a log */
export function storedList(deleted) {
  const [content, problem] = [el("div", { class: "stack" }), el("div", { role: "alert" })];
  const summary = el("summary", {}, "Stored logs and catalogs");
  const element = el("details", { class: "card", id: "stored" }, summary, problem, content);
  let shown = "";

  /**
   * @param {string} what
   * @param {string} consequence
   * @param {() => Promise<string | null>} remove gives the name, if it is a log's
   */
  function deleteButton(what, consequence, remove) {
    async function onclick() {
      if (!confirm(`Delete ${what}? ${consequence}`)) return;
      problem.replaceChildren();
      try {
        await deleted(await remove());
      } catch (error) {
        problem.append(failure(inPageTerms(error)));
      }
    }
    return el("button", { class: "small", "aria-label": `Delete ${what}`, onclick }, "Delete");
  }

  /** @param {Log} log */
  function logRow({ name, turns, catalog }) {
    const download = downloadButton(`${name}.csv`, () => get(`${logPath(name)}/turns`, { format: "csv" }), "Download");
    const remove = deleteButton(`the log ${labelOf(name)}`, `This removes ${counted(turns, "turn")} for good.`, () =>
      send("DELETE", logPath(name)).then(() => name),
    );
    return [labelOf(name), count(turns), catalog, el("div", { class: "row" }, download, remove)];
  }

  /** @param {Catalog} catalog */
  function catalogRows({ name, items, versions, logs }) {
    const users = logs.join(", ");
    const remove = deleteButton(`the catalog ${labelOf(name)}`, "No log uses it.", () =>
      send("DELETE", catalogPath(name)),
    );
    if (logs.length > 0) Object.assign(remove, { disabled: true, title: "First delete the logs that use it" });
    const versionRow = (/** @type {Version} */ { from, items }) => {
      const effect = logs.length > 0 ? `This can change the figures of ${users}.` : "No log uses it.";
      const remove = () => send("DELETE", catalogPath(name), { params: { from } });
      const button = from !== null && deleteButton(`the version of ${labelOf(name)} from ${from}`, effect, remove);
      return [
        el("span", { class: "version" }, from ? `from ${from.replace(/T00:00:00Z$/, "")}` : "at first"),
        count(items),
        "",
        button,
      ];
    };
    return [
      [labelOf(name), count(items), users || "no log", remove],
      ...(versions.length > 1 ? versions.map(versionRow) : []),
    ];
  }

  /**
   * @param {Log[]} logs
   * @param {Catalog[]} catalogs
   */
  function show(logs, catalogs) {
    element.hidden = logs.length + catalogs.length === 0;
    // Rebuilding would take the focus from a button.
    if (shown === JSON.stringify([logs, catalogs])) return;
    shown = JSON.stringify([logs, catalogs]);
    content.replaceChildren(
      ...(logs.length > 0 ? [table(["log", "turns", "catalog", ""], logs.map(logRow))] : []),
      table(["catalog", "items", "used by", ""], catalogs.flatMap(catalogRows)),
    );
  }

  return { element, show };
}
