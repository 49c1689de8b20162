/* global Maps, Plot, find, findAll, whenChanged */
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
    const figures = find(".figures");
    new IntersectionObserver((entries) => {
      this.inView = entries.at(-1).isIntersecting;
      figures.classList.toggle("out-of-view", !this.inView);
    }).observe(figures);
  }

  render(app) {
    const { grid, position, state, committed } = app;
    if (state !== committed && !this.inView) return;
    for (const { plot } of this.figures) plot.showPosition(app);
    this.onSlice(Maps.sliceKey(this.pad, app), () => {
      for (const { kind, plot } of this.figures) {
        plot.showMap(Maps.make(kind, this.pad, grid, grid.levels(position), state.fixed));
      }
    });
  }
}
