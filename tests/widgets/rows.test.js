import assert from "node:assert/strict";
import { test } from "node:test";
import { Rows } from "../../pages/widgets/static/rows.js";

const row = (id, answer = null) => ({ id, item: id, questions: ["q"], answers: [answer] });
const ids = (rows) => rows.all.map(({ id }) => id);

test("a row that was decided while the server ranked is not asked again", () => {
  const rows = new Rows();
  const newer = ["late", "half-read"].map((item) => ({ item, question: "q", value: "yes", previous: null }));
  rows.merge([row("open"), row("late"), row("half-read", "yes"), row("older", "yes")], newer);
  assert.deepEqual(ids(rows), ["open", "older"]);
});

test("a new ranking moves neither the current row nor the next", () => {
  const rows = new Rows();
  for (const order of ["abcd", "edcba"])
    rows.merge(
      [...order].map((id) => row(id)),
      [],
    );
  assert.deepEqual(ids(rows), [..."abedc"]);
});
