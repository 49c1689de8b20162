/** A piece as a standard MIDI file: the melody first, with its metres and keys, then the rest. */

import { last } from "#helpers.js";
import * as Bars from "#music/bars.js";
import * as Metres from "#music/metres.js";

/** @import { Piece, Voicing } from "#audio/piece.js" */
/** @import { Bar } from "#music/bars.js" */

/**
 * @typedef {object} MidiConventions Those of `generator/formats/midi/writer.py`.
 * @property {number} melodyVelocity
 * @property {number} backingVelocity
 * @property {number[]} backingChannels
 * @property {string[]} minorModes
 *
 * @typedef {{time: number, bytes: number[]}} MidiEvent
 */

const [TEXT, NAME, END, TEMPO, METRE, KEY] = [0x01, 0x03, 0x2f, 0x51, 0x58, 0x59];
const [NOTE_OFF, NOTE_ON, PROGRAM] = [0x80, 0x90, 0xc0];
const { QUARTER } = Metres;

/** @param {string} text */
const utf8 = (text) => [...new TextEncoder().encode(text)];
/**
 * @param {number} value
 * @param {number} length
 */
const bigEndian = (value, length) =>
  Array.from({ length }, (_, index) => (value >> (8 * (length - 1 - index))) & 0xff);
/**
 * @param {string} name
 * @param {number[]} bytes
 */
const chunk = (name, bytes) => utf8(name).concat(bigEndian(bytes.length, 4), bytes);
/** @type {(time: number, kind: number, bytes: number[]) => MidiEvent} */
const meta = (time, kind, bytes) => ({
  time,
  bytes: [0xff, kind, ...variableLength(bytes.length), ...bytes],
});

/** @param {number} value */
function variableLength(value) {
  const bytes = [value & 0x7f];
  for (let rest = value >> 7; rest; rest >>= 7) bytes.unshift(0x80 | (rest & 0x7f));
  return bytes;
}

/**
 * The bytes of a bar's time signature. A short or long bar gets one that has its length.
 * @param {string} metre
 * @param {number} length
 */
function timeSignature(metre, length) {
  let [upper, lower] = Metres.numbers(metre);
  if (length !== Metres.length(metre)) {
    while (lower < 64 && (length * lower) % (4 * QUARTER)) lower *= 2;
    upper = Math.min(Math.max(Math.round((length * lower) / (4 * QUARTER)), 1), 255);
  }
  const click = (24 * Metres.beats(`${upper}/${lower}`)[0]) / QUARTER;
  return [upper, Math.log2(lower), Math.min(Math.ceil(click), 255), 8];
}

/**
 * The bars of a piece as they are counted. Parts that a repeat sign cut short are joined up.
 * @param {Piece} piece
 */
function counted(piece) {
  /** @type {(Bar & {start: number})[]} */
  const bars = [];
  for (const { bar, measure, from, to, start } of piece.parts) {
    let line = 0;
    for (const whole of measure.lengths) {
      const [first, end] = [Math.max(line, from), Math.min(line + whole, to)];
      const [before, length] = [bars.at(-1), end - first];
      if (length > 0 && first > line && before && before.length + length === whole)
        before.length = whole;
      else if (length > 0) bars.push({ ...bar, length, start: start + first - from });
      line += whole;
    }
  }
  return bars;
}

/**
 * The events for each change of metre or key, with text for a mode or a pick-up, as Python writes.
 * @type {(bars: ReturnType<typeof counted>, minorModes: string[]) => MidiEvent[]}
 */
function signatures(bars, minorModes) {
  const said = new Map();
  const ifNew = (
    /** @type {number} */ time,
    /** @type {number} */ kind,
    /** @type {number[]} */ bytes,
  ) => {
    if (String(bytes) === said.get(kind)) return [];
    said.set(kind, String(bytes));
    return [meta(time, kind, bytes)];
  };
  return bars.flatMap((bar, index) => {
    const { start, metre, key, pickup } = bar;
    // A short last bar keeps its metre: the end of the track cuts it.
    const least = index === bars.length - 1 ? Metres.length(metre) : 0;
    const events = ifNew(start, METRE, timeSignature(metre, Math.max(bar.length, least)));
    if (!key) return events;
    const keyName = Bars.keyName(key).replace("♯", "#").replace("♭", "b");
    const label = utf8(`${pickup ? "Pick-up" : "Bar"} in ${metre}, ${keyName}`);
    if (events.length > 0) said.delete(TEXT);
    events.push(...ifNew(start, KEY, [key.fifths & 0xff, Number(minorModes.includes(key.mode))]));
    return [...events, ...ifNew(start, TEXT, label)];
  });
}

/**
 * @param {Omit<Voicing, "drums">} track
 * @param {number} channel
 * @param {number} velocity
 * @param {number} opening
 */
function noteEvents({ name, program, notes }, channel, velocity, opening) {
  return [
    meta(opening, NAME, utf8(name)),
    { time: opening, bytes: [PROGRAM | channel, program] },
    // The sort is stable, so a note ends before the next of its pitch begins.
    ...notes.map(({ end, pitch }) => ({ time: end, bytes: [NOTE_OFF | channel, pitch, 0] })),
    ...notes.map(({ start, pitch }) => ({
      time: start,
      bytes: [NOTE_ON | channel, pitch, velocity],
    })),
  ];
}

/** @type {(piece: Piece, settings: {title: string, tempo: number, program: number}, conventions: MidiConventions) => Uint8Array<ArrayBuffer>} */
export function write(piece, { title, tempo, program }, conventions) {
  const { melodyVelocity, backingVelocity, backingChannels, minorModes } = conventions;
  // An opening pick-up is filled out to a whole bar.
  const bars = counted(piece);
  const padding = bars[0].pickup ? Math.max(0, Metres.length(bars[0].metre) - bars[0].length) : 0;
  bars[0] = { ...bars[0], start: -padding, length: bars[0].length + padding };
  const spare =
    backingChannels.find((channel) => piece.tracks.every((track) => track.channel !== channel)) ??
    last(backingChannels);
  const tempos = piece.clock
    .filter(({ pulse }, index) => pulse !== piece.clock[index - 1]?.pulse)
    .map(({ start, pulse }, index) => {
      const microseconds = Math.min(Math.round((60e6 * QUARTER) / pulse / tempo), 0xffffff);
      return meta(index > 0 ? start : -padding, TEMPO, bigEndian(microseconds, 3));
    });
  const swings = piece.parts.some(({ measure }) => measure.swing);
  const feel = swings ? [meta(-padding, TEXT, utf8("Swing"))] : [];
  const tracks = [
    [meta(-padding, NAME, utf8(title)), ...tempos, ...feel, ...signatures(bars, minorModes)],
    noteEvents({ name: "Melody", program, notes: piece.melody }, 0, melodyVelocity, -padding),
    ...piece.tracks.map((track) =>
      noteEvents(track, track.channel ?? spare, backingVelocity, -padding),
    ),
  ].map((events) => [...events, meta(piece.length, END, [])].sort((a, b) => a.time - b.time));

  // The usual resolution, unless some time needs a finer one.
  const fits = (/** @type {number} */ parts) =>
    tracks.every((events) => events.every(({ time }) => time % parts === 0));
  const parts = [QUARTER / 480, QUARTER / 960].find(fits) ?? 1;
  const encoded = (/** @type {MidiEvent[]} */ events) =>
    events.flatMap(({ time, bytes }, index) => [
      ...variableLength((time - (events[index - 1]?.time ?? -padding)) / parts),
      ...bytes,
    ]);
  const header = [1, tracks.length, QUARTER / parts].flatMap((value) => bigEndian(value, 2));
  return new Uint8Array(
    [chunk("MThd", header), ...tracks.map((events) => chunk("MTrk", encoded(events)))].flat(),
  );
}
