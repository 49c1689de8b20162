"""Each measure, on made-up grids whose answers are known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from generator.analysis import verdicts as measures
from generator.analysis.grid import Grid
from generator.music.attributes import DEFAULT_CONTROLS, measure
from generator.music.bar import Bar
from generator.music.context import Request
from generator.music.key import Key
from tests.strategies import bar_of

PERFECT = np.stack(np.indices((10,) * 4), -1).astype(float)
SOURCE = bar_of((0, 60), (6, 64), (12, 67), (18, 65))


def test_a_perfect_grid():
    assert measures.obedience(PERFECT**3) == pytest.approx([1] * 4)
    assert measures.backward_steps(PERFECT).tolist() == [0] * 4


def test_a_grid_with_one_control_reversed():
    values = PERFECT * [1, 1, -1, 1]
    assert measures.obedience(values) == pytest.approx([1, 1, -1, 1])
    assert measures.backward_steps(values).tolist() == [0, 0, 1, 0]


def test_a_grid_that_ignores_its_controls():
    assert measures.obedience(PERFECT * 0 + 2.79).tolist() == [0] * 4
    assert measures.backward_steps(PERFECT * 0).tolist() == [0] * 4


def test_one_dip_is_one_backward_step_in_nine():
    values = np.where(PERFECT == 5, 3, PERFECT)
    assert measures.backward_steps(values) == pytest.approx([1 / 9] * 4)


def test_control_agrees_with_scipy_when_values_tie():
    values = (PERFECT + np.random.default_rng(0).normal(0, 3, PERFECT.shape)).round()
    expected = [
        stats.spearmanr(PERFECT[..., k].ravel(), values[..., k].ravel())[0] for k in range(4)
    ]
    assert measures.obedience(values) == pytest.approx(expected)


def test_hits_counts_only_the_cells_that_can_be_satisfied():
    misses = np.array([[0, 1, -1, 0], [0, 0, -1.1, 0], [0, 0, 0, 0], [0, 0, 0.5, 0], [5, 0, 0, 0]])
    assert measures.hits(misses, np.arange(5) < 4) == 0.75
    assert measures.hits(misses, None) is None


def test_the_musical_measures_on_sixteen_cells():
    cells = np.tile(SOURCE.array, (2, 2, 2, 2, 1))
    cells[1, 1, 1, 1] = Bar.from_notes([]).array
    cells[1, 0, 0, 0] = bar_of(
        (0, 60), (6, 66), (12, 67), (18, 65)
    ).array  # F sharp, 2 semitones up
    cells[0, 1, 0, 0] = bar_of((0, 60), (2, 60), (3, 60), (6, 64), (12, 67), (18, 65)).array
    # The lowest levels ask for the source's own attributes.
    asked = np.array([[1.79, 2.79], [7, 8], [4, 5], [3, 3.1]])
    grid = Grid(Request.of(SOURCE), SOURCE, cells, None, np.zeros(4), asked, asked, 55)
    found = measures.grid_measures(grid, measure(cells), DEFAULT_CONTROLS)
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
def test_off_key_is_judged_by_the_tunes_key_and_the_bars_own_accidentals(key, source, expected):
    bar = replace(bar_of((0, 65), (6, source), (12, 62), (18, 65)), key=Key.parse(key))
    cells = np.tile(bar.array, (2, 2, 2, 2, 1))
    cells[1, 1, 1] = bar_of((0, 65), (6, 63), (12, 63), (18, 65)).array
    asked = np.array([[0.0, 1]] * 4)
    grid = Grid(Request.of(bar), bar, cells, None, np.zeros(4), asked, asked, 55)
    assert measures.grid_measures(grid, measure(cells), DEFAULT_CONTROLS)["off_key"] == expected


def test_effects_are_shares_of_the_span_asked_for():
    values = PERFECT @ np.array([[2, 0, 0, 0], [0, 1, -1, 0], [0, 0, 0, 0], [0, 0, 0, 0.5]])
    asked = np.linspace(0, [18, 9, 18, 9], 10, axis=1)
    expected = [[1, 0, 0, 0], [0, 1, -0.5, 0], [0, 0, 0, 0], [0, 0, 0, 0.5]]
    assert measures.effect_matrix(values, asked) == pytest.approx(np.array(expected))
