// The viewer as a whole: the list of patients, the header and tools, and the places of the other parts.

import { button, classes, format, html, keyHelp, memo } from "../../../widgets/static/widget.js";
import { undo } from "./corrections.js";
import { clamp, greyTransfer } from "./geometry.js";
import { KEYS } from "./keys.js";
import { pane } from "./pane.js";
import { Panels } from "./panels.js";
import { shownViews } from "./state.js";
import { Timeline } from "./timeline.js";

export function viewerView(state, viewer) {
  // A drag changes only the look or the sketch, so the parts that are given `rest` are not drawn again.
  const { look, sketch, ...rest } = state;
  const { data, handle, chart } = state;
  const views = shownViews(state);
  const withPrior = state.showsPrior && chart?.visits.length > 1;
  const roles = withPrior ? ["prior", "current"] : ["current"];
  const transfer = greyTransfer(look);
  const isWindowed = transfer.slope !== 1 || look.level !== 0.5;
  const style = { "--opacity": look.opacity, "--zoom": look.zoom, "--x": look.x, "--y": look.y };
  return html`
    <div class=${classes("viewer", state.drawing && "drawing", isWindowed && "windowed")}>
      <${PatientList} ...${{ viewer, data, handle }} />
      <div class="middle" style=${style}>
        ${header(state, viewer)}
        ${tools(state, viewer)}
        <div class="panes" style=${{ gridTemplateColumns: `repeat(${withPrior ? 2 : views.length}, 1fr)` }}>
          ${views.flatMap((view) => roles.map((role) => pane(state, viewer, role, view)))}
          ${keyHelp(data.words.help, state.showsHelp)}
        </div>
        <${Timeline} viewer=${viewer} ...${rest} />
      </div>
      <${Panels} viewer=${viewer} ...${rest} />
      <svg class="filters">
        <filter id="window" color-interpolation-filters="sRGB">
          <feComponentTransfer>
            ${["feFuncR", "feFuncG", "feFuncB"].map((channel) => html`<${channel} type="linear" ...${transfer} />`)}
          </feComponentTransfer>
        </filter>
      </svg>
    </div>`;
}

function scrollToRow(row) {
  const list = row?.parentElement;
  if (list) list.scrollTop = clamp(list.scrollTop, row.offsetTop + 40 - list.clientHeight, row.offsetTop - 30);
}

const PatientList = memo(({ viewer, data: { patients, summary, words }, handle }) => {
  const row = ([own, name, count]) => html`
    <button onClick=${() => viewer.open(own)} title="${name}. ${format(words.visitCount, { count })}"
      ...${own === handle && { "aria-current": true, ref: scrollToRow }}>
      <span>${name}</span><span class="muted">${count}</span>
    </button>`;
  return html`
    <nav class="list" aria-label=${words.patients}><div class="muted">${summary}</div>${patients.map(row)}</nav>`;
});

function header({ data: { words }, chart, undoable }, viewer) {
  const fullScreen = ({ target }) =>
    document.fullscreenElement ? document.exitFullscreen() : target.closest(".viewer").requestFullscreen();
  return html`
    <div class="header">
      <b>${chart?.patient}</b>
      <span class="muted about" title=${chart?.about}>${chart?.about}</span>
      <b class="research">${words.research}</b>
      ${button(words.undo, () => undo(viewer), { shortcut: "Z", disabled: !undoable.length })}
      ${button(words.fullScreen, fullScreen)}
      ${button("?", () => KEYS["?"](viewer), { "aria-label": words.keys, title: words.keys })}
    </div>`;
}

function tools({ data: { words }, chart, look, views, showsPrior }, viewer) {
  const tool = (label, key, properties) =>
    button(label, () => KEYS[key](viewer), { shortcut: key.toUpperCase(), ...properties });
  // A slider gives the arrow keys back to the visits when it is let go.
  const slider = (name, min, max) => html`
    <label>
      ${words[name]}
      <input type="range" min=${min} max=${max} step="0.01" value=${look[name]}
        onInput=${({ target }) => viewer.adjust({ [name]: Number(target.value) })} onPointerUp=${({ target }) => target.blur()} />
    </label>`;
  return html`
    <div class="tools">
      ${tool(words.prior, "p", { pressed: showsPrior })}
      ${tool(words.views[views], "v", { title: words.viewChoice, disabled: !chart?.hasLaterals })}
      ${slider("window", 0.05, 2)}${slider("level", 0, 1)}${slider("opacity", 0, 1)}
      ${tool(words.invert, "i", { pressed: look.invert })}
      ${tool(words.reset, "0")}
    </div>`;
}
