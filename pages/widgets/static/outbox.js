// Decisions wait here, in the browser's storage, until the server says they are committed.
// Each has its own id, so sending one twice (after a timeout, a refresh, from two tabs) is harmless.

const RETRY_MS = 1000;
const TIMEOUT_MS = 15000;
const MOST_IN_ONE_POST = 200;

/** Its events: "change" in `unsent` or `problem`, "saved", and "refused" with an `entry` and a `reason`. */
export class Outbox extends EventTarget {
  constructor(scope) {
    super();
    this.scope = scope;
    this.prefix = `medrounds-outbox:${scope}:`;
    this.unsent = Object.keys(localStorage)
      .filter((key) => key.startsWith(this.prefix))
      .map((key) => JSON.parse(localStorage.getItem(key)))
      .sort((a, b) => a.order - b.order);
    this.saved = [];
    this.lastOrder = this.unsent.at(-1)?.order ?? 0;
    this.problem = null;
    addEventListener("online", () => this.flush());
    this.flush();
  }

  /** Queue `{dataset, decisions}`, with a `version`, `ruling`, `undo` or `note`; return its id. */
  send(message) {
    const random = crypto.getRandomValues(new Uint32Array(4));
    const id = message.id ?? [...random].map((part) => part.toString(16).padStart(8, "0")).join("");
    this.lastOrder = Math.max(Date.now(), this.lastOrder + 1);
    const entry = { ...message, id, order: this.lastOrder };
    // If storage is full this throws, and the caller does not move on to the next item.
    localStorage.setItem(this.prefix + id, JSON.stringify(entry));
    this.unsent.push(entry);
    this.dispatchEvent(new Event("change"));
    this.flush();
    return id;
  }

  /** The decisions that data which the server read at `time` may not reflect, oldest first. */
  decisionsSince(time, dataset, ruling = false) {
    return [...this.saved.filter((entry) => entry.savedAt >= time), ...this.unsent]
      .filter((entry) => entry.dataset === dataset && Boolean(entry.ruling) === ruling)
      .flatMap((entry) => entry.decisions);
  }

  async flush() {
    if (this.busy || !this.unsent.length) return;
    this.busy = true;
    clearTimeout(this.retry);
    const entries = this.unsent.slice(0, MOST_IN_ONE_POST);
    const answer = await this.post("/api/decisions", entries);
    this.busy = false;
    if (answer) {
      this.settle(entries, answer);
      this.flush();
    } else {
      this.retry = setTimeout(() => this.flush(), RETRY_MS);
    }
    this.dispatchEvent(new Event("change"));
  }

  /** The server's answer, or null with the reason in `problem`. */
  async post(address, body, signal = new AbortController().signal) {
    try {
      const response = await fetch(address, {
        method: "POST",
        headers: { "Content-Type": "application/json", "X-Outbox": this.scope },
        body: JSON.stringify(body),
        signal: AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]),
      });
      this.problem = response.ok ? null : response.status === 401 ? "signedOut" : "serverError";
      return response.ok ? await response.json() : null;
    } catch {
      if (!signal.aborted) this.problem = "offline";
      return null;
    }
  }

  settle(entries, { refused, heldOut, time }) {
    this.unsent.splice(0, entries.length);
    for (const entry of entries) {
      localStorage.removeItem(this.prefix + entry.id);
      if (entry.id in refused) {
        this.dispatchEvent(Object.assign(new Event("refused"), { entry, reason: refused[entry.id] }));
      } else {
        this.saved.push({ ...entry, savedAt: time, isHeldOut: heldOut?.includes(entry.id) });
      }
    }
    this.saved = this.saved.slice(-MOST_IN_ONE_POST);
    this.dispatchEvent(new Event("saved"));
  }
}

const outboxes = new Map();

/** The one outbox of this tab for a workspace and user, shared by all widgets. */
export function outboxFor(scope) {
  if (!outboxes.has(scope)) outboxes.set(scope, new Outbox(scope));
  return outboxes.get(scope);
}
