import * as Drawing from "#document/drawing.js";
import * as Ticks from "#music/ticks.js";

/** @import { EditorView } from "#live/editor.js" */
/** @import { Note } from "#music/bars.js" */

/** The editor's keys. `live/editor.html` lists them for the visitor. */
export class KeyboardEditing {
  /** @param {EditorView} editor */
  constructor(editor) {
    this.editor = editor;
    const { surface } = editor;
    surface.onfocus = () => editor.drawCursor();
    surface.onkeydown = (event) => this.run(event, this.actionFor(event));
  }

  /**
   * @param {KeyboardEvent} event
   * @param {(() => void) | null | undefined} action
   */
  run(event, action) {
    if (!action) return;
    event.preventDefault();
    this.editor.open(true);
    action();
    this.editor.announce();
  }

  /** @param {KeyboardEvent} event */
  actionFor(event) {
    if (event.altKey) return null;
    const sideways = (/** @type {number} */ by) => {
      if (event.shiftKey) return () => this.lengthen(by);
      return event.ctrlKey || event.metaKey ? () => this.shift(by) : () => this.step(by);
    };
    /** @type {Record<string, () => void>} */
    const actions = {
      ArrowLeft: sideways(-1),
      ArrowRight: sideways(1),
      ArrowUp: () => this.raise(1),
      ArrowDown: () => this.raise(-1),
      Enter: () => this.add(),
      Delete: () => this.editor.remove(),
      Backspace: () => this.editor.remove(),
    };
    return actions[event.key];
  }

  /**
   * The first of `ticks` to the right (1) or left (-1) of `from`, if there is one.
   * @param {number[]} ticks
   * @param {number} from
   * @param {number} by
   */
  static next(ticks, from, by) {
    return by > 0 ? ticks.find((tick) => tick > from) : ticks.findLast((tick) => tick < from);
  }

  /**
   * Move the cursor right (1) or left (-1). It visits each note once, and each stop in a rest.
   * @param {number} by
   */
  step(by) {
    const { editor } = this;
    const { bar, cursor, selected, stops } = editor;
    const isPlace = (/** @type {number} */ tick) =>
      bar.ticks[tick] >= 0 || (bar.ticks[tick] === Ticks.REST && stops.slice(0, -1).includes(tick));
    const places = [...bar.ticks.keys()].filter(isPlace);
    const tick = KeyboardEditing.next(places, selected?.start ?? cursor.tick, by) ?? cursor.tick;
    const note = Drawing.noteAt(bar, tick);
    editor.point(tick, note?.pitch ?? selected?.pitch ?? cursor.pitch);
    if (note) editor.audition(note.pitch);
  }

  add() {
    const { cursor, selected, stops } = this.editor;
    const end = KeyboardEditing.next(stops, cursor.tick, 1) ?? cursor.tick + 1;
    this.put(selected ?? { start: cursor.tick, end, pitch: this.editor.within(cursor.pitch) });
  }

  /** @param {number} by */
  raise(by) {
    const { editor } = this;
    const { cursor, selected } = editor;
    const pitch = editor.within((selected ?? cursor).pitch + by);
    if (selected) return this.put({ ...selected, pitch });
    editor.point(cursor.tick, pitch);
    editor.audition(pitch);
  }

  /** @param {number} by */
  lengthen(by) {
    const { selected, stops } = this.editor;
    const end = selected && KeyboardEditing.next(stops, selected.end, by);
    if (selected && end && end > selected.start) this.put({ ...selected, end });
  }

  /** @param {number} by */
  shift(by) {
    const { times, selected, stops } = this.editor;
    const start = selected && KeyboardEditing.next(stops.slice(0, -1), selected.start, by);
    if (selected && start !== undefined) this.put(Drawing.startingAt(times, selected, start));
  }

  /**
   * Put a note in place of the selected one, if any, and sound it.
   * @param {Note} note
   */
  put(note) {
    const { editor } = this;
    const { bar, selected } = editor;
    editor.change(Drawing.placed(selected ? Drawing.without(bar, selected) : bar, note));
    editor.point(note.start, note.pitch);
    editor.audition(note.pitch);
  }
}
