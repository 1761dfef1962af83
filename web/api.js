// The pages' client of the API.

import { askForKey, storedKey } from "./key.js";

/**
 * @typedef {Record<string, string | number | boolean | string[] | null | undefined>} Params
 * @typedef {{ params?: Params, body?: BodyInit, signal?: AbortSignal }} Options
 */

export class ApiError extends Error {
  /**
   * @param {number} status 0 when there was no answer
   * @param {string} message
   * @param {boolean} [isPassing] whether the same request may soon succeed
   * @param {number} [retryAfter] the seconds that the server asked to wait
   */
  constructor(status, message, isPassing = false, retryAfter = 0) {
    super(message);
    this.status = status;
    this.isPassing = isPassing;
    this.retryAfter = retryAfter;
    this.needsKey = status === 401 || (status === 403 && storedKey() !== null);
  }
}

/**
 * @param {string} path
 * @param {Params} [params]
 * @param {AbortSignal} [signal]
 */
export const get = (path, params, signal) => send("GET", path, { params, signal });

/**
 * @param {string} path
 * @param {unknown} json
 * @param {AbortSignal} [signal]
 */
export const post = (path, json, signal) =>
  send("POST", path, { body: new Blob([JSON.stringify(json)], { type: "application/json" }), signal });

/**
 * Gives the response's JSON, a Blob for another body, or null for none. Empty parameters are left out.
 * A request is never sent twice: one that lacks a key fails, so that nothing waits to run under a later key.
 *
 * @param {string} method
 * @param {string} path
 * @param {Options} [options]
 * @returns {Promise<any>}
 */
export async function send(method, path, { params = {}, body, signal } = {}) {
  // Relative, so that the page also works under a proxy's prefix.
  const url = new URL(`.${path}`, document.baseURI);
  for (const [name, values] of Object.entries(params)) {
    for (const value of [values].flat()) if ((value ?? "") !== "") url.searchParams.append(name, String(value));
  }
  const key = storedKey();
  const headers = new Headers(key ? { authorization: `Bearer ${key}` } : {});
  let response, content;
  try {
    response = await fetch(url, { method, body, headers, signal });
    const isJson = /^application\/(problem\+)?json/.test(response.headers.get("content-type") ?? "");
    content = response.status === 204 ? null : await (isJson ? response.json() : response.blob());
  } catch {
    throw new ApiError(0, signal?.aborted ? "The server doesn't answer." : "The server can't be reached.", true);
  }
  if (response.ok) return content;

  const error = refusal(response, content?.detail, key !== null);
  if (error.needsKey && key === storedKey()) askForKey(error.message);
  throw error;
}

/**
 * @param {Response} response
 * @param {string | undefined} detail a proxy's answer has none
 * @param {boolean} hadKey
 */
function refusal({ status, headers }, detail, hadKey) {
  if (status === 401) return new ApiError(status, hadKey ? "That key was refused." : "This server needs a key.");
  const isPassing = [429, 502, 503].includes(status) || (status === 504 && !detail);
  const message = detail ? sentence(detail) : `The server answered ${status}.`;
  return new ApiError(status, message, isPassing, Number(headers.get("retry-after")) || 0);
}

/** @param {string} text one of the server's messages, which may start with a field's name */
export const sentence = (text) =>
  text.replace(/^[a-z]+(?=[ ;,])/, (word) => word[0].toUpperCase() + word.slice(1)) + ".";
