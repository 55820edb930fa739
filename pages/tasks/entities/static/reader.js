// A document with its classes highlighted. It tells Python which phrase is selected.

import { classes, html, Widget } from "../../../widgets/static/widget.js";
import { selectedPhrase } from "./selection.js";

class Reader extends Widget {
  /** `sent` numbers the latest selection. */
  state = { sent: null };

  constructor(parent) {
    super(parent);
    // A drag may end anywhere on the page, and a touch screen adjusts a selection by its handles.
    this.listen(document, "pointerup", () => setTimeout(() => this.readSelection()));
    this.listen(document, "keyup", (event) => event.key === "Shift" && this.readSelection());
    this.listen(document, "touchend", () => this.readSelection());
  }

  update(data) {
    const isNew = data.place !== this.state.data?.place || data.find !== this.state.data.find;
    this.set({ data, ...(isNew && { sent: data.followed }) });
    if (isNew) this.showFound();
  }

  /** Whether Python has yet to draw the buttons for the latest selection. */
  get isAhead() {
    return this.state.sent !== this.state.data.followed;
  }

  get page() {
    return this.root.querySelector(".page");
  }

  /** Underline what was searched for, and scroll to its first place. */
  showFound() {
    const wanted = this.state.data.find.toLowerCase();
    const ranges = [];
    for (const run of wanted ? this.page.children : []) {
      const text = run.textContent.toLowerCase();
      for (let at = text.indexOf(wanted); at >= 0 && at < run.textContent.length; at = text.indexOf(wanted, at + 1)) {
        const range = new Range();
        range.setStart(run.firstChild, at);
        range.setEnd(run.firstChild, Math.min(at + wanted.length, run.textContent.length));
        ranges.push(range);
      }
    }
    if (window.Highlight) CSS.highlights.set("found", new Highlight(...ranges));
    const top = (ranges[0] ?? this.page.firstChild).getBoundingClientRect().top;
    this.page.scrollTop += top - this.page.getBoundingClientRect().top - 60;
  }

  readSelection() {
    const host = this.root.getRootNode();
    const selection = host.getSelection?.() ?? document.getSelection();
    const range = selection.rangeCount ? selection.getRangeAt(0) : null;
    if (!range || range.collapsed || !this.page.contains(range.commonAncestorContainer)) return;
    const before = new Range();
    before.setStart(this.page, 0);
    before.setEnd(range.startContainer, range.startOffset);
    const start = before.toString().length;
    this.send(start, start + range.toString().length);
  }

  send(start, end) {
    const { data, latest } = this.state;
    const phrase = selectedPhrase(data.runs, start, end);
    if (!phrase.text || JSON.stringify([data.place, phrase]) === latest) return;
    this.set({ sent: Date.now(), latest: JSON.stringify([data.place, phrase]) });
    this.tellPython("selected", { place: data.place, number: this.state.sent, ...phrase });
  }

  view({ data: { place, title, runs, legend } }) {
    const choose = ({ currentTarget }) => {
      const selection = this.root.getRootNode().getSelection?.() ?? document.getSelection();
      if (!selection.toString()) selection.selectAllChildren(currentTarget);
    };
    const run = ({ text, entity, label, own }) =>
      entity
        ? html`<mark class=${classes(own && "own")} data-label=${label} onClick=${choose}>${text}</mark>`
        : html`<span>${text}</span>`;
    return html`
      <div class="heading muted">
        <span class="title">${title}</span>
        <mark class="own">${legend[0]}</mark><mark>${legend[1]}</mark>
      </div>
      <div class="page" key=${place} tabIndex="0" role="document" aria-label=${title}>${runs.map(run)}</div>`;
  }
}

export default Reader.mount();
