// One radiograph. Zoom, pan, window and level belong to the viewer, so all panes move together.

import { button, html } from "../../../widgets/static/widget.js";
import { alignedPrior, comparison } from "./comparing.js";
import { addBox, correctView } from "./corrections.js";
import { boxBetween, clamp, pixelAt, zoomedAt } from "./geometry.js";
import { CHANGE, Heat } from "./heat.js";
import { marksView } from "./marks.js";
import { isComparing, layerOf, marksOf, replyTo } from "./state.js";

const CLICK_SLACK = 4;
const DOUBLE_CLICK_MS = 250;
const SMOOTHING = 4;

const visitIndex = (state, role) => (role === "prior" ? state.prior : state.at);
const imageIn = (state, role, view) => state.chart?.visits[visitIndex(state, role)]?.images[view];
const stageOf = (node) => node.querySelector(".stage").getBoundingClientRect();
const isOnControl = ({ target }) => Boolean(target.closest("button, input"));

/** One of `panesOf`. */
export function pane(state, viewer, { role, at, view }) {
  const { words, mayLabel, synthetic } = state.data;
  const [visit, image] = [state.chart.visits[at], imageIn(state, role, view)];
  const title = [words[role], visit.title, image.title].filter(Boolean).join(" · ");
  const [prior, showsBoth] = [state.chart.visits[state.prior], role === "both"];
  const change = { layer: replyTo(state, "change")?.layer, scale: CHANGE };
  const { note, ...heat } = showsBoth ? {} : isComparing(state) ? change : layerOf(state, at, view);
  const notes = [synthetic && words.synthetic, image.hasBurnedInText && words.burnedIn, note];
  const fill = (event) => {
    clearTimeout(viewer.clicking);
    if (!isOnControl(event) && !state.drawing) viewer.toggleFilling({ role, view });
  };
  // The key makes a new element, so that the last visit's image is never seen under this one's title.
  return html`
    <div class="pane" key="${role} ${view}" data-role=${role} data-view=${view} onDblClick=${fill}
      onContextMenu=${(event) => event.preventDefault()}
      onWheel=${(event) => wheel(viewer, image, event)}
      onPointerDown=${(event) => isOnControl(event) || drag(viewer, role, view, event)}>
      <div class="stage" style=${{ "--ratio": image.size[0] / image.size[1] }}>
        <img key=${image.url} src=${image.url} alt=${title} draggable=${false} />
        ${showsBoth && alignedPrior(state, prior.images[view], image)}
        <div class="overlay">${heat.layer && html`<${Heat} ...${heat} size=${image.size} smoothing=${SMOOTHING} />`}</div>
        ${!showsBoth && marksView(state, viewer, image, marksOf(state, at, view))}
      </div>
      ${showsBoth ? comparison(state, viewer, [prior.title, visit.title]) : html`<span class="title">${title}</span>`}
      <span class="note">${notes.filter(Boolean).join(" · ")}</span>
      ${mayLabel && !showsBoth && button(words.wrongView[view], () => correctView(viewer, image), { class: "wrong-view" })}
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
  const draws = drawing && start.button === 0 && role !== "both";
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
    else if (!draws && isClick && !isComparing(viewer.state)) {
      // It may be the first half of a double click.
      const ask = () => isStillShown() && viewer.showPatch(visitIndex(viewer.state, role), view, from);
      clearTimeout(viewer.clicking);
      viewer.clicking = setTimeout(ask, DOUBLE_CLICK_MS);
    }
  };
}
