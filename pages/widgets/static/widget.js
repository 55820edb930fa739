// What every widget is made of: one state, and a view that is a function of it.

import htm from "./vendor/htm.js";
import { Component, h, render } from "./vendor/preact.js";

// A tab that stays open through an upgrade is sent the new modules, and must not mix them with the
// old ones. Unsent decisions are in the browser's storage, so a reload loses none.
window.medroundsRelease ??= import.meta.url;
if (window.medroundsRelease !== import.meta.url) location.reload();

/** Tags a template of markup. Values become text or attributes, so users' text never becomes markup. */
export const html = htm.bind(h);

const mounted = new Set();

/** Tell the page's style and `clicks.js` whether Python has yet to catch up with a widget's cursor. */
function markLag() {
  const isBehind = [...mounted].some((widget) => widget.isAhead);
  document.documentElement.toggleAttribute("data-behind", isBehind);
}

let lastTurn = Promise.resolve();

/** Streamlit sends the changes of one tick together, and reruns only the first one's fragment. */
function inOwnTick(change) {
  const turn = lastTurn.then(change);
  lastTurn = turn.catch(reportError).then(() => new Promise((done) => setTimeout(done)));
}

/** A subclass has `view(state)`, and `update(data)`, which is given Python's data at each rerun. */
export class Widget {
  state = {};
  /** The timer that is about to ask Streamlit for a rerun, or null. */
  rerunTimer = null;
  #lifetime = new AbortController();
  #isDrawing = false;
  #setStateValue;

  /** The default export of a widget's module. One instance lives across reruns. */
  static mount() {
    return ({ parentElement: parent, data, setStateValue }) => {
      // Another user or workspace has another outbox, and starts afresh.
      if (parent.widget?.state.data?.scope !== data.scope) parent.widget?.remove();
      if (!parent.widget?.root.parentNode) parent.widget = new this(parent, data);
      const { widget } = parent;
      widget.#setStateValue = setStateValue;
      widget.update(data);
      // Streamlit may also call this between two reruns, when no key press must go unheard.
      return () => parent.isConnected || widget.remove();
    };
  }

  constructor(parent) {
    this.root = parent.appendChild(document.createElement("div"));
    mounted.add(this);
  }

  /** Whether the cursor is on another item than the one that Python draws in `actions.following`. */
  get isAhead() {
    return false;
  }

  /** Is aborted when the widget leaves the page. */
  get signal() {
    return this.#lifetime.signal;
  }

  /** Set a value of the component's state, which reruns the fragment that drew it. */
  tellPython(name, value) {
    inOwnTick(() => this.#setStateValue(name, value));
  }

  remove() {
    this.#lifetime.abort();
    clearTimeout(this.rerunTimer);
    this.root.remove();
    mounted.delete(this);
    markLag();
  }

  /** Add an event listener for as long as the widget is on the page. */
  listen(target, type, listener, options = {}) {
    target.addEventListener(type, listener, { ...options, signal: this.signal });
  }

  /** Change the state and draw it at once, so that the next key acts on what the page shows. */
  set(changes = {}) {
    this.state = { ...this.state, ...changes };
    // Drawing can move the focus, and a listener to that can come here in the middle of it.
    if (this.#isDrawing) return queueMicrotask(() => this.set());
    this.#isDrawing = true;
    try {
      render(this.view(this.state), this.root);
      markLag();
    } finally {
      this.#isDrawing = false;
    }
  }
}

/** `view` as a component that is drawn again only when one of its properties is another object. */
export function memo(view) {
  return class extends Component {
    shouldComponentUpdate(next) {
      return Object.keys({ ...this.props, ...next }).some((name) => next[name] !== this.props[name]);
    }

    render(properties) {
      return view(properties);
    }
  };
}

/**
 * A button that shows its `shortcut` key, and is a switch if `pressed` is given.
 * A double click counts once, unless it `repeats`, as a button that only steps or zooms may.
 */
export function button(label, onClick, { shortcut, pressed, repeats, ...properties } = {}) {
  return html`
    <button onClick=${onClick} aria-pressed=${pressed} data-repeats=${repeats} ...${properties}>
      ${shortcut && html`<kbd>${shortcut}</kbd>`}${label}
    </button>`;
}

/** The list of a widget's keys, from pairs of a key and what it does. */
export function keyHelp(keys, isShown) {
  const rows = keys.map(([key, what]) => html`<dt><kbd>${key}</kbd></dt><dd>${what}</dd>`);
  return html`<dl class="help" hidden=${!isShown}>${rows}</dl>`;
}

/** A translated sentence with its `{name}` placeholders replaced by `values`. */
export const format = (sentence, values) => sentence.replace(/\{(\w+)\}/g, (_, name) => values[name]);

/** A `class` attribute from names, of which the false ones are left out. */
export const classes = (...names) => names.filter(Boolean).join(" ");

const FIELDS =
  "textarea, select, input:not([type=checkbox], [type=radio], [type=range]), [role=dialog], [role=listbox]";

/** Whether a key press is meant for something else: a field, an input method, a dialog. */
export function isTyping(event) {
  const [target] = event.composedPath();
  return Boolean(event.isComposing || target.isContentEditable || target.closest?.(FIELDS));
}
