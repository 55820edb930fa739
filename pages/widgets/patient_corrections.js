// The half of the patient viewer that makes corrections. They go out through the outbox.

class Corrections {
  decide(decisions) {
    const { dataset, version } = this.data;
    const reversed = decisions.map((each) => ({ ...each, value: this.chart?.answers[each.item]?.[each.question] ?? null }));
    this.undoable.push({ undo: this.outbox.send({ dataset, version, readAt: this.chart?.readAt, decisions }), decisions: reversed, place: this.place() });
    this.decided(decisions);
  }

  undo() {
    const last = this.undoable.pop();
    if (!last) return;
    const { place, ...message } = last;
    this.outbox.send({ dataset: this.data.dataset, ...message });
    this.decided(message.decisions);
    if (place.image !== this.place().image) this.open(place.patient, place.image);
  }

  decided(decisions) {
    this.chart?.apply(decisions);
    // These change the visits themselves, and a withdrawn answer may uncover an imported one.
    this.stale ||= decisions.some(({ question, value }) => value === null || question === "view" || question === "report");
    this.problem = null;
    this.draw();
  }

  /** Text goes to the server first, and the decision carries only its key. */
  async keyOf(text) {
    const { key, error } = await fetchJson(`${this.base}/texts`, text, this.words.offline);
    if (error) this.complain(error);
    return key;
  }

  answer(question, value) {
    // A visit that a corrected view put together has two leads, and either may hold the answer.
    const leads = value === null ? this.visit.leads : this.visit.leads.slice(0, 1);
    this.decide(leads.map((item) => ({ item, question, value })));
  }

  async addFinding(finding) {
    const [item] = this.visit.leads;
    const key = await this.keyOf({ finding });
    if (key) this.decide([{ item, question: `finding:${key}`, value: "present" }]);
  }

  correctView({ item, view }) {
    this.decide([{ item, question: "view", value: view === "frontal" ? "lateral" : "frontal" }]);
  }

  async correctReport(item, report) {
    const key = await this.keyOf({ report });
    if (key) this.decide([{ item, question: "report", value: key }]);
    return Boolean(key);
  }

  /** The chosen phrase's key. A finding's is its name, so it needs no word from the server. */
  async chosenKey() {
    const { chosen, chart } = this;
    if (chosen.key && !chosen.key.endsWith(".txt")) return chosen.key;
    chosen.key = await this.keyOf({ phrase: chosen.phrase });
    if (chosen.key?.endsWith(".txt")) chart.phrases[chosen.key] ??= chosen.phrase;
    return chosen.key;
  }

  async addBox({ item }, box, keepOthers) {
    const { chart, visit } = this;
    const key = await this.chosenKey();
    if (!key) return;
    const question = `box:${key}`;
    Object.assign(this, { drawing: keepOthers, sketch: null });
    const decisions = [{ item, question, value: [...((keepOthers && chart.answers[item][question]) || []), box] }];
    // Training passes over a box around a finding that is absent.
    const finding = `finding:${key}`;
    if (chart.said(visit, finding) === "absent") decisions.push({ item: visit.leads[0], question: finding, value: "present" });
    this.decide(decisions);
  }

  /** While drawing, the arrow keys shape a box on the first view on show. Returns whether they did. */
  drawByKey({ key, shiftKey }) {
    const step = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[key];
    const image = this.shownViews().map((view) => this.visit.images[view]).find(Boolean);
    const box = this.sketch?.image === image && this.sketch?.box;
    if (key === "Enter" && box) this.addBox(image, box, shiftKey);
    if (!step || !image) return key === "Enter" && Boolean(box);
    const next = box || [0.4, 0.4, 0.2, 0.2].map((share, at) => Math.round(share * image.size[at % 2]));
    image.size.forEach((side, axis) => {
      const unit = Math.ceil(side / 50);
      if (shiftKey) next[axis + 2] = clamp(next[axis + 2] + unit * step[axis], unit, side - next[axis]);
      else next[axis] = clamp(next[axis] + unit * step[axis], 0, side - next[axis + 2]);
    });
    this.sketch = { image, box: next };
    this.draw();
    return true;
  }

  boxedImages() {
    return this.chart.boxed(this.visit).filter(({ key }) => key === this.chosen.key);
  }

  clearBoxes() {
    this.decide(this.boxedImages().map(({ image, key }) => ({ item: image.item, question: `box:${key}`, value: [] })));
  }

  /** A verdict is about the view in which the map is hottest, of those on show. */
  hottest() {
    const shown = this.shownViews().filter((view) => this.visit.images[view] && this.map?.visits[this.at][view]);
    const [view] = shown.sort((a, b) => this.map.visits[this.at][b].peak - this.map.visits[this.at][a].peak);
    return view === undefined ? null : { item: this.visit.images[view].item, region: this.map.visits[this.at][view].region };
  }

  verdict() {
    return this.chart.answers[this.hottest()?.item]?.[`map:${this.chosen.key}`];
  }

  async judgeMap(right) {
    const hot = !this.patch && !this.showsWeights && this.hottest();
    const again = hot && this.verdict()?.right === right;
    const key = hot && (await this.chosenKey());
    if (key) this.decide([{ item: hot.item, question: `map:${key}`, value: again ? null : { right, region: hot.region } }]);
  }
}
