// Says "Saved" only after the commit, and counts whatever is unsent.

import { outboxFor } from "./outbox.js";
import { button, format, html, Widget } from "./widget.js";

class OutboxStatus extends Widget {
  constructor(parent, { scope }) {
    super(parent);
    this.outbox = outboxFor(scope);
    this.listen(this.outbox, "change", () => this.update(this.state.data));
    this.listen(this.outbox, "refused", ({ reason }) => this.set({ refusal: reason }));
  }

  update(data) {
    const { unsent, saved, problem } = this.outbox;
    if (document.documentElement.lang !== data.language) document.documentElement.lang = data.language;
    this.set({ data, count: unsent.length, hasSaved: saved.length > 0, problem });
  }

  view({ data: { words, person }, count, hasSaved, problem, refusal }) {
    const waiting = [format(words.unsent, { count }), words[problem]].filter(Boolean).join(" · ");
    const dismiss = () => this.set({ refusal: null });
    return html`
      <div class="outbox">
        ${refusal && button(`${words.refused} ${refusal} ✕`, dismiss, { class: "refusal" })}
        <span role="status" class=${count && problem ? "stuck" : "muted"}>
          ${count ? waiting : hasSaved && words.saved}
        </span>
        <a class="account" href="/account" title=${words.account}>${person}</a>
      </div>`;
  }
}

export default OutboxStatus.mount();
