/* global clamp */
/* exported Maps */

/** The three plots of a pad, as numbers, and the geometry that lines them up with it. */
const Maps = (() => {
  const KINDS = ["training", "x", "y"];

  /** How far along an axis a level lies, from 0 to 1. Each level is the middle of its cell. */
  const along = (level, steps) => (level + 0.5) / steps;

  const levelAt = (fraction, steps) => clamp(Math.floor(fraction * steps), 0, steps - 1);

  /**
   * A map has `size` cells a side. `value(x, y)` is a cell's number and `shade(value)` its place on
   * the colour scale. `inset` is the share of the pad that lies outside the map on each side.
   */
  function make(kind, pad, grid, levels, fixed) {
    return kind === "training" ? training(pad, grid) : surface(kind, pad, grid, levels, fixed);
  }

  function training(pad, { model, steps }) {
    const counts = model.training[pad];
    const size = counts.length;
    const most = Math.max(1, ...counts.flat());
    return {
      size,
      // The histogram has its own number of levels between the same two limits as the pad.
      inset: along((-0.5 * (steps - 1)) / (size - 1), steps),
      value: (x, y) => counts[x][y],
      shade: (count) => Math.log1p(count) / Math.log1p(most),
      ends: ["0", String(most)],
      unit: "bars, log scale",
    };
  }

  function surface(kind, pad, grid, levels, fixed) {
    const control = grid.site.pads[pad][kind === "x" ? 0 : 1];
    const { unit, label, decimals } = grid.site.controls[control];
    // The scale is the span of the request, so colours mean the same wherever the other pad is.
    const [low, high] = [grid.asked(control)[0], grid.asked(control).at(-1)];
    const row = (x, y) => (fixed ? grid.fixedRow(pad, x, y) : grid.padRow(pad, x, y, levels));
    return {
      size: grid.steps,
      inset: 0,
      value: (x, y) => grid.value(row(x, y), control),
      shade: (value) => clamp((value - low) / (high - low), 0, 1),
      ends: [`≤ ${Number(low.toFixed(decimals))}`, `≥ ${Number(high.toFixed(decimals))}`],
      unit: unit || label.toLowerCase(),
    };
  }

  /** Changes exactly when a pad's cells do: with the grid, or with the other pad's position. */
  function sliceKey(pad, { state, grid }) {
    const levels = grid.levels(state.at[state.bar]);
    const others = levels.filter((_, control) => !grid.site.pads[pad].includes(control));
    return [state.bar, state.model, state.fixed, ...others].join();
  }

  /** Round numbers along an axis whose levels have these values, as `{value, at}`. */
  function ticks(values) {
    const [low, high] = [values[0], values.at(-1)];
    if (!(high > low)) return [];
    const power = 10 ** Math.floor(Math.log10((high - low) / 5));
    const step = [1, 2, 5, 10].map((n) => n * power).find((size) => (high - low) / size <= 5.5);
    const found = [];
    for (let count = Math.ceil(low / step); count * step <= high; count++) {
      const value = Number((count * step).toPrecision(10));
      const level = ((value - low) / (high - low)) * (values.length - 1);
      found.push({ value, at: along(level, values.length) });
    }
    return found;
  }

  return { KINDS, along, levelAt, make, sliceKey, ticks };
})();
