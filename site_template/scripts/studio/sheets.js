/** What a tune is taken away as: a file that Python writes, a lesson set, or a printed page. */

import * as Edits from "#document/edits.js";
import * as Tunes from "#document/tune.js";
import { whenChanged } from "#helpers.js";
import { forPython } from "#studio/python.js";
import { barStarts, drawStaff, loadAbcjs } from "#studio/staff.js";
import { saveFile } from "#views/downloads.js";
import { element, find, findAll, setFlag } from "#views/dom.js";

/** @import { Taker } from "#actions.js" */
/** @import { Tune } from "#document/tune.js" */
/** @import { Page } from "#page.js" */
/** @import { Snapshot } from "#store.js" */
/** @import { Python } from "#studio/python.js" */

/** @typedef {{heading: string, tune: Tune}} Section */

const PRINTED_WIDTH = 760;
const LESSON = { simple: "Simple", written: "As written", decorated: "Decorated" };

export class SheetsView {
  printout = find("#printout");
  onTune = whenChanged();

  /**
   * @param {Page} page
   * @param {Snapshot} now
   * @param {Python} python
   * @param {Taker} makeTake
   */
  constructor(page, now, python, makeTake) {
    this.page = page;
    this.now = now;
    this.python = python;
    this.makeTake = makeTake;
    const { attempt } = page.actions;
    for (const button of findAll("[data-download='lesson set']")) {
      const type = String(button.dataset.type);
      button.onclick = () =>
        attempt("download", "The file could not be made.", () => this.saveLesson(type));
    }
    const printIt = (/** @type {boolean} */ isLesson) =>
      attempt("print", "The score could not be printed.", () => this.print(isLesson));
    for (const button of findAll("[data-print]")) {
      button.onclick = () => printIt(button.dataset.print === "lesson set");
    }
    addEventListener("keydown", (event) => {
      if (event.key !== "p" || !(event.ctrlKey || event.metaKey) || this.now.state.view !== "tune")
        return;
      event.preventDefault();
      printIt(false);
    });
    addEventListener("afterprint", () => this.clear());
  }

  /** @param {Snapshot} now */
  render(now) {
    const { tune } = (this.now = now);
    this.onTune([tune], () => {
      this.clear();
      setFlag(find("#lesson"), "hidden", Tunes.isPhrase(tune));
      setFlag(find("#print"), "disabled", !tune.bars.some(Tunes.isPlayed));
    });
  }

  /**
   * The takes of a lesson. They start from the written tune, and leave the open one as it is.
   * @param {Snapshot} now
   */
  async lesson({ tune: open, state }) {
    const bars = open.bars.map((measure) => ({ ...measure, variation: undefined, held: false }));
    const tune = { ...open, bars };
    /** @type {Section[]} */
    const sections = [];
    for (const [kind, heading] of Object.entries(LESSON)) {
      const options = { kind, seed: 0 };
      const take = kind === "written" ? null : await this.makeTake(tune, options, state.model);
      sections.push({ heading, tune: take ? Edits.withTake(tune, take.bars, options) : tune });
    }
    return sections;
  }

  /** @param {string} type */
  async saveLesson(type) {
    const { now } = this;
    saveFile(
      `${now.book.title} (lesson set)`,
      type,
      await this.write(now, type, await this.lesson(now)),
    );
  }

  /**
   * The file that `vary` would write. A notice says what its format could not carry.
   * @param {Snapshot} now
   * @param {string} type
   * @param {Section[]} [sections] For a lesson set.
   */
  async write({ tune, book, tempo, sound, state }, type, sections) {
    const details = {
      document: forPython({ ...tune, title: book.title }, await this.page.backing()),
      takes: sections?.map(({ heading, tune }) => [
        heading,
        tune.bars.map(({ variation }) => variation?.notes),
      ]),
      suffix: `.${type}`,
      tempo: tempo === tune.tempo ? null : tempo,
      program: tune.chosen.sound === sound.name ? sound.program : null,
      accompanied: state.accompanied,
    };
    const { bytes, remarks } = await this.python.ask("write", details, { file: tune.file });
    if (remarks.length > 0) this.page.actions.notify("download", remarks.join(" "));
    return bytes;
  }

  /** The score is written afresh for the paper, so it is never behind the tune. @param {boolean} isLesson */
  async print(isLesson) {
    const { now, printout } = this;
    const sections = isLesson ? await this.lesson(now) : [{ heading: "", tune: now.tune }];
    const scores = sections.map(({ tune }) =>
      this.python.ask("score", { document: forPython({ ...tune, tempo: now.tempo }) }),
    );
    const [abcjs, ...written] = await Promise.all([loadAbcjs(now.site.live.abcjs), ...scores]);
    printout.replaceChildren(
      element("h1", { textContent: now.book.title, dir: "auto" }),
      element("p", { textContent: now.tune.composer, dir: "auto" }),
    );
    sections.forEach(({ heading, tune }, at) => {
      if (heading) printout.append(element("h2", { textContent: heading }));
      const paper = printout.appendChild(element("div"));
      drawStaff(
        abcjs,
        paper,
        written[at].abc,
        PRINTED_WIDTH,
        barStarts(tune.bars.filter(Tunes.isPlayed)),
      );
    });
    document.body.classList.add("printing");
    print();
  }

  clear() {
    document.body.classList.remove("printing");
    this.printout.replaceChildren();
  }
}
