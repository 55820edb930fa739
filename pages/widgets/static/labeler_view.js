// What the labeler shows for a state.

import { isAnswered } from "./rows.js";
import { button, classes, format, html, keyHelp, memo } from "./widget.js";

const CARDS_LOADED_AHEAD = 2;

/** What the choice with index `at` answers to each of a row's questions. Empty if the row does not offer it. */
export const valuesOf = (choices, at, row) => (row.options ? row.options[at] : choices[at].values);

export function labelerView(state, labeler) {
  const { data, rows, note } = state;
  const { choices, words, layout } = data;
  const { workQueue, history } = labeler;
  const undoes = history.latest?.words && format(words.undoes, { action: history.latest.words });
  const passOver =
    layout === "list"
      ? button(words.selectShown, () => labeler.selectShown(), { shortcut: "A" })
      : button(words.skip, () => labeler.move(1), { shortcut: "↓", repeats: true });
  const queueButton = ([key, act]) => button(words.hand[key], act, { shortcut: key.toUpperCase() });
  const choiceButton = ({ label, tone }, at) =>
    button(label, () => labeler.decide(at), { shortcut: at + 1, class: tone });
  const nextCards = layout === "card" ? rows.all.slice(rows.cursor + 1, rows.cursor + 1 + CARDS_LOADED_AHEAD) : [];
  return html`
    <div class="labeler ${layout}" key=${data.queue}>
      <div class="toolbar">
        ${choices.map(choiceButton)}
        <span class="gap" />
        ${workQueue ? Object.entries(workQueue.keys).map(queueButton) : passOver}
        ${button(words.undo, () => history.undoLatest(), { shortcut: "Z", title: undoes, disabled: data.readOnly })}
        ${button(words.keys, () => labeler.toggleHelp(), { shortcut: "?" })}
      </div>
      <div class="hint muted" aria-live="polite">${hint(state)}</div>
      ${keyHelp([...choices.map(({ label }, at) => [at + 1, label]), ...words.help], state.showsHelp)}
      ${note && noteForm(note, words, workQueue)}
      ${list(state, labeler)}
      ${nextCards.flatMap(imagesOf).map((src) => html`<img key=${src} src=${src} alt="" hidden />`)}
    </div>`;
}

const imagesOf = (row) => [row.image, ...row.figures.map(([src]) => src)].filter(Boolean);

function hint({ data: { words, summary, readOnly }, rows, typing, message, progress }) {
  if (readOnly) return words.readOnly;
  if (rows.selected.size) return format(words.selected, { count: rows.selected.size });
  if (typing) return words.typing;
  const counts = Object.entries(progress ?? {}).map(([name, count]) => [name, count?.toLocaleString()]);
  return [message, progress && format(words.progress, Object.fromEntries(counts))].filter(Boolean).join(" ") || summary;
}

function noteForm({ kind }, words, workQueue) {
  const prompt = words[`${kind}Prompt`];
  const submit = (event) => {
    event.preventDefault();
    workQueue.sendNote(event.target.elements[0].value);
  };
  // Leaving an empty field gives up; typed words wait there.
  const leave = ({ target }) => target.value || workQueue.closeNote();
  return html`
    <form class="note-form" onSubmit=${submit}>
      <input type="text" maxLength="2000" placeholder=${prompt} aria-label=${prompt}
        required=${kind === "comment"} onBlur=${leave} />
    </form>`;
}

function list({ data, rows, isPaused, isWaiting, wanted }, labeler) {
  const { layout, height, words, choices } = data;
  const current = isPaused || wanted ? null : rows.current;
  const row = (each) => html`
    <${Row} key=${each.id} ...${{ labeler, layout, row: each, choices, selectLabel: words.select, idLabel: words.id, foldsId: data.foldsId }}
      title=${each.title} note=${each.note}
      answers=${JSON.stringify(each.answers)} isCurrent=${each === rows.current} isSelected=${rows.selected.has(each.id)} />`;
  const expectsMore = data.source && (isWaiting || wanted || labeler.outbox.unsent.length > 0);
  const notice = html`
    <p class="empty muted" role="listitem" onClick=${() => labeler.workQueue?.resume()}>
      ${isPaused ? words.paused : expectsMore ? words.waiting : data.empty}
    </p>`;
  // Heights are given for a 768-pixel screen. A list that fills one also fills a taller one.
  const grows = layout === "list" && height > 400;
  const point = (id) => Object.assign(labeler, { pointedAt: id });
  return html`
    <div class="rows" role="list" tabIndex="0"
      style=${{ height: grows ? `calc(${height}px + max(0px, 100vh - 768px))` : `${height}px` }}
      onPointerMove=${({ target }) => point(target.closest(".row")?.dataset.id)} onPointerLeave=${() => point()}>
      ${(layout === "card" ? [current].filter(Boolean) : rows.all).map(row)}
      ${!current && notice}
    </div>`;
}

const line = (runs) =>
  html`<p>${runs.map(([text, style]) => html`<${style === "mark" ? "mark" : "span"} class=${style}>${text}<//>`)}</p>`;

const figure = ([src, caption]) => html`
  <figure><img src=${src} alt=${caption} /><figcaption class="muted">${caption}</figcaption></figure>`;

/** In a blind queue the id is folded away, since a file's name may tell its diagnosis. */
function itemId({ item }, label, isFolded) {
  if (!isFolded) return html`<span class="id muted">${format(label, { id: item })}</span>`;
  return html`<details class="id muted"><summary>${format(label, { id: "…" })}</summary>${item}</details>`;
}

// `answers` comes as JSON, because a row's own list is changed in place.
const Row = memo(({ labeler, layout, row, choices, selectLabel, idLabel, foldsId, answers, isCurrent, isSelected }) => {
  const choiceButton = ({ label, tone }, at) => {
    const pressed = JSON.stringify(valuesOf(choices, at, row)) === answers;
    return button(label, () => labeler.decide(at, row), { class: tone, tabIndex: -1, pressed });
  };
  return html`
    <div class=${classes("row", isAnswered(row) && "answered")} role="listitem" data-id=${row.id}
      aria-current=${isCurrent} onClick=${({ target }) => target.closest("button, input") || labeler.moveTo(row)}>
      <input type="checkbox" tabIndex="-1" aria-label="${selectLabel}: ${row.title}"
        checked=${isSelected} onChange=${() => labeler.toggle(row)} />
      ${row.image && html`<img loading=${layout === "list" ? "lazy" : "eager"} src=${row.image} alt="" />`}
      ${layout === "card" && row.figures.map(figure)}
      <div class="body">
        <div class="heading">
          <strong class="title">${row.title}</strong>
          ${layout === "card" && row.item && itemId(row, idLabel, foldsId)}
          ${row.badges.map((badge) => html`<span class="badge">${badge}</span>`)}
          <span class="note muted" title=${row.note}>${row.note}</span>
          <div class="choices">${choices.map(choiceButton)}</div>
        </div>
        ${row.aside.length > 0 && html`<aside>${row.aside.map(line)}</aside>`}
        ${row.lines.map(line)}
      </div>
    </div>`;
});
