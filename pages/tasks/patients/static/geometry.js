// The viewer's arithmetic. Nothing here touches the page.
// A size is `[width, height]` and a box is `[x, y, width, height]`, both in an image's own pixels.

const MOST_ZOOM = 16;
const AXES = [0, 1];

/** `x` and `y` say which point of the image, as shares of its sides, is at the centre of a pane. */
export const WHOLE_IMAGE = { zoom: 1, x: 0.5, y: 0.5 };
export const PLAIN_LOOK = { ...WHOLE_IMAGE, window: 1, level: 0.5, invert: false };

export const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

/** The look with these changes, kept within its limits. */
export function adjusted(look, changes) {
  const next = { ...look, ...changes };
  const [x, y, level] = [next.x, next.y, next.level].map((share) => clamp(share, 0, 1));
  return { ...next, x, y, level, zoom: clamp(next.zoom, 1, MOST_ZOOM), window: clamp(next.window, 0.05, 2) };
}

/** The changes to the look that zoom by `factor` and keep `pixel` where it is on the screen. */
export function zoomedAt({ zoom, x, y }, factor, pixel, size) {
  const next = clamp(zoom * factor, 1, MOST_ZOOM);
  const [u, v] = AXES.map((axis) => pixel[axis] / size[axis]);
  return { zoom: next, x: u + ((x - u) * zoom) / next, y: v + ((y - v) * zoom) / next };
}

/** The line that takes a grey level from 0 to 1 to the one that is shown. */
export function greyTransfer({ window, level, invert }) {
  const slope = (invert ? -1 : 1) / window;
  return { slope, intercept: 0.5 - slope * level };
}

/** The pixel under the pointer, given the rectangle that the image fills on the screen. It may lie outside. */
export function pixelAt({ clientX, clientY }, { left, top, width, height }, size) {
  return [((clientX - left) / width) * size[0], ((clientY - top) / height) * size[1]];
}

/** The smallest box of whole pixels around two corners, cut to the image. */
export function boxBetween(from, to, size) {
  const [x, y] = AXES.map((axis) => Math.floor(clamp(Math.min(from[axis], to[axis]), 0, size[axis])));
  const [right, bottom] = AXES.map((axis) => Math.ceil(clamp(Math.max(from[axis], to[axis]), 0, size[axis])));
  return [x, y, right - x, bottom - y];
}

/** The box moved, or resized, by `step` fiftieths of the image. With no box it starts from the middle. */
export function nudged(box, step, size, resizes) {
  const next = box ? [...box] : [0.4, 0.4, 0.2, 0.2].map((share, at) => Math.round(share * size[at % 2]));
  size.forEach((side, axis) => {
    const unit = Math.ceil(side / 50);
    if (resizes) next[axis + 2] = clamp(next[axis + 2] + unit * step[axis], unit, side - next[axis]);
    else next[axis] = clamp(next[axis] + unit * step[axis], 0, side - next[axis + 2]);
  });
  return next;
}

/** The style that lays an element over a box, inside an element that the image fills. */
export function boxStyle(box, size) {
  const [left, top, width, height] = box.map((length, at) => `${(100 * length) / size[at % 2]}%`);
  return { left, top, width, height };
}

/** A square grid of values, row by row, at `factor` times its side. Each value stands at its cell's centre. */
export function upsampled(values, factor) {
  const grid = Math.round(Math.sqrt(values.length));
  const side = grid * factor;
  const at = (row, column) => values[clamp(row, 0, grid - 1) * grid + clamp(column, 0, grid - 1)];
  const levels = new Float32Array(side * side);
  for (let y = 0; y < side; y++) {
    for (let x = 0; x < side; x++) {
      const [v, u] = [(y + 0.5) / factor - 0.5, (x + 0.5) / factor - 0.5];
      const [row, column] = [Math.floor(v), Math.floor(u)];
      const across = (r) => at(r, column) + (at(r, column + 1) - at(r, column)) * (u - column);
      levels[y * side + x] = across(row) + (across(row + 1) - across(row)) * (v - row);
    }
  }
  return levels;
}

/**
 * Where visits stand between `left` and `right`: `slots` are evenly spaced, and `points` follow the
 * visits' times. Visits of unknown time come last, and stand at their slots.
 */
export function timeAxis(visits, left, right) {
  const slots = visits.map((_, at) => left + ((at + 0.5) * (right - left)) / visits.length);
  const times = visits.filter(({ step }) => step !== null).map(({ position }) => position);
  const [span, room] = [times.at(-1) - times[0], slots[times.length - 1] - slots[0]];
  const points = slots.map((slot, at) =>
    at < times.length && span ? slots[0] + (room * (times[at] - times[0])) / span : slot,
  );
  return { slots, points, dated: times.length };
}

/** The share of two boxes' union that both cover. */
export function overlap(one, other) {
  const end = (box, axis) => box[axis] + box[axis + 2];
  const [width, height] = AXES.map((axis) =>
    Math.max(0, Math.min(end(one, axis), end(other, axis)) - Math.max(one[axis], other[axis])),
  );
  return (width * height) / (one[2] * one[3] + other[2] * other[3] - width * height);
}

/** How far to move each rectangle, as `[x, y]`, so that it is within `bounds` and clear of the earlier ones. */
export function stacked(rectangles, bounds) {
  const placed = [];
  return rectangles.map(({ left, top, width, height }) => {
    const box = [Math.max(bounds.left, Math.min(left, bounds.right - width)), Math.max(top, bounds.top), width, height];
    for (const other of placed.toSorted((a, b) => a[1] - b[1])) {
      if (overlap(other, box) > 1e-6) box[1] = other[1] + other[3];
    }
    placed.push(box);
    return [box[0] - left, box[1] - top];
  });
}

/**
 * The CSS transform that lays a prior, stretched over the current image of `size`, on its anatomy.
 * `matrix` leads the other way, in shares of the sides.
 */
export function priorTransform([[a, b, x], [c, d, y]], [width, height]) {
  const [p, q, r, s] = [d, -b, -c, a].map((each) => each / (a * d - b * c));
  const shift = [p * x + q * y, r * x + s * y].map((share) => `${-100 * share}%`);
  return `translate(${shift}) matrix(${[p, (r * height) / width, (q * width) / height, s, 0, 0]})`;
}

/**
 * Panes in columns, so that every one holds an image. Each has a `view` and the `size` of its image.
 * Beside two frontals, the laterals share one narrow column. A column's `width` is in heights.
 */
export function columnsOf(panes) {
  const [frontals, laterals] = [0, 1].map((view) => panes.filter((pane) => pane.view === view));
  const areAside = frontals.length > 1 && laterals.length > 0;
  const columns = areAside ? [...frontals.map((pane) => [pane]), laterals] : panes.map((pane) => [pane]);
  return columns.map((own) => {
    const widest = Math.max(...own.map(({ size }) => size[0] / size[1]));
    return { panes: own, width: areAside && own === laterals ? widest / 2 : widest };
  });
}
