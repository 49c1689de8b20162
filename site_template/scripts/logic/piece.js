/* global Metres */
/* exported Piece */

/**
 * Bars joined end to end, as they are played and saved: `{parts, length, pulse, melody, tracks}`.
 *
 * A part is `{bar, written}`. `written` is the stretch of the tune that the bar stands in for, if
 * any, which brings its ties and its accompaniment. `pulse` is the time that the tempo counts.
 */
const Piece = (() => {
  const follows = (before, after) =>
    before?.written && before.written.start + before.written.length === after.written?.start;

  /** `tracks` accompany the whole tune, and are cut to these parts of it. */
  function join(list, tracks = []) {
    const [parts, melody, runs] = [[], [], []];
    let start = 0;
    for (const part of list) {
      const { bar, written } = part;
      const notes = bar.notes.map((note) => shifted(note, start));
      const joined = follows(parts.at(-1), part);
      if (joined && isTied(melody.at(-1), notes[0], start, written)) {
        melody.at(-1).end = notes.shift().end;
      }
      melody.push(...notes);
      if (joined) runs.at(-1).to += bar.length;
      else if (written) runs.push({ from: written.start, to: written.start + bar.length, start });
      parts.push({ ...part, start });
      start += bar.length;
    }
    const [first] = parts;
    return {
      parts,
      length: start,
      pulse: first.written
        ? first.written.pulse * Metres.QUARTER
        : Metres.pulses(first.bar.metre)[0],
      melody,
      tracks: tracks
        .map((track) => ({ ...track, notes: runs.flatMap((run) => cut(track, run)) }))
        .filter((track) => track.notes.length > 0),
    };
  }

  const shifted = ({ start, end, pitch }, by) => ({ start: start + by, end: end + by, pitch });

  /** A tie survives if the notes on both sides of the bar line keep its pitch and still meet. */
  const isTied = (before, after, barLine, { tiedIn, bar }) =>
    tiedIn &&
    before?.end === barLine &&
    after?.start === barLine &&
    [before.pitch, after.pitch].every((pitch) => pitch === bar.notes[0].pitch);

  const cut = ({ notes, drums }, { from, to, start }) =>
    notes
      .filter((note) => note[0] < to && (drums ? note[0] >= from : note[1] > from))
      .map(([on, off, pitch]) =>
        shifted({ start: Math.max(on, from), end: Math.min(off, to), pitch }, start - from),
      );

  /** Bars that belong to no tune. */
  const of = (bars) => join(bars.map((bar) => ({ bar })));

  /** Every note, with its `voice`: "melody", "harmony" or "drums". */
  const events = ({ melody, tracks }) => [
    ...melody.map((note) => ({ ...note, voice: "melody" })),
    ...tracks.flatMap(({ notes, drums }) =>
      notes.map((note) => ({ ...note, voice: drums ? "drums" : "harmony" })),
    ),
  ];

  const secondsPerPart = ({ pulse }, tempo) => 60 / tempo / pulse;

  return { join, of, events, secondsPerPart };
})();
