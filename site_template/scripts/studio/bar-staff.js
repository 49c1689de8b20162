import * as Edits from "#document/edits.js";
import { oneAtATime, whenChanged } from "#helpers.js";
import { forPython } from "#studio/python.js";
import { drawStaff, loadAbcjs } from "#studio/staff.js";
import { element, find, findField, setFlag } from "#views/dom.js";

/** @import { Actions } from "#actions.js" */
/** @import { Playhead, Snapshot } from "#store.js" */
/** @import { Python } from "#studio/python.js" */
/** @import { DrawnNote } from "#studio/staff.js" */

const WIDTH = 280;

/** The model view's input or output on a staff, under its roll, while their switch is on. */
export class BarStaff {
  toggle = findField("#on-staff");
  paper = element("div", { className: "bar-staff", hidden: true });
  /** @type {DrawnNote[]} */
  notes = [];
  update = oneAtATime(() => this.draw());
  onBar = whenChanged();

  /**
   * @param {Actions} actions
   * @param {Snapshot} now
   * @param {Python} python
   * @param {"input" | "output"} name
   */
  constructor(actions, now, python, name) {
    this.actions = actions;
    this.now = now;
    this.python = python;
    this.name = name;
    this.toggle.addEventListener("change", () => this.render(this.now));
    find(`.stage > .${name}`).append(this.paper);
  }

  /** @param {Snapshot} now */
  render(now) {
    this.now = now;
    const isShown = this.toggle.checked && now.state.view === "model";
    setFlag(this.paper, "hidden", !isShown);
    this.onBar([isShown && now[this.name]], () => {
      if (isShown) this.actions.attempt("staff", "The staff could not be drawn.", this.update);
    });
  }

  async draw() {
    const { tune, measure, site, [this.name]: bar } = this.now;
    const alone = { ...Edits.copy(measure, null), read: bar, edit: undefined };
    const document = forPython({ ...tune, bars: [alone], file: null });
    const [{ abc }, abcjs] = await Promise.all([
      this.python.ask("score", { document, alone: true }),
      loadAbcjs(site.live.abcjs),
    ]);
    this.notes = drawStaff(abcjs, this.paper, abc, WIDTH * measure.lengths.length).notes;
  }

  /** @param {Playhead} at */
  playing(at) {
    for (const { start, end, node } of this.notes) {
      node?.classList.toggle("lit", at?.roll === this.name && start <= at.time && at.time < end);
    }
  }
}
