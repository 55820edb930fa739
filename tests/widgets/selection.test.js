import assert from "node:assert/strict";
import { test } from "node:test";

import { selectedPhrase } from "../../pages/tasks/entities/static/selection.js";

const runs = [{ text: "In severe " }, { text: "heart failure", entity: "7" }, { text: ", 用维生素K10mg。" }];

test("a selection grows to whole words, and names the members that it overlaps", () => {
  assert.deepEqual(selectedPhrase(runs, 5, 13), { text: "severe heart", entities: ["7"] });
  assert.deepEqual(selectedPhrase(runs, 2, 10), { text: "severe", entities: [] });
});

test("marks at its ends and a dose after it are left out", () => {
  assert.equal(selectedPhrase(runs, 16, 25).text, "failure");
  assert.equal(selectedPhrase(runs, 26, 30).text, "维生素K");
  assert.equal(selectedPhrase(runs, 23, 25).text, "");
});
