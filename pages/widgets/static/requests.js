// Requests whose replies are dropped once something newer has been asked for.

/** Hands out abort signals, of which only the latest is live. All end when `parent` is aborted. */
export class Latest {
  #controller = new AbortController();

  constructor(parent) {
    parent.addEventListener("abort", () => this.abort());
  }

  /** Abort the previous signal, and return a new one. */
  next() {
    this.abort();
    this.#controller = new AbortController();
    return this.#controller.signal;
  }

  abort() {
    this.#controller.abort();
  }
}

/** Settles as `promise` does, or never if `signal` is aborted first: no code runs on a stale reply. */
export function unlessAborted(promise, signal) {
  return new Promise((resolve, reject) => {
    const pass = (settle) => (result) => signal?.aborted || settle(result);
    promise.then(pass(resolve), pass(reject));
  });
}

/**
 * The server's JSON, or `{error}`. A `body` is posted, as JSON unless it is a string.
 * When a later try may work, the error is the text `offline` and `isTemporary` is true.
 */
export function fetchJson(url, { body, signal, offline }) {
  const post = body && { method: "POST", body: typeof body === "string" ? body : JSON.stringify(body) };
  const reply = fetch(url, { ...post, signal }).then(async (response) => {
    if (response.status === 401 || response.status >= 500) throw new Error(response.statusText);
    const isJson = response.headers.get("Content-Type")?.includes("json");
    return isJson ? response.json() : { error: await response.text() };
  });
  const failure = { error: offline, isTemporary: true };
  return unlessAborted(
    reply.catch(() => failure),
    signal,
  );
}
