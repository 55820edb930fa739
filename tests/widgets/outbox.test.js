import assert from "node:assert/strict";
import { webcrypto } from "node:crypto";
import { beforeEach, test } from "node:test";
import { Outbox } from "../../pages/widgets/static/outbox.js";

globalThis.crypto ??= webcrypto; // Node 18 has no such global.

class Storage {
  getItem(key) {
    return this[key];
  }
  setItem(key, value) {
    this[key] = value;
  }
  removeItem(key) {
    delete this[key];
  }
}

let posts, timers;
const turn = () => new Promise(setImmediate);
const message = (item, more) => ({ dataset: 1, decisions: [{ item }], ...more });
const items = (entries) => entries.map(({ decisions }) => decisions[0].item);

/** Answer the latest post. */
async function reply({ status = 200, refused = {}, time = 100 } = {}) {
  posts.at(-1).resolve({ status, ok: status === 200, json: async () => ({ refused, time }) });
  await turn();
}

beforeEach(() => {
  [posts, timers] = [[], []];
  const fetch = (_url, { body, headers }) =>
    new Promise((resolve, reject) => posts.push({ entries: JSON.parse(body), headers, resolve, reject }));
  const browser = { fetch, localStorage: new Storage(), addEventListener() {}, setTimeout: (run) => timers.push(run) };
  for (const [name, value] of Object.entries(browser))
    Object.defineProperty(globalThis, name, { value, configurable: true });
});

test("decisions go in order, one post at a time, and are stored until they are committed", async () => {
  const outbox = new Outbox("ann");
  for (const item of "abc") outbox.send(message(item));
  assert.deepEqual(
    posts.map(({ entries }) => items(entries)),
    [["a"]],
  );
  assert.equal(Object.keys(localStorage).length, 3);
  await reply();
  assert.deepEqual(items(posts[1].entries), ["b", "c"]);
  assert.equal(Object.keys(localStorage).length, 2);
  await reply();
  assert.deepEqual([outbox.unsent, Object.keys(localStorage), posts.length], [[], [], 2]);
});

test("after any failure the same entries are sent again, and the cause is known", async () => {
  const outbox = new Outbox("ann");
  outbox.send(message("a"));
  posts[0].reject(new TypeError("Failed to fetch"));
  await turn();
  const problems = [outbox.problem];
  for (const status of [401, 503, 200]) {
    timers.pop()();
    assert.deepEqual(posts.at(-1).entries, posts[0].entries);
    await reply({ status });
    problems.push(outbox.problem);
  }
  assert.deepEqual(problems, ["offline", "signedOut", "serverError", null]);
  assert.deepEqual([posts.length, items(outbox.saved)], [4, ["a"]]);
});

test("a refresh sends what was unsent, in order, and only for the same user", () => {
  const outbox = new Outbox("ann");
  for (const item of "abcdef") outbox.send(message(item));
  // A browser lists its keys in any order.
  for (const [key, value] of Object.entries(localStorage).reverse()) {
    localStorage.removeItem(key);
    localStorage.setItem(key, value);
  }
  assert.deepEqual(new Outbox("bob").unsent, []);
  new Outbox("ann");
  assert.deepEqual(posts.at(-1).entries, outbox.unsent);
  assert.equal(posts.at(-1).headers["X-Outbox"], "ann");
});

test("a refused entry is reported, and does not hold up the others", async () => {
  const [outbox, heard] = [new Outbox("ann"), []];
  outbox.addEventListener("refused", ({ entry, reason }) => heard.push([entry.id, reason]));
  const [, bad] = [..."abc"].map((item) => outbox.send(message(item)));
  await reply();
  await reply({ refused: { [bad]: "Changed in another tab." } });
  assert.deepEqual(heard, [[bad, "Changed in another tab."]]);
  assert.deepEqual([items(outbox.saved), Object.keys(localStorage)], [["a", "c"], []]);
});

test("a decision that cannot be stored is not taken", () => {
  const outbox = new Outbox("ann");
  localStorage.setItem = () => assert.fail("The quota is exceeded.");
  assert.throws(() => outbox.send(message("a")), /quota/);
  assert.deepEqual([outbox.unsent, posts], [[], []]);
});

test("it lists the decisions that a reading of the labels may have missed", async () => {
  const outbox = new Outbox("ann");
  outbox.send(message("before"));
  await reply({ time: 10 });
  outbox.send(message("after"));
  await reply({ time: 30 });
  for (const each of [message("unsent"), message("other", { dataset: 2 }), message("ruled", { ruling: true })])
    outbox.send(each);
  assert.deepEqual(outbox.decisionsSince(20, 1), [{ item: "after" }, { item: "unsent" }]);
  assert.deepEqual(outbox.decisionsSince(20, 1, true), [{ item: "ruled" }]);
});
