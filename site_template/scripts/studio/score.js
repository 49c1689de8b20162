import * as Edits from "#document/edits.js";
import * as Tunes from "#document/tune.js";
import * as Words from "#grids/words.js";
import { oneAtATime, Refusal, whenChanged } from "#helpers.js";
import * as Bars from "#music/bars.js";
import * as Sites from "#site.js";
import * as States from "#state.js";
import { forPython, isOnScore } from "#studio/python.js";
import { barStarts, drawStaff, loadAbcjs } from "#studio/staff.js";
import { element, find, setAttribute, setFlag, setText } from "#views/dom.js";

/** @import { Tune } from "#document/tune.js" */
/** @import { Playhead, Snapshot } from "#store.js" */
/** @import { StudioActions } from "#studio/actions.js" */
/** @import { Python } from "#studio/python.js" */
/** @import { DrawnNote } from "#studio/staff.js" */

/**
 * @typedef {{id: string, tune: Tune, abc: string, echoes: Record<number, number[]>}} Score `id` is the saved
 *   tune's. `echoes` gives, for each bar, the indexes of those that echo it.
 * @typedef {{start: number, boxes: HTMLElement[], notes: DrawnNote[]}} DrawnMeasure
 */

/** Drawing takes about a millisecond a bar, in which the page does nothing else. */
const MOST_BARS = 1000;
/** Pixels to each of abcjs's units, and the fewest units in a line. */
const [ZOOM, NARROWEST] = [1.08, 440];

/**
 * The tune as a score, with a box behind each bar to show and to choose it by. Python writes the
 * score's ABC, and the build has done so for the site's own tune.
 */
export class ScoreView {
  paper = find("#score-paper");
  list = find("#bars");
  tools = find("#bar-tools");
  /** @type {any} */
  abcjs;
  /** @type {Score | null} What is on the paper. */
  shown = null;
  /** @type {Map<number, DrawnMeasure>} By index. */
  bars = new Map();
  /** @type {SVGElement | undefined} The note that is sounding. */
  lit;
  update = oneAtATime(() => this.catchUp());
  onMusic = whenChanged();
  onMarks = whenChanged();
  onBar = whenChanged();

  /**
   * @param {StudioActions} actions
   * @param {Snapshot} now
   * @param {Python} python
   */
  constructor(actions, now, python) {
    this.actions = actions;
    this.now = now;
    this.python = python;
    const onWidth = whenChanged();
    new ResizeObserver(() => {
      const { clientWidth } = this.paper;
      if (!clientWidth || matchMedia("print").matches) return;
      requestAnimationFrame(() => onWidth([clientWidth], () => this.draw()));
    }).observe(this.paper);
  }

  /** The bar that is being tried, if it is not the one in the tune. */
  get trial() {
    const { state, output, measure, stale } = this.now;
    return state.trying && !stale && !Bars.same(output, Tunes.heard(measure)) ? output : null;
  }

  /** @param {Snapshot} now */
  render(now) {
    const { tune, state, book } = (this.now = now);
    if (state.view !== "tune") return;
    // A long score is too slow to follow a drag, so it waits for the end of one.
    if (state.moving && tune.bars.length > 64) return;
    this.onMusic([tune.bars, book.id, this.trial], () =>
      this.actions.attempt("score", "The score could not be drawn.", this.update),
    );
    this.onMarks([tune.bars, state.bar, state.alsoChosen, this.trial], () => this.mark());
  }

  async catchUp() {
    const { now, trial } = this;
    const { site, state, book } = now;
    const variation = trial && { notes: trial.notes, at: null, model: "" };
    const tune = variation ? Edits.changed(now.tune, state.bar, { variation }) : now.tune;
    if (this.shown?.id !== book.id) this.show(null);
    try {
      if (tune.bars.length > MOST_BARS) {
        throw new Refusal(
          `A score is drawn for up to ${MOST_BARS} bars. The model view has no limit.`,
        );
      }
      const document = forPython(tune, [], isOnScore);
      const written = Sites.isAsBuilt(tune, site)
        ? site.score
        : this.python.ask("score", { document });
      const [{ abc, echoes }, abcjs] = await Promise.all([written, loadAbcjs(site.live.abcjs)]);
      this.abcjs = abcjs;
      if (book.id === this.now.book.id) this.show({ id: book.id, tune, abc, echoes });
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      this.show(null, error.message);
    }
  }

  /** @param {Score | null} score */
  show(score, reason = "") {
    const isDrawn = score && score.abc === this.shown?.abc && score.id === this.shown.id;
    if (score?.id !== this.shown?.id) scrollTo(0, 0);
    this.shown = score;
    setText(find("#score-limit"), reason);
    if (isDrawn) this.mark();
    else this.draw();
  }

  draw() {
    const { paper, shown } = this;
    if (!paper.clientWidth) return;
    // The page would jump if it were briefly shorter.
    find("#score").style.minHeight = `${paper.offsetHeight}px`;
    this.bars.clear();
    this.list.replaceChildren();
    if (shown) this.drawBars(shown);
    else paper.replaceChildren();
    find("#score").style.minHeight = "";
    this.mark();
  }

  /** @param {Score} score */
  drawBars({ tune, abc }) {
    let time = 0;
    for (const [index, measure] of tune.bars.entries()) {
      if (!isOnScore(measure)) continue;
      this.bars.set(index, { start: time, boxes: [], notes: [] });
      time += measure.read.length;
    }
    const width = Math.max(this.paper.clientWidth / ZOOM, NARROWEST);
    const drawn = drawStaff(
      this.abcjs,
      this.paper,
      abc,
      width,
      barStarts(tune.bars.filter(isOnScore)),
    );

    const all = [...this.bars];
    const barAt = (/** @type {number} */ start) =>
      all.findLast(([, bar]) => bar.start <= start + 1) ?? all[0];
    for (const note of drawn.notes) barAt(note.start)[1].notes.push(note);
    const corner = this.paper.getBoundingClientRect();
    const numberedLines = new Set();
    const boxes = drawn.bars.map(({ line, left, right, top, start }) => {
      const [index, bar] = barAt(start);
      const box = element("div", { className: "bar" });
      const { x, y, width, height } = line.getBoundingClientRect();
      const scale = width / line.viewBox.baseVal.width;
      const place = [x - corner.x + left * scale, y - corner.y, (right - left) * scale, height + 6];
      ["left", "top", "width", "height"].forEach((side, each) =>
        box.style.setProperty(side, `${place[each]}px`),
      );
      box.dataset.measure = String(index);
      const { numbers, read } = tune.bars[index];
      if (numbers[0] && bar.boxes.length === 0 && !numberedLines.has(line)) {
        numberedLines.add(line);
        if (numberedLines.size > 1) box.dataset.number = String(numbers[0]);
        box.style.setProperty(
          "--clef",
          `${-left * scale}px ${(top - line.viewBox.baseVal.y) * scale}px`,
        );
      }
      // A bar that a repeat sign cuts in two is still one option.
      if (bar.boxes.length > 0 || read.pickup) setAttribute(box, "aria-hidden", true);
      else Object.assign(box, { id: `bar-${index}` }).setAttribute("role", "option");
      bar.boxes.push(box);
      return box;
    });
    this.list.replaceChildren(...boxes);
  }

  /** Show which bars are chosen, varied, held or echoed, and put the tools by the chosen one. */
  mark() {
    const { now, shown, trial } = this;
    const { tune, state, site } = now;
    const chosen = new Set(States.chosenBars(state));
    const echoes = chosen.size === 1 ? (shown?.echoes[state.bar] ?? []) : [];
    let isStale = false;
    for (const [index, { boxes, notes }] of this.bars) {
      const [drawn, measure] = [shown?.tune.bars[index], tune.bars[index]];
      const isTried = index === state.bar && Boolean(trial);
      const stale =
        !drawn ||
        !measure ||
        !Bars.same(Tunes.heard(drawn), (isTried && trial) || Tunes.heard(measure));
      isStale ||= stale;
      for (const { node } of notes) {
        node?.classList.toggle("stale", stale);
        node?.classList.toggle("trying", isTried);
      }
      if (!measure || boxes.length === 0) continue;
      const kinds = {
        chosen: chosen.has(index),
        current: index === state.bar,
        varied: measure.variation,
        drawn: measure.edit && !measure.variation,
        held: measure.held,
        echo: echoes.includes(index),
        next: measure.next,
        pickup: measure.read.pickup,
      };
      const names = Object.entries(kinds).flatMap(([name, is]) => (is ? name : []));
      for (const box of boxes) setAttribute(box, "class", ["bar", ...names].join(" "));
      if (kinds.pickup) continue;
      const pitches = Tunes.heard(measure).notes.map((note) =>
        Bars.pitchName(note, measure.read.key, site),
      );
      const facts = names.filter((name) => ["varied", "drawn", "held", "echo"].includes(name));
      const label = [
        Tunes.label(tune, index),
        Words.chords(measure),
        ...facts,
        pitches.join(" ") || "empty",
      ];
      setAttribute(boxes[0], "aria-label", label.filter(Boolean).join(", "));
      setAttribute(boxes[0], "aria-selected", kinds.chosen);
    }
    this.paper.classList.toggle("behind", isStale);
    setFlag(this.list, "hidden", this.bars.size === 0);
    this.placeTools(this.bars.get(state.bar)?.boxes[0]);
  }

  /** @param {HTMLElement | undefined} box The chosen bar's. */
  placeTools(box) {
    const { tools, list, now } = this;
    setFlag(tools, "hidden", !box);
    if (!box) return list.removeAttribute("aria-activedescendant");
    setAttribute(list, "aria-activedescendant", box.id);
    const middle = box.offsetLeft + (box.offsetWidth - tools.offsetWidth) / 2;
    tools.style.left = `${Math.max(0, Math.min(middle, this.paper.clientWidth - tools.offsetWidth))}px`;
    tools.style.top = `${box.offsetTop + box.offsetHeight}px`;
    this.onBar([now.book.id, now.state.bar], () => box.scrollIntoView({ block: "nearest" }));
  }

  /** @param {Playhead} at */
  playing(at) {
    const index = at?.roll === "output" ? this.now.state.bar : at?.roll;
    const bar = typeof index === "number" ? this.bars.get(index) : undefined;
    const time = Number(bar?.start) + Number(at?.time);
    const node = bar?.notes.findLast(({ start }) => start <= time)?.node;
    if (node === this.lit) return;
    this.lit?.classList.remove("lit");
    node?.classList.add("lit");
    const isNewLine = node?.ownerSVGElement !== this.lit?.ownerSVGElement;
    const follows =
      ["phrase", "loop"].includes(this.now.state.hear) && this.lit?.isConnected !== false;
    if (isNewLine && follows) bar?.boxes[0]?.scrollIntoView({ block: "nearest" });
    this.lit = node;
  }
}
