// The shell, which shows the tab that the address names.

import { mountKey } from "./key.js";

/** @type {Record<string, () => Promise<{ mount: (element: HTMLElement) => unknown }>>} */
const TABS = {
  playground: () => import("./playground/index.js"),
  dashboard: () => import("./dashboard/index.js"),
};

const mounted = new Set();

async function showTab() {
  const current = Object.keys(TABS).find((name) => location.hash.startsWith(`#${name}`)) ?? "playground";
  const byId = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));
  for (const name of Object.keys(TABS)) {
    byId(name).hidden = name !== current;
    document
      .querySelector(`nav a[href^="#${name}"]`)
      ?.setAttribute("aria-current", name === current ? "page" : "false");
  }
  if (!mounted.has(current)) {
    mounted.add(current);
    (await TABS[current]()).mount(byId(current));
  }
}

mountKey();
addEventListener("hashchange", showTab);
await showTab();
