/* global Canvas, Cells, Maps, Plot, State, clamp, find, findAll, setAttribute, setText, whenChanged */
/* exported PadView */

/** A pad: the surface to drag on, and the three plots that can lie under its dot. */
class PadView {
  static ARROWS = {
    ArrowLeft: [-1, 0],
    ArrowRight: [1, 0],
    ArrowDown: [0, -1],
    ArrowUp: [0, 1],
  };

  constructor(app, pad) {
    const root = find(`.pad[data-pad="${pad}"]`);
    const tools = find(`.pad-maps[data-pad="${pad}"]`);
    this.pad = pad;
    this.controls = app.site.pads[pad];
    this.plot = new Plot(root, pad);
    this.surface = find(".surface", root);
    this.readout = find(".readout", root);
    this.onSlice = whenChanged();
    this.maps = {};
    this.choices = findAll(".map-choice", tools).map((button) => {
      const kind = button.value;
      button.onclick = () => {
        app.set({ maps: app.state.maps.with(pad, app.state.maps[pad] === kind ? "none" : kind) });
      };
      const paint = (pen, { width }) =>
        this.maps[kind] && Cells.paintMap(pen, width, this.maps[kind]);
      return { button, thumbnail: new Canvas(find("canvas", button), paint) };
    });
    this.listenToPointer(app);
    this.listenToKeys(app);
  }

  listenToPointer(app) {
    const { surface } = this;
    const { steps } = app.site;
    const follow = (event) => {
      const box = surface.getBoundingClientRect();
      const shares = [
        (event.clientX - box.left) / box.width,
        (box.bottom - event.clientY) / box.height,
      ];
      app.move(
        this.pad,
        shares.map((share) => Maps.levelAt(share, steps)),
      );
    };
    surface.onpointerdown = (event) => {
      if (event.button !== 0) return;
      surface.setPointerCapture(event.pointerId);
      follow(event);
      app.transport.accompany();
    };
    surface.onpointermove = (event) => {
      if (surface.hasPointerCapture(event.pointerId)) follow(event);
    };
    surface.onlostpointercapture = () => app.commit();
  }

  listenToKeys(app) {
    const arrow = (event) =>
      !event.altKey && !event.metaKey && app.grid && PadView.ARROWS[event.key];
    let held = false;
    this.surface.onkeydown = (event) => {
      if (!arrow(event)) return;
      event.preventDefault();
      held = true;
      const levels = app.grid.levels(app.position);
      const step = (control, axis) =>
        clamp(levels[control] + arrow(event)[axis], 0, app.site.steps - 1);
      app.move(this.pad, this.controls.map(step));
    };
    // A held key repeats, and counts as one move.
    this.surface.onkeyup = this.surface.onblur = () => {
      if (held) app.commit();
      held = false;
    };
  }

  respond({ grid, position, state, site }) {
    const isPulled = State.pulled(state, site) === this.pad;
    this.plot.showDots(grid, position, isPulled ? state.lead.from : null);
  }

  render(app) {
    const { grid, state } = app;
    const chosen = state.maps[this.pad];
    const slice = app.slices[this.pad];
    if (grid && !slice) return; // The old picture stays until its cells are decoded.
    this.onSlice([slice, chosen], () => {
      this.maps = slice?.maps ?? {};
      for (const { button, thumbnail } of this.choices) {
        thumbnail.draw();
        setAttribute(button, "aria-pressed", button.value === chosen);
      }
      this.plot.showCells(slice && { grid, rows: slice.rows, map: this.maps[chosen] });
      setAttribute(this.surface, "aria-disabled", !grid);
    });
    setText(this.readout, this.maps[chosen] ? this.read(this.maps[chosen], app) : "");
  }

  /** The map's number under the dot, and how it differs from the output's if the map is fixed. */
  read(map, { grid, position, row, state }) {
    const levels = grid.levels(position);
    const amount = (value) => `${map.text(value)} ${map.unit}`.trim();
    const under = Maps.valueAt(
      map,
      this.controls.map((control) => levels[control]),
      grid.steps,
    );
    const said = `Under the dot: ${amount(under)}`;
    if (map.control === undefined) return `${said}.`;
    const output = `The output has ${amount(grid.value(row, map.control))}.`;
    if (state.fixed) return `${said}, with the other pad fixed at the input. ${output}`;
    return position ? `${said}.` : output;
  }
}
