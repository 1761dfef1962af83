// The bias dashboard: keeps its parts in step with the address and the server.

import { ApiError, get } from "../api.js";
import { el } from "../dom.js";
import { failure, retryPause } from "../failure.js";
import { onKeyChange } from "../key.js";
import { controls } from "./controls.js";
import { inPageTerms } from "./messages.js";
import { logPath, sections } from "./sections.js";
import { storedList } from "./stored.js";
import { uploadForm } from "./upload.js";
import { changeView, currentView, isShown, OF_A_LOG } from "./view.js";

const REFRESH_MS = 10_000;
/** For the list of logs, which is quick however large they are. A report may take minutes. */
const LIST_DEADLINE_MS = 20_000;

/** @param {HTMLElement} root */
export function mount(root) {
  /** @type {Map<object, { request: string, answer: unknown, round: number }>} each section's last answer */
  const answers = new Map();
  /** Counts the times that the server's data may have changed. An answer is used again only within its round. */
  let round = 0;
  let run = new AbortController();
  let [timer, failures] = [0, 0];
  /** The view that the figures belong to, and when they were fetched. */
  let shown = { view: "", at: new Date() };
  /** @type {{ log: string, round?: number } & import("./controls.js").Choices} */
  let choices = { log: "", models: [], segments: {} };

  /** @param {Partial<import("./view.js").View>} changes */
  function choose(changes) {
    changeView(changes);
    return refresh(false);
  }

  const chosen = controls(choose);
  const results = sections(choose);
  const upload = uploadForm((log) => {
    if (log !== null && log !== currentView().log) changeView({ ...OF_A_LOG, log, from: "", to: "" });
    return refresh(true);
  });
  const stored = storedList((log) => {
    const view = currentView();
    if (log === view.log) changeView({ ...OF_A_LOG, log: "" }, "replaceState");
    else if (view.compare === `log:${log}`) changeView({ compare: "" }, "replaceState");
    return refresh(true);
  });
  const problem = el("div", { id: "problem", role: "alert" });
  const parts = [upload.element, stored.element, chosen.element, results.element];
  for (const part of parts) part.hidden = true;
  root.append(el("div", { class: "stack" }, ...parts.slice(0, -1), problem, results.element));

  /** @param {boolean} isAnew whether to ask again what was asked before */
  async function refresh(isAnew) {
    run.abort();
    clearTimeout(timer);
    const { signal } = (run = new AbortController());
    if (isAnew) round += 1;
    root.ariaBusy = "true";
    const errors = await load(signal).catch((error) => {
      // Figures stay through a failure, but never under other choices than their own.
      if (!signal.aborted && shown.view !== JSON.stringify(currentView())) results.element.hidden = true;
      return [error];
    });
    if (signal.aborted) return;
    root.ariaBusy = "false";
    if (errors[0]?.needsKey) for (const part of parts) part.hidden = true;
    if (errors.length === 0) [failures, shown.at] = [0, new Date()];
    const note = `What is shown may be incomplete, or as old as ${shown.at.toLocaleTimeString()}.`;
    problem.replaceChildren(
      ...errors.slice(0, 1).map((error) => failure(inPageTerms(error), () => refresh(true))),
      ...(errors.length > 0 && !results.element.hidden ? [el("p", { class: "muted" }, note)] : []),
    );
    const pause = retryPause(errors[0], failures) ?? (currentView().live ? REFRESH_MS : null);
    if (errors.length > 0) failures += 1;
    if (pause !== null) refreshAfter(pause);
  }

  /** @param {number} pause */
  function refreshAfter(pause) {
    timer = window.setTimeout(() => (isShown() && !document.hidden ? refresh(true) : refreshAfter(pause)), pause);
  }

  /**
   * Gives the sections' errors.
   *
   * @param {AbortSignal} signal
   */
  async function load(signal) {
    let view = currentView();
    if (shown.view !== JSON.stringify(view)) results.element.ariaBusy = "true";
    const soon = AbortSignal.any([signal, AbortSignal.timeout(LIST_DEADLINE_MS)]);
    /** @type {[import("./controls.js").Log[], import("./stored.js").Catalog[]]} */
    const [logs, catalogs] = await Promise.all([get("/v1/logs", {}, soon), get("/v1/catalogs", {}, soon)]);
    if (view.log === "" && logs.length > 0) view = changeView({ log: logs[0].name }, "replaceState");
    upload.show(catalogs, logs.length === 0);
    stored.show(logs, catalogs);
    chosen.element.hidden = logs.length === 0;
    const info = logs.find(({ name }) => name === view.log);
    if (choices.log !== view.log) choices = { log: "", models: [], segments: {} };
    chosen.show(view, logs, choices);
    if (!info) {
      results.element.hidden = true;
      return view.log === "" ? [] : [new ApiError(404, `There is no log named ${view.log}. It may have been deleted.`)];
    }

    if (choices.round !== round || choices.log !== view.log) {
      const query = { by: "model", metrics: "hit", sort: "-turns", limit: 1000 };
      /** @type {[{ model: string | null }[], Record<string, string[]>]} */
      const [rows, segments] = await Promise.all([
        get(`${logPath(view.log)}/bias/rows`, query, signal),
        get(`${logPath(view.log)}/segments`, {}, signal),
      ]);
      choices = { log: view.log, round, models: rows.flatMap(({ model }) => model ?? []).sort(), segments };
      chosen.show(view, logs, choices);
    }
    const context = { view, info, segments: Object.keys(choices.segments) };
    const updates = Promise.allSettled(results.list.map((section) => update(section, context, signal)));
    [results.element.hidden, results.element.ariaBusy, shown] = [
      false,
      "false",
      { ...shown, view: JSON.stringify(view) },
    ];
    return (await updates).flatMap((outcome) => (outcome.status === "rejected" ? [outcome.reason] : []));
  }

  /**
   * @param {import("./sections.js").Section} section
   * @param {import("./sections.js").Context} context
   * @param {AbortSignal} signal
   */
  async function update(section, context, signal) {
    /** @param {{ hidden?: boolean, ariaBusy: string }} state */
    const mark = (state) => section.elements.forEach((element) => Object.assign(element, state));
    const asked = section.request(context);
    if (!asked) return mark({ hidden: true, ariaBusy: "false" });
    const request = JSON.stringify(asked);
    const last = answers.get(section);
    const isSame = last?.request === request;
    mark({ ariaBusy: String(!isSame) });
    try {
      const answer = isSame && last.round === round ? last.answer : await get(...asked, signal);
      answers.set(section, { request, answer, round });
      mark({ hidden: false, ariaBusy: "false" });
      section.draw(answer, context);
    } catch (error) {
      if (!isSame && !signal.aborted) mark({ hidden: true, ariaBusy: "false" });
      throw error;
    }
  }

  addEventListener("hashchange", () => isShown() && refresh(true));
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => refresh(false));
  onKeyChange(() => refresh(true));
  refresh(true);
}
