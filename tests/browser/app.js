// Starts the server and a browser for one test.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "playwright-core";

const BINARY = process.env.EVENKEEL_BIN ?? "target/debug/evenkeel";
/** With this, each test has a database of its own on that PostgreSQL server. */
const POSTGRES = process.env.EVENKEEL_TEST_POSTGRES;
const BROWSER_FLAGS = ["--disable-gpu", "--disable-quic"];

/**
 * Serves with these flags and an empty database, and opens `path` once the models are loaded.
 * The test fails if a page throws, or logs an error other than a request's failure.
 *
 * @param {import("node:test").TestContext} t
 * @param {string[]} flags
 */
export async function openApp(t, flags, path = "/") {
  const folder = await mkdtemp(join(tmpdir(), "evenkeel-"));
  const database = POSTGRES ? newDatabase(POSTGRES) : `sqlite://${join(folder, "test.db")}`;
  const server = new Server(["--database", database, ...flags]);
  const browser = await chromium.launch({ executablePath: findChromium(), args: BROWSER_FLAGS });
  /** @type {string[]} */
  const errors = [];
  t.after(async () => {
    await browser.close();
    await server.kill();
    await rm(folder, { recursive: true });
    assert.deepEqual(errors, []);
  });

  /**
   * A page that shares nothing with the others, as in a colleague's browser.
   *
   * @param {string} address
   */
  async function open(address) {
    const page = await browser.newPage({ permissions: ["clipboard-read", "clipboard-write"] });
    page.setDefaultTimeout(60_000);
    page.on("pageerror", (error) => errors.push(error.message));
    page.on("console", (message) => {
      const isRequests = /responded with a status|net::ERR_/.test(message.text());
      if (message.type() === "error" && !isRequests) errors.push(message.text());
    });
    await page.goto(address);
    return page;
  }

  await server.start();
  return { page: await open(server.url + path), open, server, folder };
}

class Server {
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

/** @param {string} server */
function newDatabase(server) {
  const name = `test_${randomUUID().replaceAll("-", "")}`;
  execFileSync("psql", ["--quiet", "--command", `CREATE DATABASE ${name}`, server]);
  return Object.assign(new URL(server), { pathname: name }).href;
}

function findChromium() {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const candidates = ["chromium", "chromium-browser", "google-chrome"].flatMap((n) => folders.map((f) => join(f, n)));
  return process.env.CHROMIUM ?? candidates.find(existsSync) ?? assert.fail("install Chromium, or set CHROMIUM");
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
