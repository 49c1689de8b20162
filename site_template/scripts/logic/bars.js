/* exported Bars */

/**
 * A bar is `{lowest, code}`. The code has a letter for each of the 24 ticks: 0 is a rest, 1 a hold,
 * and the others are new notes from MIDI pitch `lowest` up. Links hold bars in this spelling, so it
 * cannot change.
 */
const Bars = (() => {
  const LETTERS = "01abcdefghijklmnopqrstuvwxyz2345";
  const [REST, HOLD, FIRST_PITCH] = [0, 1, 2];
  const BEATS = 4;
  const TICKS = 24;
  const PITCHES = LETTERS.length - FIRST_PITCH;
  const TWELFTHS = [0, 3, 4, 6, 8, 9];
  const NAMES = ["C", "C♯", "D", "E♭", "E", "F", "F♯", "G", "G♯", "A", "B♭", "B"];

  const beatOf = (tick) => Math.floor(tick / 6) + TWELFTHS[tick % 6] / 12;

  /** The bar's notes as `{start, end, pitch}`, with times in beats. */
  function notes({ lowest, code }) {
    const found = [];
    for (let tick = 0; tick < TICKS; tick++) {
      const symbol = LETTERS.indexOf(code[tick]);
      if (symbol === REST) continue;
      const end = beatOf(tick + 1);
      if (symbol === HOLD) found.at(-1).end = end;
      else found.push({ start: beatOf(tick), end, pitch: lowest + symbol - FIRST_PITCH });
    }
    return found;
  }

  const same = (a, b) => JSON.stringify(notes(a)) === JSON.stringify(notes(b));

  /** The notes of `bar`, each marked by what `source` starts at the same moment. */
  function marked(bar, source) {
    const before = new Map(notes(source).map((note) => [note.start, note.pitch]));
    return notes(bar).map((note) => {
      if (!before.has(note.start)) return { ...note, mark: "new" };
      const shift = note.pitch - before.get(note.start);
      return { ...note, mark: shift === 0 ? "kept" : shift > 0 ? "raised" : "lowered" };
    });
  }

  const write = ({ lowest, code }) => `${lowest}.${code}`;

  /** The bar that `write` spelled, or null for any other text. */
  function read(text) {
    const [, lowest, code] = /^(\d{1,3})\.([a-z0-5]{24})$/.exec(text) ?? [];
    if (!code || /(^|0)1/.test(code)) return null;
    const bar = { lowest: Number(lowest), code };
    return notes(bar).every((note) => note.pitch <= 127) ? bar : null;
  }

  const pitchName = (pitch) => `${NAMES[pitch % 12]}${Math.floor(pitch / 12) - 1}`;

  return { BEATS, TICKS, PITCHES, notes, same, marked, write, read, pitchName };
})();
