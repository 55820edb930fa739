// The labeler moves on in the browser at once; the outbox delivers the decision behind it.

import { historyFor, reversed } from "./history.js";
import { labelerView, valuesOf } from "./labeler_view.js";
import { Latest } from "./requests.js";
import { isAnswered, Rows } from "./rows.js";
import { format, isTyping, Widget } from "./widget.js";
import { WorkQueue } from "./work_queue.js";

const RERUN_GAP_MS = 120;
const TITLE_CHARACTERS = 40;
const STEPS = { arrowdown: 1, j: 1, arrowup: -1, k: -1 };

/** What a row is called in the history: its name, or else its title. */
function nameOf({ name, title }) {
  const text = name || title;
  return text.length > TITLE_CHARACTERS ? `${text.slice(0, TITLE_CHARACTERS)}…` : text;
}

class Labeler extends Widget {
  queueSignals = new Latest(this.signal);
  lastRerun = 0;

  constructor(parent, { scope }) {
    super(parent);
    this.history = historyFor(scope);
    this.outbox = this.history.outbox;
    this.history.showIn(this);
    this.listen(this.history, "change", () => this.set());
    this.listen(document, "keydown", (event) => this.onKey(event), { capture: true });
    this.listen(document, "focusin", (event) => this.set({ typing: isTyping(event) }));
    this.listen(document, "focusout", () => this.set({ typing: false }));
    this.listen(this.outbox, "saved", () => this.rerunSoon());
    this.listen(this.outbox, "refused", ({ entry }) => this.onRefused(entry));
  }

  update(data) {
    const isNewQueue = data.queue !== this.state.data?.queue;
    const state = isNewQueue ? this.start(data) : this.state;
    if (!data.source) {
      const newer = this.outbox.decisionsSince(data.readAt, data.dataset, data.ruling);
      state.rows.merge(
        data.rows.map((row) => ({ ...row, readAt: data.readAt })),
        newer,
        this.pointedAt,
      );
      state.rows.reword([...data.updates, ...data.rows]);
    }
    this.set({ ...state, data, opening: data.opening.length ? data.opening : state.opening });
    if (this.isAhead && this.told !== state.rows.current.item) this.rerunSoon();
    // Decisions from before a refresh may have been saved while this page was being made.
    if (isNewQueue && (data.source || this.outbox.saved.at(-1)?.savedAt >= data.readAt)) this.rerunSoon();
  }

  /** Leave the queue on show, and return the first state of a new one. */
  start(data) {
    const signal = this.queueSignals.next();
    this.workQueue = data.source ? new WorkQueue(this, signal) : null;
    this.told = null;
    const ofWorkQueue = { isWaiting: true, isPaused: false, wanted: null, progress: null, note: null };
    return { rows: new Rows(), opening: [], isReopened: false, message: null, ...ofWorkQueue };
  }

  get isAhead() {
    const { data, rows } = this.state;
    return Boolean(data?.follow && rows.current) && rows.current.item !== data.followed;
  }

  view(state) {
    return labelerView(state, this);
  }

  get list() {
    return this.root.querySelector(".rows");
  }

  onKey(event) {
    if (event.key === "Escape" && !event.isComposing) {
      this.set({ showsHelp: false });
      this.workQueue?.closeNote();
      document.activeElement?.blur();
    }
    if (isTyping(event) || event.altKey || !this.root.checkVisibility()) return;
    const key = event.key.toLowerCase();
    if ((event.ctrlKey || event.metaKey) && key !== "z") return;
    if (this.state.isPaused) return this.workQueue.resume();
    const choice = this.state.data.choices[Number(key) - 1];
    const other = {
      x: () => this.toggle(this.state.rows.current),
      a: () => this.selectShown(),
      escape: () => this.select([]),
      "?": () => this.toggleHelp(),
      ...this.workQueue?.keys,
    }[key];
    if (!choice && !STEPS[key] && !other) return;
    event.preventDefault();
    this.pointedAt = undefined;
    if (STEPS[key]) return this.move(STEPS[key]);
    // A held key must not label a whole list unseen.
    if (event.repeat) return;
    if (choice) this.decide(Number(key) - 1);
    else other();
  }

  toggleHelp() {
    this.set({ showsHelp: !this.state.showsHelp });
  }

  /** Give the choice with this index to the `clicked` row, or else the selection, or else the current row. */
  decide(choice, clicked) {
    const { rows, data, opening, isReopened, isPaused, wanted } = this.state;
    if (isPaused) return this.workQueue.resume();
    const selection = rows.all.filter((row) => rows.selected.has(row.id));
    const targets = clicked ? [clicked] : selection.length ? selection : [rows.current].filter(Boolean);
    const isOffered = targets.length > 0 && targets.every((row) => valuesOf(data.choices, choice, row));
    if (data.readOnly || wanted || !isOffered) return;
    const decisions = targets.flatMap((row) =>
      row.questions.map((question, at) => ({
        item: row.item,
        question,
        value: valuesOf(data.choices, choice, row)[at],
        previous: row.answers[at],
      })),
    );
    const { dataset, version, ruling, source, words } = data;
    const readAt = Math.min(...targets.map((row) => row.readAt));
    const subject = targets.length > 1 ? format(words.several, { count: targets.length }) : nameOf(targets[0]);
    // The opening goes with the first decision, and again once that has been undone.
    const opens = data.opening.length > 0 || isReopened;
    this.history.record(
      { dataset, version, ruling, readAt, decisions: [...(opens ? opening : []), ...decisions] },
      { words: `${subject} → ${data.choices[choice].label}`, place: { source, opens } },
    );
    rows.apply(decisions);
    rows.advance(targets);
    if (!clicked) rows.selected.clear();
    this.moved(!clicked, { isReopened: false });
  }

  /** The index of the row that shows this history entry's item, or -1. */
  rowOf({ dataset, ruling, reversal }) {
    const { rows, data } = this.state;
    if (dataset !== data.dataset || ruling !== data.ruling) return -1;
    // Beside a labeler that is followed, a pane shows everything about the item.
    const shows = (row, { item, question }) =>
      item === row.item && (row.questions.includes(question) || (data.follow && item));
    return rows.all.findIndex((row) => reversal.some((decision) => shows(row, decision)));
  }

  canShow(entry) {
    return this.rowOf(entry) >= 0 || Boolean(this.workQueue && entry.place?.source === this.state.data.source);
  }

  showUndone(entry) {
    const { rows } = this.state;
    const at = this.rowOf(entry);
    rows.apply(entry.reversal);
    if (at >= 0) rows.moveTo(at);
    // After a reload a work queue has to fetch the card again. No key counts until it has.
    const wanted = at < 0 ? entry.reversal[0].item : null;
    this.moved(true, { wanted, isReopened: Boolean(entry.place?.opens) });
  }

  onRefused(entry) {
    const { rows, data } = this.state;
    if (entry.dataset === data.dataset) rows.apply(reversed(entry.decisions));
    this.set();
  }

  move(step) {
    const { rows } = this.state;
    // In a work queue an open item is answered or skipped, never left behind while still held.
    if (this.workQueue && step > 0 && !(rows.current && isAnswered(rows.current))) return;
    rows.moveTo(Math.min(rows.cursor + step, rows.all.length - (this.workQueue ? 0 : 1)));
    this.moved(true);
  }

  moveTo(row) {
    const { rows } = this.state;
    rows.moveTo(rows.all.indexOf(row));
    this.moved(false);
  }

  /** Draw the new place. The list scrolls only for the keyboard: under a mouse, nothing may shift. */
  moved(scroll, changes = {}) {
    if (scroll) this.state.rows.forgetOldRows();
    this.set({ message: null, ...changes });
    const node = this.list.querySelector("[aria-current=true]");
    if (scroll && node) this.list.scrollTop = (node.previousElementSibling ?? node).offsetTop;
    if (this.state.data.follow) this.rerunSoon();
  }

  toggle(row) {
    const { rows, data } = this.state;
    if (!row || data.layout !== "list") return;
    if (!rows.selected.delete(row.id)) rows.selected.add(row.id);
    this.set();
  }

  selectShown() {
    const { rows, data } = this.state;
    if (data.layout !== "list") return;
    const view = this.list.getBoundingClientRect();
    const isInView = ({ top, bottom }) => top >= view.top - 2 && bottom <= view.bottom + 2;
    const nodes = this.list.children;
    this.select(rows.all.filter((row, at) => !isAnswered(row) && isInView(nodes[at].getBoundingClientRect())));
  }

  select(chosen) {
    this.state.rows.selected = new Set(chosen.map((row) => row.id));
    this.set();
  }

  /** Ask for a new ranking: at once, but not more often than the page can answer. */
  rerunSoon() {
    if (this.workQueue) return this.workQueue.refresh();
    const wait = Math.max(0, this.lastRerun + RERUN_GAP_MS - Date.now());
    this.rerunTimer ??= setTimeout(() => {
      const { rows, data } = this.state;
      this.rerunTimer = null;
      this.lastRerun = Date.now();
      this.told = rows.current?.item;
      this.tellPython("place", { queue: data.queue, item: this.told, at: this.lastRerun });
    }, wait);
  }
}

export default Labeler.mount();
