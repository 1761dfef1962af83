// The menus that choose the log, the turns and the settings.

import { el } from "../dom.js";
import { field, fill } from "./format.js";

/** @typedef {{ name: string, oldest: string | null, newest: string | null }} Log */

const [MINUTE, HOUR, DAY] = [60, 3600, 86_400];
const PERIODS = [MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 6 * HOUR, DAY, 7 * DAY, 30 * DAY, 365 * DAY];
const MOST_POINTS = 120;

/** @param {() => unknown} changed */
export function controls(changed) {
  const log = el("select");
  const model = el("select");
  const other = el("select");
  const k = el("input", { type: "number", min: 1, value: 50, required: true });
  const popular = el("input", { type: "number", min: 0.1, max: 100, step: "any", value: 10, required: true });
  const window = fill(el("select"), [
    ["", "All time"],
    [String(15 * MINUTE), "Last 15 minutes"],
    [String(HOUR), "Last hour"],
    [String(DAY), "Last day"],
    [String(7 * DAY), "Last 7 days"],
    [String(30 * DAY), "Last 30 days"],
  ]);
  const live = el("input", { type: "checkbox" });
  const element = el(
    "form",
    { class: "card fields", onchange: changed, onsubmit: (/** @type {Event} */ event) => event.preventDefault() },
    field("Log", log),
    field("Model", model),
    field("Period", window),
    field("List length", k),
    field("Popular: top %", popular),
    field("Compare with", other),
    el("label", { class: "live" }, live, " Keep up to date"),
  );
  /** @param {string} value @param {string} label @returns {[string, string]} */
  const option = (value, label = value) => [value, label];

  return {
    element,
    log,
    live,

    /** @param {Log[]} logs */
    showLogs: (logs) =>
      fill(
        log,
        logs.map(({ name }) => option(name)),
      ),

    /**
     * Another model can be compared with once one is chosen.
     *
     * @param {Log[]} logs
     * @param {string[]} models
     */
    showChoices(logs, models) {
      fill(model, [["", "All"], ...models.map((name) => option(name))]);
      const otherLogs = logs.filter(({ name }) => name !== log.value);
      const otherModels = models.filter((name) => model.value !== "" && name !== model.value);
      fill(other, [
        ["", "Nothing"],
        ...otherModels.map((name) => option(`model:${name}`, `Model ${name}`)),
        ...otherLogs.map(({ name }) => option(`log:${name}`, name)),
      ]);
    },

    params: () => ({
      k: k.value,
      popular: Number(popular.value) / 100,
      model: model.value,
      from: window.value && `now-${window.value}s`,
    }),

    /** The parameters that name the two sides, or null. */
    comparison() {
      const [, kind, name] = /^(\w+):(.*)$/s.exec(other.value) ?? [];
      if (kind === "model") return { logs: log.value, models: `${model.value},${name}`, model: "" };
      return kind === "log" ? { logs: `${log.value},${name}` } : null;
    },

    /**
     * The shortest period, in seconds, that keeps the chart over time readable.
     *
     * @param {Log} info
     */
    period({ oldest, newest }) {
      const [first, last] = [oldest, newest].map((time) => (time ? Date.parse(time) / 1000 : 0));
      const span = last - Math.max(first, window.value ? Date.now() / 1000 - Number(window.value) : first);
      return PERIODS.find((period) => span / period <= MOST_POINTS) ?? PERIODS[PERIODS.length - 1];
    },
  };
}
