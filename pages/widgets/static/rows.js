// The order of the labeler's rows, and the place in them. Nothing here touches the page.

// Rows below the cursor that a new ranking leaves alone, because the eye is already on them.
const PINNED_AHEAD = 1;
const KEPT_BEHIND = 60;

export const isAnswered = (row) => row.answers.some((answer) => answer !== null);

export class Rows {
  constructor() {
    this.all = [];
    this.cursor = 0;
    this.selected = new Set();
  }

  get current() {
    return this.all[this.cursor];
  }

  /** Take a new ranking. Rows up to the cursor, a selection or the pointer keep their places. */
  merge(incoming, newerDecisions, pointedAt) {
    const lastSelected = this.all.findLastIndex((row) => this.selected.has(row.id));
    const pointed = this.all.findIndex((row) => row.id === pointedAt);
    const pinned = this.all.slice(0, Math.max(this.cursor + PINNED_AHEAD, lastSelected, pointed) + 1);
    const fresh = new Map(incoming.map((row) => [row.id, structuredClone(row)]));
    for (const row of pinned) {
      if (fresh.has(row.id)) row.answers = fresh.get(row.id).answers;
      fresh.delete(row.id);
    }
    // The server may have chosen a row while it was open, and read its answer a moment later.
    const wasOpen = (row) =>
      !isAnswered(row) || newerDecisions.some(({ item, previous }) => item === row.item && previous === null);
    const unanswered = new Set([...fresh.values()].filter(wasOpen));
    this.all = [...pinned, ...fresh.values()];
    this.apply(newerDecisions);
    // The server offered these before it had heard that they were decided.
    this.all = this.all.filter((row) => !(unanswered.has(row) && isAnswered(row)));
  }

  /** Give the rows that kept their places the titles and notes that they have now. */
  reword(incoming) {
    const fresh = new Map(incoming.map(({ id, title, note }) => [id, { title, note }]));
    for (const row of this.all) Object.assign(row, fresh.get(row.id));
  }

  /** Make a work queue's `held` rows the open ones. Answered rows stay, to go back to. */
  replaceOpen(held, newerDecisions) {
    const wanted = new Set([...held.map((row) => row.id), ...newerDecisions.map((each) => each.item)]);
    const stays = (row, at) => isAnswered(row) || (at >= this.cursor && wanted.has(row.id));
    const behind = this.all.filter((row, at) => at < this.cursor && stays(row, at)).length;
    this.all = this.all.filter(stays);
    this.cursor = behind;
    const latest = new Map(newerDecisions.map((each) => [each.item, each.value]));
    for (const row of held) {
      if ((latest.get(row.item) ?? null) !== null) continue;
      // A row that looks answered here and is held again was undone by a reviewer.
      const at = this.all.findIndex((shown) => shown.id === row.id);
      if (at >= 0 && !isAnswered(this.all[at])) continue;
      if (at >= 0) this.all.splice(at, 1);
      if (at >= 0 && at < this.cursor) this.cursor -= 1;
      this.all.push(structuredClone(row));
    }
  }

  apply(decisions) {
    for (const decision of decisions) {
      const row = this.all[this.indexOf(decision)];
      if (row) row.answers[row.questions.indexOf(decision.question)] = decision.value;
    }
  }

  indexOf({ item, question }) {
    return this.all.findIndex((row) => row.item === item && row.questions.includes(question));
  }

  moveTo(index) {
    this.cursor = Math.max(0, Math.min(index, this.all.length));
  }

  /** Step past what was just decided, and past anything decided ahead of the cursor. */
  advance(decided) {
    const isDone = (row) => decided.includes(row) || (row.decidedHere && isAnswered(row));
    while (this.current && isDone(this.current)) this.cursor += 1;
    for (const row of decided) row.decidedHere = true;
  }

  forgetOldRows() {
    const surplus = Math.max(0, this.cursor - KEPT_BEHIND);
    this.all.splice(0, surplus);
    this.cursor -= surplus;
  }
}
