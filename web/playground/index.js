import { comparePanel } from "./compare.js";
import { messagePanel } from "./message.js";

/** @param {HTMLElement} element */
export function mount(element) {
  element.append(messagePanel(), comparePanel());
}
