// The viewer's state, and what follows from it. A view is 0 for the frontal and 1 for the lateral.

import { format } from "../../../widgets/static/widget.js";
import { finding } from "./chart.js";
import { PLAIN_LOOK } from "./geometry.js";

export const OPACITY = 0.55;

export const FIRST_STATE = {
  data: null, // From Python.
  handle: null, // The patient marked in the list, whose chart may still be on its way.
  chart: null,
  isOutdated: false, // A correction has changed the visits, so the chart must be read again.
  at: 0, // The index of the current visit.
  prior: null,
  look: { ...PLAIN_LOOK, opacity: OPACITY },
  views: "both",
  showsPrior: true,
  showsHelp: false,
  timelineWidth: 0,
  tab: "report",
  editing: null, // `{item, text}` of a report that is being corrected.
  chosen: null, // `{query, phrase, key}`. The key is a finding's name, or a stored phrase's.
  drawing: false,
  sketch: null, // `{image, box}` of a box that is not saved yet.
  undoable: [],
  problem: null,
  // What the model was asked, and has replied.
  showsWeights: false,
  tested: false,
  sameScale: false,
  noLateral: false,
  overview: null,
  map: null,
  patch: null,
  replies: {},
};

export const percent = (share) => `${Math.round(100 * share)}%`;
export const visitOf = ({ chart, at }) => chart.visits[at];

/** The name of the chosen finding, or null if the choice is some other phrase. */
export const chosenFinding = ({ chosen }) => (chosen?.key && !chosen.key.endsWith(".txt") ? chosen.key : null);

/** A finding's name in the reader's language. */
export const titleOf = ({ data }, name) => (Object.hasOwn(data.titles, name) ? data.titles[name] : name);

/** The reverse, for what is typed. */
export const nameOf = ({ data }, title) =>
  Object.keys(data.titles).find((name) => data.titles[name] === title) ?? title;

export const isPresent = (state, name) => state.chart.visitAnswer(visitOf(state), finding(name)) === "present";

export function findingNames({ data, overview, chart }) {
  const scored = overview?.findings.map(({ name }) => name) ?? [];
  return [...new Set([...data.findings, ...scored, ...chart.findingNames()])].sort();
}

/** What the address says: the patient, the visit's first image and the finding. */
export function placeOf(state) {
  const image = state.chart && visitOf(state).images.find(Boolean).handle;
  return { patient: state.chart?.handle ?? state.handle, image, finding: chosenFinding(state) };
}

/** The prior visit, if it is known to be earlier than the current one. */
export function comparablePrior(state) {
  const prior = state.chart.visits[state.prior];
  return prior && prior.step !== null && prior.step < visitOf(state).step ? prior : null;
}

/** Those of the wanted views that the visits on show have. */
export function shownViews({ chart, at, prior, showsPrior, views }) {
  const visits = [chart?.visits[at], showsPrior && chart?.visits[prior]].filter(Boolean);
  const had = [0, 1].filter((view) => visits.some((visit) => visit.images[view]));
  const wanted = had.filter((view) => views === "both" || view === Number(views === "lateral"));
  return wanted.length ? wanted : had.length ? had : [0];
}

export function modelStatus({ data, overview, problem }) {
  if (data.version === null) return data.words.noModel;
  return overview || problem ? null : data.words.loading;
}

export const mapQuery = ({ noLateral }, query) => ({ ...query, laterals: !noLateral });

/** The body of each request to the model that the panels need now, by the request's name. */
export function neededRequests(state) {
  if (!state.overview) return {};
  const { at: visit, prior, tab, chosen } = state;
  return {
    ...((tab === "findings" || state.showsWeights) && { details: { visit, prior: comparablePrior(state) && prior } }),
    ...(tab === "alignment" && { alignment: {} }),
    ...(tab === "similar" && { similar: { visit } }),
    ...(state.tested && chosen && { occlusion: { visit, ...mapQuery(state, chosen.query) } }),
  };
}

export const requestKey = (name, body) => JSON.stringify([name, body]);

/** The model's reply to a needed request, if it has come. */
export const replyTo = (state, name) => state.replies[requestKey(name, neededRequests(state)[name])];

/** The heat map over an image, as `{layer, strength, note}`. */
export function layerOf(state, at, view) {
  const { map, patch, showsWeights, sameScale } = state;
  const { words } = state.data;
  if (patch) return {};
  if (showsWeights) return at === state.at ? { layer: replyTo(state, "details")?.patchWeights?.[view] } : {};
  if (!map) return {};
  const [layer, score] = [map.visits[at][view], map.scores?.[at]];
  const scoreNote = score !== undefined && format(words.score, { value: percent(score) });
  const note = layer ? (map.unlearned ? words.unlearned : scoreNote) : words.unread;
  return { layer, note, strength: sameScale ? map.strengths[at] : 1 };
}

/** The boxes over an image, as `{box, label, kind}`. */
export function marksOf(state, at, view) {
  const { chart, chosen, drawing, sketch, patch } = state;
  const image = chart.visits[at].images[view];
  const marks = chart
    .boxed(chart.visits[at])
    .filter((each) => each.image === image && (!chosen || each.key === chosen.key))
    .flatMap(({ boxes, phrase }) => boxes.map((box) => ({ box, label: titleOf(state, phrase), kind: "drawn" })));
  if (drawing && sketch?.image === image) marks.push({ box: sketch.box, kind: "chosen" });
  if (patch?.view === view && at === state.at) marks.push({ box: patch.region, kind: "chosen" });
  return marks;
}

export const chosenBoxes = (state) => state.chart.boxed(visitOf(state)).filter(({ key }) => key === state.chosen.key);

/** What a verdict on the map is about: `{item, region}` of the view on show in which it is hottest. */
export function hottest(state) {
  const [{ images }, layers] = [visitOf(state), state.map?.visits[state.at]];
  const shown = shownViews(state).filter((view) => images[view] && layers?.[view]);
  const [view] = shown.sort((a, b) => layers[b].peak - layers[a].peak);
  return view === undefined ? null : { item: images[view].item, region: layers[view].region };
}

/** Whether the map was judged right, or undefined if it has no verdict. */
export const verdictOf = (state) =>
  state.chart.answer(hottest(state)?.item, { kind: "map", subject: state.chosen.key })?.right;
