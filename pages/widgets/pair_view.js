// A question beside its answer as the model is given them, with switches and corrections.

const MASK_NAMES = [["M", "Q"], ["M", "A"], ["M", ""]];
const MOST_LINES = 60;
const SHORTEST_LINE = 8;

class PairView {
  constructor(parent) {
    this.root = element("div", { className: "pair-view" });
    parent.append(this.root);
  }

  update(data, setState, listening) {
    const isSamePair = data.pair === this.data?.pair;
    if (!isSamePair) this.off = new Set(data.off);
    Object.assign(this, { data, setState, outbox: outboxFor(data.scope) });
    this.outbox.addEventListener("saved", () => this.onSaved(), listening);
    document.addEventListener("pointerup", () => this.endDrag(), listening);
    // A rerun that changes nothing here must not end a drag or move the focus.
    const drawn = JSON.stringify({ ...data, readAt: 0 });
    if (drawn !== this.drawn) this.draw(isSamePair);
    this.drawn = drawn;
  }

  correct(decisions) {
    const { dataset, version, readAt } = this.data;
    this.waiting = true;
    this.outbox.send({ dataset, version, readAt, decisions });
  }

  onSaved() {
    if (!this.waiting) return;
    this.waiting = this.outbox.unsent.length > 0;
    this.report();
  }

  report() {
    this.setState("trial", { pair: this.data.pair, off: [...this.off], at: Date.now() });
  }

  draw(keepPlace) {
    const { sides, words, triples, keywords } = this.data;
    const scrollers = () => [...this.root.querySelectorAll(".scroll")];
    const places = keepPlace ? scrollers().map((each) => each.scrollTop) : [];
    const focused = this.root.getRootNode().activeElement?.dataset.part;
    this.cells = sides.map(() => []);
    this.drag = null;
    const lengths = sides.map((side) => side.characters.length + 30);
    const share = Math.min(0.5, Math.max(0.3, lengths[0] / (lengths[0] + lengths[1])));
    const texts = element("div", { className: "texts" }, sides.map((side, at) => this.sideNode(side, at)));
    texts.style.gridTemplateColumns = `${share * 100}fr ${100 - share * 100}fr`;
    this.root.replaceChildren(
      this.scoreNode(),
      texts,
      element(
        "div",
        { className: "legend muted" },
        this.data.legend.map(([style, text]) => element("span", {}, element("i", { className: style }, "字"), text)),
        element("span", { className: "hint" }, words.hint),
      ),
      element(
        "div",
        { className: "parts" },
        this.listNode("triples", words.triples, triples, words.noTriples),
        this.listNode("keywords", words.keywords, keywords, words.noKeywords),
      ),
    );
    scrollers().forEach((each, at) => (each.scrollTop = places[at] ?? 0));
    [...this.root.querySelectorAll("input")].find((each) => each.dataset.part === focused)?.focus();
  }

  scoreNode() {
    const { scores, threshold, words } = this.data;
    const at = (value) => `left: ${100 * value}%`;
    const scale =
      threshold !== null &&
      element(
        "div",
        { className: "scale", "aria-hidden": "true" },
        element("span", { className: "threshold", style: at(threshold) }),
        element("small", { className: "muted", style: at(threshold) }, words.threshold),
        scores.map((score) => element("span", { className: `dot ${score.kind}`, style: at(score.value) })),
      );
    const reset = () => {
      this.off.clear();
      this.report();
    };
    return element(
      "div",
      { className: "head" },
      element(
        "div",
        { className: "scores", "aria-live": "polite" },
        scores.map((score) => element("strong", { className: `score ${score.kind}` }, score.text)),
        scale,
        this.off.size > 0 && element("button", { onclick: reset }, words.switchOn),
        element("span", { className: "facts muted" }, words.facts),
      ),
      element("div", { className: "muted" }, words.sources),
    );
  }

  sideNode(side, at) {
    const name = ([letter, index]) => element("span", {}, letter, element("sub", {}, index));
    const gutter = Array.from({ length: Math.min(MOST_LINES, Math.ceil(side.characters.length / SHORTEST_LINE)) }, () => element("div", { className: "cell" }, element("b"), MASK_NAMES.map(name)));
    this.cells[at] = side.characters.map((character, index) => this.cellNode(side, at, character, index));
    return element(
      "section",
      { "aria-label": side.title },
      element("h4", {}, side.title),
      element(
        "div",
        { className: "scroll", tabIndex: 0 },
        element(
          "div",
          { className: "lines", lang: "zh", role: "img", "aria-label": side.characters.join("") },
          element("div", { className: "gutter muted" }, gutter),
          this.cells[at],
        ),
      ),
    );
  }

  cellNode(side, at, character, index) {
    const origin = side.origins[index];
    const tail = side.tails.find(({ start, end }) => start <= index && index < end);
    const styles = ["cell", side.marks[index], tail && "tail", tail?.start === index && "first", index >= this.data.cut && "cut"];
    const node = element(
      "div",
      { className: styles.filter(Boolean).join(" "), title: tail?.story ?? "" },
      element("b", {}, character),
      side.masks.map((mask) => element("span", { className: mask[index] ? "one" : "" }, `${mask[index]}`)),
    );
    node.origin = origin;
    node.triple = tail?.id;
    if (tail) {
      node.onpointerenter = () => this.spotlight(tail.id);
      node.onpointerleave = () => this.spotlight(null);
    } else if (this.data.item) {
      node.onpointerdown = (event) => {
        if (event.button !== 0) return;
        node.releasePointerCapture(event.pointerId);
        this.drag = { side: at, from: origin, to: origin };
      };
      node.onpointerenter = () => this.extendDrag(at, origin);
      node.ondblclick = () => this.addKeyword(at, origin, origin);
    }
    return node;
  }

  extendDrag(side, origin) {
    if (this.drag?.side !== side) return;
    this.drag.to = origin;
    const [low, high] = [Math.min(this.drag.from, origin), Math.max(this.drag.from, origin)];
    for (const cell of this.cells[side]) {
      cell.classList.toggle("chosen", cell.origin !== null && low <= cell.origin && cell.origin <= high);
    }
  }

  endDrag() {
    const { side, from, to } = this.drag ?? {};
    this.drag = null;
    if (from !== to) this.addKeyword(side, Math.min(from, to), Math.max(from, to));
    for (const cell of this.cells.flat()) cell.classList.remove("chosen");
  }

  addKeyword(side, first, last) {
    const question = `${this.data.sides[side].keywordQuestion}${first}:${last + 1}`;
    this.correct([{ item: this.data.item, question, value: true }]);
  }

  /** Light up a triple's injected tails, the mentions that led to it and where its tail was found. */
  spotlight(id) {
    const places = this.data.triples.find((each) => each.id === id)?.places ?? [];
    this.cells.forEach((cells, side) => {
      for (const cell of cells) {
        const isIn = ([where, start, end]) => where === side && cell.origin !== null && start <= cell.origin && cell.origin < end;
        cell.classList.toggle("lit", cell.triple === id || places.some(isIn));
      }
    });
  }

  listNode(kind, title, parts, empty) {
    const rows = parts.map((part) => this.partNode(part));
    return element(
      "section",
      { className: kind, "aria-label": title },
      element("h4", {}, title, element("span", { className: "muted" }, this.data.words.effect)),
      element("div", { className: "scroll", role: "list" }, rows.length ? rows : element("p", { className: "muted" }, empty)),
    );
  }

  partNode(part) {
    const toggle = () => {
      if (!this.off.delete(part.id)) this.off.add(part.id);
      this.report();
    };
    const box = element("input", {
      type: "checkbox",
      checked: !part.removed && !this.off.has(part.id),
      disabled: part.removed,
      onchange: toggle,
      "data-part": part.id,
    });
    const bar = element("i", { style: `width: ${Math.min(100, 100 * part.size)}%` });
    const node = element(
      "div",
      { className: `part${part.removed ? " removed" : ""}`, role: "listitem" },
      element("label", { title: part.name }, box, element("span", { className: part.style, lang: "zh" }, part.name)),
      element("span", { className: "detail muted", title: part.detail }, part.detail),
      element("span", { className: "effect" }, part.effect && bar, part.effect),
      element(
        "span",
        { className: "actions" },
        part.actions.map(({ label, decisions }) =>
          element("button", { onclick: () => this.correct(decisions), "aria-label": `${label}: ${part.name}` }, label),
        ),
      ),
    );
    node.onpointerenter = () => this.spotlight(part.id);
    node.onpointerleave = () => this.spotlight(null);
    return node;
  }
}

export default widget(PairView);
