import numpy as np

from generator.models.steered.curriculum import SAMPLING
from generator.models.steered.losses import Rhythms, variation_cost
from generator.music.attributes import DEFAULT_CONTROLS
from generator.music.bar import Bar
from generator.music.context import Requests
from generator.music.metre import COMMON_TIME
from tests.strategies import bar_of

SOURCE = bar_of((0, 60), (6, 64), (12, 67), (18, 65))
PASSING = bar_of((0, 60), (3, 62), (6, 64), (12, 67), (18, 65))


def cost(bar, miss=0.0, distance=0.0, controls=DEFAULT_CONTROLS, scale=0):
    corpus = np.array([SOURCE.ticks, PASSING.ticks] * 2)
    return variation_cost(
        bar.array[None, None],
        Requests.from_ticks(SOURCE.array[None], COMMON_TIME, np.array([scale])),
        np.full((1, 1, 4), miss),
        np.array([distance]),
        np.array([1]),
        Rhythms.of(Requests.from_ticks(corpus, COMMON_TIME, np.zeros(4, int))),
        controls,
        SAMPLING,
    ).item()


def test_each_way_of_cheating_costs_more_than_its_honest_neighbour():
    assert cost(SOURCE, miss=1) > cost(SOURCE)
    assert cost(Bar.from_notes([])) > cost(SOURCE, miss=2)
    assert cost(bar_of((0, 60), (2, 62), (3, 64))) > cost(bar_of((0, 60), (2, 62), (4, 64))) + 1


def test_the_key_is_the_tunes_and_not_the_bars():
    flat, natural = (bar_of((0, 60), (6, 64), (12, 67), (18, pitch)) for pitch in (70, 71))
    assert cost(flat, scale=0) > cost(natural, scale=0) + 1
    assert cost(natural, scale=5) > cost(flat, scale=5) + 1


def test_a_passing_note_is_the_cheapest_way_to_add_one():
    repeated = bar_of((0, 60), (3, 60), (6, 64), (12, 67), (18, 65))
    rare_rhythm = bar_of((0, 60), (1, 62), (6, 64), (12, 67), (18, 65))
    for other in (repeated, rare_rhythm, SOURCE):
        assert cost(PASSING, distance=1) < cost(other, distance=1)


def test_a_leap_wider_than_an_octave_is_awkward_however_wide():
    def leap(semitones):
        return cost(bar_of((0, 60), (6, 60 + semitones), (12, 67), (18, 65)))

    # To C, D and E, which are all in the key.
    assert leap(12) + 1 < leap(14) < leap(16)


def test_chopping_a_note_costs_unless_rests_are_a_control():
    chopped = Bar.from_notes([(0, 3, 60), *SOURCE.notes[1:]])
    assert cost(chopped) > cost(SOURCE) + 0.5
    assert cost(chopped, controls=["rests"]) == cost(SOURCE)
