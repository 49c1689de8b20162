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
    const mixed = from.map((channel, index) => channel + (to[index] - channel) * (along - below));
    return `rgb(${mixed.map(Math.round)})`;
  }

  /**
   * Paint a map as an element's background, a gradient with hard stops for each row. A canvas would
   * be a compositor layer of its own, and a dozen of those slow every frame of a drag.
   */
  static paint(node, { size, inset, value, shade }) {
    const levels = [...Array(size).keys()];
    const edge = (level) => percent((level + 1) / size);
    // Each row runs to the bottom edge, behind the rows below it, so that no seam can show.
    const rows = levels.map((y) => {
      const stops = levels.map((x) => `${Plot.colour(shade(value(x, y)))} 0 ${edge(x)}`);
      return `linear-gradient(to right, ${stops}) bottom / 100% ${edge(y)} no-repeat`;
    });
    node.style.background = rows.join();
    node.style.inset = percent(inset);
  }

  constructor(root, pad) {
    this.pad = pad;
    this.axes = findAll(".axis", root);
    this.map = find(".map", root);
    this.scale = find(".scale", root);
    this.scaleTexts = findAll("span", this.scale);
    this.dot = find(".dot.current", root);
    this.home = find(".dot.home", root);
    this.onGrid = whenChanged();
  }

  /** Show a map, or none with null. */
  showMap(map) {
    this.map.hidden = this.scale.hidden = !map;
    if (!map) return;
    Plot.paint(this.map, map);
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
