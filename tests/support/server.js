// The server that a test runs.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

const BINARY = process.env.EVENKEEL_BIN ?? "target/debug/evenkeel";

export class Server {
  url = "http://127.0.0.1:0";
  /** @type {import("node:child_process").ChildProcess | undefined} */
  #process;
  /** @type {Promise<unknown> | undefined} */
  #closed;

  /** @param {string[]} flags */
  constructor(flags) {
    this.flags = flags;
  }

  /** A second start takes the port of the first. */
  async start() {
    const args = ["serve", "--listen", new URL(this.url).host, ...this.flags];
    const child = spawn(BINARY, args, { stdio: ["ignore", "ignore", "pipe"] });
    [this.#process, this.#closed] = [child, once(child, "close")];
    this.url = await addressOf(child.stderr, this.#closed);
    await modelsLoaded(this.url);
  }

  /** @param {NodeJS.Signals} signal */
  signal(signal) {
    this.#process?.kill(signal);
  }

  async kill() {
    this.signal("SIGKILL");
    await this.#closed;
  }
}

/**
 * @param {import("node:stream").Readable} stderr
 * @param {Promise<unknown>} closed
 * @returns {Promise<string>}
 */
function addressOf(stderr, closed) {
  let log = "";
  return new Promise((resolve, reject) => {
    createInterface(stderr).on("line", (line) => {
      log += `${line}\n`;
      const url = /listening on (http:[^"\s]+)/.exec(line)?.[1];
      if (url) resolve(url);
    });
    closed.then(() => reject(new Error(`the server did not start:\n${log}`)), reject);
  });
}

/** @param {string} url */
async function modelsLoaded(url) {
  const deadline = Date.now() + 10 * 60_000;
  for (let response; !(response = await fetch(`${url}/ready`)).ok; await sleep(200)) {
    assert(Date.now() < deadline, await response.text());
  }
}
