"""Every cell's sentence against its numbers, and where linked pads lead."""

from itertools import product

import numpy as np
import pytest

from generator.analysis import verdicts
from generator.analysis.grid import PADS
from generator.analysis.verdicts import Response
from generator.music.attributes import DEFAULT_CONTROLS, measure
from generator.music.bar import METRES, tick_count
from generator.music.feasibility import CONFLICTS, nearest_possible, targets
from generator.music.metre import COMMON_TIME
from tests.strategies import bar_of

ASKED = np.linspace([0.5, 0, 2, 0], [18.5, 18, 11, 9], 10, axis=1)
LABELS = ["Rhythm", "Span", "Notes", "Leaps"]
OBEYS = [Response.OBEYS] * 4


def reason(cell, missed, answers=OBEYS, controls=DEFAULT_CONTROLS):
    found = verdicts.cases(controls, ASKED, COMMON_TIME)
    return verdicts.reasons(found, controls, LABELS, answers)[found.index[cell]][missed]


def linked_shares(usual, as_asked, start):
    return [as_asked[tuple(cells.T)].mean() for cells in verdicts.linked_cells(usual, start)]


def test_exactly_one_level_off_is_as_asked_and_any_more_is_a_miss():
    level = np.array([2, 2, 1, 1])
    assert not verdicts.missed(targets(ASKED) - level, ASKED).any()
    assert (verdicts.missed(targets(ASKED) + level * [1, 1.01, 1, -1.01], ASKED) == 0b1010).all()


def test_a_bare_dimension_asks_for_nothing():
    names = ["complexity", "dimension_17", "density", "jump"]
    assert (verdicts.missed(targets(ASKED) + 50, ASKED, names) == 0b1101).all()


def test_the_music_is_blamed_only_for_the_controls_that_conflict():
    leaps_over_range = (2, 1, 4, 9)
    assert reason(leaps_over_range, 0b1000).endswith("to the highest. No such bar can exist.")
    assert reason(leaps_over_range, 0b1001).endswith("Missing Rhythm is the model’s own doing.")
    assert reason((1, 4, 3, 3), 0b0001) == "Such a bar can exist, but the model did not find it."
    assert "cannot tell" in reason((1, 4, 3, 3), 1, controls=["contour", *DEFAULT_CONTROLS[1:]])


def test_a_model_that_ignores_a_control_is_blamed_even_where_no_bar_exists():
    answers = [Response.OBEYS, Response.IDLE, Response.UNRELIABLE, Response.IDLE]
    assert reason((2, 1, 4, 9), 0b1110, answers) == (
        "This model barely responds to Span or Leaps. This model does not reliably follow Notes."
    )


def test_responses_tell_obedient_weak_reversed_and_idle_controls_apart():
    assert verdicts.responses(targets(ASKED) * [1, 0.2, -1, 0.05], ASKED) == (
        Response.OBEYS,
        Response.UNRELIABLE,
        Response.REVERSED,
        Response.IDLE,
    )


def test_a_control_that_is_obeyed_may_move_another_attribute_more():
    values = targets(ASKED).copy()
    values[..., 0] += 3 * values[..., 2]
    assert verdicts.responses(values, ASKED)[2] is Response.OBEYS


def test_a_miss_is_blamed_on_a_control_that_is_reversed_or_moves_another_attribute():
    values = targets(ASKED) * [1, 0, -1, 1]
    values[..., 0] += targets(ASKED)[..., 1]
    assert reason((1, 4, 3, 3), 0b0110, verdicts.responses(values, ASKED)) == (
        "This model has Notes reversed. This model answers Span by moving another attribute more."
    )


@pytest.mark.parametrize(
    ("value", "places", "text"),
    [(3.0, 1, "3"), (2.349, 1, "2.3"), (-0.01, 1, "0"), (0.126, 2, "0.13")],
)
def test_values_are_rounded_as_on_the_page(value, places, text):
    assert verdicts.shown(value, places) == text


def test_a_linked_pad_is_judged_at_each_places_nearest_partner():
    usual = np.ones((2,) * 4, dtype=bool)
    usual[0, 0, 1] = False
    as_asked = np.indices(usual.shape)[2] == 1
    # Of the first pad's places, one must leave the start's column; of the second's, two lie in it.
    assert linked_shares(usual, as_asked, np.array([0, 0, 1, 1])) == [0.75, 0.5]


@pytest.mark.parametrize("metre", METRES, ids=str)
def test_linked_pads_lead_to_bars_that_exist_however_few_the_training_bars(metre):
    pulses = tick_count(metre) // 6
    asked = np.linspace([0.7, 0, 2, 0], [5 + 2 * pulses, 18, 4 + 2 * pulses, 9], 10, axis=1)
    asked[1:3] = asked[1:3].round()
    counts = np.zeros((10,) * 4, int)
    counts[4, 4, 4, 4] = 7
    mask = verdicts.usual_cells(DEFAULT_CONTROLS, asked, metre, counts)
    as_asked = verdicts.missed(nearest_possible(asked, metre), asked) == 0
    assert mask[4, 4, 3:6, 3:6].any() and mask.mean() < 0.1
    assert all(mask.any(pad).all() for pad in PADS)
    assert min(linked_shares(mask, as_asked, np.full(4, 5))) >= 0.95


@pytest.fixture(scope="module")
def decoded(model):
    grid = model.grid(bar_of((0, 65), (6, 67), (12, 69), (18, 72)))
    return grid, measure(grid.cells)


def test_every_cells_sentence_is_true_of_its_numbers(decoded):
    grid, values = decoded
    asked, level = targets(grid.asked), np.ptp(grid.asked, axis=1) / 9
    found = verdicts.cases(DEFAULT_CONTROLS, grid.asked, COMMON_TIME)
    answers = verdicts.responses(values, grid.asked)
    table = verdicts.reasons(found, DEFAULT_CONTROLS, LABELS, answers)
    missed = verdicts.missed(values, grid.asked)
    in_the_site = np.unique(values.reshape(-1, 4), axis=0)
    for cell in np.ndindex(missed.shape):
        sentence = table[found.index[cell]][missed[cell]]
        off = np.abs(values[cell] - asked[cell]) > level + 1e-6
        assert bool(sentence) == off.any()
        names = {name for name, is_off in zip(DEFAULT_CONTROLS, off, strict=True) if is_off}
        assert all(names & about for about, words in CONFLICTS.values() if words in sentence)
        assert ("No such bar" in sentence) == found.impossible[cell]
    for request in asked[found.impossible]:
        assert not (np.abs(in_the_site - request) <= level).all(1).any()


def test_with_linked_pads_nearly_every_cell_is_as_asked(model, decoded):
    grid, values = decoded
    counts = model.space.at(COMMON_TIME).attribute_density
    mask = verdicts.usual_cells(DEFAULT_CONTROLS, grid.asked, COMMON_TIME, counts)
    as_asked = verdicts.missed(values, grid.asked) == 0
    for place in product((0, 4, 9), repeat=2):
        assert min(linked_shares(mask, as_asked, np.tile(place, 2))) >= 0.95
    assert counts[mask].sum() > 0.85 * counts.sum() and mask.mean() < 0.2
