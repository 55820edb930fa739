// Heat maps, and their colours.

import { html, memo } from "../../../widgets/static/widget.js";
import { boxStyle, clamp, upsampled } from "./geometry.js";

// Plasma: its lightness rises steadily, so it reads without colour vision.
const PLASMA = [
  [13, 8, 135],
  [126, 3, 168],
  [204, 71, 120],
  [248, 149, 64],
  [240, 249, 33],
];

// Okabe and Ito's blue and orange, which colour-blind readers tell apart.
const [SHRANK, GREW] = [
  [86, 180, 233],
  [255, 128, 0],
];

/** For a map of change, on which a half means no change. */
const changeColour = (value) => [...(value < 0.5 ? SHRANK : GREW), clamp(3.5 * Math.abs(value - 0.5), 0, 1)];

/** Red, green, blue and opacity. Low values fade out, so that the anatomy stays readable. */
function heatColour(value) {
  const at = clamp(value, 0, 0.9999) * (PLASMA.length - 1);
  const [from, to] = [PLASMA[Math.floor(at)], PLASMA[Math.floor(at) + 1]];
  return [...from.map((part, channel) => part + (to[channel] - part) * (at % 1)), clamp(2.2 * value, 0, 1)];
}

/** A colour for each of 256 levels, and the same as a CSS background for the legend. */
function scaleOf(colour) {
  const bytesOf = (level) => colour(level / 255).map((part, channel) => (channel === 3 ? 255 * part : part));
  const stops = [...Array(9).keys()].map((at) => `rgba(${colour(at / 8)}) ${12.5 * at}%`);
  return {
    palette: new Uint32Array(new Uint8ClampedArray([...Array(256).keys()].flatMap(bytesOf)).buffer),
    gradient: `linear-gradient(to right, ${stops}), #777`,
  };
}

export const [HEAT, CHANGE] = [heatColour, changeColour].map(scaleOf);

/** A layer of a map, placed over an image of `size` so that each patch covers its own pixels. */
export const Heat = memo(({ layer, size, strength = 1, smoothing, scale = HEAT }) => {
  const levels = upsampled(
    Uint8Array.from(atob(layer.values), (byte) => byte.charCodeAt(0)),
    smoothing,
  );
  const side = Math.sqrt(levels.length);
  const pixels = new ImageData(side, side);
  const colours = new Uint32Array(pixels.data.buffer);
  for (let at = 0; at < levels.length; at++) colours[at] = scale.palette[Math.round(strength * levels[at])];
  const paint = (canvas) => canvas?.getContext("2d", { willReadFrequently: true }).putImageData(pixels, 0, 0);
  const [left, top, extent] = layer.square;
  const style = boxStyle([left, top, extent, extent], size);
  return html`<canvas class="heat" key=${layer.values} width=${side} height=${side} style=${style} ref=${paint} />`;
});
