import * as Words from "#grids/words.js";
import { whenChanged } from "#helpers.js";
import { describeRoll, find, findAll, setFlag, setText } from "#views/dom.js";
import { Roll } from "#views/roll.js";

/** @import { Actions } from "#actions.js" */
/** @import { Playhead, Snapshot } from "#store.js" */

/** The rolls of the input and the output, and the words that go with them. */
export class ReadingView {
  inputRoll = new Roll(find("[data-roll=input]"));
  outputRoll = new Roll(find("[data-roll=output]"));
  texts = findAll("[data-says]");
  onInput = whenChanged();
  onOutput = whenChanged();

  /** @param {Actions} actions */
  constructor(actions) {
    find("#back").onclick = () => actions.backToInput();
  }

  /** @param {Snapshot} now */
  respond({ grid, output, input }) {
    const lowest = grid?.source.lowest;
    this.onOutput([output, grid], () =>
      this.outputRoll.show({ bar: output, against: grid?.input, lowest }),
    );
    this.onInput([input, lowest], () => this.inputRoll.show({ bar: input, lowest }));
  }

  /** @param {Snapshot} now */
  render({ site, state, grid, row, reason, input, measure, stale, loading }) {
    describeRoll(this.inputRoll, site);
    if (stale) return;
    describeRoll(this.outputRoll, site);
    setFlag(find("#back"), "disabled", !grid);
    const { title, why } = grid
      ? Words.verdict(grid, row)
      : { title: loading ? "As written." : "Stays as written.", why: reason };
    /** @type {Record<string, string>} */
    const texts = {
      setting: [Words.setting(input), Words.chords(measure)].filter(Boolean).join(" · "),
      lesson: site.models[state.model].lesson,
      idleness: grid?.chart.faults ?? "",
      linking: Words.linking(state, grid),
      changes: grid ? Words.changes(grid, row) : "",
      verdict: title,
      why,
      rarity: grid ? Words.rarity(grid, row) : "",
      standing: grid ? Words.standing(grid, row, measure) : "",
      copy: [Words.inputsAuthor(measure), grid ? Words.caveats(grid, measure) : ""]
        .join(" ")
        .trim(),
    };
    for (const node of this.texts) setText(node, texts[String(node.dataset.says)]);
  }

  /** @param {Playhead} at */
  playing(at) {
    this.inputRoll.playing(at);
    this.outputRoll.playing(at);
  }
}
