// The labeler moves on in the browser at once; the outbox delivers the decision behind it.

const UNDO_DEPTH = 200;
const RERUN_GAP_MS = 120;
const BUILT_AHEAD = 2;

class Labeler {
  constructor(parent) {
    this.toolbar = element("div", { className: "toolbar" });
    this.hint = element("div", { className: "hint muted", "aria-live": "polite" });
    this.help = element("dl", { className: "help", hidden: true });
    this.list = element("div", { className: "rows", role: "list", tabIndex: 0 });
    this.root = element("div");
    parent.append(this.root);
    this.list.onpointermove = (event) => (this.pointedAt = event.target.closest(".row")?.dataset.id);
    this.list.onpointerleave = () => (this.pointedAt = undefined);
  }

  update(data, setState, listening) {
    const isNewQueue = data.queue !== this.data?.queue;
    Object.assign(this, { data, setState, outbox: outboxFor(data.scope) });
    if (isNewQueue) this.start();
    const newer = this.outbox.decisionsSince(data.readAt, data.dataset, data.ruling);
    if (!this.hand) this.rows.merge(data.rows.map((row) => ({ ...row, readAt: data.readAt })), newer, this.pointedAt);
    else if (isNewQueue) this.hand.refresh();

    document.addEventListener("keydown", (event) => this.onKey(event), { ...listening, capture: true });
    for (const name of ["focusin", "focusout"]) {
      document.addEventListener(name, (event) => this.onFocus(event), listening);
    }
    this.outbox.addEventListener("saved", () => this.rerunSoon(), listening);
    this.outbox.addEventListener("refused", ({ detail }) => this.onRefused(detail.entry), listening);
    this.draw();
    // Decisions from before a refresh may have been saved while this page was being made.
    if (isNewQueue && this.outbox.saved.at(-1)?.savedAt >= data.readAt) this.rerunSoon();
  }

  start() {
    const { choices, words, layout, height, source } = this.data;
    this.hand = source ? new Hand(this) : null;
    this.root.replaceChildren(this.toolbar, this.hint, this.help, this.hand?.form ?? "", this.list);
    this.rows = new Rows();
    this.nodes = new WeakMap();
    this.undoKey = `medrounds-undo:${this.data.queue}`;
    this.undoable = JSON.parse(sessionStorage.getItem(this.undoKey) ?? "[]");
    this.opened = this.message = null;
    this.root.className = `labeler ${layout}`;
    // Heights are given for a 768-pixel screen. A list that fills one also fills a taller one.
    const grows = layout === "list" && height > 400;
    this.list.style.height = grows ? `calc(${height}px + max(0px, 100vh - 768px))` : `${height}px`;
    this.list.scrollTop = 0;

    const button = (key, label, onclick, className = "") =>
      element("button", { onclick, className }, element("kbd", {}, key), label);
    this.undoButton = button("Z", words.undo, () => this.undo());
    const passing = layout === "list" ? button("A", words.selectShown, () => this.selectShown()) : button("↓", words.skip, () => this.move(1));
    const inQueue = Object.entries(this.hand?.keys ?? {}).map(([key, act]) => button(key.toUpperCase(), words.hand[key], act));
    this.toolbar.replaceChildren(
      ...choices.map((choice, at) => button(`${at + 1}`, choice.label, () => this.decide(choice), choice.tone)),
      element("span", { className: "gap" }),
      ...(this.hand ? inQueue : [passing]),
      this.undoButton,
      button("?", words.keys, () => (this.help.hidden = !this.help.hidden)),
    );
    const keys = [...choices.map((choice, at) => [`${at + 1}`, choice.label]), ...words.help];
    this.help.replaceChildren(
      ...keys.flatMap(([key, what]) => [element("dt", {}, element("kbd", {}, key)), element("dd", {}, what)]),
    );
  }

  onKey(event) {
    if (event.key === "Escape" && !event.isComposing) {
      this.help.hidden = true;
      this.hand?.closeNote();
      document.activeElement?.blur();
    }
    if (isTyping(event) || event.altKey || !this.root.checkVisibility()) return;
    const key = event.key.toLowerCase();
    if ((event.ctrlKey || event.metaKey) && key !== "z") return;
    if (this.hand?.isPaused) return this.hand.resume();
    const choice = this.data.choices[Number(key) - 1];
    const step = { arrowdown: 1, j: 1, arrowup: -1, k: -1 }[key];
    const others = {
      z: () => this.undo(),
      x: () => this.toggle(this.rows.current),
      a: () => this.selectShown(),
      escape: () => this.select([]),
      "?": () => (this.help.hidden = !this.help.hidden),
      ...this.hand?.keys,
    };
    if (!choice && !step && !others[key]) return;
    event.preventDefault();
    this.pointedAt = undefined;
    if (step) this.move(step);
    else if (event.repeat) return; // A held key must not label a whole list unseen.
    else if (choice) this.decide(choice);
    else others[key]();
  }

  onFocus(event) {
    this.typing = event.type === "focusin" && isTyping(event);
    this.drawHint();
  }

  decide(choice, clicked) {
    const { rows, data } = this;
    const selection = rows.all.filter((row) => rows.selected.has(row.id));
    const targets = clicked ? [clicked] : selection.length ? selection : [rows.current].filter(Boolean);
    if (this.hand?.isPaused) return this.hand.resume();
    if (data.readOnly || !targets.length || !targets.every((row) => this.valuesOf(choice, row))) return;
    const decisions = targets.flatMap((row) =>
      row.questions.map((question, at) => ({
        item: row.item,
        question,
        value: this.valuesOf(choice, row)[at],
        previous: row.answers[at],
      })),
    );
    if (data.opening && this.opened !== data.opening.id) {
      this.opened = this.outbox.send({ ...data.opening, dataset: data.dataset });
    }
    const readAt = Math.min(...targets.map((row) => row.readAt));
    const id = this.outbox.send({ dataset: data.dataset, version: data.version, ruling: data.ruling, readAt, decisions });
    this.remember([...this.undoable, { id, decisions }]);
    rows.apply(decisions);
    rows.advance(targets);
    if (!clicked) rows.selected.clear();
    this.moved(!clicked);
  }

  valuesOf(choice, row) {
    return row.options ? row.options[this.data.choices.findIndex(({ label }) => label === choice.label)] : choice.values;
  }

  undo() {
    const last = this.undoable.at(-1);
    if (!last) return;
    const decisions = reversed(last.decisions);
    this.outbox.send({ dataset: this.data.dataset, undo: last.id, ruling: this.data.ruling, decisions });
    this.remember(this.undoable.slice(0, -1));
    this.rows.apply(decisions);
    const at = this.rows.indexOf(decisions[0]);
    if (at >= 0) this.rows.moveTo(at);
    this.moved(true, this.data.words.undone);
  }

  onRefused(entry) {
    this.remember(this.undoable.filter(({ id }) => id !== entry.id));
    if (entry.dataset === this.data.dataset) this.rows.apply(reversed(entry.decisions));
    this.draw();
  }

  remember(undoable) {
    this.undoable = undoable.slice(-UNDO_DEPTH);
    sessionStorage.setItem(this.undoKey, JSON.stringify(this.undoable));
  }

  move(step) {
    // In a work queue an open item is answered or skipped, never left behind while still held.
    if (this.hand && step > 0 && !(this.rows.current && isAnswered(this.rows.current))) return;
    this.rows.moveTo(Math.min(this.rows.cursor + step, this.rows.all.length - (this.hand ? 0 : 1)));
    this.moved(true);
  }

  /** The list scrolls only for the keyboard: under a mouse, nothing may shift. */
  moved(scroll, message = null) {
    this.message = message;
    if (scroll) this.rows.forgetOldRows();
    this.draw();
    const node = this.nodes.get(this.rows.current);
    if (scroll && node) this.list.scrollTop = (node.previousElementSibling ?? node).offsetTop;
    if (this.data.follow) this.rerunSoon();
  }

  toggle(row) {
    if (!row || this.data.layout !== "list") return;
    if (!this.rows.selected.delete(row.id)) this.rows.selected.add(row.id);
    this.draw();
  }

  selectShown() {
    if (this.data.layout !== "list") return;
    const view = this.list.getBoundingClientRect();
    this.select(
      this.rows.all.filter((row) => {
        const { top, bottom } = this.nodes.get(row).getBoundingClientRect();
        return !isAnswered(row) && top >= view.top - 2 && bottom <= view.bottom + 2;
      }),
    );
  }

  select(rows) {
    this.rows.selected = new Set(rows.map((row) => row.id));
    this.draw();
  }

  /** Ask the page for a new ranking: at once, but not more often than it can answer. */
  rerunSoon() {
    if (this.hand) return this.hand.refresh();
    if (this.rerunTimer) return;
    const wait = Math.max(0, (this.lastRerun ?? 0) + RERUN_GAP_MS - Date.now());
    this.rerunTimer = setTimeout(() => {
      this.rerunTimer = null;
      this.lastRerun = Date.now();
      if (!this.root.isConnected) return;
      this.setState("place", { queue: this.data.queue, item: this.rows.current?.item, at: this.lastRerun });
    }, wait);
  }

  draw() {
    const { rows, data } = this;
    const current = this.hand?.isPaused ? null : rows.current;
    const shown = data.layout === "card" ? [current].filter(Boolean) : rows.all;
    const nodes = shown.map((row) => this.rowNode(row));
    // Building the next cards now has their images loaded by the time they are shown.
    for (const row of rows.all.slice(rows.cursor + 1, rows.cursor + 1 + BUILT_AHEAD)) this.rowNode(row);
    const notice = { className: "empty muted", role: "listitem", onclick: () => this.hand?.resume() };
    if (!current) nodes.push(element("p", notice, this.hand?.notice ?? data.empty));
    // Only what changed is replaced, so a click that is under way keeps its target.
    const wanted = new Set(nodes);
    for (const child of [...this.list.children]) if (!wanted.has(child)) child.remove();
    nodes.forEach((node, at) => {
      if (this.list.children[at] !== node) this.list.insertBefore(node, this.list.children[at] ?? null);
    });
    this.undoButton.disabled = !this.undoable.length;
    this.drawHint();
  }

  drawHint() {
    const { words, summary } = this.data;
    const selected = this.rows.selected.size && words.selected.replace("{count}", this.rows.selected.size);
    this.hint.textContent = (this.data.readOnly && words.readOnly) || selected || (this.typing && words.typing) || [this.message, this.hand?.summary].filter(Boolean).join(" ") || summary;
  }

  rowNode(row) {
    if (!this.nodes.has(row)) this.nodes.set(row, this.buildRow(row));
    const node = this.nodes.get(row);
    node.setAttribute("aria-current", row === this.rows.current);
    node.classList.toggle("answered", isAnswered(row));
    node.querySelector("input").checked = this.rows.selected.has(row.id);
    node.querySelectorAll(".choices button").forEach((button, at) => {
      button.setAttribute("aria-pressed", sameJson(this.valuesOf(this.data.choices[at], row), row.answers));
    });
    return node;
  }

  buildRow(row) {
    const line = (runs) =>
      element("p", {}, runs.map(([text, style]) => element(style === "mark" ? "mark" : "span", { className: style }, text)));
    const choiceButton = (choice) =>
      element("button", { className: choice.tone, tabIndex: -1, onclick: () => this.decide(choice, row) }, choice.label);
    const node = element(
      "div",
      { className: "row", role: "listitem", "data-id": row.id },
      element("input", {
        type: "checkbox",
        tabIndex: -1,
        "aria-label": `${this.data.words.select}: ${row.title}`,
        onchange: () => this.toggle(row),
      }),
      row.image && element("img", { src: row.image, alt: "", loading: this.data.layout === "list" ? "lazy" : "eager" }),
      this.data.layout === "card" &&
        row.figures.map(([src, caption]) =>
          element("figure", {}, element("img", { src, alt: caption }), element("figcaption", { className: "muted" }, caption)),
        ),
      element(
        "div",
        { className: "body" },
        element(
          "div",
          { className: "heading" },
          element("strong", { className: "title" }, row.title),
          row.badges.map((badge) => element("span", { className: "badge" }, badge)),
          element("span", { className: "note muted", title: row.note }, row.note),
          element("div", { className: "choices" }, this.data.choices.map(choiceButton)),
        ),
        row.aside.length > 0 && element("aside", {}, row.aside.map(line)),
        row.lines.map(line),
      ),
    );
    node.onclick = (event) => {
      if (event.target.closest("button, input")) return;
      this.rows.moveTo(this.rows.all.indexOf(row));
      this.moved(false);
    };
    return node;
  }
}

function reversed(decisions) {
  return decisions.map((each) => ({ ...each, value: each.previous ?? null, previous: each.value }));
}

export default widget(Labeler);
