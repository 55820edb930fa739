import assert from "node:assert/strict";
import { beforeEach, test } from "node:test";
import { History } from "../../pages/widgets/static/history.js";
import { translator } from "../../pages/widgets/static/streamlit_words.js";

let outbox, history, asked;
const decide = (item, about) =>
  history.record({ dataset: 1, decisions: [{ item, value: "yes", previous: null }] }, about);

function widget(items) {
  const shown = [];
  history.showIn({
    signal: new AbortController().signal,
    root: { checkVisibility: () => true },
    canShow: ({ reversal }) => items.includes(reversal[0].item),
    showUndone: ({ reversal }) => shown.push(...reversal),
  });
  return shown;
}

beforeEach(() => {
  const stored = new Map();
  const browser = {
    sessionStorage: { getItem: (key) => stored.get(key), setItem: (key, value) => stored.set(key, value) },
    location: { pathname: "/qa", search: "?item=a" },
  };
  for (const [name, value] of Object.entries(browser))
    Object.defineProperty(globalThis, name, { value, configurable: true });
  const sent = [];
  outbox = Object.assign(new EventTarget(), { scope: "ann", sent, send: (message) => `id${sent.push(message)}` });
  [history, asked] = [new History(outbox), 0];
  history.addEventListener("ask", () => asked++);
});

test("undo takes back the latest action of any widget, and has its item shown", () => {
  const shown = widget(["a", "b"]);
  decide("a", { place: {} });
  const latest = decide("b");
  history.undoLatest();
  assert.equal(outbox.sent.at(-1).undo, latest);
  assert.deepEqual(shown, [{ item: "b", value: null, previous: "yes" }]);
  assert.equal(new History(outbox).latest.reversal[0].item, "a");
});

test("an action whose item is out of sight is put to the person first", () => {
  decide("a");
  location.search = "?item=b";
  history.undoLatest();
  assert.deepEqual([asked, outbox.sent.length], [1, 1]);
});

test("a refused decision cannot be undone", () => {
  const entry = { id: decide("a") };
  outbox.dispatchEvent(Object.assign(new Event("refused"), { entry }));
  assert.equal(history.latest, undefined);
});

test("only whole phrases of Streamlit's are translated", () => {
  const translate = translator({ Upload: "上传", "{value} per file": "每个文件 {value}" });
  const texts = ["Upload", "Uploads", "$& GB per file", "constructor"];
  assert.deepEqual(texts.map(translate), ["上传", "Uploads", "每个文件 $& GB", "constructor"]);
});
