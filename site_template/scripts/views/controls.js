/* global Slider, Words, find, findAll, setAttribute, setFlag, setText */
/* exported ControlsView */

/** Each control's slider, with what was asked, what the model gave and what the input had. */
class ControlsView {
  constructor(app) {
    const { pads } = app.site;
    this.rows = findAll(".control").map((root, index) => {
      const pad = pads.findIndex((controls) => controls.includes(index));
      const preview = (value) => {
        const levels = app.grid.levels(app.position).with(index, value - 1);
        app.move(
          pad,
          pads[pad].map((control) => levels[control]),
        );
      };
      const slider = new Slider(find("input", root), preview, () => app.commit());
      const [asked, gave, had] = findAll("dd", root);
      return { slider, asked, gave, had, accepted: find(".accepted", root) };
    });
  }

  render({ site, grid, row, position }) {
    this.rows.forEach(({ slider, ...nodes }, index) => {
      const texts = grid ? ControlsView.texts(grid, row, index) : {};
      for (const [name, node] of Object.entries(nodes)) setText(node, texts[name] ?? "");
      setFlag(slider.input, "disabled", !grid);
      nodes.gave.classList.toggle("missed", Boolean(grid?.misses(row) & (1 << index)));
      if (!grid) return;
      const level = grid.levels(position)[index] + 1;
      const request = texts.accepted
        ? `${texts.asked} ${site.controls[index].unit}`
        : `level ${level}`;
      slider.show(level);
      setAttribute(slider.input, "aria-valuetext", request.trim());
    });
  }

  static texts(grid, row, index) {
    const level = grid.position(row)?.[index];
    const input = grid.source.inputValues[index];
    const number = (value) => Words.number(value, grid, index);
    const asks = grid.chart.tolerance[index] !== null;
    const step = `One level is ${number(grid.chart.tolerance[index])}`;
    const accepted =
      level === undefined
        ? `${step}.`
        : `${step}, so ${Words.accepted(grid, index, level)} is as asked.`;
    return {
      asked: asks ? number(grid.chart.asked[index][level] ?? input) : "–",
      gave: number(grid.value(row, index)),
      had: number(input),
      accepted: asks ? accepted : "",
    };
  }
}
