// Drives the playground and the API's reference. The playground's tests download the default models.

import assert from "node:assert/strict";
import { test } from "node:test";
import { openApp } from "./app.js";

test("the playground", async (t) => {
  const { page } = await openApp(t, ["--enable", "toxicity,detox,similarity"]);
  const message = page.getByRole("region", { name: "Detoxify a message" });
  const compare = page.getByRole("region", { name: "Compare two sentences" });

  /** @param {string} text */
  async function type(text) {
    await message.getByLabel("Message").fill(text);
    await message.locator('.answer[aria-busy="false"]').waitFor();
  }

  await t.test("marks the toxic words and the edits, also after an emoji", async () => {
    await type("🚀🚀 the fucking printer is out of paper again");
    assert.equal(await message.locator(".badge").textContent(), "rewritten");
    assert.deepEqual(await message.locator("mark").allTextContents(), ["fucking"]);
    assert.equal((await message.locator("del").textContent())?.trim(), "fucking");
  });

  await t.test("says why a message is blocked", async () => {
    await message.getByRole("button", { name: "Threat" }).click();
    await message.getByText("It is a threat.").waitFor();
  });

  await t.test("shows markup as text", async () => {
    await type("thanks for the <b>bold</b> idea <img src=x>");
    assert.equal(await message.locator(".text").textContent(), "thanks for the <b>bold</b> idea <img src=x>");
    assert.equal(await message.locator("b, img").count(), 0);
  });

  await t.test("shows the server's refusal", async () => {
    await type("a ".repeat(40_000));
    assert.match((await message.locator(".error").textContent()) ?? "", /the limit is 65536/);
  });

  await t.test("shows the scores and what a rewrite lost", async () => {
    await compare.getByLabel("Source").fill("Anna flies to Lisbon on Friday");
    await compare.getByLabel("Rewrite").fill("Anna flies on Friday");
    await compare.getByText("lost: Lisbon").waitFor();
    assert.deepEqual(await compare.locator("mark.lost").allTextContents(), ["Lisbon"]);
    assert.match((await compare.locator(".scores").textContent()) ?? "", /ROUGE-L0\.80/);
  });
});

test("the playground asks for a key until one is right", async (t) => {
  const { page } = await openApp(t, ["--enable", "toxicity", "--api-key", "secret"]);
  await page.getByRole("button", { name: "Polite" }).click();
  await page.getByLabel("This server needs a key.").fill("wrong");
  await page.keyboard.press("Enter");
  await page.getByLabel("That key was refused.").fill("secret");
  await page.keyboard.press("Enter");
  await page.getByText("No toxic spans").waitFor();
});

test("the reference lists the routes and calls them", async (t) => {
  const { page } = await openApp(t, ["--enable", "bias"]);
  await page.getByRole("link", { name: "API" }).click();
  await page.getByText("Whether the process lives").click();
  await page.getByRole("button", { name: "Execute" }).click();
  await page.locator(".live-responses-table").getByText('"ok"').waitFor();
});
