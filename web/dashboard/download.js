// Saving figures as files.

import { el } from "../dom.js";
import { failure } from "../failure.js";

/**
 * @param {string} name the file's
 * @param {() => Blob | Promise<Blob>} content
 * @param {string} [label]
 */
export function downloadButton(name, content, label = "Download CSV") {
  const problem = el("div", { role: "alert" });
  const button = el("button", { class: "small", onclick: save }, label);

  async function save() {
    button.disabled = true;
    problem.replaceChildren();
    try {
      const href = URL.createObjectURL(await content());
      el("a", { href, download: name }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    } catch (error) {
      problem.append(failure(error));
    }
    button.disabled = false;
  }

  return el("div", { class: "download" }, button, problem);
}

/**
 * No cell may start with a user's text, which a spreadsheet could run. The server writes the tables that have such cells.
 *
 * @param {string[]} header
 * @param {(string | number | boolean | null | undefined)[][]} rows
 */
export function csv(header, rows) {
  const cell = (/** @type {unknown} */ value) =>
    /[",\r\n]/.test(String(value)) ? `"${String(value).replaceAll('"', '""')}"` : (value ?? "");
  return new Blob(
    [header, ...rows].map((row) => `${row.map(cell).join(",")}\n`),
    { type: "text/csv" },
  );
}
