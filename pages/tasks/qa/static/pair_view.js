// A question beside its answer as the model is given them, with switches and corrections.

import { historyFor } from "../../../widgets/static/history.js";
import { button, classes, html, memo, Widget } from "../../../widgets/static/widget.js";

const MOST_LINES = 60;
const SHORTEST_LINE = 8;
const DRAG_PIXELS = 4;
const MASKS = "medrounds-qa-masks";

class PairView extends Widget {
  constructor(parent, { scope }) {
    super(parent);
    this.history = historyFor(scope);
    // Beside a list, the list asks for the rerun.
    this.listen(this.history.outbox, "saved", () => this.state.data.followed || this.switchOff(this.state.off));
    this.listen(document, "pointerup", (event) => this.endDrag(event));
    this.state.showsMasks = localStorage.getItem(MASKS) === "true";
  }

  /** `off` lists the parts that are switched off. `lit` is the part, or `met` the words, under the pointer. */
  update(data) {
    const isSamePair = data.pair === this.state.data?.pair;
    this.set(isSamePair ? { data } : { data, off: data.off, drag: null, lit: null, met: [] });
    const address = new URL(location.href);
    if (!data.followed || address.searchParams.get("item") === data.followed) return;
    // Python's own way to set it would make each pair a step for the Back button.
    address.searchParams.set("item", data.followed);
    window.history.replaceState(window.history.state, "", address);
  }

  view(state) {
    return pairView(state, this);
  }

  correct(decisions) {
    const { dataset, version, readAt } = this.state.data;
    this.history.record({ dataset, version, readAt, decisions });
  }

  showMasks(showsMasks) {
    localStorage.setItem(MASKS, showsMasks);
    this.set({ showsMasks });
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
    this.set({ drag: { side, from: origin, to: origin, x: event.clientX } });
  }

  extendDrag(side, origin) {
    const { drag } = this.state;
    if (drag?.side === side) this.set({ drag: { ...drag, to: origin } });
  }

  endDrag({ clientX }) {
    const { drag } = this.state;
    if (!drag) return;
    this.set({ drag: null });
    if (drag.from !== drag.to || Math.abs(clientX - drag.x) >= DRAG_PIXELS) this.addKeyword(spanOf(drag));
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
  const { pair, sides, words, legend, triples, keywords, meetings, makesRoom } = state.data;
  const lengths = sides.map((side) => side.characters.length + 30);
  const share = 100 * Math.min(0.5, Math.max(0.3, lengths[0] / (lengths[0] + lengths[1])));
  const parts = (kind, all, empty) => html`
    <section class=${kind} aria-label=${words[kind]}>
      <h4>${words[kind]}<span class="muted">${words.effect}</span></h4>
      <div class="scroll" role=${all.length ? "list" : null}>
        ${all.length ? all.map((each) => part(each, state.off, widget)) : html`<p class="muted">${empty}</p>`}
      </div>
    </section>`;
  const met = html`
    <section class="meetings" aria-label=${words.meetings}>
      <h4>${words.meetings}<span class="muted">${words.adds}</span></h4>
      <div class="scroll" role="list" tabIndex="0">${meetings?.map((each) => meeting(each, widget))}</div>
    </section>`;
  const lists = html`
    <div class="parts">
      ${meetings && met}${parts("triples", triples, words.noTriples)}${parts("keywords", keywords, words.noKeywords)}
    </div>`;
  return html`
    <div class=${classes("pair-view", state.showsMasks && "masks", makesRoom && "short")} key=${pair}>
      ${head(state, widget)}
      <div class="texts" style=${{ gridTemplateColumns: `${share}fr ${100 - share}fr` }}>
        ${sides.map((_, side) => text(state, side, widget))}
      </div>
      ${state.showsMasks && html`<div class="muted about">${words.aboutMasks}</div>`}
      ${!makesRoom && html`<div class="legend muted">${legend.map(key)}<span class="hint">${words.hint}</span></div>`}
      ${!makesRoom && lists}
    </div>`;
}

const key = ([style, meaning]) => html`<span><i class=${style}>字</i>${meaning}</span>`;

function meeting({ words, texts, tails, effect, size }, widget) {
  const names = texts.map(
    (text, side) => html`${side > 0 && " ↔ "}<i class=${classes(tails[side] && "tail")}>${text}</i>`,
  );
  return html`
    <div class="part" role="listitem" onPointerEnter=${() => widget.set({ met: words })} onPointerLeave=${() => widget.set({ met: [] })}>
      <span class="met" title=${texts.join(" ↔ ")}>${names}</span>${bar(effect, size)}
    </div>`;
}

const bar = (effect, size) =>
  html`<span class="effect">${effect && html`<i style=${{ width: `${Math.min(100, 100 * size)}%` }} />`}${effect}</span>`;

function head({ data: { scores, threshold, words }, off, showsMasks }, widget) {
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
      <div class="notes muted">
        ${words.sum && html`<details><summary>${words.sum}</summary>${words.sources}</details>`}
        <span>${words.note}</span>
        <label><input type="checkbox" checked=${showsMasks} onChange=${() => widget.showMasks(!showsMasks)} />${words.masks}</label>
      </div>
    </div>`;
}

function text({ data, drag, lit, met, showsMasks }, side, widget) {
  const { title, characters, origins, marks, tails, cut, words, heat } = data.sides[side];
  const masks = showsMasks && data.sides[side].masks;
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
      index >= cut && "cut",
      heat[index] < 0 && "against",
      drag && drag.from !== drag.to && covers(spanOf(drag), side, origin) && "chosen",
      (tail?.id === lit || words[index] === met[side] || litSpans.some((span) => covers(span, side, origin))) && "lit",
    );
    return html`<${Cell} ...${{ widget, side, index, character, origin, tail, masks, style }} heat=${Math.abs(heat[index])} canMark=${data.item && !tail} />`;
  });
  const lines = Math.min(MOST_LINES, Math.ceil(characters.length / SHORTEST_LINE));
  return html`
    <section aria-label=${title}>
      <h4>${title}</h4>
      <div class="scroll" tabIndex="0">
        <div class="lines" lang="zh" role="img" aria-label=${characters.join("")}>${showsMasks && html`<${Gutter} lines=${lines} />`}${cells}</div>
      </div>
    </section>`;
}

const Gutter = memo(({ lines }) => {
  const names = () => ["Q", "A", "M"].map((name) => html`<span>${name}</span>`);
  return html`<div class="gutter muted">${Array.from({ length: lines }, () => html`<div class="cell"><b />${names()}</div>`)}</div>`;
});

const Cell = memo(
  ({ widget, side, index, character, origin, tail, masks, style, heat, canMark }) => html`
    <div class=${style} style=${{ "--heat": heat }} title=${tail?.story}
      onPointerEnter=${() => (tail ? widget.light(tail.id) : widget.extendDrag(side, origin))}
      onPointerLeave=${() => widget.light(null)}
      onPointerDown=${(event) => canMark && widget.startDrag(event, side, origin)}
      onDblClick=${() => canMark && widget.addKeyword([side, origin, origin + 1])}>
      <b>${character}</b>
      ${(masks || []).map((mask) => html`<span class=${classes(mask[index] && "one")}>${mask[index]}</span>`)}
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
      ${bar(effect, size)}
      <span class="actions">${actions.map(action)}</span>
    </div>`;
}

export default PairView.mount();
