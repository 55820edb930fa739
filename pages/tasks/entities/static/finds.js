// The members found after each judgement, and beside them the interval of the whole class's size.

import { html, Widget } from "../../../widgets/static/widget.js";

const [WIDTH, HEIGHT, BAR] = [260, 56, 8];

class Finds extends Widget {
  update(data) {
    this.set({ data });
  }

  view({ data: { curve, low, high, headline, advice, caption } }) {
    const found = curve.at(-1);
    const y = (count) => HEIGHT - 2 - ((HEIGHT - 4) * count) / (found + high);
    const points = [0, ...curve].map((count, at) => `${((WIDTH - 2 * BAR) * at) / curve.length},${y(count)}`);
    return html`
      <strong>${headline}</strong>
      <div class="muted">${advice}</div>
      <svg viewBox="0 0 ${WIDTH} ${HEIGHT}" role="img" aria-label=${caption}>
        <polyline points=${points.join(" ")} />
        <rect x=${WIDTH - BAR} width=${BAR} y=${y(found + high) - 1} height=${y(found + low) - y(found + high) + 2}>
          <title>${advice}</title>
        </rect>
      </svg>
      <div class="muted">${caption}</div>`;
  }
}

export default Finds.mount();
