import * as Tunes from "#document/tune.js";
import * as Words from "#grids/words.js";
import { oneAtATime, whenChanged } from "#helpers.js";
import { drawBar, loadAbcjs } from "#studio/staff.js";
import { find, findAll, setAttribute, setFlag, setText } from "#views/dom.js";

/** @import { Snapshot } from "#store.js" */
/** @import { StudioActions } from "#studio/actions.js" */
/** @import { Alternatives, Takes } from "#studio/takes.js" */

/** The panel beside the score: the chosen bar's name, its alternatives, and who wrote it. */
export class SideView {
  buttons = findAll(".alternative");
  /** @type {Alternatives | null} Null until those of the chosen bar have been found. */
  found = null;
  /** Counts the times that alternatives were asked for, so that a late answer is dropped. */
  asked = 0;
  update = oneAtATime(() => this.findAlternatives());
  onBar = whenChanged();

  /**
   * @param {StudioActions} actions
   * @param {Snapshot} now
   * @param {Takes} takes
   */
  constructor(actions, now, takes) {
    this.actions = actions;
    this.now = now;
    this.takes = takes;
    this.buttons.forEach((button, at) => {
      button.onclick = () => this.found && actions.tryCell(this.found.alternatives[at].at);
    });
    const toggle = find("#show-pads");
    toggle.onclick = () =>
      setAttribute(toggle, "aria-pressed", find("#side").classList.toggle("with-pads"));
  }

  /** @param {Snapshot} now */
  render(now) {
    const { tune, state, book, measure, stale } = (this.now = now);
    if (state.view !== "tune") return;
    const others = state.alsoChosen.length;
    setText(
      find("#side-title"),
      Tunes.label(tune, state.bar) + (others ? ` and ${others} more` : ""),
    );
    const near = [-1, 0, 1].map((by) => tune.bars[state.bar + by]);
    const written = near.map((each) => each?.edit ?? each?.read);
    // The note editor takes the place of the alternatives.
    this.onBar([book.id, state.bar, ...written, measure.chords, state.drawing], () => {
      this.found = null;
      this.asked++;
      if (!state.drawing)
        this.actions.attempt("alternatives", "No alternatives could be found.", this.update);
    });
    this.showAlternatives();
    if (!stale) setText(find("#bar-account"), account(now));
  }

  async findAlternatives() {
    const { asked, now } = this;
    const [found, abcjs] = await Promise.all([
      this.takes.alternatives(now.tune, now.state.bar),
      loadAbcjs(now.site.live.abcjs),
    ]);
    if (asked !== this.asked) return;
    this.found = found;
    this.showAlternatives();
    found.alternatives.forEach(({ abc, changed }, at) => {
      const { notes } = drawBar(abcjs, find("span", this.buttons[at]), abc);
      for (const { start, node } of notes)
        node?.classList.toggle("changed", changed.includes(start));
    });
  }

  showAlternatives() {
    const { found, now, buttons } = this;
    const isEmpty = now.input.notes.length === 0;
    const isFinding = !found && now.state.busy.includes("alternatives");
    // The previous bar's staves stay, faded, while the next one's are found.
    find("#alternatives").classList.toggle("finding", isFinding);
    buttons.forEach((button, at) => {
      const cell = found?.alternatives[at]?.at;
      if (!isFinding) setFlag(button, "hidden", !cell);
      setAttribute(button, "aria-pressed", String(cell) === String(now.state.at));
    });
    let reason = now.reason || (found?.remarks.join(" ") ?? "");
    if (isEmpty) reason = "This bar is empty.";
    else if (isFinding) reason = "Finding alternatives…";
    setFlag(
      find("#no-alternatives"),
      "hidden",
      buttons.some(({ hidden }) => !hidden),
    );
    setText(find("#no-alternatives span"), reason);
    setFlag(find("[data-command=writeEmptyBars]"), "hidden", !isEmpty);
  }
}

/**
 * A sentence on the chosen bar: what a trial changes, which model wrote it, or what to do.
 * @param {Snapshot} now
 */
function account({ site, state, grid, row, measure }) {
  if (grid && state.trying) return Words.changes(grid, row);
  const { variation } = measure;
  const model =
    site.models.find(({ name }) => name === variation?.model)?.label ?? variation?.model;
  if (variation) return model ? `Varied by the ${model} model.` : "Varied.";
  let advice = "Press an alternative or drag a red dot, then keep what you like.";
  if (measure.next)
    advice = "Try an alternative or drag a red dot. Keep adds the bar to your phrase.";
  return Words.inputsAuthor(measure) || (grid ? advice : "");
}
