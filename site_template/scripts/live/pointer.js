/* global Editing, Ticks */
/* exported PointerEditing */

/** Drawing, moving, lengthening and deleting notes with a mouse, a pen or a finger. */
class PointerEditing {
  /** In pixels: how near a press must be to take a note, and how far it may stray and be a tap. */
  static REACH = { mouse: 4, pen: 6, touch: 11 };
  static DOUBLE_PRESS = 400; // milliseconds

  constructor(editor) {
    this.editor = editor;
    this.gesture = this.lastTap = null;
    const { surface } = editor;
    surface.onpointerdown = (event) => this.press(event);
    surface.onpointermove = (event) => (this.isOurs(event) ? this.move(event) : this.hover(event));
    surface.onpointerup = (event) => this.isOurs(event) && this.release(event);
    surface.onpointercancel = (event) => this.isOurs(event) && this.end();
    surface.onclick = () => editor.open(true);
  }

  isOurs(event) {
    return event.pointerId === this.gesture?.pointer;
  }

  /** What lies under the pointer: a time, a tick and a pitch, and the note that it would take. */
  read({ clientX, clientY, pointerType }) {
    const { editor } = this;
    const { bar, box } = editor;
    const corner = editor.surface.getBoundingClientRect();
    const times = Ticks.times(bar.metre);
    const [perPixel, lane] = [times.at(-1) / box.width, box.height / box.rows];
    const time = (clientX - corner.left - box.left) * perPixel;
    const height = box.lowest + box.rows - 0.5 - (clientY - corner.top - box.top) / lane;
    const tick = Math.max(
      0,
      times.slice(0, -1).findLastIndex((start) => start <= time),
    );

    const reach = PointerEditing.REACH[pointerType] ?? PointerEditing.REACH.mouse;
    const under = Editing.noteAt(bar, tick);
    const isNear = under && Math.abs(height - under.pitch) <= Math.max(0.5, reach / lane);
    const note = isNear ? under : undefined;
    const grip = note && Math.min(2 * reach * perPixel, (times[note.end] - times[note.start]) / 3);
    const atEnd = note && time >= times[note.end] - grip;
    return { time, tick, height, note, atEnd, reach };
  }

  hover(event) {
    const { note, atEnd } = this.read(event);
    this.editor.surface.style.cursor = atEnd ? "ew-resize" : note ? "grab" : "";
  }

  press(event) {
    const { editor } = this;
    // Until the editor is open, a finger on the roll scrolls the page, and a tap opens it.
    if (this.gesture || event.button || (event.pointerType === "touch" && !editor.isOpen)) return;
    editor.surface.setPointerCapture(event.pointerId);
    editor.prepare();
    const from = this.read(event);
    const note = from.note ?? this.newNote(from);
    const rest = from.note ? Editing.without(editor.bar, note) : editor.bar;
    const [x, y] = [event.clientX, event.clientY];
    this.gesture = { pointer: event.pointerId, from, x, y, rest, note, shown: null, moved: false };
    this.show(note);
  }

  /** One step long, or as long as the note that it replaces. */
  newNote({ tick, height }) {
    const { bar, stops } = this.editor;
    const start = stops.findLast((stop) => stop <= tick);
    const old = Editing.noteAt(bar, start);
    const end = old?.start === start ? old.end : stops.find((stop) => stop > start);
    return { start, end, pitch: this.editor.within(Math.round(height)) };
  }

  move(event) {
    const { editor, gesture } = this;
    const { from, note } = gesture;
    gesture.moved ||=
      Math.hypot(event.clientX - gesture.x, event.clientY - gesture.y) > from.reach / 2;
    if (!gesture.moved) return;
    const { metre } = editor.bar;
    const [{ time, height }, times] = [this.read(event), Ticks.times(metre)];
    const pitch = editor.within(note.pitch + Math.round(height - from.height));
    // A note's own ticks count as stops, so one that lies off the grid can change pitch and stay.
    const snapped = (own, allowed, wanted = times[own] + time - from.time) =>
      Editing.nearest(metre, [own, ...editor.stops.filter(allowed)], wanted);
    const isLater = (stop) => stop > note.start;
    if (!from.note) {
      const end = time > times[note.end] ? snapped(note.end, isLater, time) : note.end;
      this.show({ ...note, end, pitch });
    } else if (from.atEnd) {
      this.show({ ...note, end: snapped(note.end, isLater) });
    } else {
      const start = snapped(note.start, (stop) => stop < times.length - 1);
      this.show({ ...Editing.startingAt(metre, note, start), pitch });
    }
  }

  /** Always from the bar as it was, so a note dragged through others does them no harm. */
  show(note) {
    const { editor, gesture } = this;
    if (note.pitch !== gesture.shown?.pitch) editor.app.transport.audition(note.pitch);
    gesture.shown = note;
    editor.sketch(Editing.placed(gesture.rest, note));
    editor.point(note.start, note.pitch);
  }

  release({ timeStamp }) {
    const { editor, lastTap } = this;
    const { from, note, moved, rest } = this.gesture;
    const { draft } = editor;
    const tap = from.note && !moved ? { start: note.start, timeStamp } : null;
    const twice =
      tap &&
      tap.start === lastTap?.start &&
      timeStamp - lastTap.timeStamp < PointerEditing.DOUBLE_PRESS;
    this.lastTap = tap;
    this.end();
    editor.change(twice ? rest : draft);
    editor.open(true);
  }

  end() {
    this.gesture = null;
    this.editor.sketch(null);
    this.editor.respond();
  }
}
