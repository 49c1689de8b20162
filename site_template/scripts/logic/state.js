/* exported State */

/**
 * Everything that a visitor can set, as one value that is replaced and never changed.
 *
 * `at` has a position for each bar of the tune, and `bar` says which of them the pads move. An
 * entry of `phrase` is `{bar, follows}`: its notes, and the index of the tune's bar whose pads
 * rewrite them, or null for a bar that was kept.
 */
const State = (() => {
  const HEARD = ["input", "output", "turns", "compared", "phrase"];

  function initial(site) {
    const tune = site.bars.map(({ source }, index) => ({ bar: source, follows: index }));
    return {
      at: site.bars.map(() => null),
      bar: 0,
      model: 0,
      maps: site.pads.map(() => "none"),
      fixed: false,
      hear: "output",
      tempo: site.tempo,
      volume: 80,
      sound: site.sounds[0].name,
      phrase: tune.length > 1 ? tune : [],
    };
  }

  /** The tempo slider's ends: the usual ones, widened to reach the tune's own speed. */
  const tempoRange = ({ tempo }) => [
    Math.min(40, Math.floor(tempo)),
    Math.max(240, Math.ceil(tempo)),
  ];

  /** The bars of the tune whose pads have left the input. */
  const movedBars = (state) => state.at.flatMap((position, index) => (position ? [index] : []));

  /** Bring the phrase up to date with one bar's pads. An unmoved bar is the tune's own. */
  function followed(state, index, grid) {
    const bar = state.at[index] ? grid.output(state.at[index]) : grid.source;
    const phrase = state.phrase.map((entry) =>
      entry.follows === index ? { ...entry, bar } : entry,
    );
    return { ...state, phrase };
  }

  const moved = (state, position, grid) =>
    followed({ ...state, at: state.at.with(state.bar, position) }, state.bar, grid);

  const kept = (state, bar) => ({ ...state, phrase: [...state.phrase, { bar, follows: null }] });

  const removed = (state, place) => ({ ...state, phrase: state.phrase.toSpliced(place, 1) });

  return { HEARD, initial, tempoRange, movedBars, followed, moved, kept, removed };
})();
