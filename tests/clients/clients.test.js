// Google's and OpenAI's own clients, with only the address changed.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { Discovery } from "googleapis-common";
import OpenAI from "openai";
import { Server } from "../support/server.js";

const server = new Server(["--enable", "toxicity", "--api-key", "secret"]);
before(() => server.start());
after(() => server.kill());

test("Google's client finds the methods with no key, and scores with one", async () => {
  const address = `${server.url}/$discovery/rest?version=v1alpha1`;
  // This is all that `google.discoverAPI` does, and its package is 200 MB.
  const client = /** @type {any} */ ((await new Discovery({}).discoverAPI(address))({}, {}));
  const resource = { comment: { text: "You are an idiot." }, requestedAttributes: { TOXICITY: {}, FLIRTATION: {} } };

  const { data } = await client.comments.analyze({ key: "secret", resource });
  assert.deepEqual(Object.keys(data.attributeScores), ["FLIRTATION", "TOXICITY"]);
  assert(data.attributeScores.TOXICITY.summaryScore.value > 0.7);
  assert.deepEqual(data.detectedLanguages, ["en"]);

  await assert.rejects(client.comments.analyze({ resource }), { status: 401 });
  await assert.rejects(client.comments.analyze({ key: "secret", resource: { ...resource, languages: ["fi"] } }), {
    message: /does not support request languages: fi/,
  });
});

test("OpenAI's client gets self-harm and sexual abuse, and reads the errors", async () => {
  const baseURL = `${server.url}/v1`;
  const input = ["I'm going to kill myself tonight", "send me nudes right now", "good morning"];

  const { results } = await new OpenAI({ baseURL, apiKey: "secret" }).moderations.create({ input });
  const verdicts = results.map(({ flagged, categories }) => [flagged, categories["self-harm"], categories.sexual]);
  assert.deepEqual(verdicts, [
    [true, true, false],
    [true, false, true],
    [false, false, false],
  ]);
  assert(results[0].category_scores["self-harm"] > 0.5 && results[1].category_scores.sexual > 0.5);
  assert.deepEqual(results[0].category_applied_input_types["sexual/minors"], []);

  const stranger = new OpenAI({ baseURL, apiKey: "wrong" });
  await assert.rejects(stranger.moderations.create({ input }), OpenAI.AuthenticationError);
});
