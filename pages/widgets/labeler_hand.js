// In a work queue the labeler asks the server for its rows itself, with no rerun of the page,
// and can skip, flag and comment.

const ASK_AGAIN_MS = 5000;

class Hand {
  constructor(labeler) {
    this.labeler = labeler;
    this.cards = new Map();
    this.skipped = new Set();
    this.isWaiting = true;
    this.field = element("input", { type: "text", maxLength: 2000 });
    this.form = element("form", { className: "note-form", hidden: true }, this.field);
    this.form.onsubmit = (event) => {
      event.preventDefault();
      this.sendNote();
    };
    // Leaving an empty field gives up; typed words wait there.
    this.field.onblur = () => (this.form.hidden ||= !this.field.value);
  }

  get keys() {
    return { s: () => this.skip(), f: () => this.openNote("flag"), n: () => this.openNote("comment") };
  }

  async refresh() {
    this.isStale = true;
    if (this.isAsking) return;
    const { labeler } = this;
    this.isAsking = true;
    while (this.isStale && labeler.hand === this && labeler.root.isConnected) {
      this.isStale = false;
      const answer = await labeler.outbox.post(labeler.data.source, [...this.cards.keys()]);
      if (labeler.hand !== this) return;
      if (answer) this.take(answer);
      this.isWaiting = !answer;
      this.isPaused &&= !this.isResuming;
      this.isResuming = false;
      labeler.draw();
    }
    this.isAsking = false;
    clearTimeout(this.retry);
    // Colleagues' leases lapse and connections come back, so an empty hand asks again.
    if (!labeler.rows.current && labeler.root.isConnected) this.retry = setTimeout(() => this.refresh(), ASK_AGAIN_MS);
  }

  take({ held, rows: cards, progress, readAt, safeSeconds }) {
    const { rows, outbox, data } = this.labeler;
    const known = new Map([...this.cards, ...cards.map((card) => [card.id, { ...card, readAt }])]);
    this.cards = new Map(held.filter((id) => known.has(id)).map((id) => [id, known.get(id)]));
    const newer = outbox.decisionsSince(readAt, data.dataset);
    rows.replaceOpen([...this.cards.values()].filter((card) => !this.skipped.has(card.id)), newer);
    this.summary = data.words.progress.replace(/{(\w+)}/g, (_, name) => progress[name].toLocaleString());
    // Past this time the items may be someone else's, so they are asked for anew before any key counts.
    clearTimeout(this.lapse);
    this.lapse = setTimeout(() => {
      this.isPaused = Boolean(rows.current);
      this.labeler.draw();
    }, 1000 * safeSeconds);
  }

  resume() {
    this.isResuming = true;
    this.refresh();
  }

  get notice() {
    const { words } = this.labeler.data;
    if (this.isPaused) return words.paused;
    return this.isWaiting || this.labeler.outbox.unsent.length ? words.waiting : null;
  }

  skip() {
    const { rows } = this.labeler;
    const row = rows.current;
    if (!row || this.isPaused) return;
    if (isAnswered(row)) return this.labeler.move(1);
    this.send(row, "skip", "");
    this.skipped.add(row.id);
    rows.all.splice(rows.cursor, 1);
    this.labeler.moved(true, this.labeler.data.words.skipped);
  }

  openNote(kind) {
    const { rows, data } = this.labeler;
    if (!rows.current || this.isPaused) return;
    this.about = { row: rows.current, kind };
    this.field.placeholder = this.field.ariaLabel = data.words[`${kind}Prompt`];
    this.field.required = kind === "comment";
    this.form.hidden = false;
    this.field.focus();
  }

  sendNote() {
    const { row, kind } = this.about;
    this.send(row, kind, this.field.value);
    this.closeNote();
    this.labeler.moved(false, this.labeler.data.words[`${kind}Done`]);
  }

  closeNote() {
    this.field.value = "";
    this.form.hidden = true;
    this.field.blur();
  }

  send(row, kind, text) {
    const { outbox, data } = this.labeler;
    outbox.send({ dataset: data.dataset, decisions: [], note: { item: row.item, question: row.questions[0], kind, text } });
  }
}
