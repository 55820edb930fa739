// The corner of every page: whether all is saved, what the latest action did, and the history.

import { freeKeysAfterChoice, guardClick } from "./clicks.js";
import { here, historyFor } from "./history.js";
import { go, keepPlaces } from "./places.js";
import { fetchJson, Latest } from "./requests.js";
import { statusView } from "./status_view.js";
import { translateStreamlit } from "./streamlit_words.js";
import { isTyping, Widget } from "./widget.js";

const REPORT_MS = 8000;
const MODIFIERS = ["Control", "Meta", "Shift"];
const LOST = ["PINGING_SERVER", "DISCONNECTED_FOREVER"];

/** The ids of the reports from Python that were shown. Streamlit may mount the widget again. */
const heard = new Set();

class OutboxStatus extends Widget {
  /** By the id of an unsent entry, what to do once it is saved. */
  afterSave = new Map();
  listings = new Latest(this.signal);

  constructor(parent, { scope, taskPages, streamlitWords }) {
    super(parent);
    this.history = historyFor(scope);
    this.outbox = this.history.outbox;
    this.listen(this.outbox, "change", () => this.set());
    this.listen(this.outbox, "saved", () => this.onSaved());
    this.listen(this.outbox, "refused", ({ reason }) => this.refuse(`${this.state.data.words.refused} ${reason}`));
    this.listen(this.history, "recorded", ({ entry }) => this.onRecorded(entry));
    this.listen(this.history, "undone", (event) => this.onUndone(event));
    this.listen(this.history, "ask", () => this.ask());
    this.listen(window, "keydown", (event) => this.onKey(event));
    this.listen(window, "click", guardClick, { capture: true });
    this.listen(window, "click", (event) => keepPlaces(event, scope, taskPages), { capture: true });
    this.listen(window, "pointerup", freeKeysAfterChoice, { capture: true });
    translateStreamlit(streamlitWords, this.signal);
    this.listen(window, "pointerdown", (event) => event.composedPath().includes(this.root) || this.close());
    const app = document.querySelector("[data-testid=stApp]");
    const observer = new MutationObserver(() =>
      this.set({ isOffline: LOST.includes(app.dataset.testConnectionState) }),
    );
    observer.observe(app, { attributeFilter: ["data-test-connection-state"] });
    this.signal.addEventListener("abort", () => observer.disconnect());
  }

  update(data) {
    if (document.documentElement.lang !== data.language) document.documentElement.lang = data.language;
    this.set({ data });
    const { report } = data;
    if (!report || heard.has(report.id)) return;
    heard.add(report.id);
    if (report.isRefusal) return this.refuse(report.words);
    if (report.entry) this.history.add({ ...report.entry, madeAt: here() });
    this.report(report);
  }

  view(state) {
    return statusView(state, this);
  }

  onKey(event) {
    if (event.key === "Escape") return this.close();
    // A browser's autofill sends key events with no key.
    if (!event.key || MODIFIERS.includes(event.key)) return;
    if (event.key.toLowerCase() !== "z" || event.defaultPrevented || event.altKey || isTyping(event)) {
      return this.state.offered && this.set({ offered: null });
    }
    event.preventDefault();
    if (event.repeat) return;
    if (this.state.offered) this.undo(this.state.offered);
    else this.history.undoLatest();
  }

  /** Show `{words, entry, isHeldOut}` for a while. */
  report(report) {
    clearTimeout(this.fading);
    this.fading = setTimeout(() => this.set({ report: null }), REPORT_MS);
    this.set({ report, refusal: null });
  }

  /** A refusal stays until it is dismissed, or Python reports a later success. */
  refuse(refusal) {
    this.set({ refusal, report: null });
  }

  onRecorded(entry) {
    this.close();
    this.afterSave.set(entry.id, async ({ isHeldOut }) => {
      if (!entry.words) await this.describe(entry);
      const { latest } = this.history;
      // A decision that changed nothing has left the history, and an older one needs no report.
      if (latest?.id === entry.id) this.reportKeepingRefusal({ words: latest.words, entry: latest, isHeldOut });
    });
  }

  /** Fast hands must not wipe away the news that one of their decisions was refused. */
  reportKeepingRefusal(report) {
    const { refusal } = this.state;
    this.report(report);
    this.set({ refusal });
  }

  async describe({ id }) {
    const { entries } = await fetchJson(`/api/history?only=${encodeURIComponent(id)}`, {});
    if (entries?.length) this.history.describe(entries[0]);
    else if (entries) this.history.forget(id);
  }

  onUndone({ entry, id, isShown }) {
    this.set({ report: null, offered: null });
    this.afterSave.set(id, () => {
      this.report({ words: this.state.data.words.undid.replace("{action}", () => entry.words ?? "") });
      if (this.state.listed) this.list();
      if (!isShown) this.showItem(entry);
    });
  }

  /** Draw the page again, on the entry's item if that is elsewhere. */
  showItem({ madeAt, address }) {
    if (madeAt === here() || !address) return this.tellPython("undone", Date.now());
    go(address);
  }

  onSaved() {
    for (const saved of this.outbox.saved) {
      this.afterSave.get(saved.id)?.(saved);
      this.afterSave.delete(saved.id);
    }
  }

  undo(entry) {
    this.history.undo(entry);
  }

  /** Open the history, and offer its latest standing entry to the next Z. */
  async ask() {
    await this.list();
    this.set({ offered: this.state.listed?.entries.find(({ state }) => state === "stands") });
  }

  /** Open the history with its latest entries or, `after` some, with the next ones too. */
  async list(after = []) {
    const { words } = this.state.data;
    if (!this.state.listed) this.set({ listed: { entries: [], isLoading: true } });
    const url = `/api/history?after=${encodeURIComponent(after.at(-1)?.id ?? "")}`;
    const { entries = [], more, error } = await fetchJson(url, { signal: this.listings.next(), offline: words.lost });
    for (const { id, state } of entries) if (state === "undone") this.history.forget(id);
    this.set({ listed: { entries: [...after, ...entries], more, error } });
  }

  close() {
    this.listings.abort();
    if (this.state.listed) this.set({ listed: null, offered: null });
  }
}

export default OutboxStatus.mount();
