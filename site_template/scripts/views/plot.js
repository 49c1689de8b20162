/* global Maps, Words, element, find, findAll, percent, setText, whenChanged */
/* exported Plot */

/** A square with a pad's two axes: its ticks and titles, a map, and the two dots. */
class Plot {
  // From dark to light, so that the order shows without colour. `--scale` in the CSS is the same.
  static SCALE = [
    [27, 32, 54],
    [42, 78, 110],
    [52, 134, 140],
    [138, 190, 142],
    [244, 232, 164],
  ];

  static colour(shade) {
    const along = shade * (Plot.SCALE.length - 1);
    const below = Math.min(Math.floor(along), Plot.SCALE.length - 2);
    const [from, to] = Plot.SCALE.slice(below);
    return from.map((channel, index) => channel + (to[index] - channel) * (along - below));
  }

  /** A context kept off the GPU, where each small canvas would cost a layer on every frame. */
  static pen(canvas) {
    return canvas.getContext("2d", { willReadFrequently: true });
  }

  /** Paint a map at one pixel a cell; the CSS scales it up. */
  static paint(canvas, map) {
    const { size } = map;
    const image = new ImageData(size, size);
    image.data.fill(255);
    for (let x = 0; x < size; x++) {
      for (let y = 0; y < size; y++) {
        image.data.set(Plot.colour(map.shade(map.value(x, y))), 4 * ((size - 1 - y) * size + x));
      }
    }
    if (canvas.width !== size) canvas.width = canvas.height = size;
    Plot.pen(canvas).putImageData(image, 0, 0);
    canvas.style.scale = 1 - 2 * map.inset;
  }

  constructor(root, pad) {
    this.pad = pad;
    this.axes = findAll(".axis", root);
    this.canvas = find(".map", root);
    this.scale = find(".scale", root);
    this.scaleTexts = findAll("span", this.scale);
    this.dot = find(".dot.current", root);
    this.home = find(".dot.home", root);
    this.onGrid = whenChanged();
  }

  /** Show a map, or none with null. */
  showMap(map) {
    this.canvas.hidden = this.scale.hidden = !map;
    if (!map) return;
    Plot.paint(this.canvas, map);
    [...map.ends, map.unit].forEach((text, index) => setText(this.scaleTexts[index], text));
  }

  showPosition({ grid, position }) {
    this.onGrid(grid, () => {
      grid.site.pads[this.pad].forEach((control, axis) => this.drawAxis(axis, grid, control));
      this.place(this.home, grid, grid.home);
    });
    this.place(this.dot, grid, position ?? grid.home);
  }

  place(dot, grid, levels) {
    const [x, y] = grid.site.pads[this.pad].map((index) => Maps.along(levels[index], grid.steps));
    dot.style.translate = `${100 * x}cqw ${-100 * y}cqh`;
  }

  drawAxis(axis, grid, control) {
    const { name, unit } = Words.axisTitle(grid, control);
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
