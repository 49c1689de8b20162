/* global Bars */
/* exported Site */

/**
 * What the build tells the page, with its bars made ready to use.
 *
 * `written` is the tune, stretch by stretch: pick-ups, and the `slots` that a model may vary.
 */
const Site = (() => {
  function prepare(data) {
    const written = data.written.map((stretch) => ({
      ...stretch,
      label: label(stretch.numbers),
      bar: {
        metre: stretch.metre,
        key: stretch.key,
        length: stretch.length,
        pickup: stretch.slot === null,
        notes: stretch.notes.map(([start, end, pitch]) => ({ start, end, pitch })),
      },
    }));
    const slots = written
      .filter(({ slot }) => slot !== null)
      .map((stretch) => ({ ...data.slots[stretch.slot], written: stretch }));
    const fingerprints = slots.map((slot) => slot.fingerprint);
    return { ...data, written, slots, fingerprints, isTune: slots.length > 1 };
  }

  function label(numbers) {
    if (numbers[0] === 0) return "Pick-up";
    return numbers.length > 1 ? `Bars ${numbers.join("–")}` : `Bar ${numbers[0]}`;
  }

  /** A model's ticks in a slot's own time. Ticks that change nothing leave it as it is written. */
  function placed({ input, times, written: { bar } }, ticks) {
    if (ticks.every((tick, at) => tick === input.ticks[at])) return bar;
    return Bars.fromTicks({ ticks, metre: bar.metre, key: bar.key }, times, bar.length);
  }

  return { prepare, placed };
})();
