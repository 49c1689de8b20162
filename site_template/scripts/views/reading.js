/* global Bars, Roll, State, Words, describeRoll, find, findAll, setFlag, setText, whenChanged */
/* exported ReadingView */

/** The rolls of the input and the output, and the words that go with them. */
class ReadingView {
  constructor(app) {
    for (const name of ["input", "output"]) app.rolls[name] = new Roll(find(`[data-roll=${name}]`));
    this.texts = Object.fromEntries(
      findAll("[data-says]").map((node) => [node.dataset.says, node]),
    );
    [this.onInput, this.onOutput] = [whenChanged(), whenChanged()];
    this.back = find("#back");
    this.back.onclick = () => app.set(State.placed(app.state, null));
  }

  respond({ grid, output, inputBar, rolls }) {
    const lowest = grid?.source.lowest;
    this.onOutput([output, grid], () =>
      rolls.output.show({ bar: output, against: grid?.input, lowest }),
    );
    this.onInput([inputBar, lowest], () => rolls.input.show({ bar: inputBar, lowest }));
  }

  render(app) {
    const { site, state, grid, row, reason, rolls, inputBar, written } = app;
    const { title, why } = grid
      ? Words.verdict(grid, row)
      : { title: "Stays as written.", why: reason };
    describeRoll(rolls.input);
    describeRoll(rolls.output);
    setFlag(this.back, "disabled", !grid);
    const texts = {
      source: written?.label ?? "Your bar",
      setting: [Words.setting(inputBar), written?.chords.join(" ")].filter(Boolean).join(" · "),
      lesson: site.models[state.model].lesson,
      idleness: grid ? Words.idleness(grid) : "",
      linking: Words.linking(state.linked, State.pulled(state, site)),
      changes: grid ? Words.changes(grid, row) : "",
      verdict: title,
      why,
      rarity: grid ? Words.rarity(grid, row) : "",
      copy: grid ? ReadingView.caveats(grid, written) : "",
    };
    for (const [name, text] of Object.entries(texts))
      if (this.texts[name]) setText(this.texts[name], text);
  }

  static caveats(grid, written) {
    const { reconstructionRow: row } = grid;
    const inexact = grid.has(row) && !Bars.same(grid.bar(row), grid.input);
    return [
      written?.numbers.length > 1 &&
        "The model knows only bars of four beats, so it takes these two as a pair.",
      inexact && "The model does not reproduce this bar exactly. Go back to the input to see both.",
    ]
      .filter(Boolean)
      .join(" ");
  }
}
