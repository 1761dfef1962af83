/* global Chart */
import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { test } from "node:test";
import { openApp } from "./app.js";

const SCRIPT = "<script>document.title = 'ran'</script>";
const CATALOG = `item_id,count,title\na,8,\nb,1,${SCRIPT}\n=1+1,1,\n`;
const LOG = `conversation_id;timestamp;model;recommended;target
1;2025-01-01 10:00;old;a;a
1;2025-01-01 10:01;old;b|=1+1;a
2;2025-01-01 10:01;new;b;b
3;2025-01-01 10:02;new;=1+1|b;b
`;

/** @typedef {import("playwright-core").Page} Page */

/**
 * @param {Page} page
 * @param {string} log
 */
async function upload(page, log) {
  const file = (/** @type {string} */ name, /** @type {string} */ text) => ({
    name,
    mimeType: "",
    buffer: Buffer.from(text),
  });
  await page.getByLabel(/^Log file/).setInputFiles(file("week 1.csv", log));
  if (await page.getByLabel("Catalog file").isVisible()) {
    await page.getByLabel("Catalog file").setInputFiles(file("films.csv", CATALOG));
  }
  await page.getByRole("button", { name: "Upload", exact: true }).click();
}

/**
 * What a chart has drawn: each data set's values.
 *
 * @param {Page} page
 * @param {string} id
 */
function drawn(page, id) {
  return page.locator(`#${id} canvas`).evaluate((canvas) => {
    const chart = Chart.getChart(/** @type {HTMLCanvasElement} */ (canvas));
    return chart?.data.datasets.map(({ data }) => data) ?? [];
  });
}

test("an uploaded log is charted, and its names stay text", async (t) => {
  const { page } = await openApp(t, ["--enable", "bias"]);
  await page.getByRole("link", { name: "Bias dashboard" }).click();
  await upload(page, "conversation_id;recommended\n1;x\n");
  await page.getByText("hardly matches its catalog").waitFor();
  await upload(page, LOG);
  await page.getByText("4 turns in 3 conversations").waitFor();

  assert.equal(await page.locator("[data-metric=pop_bias_scaled] strong").textContent(), "0.250");
  assert.deepEqual(await drawn(page, "by-turn"), [[1 / 3, 0]]);
  assert.deepEqual(await drawn(page, "by-time"), [
    [null, 0, 0],
    [1, 0, null],
  ]);
  assert.deepEqual(await drawn(page, "distribution"), [[3, ...Array(18).fill(0), 1]]);
  assert.deepEqual(
    (await drawn(page, "bands")).map((shares) => Math.round(shares[0])),
    [5, 24],
  );

  await page.locator("[data-metric=hit]").click();
  await page.getByText("Hit rate: over a conversation").waitFor();
  assert.deepEqual(await drawn(page, "by-turn"), [[1, 0]]);

  assert.deepEqual(await page.locator("#over-recommended td:first-child").allTextContents(), [SCRIPT, "=1+1", "a"]);
  assert.equal(await page.title(), "evenkeel");
  const [download] = await Promise.all([page.waitForEvent("download"), page.getByText("Download every item").click()]);
  assert.match(await readFile(await download.path(), "utf8"), /\n'=1\+1,2,/);

  await page.getByLabel(/^Model/).selectOption("old");
  await page.getByLabel("Compare with").selectOption("model:new");
  const hitRow = page.locator("#comparison tr", { hasText: "Hit rate" });
  await hitRow.waitFor();
  assert.deepEqual(await hitRow.locator("td").allTextContents(), ["Hit rate", "0.500", "1.000", "+0.500", "–"]);
});
