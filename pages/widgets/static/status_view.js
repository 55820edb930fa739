// What the corner of every page shows. It says "Saved" only after the commit.

import { button, classes, format, html } from "./widget.js";

export function statusView(state, status) {
  const { data, listed, isOffline } = state;
  const { words } = data;
  const { unsent, saved, problem } = status.outbox;
  const trouble = unsent.length ? words[problem] : isOffline && words.offline;
  const waiting = [unsent.length && format(words.unsent, { count: unsent.length }), trouble].filter(Boolean);
  const toggle = () => (listed ? status.close() : status.list());
  return html`
    <div class="outbox">
      <span role="status" class=${trouble ? "stuck" : "muted"}>
        ${waiting.join(" · ") || (saved.length > 0 && words.saved)}
      </span>
      ${button(words.history, toggle, { class: "opener", "aria-expanded": Boolean(listed), title: words.historyHelp })}
      <a class="account" href="/account" title=${words.account}>${data.person}</a>
      ${listed && historyPanel(state, status)}
      <div class="reports" aria-live="polite">${refusal(state, status)}${report(state, status)}</div>
    </div>`;
}

function refusal({ refusal, data }, status) {
  const dismiss = () => status.set({ refusal: null });
  const close = button("✕", dismiss, { "aria-label": data.words.dismiss });
  return refusal && html`<p class="refusal"><span>${refusal}</span>${close}</p>`;
}

function report({ report, data: { words } }, status) {
  if (!report) return null;
  const { entry } = report;
  const shortcut = entry && entry.id === status.history.latest?.id && "Z";
  return html`
    <p class="report">
      <span>${report.words}</span>
      ${report.isHeldOut && html`<em>${words.heldOut}</em>`}
      ${entry && button(words.undo, () => status.undo(entry), { shortcut })}
    </p>`;
}

function historyPanel({ listed, offered, data: { words, language } }, status) {
  const { entries, more, error, isLoading } = listed;
  const when = new Intl.DateTimeFormat(language, { dateStyle: "medium", timeStyle: "short" });
  const undoing = new Set(status.outbox.unsent.map(({ undo }) => undo));
  const row = (entry) => {
    const isOffered = entry.id === offered?.id;
    const options = { shortcut: isOffered && "Z", disabled: undoing.has(entry.id) };
    return html`
      <li key=${entry.id} class=${classes(entry.state, isOffered && "offered")}>
        <div>
          <span class="words">${entry.words}</span>
          <span class="muted">${when.format(new Date(entry.time))} · ${entry.datasetName}</span>
        </div>
        ${
          entry.state === "stands"
            ? button(words.undo, () => status.undo(entry), options)
            : html`<span class="muted">${words[entry.state]}</span>`
        }
      </li>`;
  };
  return html`
    <section class="history" aria-label=${words.history}>
      <p class="muted">${error ?? (offered ? words.offered : entries.length || isLoading ? words.historyHelp : words.none)}</p>
      <ol>${entries.map(row)}</ol>
      ${more && button(words.more, () => status.list(entries))}
    </section>`;
}
