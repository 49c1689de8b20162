import { last, whenChanged } from "#helpers.js";
import { find, findAll } from "#views/dom.js";
import { Plot } from "#views/plot.js";

/** @import { Snapshot } from "#store.js" */

/** A pad's three plots side by side, each with its axes and colour scale. */
export class AtlasView {
  /** @param {number} pad */
  constructor(pad) {
    this.pad = pad;
    this.inView = false;
    this.figures = findAll(`.atlas figure[data-pad="${pad}"]`).map((figure) => ({
      kind: String(figure.dataset.kind),
      plot: new Plot(figure, pad),
    }));
    this.onSlice = whenChanged();
    new IntersectionObserver((entries) => (this.inView = last(entries).isIntersecting)).observe(
      find(".figures"),
    );
  }

  /** @param {Snapshot} now */
  render({ grid, state, slices, stale }) {
    const slice = slices[this.pad];
    if (stale || state.view !== "model" || (state.moving && !this.inView) || (grid && !slice))
      return;
    for (const { plot } of this.figures) plot.showDots(grid, state.at, null);
    this.onSlice([slice], () => {
      for (const { kind, plot } of this.figures)
        plot.showCells(slice && { grid: slice.grid, map: slice.maps[kind] });
    });
  }
}
