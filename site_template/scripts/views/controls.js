import * as Words from "#grids/words.js";
import { clamp } from "#helpers.js";
import { find, findAll, findField, setAttribute, setFlag, setText } from "#views/dom.js";
import { Slider } from "#views/slider.js";

/** @import { Actions } from "#actions.js" */
/** @import { Grid } from "#grids/grid.js" */
/** @import { Snapshot } from "#store.js" */

/** Each control's slider, with what was asked, what the model gave and what the input had. */
export class ControlsView {
  /** @param {Actions} actions */
  constructor(actions) {
    this.rows = findAll(".control").map((root, control) => {
      const preview = (/** @type {number} */ value) => actions.moveControl(control, value - 1);
      const slider = new Slider(findField("input", root), preview, actions.endMove);
      const [asked, gave, had] = findAll("dd", root);
      return { slider, asked, gave, had, accepted: find(".accepted", root) };
    });
  }

  /** @param {Snapshot} now */
  render({ site, grid, row, state, stale }) {
    if (stale) return;
    this.rows.forEach(({ slider, ...nodes }, control) => {
      /** @type {Record<string, string>} */
      const texts = grid ? readings(grid, row, control) : {};
      for (const [name, node] of Object.entries(nodes)) setText(node, texts[name] ?? "");
      setFlag(slider.input, "disabled", !grid);
      nodes.gave.classList.toggle("missed", Boolean((grid?.misses(row) ?? 0) & (1 << control)));
      if (!grid) return;
      const level = grid.levels(state.at)[control] + 1;
      const asks = grid.chart.tolerance[control] !== null;
      const request = asks ? `${texts.asked} ${site.controls[control].unit}` : `level ${level}`;
      slider.show(level);
      setAttribute(slider.input, "aria-valuetext", request.trim());
    });
  }
}

/**
 * The texts under one control's slider.
 * @type {(grid: Grid, row: number, control: number) => Record<string, string>}
 */
export function readings(grid, row, control) {
  const [levels, tolerance] = [grid.chart.asked[control], grid.chart.tolerance[control]];
  const number = (/** @type {number} */ value) => Words.number(value, grid, control);
  const input = grid.source.inputValues[control];
  const reading = Words.reading(grid, row, control);
  const measured = { gave: reading.gave, had: number(input) };
  if (tolerance === null) {
    const { measure, unit } = grid.site.controls[control];
    const inUnit = unit && !measure.includes(unit) ? `, in ${unit}` : "";
    return { ...measured, asked: "–", accepted: `Measured: ${measure}${inUnit}.` };
  }
  const level = grid.position(row)?.[control];
  if (level !== undefined) {
    const accepted = `Counts as asked: ${reading.accepted}.`;
    return { ...measured, asked: number(levels[level]), accepted };
  }
  // A model may place the input far from its measured value. The dot's place is what asks.
  const around = [Math.floor, Math.ceil].map((round) => levels[round(grid.home[control])]);
  const asked = clamp(input, Math.min(...around), Math.max(...around));
  return { ...measured, asked: number(asked), accepted: `One level is ${number(tolerance)}.` };
}
