import * as Linking from "#grids/linking.js";
import * as Maps from "#grids/maps.js";
import { whenChanged } from "#helpers.js";
import { Canvas } from "#views/canvas.js";
import * as Cells from "#views/cells.js";
import { find, findFields, setAttribute, setText } from "#views/dom.js";
import { Plot } from "#views/plot.js";

/** @import { Actions } from "#actions.js" */
/** @import { Grid } from "#grids/grid.js" */
/** @import { PadMap } from "#grids/maps.js" */
/** @import { Site } from "#site.js" */
/** @import { State } from "#state.js" */
/** @import { Snapshot } from "#store.js" */
/** @import { Paint } from "#views/canvas.js" */

/** A pad: the surface to drag on, and the three plots that can lie under its dot. */
export class PadView {
  /** @type {Record<string, number[]>} */
  static ARROWS = {
    ArrowLeft: [-1, 0],
    ArrowRight: [1, 0],
    ArrowDown: [0, -1],
    ArrowUp: [0, 1],
  };

  /**
   * @param {Site} site
   * @param {Actions} actions
   * @param {number} pad
   */
  constructor(site, actions, pad) {
    const root = find(`.pad[data-pad="${pad}"]`);
    const tools = find(`.pad-maps[data-pad="${pad}"]`);
    this.pad = pad;
    this.controls = site.pads[pad];
    this.plot = new Plot(root, pad);
    this.surface = find(".surface", root);
    this.readout = find(".readout", root);
    this.onSlice = whenChanged();
    /** @type {Record<string, PadMap>} */
    this.maps = {};
    this.choices = findFields(".map-choice", tools).map((button) => {
      const kind = button.value;
      button.onclick = () => actions.toggleMap(pad, kind);
      /** @type {Paint} */
      const paint = (pen, { width }) =>
        this.maps[kind] && Cells.paintMap(pen, width, this.maps[kind]);
      return { button, thumbnail: new Canvas(find("canvas", button), paint) };
    });
    this.listenToPointer(actions, site.steps);
    this.listenToKeys(actions);
  }

  /**
   * @param {Actions} actions
   * @param {number} steps
   */
  listenToPointer(actions, steps) {
    const { surface } = this;
    const follow = (/** @type {PointerEvent} */ event) => {
      const box = surface.getBoundingClientRect();
      const across = (event.clientX - box.left) / box.width;
      const up = (box.bottom - event.clientY) / box.height;
      actions.movePad(this.pad, [Maps.levelAt(across, steps), Maps.levelAt(up, steps)]);
    };
    surface.onpointerdown = (event) => {
      if (event.button !== 0) return;
      surface.setPointerCapture(event.pointerId);
      follow(event);
    };
    surface.onpointermove = (event) => {
      if (surface.hasPointerCapture(event.pointerId)) follow(event);
    };
    surface.onlostpointercapture = () => actions.endMove();
  }

  /** @param {Actions} actions */
  listenToKeys(actions) {
    let isHeld = false;
    this.surface.onkeydown = (event) => {
      const arrow = PadView.ARROWS[event.key];
      if (!arrow || event.altKey || event.metaKey) return;
      event.preventDefault();
      isHeld = true;
      actions.nudgePad(this.pad, arrow);
    };
    // A held key repeats, and counts as one move.
    this.surface.onkeyup = this.surface.onblur = () => {
      if (isHeld) actions.endMove();
      isHeld = false;
    };
  }

  /** @param {Snapshot} now */
  respond({ grid, state, stale }) {
    if (stale) return;
    const pull = grid && Linking.pull(state, grid);
    this.plot.showDots(grid, state.at, pull?.pad === this.pad ? pull.from : null);
  }

  /** @param {Snapshot} now */
  render({ grid, state, slices, stale, row }) {
    const chosen = state.view === "model" ? state.maps[this.pad] : "none";
    const slice = slices[this.pad];
    // The old picture stays until the new cells are decoded.
    if (stale || (grid && !slice && this.plot.cells)) return;
    this.onSlice([slice, grid, chosen], () => {
      this.maps = slice?.maps ?? {};
      for (const { button, thumbnail } of this.choices) {
        thumbnail.draw();
        setAttribute(button, "aria-pressed", button.value === chosen);
      }
      this.plot.showCells(grid && { grid, rows: slice?.rows, map: this.maps[chosen] });
      setAttribute(this.surface, "aria-disabled", !grid);
    });
    const map = this.maps[chosen];
    setText(this.readout, grid && map ? this.reading(map, grid, row, state) : "");
  }

  /**
   * A sentence with the map's number under the dot, and the output's own where that may differ.
   * @type {(map: PadMap, grid: Grid, row: number, state: State) => string}
   */
  reading(map, grid, row, state) {
    const place = this.controls.map((control) => grid.levels(state.at)[control]);
    const amount = (/** @type {number} */ value) => `${map.text(value)} ${map.unit}`.trim();
    const said = `Under the dot: ${amount(Maps.valueAt(map, place, grid.steps))}`;
    if (map.control === undefined) return `${said}.`;
    const output = `The output has ${amount(grid.value(row, map.control))}.`;
    if (state.fixed) return `${said}, with the other pad fixed at the input. ${output}`;
    if (Linking.pull(state, grid)?.pad === 1 - this.pad) {
      return `${said}, before the other dot moved. ${output}`;
    }
    return state.at ? `${said}.` : output;
  }
}
