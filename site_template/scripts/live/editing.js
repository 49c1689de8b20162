/* global Metres, Ticks */
/* exported Editing */

/** Changes to a bar of ticks. A note is `{start, end, pitch}`, and no two sound together. */
const Editing = (() => {
  /** How many of each note value make a quarter note. */
  const DIVISIONS = { eighths: 2, sixteenths: 4, triplets: 3 };

  const withNotes = (bar, notes) => ({ ...bar, ticks: Ticks.fromNotes(notes, bar.metre) });

  const noteAt = (bar, tick) =>
    Ticks.notes(bar.ticks).find(({ start, end }) => start <= tick && tick < end);

  /** Eighths that come in threes have no triplets on the grid. */
  const hasTriplets = (metre) => Ticks.times(metre).some((time) => time % (Metres.QUARTER / 4));

  /** The ticks that a note snaps to, from 0 to the bar's end. */
  function stops(metre, division) {
    const times = Ticks.times(metre);
    const snaps = (time) => time % (Metres.QUARTER / DIVISIONS[division]) === 0;
    return [...times.keys()].filter((tick) => snaps(times[tick]) || tick === times.length - 1);
  }

  /** Of some ticks, the one nearest to a time. */
  function nearest(metre, ticks, time) {
    const times = Ticks.times(metre);
    const distance = (tick) => Math.abs(times[tick] - time);
    return ticks.reduce((best, tick) => (distance(tick) < distance(best) ? tick : best));
  }

  function without(bar, note) {
    const others = Ticks.notes(bar.ticks).filter(({ start }) => start !== note.start);
    return withNotes(bar, others);
  }

  /** A note that began earlier stops for the new one, and a later one keeps what is left of it. */
  function placed(bar, note) {
    const others = Ticks.notes(bar.ticks).map((other) =>
      other.start < note.start
        ? { ...other, end: Math.min(other.end, note.start) }
        : { ...other, start: Math.max(other.start, note.end) },
    );
    return withNotes(bar, [...others.filter(({ start, end }) => start < end), note]);
  }

  /** The note from another tick, as long as before where the grid and the bar's end allow. */
  function startingAt(metre, note, start) {
    const times = Ticks.times(metre);
    const later = [...times.keys()].filter((tick) => tick > start);
    const end = nearest(metre, later, times[start] + times[note.end] - times[note.start]);
    return { ...note, start, end };
  }

  /** The same notes at the nearest times in another metre, as far as its bar goes. */
  function inMetre(bar, metre) {
    const [before, after] = [Ticks.times(bar.metre), Ticks.times(metre)];
    const moved = (tick) => nearest(metre, [...after.keys()], before[tick]);
    const notes = Ticks.notes(bar.ticks)
      .map(({ start, end, pitch }) => ({ start: moved(start), end: moved(end), pitch }))
      .filter(({ start, end }) => start < end);
    return withNotes({ ...bar, metre }, notes);
  }

  return { hasTriplets, stops, nearest, noteAt, without, placed, startingAt, inMetre };
})();
