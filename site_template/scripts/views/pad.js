/* global Bars, Maps, Plot, clamp, find, findAll, setAttribute, whenChanged */
/* exported PadView */

/** A pad: the surface to drag on, and the three plots that can lie under its dot. */
class PadView {
  static ARROWS = {
    ArrowLeft: [-1, 0],
    ArrowRight: [1, 0],
    ArrowDown: [0, -1],
    ArrowUp: [0, 1],
  };
  static LEGIBLE_CELL = 19; // Pixels: a smaller cell has no room for a melody or a number.

  constructor(app, pad, transport) {
    const root = find(`.pad[data-pad="${pad}"]`);
    this.pad = pad;
    this.controls = app.site.pads[pad];
    this.plot = new Plot(root, pad);
    this.surface = find(".surface", root);
    this.cells = find(".cells", root);
    this.choices = findAll(".map-choice", root);
    this.font = getComputedStyle(root).fontFamily;
    this.side = 0;
    this.onSlice = whenChanged();

    this.listenToPointer(app, transport);
    this.listenToKeys(app, transport);
    for (const button of this.choices) {
      button.onclick = () => {
        const kind = app.state.maps[pad] === button.value ? "none" : button.value;
        app.set({ maps: app.state.maps.with(pad, kind) });
      };
    }
    new ResizeObserver(([{ contentRect }]) => {
      this.side = contentRect.width;
      if (app.ready) this.render(app);
    }).observe(this.surface);
  }

  listenToPointer(app, transport) {
    const { surface } = this;
    const [across, up] = this.controls;
    const follow = (event) => {
      const box = surface.getBoundingClientRect();
      app.move({
        [across]: Maps.levelAt((event.clientX - box.left) / box.width, app.site.steps),
        [up]: Maps.levelAt((box.bottom - event.clientY) / box.height, app.site.steps),
      });
    };
    surface.onpointerdown = (event) => {
      if (event.button !== 0) return;
      surface.setPointerCapture(event.pointerId);
      follow(event);
      transport.accompany();
    };
    surface.onpointermove = (event) => {
      if (surface.hasPointerCapture(event.pointerId)) follow(event);
    };
    surface.onlostpointercapture = () => app.commit();
  }

  listenToKeys(app, transport) {
    const arrow = (event) => !event.altKey && !event.metaKey && PadView.ARROWS[event.key];
    this.surface.onkeydown = (event) => {
      if (!arrow(event)) return;
      event.preventDefault();
      const levels = app.grid.levels(app.position);
      const changes = this.controls.map((control, axis) => [
        control,
        clamp(levels[control] + arrow(event)[axis], 0, app.site.steps - 1),
      ]);
      app.move(Object.fromEntries(changes));
      transport.accompany();
    };
    // A held key repeats, and counts as one move.
    this.surface.onkeyup = (event) => {
      if (arrow(event)) app.commit();
    };
  }

  respond(app) {
    this.plot.showPosition(app);
  }

  render(app) {
    const { grid, state } = app;
    const chosen = state.maps[this.pad];
    this.onSlice(`${Maps.sliceKey(this.pad, app)},${chosen},${this.side}`, () => {
      const levels = grid.levels(app.position);
      let under = null;
      for (const button of this.choices) {
        const map = Maps.make(button.value, this.pad, grid, levels, state.fixed);
        Plot.paint(find(".map", button), map);
        setAttribute(button, "aria-pressed", button.value === chosen);
        if (button.value === chosen) under = map;
      }
      this.plot.showMap(under);
      this.drawCells(grid, levels, under);
    });
  }

  /** In each cell: hatching if it misses, then the map's number or a sketch of its melody. */
  drawCells(grid, levels, map) {
    const pixels = Math.round(this.side * devicePixelRatio);
    if (pixels === 0) return; // Not laid out yet.
    if (this.cells.width !== pixels) this.cells.width = this.cells.height = pixels;
    const pen = this.cells.getContext("2d");
    const size = pixels / grid.steps;
    const roomy = this.side / grid.steps >= PadView.LEGIBLE_CELL;
    const numbered = roomy && map?.size === grid.steps;
    const hatching = pen.createPattern(PadView.hatchTile(map), "repeat");
    pen.clearRect(0, 0, pixels, pixels);
    pen.font = `500 ${Math.min(size * 0.37, 12 * devicePixelRatio)}px ${this.font}`;
    pen.textAlign = "center";
    pen.textBaseline = "middle";

    for (let x = 0; x < grid.steps; x++) {
      for (let y = 0; y < grid.steps; y++) {
        const row = grid.padRow(this.pad, x, y, levels);
        const missed = grid.misses(row) > 0;
        const cell = { left: x * size, top: pixels - (y + 1) * size, size };
        if (missed) PadView.fillCell(pen, cell, hatching);
        if (numbered) PadView.drawNumber(pen, cell, map, map.value(x, y));
        if (map) continue;
        pen.fillStyle = missed ? "#5d6784" : "#a9d8d2";
        if (roomy) PadView.drawMelody(pen, cell, grid.bar(row));
        else
          pen.fillRect(cell.left + size * 0.43, cell.top + size * 0.43, size * 0.14, size * 0.14);
      }
    }
  }

  static fillCell(pen, { left, top, size }, style) {
    pen.fillStyle = style;
    // Whole pixels, so that neighbouring cells join without a seam.
    const [x, y] = [Math.round(left), Math.round(top)];
    pen.fillRect(x, y, Math.round(left + size) - x, Math.round(top + size) - y);
  }

  /** Stripes both light and dark, to show on any colour. A map's own colours are left undimmed. */
  static hatchTile(overMap) {
    const side = Math.round(6 * devicePixelRatio);
    const pen = new OffscreenCanvas(side, side).getContext("2d");
    pen.fillStyle = "rgb(10 12 22 / 0.5)";
    if (!overMap) pen.fillRect(0, 0, side, side);
    for (let x = 0; x < side; x++) pen.fillRect((x + 1) % side, side - 1 - x, 1, 1);
    pen.fillStyle = "rgb(190 200 230 / 0.24)";
    for (let x = 0; x < side; x++) pen.fillRect(x, side - 1 - x, 1, 1);
    return pen.canvas;
  }

  static drawNumber(pen, { left, top, size }, map, value) {
    const short = Math.abs(value) >= 10 ? Math.round(value) : value;
    pen.fillStyle = map.shade(value) > 0.55 ? "#10131f" : "#ffffff";
    const text = value >= 1000 ? `${Math.round(value / 1000)}k` : short;
    pen.fillText(text, left + size / 2, top + size / 2, size * 0.9);
  }

  static drawMelody(pen, { left, top, size }, bar) {
    const notes = Bars.notes(bar);
    const pitches = notes.map((note) => note.pitch);
    const middle = (Math.min(...pitches) + Math.max(...pitches)) / 2;
    const [beat, semitone] = [(size * 0.7) / Bars.BEATS, (size * 0.8) / Bars.PITCHES];
    const thickness = size / 17;
    for (const { start, end, pitch } of notes) {
      const y = top + size / 2 - (pitch - middle) * semitone - thickness / 2;
      pen.fillRect(left + size * 0.15 + start * beat, y, (end - start) * beat, thickness);
    }
  }
}
