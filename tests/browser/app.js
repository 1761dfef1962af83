// Starts the server and a browser for one test.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "playwright-core";

const BINARY = process.env.EVENKEEL_BIN ?? "target/debug/evenkeel";
const BROWSER_FLAGS = ["--disable-gpu", "--disable-quic"];

/**
 * Serves with these flags and an empty database, and opens `/` once the models are loaded.
 * The test fails if the page throws, or logs an error other than a response's status.
 *
 * @param {import("node:test").TestContext} t
 * @param {string[]} flags
 */
export async function openApp(t, flags) {
  const folder = await mkdtemp(join(tmpdir(), "evenkeel-"));
  const args = ["serve", "--listen", "127.0.0.1:0", "--database", `sqlite://${join(folder, "test.db")}`, ...flags];
  const browser = await chromium.launch({ executablePath: findChromium(), args: BROWSER_FLAGS });
  const server = spawn(BINARY, args, { stdio: ["ignore", "ignore", "pipe"] });
  const closed = once(server, "close");
  /** @type {string[]} */
  const errors = [];
  t.after(async () => {
    await browser.close();
    server.kill("SIGKILL");
    await closed;
    await rm(folder, { recursive: true });
    assert.deepEqual(errors, []);
  });

  const url = await addressOf(server.stderr, closed);
  await modelsLoaded(url);
  const page = await browser.newPage();
  page.on("pageerror", (error) => errors.push(error.message));
  page.on("console", (message) => {
    if (message.type() === "error" && !message.text().includes("responded with a status")) errors.push(message.text());
  });
  await page.goto(url);
  return { page, url };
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
