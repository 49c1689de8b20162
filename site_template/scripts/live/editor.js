/* global Bars, Editing, KeyboardEditing, Metres, PointerEditing, Roll, State, Ticks, element, find,
   setFlag, setText */
/* exported EditorView */

/**
 * The note editor on the input's roll: its tools, its cursor, and its own undo.
 *
 * The cursor is `{tick, pitch}`. The note that sounds at its tick is the selected one.
 */
class EditorView {
  constructor(app) {
    this.app = app;
    this.surface = find("#editor-surface");
    this.cursor = { tick: 0, pitch: 67 };
    /** The bar under the hand, until the gesture ends. */
    this.draft = null;
    /** The `{input, at}` that Undo and Redo would bring back. */
    [this.past, this.future] = [[], []];

    const names = ["edit", "adopt", "starter", "metre", "key", "division"];
    const tools = Object.fromEntries(names.map((name) => [name, find(`#${name}`)]));
    this.tools = {
      ...tools,
      undo: find("#undo-edit"),
      redo: find("#redo-edit"),
      remove: find("#delete-note"),
    };
    tools.key.append(...Object.keys(Bars.MODES).sort(EditorView.usualFirst).map(EditorView.keysOf));
    this.listen(this.tools);
    new PointerEditing(this);
    new KeyboardEditing(this);
    new ResizeObserver(() => this.drawCursor()).observe(this.surface);
  }

  static usualFirst(a, b) {
    const rank = (mode) => ["dorian", "mixolydian", "minor", "major"].indexOf(mode);
    return rank(b) - rank(a);
  }

  static keysOf(mode) {
    const group = element("optgroup", { label: mode });
    for (let fifths = -7; fifths <= 7; fifths++) {
      const key = { fifths, mode };
      group.append(new Option(Bars.keyName(key), EditorView.keyValue(key)));
    }
    return group;
  }

  static keyValue(key) {
    return key ? `${key.fifths} ${key.mode}` : "";
  }

  listen({ edit, adopt, starter, metre, key, division, undo, redo, remove }) {
    edit.onclick = () => {
      this.open(!this.isOpen);
      undo.scrollIntoView({ block: "nearest" });
    };
    adopt.onclick = () => this.change(this.app.outputTicks, null);
    metre.onchange = () => this.change(Editing.inMetre(this.bar, metre.value));
    key.onchange = () => {
      const [fifths, mode] = key.value.split(" ");
      this.change({ ...this.bar, key: mode ? { fifths: Number(fifths), mode } : null });
    };
    starter.onchange = () => {
      const empty = { ...this.bar, ticks: Ticks.fromNotes([], this.bar.metre) };
      const bars = { ...this.app.site.live.starters.map(({ bar }) => bar), own: null, empty };
      const { value } = starter;
      this.change(bars[value], null);
      starter.value = value;
    };
    division.onchange = () => this.drawCursor();
    undo.onclick = () => this.undo();
    redo.onclick = () => this.redo();
    remove.onclick = () => this.remove();
  }

  get isOpen() {
    return !find("#editor-tools").hidden;
  }

  /** A bar of the tune that no model takes has no ticks, so editing starts from an empty one. */
  get bar() {
    const [metre] = this.app.site.live.metres;
    return this.draft ?? this.app.input ?? { ticks: Ticks.fromNotes([], metre), metre, key: null };
  }

  get stops() {
    return Editing.stops(this.bar.metre, this.tools.division.value);
  }

  get selected() {
    return Editing.noteAt(this.bar, this.cursor.tick);
  }

  /** Where the roll draws its notes, within the surface. */
  get box() {
    return this.app.rolls.input.box(this.surface.getBoundingClientRect());
  }

  open(isOpen) {
    find("#editor-tools").hidden = !isOpen;
    find(".stage").classList.toggle("editing", isOpen);
    this.tools.edit.ariaExpanded = isOpen;
    setText(this.tools.edit, isOpen ? "Done" : "Edit");
    this.drawCursor();
    if (isOpen) this.prepare();
  }

  /** Load the model while the visitor draws. A failure is reported when their bar needs it. */
  prepare() {
    this.app.library.decoder.prepare(this.app.wanted.model).catch(() => {});
  }

  /** The nearest pitch that the roll shows. */
  within(pitch) {
    const { lowest, rows } = this.box;
    return Math.min(Math.max(pitch, lowest, 0), lowest + rows - 1, 127);
  }

  point(tick, pitch) {
    this.cursor = { tick, pitch };
    this.respond();
  }

  /** Show a bar without decoding it, or with null show the input again. */
  sketch(draft) {
    const { rolls, inputBar } = this.app;
    this.draft = draft;
    rolls.input.show({ bar: draft ? Bars.fromTicks(draft) : inputBar, lowest: this.box.lowest });
  }

  /** Make a tick bar the input, or with null the tune's own bar. By default the pads stay put. */
  change(input, at = State.position(this.app.wanted)) {
    const spelled = (bar) => bar && `${bar.ticks} ${bar.metre} ${EditorView.keyValue(bar.key)}`;
    const { wanted } = this.app;
    const isSame = spelled(input) === spelled(input ? this.app.input : wanted.input);
    if (isSame && at === State.position(wanted)) return;
    this.future = [];
    this.visit({ input, at }, this.past);
  }

  undo() {
    if (this.past.length) this.visit(this.past.pop(), this.future);
  }

  redo() {
    if (this.future.length) this.visit(this.future.pop(), this.past);
  }

  visit({ input, at }, trail) {
    const { app } = this;
    trail.push({ input: app.wanted.input, at: app.wanted.inputAt });
    this.tools.starter.value = "";
    app.setInput(input, { at });
    app.respond();
  }

  remove() {
    const { selected } = this;
    if (selected) this.change(Editing.without(this.bar, selected));
  }

  /** Tell a screen reader what is at the cursor. */
  announce() {
    const { bar, selected, cursor } = this;
    const times = Ticks.times(bar.metre);
    const [beat] = Metres.beats(bar.metre);
    const beats = (time) => Number((time / beat).toFixed(2));
    const place = `beat ${1 + beats(times[selected?.start ?? cursor.tick])}`;
    const length = selected && beats(times[selected.end] - times[selected.start]);
    const text = selected
      ? `${Bars.pitchName(selected.pitch, bar.key)} on ${place}, length ${length}`
      : `Rest on ${place}. Enter adds ${Bars.pitchName(cursor.pitch, bar.key)}`;
    setText(find("#editor-said"), text);
  }

  respond() {
    const { bar, cursor, tools } = this;
    const shown = [bar.ticks, bar.metre, bar.key, cursor, this.past.length, this.future.length];
    if (this.shown?.every((each, index) => each === shown[index])) return;
    this.shown = shown;
    cursor.tick = Math.min(cursor.tick, bar.ticks.length - 1);
    tools.metre.value = bar.metre;
    tools.key.value = EditorView.keyValue(bar.key);
    const triplets = find("[value=triplets]", tools.division);
    triplets.disabled = !Editing.hasTriplets(bar.metre);
    if (triplets.disabled && triplets.selected) tools.division.value = "eighths";
    setFlag(tools.undo, "disabled", !this.past.length);
    setFlag(tools.redo, "disabled", !this.future.length);
    setFlag(tools.remove, "disabled", !this.selected);
    this.drawCursor();
  }

  render(app) {
    setFlag(this.tools.adopt, "disabled", !app.grid || Bars.same(app.output, app.grid.input));
    this.drawCursor();
  }

  drawCursor() {
    if (!this.app.rolls.input.view) return;
    if (!this.isOpen && document.activeElement !== this.surface) return;
    const { bar, box, cursor, selected } = this;
    const times = Ticks.times(bar.metre);
    const { start, end, pitch } = selected ?? {
      start: cursor.tick,
      end: this.stops.find((stop) => stop > cursor.tick),
      pitch: this.within(cursor.pitch),
    };
    const timed = { start: times[start], end: times[end], pitch };
    const place = Roll.rectangle(timed, { length: times.at(-1) }, box, box.height / box.rows);
    const [left, top, width, height] = place.map((pixels) => `${pixels}px`);
    const node = find("#editor-cursor");
    Object.assign(node.style, { left, top, width, height });
    node.className = selected ? "on-note" : "";
  }
}
