// The pages' client of the API.

/** @typedef {Record<string, string | number | boolean | null | undefined>} Params */

export class ApiError extends Error {
  /**
   * @param {number} status 0 when the server can't be reached
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export class Api {
  #askForKey;

  /** @param {(reason: string) => Promise<string>} askForKey */
  constructor(askForKey) {
    this.#askForKey = askForKey;
  }

  /**
   * @param {string} path
   * @param {Params} [params]
   */
  get(path, params) {
    return this.send("GET", path, undefined, params);
  }

  /**
   * @param {string} path
   * @param {unknown} json
   */
  post(path, json) {
    return this.send("POST", path, new Blob([JSON.stringify(json)], { type: "application/json" }));
  }

  /**
   * Gives the response's JSON, a Blob for another body, or null for none.
   * When the server wants a key, it asks for one and tries again.
   *
   * @param {string} method
   * @param {string} path
   * @param {BodyInit} [body]
   * @param {Params} [params] empty ones are left out
   * @returns {Promise<any>}
   */
  async send(method, path, body, params = {}) {
    // Relative, so that the page also works under a proxy's prefix.
    const url = new URL(`.${path}`, document.baseURI);
    for (const [name, value] of Object.entries(params)) {
      if ((value ?? "") !== "") url.searchParams.set(name, String(value));
    }
    for (;;) {
      const key = sessionStorage.getItem("key");
      const headers = new Headers(key ? { authorization: `Bearer ${key}` } : {});
      const response = await fetch(url, { method, body, headers }).catch(() => {
        throw new ApiError(0, "The server can't be reached. Is it still running?");
      });
      const json = response.headers.get("content-type")?.includes("json") ? await response.json() : null;
      if (response.ok) return json ?? (response.status === 204 ? null : await response.blob());
      if (response.status === 401) {
        sessionStorage.setItem("key", await this.#askForKey(key ? "That key was refused." : "This server needs a key."));
      } else if (response.status === 403 && key) {
        sessionStorage.setItem("key", await this.#askForKey(`That key won't do: ${json?.detail}.`));
      } else {
        throw new ApiError(response.status, json?.detail ?? `The server answered ${response.status}.`);
      }
    }
  }
}
