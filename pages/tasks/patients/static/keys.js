// The viewer's keys.

import { isTyping } from "../../../widgets/static/widget.js";
import { addBox, judgeMap } from "./corrections.js";
import { nudged, PLAIN_LOOK } from "./geometry.js";
import { OPACITY, panesOf, visitOf } from "./state.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const zoom = (factor) => (viewer) => viewer.adjust({ zoom: viewer.state.look.zoom * factor });

export const KEYS = {
  arrowleft: (viewer, event) => viewer.stepVisit(-1, event.shiftKey),
  arrowright: (viewer, event) => viewer.stepVisit(1, event.shiftKey),
  arrowup: (viewer) => viewer.stepPatient(-1),
  arrowdown: (viewer) => viewer.stepPatient(1),
  "+": zoom(1.25),
  "=": zoom(1.25),
  "-": zoom(0.8),
  0: (viewer) => viewer.adjust(PLAIN_LOOK),
  i: (viewer) => viewer.adjust({ invert: !viewer.state.look.invert }),
  o: (viewer) => viewer.adjust({ opacity: viewer.state.look.opacity ? 0 : OPACITY }),
  p: (viewer) => viewer.toggle("showsPrior"),
  v: (viewer) => viewer.nextViews(),
  f: (viewer) => viewer.toggleFilling(),
  c: (viewer) => viewer.toggle("compares", { filling: null }),
  escape: (viewer) => viewer.close(),
  "?": (viewer) => viewer.toggle("showsHelp"),
};

const LABELLING_KEYS = {
  1: (viewer) => judgeMap(viewer, true),
  2: (viewer) => judgeMap(viewer, false),
  b: (viewer) => viewer.toggleDrawing(),
  a: (viewer) => judgeMap(viewer, true, true),
};

export function onKey(viewer, event) {
  const { chart, drawing, data } = viewer.state;
  const [target] = event.composedPath();
  if (event.key === "Escape" && isTyping(event) && !event.isComposing) return target.blur();
  if (isTyping(event) || target.type === "range" || event.altKey || !chart || !viewer.root.checkVisibility()) return;
  const key = event.key.toLowerCase();
  if (event.ctrlKey || event.metaKey) return;
  if (drawing && drawByKey(viewer, event)) return event.preventDefault();
  const action = KEYS[key] ?? (data.mayLabel && !event.repeat && LABELLING_KEYS[key]);
  if (!action) return;
  event.preventDefault();
  action(viewer, event);
}

/** While drawing, the arrow keys shape a box on the first view on show. Returns whether the key was used. */
function drawByKey(viewer, { key, shiftKey }) {
  const { state } = viewer;
  const image = visitOf(state).images[panesOf(state).find(({ role }) => role === "current")?.view];
  const box = state.sketch?.image === image && state.sketch?.box;
  if (key === "Enter" && box) addBox(viewer, image, box, shiftKey);
  else if (ARROWS[key] && image) viewer.set({ sketch: { image, box: nudged(box, ARROWS[key], image.size, shiftKey) } });
  else return false;
  return true;
}
