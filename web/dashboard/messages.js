// The server words its remedies for programs and operators. These are the same in the dashboard's terms.

import { ApiError } from "../api.js";

/** @type {[RegExp, string][]} */
const REMEDIES = [
  [/send that file to PUT .*--item-order/, "choose that file as the item order"],
  [/; \w+ it with PUT \/v1\/.*(?=\.$)/, "; it may have been deleted"],
  [/(append it in parts, or )?raise --[a-z-]+/, "ask whoever runs the server to raise that limit"],
  [/,? which --[a-z-]+ alone limits| \([^()]*--[a-z-]+ raises the limit\)/, ""],
  [/\bmap (.*\w=[A-Z]+)/, "under “Field names”, map $1"],
  [/^map: /, "Field names: "],
];

/** @param {unknown} error */
export function inPageTerms(error) {
  if (error instanceof ApiError)
    error.message = REMEDIES.reduce((text, remedy) => text.replace(...remedy), error.message);
  return error;
}
