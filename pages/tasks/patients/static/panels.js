// The column beside the images: one tab, and under it a card on what the map on show is worth.

import { button, format, html, memo } from "../../../widgets/static/widget.js";
import { addFinding, clearBoxes, judgeMap, saveReport } from "./corrections.js";
import { HEAT_GRADIENT } from "./heat.js";
import { chosenBoxes, modelStatus, nameOf, percent, replyTo, titleOf, verdictOf } from "./state.js";
import { muted, sentences, TABS } from "./tabs.js";

export const Panels = memo(({ viewer, ...state }) => {
  const { chart, tab, editing } = state;
  const { words, mayLabel } = state.data;
  const tabButton = ([name, label]) => button(label, () => viewer.set({ tab: name }), { pressed: name === tab });
  return html`
    <div class="panels">
      <div class="tabs">${Object.entries(words.tabs).map(tabButton)}</div>
      ${editing && editor(state, viewer)}
      <div class="body" key=${tab} hidden=${Boolean(editing)}>${chart && TABS[tab](state, viewer)}</div>
      ${field(words.addFinding, chart && tab === "findings" && mayLabel, (name) => addFinding(viewer, nameOf(state, name)))}
      ${field(words.phrase, chart && tab === "report", (phrase) => viewer.choose({ phrase: nameOf(state, phrase) }))}
      <div class="card" aria-live="polite">${card(state, viewer)}</div>
    </div>`;
});

/** It is hidden and never removed, so that it keeps what is being typed. */
function field(label, isShown, onEnter) {
  const onKeyDown = ({ key, isComposing, target }) => {
    if (key !== "Enter" || isComposing || !target.value.trim()) return;
    onEnter(target.value.trim());
    target.value = "";
    target.blur();
  };
  return html`
    <input key=${label} type="text" maxLength="200" placeholder=${label} aria-label=${label} hidden=${!isShown} onKeyDown=${onKeyDown} />`;
}

const focus = (node) => node?.focus();

function editor({ data: { words }, editing }, viewer) {
  return html`
    <div class="editing" key="editor">
      <textarea rows="9" aria-label=${words.reportText} ref=${focus} value=${editing.text}
        onInput=${({ target }) => viewer.set({ editing: { ...editing, text: target.value } })} />
      ${button(words.save, () => saveReport(viewer))}
      ${button(words.cancel, () => viewer.set({ editing: null }))}
    </div>`;
}

const legend = (low, high) =>
  html`<div class="legend muted">${low}<span class="bar" style=${{ background: HEAT_GRADIENT }} />${high}</div>`;

function card(state, viewer) {
  const { chart, chosen, patch, map, tested, drawing, sameScale } = state;
  const { words, mayLabel } = state.data;
  const problem = state.problem && html`<p class="warn" role="alert">${state.problem}</p>`;
  const heading = (title) =>
    html`<div class="heading"><b>${title}</b>${button("✕", () => viewer.close(), { "aria-label": words.close })}</div>`;
  if (!chart) return problem;
  if (patch) {
    const best = patch.best.map(([word, share]) => `${patch.shares ? word : titleOf(state, word)} ${percent(share)}`);
    return [heading(words.patchTitle), html`<p>${best.join(" · ")}</p>`, muted(words.patchNote)];
  }
  if (state.showsWeights) {
    const range = replyTo(state, "details")?.patchRange;
    return [heading(words.weightsTitle), range && legend(...range), muted(range ? words.weightsNote : words.noReport)];
  }
  if (!chosen) return [problem, muted(modelStatus(state) ?? words.clickHint)];

  const phrase = chosen.query.source ? chosen.phrase : titleOf(state, chosen.phrase);
  const [verdict, occlusion] = [verdictOf(state), replyTo(state, "occlusion")];
  const check = (label, checked, onChange) =>
    html`<label><input type="checkbox" ...${{ checked, onChange }} />${label}</label>`;
  const options = html`
    <div class="actions muted" hidden=${!map}>
      ${chart.visits.length > 1 && check(words.sameScale, sameScale, () => viewer.toggle("sameScale"))}
      ${state.overview?.readsLaterals && chart.hasLaterals && check(words.withoutLateral, state.noLateral, () => viewer.toggleLateral())}
    </div>`;
  return html`
    ${heading(`“${phrase}”`)}
    ${problem}
    ${map ? [legend(words.low, sameScale ? words.highOverall : words.high), sentences(map.worth)] : [muted(modelStatus(state) ?? words.working)]}
    ${tested && (occlusion?.worth ? sentences(occlusion.worth) : [muted(occlusion?.error ?? words.working)])}
    ${drawing && [html`<p class="good">${format(words.drawHint, { phrase })}</p>`, muted(words.drawKeys)]}
    <div class="actions">
      ${mayLabel && map && button(words.right, () => judgeMap(viewer, true), { shortcut: "1", pressed: verdict === true })}
      ${mayLabel && map && button(words.wrong, () => judgeMap(viewer, false), { shortcut: "2", pressed: verdict === false })}
      ${mayLabel && button(words.draw, () => viewer.toggleDrawing(), { shortcut: "B", pressed: drawing })}
      ${map && !tested && button(words.test, () => viewer.toggle("tested"))}
      ${mayLabel && chosenBoxes(state).length > 0 && button(words.clearBoxes, () => clearBoxes(viewer))}
    </div>
    ${options}`;
}
