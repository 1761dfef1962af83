// The shell: the tabs, and the form that asks for a key.

import { Api } from "./api.js";

/** @type {Record<string, () => Promise<{ mount: (element: HTMLElement, api: Api) => unknown }>>} */
const TABS = {
  playground: () => import("./playground/index.js"),
  dashboard: () => import("./dashboard/index.js"),
};

const api = new Api(askForKey);
const mounted = new Set();

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {string} reason
 * @returns {Promise<string>}
 */
function askForKey(reason) {
  const form = byId("key");
  const input = /** @type {HTMLInputElement} */ (byId("key-input"));
  byId("key-reason").textContent = reason;
  if (form.hidden) {
    form.hidden = false;
    input.value = "";
    input.focus();
  }
  return new Promise((resolve) => {
    const submit = (/** @type {Event} */ event) => {
      event.preventDefault();
      form.hidden = true;
      resolve(input.value.trim());
    };
    form.addEventListener("submit", submit, { once: true });
  });
}

async function showTab() {
  const current = Object.keys(TABS).find((name) => location.hash.startsWith(`#${name}`)) ?? "playground";
  for (const name of Object.keys(TABS)) {
    byId(name).hidden = name !== current;
    document.querySelector(`nav a[href="#${name}"]`)?.setAttribute("aria-current", name === current ? "page" : "false");
  }
  if (!mounted.has(current)) {
    mounted.add(current);
    (await TABS[current]()).mount(byId(current), api);
  }
}

addEventListener("hashchange", showTab);
await showTab();
