/* exported State */

/**
 * Where the visitor is looking and listening, as one value that is replaced and never changed.
 * Their work is not here: that is the `Phrase`.
 *
 * `at` has a position for each slot, and `slot` says which of them the pads move. While `input`
 * holds a tick bar of the visitor's own, the pads move `inputAt` instead. `tempo` and `sound` are
 * on trial, from a link or a slider in motion; when null, the phrase's apply.
 */
const State = (() => {
  const HEARD = ["input", "output", "turns", "compared", "phrase"];

  const initial = (site) => ({
    at: site.slots.map(() => null),
    slot: Math.max(
      0,
      site.slots.findIndex(({ grids }) => grids[0]),
    ),
    input: null,
    inputAt: null,
    model: 0,
    linked: true,
    /** With the pads linked: `{pad, from}`, the pad that last moved and the position before it. */
    lead: null,
    maps: site.pads.map(() => "none"),
    fixed: false,
    hear: "output",
    accompanied: true,
    volume: 80,
    tempo: null,
    sound: null,
  });

  /** The tempo slider's ends: the usual ones, widened to reach a given speed. */
  const tempoRange = (...tempos) => [
    Math.floor(Math.min(40, ...tempos)),
    Math.ceil(Math.max(240, ...tempos)),
  ];

  const position = (state) => (state.input ? state.inputAt : state.at[state.slot]);

  const placed = (state, at, lead = null) =>
    state.input
      ? { ...state, inputAt: at, lead }
      : { ...state, at: state.at.with(state.slot, at), lead };

  /**
   * Where the other pad would rather be while `pad` moves: where the visitor left it. So a drag
   * that comes back brings the other dot back too.
   */
  const origin = (state, grid, pad) =>
    state.lead?.pad === pad ? state.lead.from : (position(state) ?? grid.home);

  const isAt = (levels, controls, place) =>
    controls.every((each, axis) => levels?.[each] === place[axis]);

  /** The position that moving `pad` to `place`, an `[x, y]`, would give. */
  function reached(state, grid, pad, place) {
    const now = position(state);
    if (isAt(now, grid.site.pads[pad], place)) return now;
    if (!state.linked) return grid.withPad(grid.levels(now), pad, place);
    return grid.linked(pad, place, origin(state, grid, pad));
  }

  function moved(state, grid, pad, place) {
    const at = reached(state, grid, pad, place);
    if (at === position(state)) return state;
    return placed(state, at, state.linked ? { pad, from: origin(state, grid, pad) } : null);
  }

  /** The row that each place on a pad would give. */
  const padRows = (state, grid, pad) =>
    grid.places.map((place) => grid.row(reached(state, grid, pad, place)));

  /** The pad whose dot the link has taken from where the visitor left it, or null. */
  function pulled(state, site) {
    if (!state.lead) return null;
    const other = site.pads[1 - state.lead.pad];
    const left = other.map((control) => Math.round(state.lead.from[control]));
    return isAt(position(state), other, left) ? null : 1 - state.lead.pad;
  }

  /** Take the pads to the variations by which one phrase differs from another. */
  function following(state, before, after) {
    const place = (phrase, slot) => phrase?.places?.[slot].variation?.at ?? null;
    const at = state.at.map((old, slot) =>
      String(place(before, slot)) === String(place(after, slot)) ? old : place(after, slot),
    );
    return { ...state, at, lead: null };
  }

  return { HEARD, initial, tempoRange, position, placed, moved, padRows, pulled, following };
})();
