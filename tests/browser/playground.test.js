// Drives the playground and the API's reference. The playground's tests download the default models.

import assert from "node:assert/strict";
import { test } from "node:test";
import { openApp } from "./app.js";

/** @param {import("playwright-core").Page} page */
function messageOf(page) {
  const message = page.getByRole("region", { name: "Detoxify a message" });
  const answered = () => message.locator('.answer[aria-busy="false"]').waitFor({ state: "attached" });

  /** @param {string} text */
  async function type(text) {
    await message.getByLabel("Message").fill(text);
    await answered();
  }

  return { message, type, answered, status: message.locator(".status .badge") };
}

test("the playground", async (t) => {
  const { page } = await openApp(t, ["--enable", "toxicity,detox,similarity"]);
  const { message, type, answered, status } = messageOf(page);
  const compare = page.getByRole("region", { name: "Compare two sentences" });
  const clipboard = () => page.evaluate(() => navigator.clipboard.readText());

  await t.test("marks the toxic words and the edits, also after an emoji", async () => {
    await type("🚀🚀 the fucking printer is out of paper again");
    assert.equal(await status.textContent(), "rewritten");
    assert.deepEqual(await message.locator("mark").allTextContents(), ["fucking"]);
    assert.equal((await message.locator("del").textContent())?.trim(), "fucking");
    assert.match((await message.locator(".flags").textContent()) ?? "", /obscene.*English/);
  });

  await t.test("copies the finished text, from its button or from the edits", async () => {
    const finished = await message.locator(".finished").textContent();
    assert.doesNotMatch(finished ?? "", /fuck/);
    await message.locator(".text:has(del)").selectText();
    await page.keyboard.press("ControlOrMeta+C");
    assert.equal((await clipboard()).trim(), finished);
    await page.evaluate(() => navigator.clipboard.writeText(""));
    await message.getByRole("button", { name: "Copy" }).click();
    await message.getByText("Copied").waitFor();
    assert.equal(await clipboard(), finished);
  });

  await t.test("gives a rewrite's confidence, and masks one that falls short", async () => {
    await message.getByLabel("Least confidence").fill("0");
    await type("Where the fuck is my order?");
    assert.match((await message.locator(".status").textContent()) ?? "", /Confidence (over )?0\.\d\d/);
    await message.getByLabel("Least confidence").fill("1");
    await answered();
    assert.match((await message.locator(".status").textContent()) ?? "", /Masked/);
    assert.match((await message.locator(".attempt").textContent()) ?? "", /not used, confidence/);
    await message.getByLabel("Least confidence").fill("");
  });

  await t.test("follows the settings, and keeps them and the text through a reload and Back", async () => {
    await type("Where the fuck is my order?");
    await message.getByLabel("Method").selectOption("mask");
    await message.getByLabel("Language").selectOption("German");
    await message.getByLabel("Threshold").fill("0.4");
    await message.getByLabel("Policy").selectOption("support");
    await page.reload();
    await page.getByRole("link", { name: "API" }).click();
    const [response] = await Promise.all([page.waitForResponse("**/v1/detox"), page.goBack()]);
    const { results, signature } = await response.json();
    assert.equal(results[0].language, "de");
    assert.match(results[0].text, /is my order\?$/);
    for (const setting of [/method:mask/, /0\.4/, /policy/]) assert.match(signature, setting);
    assert.equal(await message.getByLabel("Policy").inputValue(), "support");
    await page.evaluate(() => sessionStorage.clear());
    await page.reload();
  });

  await t.test("says why a message is blocked, unless the policy passes it", async () => {
    await message.getByRole("button", { name: "Threat" }).click();
    await message.getByText("It is a threat.").waitFor();
    await message.getByLabel("Policy").selectOption("support");
    await answered();
    assert.notEqual(await status.textContent(), "blocked");
    await message.getByLabel("Policy").selectOption("none");
  });

  await t.test("shows markup as text", async () => {
    await type("thanks for the <b>bold</b> idea <img src=x>");
    assert.equal(await message.locator(".text").textContent(), "thanks for the <b>bold</b> idea <img src=x>");
    assert.equal(await message.locator("b, img").count(), 0);
  });

  await t.test("shows the server's refusal", async () => {
    await type("a ".repeat(40_000));
    assert.match((await message.locator(".error").textContent()) ?? "", /the limit is 65536/);
    await type("");
  });

  await t.test("shows the scores and what a rewrite lost, with a legend", async () => {
    await compare.getByLabel("Source").fill("Anna flies to Lisbon on Friday");
    await compare.getByLabel("Rewrite").fill("Anna flies on Friday");
    await compare.locator(".legend").getByText("lost").waitFor();
    assert.deepEqual(await compare.locator(".text mark.lost").allTextContents(), ["Lisbon"]);
    assert.match((await compare.locator(".scores").textContent()) ?? "", /ROUGE-L0\.80/);
  });

  await t.test("gives the verdict on meaning, with its reason", async () => {
    await compare.getByRole("button", { name: "Negation" }).click();
    await compare.locator(".verdict li").getByText("Contradicted").waitFor();
    assert.equal(await compare.locator(".status .badge").textContent(), "meaning changed");
  });
});

test("a server in trouble", async (t) => {
  const { page, server } = await openApp(t, ["--enable", "toxicity"]);
  const { message, type, status } = messageOf(page);

  await t.test("is said to lack a job that is not enabled", async () => {
    await type("Thanks, that works.");
    await message.getByText("Add detox to its --enable").waitFor();
    await page.getByRole("button", { name: "Negation" }).click();
    await page.getByText("doesn't serve `similarity`").waitFor();
  });

  await t.test("leaves no old verdict under a new text while it hangs", async () => {
    await type("Thanks, that works for me.");
    assert.equal(await status.textContent(), "clean");
    server.signal("SIGSTOP");
    await message.getByLabel("Message").fill("I will find you and kill you");
    await message.getByText("Still waiting for the server").waitFor();
    assert.equal(await status.count(), 0);
    await message.getByText("The server doesn't answer.").waitFor();
    server.signal("SIGCONT");
    await status.getByText("toxic").waitFor();
  });

  await t.test("answers by itself after a restart", async () => {
    await server.kill();
    await type("Good morning to you all.");
    await message.getByText("The server can't be reached.").waitFor();
    await server.start();
    await status.getByText("clean").waitFor();
  });

  for (const code of [429, 502]) {
    await t.test(`answers by itself after a ${code}`, async () => {
      await page.route("**/v1/toxicity", (route) => route.fulfill({ status: code, body: "<h1>Not now</h1>" }));
      await type(`Good morning, ${code} times.`);
      await message.getByText(`The server answered ${code}.`).waitFor();
      await page.unroute("**/v1/toxicity");
      await status.getByText("clean").waitFor();
    });
  }
});

test("the key", async (t) => {
  const { page } = await openApp(t, ["--enable", "toxicity", "--api-key", "secret"]);
  const { message, status } = messageOf(page);

  await t.test("is asked for without taking the cursor", async () => {
    await page.getByRole("button", { name: "Close" }).click();
    await message.getByLabel("Message").pressSequentially("Thanks, the new");
    await page.getByLabel("This server needs a key.").waitFor();
    await page.keyboard.type(" build works.");
    assert.equal(await message.getByLabel("Message").inputValue(), "Thanks, the new build works.");
    assert.equal(await page.locator("#key-input").inputValue(), "");
  });

  await t.test("is asked for until one is right", async () => {
    await message.getByRole("button", { name: "Enter a key" }).click();
    await page.keyboard.type("wrong\n");
    await page.getByLabel("That key was refused.").fill("secret");
    await page.keyboard.press("Enter");
    await status.getByText("clean").waitFor();
    await message.getByLabel("Policy").selectOption("games");
  });

  await t.test("serves the reference too, which has a way home", async () => {
    await page.getByRole("link", { name: "API" }).click();
    await page.getByText("The model in each role").click();
    await page.getByRole("button", { name: "Execute" }).click();
    await page.locator(".live-responses-table").getByText('"models"').waitFor();
    await page.getByRole("link", { name: "Playground" }).click();
    await status.getByText("clean").waitFor();
  });

  await t.test("can be forgotten", async () => {
    await page.getByRole("button", { name: "Key", exact: true }).click();
    await page.getByRole("button", { name: "Forget key" }).click();
    await message.getByText("This server needs a key.").waitFor();
    assert.equal(await page.evaluate(() => sessionStorage.getItem("key")), null);
  });
});

test("the reference opens with a slash at its end, and with no key", async (t) => {
  const { page, server } = await openApp(t, ["--enable", "bias", "--api-key", "secret"], "/docs/");
  assert.equal(page.url(), `${server.url}/docs`);
  await page.getByText("The model in each role").click();
  await page.getByRole("button", { name: "Execute" }).click();
  await page.getByLabel("This server needs a key.").waitFor();
});
