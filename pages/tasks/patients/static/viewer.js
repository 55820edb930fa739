// The patient viewer. Moving, zooming and windowing happen here; only the model is asked over HTTP.

import { historyFor } from "../../../widgets/static/history.js";
import { fetchJson, Latest, unlessAborted } from "../../../widgets/static/requests.js";
import { Widget } from "../../../widgets/static/widget.js";
import { Chart } from "./chart.js";
import { show } from "./corrections.js";
import { adjusted, clamp, WHOLE_IMAGE } from "./geometry.js";
import { onKey } from "./keys.js";
import { viewerView } from "./layout.js";
import {
  canMap,
  chosenFinding,
  FIRST_STATE,
  findingNames,
  mapQuery,
  neededRequests,
  placeOf,
  requestKey,
} from "./state.js";

const PLACE_DELAY_MS = 700;
const HOVER_DELAY_MS = 60;
const FLICKER_MS = 100;
const RETRY_MS = 1000;
const ASK_AGAIN_MS = 2500;

const choiceOf = (name) => (name ? { query: { phrase: name }, phrase: name, key: name } : null);

/** The model's replies about one chart. Each request is sent once, and all end with `signal`. */
class Insights extends Map {
  constructor(url, signal, offline) {
    super();
    Object.assign(this, { url, signal, offline });
  }

  ask(name, body) {
    const { url, signal, offline } = this;
    const key = requestKey(name, body);
    if (!this.has(key)) {
      this.set(key, fetchJson(`${url}/${name}`, { body, signal, offline }));
      this.get(key).then(({ isTemporary }) => isTemporary && setTimeout(() => this.delete(key), RETRY_MS));
    }
    return unlessAborted(this.get(key), signal);
  }
}

class PatientViewer extends Widget {
  state = FIRST_STATE;
  /** A reply is stale, and dropped, once another chart has been opened, or another phrase or patch chosen. */
  chartRequests = new Latest(this.signal);
  mapRequests = new Latest(this.signal);
  patchRequests = new Latest(this.signal);
  resizes = new ResizeObserver(([{ contentRect }]) => {
    if (contentRect.width !== this.state.timelineWidth) this.set({ timelineWidth: contentRect.width });
  });
  measureTimeline = (node) => (node ? this.resizes.observe(node) : this.resizes.disconnect());

  constructor(parent, { scope, dataset }) {
    super(parent);
    const history = historyFor(scope);
    Object.assign(this, { history, outbox: history.outbox, url: `/api/patients/${dataset}` });
    history.showIn(this);
    this.listen(document, "keydown", (event) => onKey(this, event), { capture: true });
    this.listen(this.outbox, "saved", () => this.onSaved());
    this.listen(this.outbox, "refused", () => this.reload());
    this.listen(window, "popstate", () => this.followAddress());
  }

  /** Back and Forward change the address while this page stays. */
  followAddress() {
    const { dataset, patient, image, finding } = Object.fromEntries(new URL(location).searchParams);
    if (!patient || Number(dataset) !== this.state.data.dataset) return;
    clearTimeout(this.rerunTimer);
    this.rerunTimer = null;
    this.set({ chosen: choiceOf(finding), map: null });
    this.open(patient, image);
  }

  update(data) {
    const { data: before, handle } = this.state;
    const handles = data.patients.map(([each]) => each);
    this.set(before ? { data } : { data, chosen: choiceOf(data.place.finding ?? data.orderedFor) });
    const [first] = data.patients;
    if (!before) return data.place.patient ? this.open(data.place.patient, data.place.image) : this.openListed(first);
    const isNewOrder = data.order && data.order !== before.order;
    if (isNewOrder && data.orderedFor) this.set({ chosen: choiceOf(data.orderedFor), map: null });
    const isNewList =
      String(handles) !== String(before.patients.map(([each]) => each)) || data.summary !== before.summary;
    if (first && (isNewOrder || (isNewList && !handles.includes(handle)))) this.openListed(first);
    else if (data.version !== before.version) this.reload();
    else if (this.isAhead && !this.opening && !this.rerunTimer && this.told !== placeOf(this.state).image)
      this.rememberPlace();
  }

  view(state) {
    return viewerView(state, this);
  }

  /** Also asks the model for whatever the new state shows. */
  set(changes) {
    super.set(changes);
    for (const [name, body] of Object.entries(neededRequests(this.state))) {
      const key = requestKey(name, body);
      if (this.insights.has(key)) continue;
      this.insights.ask(name, body).then((reply) => this.set({ replies: { ...this.state.replies, [key]: reply } }));
    }
  }

  /** Show a patient, at the visit that holds `image`, or else the latest. A reload keeps the zoom and the phrase. */
  async open(handle, image = null, isReload = false) {
    const { dataset, words } = this.state.data;
    const [url, signal] = [`${this.url}/charts/${handle}`, this.chartRequests.next()];
    this.opening = [handle, image, isReload];
    this.mapRequests.abort();
    this.set({ handle, isOutdated: this.state.isOutdated && this.outbox.unsent.length > 0 });
    const sent = handle ? await fetchJson(url, { signal, offline: words.offline }) : { error: words.nobody };
    this.opening = null;
    this.insights = new Insights(url, signal, words.offline);
    const fresh = {
      chart: null,
      overview: null,
      map: null,
      patch: null,
      replies: {},
      drawing: false,
      problem: sent.error,
    };
    if (sent.error) return this.set(fresh);

    const newer = this.outbox
      .decisionsSince(sent.readAt, dataset)
      .filter(({ item }) => Object.hasOwn(sent.answers, item));
    // The labeler's questions are stored texts, which only the server can read.
    const readable = newer.filter(({ question }) => question.kind);
    const isOutdated = this.state.isOutdated || readable.length < newer.length;
    const chart = new Chart({ ...sent, handle }).withDecisions(readable);
    const asked = chart.visits.findIndex((visit) => visit.images.some((each) => each && each.handle === image));
    const at =
      asked >= 0
        ? asked
        : Math.max(
            0,
            chart.visits.findLastIndex((visit) => visit.step !== null),
          );
    let { look, chosen } = this.state;
    if (!isReload) look = adjusted(look, WHOLE_IMAGE);
    // A report's words belong to that patient. A finding stays chosen from one patient to the next.
    if (!isReload && chosen?.query.source) chosen = choiceOf(chosenFinding(this.state));
    this.go(at, chart.before(at), { ...fresh, chart, isOutdated, look, chosen });

    if (isOutdated) return this.outbox.unsent.length || this.reload();
    if (this.state.data.version !== null) {
      const overview = await this.insights.ask("overview", {});
      this.set(overview.error ? { problem: overview.error } : { overview });
    }
    if (this.state.chosen) this.choose(this.state.chosen.query);
  }

  /** Whatever was saved may have taught the map. */
  onSaved() {
    if (this.outbox.unsent.length || !this.state.chart) return;
    if (this.state.isOutdated) return this.reload();
    this.set({ saves: this.state.saves + 1, tested: false });
    if (this.state.chosen && !this.opening) this.fetchMap(this.state.chosen.query);
  }

  canShow({ dataset, place }) {
    return dataset === this.state.data.dataset && Boolean(place?.patient);
  }

  showUndone({ reversal, place }) {
    show(this, reversal);
    if (place.image !== placeOf(this.state).image) this.open(place.patient, place.image);
  }

  get isAhead() {
    const { chart, data } = this.state;
    return Boolean(chart) && (Boolean(this.opening) || placeOf(this.state).image !== data.followed);
  }

  reload() {
    this.open(...(this.opening ?? [this.state.handle, placeOf(this.state).image, true]));
  }

  stepPatient(by) {
    const handles = this.state.data.patients.map(([handle]) => handle);
    const next = this.state.data.patients[handles.indexOf(this.state.handle) + by];
    if (next) this.openListed(next);
  }

  /** Show the patient of a row of the list, at the image for which they were put there. */
  openListed([handle, , , image] = []) {
    this.open(handle, image);
  }

  go(at, prior = this.state.chart.before(at), changes = {}) {
    const chart = changes.chart ?? this.state.chart;
    const first = chart.notable(chart.visits[at]);
    this.set({ at, first, prior: prior === at ? null : prior, patch: null, tested: false, ...changes });
    this.rememberPlace();
    for (const near of [at - 2, at - 1, at + 1]) {
      for (const image of this.state.chart.visits[near]?.images ?? []) if (image) new Image().src = image.url;
    }
  }

  stepVisit(by, movesPrior) {
    const { chart, at, prior } = this.state;
    const last = chart.visits.length - 1;
    if (movesPrior) this.go(at, clamp((prior ?? at) + by, 0, last));
    else this.go(clamp(at + by, 0, last));
  }

  /** The address follows at once. Streamlit is told once the user has settled, since that reruns it. */
  rememberPlace() {
    const [url, place] = [new URL(location), placeOf(this.state)];
    for (const [name, value] of Object.entries(place)) {
      if (value) url.searchParams.set(name, value);
      else url.searchParams.delete(name);
    }
    if (this.root.isConnected) history.replaceState(history.state, "", url);
    clearTimeout(this.rerunTimer);
    this.rerunTimer = setTimeout(() => {
      this.rerunTimer = null;
      this.told = place.image;
      this.tellPython("place", { ...place, time: Date.now() });
    }, PLACE_DELAY_MS);
  }

  /** A map is fetched while the pointer rests on its word, so the click finds it ready. */
  prefetchMap(query) {
    clearTimeout(this.hovering);
    const fetchMap = () => canMap(this.state) && this.insights.ask("map", mapQuery(this.state, query));
    this.hovering = setTimeout(fetchMap, HOVER_DELAY_MS);
  }

  /** Show the map of `{phrase}`, or of `{source}`: a report with the first and last of some words in it. */
  async choose(query) {
    const { chart } = this.state;
    this.mapRequests.abort();
    this.patchRequests.abort();
    const [report, first, last] = query.source ?? [];
    const words = query.source && chart.visits.find((visit) => visit.report === report)?.words.slice(first, last + 1);
    const phrase = query.phrase ?? words?.map(({ text }) => text).join(" ") ?? this.state.chosen.phrase;
    const chosen = { query, phrase, key: findingNames(this.state).includes(phrase) ? phrase : null };
    const waiting = { chosen, map: null, patch: null, showsWeights: false, tested: false, problem: null };
    if (!canMap(this.state)) return this.set(waiting);
    // Not drawn yet: a map that comes at once replaces the last one without a flicker.
    this.state = { ...this.state, ...waiting };
    const slow = setTimeout(() => this.set(), FLICKER_MS);
    await this.fetchMap(query);
    clearTimeout(slow);
  }

  /** The map on show, if any, stays until this one has come. */
  async fetchMap(query) {
    if (!canMap(this.state)) return;
    const [signal, asked] = [this.mapRequests.next(), mapQuery(this.state, query)];
    const map = await unlessAborted(this.insights.ask("map", asked), signal);
    if (map.isTemporary) setTimeout(() => signal.aborted || this.fetchMap(query), ASK_AGAIN_MS);
    if (map.error) return this.complain(map.error);
    // A colleague's correction of a view has regrouped the visits.
    if (map.visits.length !== this.state.chart.visits.length) return this.reload();
    this.set({ map: { ...map, query: asked }, chosen: { query, phrase: map.phrase, key: map.key }, problem: null });
    this.rememberPlace();
  }

  async showPatch(at, view, [x, y]) {
    if (!this.state.overview) return;
    const reply = await unlessAborted(this.insights.ask("patch", { visit: at, view, x, y }), this.patchRequests.next());
    if (reply.error) return this.complain(reply.error);
    const changes = { patch: { ...reply, view }, problem: null };
    if (at === this.state.at) this.set(changes);
    else this.go(at, undefined, changes);
  }

  complain(problem) {
    this.set({ problem, patch: null, showsWeights: false });
  }

  /** Close the topmost of: drawing, a patch's words, the weights, a filled view, the comparison, the map. */
  close() {
    const top = ["drawing", "patch", "showsWeights", "filling", "compares"].find((name) => this.state[name]);
    if (!top) this.mapRequests.abort();
    this.set({ problem: null, ...(top ? { [top]: FIRST_STATE[top] } : { chosen: null, map: null }) });
    this.rememberPlace();
  }

  toggle(name, changes = {}) {
    this.set({ [name]: !this.state[name], ...changes });
  }

  /** Let a pane fill the view, by default the current image's, or bring the others back. */
  toggleFilling(pane = { role: "current", view: 0 }) {
    this.set({ filling: this.state.filling ? null : pane });
  }

  toggleDrawing() {
    if (this.state.chosen) this.toggle("drawing", { patch: null, showsWeights: false, sketch: null });
    else this.complain(this.state.data.words.drawNeeds);
  }

  toggleLateral() {
    this.toggle("noLateral", { tested: false });
    this.choose(this.state.chosen.query);
  }

  nextViews() {
    const all = Object.keys(this.state.data.words.views);
    this.set({ views: all[(all.indexOf(this.state.views) + 1) % all.length] });
  }

  adjust(changes) {
    this.set({ look: adjusted(this.state.look, changes) });
  }
}

export default PatientViewer.mount();
