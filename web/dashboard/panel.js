// A card with a table, or with a chart and its figures for those who can't see it or want the numbers.

/* global Chart */
import "./vendor/chart.umd.min.js";
import { el } from "../dom.js";
import { table } from "./format.js";

/**
 * @typedef {{ type: string, labels?: string[], datasets: Record<string, any>[], x: object, y: object,
 *   tooltip?: object, plugins?: object[] }} Plot
 */

const COLORS = ["var(--accent)", "var(--warn)", "var(--good)", "var(--bad)", "#9a6fd1", "var(--muted)"];
const MOST_ROWS = 200;

/**
 * A canvas knows no CSS variables, so an element resolves them.
 *
 * @param {string} color
 */
function resolve(color) {
  const probe = document.body.appendChild(el("span"));
  probe.style.color = color;
  const resolved = getComputedStyle(probe).color;
  probe.remove();
  return resolved;
}

/**
 * @param {string} text
 * @param {object} [options]
 */
export const axis = (text, options) => ({ title: { display: true, text }, ...options });

export class Panel {
  #title = el("h3");
  #download = el("div");
  #note = el("p", { class: "muted" });
  #content = el("div");
  #canvas = el("canvas", { role: "img" });
  #frame = el("div", { class: "chart" }, this.#canvas);
  #table = el("div");
  #details = el("details", {}, el("summary", {}, "Figures"), this.#table);
  controls = el("div", { class: "fields" });

  /**
   * @param {string} id
   * @param {string} [width]
   */
  constructor(id, width = "") {
    const heading = el("div", { class: "heading" }, this.#title, this.#download);
    const parts = [heading, this.#note, this.controls, this.#content, this.#frame, this.#details];
    this.element = el("section", { class: `card ${width}`, id }, ...parts);
  }

  /**
   * Shows no chart: only the note that says why, or a table.
   *
   * @param {string} title
   * @param {string} note
   * @param {...HTMLElement} content
   */
  list(title, note, ...content) {
    Chart.getChart(this.#canvas)?.destroy();
    [this.#title.textContent, this.#note.textContent] = [title, note];
    this.#content.replaceChildren(...content);
    this.#download.replaceChildren();
    this.#frame.hidden = this.#details.hidden = true;
  }

  /** @param {HTMLElement} download a button for what was just shown */
  offer(download) {
    this.#download.replaceChildren(download);
  }

  /**
   * @param {string} title
   * @param {string} note
   * @param {Plot} plot
   * @param {string[]} header
   * @param {string[][]} rows
   * @param {HTMLElement[]} [warnings]
   */
  draw(title, note, { type, labels, datasets, x, y, tooltip, plugins }, header, rows, warnings = []) {
    this.list(title, note, ...warnings);
    this.#frame.hidden = this.#details.hidden = false;
    this.#canvas.ariaLabel = title;
    const rest = rows.length > MOST_ROWS ? `The first ${MOST_ROWS} of ${rows.length} rows. The CSV has them all.` : "";
    this.#table.replaceChildren(table(header, rows.slice(0, MOST_ROWS)), rest);

    Chart.defaults.color = resolve("var(--muted)");
    Chart.defaults.borderColor = resolve("var(--border)");
    Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
    const colored = datasets.map((dataset, at) => {
      const color = resolve(dataset.color ?? COLORS[at % COLORS.length]);
      return { borderColor: color, backgroundColor: color, ...dataset };
    });
    const legend = { display: datasets.length > 1, labels: { boxWidth: 12 } };
    const interaction = { intersect: false, mode: type === "scatter" ? "nearest" : "index" };
    const options = {
      animation: false,
      maintainAspectRatio: false,
      scales: { x, y },
      interaction,
      plugins: { legend, tooltip: tooltip ?? {} },
    };
    new Chart(this.#canvas, { type, data: { labels, datasets: colored }, options, plugins });
  }
}
