// The corrections that the viewer makes. They go out through the outbox, and show at once.

import { fetchJson } from "../../../widgets/static/requests.js";
import { Chart, finding } from "./chart.js";
import { chosenBoxes, chosenFinding, hottest, placeOf, verdictOf, visitOf } from "./state.js";

function decide(viewer, decisions) {
  const { data, chart, undoable } = viewer.state;
  const reversed = decisions.map((each) => ({ ...each, value: chart?.answer(each.item, each.question) ?? null }));
  const id = viewer.outbox.send({ dataset: data.dataset, version: data.version, readAt: chart?.readAt, decisions });
  show(viewer, decisions, [...undoable, { undo: id, decisions: reversed, place: placeOf(viewer.state) }]);
}

export function undo(viewer) {
  const { data, undoable } = viewer.state;
  if (!undoable.length) return;
  const { place, ...message } = undoable.at(-1);
  viewer.outbox.send({ dataset: data.dataset, ...message });
  show(viewer, message.decisions, undoable.slice(0, -1));
  if (place.image !== placeOf(viewer.state).image) viewer.open(place.patient, place.image);
}

function show(viewer, decisions, undoable) {
  const { chart, isOutdated } = viewer.state;
  // These change the visits themselves, and a withdrawn answer may uncover an imported one.
  const outdates = decisions.some(
    ({ question, value }) => value === null || ["view", "report"].includes(question.kind),
  );
  // The model's replies may then be about other visits. The viewer reloads once this is saved.
  if (outdates && !viewer.opening) viewer.chartRequests.abort();
  viewer.set({ chart: chart?.withDecisions(decisions), isOutdated: isOutdated || outdates, undoable, problem: null });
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
  // A visit that a corrected view put together has two leads, and either may hold the answer.
  const { leads } = visitOf(viewer.state);
  decide(
    viewer,
    (value === null ? leads : leads.slice(0, 1)).map((item) => ({ item, question, value })),
  );
}

export async function addFinding(viewer, name) {
  const [item] = visitOf(viewer.state).leads;
  const key = await storeText(viewer, { finding: name });
  if (key) decide(viewer, [{ item, question: finding(key), value: "present" }]);
}

export function correctView(viewer, { item, view }) {
  decide(viewer, [{ item, question: { kind: "view" }, value: view === "frontal" ? "lateral" : "frontal" }]);
}

/** The editor stays open, with its text, unless the text has reached the server. */
export async function saveReport(viewer) {
  const { item, text } = viewer.state.editing;
  const key = await storeText(viewer, { report: text });
  if (!key) return;
  decide(viewer, [{ item, question: { kind: "report" }, value: key }]);
  viewer.set({ editing: null });
}

export async function addBox(viewer, { item }, box, keepOthers) {
  const [opened, visit] = [viewer.state.chart, visitOf(viewer.state)];
  const key = await chosenKey(viewer);
  if (!key) return;
  // Another box may have been added meanwhile, or another patient opened.
  const chart = viewer.state.chart?.holds(item) ? viewer.state.chart : opened;
  const question = { kind: "box", subject: key };
  const decisions = [{ item, question, value: [...((keepOthers && chart.answer(item, question)) || []), box] }];
  // Training passes over a box around a finding that is absent.
  if (chart.visitAnswer(visit, finding(key)) === "absent") {
    decisions.push({ item: visit.leads[0], question: finding(key), value: "present" });
  }
  decide(viewer, decisions);
  viewer.set({ drawing: keepOthers && Boolean(viewer.state.chosen), sketch: null });
}

export function clearBoxes(viewer) {
  const cleared = ({ image, key }) => ({ item: image.item, question: { kind: "box", subject: key }, value: [] });
  decide(viewer, chosenBoxes(viewer.state).map(cleared));
}

/** The same verdict again withdraws it. */
export async function judgeMap(viewer, right) {
  const { state } = viewer;
  const hot = !state.patch && !state.showsWeights && hottest(state);
  if (!hot) return;
  const value = verdictOf(state) === right ? null : { right, region: hot.region };
  const key = await chosenKey(viewer);
  if (key) decide(viewer, [{ item: hot.item, question: { kind: "map", subject: key }, value }]);
}
