/* global Words, clamp */
/* exported Maps */

/** The three plots of a pad, as numbers, and the geometry that lines them up with it. */
const Maps = (() => {
  const KINDS = ["training", "x", "y"];

  /** How far along an axis a level lies, from 0 to 1. Each level is the middle of its cell. */
  const along = (level, steps) => (level + 0.5) / steps;

  const levelAt = (fraction, steps) => clamp(Math.floor(fraction * steps), 0, steps - 1);

  /**
   * A map has `size` cells a side. `value(x, y)` is a cell's number, `text(value)` spells it, and
   * `shade(value)` is its place on the colour scale. `inset` is the share of the pad that lies
   * outside the map on each side. `rows` are the pad's, for a surface map.
   */
  const make = (kind, pad, grid, rows) =>
    kind === "training" ? training(pad, grid) : surface(kind, pad, grid, rows);

  function training(pad, { chart, steps }) {
    const counts = chart.training[pad];
    const size = counts.length;
    const most = Math.max(1, ...counts.flat());
    return {
      size,
      // The histogram has its own number of levels between the same two limits as the pad.
      inset: along((-0.5 * (steps - 1)) / (size - 1), steps),
      value: (x, y) => counts[x][y],
      text: String,
      shade: (count) => Math.log1p(count) / Math.log1p(most),
      ends: ["0", String(most)],
      unit: "bars",
      scale: "bars, log scale",
    };
  }

  function surface(kind, pad, grid, rows) {
    const control = grid.site.pads[pad][kind === "x" ? 0 : 1];
    const { unit, measure } = grid.site.controls[control];
    const text = (value) => Words.number(value, grid, control);
    // The scale is the span of the request, so colours mean the same wherever the other pad is.
    const [low, high] = [0, -1].map((end) => grid.chart.asked[control].at(end));
    return {
      size: grid.steps,
      inset: 0,
      value: (x, y) => grid.value(rows[x * grid.steps + y], control),
      text,
      shade: (value) => clamp((value - low) / (high - low), 0, 1),
      ends: [`≤ ${text(low)}`, `≥ ${text(high)}`],
      unit,
      scale: unit || measure.toLowerCase(),
      control,
    };
  }

  /** A map's number under a pad's cell. */
  function valueAt(map, place, steps) {
    return map.value(...place.map((level) => Math.round((level * (map.size - 1)) / (steps - 1))));
  }

  /** Round numbers along an axis whose levels have these values, as `{value, at}`. */
  function ticks(values) {
    const [first, last] = [values[0], values.at(-1)];
    const [low, high] = [Math.min(first, last), Math.max(first, last)];
    if (!(high > low)) return [];
    const power = 10 ** Math.floor(Math.log10((high - low) / 5));
    const step = [1, 2, 5, 10].map((n) => n * power).find((size) => (high - low) / size <= 5.5);
    const found = [];
    for (let count = Math.ceil(low / step); count * step <= high; count++) {
      const value = Number((count * step).toPrecision(10));
      // Levels that ask for whole numbers are uneven, and several may ask for the same one.
      const exact = values.flatMap((each, level) => (each === value ? [level] : []));
      if (!exact.length && !Number.isInteger(value) && values.every(Number.isInteger)) continue;
      const even = ((value - first) / (last - first)) * (values.length - 1);
      const level = exact.length ? (exact[0] + exact.at(-1)) / 2 : even;
      found.push({ value, at: along(level, values.length) });
    }
    return found;
  }

  return { KINDS, along, levelAt, make, valueAt, ticks };
})();
