/* global Roll, State, Words, find, findAll, setText */
/* exported ReadingView */

/** The rolls of the input and of each model's output, and the words that go with them. */
class ReadingView {
  constructor(app) {
    this.rolls = Object.fromEntries(
      findAll("[data-roll]").map((root) => [root.dataset.roll, new Roll(root)]),
    );
    this.texts = Object.fromEntries(
      findAll("[data-says]").map((node) => [node.dataset.says, node]),
    );
    find("#keep").onclick = () => app.set(State.kept(app.state, app.output));
    find("#back").onclick = () => app.set(State.moved(app.state, null, app.grid));
  }

  respond({ grid, output }) {
    this.rolls.output.show(output, grid.source);
  }

  render({ grid, compared, position }) {
    const row = grid.row(position);
    const { title, why } = Words.verdict(grid, row);
    const exact = grid.output(null).code === grid.source.code;
    this.rolls.input.show(grid.source);
    this.say({
      changes: Words.changes(grid, row),
      verdict: title,
      why,
      rarity: Words.rarity(grid, row),
      copy: exact
        ? ""
        : "The model does not reproduce this bar exactly. Go back to the input to see both.",
    });

    if (compared) {
      this.rolls.compared.show(compared.output(position), grid.source);
      this.say({
        comparedModel: compared.model.label,
        comparedChanges: Words.changes(compared, row),
      });
    }
  }

  say(texts) {
    for (const [name, text] of Object.entries(texts)) setText(this.texts[name], text);
  }
}
