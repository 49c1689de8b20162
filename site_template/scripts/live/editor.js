import * as Drawing from "#document/drawing.js";
import * as Edits from "#document/edits.js";
import * as Tunes from "#document/tune.js";
import { clamp, last, whenChanged } from "#helpers.js";
import { KeyboardEditing } from "#live/keyboard.js";
import { PointerEditing } from "#live/pointer.js";
import * as Bars from "#music/bars.js";
import * as Metres from "#music/metres.js";
import * as Ticks from "#music/ticks.js";
import * as Sites from "#site.js";
import { element, find, findField, setAttribute, setFlag, setText } from "#views/dom.js";
import { Roll } from "#views/roll.js";

/** @import { Decoder } from "#live/decoder.js" */
/** @import { Key } from "#music/bars.js" */
/** @import { TickBar } from "#music/ticks.js" */
/** @import { Page } from "#page.js" */
/** @import { Snapshot } from "#store.js" */

/**
 * The note editor on the input's roll: its tools and its cursor. Each change is an edit of the
 * tune, in place. The note that sounds at the cursor's tick is the selected one.
 */
export class EditorView {
  cursor = { tick: 0, pitch: 67 };
  /** @type {TickBar | null} The bar under the hand, until the gesture ends. */
  draft = null;
  onBar = whenChanged();

  /**
   * @param {Page} page
   * @param {Snapshot} now
   * @param {Decoder} decoder
   */
  constructor({ actions, inputRoll, audition }, now, decoder) {
    this.actions = actions;
    this.roll = inputRoll;
    this.audition = audition;
    this.now = now;
    this.decoder = decoder;
    this.surface = find("#editor-surface");
    const names = [
      "edit",
      "adopt",
      "starter",
      "metre",
      "key",
      "division",
      "undo-edit",
      "redo-edit",
      "delete-note",
    ];
    this.tools = Object.fromEntries(names.map((name) => [name, findField(`#${name}`)]));
    const rank = (/** @type {string} */ mode) =>
      ["dorian", "mixolydian", "minor", "major"].indexOf(mode);
    const modes = Object.keys(Bars.MODES).sort((a, b) => rank(b) - rank(a));
    this.tools.key.append(...modes.map(keysOf));
    this.listen();
    new PointerEditing(this);
    new KeyboardEditing(this);
    new ResizeObserver(() => this.drawCursor()).observe(this.surface);
  }

  listen() {
    const { actions, tools } = this;
    const { edit, adopt, starter, metre, key, division } = tools;
    edit.onclick = () => {
      this.open(!this.isOpen);
      tools["undo-edit"].scrollIntoView({ block: "nearest" });
    };
    adopt.onclick = () => actions.makeOutputTheInput();
    metre.onchange = () => actions.setMetre(metre.value);
    key.onchange = () => {
      const [fifths, mode] = key.value.split(" ");
      this.change({ ...this.bar, key: mode ? { fifths: Number(fifths), mode } : null });
    };
    starter.onchange = () => {
      const { site, measure: chosen } = this.now;
      const { value } = starter;
      const empty = { ...this.bar, ticks: Ticks.fromNotes([], this.bar.ticks.length) };
      const bar = value === "empty" ? empty : site.live.starters[value]?.bar;
      const own = Edits.copy(last(Sites.newPhrase(site).bars), null);
      const numbered = chosen.next ? last(Sites.newPhrase(site).bars) : own;
      const measure = bar ? Tunes.loose(Bars.fromTicks(bar)) : numbered;
      actions.replaceBar(measure);
      starter.value = value;
    };
    division.onchange = () => this.drawCursor();
    tools["undo-edit"].onclick = () => actions.undo();
    tools["redo-edit"].onclick = () => actions.redo();
    tools["delete-note"].onclick = () => this.remove();
  }

  get isOpen() {
    return this.now.state.drawing;
  }

  /** Where each tick that is heard falls, and then where the bar ends. */
  get times() {
    const { measure } = this.now;
    const { length } = measure.read;
    return [...Tunes.tickTimes(measure).filter((time) => time < length), length];
  }

  /** A bar with notes that no model takes has no ticks to draw on. */
  get canDraw() {
    const { measure } = this.now;
    return (
      Tunes.tickTimes(measure).length > 0 &&
      Boolean(measure.input || measure.read.notes.length === 0)
    );
  }

  /** @returns {TickBar} */
  get bar() {
    const { measure } = this.now;
    const { metre, key } = measure.read;
    const silence = () => Ticks.fromNotes([], Math.max(Tunes.tickTimes(measure).length - 1, 0));
    return this.draft ?? measure.edit ?? measure.input ?? { ticks: silence(), metre, key };
  }

  get stops() {
    return Drawing.stops(this.times, this.tools.division.value);
  }

  get selected() {
    return Drawing.noteAt(this.bar, this.cursor.tick);
  }

  /** Where the roll draws its notes, within the surface. */
  get box() {
    return this.roll.box(this.surface.getBoundingClientRect());
  }

  open(/** @type {boolean} */ isOpen) {
    if (isOpen !== this.isOpen) this.actions.showEditor(isOpen);
    if (isOpen) this.prepare();
  }

  /** Load the model while the visitor draws. A failure is reported when their bar needs it. */
  prepare() {
    this.decoder.prepare(this.now.state.model).catch(() => {});
  }

  /**
   * The nearest pitch that the roll shows.
   * @param {number} pitch
   */
  within(pitch) {
    const { lowest, rows } = this.box;
    return clamp(pitch, Math.max(lowest, 0), Math.min(lowest + rows - 1, 127));
  }

  /**
   * @param {number} tick
   * @param {number} pitch
   */
  point(tick, pitch) {
    this.cursor = { tick, pitch };
    this.showTools();
  }

  /**
   * Show a bar without making it an edit, or with null show the input again.
   * @param {TickBar | null} draft
   */
  sketch(draft) {
    const { input } = this.now;
    this.draft = draft;
    const bar = draft ? { ...input, notes: Bars.fromTicks(draft, this.times).notes } : input;
    this.roll.show({ bar, lowest: this.box.lowest });
  }

  /**
   * Make a bar the chosen one's new notes.
   * @param {TickBar} input
   */
  change(input) {
    if (JSON.stringify(input) !== JSON.stringify(this.bar)) this.actions.draw(input);
  }

  remove() {
    const { selected } = this;
    if (selected) this.change(Drawing.without(this.bar, selected));
  }

  /** Tell a screen reader what is at the cursor. */
  announce() {
    const { times, selected, cursor } = this;
    const { input, site } = this.now;
    const [beat] = Metres.beats(input.metre);
    const beats = (/** @type {number} */ time) => Number((time / beat).toFixed(2));
    const place = `beat ${1 + beats(times[selected?.start ?? cursor.tick])}`;
    const name = Bars.pitchName(selected ?? cursor, input.key, site);
    const text = selected
      ? `${name} on ${place}, length ${beats(times[selected.end] - times[selected.start])}`
      : `Rest on ${place}. Enter adds ${name}`;
    setText(find("#editor-said"), text);
  }

  /** @param {Snapshot} now */
  respond(now) {
    this.now = now;
    this.showTools();
  }

  showTools() {
    const { cursor, tools, draft, isOpen } = this;
    const { measure, book, input } = this.now;
    this.onBar([measure, draft, cursor, book.canUndo, book.canRedo, isOpen], () => {
      setFlag(find("#editor-tools"), "hidden", !isOpen);
      find("body").classList.toggle("editing", isOpen);
      setAttribute(tools.edit, "aria-expanded", isOpen);
      setText(tools.edit, isOpen ? "Done" : "Edit");
      const { times, canDraw } = this;
      cursor.tick = Math.max(0, Math.min(cursor.tick, times.length - 2));
      tools.starter.value = "";
      tools.metre.value = input.metre;
      tools.key.value = keyValue(input.key);
      for (const name of ["starter", "metre", "key"])
        setFlag(tools[name], "hidden", !Tunes.isLoose(measure));
      const triplets = find("[value=triplets]", tools.division);
      setFlag(triplets, "disabled", !Drawing.hasTriplets(times));
      if (!Drawing.hasTriplets(times) && tools.division.value === "triplets")
        tools.division.value = "eighths";
      setFlag(this.surface, "hidden", !canDraw);
      setFlag(tools.key, "disabled", !canDraw);
      setFlag(tools["undo-edit"], "disabled", !book.canUndo);
      setFlag(tools["redo-edit"], "disabled", !book.canRedo);
      setFlag(tools["delete-note"], "disabled", !this.selected);
      this.drawCursor();
    });
  }

  /** @param {Snapshot} now */
  render({ grid, output, stale }) {
    if (!stale) setFlag(this.tools.adopt, "disabled", !grid || Bars.same(output, grid.input));
    this.drawCursor();
  }

  drawCursor() {
    if (!this.roll.view) return;
    if (!this.isOpen && document.activeElement !== this.surface) return;
    const { times, box, cursor, selected } = this;
    const { start, end, pitch } = selected ?? {
      start: cursor.tick,
      end: this.stops.find((stop) => stop > cursor.tick) ?? cursor.tick,
      pitch: this.within(cursor.pitch),
    };
    const timed = { start: times[start], end: times[end], pitch };
    const place = Roll.rectangle(timed, this.now.input, box, box.height / box.rows);
    const [left, top, width, height] = place.map((pixels) => `${pixels}px`);
    const node = find("#editor-cursor");
    Object.assign(node.style, { left, top, width, height });
    node.className = selected ? "on-note" : "";
  }
}

const keyValue = (/** @type {Key | null} */ key) => (key ? `${key.fifths} ${key.mode}` : "");

/**
 * A menu's options for every key of one mode.
 * @param {string} mode
 */
function keysOf(mode) {
  const group = element("optgroup", { label: mode });
  for (let fifths = -7; fifths <= 7; fifths++) {
    const key = { fifths, mode };
    group.append(new Option(Bars.keyName(key), keyValue(key)));
  }
  return group;
}
