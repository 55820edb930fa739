// The boxes over a radiograph, and their labels.

import { button, format, html } from "../../../widgets/static/widget.js";
import { removeBox } from "./corrections.js";
import { boxStyle, stacked } from "./geometry.js";

const TITLE_HEIGHT = 20;

/** Move each label clear of the earlier ones, once the browser has given it a size. */
function separateLabels(layer) {
  const labels = [...(layer?.querySelectorAll(".label") ?? [])];
  if (!labels.length) return;
  for (const label of labels) label.style.translate = "";
  const places = labels.map((label) => label.getBoundingClientRect());
  const { left, top, right } = layer.getBoundingClientRect();
  stacked(places, { left, top: top + TITLE_HEIGHT, right }).forEach(([x, y], at) => {
    labels[at].style.translate = `${x}px ${y}px`;
  });
}

/** `marks` are those of `marksOf`. */
export function marksView({ data: { words, mayLabel } }, viewer, image, marks) {
  const remove = ({ key, box, label }) => {
    const title = format(words.removeBox, { phrase: label });
    return button("✕", () => removeBox(viewer, image, key, box), { "aria-label": title, title });
  };
  const mark = (each) => html`
    <div class="mark ${each.kind}" style=${boxStyle(each.box, image.size)}>
      ${each.label && html`<div class="label"><span>${each.label}</span>${mayLabel && remove(each)}</div>`}
    </div>`;
  return html`<div class="marks" ref=${(layer) => separateLabels(layer)}>${marks.map(mark)}</div>`;
}
