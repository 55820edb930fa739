// The prior laid over the current image, to wipe or flicker between them.

import { button, classes, html } from "../../../widgets/static/widget.js";
import { priorTransform } from "./geometry.js";
import { replyTo } from "./state.js";

/** What lies over the current image in the pane that compares. */
export function alignedPrior(state, prior, { size }) {
  const { matrix } = replyTo(state, "registration") ?? {};
  const clipPath = state.flickers ? null : `inset(0 ${100 * (1 - state.wipe)}% 0 0)`;
  return html`
    <div class=${classes("aligned", state.flickers && "flickers")} style=${{ clipPath }} hidden=${!matrix}>
      <img key=${prior.url} src=${prior.url} alt="" draggable=${false}
        style=${{ transform: matrix && priorTransform(matrix, size) }} />
    </div>
    ${matrix && !state.flickers && html`<div class="edge" style=${{ left: `${100 * state.wipe}%` }} />`}`;
}

/** The titles of the two images, each shown where or while its image is, and the controls. */
export function comparison(state, viewer, [prior, current]) {
  const { words } = state.data;
  const reply = replyTo(state, "registration");
  const wipe = ({ target }) => viewer.set({ wipe: Number(target.value) });
  return html`
    <span class=${classes("title", state.flickers && "flickers")} key=${state.flickers}>
      ${reply?.matrix ? `${words.aligned} · ${prior}` : (reply?.error ?? words.aligning)}
    </span>
    <span class=${classes("title", "later", state.flickers && "flickers")} key=${!state.flickers}>
      ${words.current} · ${current}
    </span>
    <div class="wiping">
      <input type="range" min="0" max="1" step="0.01" value=${state.wipe} aria-label=${words.wipe}
        disabled=${state.flickers} onInput=${wipe} onPointerUp=${({ target }) => target.blur()} />
      ${button(words.flicker, () => viewer.toggle("flickers"), { pressed: state.flickers })}
    </div>`;
}
