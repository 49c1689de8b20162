import * as Words from "#grids/words.js";
import {
  find,
  findAll,
  findField,
  setAttribute,
  setFlag,
  setText,
} from "#views/dom.js";
import { Slider } from "#views/slider.js";

/** @import { App } from "#app.js" */
/** @import { Grid } from "#grids/grid.js" */

/** Each control's slider, with what was asked, what the model gave and what the input had. */
export class ControlsView {
  /** @param {App} app */
  constructor(app) {
    const { pads } = app.site;
    this.rows = findAll(".control").map((root, index) => {
      const pad = pads.findIndex((controls) => controls.includes(index));
      const preview = (/** @type {number} */ value) => {
        if (!app.grid) return;
        const levels = app.grid.levels(app.state.at).with(index, value - 1);
        app.move(
          pad,
          pads[pad].map((control) => levels[control]),
        );
      };
      const slider = new Slider(findField("input", root), preview, () =>
        app.commit(),
      );
      const [asked, gave, had] = findAll("dd", root);
      return { slider, asked, gave, had, accepted: find(".accepted", root) };
    });
  }

  /** @param {App} app */
  render({ site, grid, row, state, stale }) {
    if (stale) return;
    this.rows.forEach(({ slider, ...nodes }, index) => {
      /** @type {Record<string, string>} */
      const texts = grid ? ControlsView.texts(grid, row, index) : {};
      for (const [name, node] of Object.entries(nodes))
        setText(node, texts[name] ?? "");
      setFlag(slider.input, "disabled", !grid);
      nodes.gave.classList.toggle(
        "missed",
        Boolean((grid?.misses(row) ?? 0) & (1 << index)),
      );
      if (!grid) return;
      const level = grid.levels(state.at)[index] + 1;
      const request = texts.accepted
        ? `${texts.asked} ${site.controls[index].unit}`
        : `level ${level}`;
      slider.show(level);
      setAttribute(slider.input, "aria-valuetext", request.trim());
    });
  }

  /**
   * @param {Grid} grid
   * @param {number} row
   * @param {number} index
   */
  static texts(grid, row, index) {
    const level = grid.position(row)?.[index];
    const input = grid.source.inputValues[index];
    const number = (/** @type {number} */ value) =>
      Words.number(value, grid, index);
    const asks = grid.chart.tolerance[index] !== null;
    const reading = Words.reading(grid, row, index);
    const accepted =
      level === undefined
        ? `One level is ${number(grid.chart.tolerance[index] ?? 0)}.`
        : `Counts as asked: ${reading.accepted}.`;
    return {
      asked: asks ? number(grid.chart.asked[index][level ?? -1] ?? input) : "–",
      gave: reading.gave,
      had: number(input),
      accepted: asks ? accepted : "",
    };
  }
}
