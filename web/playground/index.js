import { comparePanel } from "./compare.js";
import { messagePanel } from "./message.js";

/**
 * @param {HTMLElement} element
 * @param {import("../api.js").Api} api
 */
export function mount(element, api) {
  element.append(messagePanel(api), comparePanel(api));
}
