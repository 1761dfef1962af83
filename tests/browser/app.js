// Starts the server and a browser for one test.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";
import { Server } from "../support/server.js";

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
