import * as Bars from "#music/bars.js";
import * as Ticks from "#music/ticks.js";
import { Canvas } from "#views/canvas.js";

/** @import { Bar, Note } from "#music/bars.js" */
/** @import { Playhead } from "#store.js" */
/** @import { Pen, Size } from "#views/canvas.js" */
/** @import { Square } from "#views/cells.js" */

/**
 * @typedef {{left: number, top: number, width: number, height: number, lowest: number, rows: number}} Box
 * @typedef {[x: number, y: number, width: number, height: number]} Rectangle
 * @typedef {Note & {mark?: string}} Marked
 */

/**
 * A piano roll: time runs to the right, and pitch upwards. Every bar on both pages is drawn here,
 * from the output to the sketch in a pad's cell.
 */
export class Roll {
  /** @type {Record<string, string>} */
  static MARK_COLOURS = { kept: "ink", raised: "teal", lowered: "teal", new: "accent" };
  static BLACK_KEYS = [1, 3, 6, 8, 10];

  /** @param {HTMLCanvasElement} node Its `data-roll` is the name that the playhead knows it by. */
  constructor(node, { lanes = true } = {}) {
    this.lanes = lanes;
    /** @type {number | null} */
    this.playhead = null;
    /** @type {{bar: Bar, against?: Bar, notes: Marked[], lowest: number, rows: number} | null} */
    this.view = null;
    this.canvas = new Canvas(node, (pen, size) => this.paint(pen, size));
  }

  /**
   * The notes of `against` show faintly, and the bar's are marked by how they differ. The roll
   * holds 30 pitches from `lowest`, and more if a note needs them.
   * @param {{bar: Bar, against?: Bar, lowest?: number}} shown
   */
  show({ bar, against, lowest }) {
    const notes = against ? Bars.marked(bar, against) : bar.notes;
    const pitches = [...notes, ...(against?.notes ?? [])].map(({ pitch }) => pitch);
    const [low, high] = [Math.min(...pitches), Math.max(...pitches)];
    lowest ??= Math.min(Math.max(Ticks.LOWEST, high + 1 - Ticks.PITCHES), low);
    const rows = Math.max(lowest + Ticks.PITCHES, high + 1) - Math.min(lowest, low);
    this.view = { bar, against, notes, lowest: Math.min(lowest, low), rows };
    this.canvas.draw();
  }

  /**
   * Put the playhead at a time in the bar, or take it away with null.
   * @param {number | null} time
   */
  playAt(time) {
    if (time === this.playhead) return;
    this.playhead = time;
    this.canvas.draw();
  }

  /** @param {Playhead} at */
  playing(at) {
    this.playAt(at && at.roll === this.canvas.node.dataset.roll ? at.time : null);
  }

  /**
   * Where the notes lie, in CSS pixels, and which pitches that spans.
   * @param {Size} size
   * @returns {Box}
   */
  box({ width, height } = this.canvas) {
    const [left, top, right, bottom] = this.lanes ? [26, 12, 10, 8] : [5, 7, 5, 4];
    const { lowest = Ticks.LOWEST, rows = Ticks.PITCHES } = this.view ?? {};
    return { left, top, width: width - left - right, height: height - top - bottom, lowest, rows };
  }

  /**
   * The roll as it stands, without the playhead, at any size. Resolves to a PNG blob.
   * @param {number} width
   * @param {number} height
   * @param {number} scale
   */
  picture(width, height, scale) {
    const canvas = new OffscreenCanvas(width * scale, height * scale);
    this.canvas.drawWith(canvas, { width, height }, (pen, size) => this.paint(pen, size, null));
    return canvas.convertToBlob();
  }

  /**
   * @param {Pen} pen
   * @param {Size} size
   */
  paint(pen, size, playhead = this.playhead) {
    if (!this.view) return;
    const { theme } = Canvas;
    const { bar, against, notes } = this.view;
    const box = this.box(size);
    const thickness = Math.max(box.height / box.rows, 3);
    const rectangle = (/** @type {Note} */ note) => Roll.rectangle(note, bar, box, thickness);
    pen.fillStyle = theme.panel;
    pen.fillRect(0, 0, size.width, size.height);
    if (this.lanes) Roll.paintLanes(pen, box);
    for (const { time, downbeat } of Bars.beats(bar)) {
      pen.fillStyle = downbeat && time > 0 ? theme.edge : theme.line;
      if (this.lanes || time > 0)
        pen.fillRect(Math.round(Roll.across(time, bar, box)), box.top, 1, box.height);
    }

    pen.strokeStyle = theme.edge;
    pen.setLineDash([3, 2]);
    for (const [x, y, width, height] of against?.notes.map(rectangle) ?? []) {
      pen.strokeRect(x + 1, y + 0.75, width - 2, height - 1.5);
    }
    for (const note of notes) {
      pen.fillStyle = theme[Roll.MARK_COLOURS[note.mark ?? "kept"]];
      const sounding = playhead !== null && note.start <= playhead && playhead < note.end;
      Roll.paintNote(pen, rectangle(note), note.mark, sounding);
    }
    if (playhead === null) return;
    pen.fillStyle = theme["red-dot"];
    pen.fillRect(Roll.across(playhead, bar, box), box.top, 1.5, box.height);
  }

  /**
   * @param {number} time
   * @param {Bar} bar
   * @param {Box} box
   */
  static across(time, bar, box) {
    return box.left + (time / bar.length) * box.width;
  }

  /**
   * @param {number} pitch
   * @param {Box} box
   */
  static middleOf(pitch, { top, height, lowest, rows }) {
    return top + height * (1 - (pitch - lowest + 0.5) / rows);
  }

  /**
   * Where a note is drawn, less a gap that parts it from the next.
   * @param {Note} note
   * @param {Bar} bar
   * @param {Box} box
   * @param {number} thickness
   * @returns {Rectangle}
   */
  static rectangle({ start, end, pitch }, bar, box, thickness, gap = 1) {
    const [from, to] = [Roll.across(start, bar, box), Roll.across(end, bar, box)];
    return [
      from,
      Roll.middleOf(pitch, box) - thickness / 2,
      Math.max(to - from - gap, 0.75),
      thickness,
    ];
  }

  /**
   * @param {Pen} pen
   * @param {Box} box
   */
  static paintLanes(pen, box) {
    const { theme } = Canvas;
    const row = box.height / box.rows;
    Object.assign(pen, { font: `10px ${theme.sans}`, textAlign: "right", textBaseline: "middle" });
    for (let pitch = box.lowest; pitch < box.lowest + box.rows; pitch++) {
      const middle = Roll.middleOf(pitch, box);
      if (pitch % 12 === 0) {
        pen.fillStyle = theme.muted;
        pen.fillText(`C${pitch / 12 - 1}`, box.left - 4, middle);
      } else if (Roll.BLACK_KEYS.includes(pitch % 12)) {
        pen.fillStyle = `${theme.edge}12`;
        pen.fillRect(box.left, middle - row / 2, box.width, row);
      }
    }
  }

  /**
   * Draw a note. A changed one has a sign above it, so that its mark does not depend on colour.
   * @param {Pen} pen
   * @param {Rectangle} rectangle
   * @param {string | undefined} mark
   * @param {boolean} sounding
   */
  static paintNote(pen, [x, y, width, height], mark, sounding) {
    if (sounding) {
      pen.globalAlpha = 0.3;
      pen.fillRect(x - 3, y - 3, width + 6, height + 6);
      pen.globalAlpha = 1;
    }
    const half = height > 5 ? 3.5 : 2.5;
    const [middle, foot] = [x + width / 2, y - 2];
    pen.beginPath();
    pen.roundRect(x, y, width, height, Math.min(3, height / 3));
    if (mark === "new") {
      pen.rect(middle - half, foot - half - 0.75, 2 * half, 1.5);
      pen.rect(middle - 0.75, foot - 2 * half, 1.5, 2 * half);
    } else if (mark === "raised" || mark === "lowered") {
      const [base, tip] = mark === "raised" ? [foot, foot - 1.3 * half] : [foot - 1.3 * half, foot];
      pen.moveTo(middle - half, base);
      pen.lineTo(middle + half, base);
      pen.lineTo(middle, tip);
    }
    pen.fill();
  }

  /**
   * Draw only a bar's notes, in the pen's colour, centred in a small square.
   * @param {Pen} pen
   * @param {Bar} bar
   * @param {Square} square
   */
  static sketch(pen, bar, { left, top, size }) {
    const pitches = bar.notes.map((note) => note.pitch);
    const [low, high] = [Math.min(...pitches), Math.max(...pitches)];
    const rows = Math.max(Ticks.PITCHES, high - low + 1);
    const [width, height, lowest] = [0.7 * size, 0.8 * size, (low + high + 1 - rows) / 2];
    const box = { left: left + 0.15 * size, top: top + 0.1 * size, width, height, lowest, rows };
    for (const note of bar.notes) pen.fillRect(...Roll.rectangle(note, bar, box, size / 17, 0));
  }
}
