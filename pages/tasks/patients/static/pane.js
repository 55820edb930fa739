// One radiograph. Zoom, pan, window and level belong to the viewer, so all panes move together.

import { button, html } from "../../../widgets/static/widget.js";
import { addBox, correctView } from "./corrections.js";
import { boxBetween, boxStyle, clamp, pixelAt, zoomedAt } from "./geometry.js";
import { Heat } from "./heat.js";
import { layerOf, marksOf } from "./state.js";

const CLICK_SLACK = 4;
const SMOOTHING = 4;

const visitIndex = (state, role) => (role === "prior" ? state.prior : state.at);
const imageIn = (state, role, view) => state.chart?.visits[visitIndex(state, role)]?.images[view];
const stageOf = (node) => node.querySelector(".stage").getBoundingClientRect();

/** `role` is "prior" or "current". */
export function pane(state, viewer, role, view) {
  const { words, mayLabel, synthetic } = state.data;
  const at = visitIndex(state, role);
  const [visit, image] = [state.chart?.visits[at], imageIn(state, role, view)];
  const title = [words[role], visit?.title, image?.title].filter(Boolean).join(" · ");
  const { layer, strength, note } = image ? layerOf(state, at, view) : {};
  const mark = ({ box, label, kind }) =>
    html`<div class="mark ${kind}" style=${boxStyle(box, image.size)}>${label && html`<span>${label}</span>`}</div>`;
  // The key makes a new element, so that the last visit's image is never seen under this one's title.
  const stage = () => html`
    <div class="stage" style=${{ "--ratio": image.size[0] / image.size[1] }}>
      <img key=${image.url} src=${image.url} alt=${title} draggable=${false} />
      <div class="overlay">${layer && html`<${Heat} ...${{ layer, strength }} size=${image.size} smoothing=${SMOOTHING} />`}</div>
      <div class="marks">${marksOf(state, at, view).map(mark)}</div>
    </div>`;
  return html`
    <div class="pane" key="${role} ${view}" data-role=${role} data-view=${view}
      onContextMenu=${(event) => event.preventDefault()}
      onWheel=${(event) => image && wheel(viewer, image, event)}
      onPointerDown=${(event) => image && !event.target.closest("button") && drag(viewer, role, view, event)}>
      ${image && stage()}
      <span class="title">${title}</span>
      <span class="note">${[synthetic && image && words.synthetic, note].filter(Boolean).join(" · ")}</span>
      <span class="empty">${state.chart && !image && (visit ? words.missing[view] : words.noPrior)}</span>
      ${image && mayLabel && button(words.wrongView[view], () => correctView(viewer, image), { class: "wrong-view" })}
    </div>`;
}

function wheel(viewer, { size }, event) {
  event.preventDefault();
  const factor = Math.exp(-clamp(event.deltaY, -150, 150) / 400);
  viewer.adjust(zoomedAt(viewer.state.look, factor, pixelAt(event, stageOf(event.currentTarget), size), size));
}

/** The left button pans, draws a box, or asks about a patch. The right one sets window and level. */
function drag(viewer, role, view, start) {
  const { look, drawing } = viewer.state;
  const [node, image] = [start.currentTarget, imageIn(viewer.state, role, view)];
  const stage = stageOf(node);
  const from = pixelAt(start, stage, image.size);
  const draws = drawing && start.button === 0;
  const isStillShown = () => imageIn(viewer.state, role, view)?.item === image.item;
  const moved = (event) => [event.clientX - start.clientX, event.clientY - start.clientY];
  const boxTo = (event) => boxBetween(from, pixelAt(event, stageOf(node), image.size), image.size);
  node.setPointerCapture(start.pointerId);
  node.onpointermove = (event) => {
    if (!isStillShown()) return;
    const [across, down] = moved(event);
    if (draws) viewer.set({ sketch: { image, box: boxTo(event) } });
    else if (start.button === 2) viewer.adjust({ window: look.window + across / 300, level: look.level + down / 300 });
    else viewer.adjust({ x: look.x - across / stage.width, y: look.y - down / stage.height });
  };
  node.onpointerup = node.onpointercancel = (event) => {
    node.onpointermove = node.onpointerup = node.onpointercancel = null;
    if (draws) viewer.set({ sketch: null });
    if (event.type !== "pointerup" || start.button !== 0 || !isStillShown()) return;
    const isClick = Math.hypot(...moved(event)) < CLICK_SLACK;
    const box = boxTo(event);
    if (draws && viewer.state.chosen && !isClick && Math.min(box[2], box[3]) > 1)
      addBox(viewer, image, box, event.shiftKey);
    else if (!draws && isClick) viewer.showPatch(visitIndex(viewer.state, role), view, from);
  };
}
