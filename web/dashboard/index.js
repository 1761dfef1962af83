// The bias dashboard: fetches a log's figures, and hands them to the tiles, charts and tables.

import { el } from "../dom.js";
import * as charts from "./charts.js";
import { controls } from "./controls.js";
import { count } from "./format.js";
import { tiles } from "./metrics.js";
import { Panel } from "./panel.js";
import { overRecommended, sideBySide } from "./tables.js";
import { uploadForm } from "./upload.js";

const REFRESH_MS = 10_000;

/**
 * @param {HTMLElement} root
 * @param {import("../api.js").Api} api
 */
export async function mount(root, api) {
  let metric = "pop_bias_scaled";
  let latest = 0;
  const chosen = controls(() => refresh());
  const upload = uploadForm(api, (name) => refresh(name));
  const problem = el("p", { class: "error", role: "alert" });
  const headline = el("div", { id: "headline" });
  const figures = el("div", { class: "figures" });
  const [spread, turns, time, bands, items] = ["distribution", "by-turn", "by-time", "bands", "items"].map(
    (id) => new Panel(id),
  );
  time.element.classList.add("wide");
  const [comparison, top] = [el("div"), el("div")];
  const comparisonCard = card(
    "comparison",
    "Side by side",
    "A difference in bold is unlikely to be chance.",
    comparison,
  );
  const download = el("button", { onclick: () => downloadItems().catch(report) }, "Download every item as CSV");
  const topNote = "Those whose share of the recommendations most exceeds their share of the training data.";
  const topCard = card("over-recommended", "Most over-recommended", topNote, top, download);
  const panels = el(
    "div",
    { class: "panels" },
    ...[spread, turns, time, bands, items].map((panel) => panel.element),
    topCard,
  );
  const details = el("div", { class: "stack" }, comparisonCard, figures, panels);
  const results = el("div", { class: "stack", hidden: true }, headline, details);
  chosen.element.hidden = true;
  root.append(el("div", { class: "stack" }, upload.element, chosen.element, problem, results));

  const biasPath = () => `/v1/logs/${encodeURIComponent(chosen.log.value)}/bias`;
  /** @param {import("../api.js").Params} params */
  const rows = (params) => api.get(`${biasPath()}/rows`, { ...chosen.params(), ...params });

  /** @param {Error} error */
  function report(error) {
    problem.textContent = error.message;
  }

  async function downloadItems() {
    const href = URL.createObjectURL(await rows({ by: "item", sort: "-over_exposure", format: "csv" }));
    el("a", { href, download: `${chosen.log.value}-items.csv` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }

  /** @param {string} [log] the one to switch to */
  async function refresh(log) {
    const run = ++latest;
    results.ariaBusy = "true";
    try {
      const data = await load(log, () => run === latest);
      if (run !== latest) return;
      [problem.textContent, results.hidden] = ["", !data];
      if (data) show(data);
    } catch (error) {
      if (run !== latest) return;
      report(/** @type {Error} */ (error));
      results.hidden = true;
    }
    results.ariaBusy = "false";
  }

  /**
   * @param {string | undefined} log
   * @param {() => boolean} isWanted false once a later choice has overtaken this one
   */
  async function load(log, isWanted) {
    /** @type {import("./controls.js").Log[]} */
    const logs = await api.get("/v1/logs");
    chosen.showLogs(logs);
    chosen.log.value = log ?? chosen.log.value;
    const info = logs.find(({ name }) => name === chosen.log.value);
    chosen.element.hidden = !info;
    upload.element.open ||= !info;
    if (!info) return null;

    /** @type {charts.Row[]} */
    const models = await rows({ by: "model", metrics: "hit", model: "", from: "", sort: "-turns", limit: 100 });
    if (!isWanted()) return null;
    chosen.showChoices(
      logs,
      models
        .map((row) => row.model)
        .filter(Boolean)
        .sort(),
    );
    const [period, sides] = [chosen.period(info), chosen.comparison()];
    const [whole, byTurn, byTime, shown, over, compared] = await Promise.all([
      api.get(biasPath(), { ...chosen.params(), distributions: true }),
      rows({ by: "turn", metrics: metric, limit: 100 }),
      rows({ by: "time,model", metrics: metric, interval: `${period}s` }),
      rows({ by: "item", limit: 1000 }),
      rows({ by: "item", sort: "-over_exposure", limit: 15 }),
      sides && api.get("/v1/bias/compare", { ...chosen.params(), ...sides }),
    ]);
    return {
      whole: /** @type {import("./metrics.js").Report} */ (whole),
      byTurn,
      byTime,
      period,
      shown,
      over,
      compared,
    };
  }

  /** @param {NonNullable<Awaited<ReturnType<typeof load>>>} data */
  function show({ whole, byTurn, byTime, period, shown, over, compared }) {
    const unknown =
      whole.unknown_items > 0 ? ` ${count(whole.unknown_items)} recommended items are not in the catalog.` : "";
    headline.replaceChildren(
      el("h2", {}, `${count(whole.turns)} turns in ${count(whole.conversations)} conversations`),
      el(
        "p",
        { class: "muted" },
        whole.turns > 0 ? `Choose a figure to chart it.${unknown}` : "No turn fits these choices.",
      ),
      ...whole.warnings.map((warning) => el("p", { class: "warning" }, `Warning: ${warning}.`)),
    );
    details.hidden = whole.turns === 0;
    comparisonCard.hidden = !compared;
    comparison.replaceChildren(compared ? sideBySide(compared) : "");
    const hadFocus = figures.contains(document.activeElement);
    figures.replaceChildren(...tiles(whole, metric, choose));
    const pressed = /** @type {HTMLElement} */ (figures.querySelector("[aria-pressed=true]"));
    if (hadFocus) pressed.focus({ preventScroll: true });
    charts.distribution(spread, whole, metric);
    charts.byTurn(turns, byTurn, metric);
    charts.byTime(time, byTime, metric, period);
    charts.bands(bands, whole);
    charts.items(items, shown);
    top.replaceChildren(overRecommended(over));
  }

  /** @param {string} name */
  async function choose(name) {
    metric = name;
    await refresh();
    spread.element.scrollIntoView({ block: "nearest", behavior: "smooth" });
  }

  setInterval(() => {
    if (chosen.live.checked && results.ariaBusy !== "true" && !root.hidden && !document.hidden) refresh();
  }, REFRESH_MS);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => refresh());
  await refresh();
  await upload.listCatalogs().catch(report);
}

/**
 * @param {string} id
 * @param {string} title
 * @param {string} note
 * @param {...HTMLElement} content
 */
function card(id, title, note, ...content) {
  return el("section", { class: "card wide", id }, el("h3", {}, title), el("p", { class: "muted" }, note), ...content);
}
