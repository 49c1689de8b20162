/* global Editing, Ticks, find */
/* exported KeyboardEditing */

/** The editor's keys. `live/editor.html` lists them for the visitor. */
class KeyboardEditing {
  constructor(editor) {
    this.editor = editor;
    const { surface } = editor;
    surface.onfocus = () => editor.drawCursor();
    surface.onkeydown = (event) => this.run(event, this.actionFor(event));
    find("#editor-tools").onkeydown = (event) => this.run(event, this.historyFor(event));
  }

  run(event, action) {
    if (!action) return;
    event.preventDefault();
    this.editor.open(true);
    action();
    this.editor.announce();
  }

  historyFor({ key, ctrlKey, metaKey, shiftKey }) {
    const { editor } = this;
    const [undo, redo] = [() => editor.undo(), () => editor.redo()];
    return (ctrlKey || metaKey) && { z: shiftKey ? redo : undo, y: redo }[key.toLowerCase()];
  }

  actionFor(event) {
    if (event.altKey) return null;
    const sideways = (by) => {
      if (event.shiftKey) return () => this.lengthen(by);
      return event.ctrlKey || event.metaKey ? () => this.shift(by) : () => this.step(by);
    };
    const actions = {
      ArrowLeft: sideways(-1),
      ArrowRight: sideways(1),
      ArrowUp: () => this.raise(1),
      ArrowDown: () => this.raise(-1),
      Enter: () => this.add(),
      Delete: () => this.editor.remove(),
      Backspace: () => this.editor.remove(),
    };
    return actions[event.key] ?? this.historyFor(event);
  }

  /** Of some ticks in order, the next one to the right (1) or left (-1), if there is one. */
  static next(ticks, from, by) {
    return by > 0 ? ticks.find((tick) => tick > from) : ticks.findLast((tick) => tick < from);
  }

  /** The cursor visits each note once, and each stop within a rest. */
  step(by) {
    const { editor } = this;
    const { bar, cursor, selected, stops } = editor;
    const isPlace = (tick) =>
      bar.ticks[tick] >= 0 || (bar.ticks[tick] === Ticks.REST && stops.includes(tick));
    const places = [...bar.ticks.keys()].filter(isPlace);
    const tick = KeyboardEditing.next(places, selected?.start ?? cursor.tick, by) ?? cursor.tick;
    const note = Editing.noteAt(bar, tick);
    editor.point(tick, note?.pitch ?? selected?.pitch ?? cursor.pitch);
    if (note) editor.app.transport.audition(note.pitch);
  }

  add() {
    const { cursor, selected, stops } = this.editor;
    const end = KeyboardEditing.next(stops, cursor.tick, 1);
    this.put(selected ?? { start: cursor.tick, end, pitch: this.editor.within(cursor.pitch) });
  }

  raise(by) {
    const { editor } = this;
    const { cursor, selected } = editor;
    const pitch = editor.within((selected ?? cursor).pitch + by);
    if (selected) return this.put({ ...selected, pitch });
    editor.point(cursor.tick, pitch);
    editor.app.transport.audition(pitch);
  }

  lengthen(by) {
    const { selected, stops } = this.editor;
    const end = selected && KeyboardEditing.next(stops, selected.end, by);
    if (end > selected?.start) this.put({ ...selected, end });
  }

  shift(by) {
    const { bar, selected, stops } = this.editor;
    const start = selected && KeyboardEditing.next(stops.slice(0, -1), selected.start, by);
    if (start !== undefined) this.put(Editing.startingAt(bar.metre, selected, start));
  }

  /** Put a note in place of the selected one, if any, and sound it. */
  put(note) {
    const { editor } = this;
    const { bar, selected } = editor;
    editor.change(Editing.placed(selected ? Editing.without(bar, selected) : bar, note));
    editor.point(note.start, note.pitch);
    editor.app.transport.audition(note.pitch);
  }
}
