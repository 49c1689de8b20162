"""The measures of naturalness, on made-up models whose faults are known."""

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import PredefinedSplit, cross_val_score
from threadpoolctl import threadpool_limits

from generator.analysis import realism as naturalness
from generator.analysis.results import without_intervals
from generator.music.bar import HOLD, REST, Bar, latest_pitches
from generator.music.context import Requests
from generator.music.metre import Metre
from generator.music.similarity import repeated_notes

JIG = Metre(6, 8)
LIMITS = {JIG: np.array([[0, 9], [0, 9], [1, 10], [0, 4.5]])}


def ticks(*notes):
    ends = [tick for tick, _ in notes[1:]] + [12]
    spans = [(tick, end, pitch) for (tick, pitch), end in zip(notes, ends, strict=True)]
    return Bar.from_notes(spans, JIG).array


def stepwise(seed, count=300):
    """Six eighths that move by a tone or a semitone."""
    steps = np.random.default_rng(seed).choice([-2, -1, 1, 2], (count, 6))
    bars = np.full((count, 12), HOLD)
    bars[:, ::2] = 69 + steps.cumsum(1)
    return Requests.from_ticks(bars, JIG, np.zeros(count, int))


def audition(*given):
    return without_intervals(naturalness.naturalness(*given))


def heard(vary, count=300):
    def each_in_turn(bars, asked):
        return np.stack([vary(bars, each) for each in asked])

    return audition(each_in_turn, LIMITS, [stepwise(0, count)], {JIG: stepwise(1)})


@pytest.mark.parametrize("leap", range(17))
def test_tritones_sevenths_and_leaps_over_an_octave_are_awkward_either_way(leap):
    bars = np.array([ticks((2, 70), (4, 70 + leap)), ticks((0, 70), (6, 70), (8, 70 - leap))])
    assert naturalness.has_awkward_leap(bars).tolist() == [leap in (6, 10, 11, 13, 14, 15, 16)] * 2


def test_a_repeat_is_a_note_struck_again_even_after_a_rest():
    across_a_rest = ticks((0, 60), (4, 60), (6, 62), (8, 60))
    across_a_rest[2:4] = REST
    bars = np.array([across_a_rest, ticks((4, 60)), np.full(12, REST)])
    assert repeated_notes(bars).tolist() == [1, 0, 0]


def test_only_the_notes_on_beats_count_as_kept():
    source = np.array([ticks((0, 60), (2, 62), (6, 64)), ticks((0, 60))])
    varied = np.array([ticks((0, 60), (2, 69), (4, 64)), ticks((0, 60), (6, 65))])
    assert naturalness.beats_kept(varied, source).tolist() == [True, False, True]


def test_the_classifiers_features_by_hand():
    bar = ticks((0, 60), (2, 62), (4, 62), (6, 67), (10, 65))
    (row,) = naturalness.features(Requests.from_ticks(bar[None], JIG, 0), 18)
    onsets, patterns, shares, (turns, first, last, _) = np.split(row, [18, 18 + 64, 18 + 64 + 14])
    assert np.flatnonzero(onsets).tolist() == [0, 2, 4, 6, 10]
    assert np.flatnonzero(patterns).tolist() == [0b10001, 0b10101]
    assert {size: shares[size] for size in np.flatnonzero(shares)} == {0: 0.25, 2: 0.5, 5: 0.25}
    assert (turns, first, last) == (1 / 3, 2, -2)


def test_a_model_that_copies_its_input_is_not_told_apart_and_is_seen_to_copy():
    found = heard(lambda bars, asked: bars.ticks)
    assert found["told_apart"] == pytest.approx(0.5)
    assert found["typical_unchanged"] == found["nearby_unchanged"] == found["beats_kept"] == 1
    assert found["repeats_when_denser"] is None


def test_a_model_that_recites_its_training_bars_passes_for_real_and_is_seen_to_copy():
    found = heard(lambda bars, asked: np.resize(stepwise(1).ticks, bars.ticks.shape))
    assert found["told_apart"] == pytest.approx(0.5, abs=0.08)
    assert found["typical_copies"] == found["nearby_copies"] == 1


def test_a_model_that_stutters_and_leaps_is_exposed():
    def clumsy(bars, asked):
        varied = bars.ticks.copy()
        varied[:, 3] = latest_pitches(varied)[:, 3]
        varied[:, 10] = varied[:, 8] + 6
        return varied

    found = heard(clumsy)
    assert found["told_apart"] > 0.99
    assert (found["awkward_leaps"], found["awkward_leaps_in_inputs"]) == (1, 0)
    assert (found["unseen_rhythms"], found["unseen_rhythms_in_inputs"]) == (1, 0)
    assert found["repeats_when_denser"] == 1


def test_the_requests_are_other_bars_attributes_and_then_cells_near_the_input():
    requests = []
    heard(lambda bars, asked: requests.append(asked) or bars.ticks, count=50)
    typical, nearby, denser = map(np.concatenate, (requests[:1], requests[1:-2], requests[-2:]))
    assert set(typical[:, 2]) == {6} and len(set(typical[:, 1])) > 2
    assert set(nearby[:, 2]) == {5, 6, 7} and set(denser[:, 2]) == {7, 8}


def test_too_few_bars_or_no_training_bars_give_no_figure():
    found = audition(
        lambda bars, asked: np.stack([bars.ticks] * len(asked)), LIMITS, [stepwise(0, 99)], {}
    )
    assert found["told_apart"] is found["unseen_rhythms"] is found["typical_copies"] is None


def test_the_auc_is_scikit_learns_and_its_interval_is_as_wide_as_hanley_and_mcneil_say():
    random, labels, groups = np.random.default_rng(0), np.arange(400) % 2, np.arange(400) // 2
    rows = (labels + random.normal(size=400)).round(1)[:, None]
    value, low, high = naturalness.auc_of_trees(rows, labels, groups, groups)
    trees, folds = HistGradientBoostingClassifier(random_state=0), PredefinedSplit(groups % 5)
    with threadpool_limits(1):
        expected = cross_val_score(trees, rows, labels, scoring="roc_auc", cv=folds).mean()
    assert value == pytest.approx(expected)
    pairs = value / (2 - value) + 2 * value**2 / (1 + value) - 2 * value**2
    assert high - low == pytest.approx(3.92 * np.sqrt(pairs / 200), rel=0.2)
