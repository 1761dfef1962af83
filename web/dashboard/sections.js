// The parts of the dashboard. Each has one request, and is fetched, drawn or left out without the others.

import { get } from "../api.js";
import { el } from "../dom.js";
import { field, fill, option } from "../forms.js";
import * as charts from "./charts.js";
import { csv, downloadButton } from "./download.js";
import { count, counted, warnings } from "./format.js";
import { METRIC_NAMES, tiles } from "./metrics.js";
import { Panel } from "./panel.js";
import * as tables from "./tables.js";
import { tradeoff } from "./tradeoff.js";
import { instant, selection } from "./view.js";

/**
 * @typedef {import("./view.js").View} View
 * @typedef {import("../api.js").Params} Params
 * @typedef {{ view: View, info: import("./controls.js").Log, segments: string[] }} Context
 * @typedef {object} Section
 * @property {HTMLElement[]} elements
 * @property {(context: Context) => [path: string, params: Params] | null} request null hides it
 * @property {(answer: any, context: Context) => void} draw
 */

const [MINUTE, HOUR, DAY] = [60, 3600, 86_400];
const STEPS = [MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 6 * HOUR, DAY, 7 * DAY, 30 * DAY, 365 * DAY];
const MOST_POINTS = 120;

/** @param {string} name */
export const logPath = (name) => `/v1/logs/${encodeURIComponent(name)}`;

/**
 * @param {View} view
 * @param {Params} params
 * @returns {[string, Params]}
 */
const rows = (view, params) => [`${logPath(view.log)}/bias/rows`, { ...selection(view), ...params }];

/**
 * Downloads every row with every metric, however few are shown.
 *
 * @param {View} view
 * @param {string} name
 * @param {Params} params
 */
const allRows = (view, name, params) =>
  downloadButton(`${view.log}-${name}.csv`, () => get(...rows(view, { ...params, format: "csv" })));

/**
 * The shortest step, in seconds, that keeps the chart over time readable.
 *
 * @param {Context} context
 */
function stepOf({ view, info }) {
  const times = (/** @type {(string | null)[]} */ ...all) => all.map((at) => instant(at ?? "")).filter(Number.isFinite);
  const span = Math.min(...times(info.newest, view.to)) - Math.max(...times(info.oldest, view.from));
  return STEPS.find((step) => span / 1000 / step <= MOST_POINTS) ?? STEPS[STEPS.length - 1];
}

/** @param {(changes: Partial<View>) => Promise<void>} choose */
export function sections(choose) {
  const headline = el("div", { id: "headline" });
  const figures = el("div", { class: "figures" });
  const [spread, turns, bands, items] = ["distribution", "by-turn", "bands", "items"].map((id) => new Panel(id));
  const [time, curve] = ["by-time", "tradeoff"].map((id) => new Panel(id, "wide"));
  const [comparison, groups, top, unknown] = ["comparison", "groups", "over-recommended", "unknown"].map(
    (id) => new Panel(id, "wide"),
  );
  const calibrated = el("input", {
    type: "checkbox",
    onchange: () => choose({ calibrated: calibrated.checked ? "1" : "" }),
  });
  curve.controls.append(el("label", { class: "check" }, calibrated, " Spare users who ask for popular items"));
  const by = el("select", { onchange: () => choose({ by: by.value }) });
  groups.controls.append(field("Group by", by));

  /** @param {string} metric */
  async function chart(metric) {
    await choose({ metric });
    spread.element.scrollIntoView({ block: "nearest", behavior: "smooth" });
  }

  /** @type {Section[]} */
  const list = [
    {
      elements: [headline, figures, spread.element, bands.element, unknown.element],
      request: ({ view }) => [`${logPath(view.log)}/bias`, { ...selection(view), distributions: true }],
      /** @param {import("./metrics.js").Report} report */
      draw(report, { view }) {
        const summary = METRIC_NAMES.map((name) => [
          name,
          report.metrics[name].value,
          ...(report.metrics[name].interval ?? [null, null]),
        ]);
        headline.replaceChildren(
          el("h2", {}, `${counted(report.turns, "turn")} in ${counted(report.conversations, "conversation")}`),
          downloadButton(`${view.log}-report.csv`, () => csv(["metric", "value", "low", "high"], summary)),
          el(
            "p",
            { class: "muted" },
            report.turns > 0 ? "Choose a figure to chart it." : "No turn fits these choices.",
          ),
          ...warnings(report.warnings),
        );
        details.hidden = report.turns === 0;
        const hadFocus = figures.contains(document.activeElement);
        figures.replaceChildren(...tiles(report, view.metric, chart));
        if (hadFocus)
          /** @type {HTMLElement} */ (figures.querySelector("[aria-pressed=true]")).focus({ preventScroll: true });
        charts.distribution(spread, report, view);
        charts.bands(bands, report, view);
        unknown.element.hidden = report.unknown_items === 0;
        unknown.list(
          "Not in the catalog",
          `${counted(report.unknown_items, "recommended item")} matched no id or title. They count as unpopular.`,
          tables.unknownItems(report.unknown),
        );
        unknown.offer(allRows(view, "unknown-items", { by: "item", unknown: true }));
      },
    },
    {
      elements: [comparison.element],
      request({ view }) {
        const [, kind, name] = /^(log|model):(.*)$/s.exec(view.compare) ?? [];
        const models = { logs: view.log, first_model: view.model, second_model: name, model: "" };
        const sides = kind === "log" ? { logs: `${view.log},${name}` } : models;
        return kind ? ["/v1/bias/compare", { ...selection(view), ...sides }] : null;
      },
      draw: (answer, { view }) => tables.sideBySide(comparison, answer, view),
    },
    {
      elements: [turns.element],
      request: ({ view }) => rows(view, { by: "turn", metrics: view.metric, limit: charts.MOST_TURNS }),
      draw(answer, { view }) {
        charts.byTurn(turns, answer, view.metric);
        turns.offer(allRows(view, "by-turn", { by: "turn" }));
      },
    },
    {
      elements: [time.element],
      request: (context) =>
        rows(context.view, { by: "time,model", metrics: context.view.metric, interval: `${stepOf(context)}s` }),
      draw(answer, context) {
        charts.byTime(time, answer, context.view.metric, stepOf(context));
        time.offer(allRows(context.view, "by-time", { by: "time,model", interval: `${stepOf(context)}s` }));
      },
    },
    {
      elements: [items.element],
      request: ({ view }) => rows(view, { by: "item", limit: 1000 }),
      draw(answer, { view }) {
        charts.items(items, answer);
        items.offer(allRows(view, "items", { by: "item" }));
      },
    },
    {
      elements: [curve.element],
      request: ({ view }) => [
        `${logPath(view.log)}/tradeoff`,
        { ...selection(view), calibrated: view.calibrated !== "" },
      ],
      draw(answer, { view }) {
        calibrated.checked = answer.calibrated;
        tradeoff(curve, answer, view);
      },
    },
    {
      elements: [groups.element],
      request: ({ view }) =>
        rows(view, { by: view.by, metrics: `${view.metric},hit`, sort: "-turns", limit: tables.MOST_GROUPS }),
      draw(answer, { view, segments }) {
        fill(by, [option("model"), option("user"), ...segments.map((name) => option(name, "segments."))], view.by);
        const note =
          answer.length < tables.MOST_GROUPS ? "" : `The ${count(answer.length)} groups with the most turns.`;
        groups.list("Group by group", note, tables.groups(answer, view));
        groups.offer(allRows(view, "groups", { by: view.by, sort: "-turns" }));
      },
    },
    {
      elements: [top.element],
      request: ({ view }) => rows(view, { by: "item", sort: "-over_exposure", limit: 15 }),
      draw(answer, { view }) {
        const note = "Those whose share of the recommendations most exceeds their share of the training data.";
        top.list("Most over-recommended", note, tables.overRecommended(answer));
        top.offer(allRows(view, "over-exposure", { by: "item", sort: "-over_exposure" }));
      },
    },
  ];

  const cards = [spread, turns, curve, time, bands, items, groups, top, unknown].map((panel) => panel.element);
  const details = el("div", { class: "stack" }, comparison.element, figures, el("div", { class: "panels" }, ...cards));
  for (const element of list.flatMap((section) => section.elements)) element.hidden = true;
  return { element: el("div", { class: "stack", id: "results" }, headline, details), list };
}
