/* global Chart */
import assert from "node:assert/strict";
import { readFile, utimes, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { test } from "node:test";
import { openApp } from "./app.js";

const SCRIPT = "<script>document.title = 'ran'</script>";
const CATALOG = `item_id,count,title\na,8,\nb,1,${SCRIPT}\n=1+1,1,\n`;
const OTHER_CATALOG = "item_id,count\na,1\nb,9\n=1+1,1\n";
const LOG = `conversation_id;timestamp;model;recommended;target;user_id;segment
1;2025-01-01 10:00;old;a;a;ann;free
1;2025-01-01 10:01;old;b|=1+1;a;ann;free
2;2025-01-01 10:01;new, large;b;b;bob;paid
3;2025-01-01 10:02;new, large;=1+1|b;b;cy;paid
`;

/** @typedef {import("playwright-core").Page} Page */

/**
 * Opens the dashboard on a server that has the catalog `films` and these logs.
 *
 * @param {import("node:test").TestContext} t
 * @param {Record<string, string>} logs
 * @param {string[]} flags
 */
async function openDashboard(t, logs, ...flags) {
  const app = await openApp(t, ["--enable", "bias", ...flags], "/health");
  /** @type {(method: string, path: string, body?: string) => Promise<any>} */
  const call = async (method, path, body) => {
    const response = await fetch(app.server.url + path, { method, body, headers: { authorization: "Bearer admin" } });
    assert(response.ok, await response.clone().text());
    return response.json();
  };
  await call("PUT", "/v1/catalogs/films", CATALOG);
  for (const [name, log] of Object.entries(logs))
    await call("PUT", `/v1/logs/${encodeURIComponent(name)}?catalog=films`, log);
  await app.page.goto(`${app.server.url}/#dashboard`);
  await settled(app.page);
  const names = async (/** @type {string} */ kind) =>
    (await call("GET", `/v1/${kind}`)).map((/** @type {any} */ { name }) => name);
  return { ...app, call, names };
}

/** @param {Page} page */
const settled = (page) => page.locator('#dashboard[aria-busy="false"]').waitFor({ state: "attached" });

/** @type {(page: Page, label: string) => import("playwright-core").Locator} */
const control = (page, label) => page.getByLabel(label, { exact: true });

/** @type {(page: Page, metric: string) => Promise<string | null>} */
const tile = (page, metric) => page.locator(`[data-metric=${metric}] strong`).textContent();

/**
 * Chooses files, each as its field's label, its name and its text, and uploads them.
 *
 * @param {Page} page
 * @param {...[string, string, string]} files
 */
async function upload(page, ...files) {
  for (const [label, name, text] of files) {
    await control(page, label).setInputFiles({ name, mimeType: "", buffer: Buffer.from(text) });
  }
  await page.getByRole("button", { name: "Upload", exact: true }).click();
  await page.locator("#upload button.primary:enabled").waitFor();
  return (await page.locator("#upload [role=status]").textContent()) ?? "";
}

/**
 * Answers every question of the page so, and collects them.
 *
 * @param {Page} page
 * @param {"accept" | "dismiss"} answer
 */
function questions(page, answer) {
  /** @type {string[]} */
  const asked = [];
  page.removeAllListeners("dialog");
  page.on("dialog", (dialog) => {
    asked.push(dialog.message());
    dialog[answer]();
  });
  return asked;
}

/**
 * What a chart has drawn: each data set's values, by its label.
 *
 * @param {Page} page
 * @param {string} id
 */
function drawn(page, id) {
  return page.locator(`#${id} canvas`).evaluate((canvas) => {
    const chart = Chart.getChart(/** @type {HTMLCanvasElement} */ (canvas));
    return Object.fromEntries(chart?.data.datasets.map(({ label, data }) => [label, data]) ?? []);
  });
}

/**
 * @param {Page} page
 * @param {string} id
 */
async function downloaded(page, id) {
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.locator(`#${id} .download button`).click(),
  ]);
  return readFile(await download.path(), "utf8");
}

test("an uploaded log is charted and exported, and its names stay text", async (t) => {
  const { page } = await openApp(t, ["--enable", "bias"]);
  await page.getByRole("link", { name: "Bias dashboard" }).click();
  await control(page, "Catalog name").fill("our films ");
  assert.equal(
    await upload(page, ["Log file", "week 1.csv", LOG], ["Catalog file", "films.csv", CATALOG]),
    "Stored 4 turns.",
  );
  await page.getByText("4 turns in 3 conversations").waitFor();
  assert.equal(await control(page, "Catalog").inputValue(), "our films");

  assert.equal(await tile(page, "pop_bias_scaled"), "0.250");
  assert.deepEqual(await drawn(page, "by-turn"), { pop_bias_scaled: [1 / 3, 0] });
  assert.deepEqual(await drawn(page, "by-time"), { "new, large": [null, 0, 0], old: [1, 0, null] });
  assert.deepEqual(await drawn(page, "distribution"), { values: [3, ...Array(18).fill(0), 1] });
  assert.deepEqual(
    Object.values(await drawn(page, "bands")).map((shares) => Math.round(shares[0])),
    [5, 24],
  );

  await page.locator("[data-metric=hit]").click();
  await page.getByText("Hit rate: over a conversation").waitFor();
  assert.deepEqual(await drawn(page, "by-turn"), { hit: [1, 0] });

  assert.deepEqual(await page.locator("#over-recommended td:first-child").allTextContents(), [SCRIPT, "=1+1", "a"]);
  assert.equal(await page.title(), "evenkeel");
  await settled(page);
  assert.match(await downloaded(page, "items"), /\n'=1\+1,2,/);
  assert.match(await downloaded(page, "headline"), /\nhit,0\.75,/);
  assert.match(await downloaded(page, "by-time"), /"new, large"/);
});

test("a shared link shows the same view", async (t) => {
  const { page, open } = await openDashboard(t, { first: LOG, second: LOG });
  await control(page, "Log").selectOption("second");
  await settled(page);
  await control(page, "Period").selectOption("Between dates");
  await control(page, "From, UTC").fill("2025-01-01T10:01");
  await page.getByText("3 turns in 3 conversations").waitFor();
  await control(page, "segment").selectOption("paid");
  await page.getByText("2 turns in 2 conversations").waitFor();
  await control(page, "Compare with").selectOption("first");
  await page.locator("[data-metric=hit]").click();
  await control(page, "Group by").selectOption("user");
  await control(page, "List length").fill("1");
  await page.keyboard.press("Tab");
  await settled(page);
  assert.equal(await tile(page, "hit"), "0.500");
  assert.deepEqual(await page.locator("#groups td:first-child").allTextContents(), ["bob", "cy"]);

  /** @param {Page} page */
  const view = async (page) => ({
    text: await page.locator("#results").innerText(),
    choices: await page
      .locator("#controls :is(select, input)")
      .evaluateAll((all) => all.map((one) => Reflect.get(one, "value"))),
  });
  const [expected, link] = [await view(page), page.url()];
  const colleague = await open(link);
  await settled(colleague);
  assert.deepEqual(await view(colleague), expected);

  await page.getByRole("link", { name: "Playground" }).click();
  await page.getByRole("link", { name: "Bias dashboard" }).click();
  assert.equal(page.url(), link);
  await colleague.getByLabel("User", { exact: true }).fill("bob");
  await colleague.keyboard.press("Enter");
  await colleague.getByText("1 turn in 1 conversation").waitFor();
  await colleague.goBack();
  await colleague.getByText("2 turns in 2 conversations").waitFor();
  assert.equal(await control(colleague, "User").inputValue(), "");
});

test("a refused upload", async (t) => {
  const { page, call, names, folder } = await openDashboard(t, { january: LOG }, "--api-key", "admin,reader:read");
  /** @param {string} key */
  async function useKey(key) {
    await page.locator("#key-input").fill(key);
    await page.keyboard.press("Enter");
    await settled(page);
  }
  await useKey("reader");
  await page.getByText("Upload a log or a catalog").click();
  await control(page, "Catalog").selectOption("films");

  await t.test("for its key doesn't run when another key is entered", async () => {
    assert.match(await upload(page, ["Log file", "february.csv", LOG]), /lacks the `write` scope.*Nothing was stored/);
    await useKey("admin");
    assert.deepEqual(await names("logs"), ["january"]);
  });

  await t.test("names its file, and leaves the catalog, its order and other logs as they were", async () => {
    const [before, asked] = [await call("GET", "/v1/catalogs/films"), questions(page, "accept")];
    const status = await upload(
      page,
      ["Log file", "february.csv", "conversation_id,recommended\n1,x\n"],
      ["Catalog file", "counts.csv", OTHER_CATALOG],
      ["Item order (Bias-CRS only)", "ids.json", '["b", "a"]'],
    );
    assert.match(asked[0], /replaces the catalog films\. That changes the figures of january\./);
    assert.match(status, /^The log hardly matches its catalog.*Nothing was stored or changed/);
    assert.deepEqual(await call("GET", "/v1/catalogs/films"), before);
    assert.match(await upload(page, ["Catalog file", "counts.csv", "item_id,count\na,many\n"]), /catalog counts\.csv/);
    for (const label of ["Catalog file", "Item order (Bias-CRS only)"]) await control(page, label).setInputFiles([]);
  });

  await t.test("speaks of the form, and not of routes or flags", async () => {
    const positions = 'conv_id,Prediction,target_item_index\n1,"[0, 1]",1\n';
    assert.match(await upload(page, ["Log file", "crs.csv", positions]), /choose that file as the item order\./);
    const long = `conversation_id,recommended\n1,${"a|".repeat(1000)}a\n`;
    assert.match(
      await upload(page, ["Log file", "long.csv", long]),
      /ask whoever runs the server to raise that limit\./,
    );
  });

  await t.test("of a large file gives the cause", async () => {
    const status = await upload(page, ["Log file", "large.csv", `colour,size\n${"red,1\n".repeat(3_000_000)}`]);
    assert.match(status, /large\.csv has no column named conversation_id/);
  });

  await t.test("can be mended and sent again", async () => {
    const path = join(folder, "march.csv");
    await writeFile(path, "colour\nred\n");
    await utimes(path, 1e9, 1e9);
    await control(page, "Log file").setInputFiles(path);
    assert.match(await upload(page), /Nothing was stored/);
    await writeFile(path, LOG);
    assert.match(await upload(page), /march\.csv has changed or moved since you chose it/);
    await control(page, "Log file").setInputFiles(path);
    assert.equal(await upload(page), "Stored 4 turns.");
    assert.deepEqual(await names("logs"), ["january", "march"]);
  });

  await t.test("can't be tried once the key is forgotten, and the figures go too", async () => {
    await page.getByRole("button", { name: "Key", exact: true }).click();
    await page.getByRole("button", { name: "Forget key" }).click();
    await page.locator("#results").waitFor({ state: "hidden" });
    assert(await page.locator("#upload").isHidden());
  });
});

test("deletion asks first, and leaves the dashboard on what remains", async (t) => {
  const { page, open, names, call } = await openDashboard(t, { first: LOG, second: LOG });
  const link = page.url();
  const button = (/** @type {string} */ what) => page.getByRole("button", { name: `Delete ${what}` });

  await page.getByText("Upload a log or a catalog").click();
  await control(page, "Catalog").selectOption("films");
  await control(page, "Catalog file").setInputFiles({
    name: "new.csv",
    mimeType: "",
    buffer: Buffer.from(OTHER_CATALOG),
  });
  await control(page, "New counts apply from, UTC").fill("2025-02-01T00:00");
  let asked = questions(page, "accept");
  assert.equal(await upload(page), "Stored the catalog films.");
  assert.match(asked[0], /changes no other log/);
  assert.equal(await tile(page, "pop_bias_scaled"), "0.250");
  await page.getByText("Stored logs and catalogs").click();
  await button("the version of films from 2025-02-01").click();
  await button("the version").waitFor({ state: "detached" });
  assert.equal((await call("GET", "/v1/catalogs/films")).versions.length, 1);

  assert(await button("the catalog films").isDisabled());
  asked = questions(page, "dismiss");
  await button("the log first").click();
  assert.deepEqual(asked, ["Delete the log first? This removes 4 turns for good."]);
  assert.deepEqual(await names("logs"), ["first", "second"]);

  questions(page, "accept");
  await button("the log first").click();
  await page.waitForURL(/log=second/);
  await (await open(link)).getByText("There is no log named first.").waitFor();
  await button("the log second").click();
  await button("the catalog films").click();
  await page.locator("#stored").waitFor({ state: "hidden" });
  assert.deepEqual([await names("logs"), await names("catalogs")], [[], []]);
  assert(await page.locator("#results").isHidden());
});

test("the charts", async (t) => {
  const turns = Array.from({ length: 280 }, (_, at) => {
    const [model, minute] = at < 245 ? ["abcdefg"[at % 7], Math.floor(at / 7)] : ["z", at - 245];
    const turn = {
      conversation_id: at,
      model,
      timestamp: 1.8e9 + 60 * minute,
      recommended: ["a", "b", "new"],
      targets: ["a"],
    };
    return `${JSON.stringify(turn)}\n`.repeat(model === "z" ? 2 : 1);
  });
  const logs = { "a many": turns.join(""), chat: LOG, "chat ": LOG.replaceAll(";b;b;", ";a;b;") };
  const { page, server } = await openDashboard(t, logs);

  await t.test("keep the busiest models, the newest rows and the items with no count", async () => {
    assert("z" in (await drawn(page, "by-time")));
    assert.match((await page.locator("#by-time td").first().textContent()) ?? "", /08:34$/);
    assert.equal((await drawn(page, "items"))["no count"][0].name, "new");
    assert.equal(await page.locator("#unknown td").first().textContent(), "new");
  });

  await t.test("draw bias against accuracy at each strength", async () => {
    await page.getByText("give longer lists").waitFor();
    await control(page, "List length").fill("1");
    await page.keyboard.press("Tab");
    await settled(page);
    const curve = (await drawn(page, "tradeoff"))["each strength"];
    assert.deepEqual(
      [curve[0], curve.at(-1)],
      [
        { strength: 0, x: 1, y: 1 },
        { strength: 1, x: 0, y: 0 },
      ],
    );
    assert.match(await downloaded(page, "tradeoff"), /\n1,hit,0,/);
  });

  await t.test("compare names with a space or a comma, also on a phone", async () => {
    const hits = page.locator("#comparison tr", { hasText: "Hit rate" }).locator("td");
    await page.goto(`${server.url}/#dashboard?log=chat`);
    await control(page, "Compare with").selectOption("log:chat ");
    await settled(page);
    assert.deepEqual((await hits.allTextContents()).slice(1, 4), ["0.750", "0.500", "-0.250"]);
    await page.getByText("only 3 conversations").waitFor();
    await control(page, "Model").selectOption("old");
    await control(page, "Compare with").selectOption("model:new, large");
    await settled(page);
    assert.deepEqual(await hits.allTextContents(), ["Hit rate", "0.500", "1.000", "+0.500", "–"]);

    await page.setViewportSize({ width: 360, height: 700 });
    const box = await hits.nth(3).boundingBox();
    assert(box && box.x + box.width <= 360);
    await page.waitForFunction(() => document.documentElement.scrollWidth <= 360);
  });

  await t.test("stay through a failed refresh, but not under other choices", async () => {
    await page.route("**/tradeoff?*", (route) => route.fulfill({ status: 500 }));
    await control(page, "Model").selectOption("All");
    await page.getByText("The server answered 500.").waitFor();
    assert.deepEqual([await page.locator("#tradeoff").isVisible(), await tile(page, "hit")], [false, "0.750"]);
    await page.unroute("**/tradeoff?*");

    await server.kill();
    await page.getByRole("button", { name: "Try again" }).click();
    await page.getByText("The server can't be reached.").waitFor();
    assert(await page.locator("[data-metric=hit]").isVisible());
    await control(page, "Model").selectOption("old");
    await page.locator("#results").waitFor({ state: "hidden" });
    await server.start();
    await page.getByText("2 turns in 1 conversation").waitFor();
    await page.locator("#tradeoff").waitFor();
  });
});
