/** What lies in a pad's cells: a map's colours and numbers, hatching, and sketches of melodies. */

import { Canvas } from "#views/canvas.js";
import { Roll } from "#views/roll.js";

/** @import { Grid } from "#grids/grid.js" */
/** @import { PadMap } from "#grids/maps.js" */
/** @import { Pen } from "#views/canvas.js" */

/** @typedef {{left: number, top: number, size: number}} Square */

const LEGIBLE = 18; // Pixels: a smaller cell has no room for a melody or a number.
// From dark to light, so that the order shows without colour. `--scale` in the CSS is the same.
const SCALE = [
  [27, 32, 54],
  [42, 78, 110],
  [52, 134, 140],
  [138, 190, 142],
  [244, 232, 164],
];

/** @param {number} shade */
function colour(shade) {
  const along = shade * (SCALE.length - 1);
  const below = Math.min(Math.floor(along), SCALE.length - 2);
  const [from, to] = SCALE.slice(below);
  const mixed = from.map((channel, index) => channel + (to[index] - channel) * (along - below));
  return `rgb(${mixed.map(Math.round)})`;
}

/**
 * Calls `draw(square, x, y)` for each cell of a grid that leaves `inset` of each side free.
 * @param {number} side
 * @param {number} count
 * @param {number} inset
 * @param {(square: Square, x: number, y: number) => void} draw
 */
function each(side, count, inset, draw) {
  const size = (side * (1 - 2 * inset)) / count;
  for (let x = 0; x < count; x++) {
    for (let y = 0; y < count; y++) {
      draw({ left: side * inset + x * size, top: side * (1 - inset) - (y + 1) * size, size }, x, y);
    }
  }
}

/**
 * Fill a square in whole device pixels, so that neighbouring cells join without a seam.
 * @param {Pen} pen
 * @param {Square} square
 * @param {string | CanvasPattern} style
 */
function fill(pen, { left, top, size }, style) {
  const scale = pen.getTransform().a;
  const [x, y, right, bottom] = [left, top, left + size, top + size].map(
    (edge) => Math.round(edge * scale + 1e-6) / scale,
  );
  pen.fillStyle = style;
  pen.fillRect(x, y, right - x, bottom - y);
}

/**
 * @param {Pen} pen
 * @param {number} side
 * @param {PadMap} map
 */
export function paintMap(pen, side, { size, inset, value, shade }) {
  each(side, size, inset, (square, x, y) => fill(pen, square, colour(shade(value(x, y)))));
}

/**
 * Stripes both light and dark, to show on any colour. A map's own colours are left undimmed.
 * @param {Pen} pen
 */
function hatching(pen, /** @type {boolean} */ overMap) {
  const side = Math.round(6 * devicePixelRatio);
  const tile = /** @type {Pen} */ (new OffscreenCanvas(side, side).getContext("2d"));
  tile.fillStyle = "rgb(10 12 22 / 0.5)";
  if (!overMap) tile.fillRect(0, 0, side, side);
  for (let x = 0; x < side; x++) tile.fillRect((x + 1) % side, side - 1 - x, 1, 1);
  tile.fillStyle = "rgb(190 200 230 / 0.24)";
  for (let x = 0; x < side; x++) tile.fillRect(x, side - 1 - x, 1, 1);
  const pattern = /** @type {CanvasPattern} */ (pen.createPattern(tile.canvas, "repeat"));
  pattern.setTransform(pen.getTransform().inverse());
  return pattern;
}

/**
 * @param {number} side
 * @param {number} steps
 * @param {PadMap | undefined} map
 */
export const hasNumbers = (side, steps, map) => side / steps >= LEGIBLE && map?.size === steps;

/**
 * @param {Pen} pen
 * @param {Square} square
 * @param {PadMap} map
 * @param {number} value
 */
function paintNumber(pen, { left, top, size }, map, value) {
  pen.fillStyle = map.shade(value) > 0.55 ? "#10131f" : "#ffffff";
  const text = Math.abs(value) >= 100 ? String(Math.round(value)) : map.text(value);
  pen.fillText(text, left + size / 2, top + size / 2, size * 0.86);
}

/**
 * Over the map, if any: hatching where a cell misses, then its number or its melody.
 * @param {Pen} pen
 * @param {number} side
 * @param {Grid} grid
 * @param {number[]} rows
 * @param {PadMap | undefined} map
 */
export function paintRows(pen, side, grid, rows, map) {
  const { steps } = grid;
  const stripes = hatching(pen, Boolean(map));
  const font = `500 ${Math.min((side / steps) * 0.37, 12)}px ${Canvas.theme.sans}`;
  Object.assign(pen, { font, textAlign: "center", textBaseline: "middle" });
  each(side, steps, 0, (square, x, y) => {
    const row = rows[x * steps + y];
    const missed = grid.misses(row) > 0;
    if (missed) fill(pen, square, stripes);
    if (map && hasNumbers(side, steps, map)) paintNumber(pen, square, map, map.value(x, y));
    if (map) return;
    const { left, top, size } = square;
    pen.fillStyle = missed ? "#5d6784" : "#a9d8d2";
    if (size >= LEGIBLE) Roll.sketch(pen, grid.bar(row), square);
    else pen.fillRect(left + size * 0.43, top + size * 0.43, size * 0.14, size * 0.14);
  });
}
