/* global Metres, Ticks */
/* exported Bars */

/**
 * A bar is `{metre, key, length, notes}`, and a note `{start, end, pitch}`, at exact times. It may
 * be shorter than its metre, or a pair of short bars. `pickup` marks one that ends on a bar line.
 */
const Bars = (() => {
  const SHARPS = ["C", "C♯", "D", "D♯", "E", "F", "F♯", "G", "G♯", "A", "A♯", "B"];
  const FLATS = ["C", "D♭", "D", "E♭", "E", "F", "G♭", "G", "A♭", "A", "B♭", "B"];
  /** How many fifths each mode's tonic lies above that of the major key with the same signature. */
  const MODES = {
    lydian: -1,
    major: 0,
    mixolydian: 1,
    dorian: 2,
    minor: 3,
    phrygian: 4,
    locrian: 5,
  };

  /** A tick bar's notes. Those that would sound past `length` are cut. */
  function fromTicks({ ticks, metre, key }, times = Ticks.times(metre), length = times.at(-1)) {
    const notes = Ticks.notes(ticks)
      .filter(({ start }) => times[start] < length)
      .map(({ start, end, pitch }) => ({
        start: times[start],
        end: Math.min(times[end], length),
        pitch,
      }));
    return { metre, key, length, notes };
  }

  /** The tick bar, or null if the grid cannot hold this bar exactly. */
  function toTicks({ metre, key, length, notes }) {
    if (!Ticks.METRES.includes(metre) || length !== Metres.length(metre)) return null;
    const times = Ticks.times(metre);
    const placed = notes.map(({ start, end, pitch }) => ({
      start: times.indexOf(start),
      end: times.indexOf(end),
      pitch,
    }));
    if (placed.some(({ start, end }) => start < 0 || end < 0)) return null;
    return { ticks: Ticks.fromNotes(placed, metre), metre, key };
  }

  const sameNote = (a, b) => a.start === b.start && a.end === b.end && a.pitch === b.pitch;

  const same = (a, b) =>
    a.notes.length === b.notes.length && a.notes.every((note, at) => sameNote(note, b.notes[at]));

  /** The notes of `bar`, each marked by what `source` starts at the same moment. */
  function marked(bar, source) {
    const before = new Map(source.notes.map((note) => [note.start, note.pitch]));
    return bar.notes.map((note) => {
      if (!before.has(note.start)) return { ...note, mark: "new" };
      const shift = note.pitch - before.get(note.start);
      return { ...note, mark: shift === 0 ? "kept" : shift > 0 ? "raised" : "lowered" };
    });
  }

  /** Where each beat starts, as `{time, downbeat}`. */
  function beats({ metre, length, pickup }) {
    const [lengths, whole] = [Metres.beats(metre), Metres.length(metre)];
    const found = [];
    let time = pickup ? length - whole * Math.ceil(length / whole) : 0;
    for (let beat = 0; time < length; time += lengths[beat++ % lengths.length]) {
      if (time >= 0) found.push({ time, downbeat: beat % lengths.length === 0 });
    }
    return found;
  }

  const pitchName = (pitch, key) =>
    `${(key?.fifths < 0 ? FLATS : SHARPS)[pitch % 12]}${Math.floor(pitch / 12) - 1}`;

  const melody = ({ notes, key }) =>
    notes.map((note) => pitchName(note.pitch, key)).join(", ") || "silence";

  function keyName({ fifths, mode }) {
    const fromF = fifths + MODES[mode] + 1;
    const sharps = Math.floor(fromF / 7);
    const sign = (sharps < 0 ? "♭" : "♯").repeat(Math.abs(sharps));
    return `${"FCGDAEB"[fromF - 7 * sharps]}${sign} ${mode}`;
  }

  return { MODES, fromTicks, toTicks, same, marked, beats, pitchName, melody, keyName };
})();
