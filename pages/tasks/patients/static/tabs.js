// What each tab beside the images holds.

import { button, classes, format, html } from "../../../widgets/static/widget.js";
import { finding } from "./chart.js";
import { answerVisit, draft } from "./corrections.js";
import { comparablePrior, findingNames, isPresent, modelStatus, percent, replyTo, titleOf, visitOf } from "./state.js";

export const TABS = { report, findings, alignment, similar };

export const muted = (text) => html`<p class="muted">${text}</p>`;
export const sentences = (list) => list.map(([text, tone]) => html`<p class=${tone}>${text}</p>`);
const waiting = (state, reply) => muted(reply?.error ?? modelStatus(state) ?? state.data.words.working);

/** The likeliest change, from the chance of each. */
export function guessOf(words, chances) {
  const [[change, chance]] = Object.entries(chances).sort((a, b) => b[1] - a[1]);
  return format(words.modelSays, { change: words.changes[change].toLowerCase(), value: percent(chance) });
}

function report(state, viewer) {
  const { chart, chosen, overview, showsWeights } = state;
  const { words, mayLabel } = state.data;
  const visit = visitOf(state);
  const names = new Set([
    ...chart.boxed(visit).map(({ phrase }) => phrase),
    ...findingNames(state),
    ...state.data.boxed,
  ]);
  const chip = (phrase) =>
    button(titleOf(state, phrase), () => viewer.choose({ phrase }), {
      key: phrase,
      class: classes(isPresent(state, phrase) && "present"),
      pressed: phrase === chosen?.key || phrase === chosen?.phrase,
      onPointerEnter: () => viewer.prefetchMap({ phrase }),
    });
  return html`
    ${visit.words.length ? html`<div class="report">${reportWords(state, viewer)}</div>` : muted(words.noReport)}
    <div class="actions">
      ${mayLabel && button(words.edit, () => draft(viewer, visit.leads[0], visit.report ?? ""))}
      ${overview && button(words.weights, () => viewer.toggle("showsWeights", { patch: null }), { pressed: showsWeights })}
    </div>
    <div class="chips">${[...names].map(chip)}</div>
    ${visit.credit && html`<p class="muted credit">${visit.credit}</p>`}`;
}

/** A click chooses a word or the term that it is part of. A drag, or Shift and a click, chooses a phrase. */
function reportWords(state, viewer) {
  const { chosen, patch, showsWeights } = state;
  const visit = visitOf(state);
  const shares = patch?.shares ?? (showsWeights ? replyTo(state, "details")?.wordWeights : null) ?? [];
  const [least, most] = [Math.min(...shares), Math.max(...shares)];
  const shading = (share) => ({
    style: { background: `rgb(248 149 64 / ${(0.75 * (share - least)) / (most - least || 1)})` },
    title: patch ? percent(share) : format(state.data.words.wordWeight, { value: share.toFixed(2) }),
  });
  const [isHere, first, last] = chosen?.query.source?.[0] === visit.report ? chosen.query.source : [null, -1, -1];
  const query = (from, to) => ({ source: [visit.report, Math.min(from, to), Math.max(from, to)] });
  return visit.words.flatMap(({ before, text, after, term }, at) => {
    const own = query(...(term ?? [at, at]));
    const word = button(text, ({ shiftKey }) => viewer.choose(shiftKey && isHere ? query(first, at) : own), {
      class: classes("word", term && "term"),
      pressed: first <= at && at <= last,
      onPointerEnter: () => viewer.prefetchMap(own),
      onPointerDown: () => Object.assign(viewer, { pressedWord: at }),
      onPointerUp: () => {
        if ((viewer.pressedWord ?? at) !== at) viewer.choose(query(viewer.pressedWord, at));
        viewer.pressedWord = null;
      },
      ...(at < shares.length && shading(shares[at])),
    });
    return [before, word, after];
  });
}

function findings(state, viewer) {
  const { chart, overview, at } = state;
  const { words, mayLabel } = state.data;
  const [visit, prior, details] = [visitOf(state), comparablePrior(state), replyTo(state, "details")];
  const choices = (question, labels, title) => {
    const answer = chart.visitAnswer(visit, question);
    const choice = ([value, label]) =>
      button(label, () => answerVisit(viewer, question, answer === value ? null : value), {
        pressed: answer === value,
        disabled: !mayLabel,
      });
    return html`
      <span class="choices" role="group" aria-label=${title}>
        ${chart.isDisputed(visit, question) && html`<b class="warn" title=${words.disputed}>!</b>`}
        ${Object.entries(labels).map(choice)}
      </span>`;
  };
  const change = (name) => {
    const guess = details?.changes?.[name] && guessOf(words, details.changes[name]);
    const title = `${words.change}: ${titleOf(state, name)}`;
    return html`<div><span class="muted">${guess}</span>${choices(chart.changeQuestion(visit, prior, name), words.changes, title)}</div>`;
  };
  const row = (name) => {
    const scored = overview?.findings.find((each) => each.name === name);
    const without = details?.withoutLateral?.[name];
    const presence = { present: words.present, absent: words.absent, uncertain: words.uncertain };
    return html`
      <div class="finding" key=${name} data-finding=${name}>
        <div>
          ${button(titleOf(state, name), () => viewer.choose({ phrase: name }), { class: "name", title: titleOf(state, name) })}
          ${scored && [sparkline(scored.scores, at), html`<b title=${scored.worth}>${percent(scored.scores[at])}</b>`]}
          ${choices(finding(name), presence, titleOf(state, name))}
        </div>
        ${without !== undefined && html`<div class="muted">${format(words.noLateralScore, { value: percent(without) })}</div>`}
        ${prior && change(name)}
      </div>`;
  };
  return html`
    ${prior && html`<div class="finding"><b>${words.overall}</b>${change("overall")}</div>`}
    ${findingNames(state).map(row)}
    ${prior && overview?.progression && sentences([overview.progression])}
    ${overview && muted(words.scoreNote)}`;
}

function sparkline(scores, current) {
  const points = scores.map((score, at) => [3 + (26 * at) / Math.max(1, scores.length - 1), 15 - 13 * score]);
  const [cx, cy] = points[current] ?? [];
  return html`<svg class="spark" width="32" height="17"><polyline points=${points.join(" ")} /><circle cx=${cx} cy=${cy} r="2" /></svg>`;
}

function alignment(state) {
  const { words } = state.data;
  const reply = replyTo(state, "alignment");
  if (!reply?.weights) return waiting(state, reply);
  const { titles, weights } = reply;
  const errors = reply.errors.map(Math.abs);
  const [left, top, side, bars] = [66, 16, 160, 76];
  const cell = side / titles.length;
  const label = (x, y, text, anchor, style) =>
    html`<text x=${x} y=${y} text-anchor=${anchor} class=${style}>${text}</text>`;
  const row = (shares, image) => {
    const y = top + image * cell;
    const middle = y + cell / 2 + 3;
    const hasLabels = cell > 9 || image % Math.ceil(10 / cell) === 0;
    const length = (errors[image] / Math.max(1, ...errors)) * (bars - 34);
    const square = (share, at) => html`
      <rect class=${classes("cell", image === at && "own")} x=${left + at * cell} y=${y} width=${cell - 1} height=${cell - 1} fill-opacity=${share}>
        <title>${titles[image]} → ${titles[at]}: ${percent(share)}</title>
      </rect>
      ${cell > 26 && label(left + (at + 0.5) * cell, middle, percent(share), "middle", share > 0.6 && "on-dark")}`;
    return html`
      ${shares.map(square)}
      <rect class="error" x=${left + side + 8} y=${y + cell / 4} width=${length + 1} height=${cell / 2} />
      ${hasLabels && [label(left - 4, middle, titles[image], "end"), label(left + side + 12 + length, middle, errors[image].toFixed(2))]}`;
  };
  const mean = errors.reduce((sum, error) => sum + error, 0) / errors.length;
  return html`
    <b>${words.alignmentTitle}</b>
    <svg class="alignment" viewBox="0 0 ${left + side + bars} ${top + side}" role="img" aria-label=${words.alignmentTitle}>
      ${label(left - 4, 10, `${words.images} ↓`, "end")}
      ${label(left + side / 2, 10, `${words.reports} →`, "middle")}
      ${label(left + side + 8, 10, words.cycle)}
      ${weights.map(row)}
    </svg>
    <p>${format(words.meanError, { value: mean.toFixed(2) })} ${reply.worth}</p>
    ${muted(words.alignmentNote)}
    ${reply.fromLabels && muted(words.fromLabels)}`;
}

function similar(state, viewer) {
  const { words } = state.data;
  const reply = replyTo(state, "similar");
  if (!reply?.visits) return waiting(state, reply);
  const tile = ({ patient, image, thumbnail, name, findings: present }) => {
    const titles = present.map((each) => titleOf(state, each)).join(", ");
    return html`
      <button key=${image} onClick=${() => viewer.open(patient, image)} title=${titles}>
        <img src=${thumbnail} alt="" /><span>${name}</span><span class="muted">${titles}</span>
      </button>`;
  };
  return html`
    <div class="similar">${reply.visits.map(tile)}</div>
    ${muted(reply.visits.length ? words.similarNote : words.noneSimilar)}`;
}
