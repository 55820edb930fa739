import assert from "node:assert/strict";
import { test } from "node:test";
import { fetchJson, Latest } from "../../pages/widgets/static/requests.js";

test("a newer request aborts the older, whose reply is dropped even if it comes", async () => {
  const [sent, heard, widget] = [[], [], new AbortController()];
  globalThis.fetch = (url, { signal }) => new Promise((resolve) => sent.push({ url, signal, resolve }));
  const latest = new Latest(widget.signal);
  const [, newer] = ["old", "new"].map((url) =>
    fetchJson(url, { signal: latest.next() }).then((reply) => heard.push(reply)),
  );
  assert.deepEqual(
    sent.map(({ signal }) => signal.aborted),
    [true, false],
  );
  for (const { url, resolve } of sent) resolve(Response.json(url));
  await newer;
  await new Promise(setImmediate);
  assert.deepEqual(heard, ["new"]);
  widget.abort();
  assert.ok(sent[1].signal.aborted);
});
