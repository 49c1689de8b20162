import * as Tunes from "#document/tune.js";
import { clamp, last } from "#helpers.js";
import * as Bars from "#music/bars.js";
import * as Metres from "#music/metres.js";
import { QUARTER } from "#music/metres.js";
import * as States from "#state.js";

/** @import { Measure, Track, Tune } from "#document/tune.js" */
/** @import { Bar, Note } from "#music/bars.js" */
/** @import { Snapshot } from "#store.js" */

/**
 * Bars joined end to end, as they are played and saved.
 *
 * @typedef {object} Part A bar to play.
 * @property {Bar} bar
 * @property {Measure} measure The tune's bar that it stands for, with its ties and its chords.
 * @property {string | number} roll Where it shows: a roll's name, or its index in the tune.
 * @property {number} [from] A repeat sign may fall inside a bar, so only some of it may be played.
 * @property {number} [to]
 *
 * @typedef {Required<Part> & {start: number}} Placed
 * @typedef {{start: number, beat: number, pulse: number, part: Placed}} Stretch Of one part, at one
 *   speed. `beat` is its start in beats of the tempo.
 * @typedef {{name: string, program: number, drums: boolean, channel?: number, notes: Note[]}} Voicing
 *
 * @typedef {object} Piece
 * @property {Placed[]} parts
 * @property {Stretch[]} clock
 * @property {number} length
 * @property {Note[]} melody
 * @property {Voicing[]} tracks
 * @property {number} beats Its length in beats of the tempo.
 * @property {Event[]} events Every note, timed in those beats.
 *
 * @typedef {Note & {voice: string}} Event
 */

/**
 * A tune's bars in the order of its form, and then any loose ones.
 * @param {Tune} tune
 * @returns {Part[]}
 */
export function played(tune) {
  const parts = tune.bars
    .map((measure, roll) => ({ bar: Tunes.heard(measure), measure, roll }))
    .filter(({ measure }) => Tunes.isPlayed(measure));
  if (!tune.form) return parts;
  const placed = parts.filter(({ measure }) => !Tunes.isLoose(measure));
  const inForm = tune.form.flatMap(([start, end]) =>
    placed.flatMap((part) => {
      const [from, to] = [start, end].map((time) =>
        clamp(time - Number(part.measure.start), 0, part.bar.length),
      );
      return from < to ? [{ ...part, from, to }] : [];
    }),
  );
  return [...inForm, ...parts.filter(({ measure }) => Tunes.isLoose(measure))];
}

/**
 * What a play button plays.
 * @param {Snapshot} now
 * @param {string} hear
 * @returns {Part[]}
 */
export function toHear({ site, tune, state, measure, input, output, compared }, hear = state.hear) {
  const tried = (/** @type {Part} */ part) =>
    state.trying && part.roll === state.bar ? { ...part, bar: output } : part;
  const inARow = (/** @type {number[]} */ indexes) =>
    indexes
      .filter(
        (index) => index === state.bar || (tune.bars[index] && Tunes.isPlayed(tune.bars[index])),
      )
      .map((roll) => tried({ bar: Tunes.heard(tune.bars[roll]), measure: tune.bars[roll], roll }));
  if (hear === "phrase") return played(tune).map(tried);
  if (hear === "loop") return inARow(States.chosenBars(state));
  if (hear === "inPlace") return inARow([state.bar - 1, state.bar, state.bar + 1]);
  if (hear === "compared") {
    const model = state.playing?.model ?? -1;
    const grid = compared[model]?.grid;
    return grid
      ? [{ roll: `model-${site.models[model].name}`, bar: grid.bar(grid.row(state.at)), measure }]
      : [];
  }
  const both = [
    { roll: "input", bar: input, measure },
    { roll: "output", bar: output, measure },
  ];
  return both.filter(({ roll }) => hear === roll || hear === "turns");
}

/** @type {(start: number, downbeat: boolean) => Event} */
const click = (start, downbeat) => ({
  start,
  end: start,
  pitch: downbeat ? 93 : 86,
  voice: "click",
});

/**
 * The piece with a click on each beat.
 * @param {Piece} piece
 */
export function withClicks(piece) {
  const clicks = piece.parts.flatMap(({ bar, start }) =>
    Bars.beats(bar).map(({ time, downbeat }) => click(beatAt(piece.clock, start + time), downbeat)),
  );
  return { ...piece, events: [...piece.events, ...clicks] };
}

/**
 * A bar of clicks to come before a piece. Their times are negative.
 * @param {Piece} piece
 */
export function countIn({ parts: [{ bar }], clock: [{ pulse }] }) {
  const length = Metres.length(bar.metre);
  const beats = Bars.beats({ ...bar, length, pickup: false });
  return beats.map(({ time, downbeat }) => click((time - length) / pulse, downbeat));
}

/**
 * The notes that sound between two times, cut to those, and moved so that `from` is at `start`.
 * @type {(notes: Note[], from: number, to: number, start: number) => Note[]}
 */
const cut = (notes, from, to, start) =>
  notes
    .filter((note) => note.start < to && note.end > from)
    .map((note) => ({
      start: Math.max(note.start, from) - from + start,
      end: Math.min(note.end, to) - from + start,
      pitch: note.pitch,
    }));

/**
 * Whether a part carries straight on from the one before, as the tune was written.
 * @type {(before: Placed | undefined, part: Placed) => boolean}
 */
const carriesOn = (before, part) =>
  part.from === 0 &&
  before?.to === before?.bar.length &&
  Tunes.follows(before?.measure, part.measure);

/**
 * A tie survives if the notes on both sides of the bar line keep its pitch and still meet.
 * @type {(before: Note | undefined, after: Note | undefined, part: Placed) => boolean}
 */
const isTied = (before, after, { start, measure }) =>
  before?.end === start &&
  after?.start === start &&
  before.pitch === after.pitch &&
  (measure.edit?.tiedIn || (measure.tiedIn && after.pitch === measure.read.notes[0]?.pitch));

/**
 * Bars joined end to end, with their ties, chords, other parts and swing.
 * @param {Part[]} list
 * @param {Track[] | null} backing Of the whole tune. With null, the chords are silent too.
 * @returns {Piece}
 */
export function join(list, backing = null) {
  /** @type {[Placed[], Note[], Note[], {from: number, to: number, start: number}[]]} */
  const [parts, melody, chords, runs] = [[], [], [], []];
  let start = 0;
  for (const { bar, measure, roll, from = 0, to = bar.length } of list) {
    const part = { bar, measure, roll, from, to, start };
    const notes = cut(bar.notes, from, to, start);
    const joined = carriesOn(parts.at(-1), part);
    if (joined && isTied(melody.at(-1), notes[0], part))
      last(melody).end = notes.splice(0, 1)[0].end;
    melody.push(...notes);
    const struck = measure.chords.flatMap((chord) =>
      chord.pitches.map((pitch) => ({ ...chord, pitch })),
    );
    chords.push(...cut(struck, from, to, start));
    if (joined) last(runs).to += to;
    else if (measure.start !== null)
      runs.push({ from: measure.start + from, to: measure.start + to, start });
    parts.push(part);
    start += to - from;
  }

  const others = (backing ?? []).map(({ program, drums, channel, notes }, index) => {
    // A stroke that began before a cut is not struck again.
    const all = notes.map(([start, end, pitch]) => ({ start, end, pitch }));
    const from = (/** @type {number} */ time) =>
      drums ? all.filter((note) => note.start >= time) : all;
    const heard = runs.flatMap((run) => cut(from(run.from), run.from, run.to, run.start));
    return { name: `Backing ${index + 1}`, program, drums, channel, notes: heard };
  });
  const clock = clockOf(parts);
  const tracks = [
    ...others,
    { name: "Chords", program: 0, drums: false, notes: backing ? chords : [] },
  ]
    .filter(({ notes }) => notes.length > 0)
    .map((track) => ({ ...track, notes: swung(track.notes, clock) }));
  const inBeats = (/** @type {Note[]} */ notes, /** @type {string} */ voice) =>
    notes.map(({ start, end, pitch }) => ({
      start: beatAt(clock, start),
      end: beatAt(clock, end),
      pitch,
      voice,
    }));
  const line = swung(melody, clock);
  const events = [
    ...inBeats(line, "melody"),
    ...tracks.flatMap(({ notes, drums }) => inBeats(notes, drums ? "drums" : "harmony")),
  ];
  const beats = parts.length > 0 ? beatAt(clock, start) : 0;
  return { parts, clock, length: start, melody: line, tracks, beats, events };
}

/**
 * The stretches of steady tempo, in order.
 * @param {Placed[]} parts
 */
function clockOf(parts) {
  /** @type {Stretch[]} */
  const clock = [];
  for (const part of parts) {
    const { measure, from, to } = part;
    const changes = [[0, measure.pulse], ...(measure.laterPulses ?? [])];
    const inForce = changes.findLastIndex(([time]) => time <= from);
    for (const [time, pulse] of changes.slice(inForce).filter(([time]) => time < to)) {
      const start = part.start + Math.max(time - from, 0);
      clock.push({ start, beat: clock.length > 0 ? beatAt(clock, start) : 0, pulse, part });
    }
  }
  return clock;
}

/** @type {(clock: Stretch[], time: number) => Stretch} */
function stretchAt(clock, time) {
  let [low, high] = [0, clock.length - 1];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    [low, high] = clock[middle].start <= time ? [middle, high] : [low, middle - 1];
  }
  return clock[low];
}

/** @type {(clock: Stretch[], time: number) => number} */
function beatAt(clock, time) {
  const { start, beat, pulse } = stretchAt(clock, time);
  return beat + (time - start) / pulse;
}

/**
 * The notes with swing, in the beats that Python marked and that hold nothing finer than eighths.
 * @type {(notes: Note[], clock: Stretch[]) => Note[]}
 */
function swung(notes, clock) {
  if (!clock.some(({ part }) => part.measure.swing)) return notes;
  const inside = notes
    .flatMap(({ start, end }) => [start, end])
    .flatMap((time) => {
      const { measure, start, from } = stretchAt(clock, time).part;
      const { beats = [], late = 0 } = measure.swing ?? {};
      return beats
        .map((beat) => ({ time, beat: beat - from + start, late }))
        .filter(({ beat }) => beat < time && time < beat + QUARTER);
    });
  const finer = new Set(
    inside.flatMap(({ time, beat }) => (time - beat === QUARTER / 2 ? [] : beat)),
  );
  const moved = new Map(
    inside
      .filter(({ beat }) => !finer.has(beat))
      .map(({ time, beat, late }) => [time, beat + late]),
  );
  const played = (/** @type {number} */ time) => moved.get(time) ?? time;
  return notes.map(({ start, end, pitch }) => ({ start: played(start), end: played(end), pitch }));
}

/**
 * The roll that shows a beat of a piece, and the time in its bar.
 * @param {Piece} piece
 * @param {number} now
 */
export function placeOf({ clock }, now) {
  const { start, beat, pulse, part } = clock.findLast((each) => each.beat <= now) ?? clock[0];
  return { roll: part.roll, time: part.from + start - part.start + (now - beat) * pulse };
}

/**
 * The piece of one bar that belongs to no tune.
 * @param {Bar} bar
 */
export const of = (bar) => join([{ bar, measure: Tunes.loose(bar), roll: "" }]);
