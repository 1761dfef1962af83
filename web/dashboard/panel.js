// A card with a chart, and the chart's figures as a table for those who can't see it or want the numbers.

/* global Chart */
import "./vendor/chart.umd.min.js";
import { el } from "../dom.js";
import { table } from "./format.js";

/** @typedef {{ type: string, labels?: string[], datasets: object[], x: object, y: object, tooltip?: object }} Plot */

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
  #note = el("p", { class: "muted" });
  #canvas = el("canvas", { role: "img" });
  #frame = el("div", { class: "chart" }, this.#canvas);
  #table = el("div");
  #details = el("details", {}, el("summary", {}, "Figures"), this.#table);

  /** @param {string} id */
  constructor(id) {
    this.element = el("section", { class: "card", id }, this.#title, this.#note, this.#frame, this.#details);
  }

  /**
   * Says why there is no chart.
   *
   * @param {string} title
   * @param {string} note
   */
  explain(title, note) {
    Chart.getChart(this.#canvas)?.destroy();
    [this.#title.textContent, this.#note.textContent] = [title, note];
    this.#frame.hidden = this.#details.hidden = true;
  }

  /**
   * @param {string} title
   * @param {string} note
   * @param {Plot} plot
   * @param {string[]} header
   * @param {string[][]} rows
   */
  draw(title, note, { type, labels, datasets, x, y, tooltip }, header, rows) {
    this.explain(title, note);
    this.#frame.hidden = this.#details.hidden = false;
    this.#canvas.ariaLabel = title;
    const rest = rows.length > MOST_ROWS ? `The first ${MOST_ROWS} of ${rows.length} rows.` : "";
    this.#table.replaceChildren(table(header, rows.slice(0, MOST_ROWS)), rest);

    Chart.defaults.color = resolve("var(--muted)");
    Chart.defaults.borderColor = resolve("var(--border)");
    Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
    const colored = datasets.map((dataset, at) => {
      const color = resolve(COLORS[at % COLORS.length]);
      return { borderColor: color, backgroundColor: color, ...dataset };
    });
    const legend = { display: datasets.length > 1, labels: { boxWidth: 12 } };
    const interaction = { intersect: false, mode: type === "scatter" ? "nearest" : "index" };
    const plugins = { legend, tooltip: tooltip ?? {} };
    const options = { animation: false, maintainAspectRatio: false, scales: { x, y }, interaction, plugins };
    new Chart(this.#canvas, { type, data: { labels, datasets: colored }, options });
  }
}
