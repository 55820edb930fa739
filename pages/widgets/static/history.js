// A person's actions, and the one undo. Widgets save their decisions through `record`.
//
// An entry has an `id`, a `dataset`, `words`, and `reversal`: the decisions that would take it back.
// This tab's own entries also have the widget's `place`, or else the address they were `madeAt`.

import { outboxFor } from "./outbox.js";

const DEPTH = 200;

export const here = () => location.pathname + location.search;

export const reversed = (decisions) =>
  decisions.map((each) => ({ ...each, value: each.previous ?? null, previous: each.value }));

/** Its events: "change", "ask", "recorded" with an `entry`, and "undone" with `entry`, `id` and `isShown`. */
export class History extends EventTarget {
  #widgets = new Set();

  constructor(outbox) {
    super();
    this.outbox = outbox;
    this.key = `medrounds-history:${outbox.scope}`;
    /** This tab's entries that have not been undone, oldest first. They outlast a reload. */
    this.entries = JSON.parse(sessionStorage.getItem(this.key) ?? "[]");
    outbox.addEventListener("refused", ({ entry }) => this.forget(entry.id));
  }

  /** What Z would undo. */
  get latest() {
    return this.entries.at(-1);
  }

  /**
   * Send `{dataset, decisions, version, readAt, ruling}` through the outbox, and return its id.
   * Without `words`, the server supplies them. `reversal` is needed if decisions lack `previous`.
   * `place` is whatever the widget needs to show the item again.
   */
  record(message, { words, place, reversal = reversed(message.decisions) } = {}) {
    const id = this.outbox.send(message);
    const entry = { id, dataset: message.dataset, ruling: Boolean(message.ruling), words, reversal, place };
    this.add(place ? entry : { ...entry, madeAt: here() });
    this.dispatchEvent(Object.assign(new Event("recorded"), { entry: this.latest }));
    return id;
  }

  add(entry) {
    this.#store([...this.entries.filter(({ id }) => id !== entry.id), entry]);
  }

  /** Take the server's words and address for one of this tab's entries. */
  describe({ id, words, address }) {
    this.#store(this.entries.map((each) => (each.id === id ? { ...each, words, address } : each)));
  }

  forget(id) {
    this.#store(this.entries.filter((each) => each.id !== id));
  }

  /** For as long as it lives, this widget is asked `canShow(entry)`, and then told `showUndone(entry)`. */
  showIn(widget) {
    this.#widgets.add(widget);
    widget.signal.addEventListener("abort", () => this.#widgets.delete(widget));
  }

  /** Whether the person would see the entry's item on this page, were it undone now. */
  isInSight(entry) {
    return Boolean(this.#widgetFor(entry)) || entry.madeAt === here();
  }

  /** What the Z key and every Undo button do. An entry that is out of sight is first put to the person. */
  undoLatest() {
    if (this.latest && this.isInSight(this.latest)) this.undo(this.latest);
    else this.dispatchEvent(new Event("ask"));
  }

  /** Undo an entry of this tab, or one that the server listed. */
  undo(given) {
    const own = this.entries.find(({ id }) => id === given.id);
    const entry = { ...given, ...own, words: given.words ?? own?.words, address: given.address ?? own?.address };
    const { dataset, ruling, reversal } = entry;
    const widget = this.#widgetFor(entry);
    const id = this.outbox.send({ dataset, ruling, undo: entry.id, decisions: widget ? reversal : [] });
    this.forget(entry.id);
    widget?.showUndone(entry);
    this.dispatchEvent(Object.assign(new Event("undone"), { entry, id, isShown: Boolean(widget) }));
  }

  #widgetFor(entry) {
    return [...this.#widgets].find((widget) => widget.root.checkVisibility() && widget.canShow(entry));
  }

  #store(entries) {
    this.entries = entries.slice(-DEPTH);
    sessionStorage.setItem(this.key, JSON.stringify(this.entries));
    this.dispatchEvent(new Event("change"));
  }
}

const histories = new Map();

/** The one history of this tab for a workspace and user, shared by all widgets. */
export function historyFor(scope) {
  if (!histories.has(scope)) histories.set(scope, new History(outboxFor(scope)));
  return histories.get(scope);
}
