// The menus that choose the log, the turns and the settings.

import { el } from "../dom.js";
import { field, fill, option } from "../forms.js";
import { instant, OF_A_LOG } from "./view.js";

/**
 * @typedef {import("./view.js").View} View
 * @typedef {import("../forms.js").Option} Option
 * @typedef {{ name: string, catalog: string, turns: number, oldest: string | null, newest: string | null }} Log
 * @typedef {{ models: string[], segments: Record<string, string[]> }} Choices
 */

const DATES = "dates";
/** @type {Option[]} */
const PERIODS = [
  ["", "All time"],
  ["now-900s", "Last 15 minutes"],
  ["now-3600s", "Last hour"],
  ["now-86400s", "Last day"],
  ["now-604800s", "Last 7 days"],
  ["now-2592000s", "Last 30 days"],
  [DATES, "Between dates"],
];

/** @param {number} time */
const inMinutes = (time) => (Number.isNaN(time) ? "" : new Date(time).toISOString().slice(0, -8));

/** @param {(changes: Partial<View>) => unknown} choose */
export function controls(choose) {
  /** @type {{ view: View, info?: Log }} */
  let shown;

  /**
   * @param {keyof View} name
   * @param {Record<string, unknown>} attributes
   */
  function input(name, attributes) {
    const control = el("input", {
      ...attributes,
      onchange: () => control.validity.valid && choose({ [name]: control.value }),
    });
    return control;
  }
  /** @param {(value: string) => Partial<View>} changes */
  function menu(changes) {
    const control = el("select", { onchange: () => choose(changes(control.value)) });
    return control;
  }

  const log = menu((log) => ({ ...OF_A_LOG, log }));
  const model = menu((model) => {
    const { compare } = shown.view;
    const isLost = compare.startsWith("model:") && (model === "" || compare === `model:${model}`);
    return { model, compare: isLost ? "" : compare };
  });
  const period = menu((from) => (from === DATES ? wholeSpan() : { from, to: "" }));
  const other = menu((compare) => ({ compare }));
  const [from, to] = [input("from", { type: "datetime-local" }), input("to", { type: "datetime-local" })];
  const dates = el("div", { class: "contents" }, field("From, UTC", from), field("Before, UTC", to));
  const user = input("user", { placeholder: "All", size: 10 });
  const k = input("k", { type: "number", min: 1, required: true });
  const popular = input("popular", { type: "number", min: 0.1, max: 100, step: "any", required: true });
  const live = el("input", { type: "checkbox", onchange: () => choose({ live: live.checked ? "1" : "" }) });
  const segmentFields = el("div", { class: "contents" });
  /** @type {Map<string, HTMLSelectElement>} */
  let segmentMenus = new Map();
  const element = el(
    "div",
    { class: "card fields", id: "controls" },
    field("Log", log),
    field("Model", model),
    segmentFields,
    field("User", user),
    field("Period", period),
    dates,
    field("List length", k),
    field("Popular: top %", popular),
    field("Compare with", other),
    el("label", { class: "check" }, live, " Keep up to date"),
  );

  function wholeSpan() {
    const [oldest, newest] = [shown.info?.oldest, shown.info?.newest].map((at) => (at ? Date.parse(at) : Date.now()));
    return { from: inMinutes(oldest), to: inMinutes(newest + 60_000) };
  }

  /**
   * @param {View} view
   * @param {Choices["segments"]} segments
   */
  function showSegments(view, segments) {
    const nameOf = (/** @type {string} */ filter) => filter.split("=")[0];
    const names = [...new Set([...Object.keys(segments), ...view.segment.map(nameOf)])];
    if (JSON.stringify(names) !== JSON.stringify([...segmentMenus.keys()])) {
      const changes = (/** @type {string} */ name) => (/** @type {string} */ filter) => ({
        segment: [...shown.view.segment.filter((other) => nameOf(other) !== name), filter],
      });
      segmentMenus = new Map(names.map((name) => [name, menu(changes(name))]));
      segmentFields.replaceChildren(...[...segmentMenus].map(([name, control]) => field(name, control)));
    }
    for (const [name, control] of segmentMenus) {
      const values = Object.hasOwn(segments, name) ? segments[name] : [];
      const options = values.map((value) => option(value, `${name}=`));
      fill(control, [["", "All"], ...options], view.segment.find((filter) => nameOf(filter) === name) ?? "");
    }
  }

  /**
   * @param {View} view
   * @param {Log[]} logs
   * @param {Choices} choices
   */
  function show(view, logs, { models, segments }) {
    const before = shown?.view;
    shown = { view, info: logs.find(({ name }) => name === view.log) };
    const names = logs.map(({ name }) => name);
    const otherModels = models.filter((name) => view.model !== "" && name !== view.model);
    const isPreset = view.to === "" && PERIODS.some(([value]) => value === view.from);
    fill(
      log,
      names.map((name) => option(name)),
      view.log,
    );
    fill(model, [["", "All"], ...models.map((name) => option(name))], view.model);
    fill(period, PERIODS, isPreset ? view.from : DATES);
    /** @type {Option[]} */
    const sides = [
      ["", "Nothing"],
      ...otherModels.map((name) => /** @type {Option} */ ([`model:${name}`, `Model ${option(name)[1]}`])),
      ...names.filter((name) => name !== view.log).map((name) => option(name, "log:")),
    ];
    fill(other, sides, view.compare);
    showSegments(view, segments);
    dates.hidden = isPreset;
    live.checked = view.live !== "";
    for (const [name, control] of Object.entries({ user, k, popular, from, to })) {
      const given = Reflect.get(view, name);
      const value = control.type === "datetime-local" ? inMinutes(instant(given)) : given;
      // A refresh must not undo what is being typed.
      if (given !== Reflect.get(before ?? {}, name) && control.value !== value) control.value = value;
    }
  }

  return { element, show };
}
