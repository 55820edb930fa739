// In a work queue the labeler asks the server for its rows itself, with no rerun of the page,
// and can skip, flag and comment.

import { unlessAborted } from "./requests.js";
import { isAnswered } from "./rows.js";

const ASK_AGAIN_MS = 5000;

export class WorkQueue {
  /** The rows of the items that the user holds, by id. */
  held = new Map();
  skipped = new Set();
  keys = { s: () => this.skip(), f: () => this.openNote("flag"), n: () => this.openNote("comment") };

  /** `signal` is aborted when the labeler leaves this queue. */
  constructor(labeler, signal) {
    Object.assign(this, { labeler, signal });
    signal.addEventListener("abort", () => [this.retry, this.lapse].forEach(clearTimeout));
  }

  /** Claim items. Claims change the server's state, so they go one at a time, and the last is never dropped. */
  async refresh() {
    const { labeler, signal } = this;
    this.isDue = true;
    if (this.isAsking) return;
    this.isAsking = true;
    while (this.isDue) {
      this.isDue = false;
      const isAllSaved = !labeler.outbox.unsent.length;
      const { wanted } = labeler.state;
      const claim = labeler.outbox.post(labeler.state.data.source, [...this.held.keys()], signal);
      const reply = await unlessAborted(claim, signal);
      if (reply) this.take(reply);
      if (reply && wanted && isAllSaved) this.showWanted(wanted);
      const { progress, isPaused } = labeler.state;
      labeler.set({ isWaiting: !reply, progress: reply?.progress ?? progress, isPaused: isPaused && !this.isResuming });
      this.isResuming = false;
    }
    this.isAsking = false;
    clearTimeout(this.retry);
    // Colleagues' leases lapse and connections come back, so a labeler with no rows asks again.
    if (!labeler.state.rows.current || labeler.state.wanted)
      this.retry = setTimeout(() => this.refresh(), ASK_AGAIN_MS);
  }

  take({ held, rows: fresh, readAt, safeSeconds }) {
    const { labeler } = this;
    const { rows, data } = labeler.state;
    const known = new Map([...this.held, ...fresh.map((row) => [row.id, { ...row, readAt }])]);
    this.held = new Map(held.filter((id) => known.has(id)).map((id) => [id, known.get(id)]));
    const open = [...this.held.values()].filter((row) => !this.skipped.has(row.id));
    rows.replaceOpen(open, labeler.outbox.decisionsSince(readAt, data.dataset));
    // Past this time the items may be someone else's, so they are asked for anew before any key counts.
    clearTimeout(this.lapse);
    this.lapse = setTimeout(() => labeler.set({ isPaused: Boolean(rows.current) }), 1000 * safeSeconds);
  }

  /** Put the item whose answer was undone under the cursor. */
  showWanted(item) {
    const { rows, wanted } = this.labeler.state;
    if (item !== wanted) return;
    const at = rows.all.findIndex((row) => row.item === item);
    if (at > rows.cursor) rows.all.splice(rows.cursor, 0, ...rows.all.splice(at, 1));
    this.labeler.set({ wanted: null });
  }

  resume() {
    this.isResuming = true;
    this.refresh();
  }

  skip() {
    const { rows, data, isPaused, wanted } = this.labeler.state;
    const row = rows.current;
    if (!row || isPaused || wanted) return;
    if (isAnswered(row)) return this.labeler.move(1);
    this.send(row, "skip", "");
    this.skipped.add(row.id);
    rows.all.splice(rows.cursor, 1);
    this.labeler.moved(true, { message: data.words.skipped });
  }

  openNote(kind) {
    const { rows, isPaused, wanted } = this.labeler.state;
    if (!rows.current || isPaused || wanted) return;
    this.labeler.set({ note: { row: rows.current, kind } });
    this.labeler.root.querySelector(".note-form input").focus();
  }

  sendNote(text) {
    const { note, data } = this.labeler.state;
    this.send(note.row, note.kind, text);
    this.labeler.moved(false, { note: null, typing: false, message: data.words[`${note.kind}Done`] });
  }

  closeNote() {
    this.labeler.set({ note: null, typing: false });
  }

  send({ item, questions }, kind, text) {
    const { outbox, state } = this.labeler;
    outbox.send({ dataset: state.data.dataset, decisions: [], note: { item, question: questions[0], kind, text } });
  }
}
