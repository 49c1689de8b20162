import * as Tunes from "#document/tune.js";
import * as Words from "#grids/words.js";
import { whenChanged } from "#helpers.js";
import * as Sites from "#site.js";
import {
  element,
  find,
  findAll,
  findField,
  isTyping,
  onSingleClick,
  setAttribute,
  setFlag,
  setText,
} from "#views/dom.js";
import { Slider } from "#views/slider.js";

/** @import { Actions } from "#actions.js" */
/** @import { Tune } from "#document/tune.js" */
/** @import { Snapshot } from "#store.js" */

/** The buttons that act on the open tune: Keep, the choice of bar, undo and the plain takes. */
export class EditsView {
  /** @type {HTMLSelectElement} */
  bar = find("#bar");
  onTune = whenChanged();
  onLabels = whenChanged();

  /** @param {Actions} actions */
  constructor(actions) {
    onSingleClick(find("#keep"), actions.keep);
    find("#undo").onclick = () => actions.undo();
    find("#redo").onclick = () => actions.redo();
    find("#reset").onclick = () => actions.startOver();
    this.bar.onchange = () => actions.chooseBar(Number(this.bar.selectedOptions[0].dataset.index));
    addEventListener("keydown", (event) => {
      const key = (event.ctrlKey || event.metaKey) && !event.altKey ? event.key.toLowerCase() : "";
      if (isTyping(event) || !["z", "y"].includes(key)) return;
      event.preventDefault();
      if (key === "y" || event.shiftKey) actions.redo();
      else actions.undo();
    });

    const showAmount = (/** @type {number} */ value) => {
      setText(find("#amount + span"), Words.count(value, "level"));
      amount.show(value);
    };
    const amount = new Slider(findField("#amount"), showAmount, () => {});
    showAmount(amount.input.valueAsNumber);
    for (const button of findAll("[data-take]")) {
      const kind = String(button.dataset.take);
      button.onclick = () =>
        actions.take({ kind, seed: 0, ...(kind === "free" && { amount: amount.value }) });
    }
    find("#another").onclick = () => actions.anotherTake();
  }

  /** @param {Snapshot} now */
  render({ book, tune, grid, measure, state, stale }) {
    const hasOutput = grid && (state.view === "model" || state.trying);
    if (!stale) setFlag(find("#keep"), "disabled", !hasOutput && !measure.next);
    this.onTune([tune, book.canUndo, book.canRedo, state.bar], () => {
      const isPhrase = Tunes.isPhrase(tune);
      const purpose = measure.next ? "Add this bar to the phrase" : "Put this bar in its place";
      find(".stage").classList.toggle("with-tune", !isPhrase);
      setAttribute(find("#keep"), "title", purpose);
      setFlag(find("#undo"), "disabled", !book.canUndo);
      setFlag(find("#redo"), "disabled", !book.canRedo);
      setFlag(
        find("#reset"),
        "disabled",
        isPhrase ? tune.bars.length === 1 : !Tunes.hasChanges(tune),
      );
      setText(find("#reset"), isPhrase ? "Clear" : "Start over");
      setFlag(find("#vary-tools"), "hidden", isPhrase);
      setText(find("#phrase-kind"), isPhrase ? "Phrase" : "Tune");
      setText(find("#download-kind"), isPhrase ? "phrase" : "tune");
      setText(find("#phrase-length"), Words.size(tune));
      this.showBars(tune, state.bar);
      setFlag(find(".remarks"), "hidden", tune.remarks.length === 0);
      find("#remarks").replaceChildren(
        ...tune.remarks.map((textContent) => element("li", { textContent })),
      );
    });
  }

  /**
   * @param {Tune} tune
   * @param {number} index
   */
  showBars(tune, index) {
    const counted = Sites.counted(tune);
    const labels = counted.map((each) => Tunes.label(tune, each));
    this.onLabels([...labels, ...counted], () => {
      const options = labels.map((text) => new Option(text));
      options.forEach((option, at) => setAttribute(option, "data-index", counted[at]));
      this.bar.replaceChildren(...options);
    });
    this.bar.selectedIndex = counted.indexOf(index);
    setFlag(this.bar, "hidden", counted.length < 2 || Tunes.isPhrase(tune));
    setFlag(find("#bar-name"), "hidden", !this.bar.hidden);
    setText(find("#bar-name"), Tunes.label(tune, index));
  }
}
