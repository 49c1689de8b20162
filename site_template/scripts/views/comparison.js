import * as Words from "#grids/words.js";
import { whenChanged } from "#helpers.js";
import { describeRoll, find, findAll, setFlag, setText } from "#views/dom.js";
import { Roll } from "#views/roll.js";

/** @import { Actions } from "#actions.js" */
/** @import { Playhead, Snapshot } from "#store.js" */

/** What the other models give at the same position. Their grids load when it is opened. */
export class ComparisonView {
  /** @type {HTMLDetailsElement} */
  root = find(".comparison");
  onHear = whenChanged();
  rows = findAll("[data-model]", this.root).map((root) => ({
    root,
    model: Number(root.dataset.model),
    roll: new Roll(find("canvas", root), { lanes: false }),
    onBar: whenChanged(),
  }));

  /** @param {Actions} actions */
  constructor(actions) {
    this.root.ontoggle = () => actions.showOtherModels(this.root.open);
  }

  /** @param {Snapshot} now */
  render({ site, state, compared }) {
    this.onHear([state.hear], () => (this.root.open ||= state.hear === "compared"));
    if (compared.length === 0) return;
    for (const { root, model, roll, onBar } of this.rows) {
      setFlag(root, "hidden", model === state.model);
      if (root.hidden) continue;
      const { grid, reason } = compared[model];
      const row = grid?.row(state.at) ?? 0;
      setText(find("p", root), grid ? Words.changes(grid, row) : reason);
      setFlag(find("button", root), "disabled", !grid);
      setFlag(roll.canvas.node, "hidden", !grid);
      if (!grid) continue;
      onBar([grid, row], () => {
        roll.show({ bar: grid.bar(row), against: grid.input, lowest: grid.source.lowest });
        describeRoll(roll, site);
      });
    }
  }

  /** @param {Playhead} at */
  playing(at) {
    for (const { roll } of this.rows) roll.playing(at);
  }
}
