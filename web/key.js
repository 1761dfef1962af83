// The API key, which all pages of a browser tab share, and the form that sets or forgets it.

import { el } from "./dom.js";

const changes = new EventTarget();
const reason = el("label", { for: "key-input" });
const input = el("input", {
  id: "key-input",
  type: "password",
  autocomplete: "off",
  required: true,
  pattern: String.raw`\s*[!-~]+\s*`,
  placeholder: "API key",
});
const forget = el("button", { type: "button", onclick: () => setKey(null) }, "Forget key");
const form = el(
  "form",
  { id: "key", class: "card row", hidden: true, onsubmit: submit },
  reason,
  input,
  el("button", { class: "primary" }, "Use key"),
  forget,
  el("button", { type: "button", onclick: () => (form.hidden = true) }, "Close"),
);

export const storedKey = () => sessionStorage.getItem("key");

/** @param {() => unknown} listener */
export const onKeyChange = (listener) => changes.addEventListener("change", listener);

/**
 * Shows the form and leaves the cursor where it is, since the user may be in mid-sentence.
 *
 * @param {string} why
 */
export function askForKey(why) {
  reason.textContent = why;
  forget.hidden = storedKey() === null;
  form.hidden = false;
}

export function editKey() {
  if (form.hidden) askForKey(storedKey() ? "Replace this tab's key" : "Use a key in this tab");
  input.focus();
}

export function mountKey() {
  document.querySelector("main")?.prepend(form);
  document.querySelector("header")?.append(el("button", { onclick: editKey }, "Key"));
}

/** @param {Event} event */
function submit(event) {
  event.preventDefault();
  setKey(input.value.trim());
}

/** @param {string | null} key */
function setKey(key) {
  if (key) sessionStorage.setItem("key", key);
  else sessionStorage.removeItem("key");
  [input.value, form.hidden] = ["", true];
  changes.dispatchEvent(new Event("change"));
}
