// The viewer as a whole: the list of patients, the header and tools, and the places of the other parts.

import { button, classes, format, html, keyHelp, memo } from "../../../widgets/static/widget.js";
import { clamp, columnsOf, greyTransfer } from "./geometry.js";
import { KEYS } from "./keys.js";
import { pane } from "./pane.js";
import { Panels } from "./panels.js";
import { comparableView, isComparing, panesOf } from "./state.js";
import { Timeline } from "./timeline.js";

const GREYS = 255;

export function viewerView(state, viewer) {
  // A drag changes only the look or the sketch, so the parts that are given `rest` are not drawn again.
  const { look, sketch, ...rest } = state;
  const { data, handle } = state;
  const columns = columnsOf(panesOf(state));
  const across = columns.reduce((sum, { width }) => sum + width, 0);
  const column = ({ panes, width }) => html`
    <div class="column" style=${{ flexGrow: width / across }}>${panes.map((each) => pane(state, viewer, each))}</div>`;
  const transfer = greyTransfer(look);
  const isWindowed = transfer.slope !== 1 || look.level !== 0.5;
  const style = { "--opacity": look.opacity, "--zoom": look.zoom, "--x": look.x, "--y": look.y };
  return html`
    <div class=${classes("viewer", state.drawing && "drawing", isWindowed && "windowed")}>
      <${PatientList} ...${{ viewer, data, handle }} />
      <div class="middle" style=${style}>
        ${header(state, viewer)}
        ${tools(state, viewer)}
        <div class="room">
          <div class="panes" style=${{ "--across": across || 1 }}>${columns.map(column)}</div>
          ${keyHelp(data.words.help, state.showsHelp)}
        </div>
        ${!state.filling && html`<${Timeline} viewer=${viewer} ...${rest} />`}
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
  const row = ([own, name, count, image]) => html`
    <button onClick=${() => viewer.open(own, image)} title="${name}. ${format(words.visitCount, { count })}"
      ...${own === handle && { "aria-current": true, ref: scrollToRow }}>
      <span>${name}</span><span class="muted">${count}</span>
    </button>`;
  return html`
    <nav class="list" aria-label=${words.patients}><div class="muted">${summary}</div>${patients.map(row)}</nav>`;
});

const keyButton = (viewer, label, key, properties) =>
  button(label, () => KEYS[key](viewer), { shortcut: key.toUpperCase(), repeats: true, ...properties });

function header({ data: { words }, chart, look }, viewer) {
  const fullScreen = ({ target }) =>
    document.fullscreenElement ? document.exitFullscreen() : target.closest(".viewer").requestFullscreen();
  const about = chart && [chart.about, !chart.order.doubt && chart.order.text].filter(Boolean).join(" · ");
  return html`
    <div class="header">
      <b>${chart?.patient}</b>
      <span class="muted about" title=${about}>${about}</span>
      <b class="research">${words.research}</b>
      ${keyButton(viewer, words.invert, "i", { pressed: look.invert })}
      ${keyButton(viewer, words.reset, "0")}
      ${button(words.fullScreen, fullScreen)}
      ${button("?", () => KEYS["?"](viewer), { "aria-label": words.keys, title: words.keys })}
    </div>`;
}

function tools(state, viewer) {
  const { chart, look, views, showsPrior, filling } = state;
  const { words } = state.data;
  // A slider gives the arrow keys back to the visits when it is let go.
  const slider = (name, min, max) => html`
    <label>
      ${words[name]}
      <input type="range" min=${min} max=${max} step="0.01" value=${look[name]}
        onInput=${({ target }) => viewer.adjust({ [name]: Number(target.value) })} onPointerUp=${({ target }) => target.blur()} />
    </label>`;
  // In the 8-bit grey levels that the browser is sent. A number counts once it is whole: on Enter, or on leaving.
  const number = (name) => html`
    <input type="number" aria-label="${words[name]}, 0–${GREYS}" value=${Math.round(GREYS * look[name])}
      onChange=${({ target }) => viewer.adjust({ [name]: target.value === "" ? look[name] : target.value / GREYS })}
      onKeyUp=${({ key, target }) => key === "Enter" && target.blur()} />`;
  const compare = {
    title: words.compareHelp,
    pressed: isComparing(state),
    disabled: comparableView(state) === undefined,
  };
  return html`
    <div class="tools">
      ${keyButton(viewer, words.prior, "p", { pressed: showsPrior })}
      ${chart?.hasLaterals && keyButton(viewer, words.views[views], "v", { title: words.viewChoice })}
      ${keyButton(viewer, words.compare, "c", compare)}
      ${keyButton(viewer, words.fill, "f", { title: words.fillHelp, pressed: Boolean(filling) })}
      ${slider("window", 0.05, 2)}${number("window")}${slider("level", 0, 1)}${number("level")}${slider("opacity", 0, 1)}
    </div>`;
}
