// A question beside its answer as the model is given them, with switches and corrections.

import { outboxFor } from "../../../widgets/static/outbox.js";
import { button, classes, html, memo, Widget } from "../../../widgets/static/widget.js";

const MOST_LINES = 60;
const SHORTEST_LINE = 8;

class PairView extends Widget {
  constructor(parent, { scope }) {
    super(parent);
    this.outbox = outboxFor(scope);
    this.listen(this.outbox, "saved", () => this.onSaved());
    this.listen(document, "pointerup", () => this.endDrag());
  }

  /** `off` lists the parts that are switched off, and `lit` is the part under the pointer. */
  update(data) {
    const isSamePair = data.pair === this.state.data?.pair;
    this.set(isSamePair ? { data } : { data, off: data.off, drag: null, lit: null });
  }

  view(state) {
    return pairView(state, this);
  }

  correct(decisions) {
    const { dataset, version, readAt } = this.state.data;
    this.outbox.send({ dataset, version, readAt, decisions });
    this.awaitsSave = true;
  }

  onSaved() {
    if (!this.awaitsSave) return;
    this.awaitsSave = this.outbox.unsent.length > 0;
    this.switchOff(this.state.off);
  }

  /** Have Python score the pair without these parts. */
  switchOff(off) {
    this.set({ off });
    this.tellPython("trial", { pair: this.state.data.pair, off, at: Date.now() });
  }

  light(lit) {
    if (lit !== this.state.lit) this.set({ lit });
  }

  startDrag(event, side, origin) {
    if (event.button !== 0) return;
    event.currentTarget.releasePointerCapture(event.pointerId);
    this.set({ drag: { side, from: origin, to: origin } });
  }

  extendDrag(side, origin) {
    const { drag } = this.state;
    if (drag?.side === side) this.set({ drag: { ...drag, to: origin } });
  }

  endDrag() {
    const { drag } = this.state;
    if (!drag) return;
    this.set({ drag: null });
    if (drag.from !== drag.to) this.addKeyword(spanOf(drag));
  }

  addKeyword(span) {
    this.correct([{ item: this.state.data.item, question: { kind: "keyword", subject: span }, value: true }]);
  }
}

/** A span is `[side, start, end]` in the original text, and excludes `end`. */
const spanOf = ({ side, from, to }) => [side, Math.min(from, to), Math.max(from, to) + 1];
const covers = ([where, start, end], side, origin) =>
  where === side && origin !== null && start <= origin && origin < end;

function pairView(state, widget) {
  const { pair, sides, words, legend, triples, keywords } = state.data;
  const lengths = sides.map((side) => side.characters.length + 30);
  const share = 100 * Math.min(0.5, Math.max(0.3, lengths[0] / (lengths[0] + lengths[1])));
  const parts = (kind, all, empty) => html`
    <section class=${kind} aria-label=${words[kind]}>
      <h4>${words[kind]}<span class="muted">${words.effect}</span></h4>
      <div class="scroll" role="list">
        ${all.length ? all.map((each) => part(each, state.off, widget)) : html`<p class="muted">${empty}</p>`}
      </div>
    </section>`;
  return html`
    <div class="pair-view" key=${pair}>
      ${head(state, widget)}
      <div class="texts" style=${{ gridTemplateColumns: `${share}fr ${100 - share}fr` }}>
        ${sides.map((_, side) => text(state, side, widget))}
      </div>
      <div class="legend muted">
        ${legend.map(([style, meaning]) => html`<span><i class=${style}>字</i>${meaning}</span>`)}
        <span class="hint">${words.hint}</span>
      </div>
      <div class="parts">${parts("triples", triples, words.noTriples)}${parts("keywords", keywords, words.noKeywords)}</div>
    </div>`;
}

function head({ data: { scores, threshold, words }, off }, widget) {
  const at = (value) => ({ left: `${100 * value}%` });
  const scale = html`
    <div class="scale" aria-hidden="true">
      <span class="threshold" style=${at(threshold)} />
      <small class="muted" style=${at(threshold)}>${words.threshold}</small>
      ${scores.map((score) => html`<span class="dot ${score.kind}" style=${at(score.value)} />`)}
    </div>`;
  return html`
    <div class="head">
      <div class="scores" aria-live="polite">
        ${scores.map((score) => html`<strong class="score ${score.kind}">${score.text}</strong>`)}
        ${threshold !== null && scale}
        ${off.length > 0 && button(words.switchOn, () => widget.switchOff([]))}
        <span class="facts muted">${words.facts}</span>
      </div>
      <div class="muted">${words.sources}</div>
    </div>`;
}

function text({ data, drag, lit }, side, widget) {
  const { title, characters, origins, marks, masks, tails } = data.sides[side];
  // A triple lights up its injected tails, the mentions that led to it and where its tail was found.
  const litSpans = data.triples.find(({ id }) => id === lit)?.places ?? [];
  const cells = characters.map((character, index) => {
    const origin = origins[index];
    const tail = tails.find(({ start, end }) => start <= index && index < end);
    const style = classes(
      "cell",
      marks[index],
      tail && "tail",
      tail?.start === index && "first",
      index >= data.cut && "cut",
      drag && drag.from !== drag.to && covers(spanOf(drag), side, origin) && "chosen",
      (tail?.id === lit || litSpans.some((span) => covers(span, side, origin))) && "lit",
    );
    return html`<${Cell} ...${{ widget, side, index, character, origin, tail, masks, style }} canMark=${data.item && !tail} />`;
  });
  const lines = Math.min(MOST_LINES, Math.ceil(characters.length / SHORTEST_LINE));
  return html`
    <section aria-label=${title}>
      <h4>${title}</h4>
      <div class="scroll" tabIndex="0">
        <div class="lines" lang="zh" role="img" aria-label=${characters.join("")}><${Gutter} lines=${lines} />${cells}</div>
      </div>
    </section>`;
}

const Gutter = memo(({ lines }) => {
  const names = () => ["Q", "A", ""].map((index) => html`<span>M<sub>${index}</sub></span>`);
  return html`<div class="gutter muted">${Array.from({ length: lines }, () => html`<div class="cell"><b />${names()}</div>`)}</div>`;
});

const Cell = memo(
  ({ widget, side, index, character, origin, tail, masks, style, canMark }) => html`
    <div class=${style} title=${tail?.story}
      onPointerEnter=${() => (tail ? widget.light(tail.id) : widget.extendDrag(side, origin))}
      onPointerLeave=${() => widget.light(null)}
      onPointerDown=${(event) => canMark && widget.startDrag(event, side, origin)}
      onDblClick=${() => canMark && widget.addKeyword([side, origin, origin + 1])}>
      <b>${character}</b>
      ${masks.map((mask) => html`<span class=${classes(mask[index] && "one")}>${mask[index]}</span>`)}
    </div>`,
);

function part({ id, name, style, detail, effect, size, removed, actions }, off, widget) {
  const isOff = off.includes(id);
  const toggle = () => widget.switchOff(isOff ? off.filter((each) => each !== id) : [...off, id]);
  const action = ({ label, decisions }) =>
    button(label, () => widget.correct(decisions), { "aria-label": `${label}: ${name}` });
  return html`
    <div key=${id} class=${classes("part", removed && "removed")} role="listitem"
      onPointerEnter=${() => widget.light(id)} onPointerLeave=${() => widget.light(null)}>
      <label title=${name}>
        <input type="checkbox" checked=${!removed && !isOff} disabled=${removed} onChange=${toggle} />
        <span class=${style} lang="zh">${name}</span>
      </label>
      <span class="detail muted" title=${detail}>${detail}</span>
      <span class="effect">${effect && html`<i style=${{ width: `${Math.min(100, 100 * size)}%` }} />`}${effect}</span>
      <span class="actions">${actions.map(action)}</span>
    </div>`;
}

export default PairView.mount();
