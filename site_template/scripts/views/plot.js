/* global Canvas, Cells, Maps, element, find, findAll, percent, setFlag, setText, whenChanged */
/* exported Plot */

/** A square with a pad's two axes: its ticks and titles, what lies in its cells, and the dots. */
class Plot {
  constructor(root, pad) {
    this.pad = pad;
    this.axes = findAll(".axis", root);
    this.scale = find(".scale", root);
    this.canvas = new Canvas(find(".square canvas", root), (pen, size) => this.paint(pen, size));
    /** The cells, drawn once for all the frames in which only a dot moves. */
    this.backdrop = document.createElement("canvas");
    [this.onGrid, this.onCells, this.onDots] = [whenChanged(), whenChanged(), whenChanged()];
    this.cells = this.dots = null;
  }

  /** `cells` is `{grid, map, rows}`, where the map or the rows may be missing; or null for none. */
  showCells(cells) {
    this.cells = cells;
    this.canvas.draw();
    const { grid, map } = cells ?? {};
    setFlag(this.scale, "hidden", !map);
    const texts = map ? [...map.ends, map.scale] : [];
    texts.forEach((text, index) => setText(findAll("span", this.scale)[index], text));
    this.onGrid([grid], () =>
      grid?.site.pads[this.pad].forEach((control, axis) => this.drawAxis(axis, grid, control)),
    );
  }

  /** `from` is the position that the pads' link has pulled the dot away from, if it has. */
  showDots(grid, position, from) {
    const place = (levels) =>
      levels && grid.site.pads[this.pad].map((index) => Maps.along(levels[index], grid.steps));
    const dots = grid && {
      home: place(grid.home),
      now: place(position ?? grid.home),
      from: place(from),
    };
    this.onDots([JSON.stringify(dots)], () => {
      this.dots = dots;
      this.canvas.draw();
    });
  }

  paint(pen, size) {
    if (!this.cells || !this.dots) return;
    const { width, height } = pen.canvas;
    this.onCells([this.cells, width, height], () => {
      Object.assign(this.backdrop, { width, height });
      this.canvas.drawWith(this.backdrop.getContext("2d"), size, (back) =>
        this.paintCells(back, size.width),
      );
    });
    pen.drawImage(this.backdrop, 0, 0, size.width, size.height);
    this.paintDots(pen, size.width);
  }

  paintCells(pen, side) {
    const { grid, map, rows } = this.cells;
    if (map) Cells.paintMap(pen, side, map);
    if (rows) Cells.paintRows(pen, side, grid, rows, map);
  }

  /** Over a map, frames take the dots' place, so that the cells under them can still be read. */
  paintDots(pen, side) {
    const { grid, map, rows } = this.cells;
    const { home, now, from } = this.dots;
    const [red, white, night] = [Canvas.theme["red-dot"], "#ffffff", "#1b2036"];
    const [cell, radius] = [side / grid.steps, Math.min(10, side / 16)];
    const point = ([x, y]) => [x * side, (1 - y) * side];
    const stroke = (strokeStyle, lineWidth) =>
      Object.assign(pen, { strokeStyle, lineWidth }).stroke();
    const fill = (fillStyle) => Object.assign(pen, { fillStyle }).fill();
    const circle = (at, size) => {
      pen.beginPath();
      pen.arc(...point(at), size, 0, 2 * Math.PI);
    };
    const frame = (at, size) => {
      const middle = at.map((along) => Maps.along(Maps.levelAt(along, grid.steps), grid.steps));
      pen.beginPath();
      pen.roundRect(...point(middle).map((each) => each - size / 2), size, size, 4);
    };

    if (map) {
      frame(now, cell + 3);
      stroke(white, 5);
      stroke(red, 3);
    } else {
      if (from) {
        circle(from, radius / 2);
        pen.moveTo(...point(from));
        pen.lineTo(...point(now));
        stroke(`${red}b0`, 1.5);
      }
      circle(now, radius * 1.6);
      fill(`${red}38`);
      circle(now, radius);
      fill(red);
      stroke(white, 2);
    }
    // On top, so that it still shows when the output is at the input.
    if (rows && Cells.hasNumbers(side, grid.steps, map)) {
      frame(home, cell - 1);
      stroke(night, 3);
      stroke(white, 1.5);
    } else {
      circle(home, map ? 2.5 : Math.max(radius * 0.4, 3));
      fill(white);
      stroke(night, 1);
    }
  }

  drawAxis(axis, grid, control) {
    const { name, unit } = grid.model.axes[control];
    setText(find(".axis-name", this.axes[axis]), name);
    setText(find(".axis-unit", this.axes[axis]), unit);
    const ticks = Maps.ticks(grid.axis(control)).map(({ value, at }) => {
      const tick = element("span", { textContent: String(value).replace("-", "−") });
      tick.style.setProperty("--at", percent(at));
      return tick;
    });
    const row = find(".ticks", this.axes[axis]);
    const long = ticks.some((tick) => tick.textContent.length > 3);
    row.classList.toggle("long", long);
    row.replaceChildren(...ticks);
  }
}
