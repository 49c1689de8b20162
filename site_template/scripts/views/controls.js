/* global Words, find, findAll, setAttribute, setText */
/* exported ControlsView */

/** Each control's slider, with what was asked, what the model gave and what the input had. */
class ControlsView {
  constructor(app, transport) {
    this.rows = findAll(".control").map((root, index) => {
      const slider = find("input", root);
      slider.oninput = () => {
        app.move({ [index]: slider.valueAsNumber - 1 });
        transport.accompany();
      };
      slider.onchange = () => app.commit();
      const [asked, gave, had] = findAll("dd", root);
      return { slider, asked, gave, had };
    });
  }

  render({ site, grid, position }) {
    const row = grid.row(position);
    const levels = grid.levels(position);
    this.rows.forEach(({ slider, asked, gave, had }, index) => {
      const control = site.controls[index];
      const input = grid.value(grid.sourceRow, index);
      const request = Words.number(position ? grid.asked(index)[levels[index]] : input, control);
      const missed = grid.misses(row) & (1 << index);
      if (slider.valueAsNumber !== levels[index] + 1) slider.value = levels[index] + 1;
      setAttribute(slider, "aria-valuetext", `${request} ${control.unit}`.trim());
      setText(asked, request);
      setText(gave, Words.number(grid.value(row, index), control));
      gave.classList.toggle("missed", missed > 0);
      setText(had, Words.number(input, control));
    });
  }
}
