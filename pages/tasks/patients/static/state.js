// The viewer's state, and what follows from it. A view is 0 for the frontal and 1 for the lateral.

import { format } from "../../../widgets/static/widget.js";
import { finding } from "./chart.js";
import { overlap, PLAIN_LOOK } from "./geometry.js";

export const OPACITY = 0.55;
const SAME_REGION = 0.5;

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
  filling: null, // `{role, view}` of the pane that fills the view.
  compares: false,
  flickers: false,
  wipe: 0.5,
  showsHelp: false,
  timelineWidth: 0,
  tab: "report",
  first: [], // The findings that head the list. They are fixed on coming to a visit, so that no row jumps.
  drafts: new Map(), // By a visit's lead image, the text of a report that is being corrected.
  chosen: null, // `{query, phrase, key}`. The key is a finding's name, or a stored phrase's.
  drawing: false,
  sketch: null, // `{image, box}` of a box that is not saved yet.
  problem: null,
  // What the model was asked, and has replied.
  showsWeights: false,
  tested: false,
  saves: 0, // Counts this tab's saves, after each of which the map is another.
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

/** All findings, those present in this visit first. */
export function findingNames({ data, overview, chart, first }) {
  const scored = overview?.findings.map(({ name }) => name) ?? [];
  const names = [...new Set([...data.findings, ...scored, ...chart.findingNames()])].sort();
  return [...new Set([...first.filter((name) => names.includes(name)), ...names])];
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

/** The view in which the current visit and its prior can be compared, or undefined. */
export function comparableView(state) {
  const prior = state.chart && comparablePrior(state);
  const wanted = state.views === "lateral" ? [1, 0] : [0, 1];
  return wanted.find((view) => prior?.images[view] && visitOf(state).images[view]);
}

export const isComparing = (state) => state.compares && comparableView(state) !== undefined;

/** The images on show, as `{role, at, view, size}`. A role is "prior", "current" or "both". */
export function panesOf(state) {
  const { chart, at, prior, showsPrior, filling } = state;
  const roles = isComparing(state) ? { both: at, current: at } : { prior: showsPrior ? prior : null, current: at };
  const views = isComparing(state) ? [comparableView(state)] : shownViews(state);
  const panes = views
    .flatMap((view) => Object.entries(roles).map(([role, at]) => ({ role, at, view })))
    .map((pane) => ({ ...pane, size: chart?.visits[pane.at]?.images[pane.view]?.size }))
    .filter(({ size }) => size);
  if (!filling) return panes;
  const fit = ({ role, view }) => 2 * (role === filling.role) + (view === filling.view) + (role === "current") / 2;
  return panes.toSorted((a, b) => fit(b) - fit(a)).slice(0, 1);
}

/** Whether maps can be asked for: there is no model to wait for, or it has been loaded. */
export const canMap = ({ data, overview }) => data.version === null || Boolean(overview);

export function modelStatus({ data, overview, problem }) {
  if (data.version === null) return data.words.noModel;
  return overview || problem ? null : data.words.loading;
}

export const mapQuery = ({ noLateral, saves }, query) => ({ ...query, laterals: !noLateral, saves });

/** The body of each request to the model that the panels need now, by the request's name. */
export function neededRequests(state) {
  if (!state.chart) return {};
  const { at: visit, prior, tab, chosen, map } = state;
  const pair = isComparing(state) && { visit, prior, view: comparableView(state) };
  const ofMaps = {
    ...(pair && { registration: pair }),
    ...(pair && map?.exists && { change: { ...pair, ...map.query } }),
    ...(map && { worth: map.query }),
  };
  if (!state.overview) return ofMaps;
  return {
    ...ofMaps,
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
  if (!map?.exists) return {};
  const [layer, score] = [map.visits[at][view], map.scores?.[at]];
  const scoreNote = score !== undefined && format(words.score, { value: percent(score) });
  const note = layer ? (map.unlearned ? words.unlearned : scoreNote) : words.unmapped;
  return { layer, note, strength: sameScale ? map.strengths[at] : 1 };
}

/** The boxes over an image, as `{box, kind}`, with the `key` and `label` of those that are labels. */
export function marksOf(state, at, view) {
  const { chart, chosen, drawing, sketch, patch } = state;
  const image = chart.visits[at].images[view];
  const marks = chart
    .boxed(chart.visits[at])
    .filter((each) => each.image === image)
    .flatMap(({ boxes, key, phrase }) => {
      const kind = !chosen || key === chosen.key ? "drawn" : "other";
      return boxes.map((box) => ({ box, key, kind, label: titleOf(state, phrase) }));
    });
  const hot = !drawing && hottest(state);
  if (hot?.item === image.item) marks.push({ box: hot.region, kind: "proposed" });
  if (drawing && sketch?.image === image) marks.push({ box: sketch.box, kind: "chosen" });
  if (patch?.view === view && at === state.at) marks.push({ box: patch.region, kind: "chosen" });
  return marks;
}

/** What a verdict on the map is about: `{item, region}` of the view on show in which it is hottest. */
export function hottest(state) {
  if (state.patch || state.showsWeights || isComparing(state)) return null;
  const [{ images }, layers] = [visitOf(state), state.map?.visits[state.at]];
  const shown = panesOf(state).filter(({ role, view }) => role === "current" && layers?.[view]);
  const [view] = shown.map((pane) => pane.view).sort((a, b) => layers[b].peak - layers[a].peak);
  return view === undefined ? null : { item: images[view].item, region: layers[view].region };
}

/**
 * The verdict on this image, as `{right, version, onThisMap}`, if there is one. It belongs to the map
 * that was judged, so `onThisMap` repeats `right` only while that version draws that region.
 */
export function verdictOf(state) {
  const [hot, question] = [hottest(state), { kind: "map", subject: state.chosen.key }];
  const verdict = hot && state.chart.answer(hot.item, question);
  if (!verdict) return undefined;
  const judged = state.chart.versionJudged(hot.item, question);
  const version = judged === undefined ? state.data.version : judged;
  const stands = version === state.data.version && overlap(verdict.region, hot.region) >= SAME_REGION;
  return { right: verdict.right, version, onThisMap: stands ? verdict.right : undefined };
}
