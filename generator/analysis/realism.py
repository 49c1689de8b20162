"""Whether variations pass for real music: as single bars, and as takes in their tunes.

docs/measures.md defines each measure. Plain arrays of bars are (n, ticks), in one metre.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from generator.analysis.grid import CONTROLS, STEPS, asked_values
from generator.analysis.results import AS_WRITTEN, BELONGING, Estimate, mean, one_tune
from generator.corpus.split import with_same_pulses
from generator.music.attributes import DEFAULT_CONTROLS, density, find_attributes, measure
from generator.music.bar import (
    METRES,
    TICKS_PER_PULSE,
    Bar,
    Flags,
    Floats,
    Ticks,
    onsets,
    tick_count,
)
from generator.music.context import Requests, clashes, is_awkward, joins, time_off_chord
from generator.music.metre import MetreOrSpan, metre_and_bars
from generator.music.rhythm import PATTERNS, pulse_patterns
from generator.music.similarity import intervals, occurs_in_any_key, repeated_notes
from generator.music.slots import Slot, TuneView, replace_bars
from generator.music.tune import Tune

Vary = Callable[[Requests, Floats], Ticks]
"""Gives variations (k, n, ticks) of n bars, from the attributes (k, n, 4) asked of them."""
Cases = tuple[Flags, Ticks]
"""Whether something holds in each case, and the tune that each case comes from."""

# With fewer, the trees have too little to learn from, and any model would score near 0.5.
FEWEST_TO_TELL_APART = 100
FEWEST_TO_COUNT = 20
MOST_AUDITIONED = 1500
_LARGEST_INTERVAL = 13  # and any above it
_FOLDS = 5


def naturalness(
    vary: Vary,
    limits: Mapping[MetreOrSpan, Floats],
    real: Sequence[Requests],
    training: Mapping[MetreOrSpan, Requests],
    controls: Sequence[str] = DEFAULT_CONTROLS,
    tune_numbers: Callable[[Ticks], Ticks] = one_tune,
    most_bars: int = MOST_AUDITIONED,
) -> dict[str, Any]:
    """The measures of naturalness, by name, for variations of the held-out `real` bars.

    `limits` are each metre's attributes at the lowest and highest level, (4, 2). A measure is None
    where it cannot be taken, as with no `training` bars to compare with.
    """
    random, total = np.random.default_rng(0), sum(len(bars.ticks) for bars in real)
    chosen = [
        bars.take(random.permutation(count)[: ceil(most_bars * count / total)])
        for bars in real
        if (count := len(bars.ticks))
    ]
    tunes = [tune_numbers(bars.ticks) for bars in chosen]
    repeats = _nearby_requests(total, most_bars)
    typical, found = [], []
    for bars, numbers in zip(chosen, tunes, strict=True):
        offsets = random.integers(-1, 2, (repeats, len(numbers), CONTROLS))
        varied = vary(bars, _audition_requests(bars, controls, limits[bars.metre], offsets))
        typical.append(bars._replace(ticks=varied[0]))
        known = with_same_pulses(training.values(), bars.metre)
        found.append(_cases(bars, varied, repeats, known, numbers))
    results: dict[str, Any] = {"told_apart": None}
    if (count := sum(map(len, tunes))) >= FEWEST_TO_TELL_APART:
        results["told_apart"] = told_apart(chosen, typical, np.concatenate(tunes))
    for name in found[0]:
        flags, numbers = map(np.concatenate, zip(*(each[name] for each in found), strict=True))
        results[name] = mean(flags, numbers) if len(flags) >= FEWEST_TO_COUNT else None
    return results | {"auditioned_bars": count}


def _nearby_requests(bars: int, most_bars: int) -> int:
    """How many each bar gets. Fewer bars get more."""
    return ceil(2 * most_bars / min(bars, most_bars))


def audition_rows(bars: int, most_bars: int) -> int:
    """How many rows `naturalness` has a model encode and decode, given so many bars."""
    encoded, typical, denser = 1, 1, 2
    return min(bars, most_bars) * (encoded + typical + _nearby_requests(bars, most_bars) + denser)


def _audition_requests(
    bars: Requests, controls: Sequence[str], limits: Floats, offsets: Ticks
) -> Floats:
    """The attributes (k, n, 4) to ask of shuffled bars.

    First come another real bar's, then those `offsets` levels from the bar's nearest cell, and then
    any that are one and two levels denser.
    """
    values = measure(bars.ticks, controls, bars.metre)
    asked = asked_values(limits, [attribute.whole for attribute in find_attributes(controls)]).T
    nearest = np.abs(values[:, None] - asked).argmin(1)
    up = np.array(controls) == "density"
    denser = [nearest + levels * up for levels in (1, 2) if up.any()]
    cells = np.stack([*(nearest + offsets), *denser]).clip(0, STEPS - 1)
    return np.stack([np.roll(values, 1, axis=0), *asked[cells, np.arange(CONTROLS)]])


def _cases(
    bars: Requests, varied: Ticks, repeats: int, training: Ticks, tunes: Ticks
) -> dict[str, Cases]:
    """Each measure's cases, from the variations that `_audition_requests` asked for."""
    typical, nearby, denser = (
        each.reshape(-1, varied.shape[-1]) for each in np.split(varied, [1, 1 + repeats])
    )
    sources, sparser = (np.resize(bars.ticks, each.shape) for each in (nearby, denser))

    def with_tunes(flags: Flags) -> Cases:
        return flags, np.resize(tunes, len(flags))

    def against_training(test: Callable[[Ticks, Ticks], Flags], tried: Ticks) -> Cases:
        return with_tunes(test(tried, training) if len(training) else np.zeros(0, dtype=bool))

    on_beats = onsets(sources[:, ::TICKS_PER_PULSE]).sum(1)
    gains_notes = density(denser, bars.metre) > density(sparser, bars.metre)
    gains_repeat, denser_tunes = with_tunes(repeated_notes(denser) > repeated_notes(sparser))
    return {
        "typical_unchanged": with_tunes((typical == bars.ticks).all(1)),
        "typical_copies": against_training(occurs_in_any_key, typical),
        "awkward_leaps": with_tunes(has_awkward_leap(nearby)),
        "awkward_leaps_in_inputs": with_tunes(has_awkward_leap(sources)),
        "unseen_rhythms": against_training(has_unseen_rhythm, nearby),
        "unseen_rhythms_in_inputs": against_training(has_unseen_rhythm, sources),
        "beats_kept": (beats_kept(nearby, sources), np.tile(tunes, repeats).repeat(on_beats)),
        "nearby_unchanged": with_tunes((nearby == sources).all(1)),
        "nearby_copies": against_training(occurs_in_any_key, nearby),
        "repeats_when_denser": (gains_repeat[gains_notes], denser_tunes[gains_notes]),
    }


def has_awkward_leap(bars: Ticks) -> Flags:
    return is_awkward(np.abs(intervals(bars)[0])).sum(-1) > 0


def has_unseen_rhythm(bars: Ticks, training: Ticks) -> Flags:
    """For each bar, whether no training bar has the same onsets."""
    known = {row.tobytes() for row in onsets(training)}
    return np.array([row.tobytes() not in known for row in onsets(bars)], dtype=bool)


def beats_kept(bars: Ticks, sources: Ticks) -> Flags:
    """For every note that a source starts on a pulse, whether its variation starts it too."""
    new, old = bars[..., ::TICKS_PER_PULSE], sources[..., ::TICKS_PER_PULSE]
    return (new == old)[onsets(old)]


def interval_shares(bars: Ticks) -> Floats:
    """(n, 14): the share of each bar's intervals that have each size."""
    sizes, arrives = intervals(bars)
    classes = np.abs(sizes).clip(0, _LARGEST_INTERVAL)[..., None] == range(_LARGEST_INTERVAL + 1)
    return (classes & arrives[..., None]).sum(1) / arrives.sum(1, keepdims=True).clip(1)


def features(bars: Requests, width: int) -> Floats:
    """The classifier's row for each bar: onsets, pulse patterns, intervals, turns and metre.

    Onsets are padded to `width` ticks, so that several metres can share a classifier.
    """
    struck = onsets(bars.ticks)
    padded = np.pad(struck, ((0, 0), (0, width - struck.shape[1])))
    patterns = (pulse_patterns(struck)[..., None] == np.arange(len(PATTERNS))).sum(1)
    sizes, arrives = intervals(bars.ticks)
    count = arrives.sum(1, keepdims=True)
    # The intervals in order, packed to the left.
    packed = np.take_along_axis(sizes, np.argsort(~arrives, axis=1, stable=True), 1)
    turns = (packed[:, 1:] * packed[:, :-1] < 0).sum(1, keepdims=True) / (count - 1).clip(1)
    ends = packed[:, :1], np.take_along_axis(packed, (count - 1).clip(0), 1)
    metre = np.full_like(count, METRES.index(metre_and_bars(bars.metre)[0]))
    return np.hstack([padded, patterns, interval_shares(bars.ticks), turns, *ends, metre])


def told_apart(real: Sequence[Requests], variations: Sequence[Requests], tunes: Ticks) -> Estimate:
    """The AUC of a classifier of real bars against variations: 0.5 if it cannot tell them apart.

    Each variation shares a fold with the real bar of the same index, which may be its source.
    Otherwise trees that had learnt the sources would score a model that changes little below 0.5.
    """
    width = max(tick_count(bars.metre) for bars in real)
    rows = np.vstack([features(bars, width) for bars in (*real, *variations)])
    pairs = len(rows) // 2
    order = np.random.default_rng(0).permutation(pairs)
    return auc_of_trees(rows, np.repeat([0, 1], pairs), np.tile(order, 2), np.tile(tunes, 2))


def auc_of_trees(rows: Floats, labels: Ticks, groups: Ticks, tunes: Ticks) -> Estimate:
    """The cross-validated AUC of gradient-boosted trees, with each group's rows in one fold."""
    # Slow to import, and needed nowhere else.
    from scipy.stats import rankdata
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.model_selection import PredefinedSplit, cross_val_predict
    from threadpoolctl import threadpool_limits

    trees, folds = HistGradientBoostingClassifier(random_state=0), groups % _FOLDS
    varying = np.ptp(rows, axis=0) > 0
    varying[0] = True  # the trees need a column, even if all the bars are alike
    # Threads only wait for each other on a table this small.
    with threadpool_limits(1, "openmp"):
        odds = cross_val_predict(
            trees, rows[:, varying], labels, cv=PredefinedSplit(folds), method="decision_function"
        )
    # The interval is DeLong's, for these fitted trees. A row's term is the share of the other class
    # that it is rightly ranked against, scaled so that the mean of all the terms is the AUC.
    terms = np.empty(len(rows))
    for fold in (np.flatnonzero(folds == each) for each in np.unique(folds)):
        ranks, kinds = rankdata(odds[fold]), labels[fold]
        for kind in (0, 1):
            own = kinds == kind
            below = (ranks[own] - rankdata(ranks[own])) / (~own).sum()
            right = below if kind else 1 - below
            terms[fold[own]] = right.mean() + (right - right.mean()) / own.mean()
    return mean(terms, tunes)


Tally = dict[str, tuple[float, int]]

FEWEST_TUNES = 10


class Taken(NamedTuple):
    """One tune, and what each kind of take put in its slots."""

    tune: Tune
    slots: Sequence[Slot]
    """Those that the model takes."""
    takes: Mapping[str, Mapping[Slot, Bar]]
    clashing_cells: Sequence[float]
    """For each slot with chords, the share of its usual cells that have a clash."""

    def free(self) -> tuple[Tune, list[Slot]]:
        """The free take, and the same slots in it: with their neighbours as varied."""
        varied = replace_bars(self.tune, self.takes["free"])
        view = TuneView(varied, self.slots[0].view.shape)
        return varied, [view.slot(slot.written) for slot in self.slots]


def tally(taken: Taken) -> Tally:
    found: dict[str, list[float]] = defaultdict(list)
    varied, again = taken.free()
    for suffix, places in (("", again), (AS_WRITTEN, taken.slots)):
        for bar in _requests(places):
            into = joins(bar.ticks, bar.context)[:, 0]
            found["awkward_joins" + suffix] += is_awkward(into[into >= 0]).tolist()
            found["stepwise_joins" + suffix] += np.isin(into[into >= 0], (1, 2)).tolist()
            if bar.context.harmony.any():
                found["clashing_bars" + suffix].append(clashes(bar.ticks, bar.context)[0] > 0)
                off_chord = time_off_chord(bar.ticks, bar.context, bar.metre)[0]
                found["time_on_chord" + suffix].append(1 - off_chord)
    found["clashing_cells"] += taken.clashing_cells
    found["last_note_kept"].append(varied.notes[-1][:3] == taken.tune.notes[-1][:3])
    struck = {(note.start, note.pitch) for note in varied.notes}
    found["notes_kept"] += [(note.start, note.pitch) in struck for note in taken.tune.notes]
    for slot in taken.slots:
        if not slot.closings:
            found["bars_changed"].append(slot in taken.takes["free"])
            found["bars_decorated"].append(slot in taken.takes["decorated"])
            if (np.flatnonzero(onsets(slot.bar.array)) % TICKS_PER_PULSE).any():
                found["bars_thinned"].append(slot in taken.takes["simple"])
    return {name: (float(sum(values)), len(values)) for name, values in found.items()}


def measures(takens: Sequence[Taken]) -> dict[str, Estimate | int | None]:
    """A measure that has nothing to count, as with no chords, is None."""
    tallies, found = list(map(tally, takens)), dict[str, Estimate | int | None]()
    for name in BELONGING:
        counted = [each[name] for each in tallies if each.get(name, (0, 0))[1]]
        totals, counts = np.reshape(counted, (-1, 2)).T
        tunes = np.arange(len(counted)).repeat(counts.astype(int))
        found[name] = mean((totals / counts)[tunes], tunes) if counted else None
    return found | {
        "told_apart_in_context": told_apart_in_context(takens),
        "tunes_taken": len(takens),
    }


def told_apart_in_context(takens: Sequence[Taken]) -> Estimate | None:
    """The AUC of trees that tell written bars from the free take's, with each tune in one fold."""
    if len(takens) < FEWEST_TUNES:
        return None
    rows, labels, tunes = zip(
        *(
            (_features(bar), label, place)
            for place, taken in enumerate(takens)
            for label, places in enumerate((taken.slots, taken.free()[1]))
            for bar in _requests(places)
        ),
        strict=True,
    )
    return auc_of_trees(np.array(rows), np.array(labels), np.array(tunes), np.array(tunes))


def _requests(places: Sequence[Slot]) -> list[Requests]:
    return [Requests.of([slot.request]) for slot in places]


def _features(bar: Requests) -> Floats:
    ticks, metre, context = bar
    fit = time_off_chord(ticks, context, metre), clashes(ticks, context)
    return np.column_stack([joins(ticks, context), *fit, interval_shares(ticks)])[0]
