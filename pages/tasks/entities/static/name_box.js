// A combobox whose options come from the server as the user types.

import { fetchJson, Latest } from "../../../widgets/static/requests.js";
import { button, classes, html, Widget } from "../../../widgets/static/widget.js";

class NameBox extends Widget {
  /** `options` were found for the text `typed`, and `at` is the highlighted one, or -1. `sent` numbers the latest choice. */
  state = { chosen: [], options: [], typed: "", at: -1, sent: null };
  searches = new Latest(this.signal);

  update(data) {
    const { sent, chosen } = this.state;
    // A rerun that began before the latest choice must not take it back.
    const isOutdated = data.answered && sent && data.answered !== sent;
    this.set({ data, chosen: isOutdated ? chosen : data.chosen });
  }

  get input() {
    return this.root.querySelector("input");
  }

  async search() {
    const typed = this.input.value.trim();
    if (!typed) return this.offer([]);
    const reply = await fetchJson(this.state.data.url, { body: typed, signal: this.searches.next() });
    this.offer(Array.isArray(reply) ? reply : [], typed);
  }

  /** Show these options, and give up any search that is under way. */
  offer(options, typed = "") {
    this.searches.abort();
    const { left, bottom, width } = this.input.parentElement.getBoundingClientRect();
    // Enter takes what was typed. A name that only resembles it must be chosen by arrow or mouse.
    const at = options.findIndex((option) => option.isExact);
    this.set({ options, typed, at, place: { left: `${left}px`, top: `${bottom + 4}px`, minWidth: `${width}px` } });
    if (this.root.isConnected) this.root.querySelector("#options").togglePopover(options.length > 0);
  }

  onKey(event) {
    if (event.isComposing) return;
    const { options, at } = this.state;
    const typed = this.input.value.trim();
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) {
      event.preventDefault();
      this.set({ at: Math.max(-1, Math.min(at + step, options.length - 1)) });
    } else if (event.key === "Enter" && typed) {
      // Options for an earlier text are not what was meant. The server reads the text itself.
      this.choose((this.state.typed === typed && options[at]) || { id: typed, name: typed });
    } else if (event.key === "Escape") {
      this.input.value = "";
      this.input.blur();
    }
  }

  choose({ id, name }) {
    const { data, chosen } = this.state;
    this.input.value = "";
    this.offer([]);
    this.send([...(data.several ? chosen.filter((each) => each.id !== id) : []), { id, name }]);
  }

  send(chosen) {
    this.set({ chosen, sent: Date.now() });
    this.tellPython("asked", { number: this.state.sent, entities: chosen.map(({ id }) => id) });
  }

  view({ data, chosen, options, typed, at, place }) {
    const chip = (entity) => {
      const remove = () => this.send(chosen.filter((each) => each !== entity));
      return html`
        <span class="chip" key=${entity.id}>
          <span>${entity.name}</span>
          ${data.several && button("×", remove, { "aria-label": `${data.remove}: ${entity.name}` })}
        </span>`;
    };
    const option = (each, index) => html`
      <div key="${index} ${typed}" id="option${index}" role="option" aria-selected=${index === at}
        onClick=${() => this.choose(each)}>${each.label}</div>`;
    // A popover lies above the page, and no column cuts it off.
    return html`
      <label for="typed" class=${classes(!data.several && "unseen")}>${data.label}</label>
      <div class="field" onClick=${() => this.input.focus()}>
        <span class="chips">${chosen.map(chip)}</span>
        <input id="typed" role="combobox" autocomplete="off" spellcheck=${false} placeholder=${data.placeholder}
          aria-autocomplete="list" aria-controls="options" aria-expanded=${options.length > 0}
          aria-activedescendant=${options[at] ? `option${at}` : null}
          onInput=${() => this.search()} onKeyDown=${(event) => this.onKey(event)} onBlur=${() => this.offer([])} />
      </div>
      <div id="options" role="listbox" popover="manual" aria-label=${data.label} style=${place}
        onMouseDown=${(event) => event.preventDefault()}>${options.map(option)}</div>`;
  }
}

export default NameBox.mount();
