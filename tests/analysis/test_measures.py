"""Each measure, on made-up grids whose answers are known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from generator.analysis import verdicts as measures
from generator.music.attributes import measure
from generator.music.bar import Bar
from generator.music.context import Request
from generator.music.feasibility import shortfall
from generator.music.key import Key
from tests.strategies import bar_of

PERFECT = np.stack(np.indices((10,) * 4), -1).astype(float)
SOURCE = bar_of((0, 60), (6, 64), (12, 67), (18, 65))


def measured(model, source, cells, asked, plan=measures.Plan()):  # noqa: B008
    def decode(levels):
        return cells[tuple(levels.T)]

    return measures.grid_measures(decode, Request.of(source), asked, np.zeros(4), model.space, plan)


def test_a_perfect_a_reversed_and_an_ignored_control():
    assert measures.obedience(PERFECT**3 * [1, 1, -1, 0]) == pytest.approx([1, 1, -1, 0])


def test_one_dip_is_one_backward_step_in_nine_of_one_control_in_four(model):
    counts = np.array([1, 2, 3, 4, 5, 4, 7, 8, 9, 10])[PERFECT[..., 2].astype(int)]
    cells = np.where(np.arange(24) < counts[..., None], 60, -1)
    found = measured(model, SOURCE, cells, model.asked(SOURCE))
    assert found["backward_steps"] == pytest.approx(1 / 36)


def test_samples_of_cells_give_the_whole_grids_measures_on_average(model):
    # One control is out of order, so that there are misses and backward steps to count.
    cells, asked = model.grid(SOURCE).cells[:, [0, 3, 1, 2, 4, 9, 6, 7, 8, 5]], model.asked(SOURCE)
    whole = measured(model, SOURCE, cells, asked)
    plans = [measures.Plan(226, 74, seed == 0, seed) for seed in range(30)]
    samples = [measured(model, SOURCE, cells, asked, plan) for plan in plans]
    for name in ("control", "backward_steps", "hits", "pitch_distance", "neighbour_distance"):
        assert np.mean([each[name] for each in samples]) == pytest.approx(whole[name], rel=0.06)
    assert samples[0]["linked_as_asked"] == whole["linked_as_asked"] < 1
    assert samples[0]["distinct_bars"] is None


def test_a_small_sample_does_not_credit_a_control_with_anothers_effect(model):
    # Only density's level changes the bar, and complexity rises with it.
    cells = np.where(np.arange(24) <= PERFECT[..., 2, None], 60, -1)
    for seed in range(5):
        found = measured(
            model, SOURCE, cells, model.asked(SOURCE), measures.Plan(40, 1, False, seed)
        )
        assert found["controls"]["complexity"] == pytest.approx(0, abs=1e-9)
        assert found["controls"]["density"] == pytest.approx(1)


def test_control_agrees_with_scipy_when_values_tie():
    values = (PERFECT + np.random.default_rng(0).normal(0, 3, PERFECT.shape)).round()
    expected = [
        stats.spearmanr(PERFECT[..., k].ravel(), values[..., k].ravel())[0] for k in range(4)
    ]
    assert measures.obedience(values) == pytest.approx(expected)


def test_hits_counts_only_the_cells_that_can_be_satisfied(model):
    asked, cells = model.asked(SOURCE), np.tile(SOURCE.array, (10, 10, 10, 10, 1))
    possible = shortfall(model.space.names, asked, SOURCE.metre) <= 0.5
    met = measures.missed(measure(cells), asked) == 0
    assert met[~possible].any()
    assert measured(model, SOURCE, cells, asked)["hits"] == pytest.approx(met[possible].mean())


def test_the_musical_measures_on_sixteen_cells(model):
    cells = np.tile(SOURCE.array, (2, 2, 2, 2, 1))
    cells[1, 1, 1, 1] = Bar.from_notes([]).array
    cells[1, 0, 0, 0] = bar_of(
        (0, 60), (6, 66), (12, 67), (18, 65)
    ).array  # F sharp, 2 semitones up
    cells[0, 1, 0, 0] = bar_of((0, 60), (2, 60), (3, 60), (6, 64), (12, 67), (18, 65)).array
    # The lowest levels ask for the source's own attributes.
    asked = np.array([[1.79, 2.79], [7, 8], [4, 5], [3, 3.1]])
    found = measured(model, SOURCE, cells, asked)
    expected = {
        "silent_cells": 1,
        "distinct_bars": 4,
        "off_key": 1 / 16,
        "mixed_beats": 1 / 64,
        "pitch_distance": (2 * 6 / 24) / 15,
        # Of 32 pairs, four hold the F sharp. The silent cell counts as no distance.
        "neighbour_distance": 4 * (2 * 6 / 24) / 32,
        "nearest_cell_accuracy": 1,
        "added_rests": 1 / 16,
    }
    assert {key: found[key] for key in expected} == pytest.approx(expected)
    # The silent cell misses, and so does the one with two extra notes.
    assert found["hits"] == pytest.approx(14 / 16)


@pytest.mark.parametrize(
    ("key", "source", "expected"), [("F", 62, 2 / 16), ("Bb", 62, 0), ("F", 63, 0)]
)
def test_off_key_is_judged_by_the_tunes_key_and_the_bars_own_accidentals(
    model, key, source, expected
):
    bar = replace(bar_of((0, 65), (6, source), (12, 62), (18, 65)), key=Key.parse(key))
    cells = np.tile(bar.array, (2, 2, 2, 2, 1))
    cells[1, 1, 1] = bar_of((0, 65), (6, 63), (12, 63), (18, 65)).array
    asked = np.array([[0.0, 1]] * 4)
    assert measured(model, bar, cells, asked)["off_key"] == expected


def test_effects_are_shares_of_the_span_asked_for():
    values = PERFECT @ np.array([[2, 0, 0, 0], [0, 1, -1, 0], [0, 0, 0, 0], [0, 0, 0, 0.5]])
    asked = np.linspace(0, [18, 9, 18, 9], 10, axis=1)
    expected = [[1, 0, 0, 0], [0, 1, -0.5, 0], [0, 0, 0, 0], [0, 0, 0, 0.5]]
    assert measures.effect_matrix(values, asked) == pytest.approx(np.array(expected))
