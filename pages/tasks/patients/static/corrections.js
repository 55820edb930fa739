// The corrections that the viewer makes. They go into the person's history, and show at once.

import { fetchJson } from "../../../widgets/static/requests.js";
import { Chart, finding } from "./chart.js";
import { chosenFinding, hottest, placeOf, verdictOf, visitOf } from "./state.js";

/** What is on screen as an action begins. It lands on that, even if another patient is opened meanwhile. */
function onScreen({ state }) {
  return { chart: state.chart, visit: visitOf(state), place: placeOf(state), version: state.data.version };
}

function decide(viewer, seen, decisions) {
  const chart = viewer.state.chart?.handle === seen.chart.handle ? viewer.state.chart : seen.chart;
  const checked = decisions.map((each) => ({ ...each, previous: chart.ownAnswer(each.item, each.question) }));
  const message = { dataset: viewer.state.data.dataset, version: seen.version, readAt: chart.readAt };
  viewer.history.record({ ...message, decisions: checked }, { place: seen.place });
  show(viewer, checked);
}

/** Lay decisions over the chart, before the server has heard of them. */
export function show(viewer, decisions) {
  const { chart, isOutdated } = viewer.state;
  // These change the visits themselves, and a withdrawn answer may uncover an imported one.
  const outdates = decisions.some(
    ({ item, question, value }) => chart?.holds(item) && (value === null || ["view", "report"].includes(question.kind)),
  );
  // The model's replies may then be about other visits. The viewer reloads once this is saved.
  if (outdates && !viewer.opening) viewer.chartRequests.abort();
  viewer.set({ chart: chart?.withDecisions(decisions), isOutdated: isOutdated || outdates, problem: null });
}

/** Text goes to the server first, and the decision carries only its key. Never aborted: it is part of a label. */
async function storeText(viewer, body) {
  const { key, error } = await fetchJson(`${viewer.url}/texts`, { body, offline: viewer.state.data.words.offline });
  if (error) viewer.complain(error);
  return key;
}

/** The chosen phrase's key. A finding's is its name, so it needs no word from the server. */
async function chosenKey(viewer) {
  const { chosen } = viewer.state;
  if (chosenFinding(viewer.state)) return chosen.key;
  const key = await storeText(viewer, { phrase: chosen.phrase });
  const { chart, chosen: now } = viewer.state;
  if (key && chart && now?.query === chosen.query) {
    const phrases = key.endsWith(".txt") ? { [key]: chosen.phrase, ...chart.phrases } : chart.phrases;
    viewer.set({ chosen: { ...now, key }, chart: new Chart({ ...chart, phrases }) });
  }
  return key;
}

export function answerVisit(viewer, question, value) {
  const seen = onScreen(viewer);
  // A visit that a corrected view put together has two leads, and either may hold the answer.
  const items = value === null ? seen.visit.leads : seen.visit.leads.slice(0, 1);
  decide(
    viewer,
    seen,
    items.map((item) => ({ item, question, value })),
  );
}

export async function addFinding(viewer, name) {
  const seen = onScreen(viewer);
  const key = await storeText(viewer, { finding: name });
  if (key) decide(viewer, seen, [{ item: seen.visit.leads[0], question: finding(key), value: "present" }]);
}

export function correctView(viewer, { item, view }) {
  const value = view === "frontal" ? "lateral" : "frontal";
  decide(viewer, onScreen(viewer), [{ item, question: { kind: "view" }, value }]);
}

/** Set the text of a visit's report editor, or close it with null. Each visit has its own. */
export function draft(viewer, item, text) {
  viewer.set({ drafts: new Map([...viewer.state.drafts, [item, text]]) });
}

/** The editor stays open, with its text, unless the text has reached the server. */
export async function saveReport(viewer) {
  const seen = onScreen(viewer);
  const [item] = seen.visit.leads;
  const key = await storeText(viewer, { report: viewer.state.drafts.get(item) });
  if (!key) return;
  decide(viewer, seen, [{ item, question: { kind: "report" }, value: key }]);
  draft(viewer, item, null);
}

/** The decisions that give an image these boxes. Training passes over a box around a finding that is absent. */
function boxing({ chart, visit }, item, key, boxes) {
  const isAbsent = chart.visitAnswer(visit, finding(key)) === "absent";
  return [
    { item, question: { kind: "box", subject: key }, value: boxes },
    ...(isAbsent ? [{ item: visit.leads[0], question: finding(key), value: "present" }] : []),
  ];
}

export async function addBox(viewer, { item }, box, keepOthers) {
  const seen = onScreen(viewer);
  // A box may be drawn on the prior too.
  seen.visit = seen.chart.visits.find(({ images }) => images.some((image) => image?.item === item));
  const key = await chosenKey(viewer);
  if (!key) return;
  // Another box may have been added meanwhile.
  const chart = viewer.state.chart?.holds(item) ? viewer.state.chart : seen.chart;
  const others = (keepOthers && chart.answer(item, { kind: "box", subject: key })) || [];
  decide(viewer, seen, boxing({ ...seen, chart }, item, key, [...others, box]));
  viewer.set({ drawing: keepOthers && Boolean(viewer.state.chosen), sketch: null });
}

export function removeBox(viewer, { item }, key, box) {
  const question = { kind: "box", subject: key };
  const value = viewer.state.chart.answer(item, question).filter((each) => each !== box);
  decide(viewer, onScreen(viewer), [{ item, question, value }]);
}

/** The same verdict again withdraws it. With `keepsBox`, the map's region also becomes the phrase's box. */
export async function judgeMap(viewer, right, keepsBox = false) {
  const [seen, hot] = [onScreen(viewer), hottest(viewer.state)];
  if (!hot) return;
  const { item, region } = hot;
  const isAgain = !keepsBox && verdictOf(viewer.state)?.onThisMap === right;
  const key = await chosenKey(viewer);
  if (!key) return;
  const verdict = { item, question: { kind: "map", subject: key }, value: isAgain ? null : { right, region } };
  decide(viewer, seen, [...(keepsBox ? boxing(seen, item, key, [region]) : []), verdict]);
}
