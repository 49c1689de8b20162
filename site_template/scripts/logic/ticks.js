/* global Metres */
/* exported Ticks */

/**
 * Bars as a model sees them: six ticks to a pulse, each a MIDI pitch, a hold or a rest.
 * A tick bar is `{ticks, metre, key}`, with a key of `{fifths, mode}` or null.
 */
const Ticks = (() => {
  const [HOLD, REST] = [-1, -2];
  const METRES = "4/4 2/4 3/4 5/4 6/4 2/2 3/2 4/2 3/8 6/8 7/8 9/8 12/8".split(" ");
  const [LOWEST, PITCHES] = [55, 30];
  const LETTERS = "abcdefghijklmnopqrstuvwxyz2345";
  // A quarter's ticks are uneven, so that one grid holds both sixteenths and triplets.
  const TWELFTHS = { quarter: [3, 4, 6, 8, 9, 12], dotted: [3, 6, 9, 12, 15, 18] };

  /** Where each tick falls, and then where the bar ends. */
  function times(metre) {
    const found = [0];
    for (const pulse of Metres.pulses(metre)) {
      const [start, ends] = [
        found.at(-1),
        TWELFTHS[pulse === Metres.QUARTER ? "quarter" : "dotted"],
      ];
      found.push(...ends.map((twelfths) => start + (twelfths * Metres.QUARTER) / 12));
    }
    return found;
  }

  /** `{start, end, pitch}`, counted in ticks. */
  function notes(ticks) {
    const found = [];
    ticks.forEach((pitch, tick) => {
      if (pitch >= 0) found.push({ start: tick, end: tick + 1, pitch });
      else if (pitch === HOLD) found.at(-1).end = tick + 1;
    });
    return found;
  }

  function fromNotes(list, metre) {
    const ticks = Array(times(metre).length - 1).fill(REST);
    for (const { start, end, pitch } of list) ticks.fill(HOLD, start, end)[start] = pitch;
    return ticks;
  }

  /** 0 is a rest, 1 a hold, and a letter a pitch from `lowest` up. Others are `_` and hex digits. */
  const code = (ticks, lowest) =>
    ticks
      .map((tick) =>
        tick < 0 ? tick - REST : (LETTERS[tick - lowest] ?? `_${tick.toString(16).padStart(2, 0)}`),
      )
      .join("");

  const fromCode = (text, lowest) =>
    text.match(/_..|./g).map((symbol) => {
      if (symbol < "2") return Number(symbol) + REST;
      return symbol[0] === "_" ? parseInt(symbol.slice(1), 16) : lowest + LETTERS.indexOf(symbol);
    });

  return { HOLD, REST, METRES, LOWEST, PITCHES, times, notes, fromNotes, code, fromCode };
})();
