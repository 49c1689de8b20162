/* global Plot, find, findAll, whenChanged */
/* exported AtlasView */

/** A pad's three plots side by side, each with its axes and colour scale. */
class AtlasView {
  constructor(pad) {
    this.pad = pad;
    this.figures = findAll(`.atlas figure[data-pad="${pad}"]`).map((figure) => ({
      kind: figure.dataset.kind,
      plot: new Plot(figure, pad),
    }));
    this.onSlice = whenChanged();
    new IntersectionObserver((entries) => (this.inView = entries.at(-1).isIntersecting)).observe(
      find(".figures"),
    );
  }

  render({ grid, position, slices, moving }) {
    const slice = slices[this.pad];
    if ((moving && !this.inView) || (grid && !slice)) return;
    for (const { plot } of this.figures) plot.showDots(grid, position, null);
    this.onSlice([slice], () => {
      for (const { kind, plot } of this.figures)
        plot.showCells(slice && { grid, map: slice.maps[kind] });
    });
  }
}
