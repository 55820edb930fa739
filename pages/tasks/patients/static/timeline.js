// Scores over time. Points stand at their true times; thumbnails are spaced evenly and tied to them.

import { classes, html, memo } from "../../../widgets/static/widget.js";
import { clamp, timeAxis } from "./geometry.js";
import { Heat } from "./heat.js";
import { layerOf, percent, titleOf } from "./state.js";

const SLOT = 74;
const PLOT = { top: 6, height: 34, left: 34, ties: 8 };
// Okabe and Ito's colours. Each line also has a dash of its own.
const LINES = [
  { stroke: "#0072b2" },
  { stroke: "#d55e00", "stroke-dasharray": "6 2" },
  { stroke: "#009e73", "stroke-dasharray": "2 2" },
  { stroke: "#cc79a7", "stroke-dasharray": "8 2 2 2" },
];

/** The chosen finding, and those that score highest at any visit. */
function seriesOf({ overview, chosen }) {
  const highest = [...(overview?.findings ?? [])].sort((a, b) => Math.max(...b.scores) - Math.max(...a.scores));
  const shown = highest.slice(0, LINES.length);
  const own = highest.find(({ name }) => name === chosen?.key);
  if (own && !shown.includes(own)) shown[shown.length - 1] = own;
  return shown;
}

export const Timeline = memo(({ viewer, ...state }) => {
  const { chart, at, timelineWidth } = state;
  const series = seriesOf(state);
  const width = Math.max(timelineWidth, PLOT.left + (chart?.visits.length ?? 0) * SLOT);
  const strip = () => html`
    <div class="strip" style=${{ width: `${width}px`, paddingLeft: `${PLOT.left}px` }}>
      ${chart.visits.map((_, index) => thumbnail(state, index, viewer))}
    </div>`;
  const legendEntry = ({ name, scores }, line) => html`
    <button onClick=${() => viewer.choose({ phrase: name })} title=${titleOf(state, name)}>
      <svg width="20" height="8"><path d="M0,4H20" stroke-width="2" ...${LINES[line]} /></svg>
      <span>${titleOf(state, name)}</span><b>${percent(scores[at])}</b>
    </button>`;
  return html`
    <div class="timeline" style=${{ visibility: chart ? "" : "hidden" }}>
      ${chart?.order.doubt && html`<div class="order warn" title=${chart.order.text}>${chart.order.text}</div>`}
      <div class="scroller" ref=${viewer.measureTimeline}>${chart && [plot(state, series, width), strip()]}</div>
      <div class="series">${series.map(legendEntry)}</div>
    </div>`;
});

function plot(state, series, width) {
  const { slots, points, dated } = timeAxis(state.chart.visits, PLOT.left, width);
  const y = (score) => PLOT.top + (series.length ? PLOT.height * (1 - score) : 0);
  const floor = y(0) + PLOT.ties;
  const rule = (score) => html`
    <line class="rule" x1=${PLOT.left} x2=${width} y1=${y(score)} y2=${y(score)} />
    ${series.length > 0 && html`<text x=${PLOT.left - 4} y=${y(score) + 3} text-anchor="end">${percent(score)}</text>`}`;
  const tie = (x, at) =>
    html`<path class=${classes("tie", at === state.at && "current")} d="M${x},${y(1)}V${y(0) + 2}L${slots[at]},${floor}" />`;
  const curve = ({ name, scores }, line) => {
    const dot = (score, at) => html`
      <circle cx=${points[at]} cy=${y(score)} r="2.5" fill=${LINES[line].stroke}>
        <title>${titleOf(state, name)} ${percent(score)}</title>
      </circle>`;
    return html`
      <g data-finding=${name}>
        <polyline points=${points
          .slice(0, dated)
          .map((x, at) => [x, y(scores[at])])
          .join(" ")}
          fill="none" stroke-width=${name === state.chosen?.key ? 3 : 1.5} ...${LINES[line]} />
        ${scores.slice(0, points.length).map(dot)}
      </g>`;
  };
  return html`
    <svg width=${width} height=${floor} role="img" aria-label=${state.data.words.timeline}>
      ${(series.length ? [0, 0.5, 1] : [0]).map(rule)}${points.map(tie)}${series.map(curve)}
    </svg>`;
}

function scrollToVisit(node) {
  const scroller = node?.closest(".scroller");
  if (!scroller) return;
  const centre = node.offsetLeft - node.parentElement.offsetLeft + node.offsetWidth / 2;
  scroller.scrollLeft = clamp(scroller.scrollLeft, centre + SLOT - scroller.clientWidth, centre - SLOT);
}

function thumbnail(state, at, viewer) {
  const visit = state.chart.visits[at];
  // The view on which the map is strongest, so that a finding seen only from the side shows.
  const layers = [0, 1].map((view) => (visit.images[view] ? layerOf(state, at, view) : {}));
  const view = !visit.images[0] || (layers[1].layer?.peak ?? 0) > 2 * (layers[0].layer?.peak ?? 1) ? 1 : 0;
  const [{ thumbnail: src, size }, { layer, strength }] = [visit.images[view], layers[view]];
  const isCurrent = at === state.at;
  // The legend narrows the strip when it comes, so a new width scrolls to the current visit again.
  return html`
    <button key="${state.chart.handle} ${at} ${state.timelineWidth}" ref=${isCurrent ? scrollToVisit : null}
      class=${classes("visit", isCurrent && "current", at === state.prior && "prior")} aria-current=${isCurrent}
      onClick=${({ shiftKey }) => (shiftKey ? viewer.go(state.at, at) : viewer.go(at))}>
      ${visit.gap && html`<span class="gap">${visit.gap}</span>`}
      <span class="thumbnail" style=${{ aspectRatio: size.join("/") }}>
        <img key=${src} loading="lazy" src=${src} alt="" />
        ${layer && html`<span class="overlay"><${Heat} ...${{ layer, size, strength }} smoothing=${1} /></span>`}
      </span>
      ${visit.title}
    </button>`;
}
