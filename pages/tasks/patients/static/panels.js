// The column beside the images: one tab, and under it a card on what the map on show is worth.

import { button, format, html, memo } from "../../../widgets/static/widget.js";
import { addFinding, draft, judgeMap, saveReport } from "./corrections.js";
import { CHANGE, HEAT } from "./heat.js";
import {
  canMap,
  hottest,
  isComparing,
  modelStatus,
  nameOf,
  percent,
  replyTo,
  titleOf,
  verdictOf,
  visitOf,
} from "./state.js";
import { guessOf, muted, sentences, TABS } from "./tabs.js";

export const Panels = memo(({ viewer, ...state }) => {
  const { chart, tab, drafts } = state;
  const item = chart && visitOf(state).leads[0];
  const editing = typeof drafts.get(item) === "string";
  const { words, mayLabel } = state.data;
  const tabButton = ([name, label]) => button(label, () => viewer.set({ tab: name }), { pressed: name === tab });
  return html`
    <div class="panels">
      <div class="tabs">${Object.entries(words.tabs).map(tabButton)}</div>
      ${editing && editor(state, viewer, item)}
      <div class="body" key=${tab} hidden=${editing}>${chart && TABS[tab](state, viewer)}</div>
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

function editor({ data: { words }, drafts }, viewer, item) {
  return html`
    <div class="editing" key="editor ${item}">
      <textarea rows="9" aria-label=${words.reportText} ref=${focus} value=${drafts.get(item)}
        onInput=${({ target }) => draft(viewer, item, target.value)} />
      ${button(words.save, () => saveReport(viewer))}
      ${button(words.cancel, () => draft(viewer, item, null))}
    </div>`;
}

const legend = (low, high, scale = HEAT) =>
  html`<div class="legend muted">${low}<span class="bar" style=${{ background: scale.gradient }} />${high}</div>`;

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
  if (isComparing(state)) return changeCard(state, heading, problem);
  if (!chosen) return [problem, muted(modelStatus(state) ?? words.clickHint)];

  const phrase = phraseOf(state);
  const [verdict, occlusion] = [verdictOf(state), replyTo(state, "occlusion")];
  const mayJudge = mayLabel && Boolean(hottest(state));
  const check = (label, checked, onChange) =>
    html`<label><input type="checkbox" ...${{ checked, onChange }} />${label}</label>`;
  const options = html`
    <div class="actions muted" hidden=${!map?.exists}>
      ${chart.visits.length > 1 && check(words.sameScale, sameScale, () => viewer.toggle("sameScale"))}
      ${map?.hasVersion && state.overview?.readsLaterals && chart.hasLaterals && check(words.withoutLateral, state.noLateral, () => viewer.toggleLateral())}
    </div>`;
  return html`
    ${heading(`“${phrase}”`)}
    ${problem}
    <div class="actions">
      ${mayLabel && button(words.draw, () => viewer.toggleDrawing(), { shortcut: "B", pressed: drawing })}
      ${mayJudge && button(words.accept, () => judgeMap(viewer, true, true), { shortcut: "A" })}
      ${mayJudge && button(words.right, () => judgeMap(viewer, true), { shortcut: "1", pressed: verdict?.onThisMap === true })}
      ${mayJudge && button(words.wrong, () => judgeMap(viewer, false), { shortcut: "2", pressed: verdict?.onThisMap === false })}
      ${map?.hasVersion && !tested && button(words.test, () => viewer.toggle("tested"))}
    </div>
    ${drawing && [html`<p class="good">${format(words.drawHint, { phrase })}</p>`, muted(words.drawKeys)]}
    ${mayLabel && chart.isHeldOut && html`<p class="warn">${words.heldOut}</p>`}
    ${map?.exists && legend(words.low, sameScale ? words.highOverall : words.high)}
    ${map ? sentences([...map.worth, ...(replyTo(state, "worth")?.worth ?? [])]) : !problem && [muted(waitingText(state))]}
    ${verdict && verdict.onThisMap === undefined && muted(earlierVerdict(state, verdict))}
    ${tested && (occlusion?.worth ? sentences(occlusion.worth) : [muted(occlusion?.error ?? words.working)])}
    ${options}`;
}

const phraseOf = (state) => (state.chosen.query.source ? state.chosen.phrase : titleOf(state, state.chosen.phrase));
const waitingText = (state) => (canMap(state) ? state.data.words.working : modelStatus(state));

function earlierVerdict({ data }, { right, version }) {
  const isOthers = version !== null && version !== data.version;
  return format(data.words[isOthers ? "versionVerdict" : "earlierVerdict"][right], { version });
}

function changeCard(state, heading, problem) {
  const { chosen, map, overview } = state;
  const { words } = state.data;
  const [registration, change] = [replyTo(state, "registration"), replyTo(state, "change")];
  const doubt = registration?.isGood === false && html`<p class="warn">${words.poorlyAligned}</p>`;
  if (!chosen) return [heading(words.compare), problem, doubt, muted(words.changeHint)];
  const answer = change?.chances && [[guessOf(words, change.chances), "strong"], overview.progression];
  return html`
    ${heading(format(words.changeOf, { phrase: phraseOf(state) }))}
    ${problem}${doubt}
    ${map && !map.exists ? sentences(map.worth) : !change?.layer && [muted(change?.error ?? waitingText(state))]}
    ${change?.layer && [legend(words.shrank, words.grew, CHANGE), sentences([...change.worth, ...(answer ?? [])])]}`;
}
