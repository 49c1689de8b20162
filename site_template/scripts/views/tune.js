import * as Edits from "#document/edits.js";
import * as Tunes from "#document/tune.js";
import * as Words from "#grids/words.js";
import { whenChanged } from "#helpers.js";
import * as Sites from "#site.js";
import { element, find, findAll, findField, setAttribute, setFlag, setText } from "#views/dom.js";
import { Slider } from "#views/slider.js";

/** @import { App } from "#app.js" */
/** @import { Tune } from "#document/tune.js" */

/** What acts on the open tune: Keep, the choice of bar, undo and takes. */
export class TuneView {
  /** @param {App} app */
  constructor(app) {
    this.keep = find("#keep");
    this.undo = find("#undo");
    this.redo = find("#redo");
    this.reset = find("#reset");
    /** @type {HTMLSelectElement} */
    this.bar = find("#bar");
    this.onTune = whenChanged();
    this.onLabels = whenChanged();

    this.keep.onclick = () => app.keep();
    this.undo.onclick = () => app.turn(-1);
    this.redo.onclick = () => app.turn(1);
    this.reset.onclick = () => app.edit(Edits.cleared);
    this.bar.onchange = () => app.chooseBar(Sites.counted(app.tune)[this.bar.selectedIndex]);
    addEventListener("keydown", (event) => {
      const key = (event.ctrlKey || event.metaKey) && !event.altKey ? event.key.toLowerCase() : "";
      const isTyping = event.target instanceof Element && event.target.matches(TYPED_IN);
      if (isTyping || !["z", "y"].includes(key)) return;
      event.preventDefault();
      app.turn(key === "y" || event.shiftKey ? 1 : -1);
    });
    this.setUpTakes(app);
  }

  /** @param {App} app */
  setUpTakes(app) {
    const [tools, amount] = [find("#vary-tools"), findField("#amount")];
    const show = (/** @type {number} */ value) => {
      setText(find("#amount + span"), Words.count(value, "level"));
      slider.show(value);
    };
    const slider = new Slider(amount, show, () => {});
    show(amount.valueAsNumber);
    let [kind, seed] = ["free", 0];
    for (const button of findAll("button", tools)) {
      button.onclick = async () => {
        if (tools.ariaBusy === "true") return;
        const asked = button.dataset.take;
        [kind, seed] = asked ? [asked, 0] : [kind, seed + 1];
        setAttribute(tools, "aria-busy", true);
        await app.take(kind, kind === "free" ? slider.value : undefined, seed);
        setAttribute(tools, "aria-busy", false);
      };
    }
  }

  /** @param {App} app */
  render(app) {
    const { book, tune, grid, row, measure, state, stale } = app;
    if (!stale) {
      setFlag(this.keep, "disabled", !grid && !measure.next);
      setText(find("#keep-status"), grid ? Words.standing(grid, row, measure) : "");
    }
    setText(find("#take-status"), app.takeRemarks);
    this.onTune([tune, book.entry.steps, book.entry.step, state.bar], () => {
      const isPhrase = Tunes.isPhrase(tune);
      find(".stage").classList.toggle("with-tune", !isPhrase);
      setAttribute(
        this.keep,
        "title",
        measure.next ? "Add this bar to the phrase" : "Put this bar in its place",
      );
      setFlag(this.undo, "disabled", !book.canTurn(-1));
      setFlag(this.redo, "disabled", !book.canTurn(1));
      setFlag(this.reset, "disabled", isPhrase ? tune.bars.length === 1 : !Tunes.hasChanges(tune));
      setText(this.reset, isPhrase ? "Clear" : "Start over");
      setFlag(find("#vary-tools"), "hidden", isPhrase);
      setText(find("#phrase-kind"), isPhrase ? "Phrase" : "Tune");
      setText(find("#download-kind"), isPhrase ? "phrase" : "tune");
      setText(find("#phrase-length"), Words.size(tune));
      this.showBars(tune, state.bar);
      setFlag(find(".remarks"), "hidden", tune.remarks.length === 0);
      find(".remarks ul").replaceChildren(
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
    this.onLabels(labels, () =>
      this.bar.replaceChildren(...labels.map((text) => new Option(text))),
    );
    this.bar.selectedIndex = counted.indexOf(index);
    setFlag(this.bar, "hidden", counted.length < 2 || Tunes.isPhrase(tune));
    setFlag(find("#bar-name"), "hidden", !this.bar.hidden);
    setText(find("#bar-name"), Tunes.label(tune, index));
  }
}

/** Fields that have an undo of their own. */
const TYPED_IN = "textarea, input:is([type=text], [type=number], [type=search], :not([type]))";
