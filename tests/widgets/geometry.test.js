import assert from "node:assert/strict";
import { test } from "node:test";
import * as geometry from "../../pages/tasks/patients/static/geometry.js";

const SIZE = [200, 100];

test("a pointer's place becomes a pixel of the image, at any zoom and pan", () => {
  const stage = { left: -100, top: 50, width: 800, height: 400 };
  assert.deepEqual(geometry.pixelAt({ clientX: 100, clientY: 350 }, stage, SIZE), [50, 75]);
});

test("zooming keeps the pixel under the pointer in place, also at the limits", () => {
  const look = { zoom: 2, x: 0.4, y: 0.7 };
  const offset = ({ zoom, x, y }) => [(30 - x * 200) * zoom, (80 - y * 100) * zoom].map((each) => each.toFixed(6));
  for (const [factor, zoom] of [
    [1.5, 3],
    [100, 16],
    [0.01, 1],
  ]) {
    const next = geometry.zoomedAt(look, factor, [30, 80], SIZE);
    assert.deepEqual([next.zoom, offset(next)], [zoom, offset(look)]);
  }
});

test("the image cannot be panned out of sight, nor windowed to nothing", () => {
  const look = geometry.adjusted(geometry.PLAIN_LOOK, { x: -3, y: 2, window: 0, level: 9 });
  assert.deepEqual(look, { zoom: 1, x: 0, y: 1, window: 0.05, level: 1, invert: false });
});

test("the window's ends become black and white, or the reverse", () => {
  const ends = (invert) => {
    const { slope, intercept } = geometry.greyTransfer({ window: 0.5, level: 0.25, invert });
    return [0, 0.5].map((grey) => slope * grey + intercept);
  };
  assert.deepEqual([...ends(false), ...ends(true)], [0, 1, 1, 0]);
});

test("a drag in any direction gives whole pixels inside the image", () => {
  assert.deepEqual(geometry.boxBetween([60.2, 10.7], [20.9, 40.1], SIZE), [20, 10, 41, 31]);
  assert.deepEqual(geometry.boxBetween([150, 50], [900, -30], SIZE), [150, 0, 50, 50]);
});

test("a box that is shaped by keys stays on the image, and never vanishes", () => {
  const held = (step, resizes) => [...Array(99)].reduce((box) => geometry.nudged(box, step, SIZE, resizes), null);
  assert.deepEqual(geometry.nudged(null, [1, 0], SIZE, false), [84, 40, 40, 20]);
  assert.deepEqual(held([1, -1], false), [160, 0, 40, 20]);
  assert.deepEqual(held([1, -1], true), [80, 40, 120, 2]);
});

test("a box lies over its own pixels, also where it reaches past the image", () => {
  assert.deepEqual(geometry.boxStyle([0, -50, 200, 200], SIZE), {
    left: "0%",
    top: "-50%",
    width: "100%",
    height: "200%",
  });
});

test("smoothing a map neither shifts nor transposes it", () => {
  const values = [0, 80, 0, 0];
  assert.deepEqual([...geometry.upsampled(values, 1)], values);
  assert.deepEqual([...geometry.upsampled(values, 2)], [0, 20, 60, 80, 0, 15, 45, 60, 0, 5, 15, 20, 0, 0, 0, 0]);
});

test("visits stand at their true times, and undated ones at their slots", () => {
  const dated = (...days) => days.map((position, step) => ({ step, position }));
  const axis = geometry.timeAxis([...dated(0, 1, 10), { step: null }], 0, 400);
  assert.deepEqual(axis, { slots: [50, 150, 250, 350], points: [50, 70, 250, 350], dated: 3 });
  assert.deepEqual(geometry.timeAxis(dated(5, 5), 0, 200).points, [50, 150]);
});

test("labels of boxes in one place stand under each other, and inside the image", () => {
  const label = { left: 180, top: -10, width: 50, height: 10 };
  const moves = geometry.stacked([label, label, label], { left: 0, top: 0, right: 200 });
  assert.deepEqual(moves.flat(), [-30, 10, -30, 20, -30, 30]);
});

test("a prior that lies lower and is smaller is enlarged and moved up", () => {
  const transform = geometry.priorTransform(
    [
      [0.5, 0, 0],
      [0, 0.5, 0.25],
    ],
    SIZE,
  );
  assert.equal(transform, "translate(0%,-50%) matrix(2,0,0,2,0,0)");
});

test("laterals stand beside one frontal, and share a narrow column beside two", () => {
  const widths = (...views) =>
    geometry.columnsOf(views.map((view) => ({ view, size: SIZE }))).map(({ width }) => width);
  assert.deepEqual([...widths(0, 1), ...widths(0, 0, 1, 1)], [2, 2, 2, 2, 1]);
});
