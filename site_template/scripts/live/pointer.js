import * as Drawing from "#document/drawing.js";
import { last } from "#helpers.js";

/** @import { Tune } from "#document/tune.js" */
/** @import { EditorView } from "#live/editor.js" */
/** @import { Note } from "#music/bars.js" */
/** @import { TickBar } from "#music/ticks.js" */

/**
 * In pixels: how near a press must be to take a note, and how far it may stray and be a tap.
 * @type {Record<string, number>}
 */
const REACH = { mouse: 4, pen: 6, touch: 11 };
const DOUBLE_PRESS = 400; // Milliseconds.

/**
 * @typedef {object} Gesture
 * @property {PointerEvent} press
 * @property {ReturnType<PointerEditing["read"]>} from
 * @property {TickBar} rest The bar without the note that is in hand.
 * @property {Note} note
 * @property {number} [pitch] The one that was last sounded.
 * @property {boolean} moved
 */

/**
 * Drawing, moving, lengthening and deleting notes with a mouse, a pen or a finger.
 *
 * A finger that sets off up or down scrolls the page, and the browser then cancels its gesture. Two
 * quick taps are how people zoom, so together they change nothing.
 */
export class PointerEditing {
  /** @type {Gesture | null} */
  gesture = null;
  /** @type {{event: PointerEvent, start?: number, tune: Tune} | null} With the tune before it. */
  lastTap = null;
  opening = 0;

  /** @param {EditorView} editor */
  constructor(editor) {
    this.editor = editor;
    const { surface } = editor;
    surface.onpointerdown = (event) => this.press(event);
    surface.onpointermove = (event) => (this.isOurs(event) ? this.move(event) : this.hover(event));
    surface.onpointerup = (event) => this.isOurs(event) && this.release(event);
    surface.onpointercancel = (event) => this.isOurs(event) && this.end();
    // Opening moves things on a phone, so it waits for any second tap.
    surface.onclick = () => {
      if (!editor.isOpen) this.opening = window.setTimeout(() => editor.open(true), DOUBLE_PRESS);
    };
  }

  /** @param {PointerEvent} event */
  isOurs(event) {
    return event.pointerId === this.gesture?.press.pointerId;
  }

  /**
   * What lies under the pointer: a time, a tick and a pitch, and the note that it would take.
   * @param {PointerEvent} event
   */
  read({ clientX, clientY, pointerType }) {
    const { bar, box, times, surface } = this.editor;
    const corner = surface.getBoundingClientRect();
    const [perPixel, lane] = [last(times) / box.width, box.height / box.rows];
    const time = (clientX - corner.left - box.left) * perPixel;
    const height = box.lowest + box.rows - 0.5 - (clientY - corner.top - box.top) / lane;
    const tick = Math.max(
      0,
      times.slice(0, -1).findLastIndex((start) => start <= time),
    );

    const reach = REACH[pointerType] ?? REACH.mouse;
    const under = Drawing.noteAt(bar, tick);
    const isNear = under && Math.abs(height - under.pitch) <= Math.max(0.5, reach / lane);
    const note = isNear ? under : undefined;
    const grip = (/** @type {Note} */ note) =>
      Math.min(2 * reach * perPixel, (times[note.end] - times[note.start]) / 3);
    const atEnd = note && time >= times[note.end] - grip(note);
    return { time, tick, height, note, atEnd, reach };
  }

  /** @param {PointerEvent} event */
  hover(event) {
    const { note, atEnd } = this.read(event);
    this.editor.surface.style.cursor = atEnd ? "ew-resize" : note ? "grab" : "";
  }

  /** @param {PointerEvent} event */
  press(event) {
    const { editor } = this;
    const isFinger = event.pointerType === "touch";
    clearTimeout(this.opening);
    if (this.gesture || event.button || (isFinger && !editor.isOpen)) return;
    editor.surface.setPointerCapture(event.pointerId);
    editor.prepare();
    const from = this.read(event);
    const note = from.note ?? this.newNote(from.tick, from.height);
    const rest = from.note ? Drawing.without(editor.bar, note) : editor.bar;
    this.gesture = { press: event, from, rest, note, moved: false };
    if (!isFinger) this.show(this.gesture, note);
  }

  /**
   * The note that a press adds: one step long, or as long as the note that it replaces.
   * @param {number} tick
   * @param {number} height
   */
  newNote(tick, height) {
    const { bar, stops } = this.editor;
    const at = stops.findLastIndex((stop) => stop <= tick);
    const [start, old] = [stops[at], Drawing.noteAt(bar, stops[at])];
    const end = old?.start === start ? old.end : stops[at + 1];
    return { start, end, pitch: this.editor.within(Math.round(height)) };
  }

  /** @param {PointerEvent} event */
  move(event) {
    const { editor, gesture } = this;
    if (!gesture) return;
    const { from, note, press } = gesture;
    const [across, down] = [event.clientX - press.clientX, event.clientY - press.clientY];
    const travel =
      press.pointerType === "touch" ? Math.abs(across) - Math.abs(down) : Math.hypot(across, down);
    gesture.moved ||= travel > from.reach / 2;
    if (!gesture.moved) return;
    const [{ time, height }, { times }] = [this.read(event), editor];
    const pitch = editor.within(note.pitch + Math.round(height - from.height));
    // A note's own ticks count as stops, so one that lies off the grid can change pitch and stay.
    /** @type {(own: number, allowed: (stop: number) => boolean, wanted?: number) => number} */
    const snapped = (own, allowed, wanted = times[own] + time - from.time) =>
      Drawing.nearest(times, [own, ...editor.stops.filter(allowed)], wanted);
    const isLater = (/** @type {number} */ stop) => stop > note.start;
    if (!from.note) {
      const end = time > times[note.end] ? snapped(note.end, isLater, time) : note.end;
      this.show(gesture, { ...note, end, pitch });
    } else if (from.atEnd) {
      this.show(gesture, { ...note, end: snapped(note.end, isLater) });
    } else {
      const start = snapped(note.start, (stop) => stop < times.length - 1);
      this.show(gesture, { ...Drawing.startingAt(times, note, start), pitch });
    }
  }

  /**
   * Show the note in hand, on the bar as it was, so that dragging it through others spares them.
   * @param {Gesture} gesture
   * @param {Note} note
   */
  show(gesture, note) {
    const { editor } = this;
    if (note.pitch !== gesture.pitch) editor.audition(note.pitch);
    gesture.pitch = note.pitch;
    editor.sketch(Drawing.placed(gesture.rest, note));
    editor.point(note.start, note.pitch);
  }

  /** @param {PointerEvent} event */
  release(event) {
    const { editor, gesture, lastTap } = this;
    if (!gesture) return;
    const { tune } = editor.now;
    const { from, note, moved, rest, press } = gesture;
    const isNear = (/** @type {PointerEvent} */ other) =>
      Math.hypot(event.clientX - other.clientX, event.clientY - other.clientY) < 2 * from.reach;
    const twice =
      !moved &&
      lastTap &&
      event.timeStamp - lastTap.event.timeStamp < DOUBLE_PRESS &&
      isNear(lastTap.event);
    const isFinger = event.pointerType === "touch";
    this.lastTap = moved ? null : { event, start: from.note?.start, tune };
    if (isFinger && !moved) {
      if (twice && lastTap.tune !== tune) editor.actions.undo();
      if (twice || !isNear(press)) {
        this.lastTap = { event, tune: editor.now.tune };
        return this.end();
      }
      this.show(gesture, note);
    }
    const { draft } = editor;
    this.end();
    const isDeleted = twice && from.note && lastTap.start === note.start;
    editor.change(isDeleted ? rest : (draft ?? editor.bar));
    editor.open(true);
  }

  end() {
    this.gesture = null;
    this.editor.sketch(null);
    this.editor.showTools();
  }
}
