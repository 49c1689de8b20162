from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given

from generator import Bar, LatentPadsError, Metre, attribute, measure
from generator.music.attributes import ATTRIBUTES, check_controls
from tests.strategies import bar_of, bars

ALL = ["complexity", "range", "density", "jump", "syncopation", "register", "contour", "rests"]


def test_a_bar_worked_out_by_hand():
    bar = Bar.from_notes([(0, 3, 60), (3, 8, 67), (8, 12, 64), (18, 24, 62)])
    # The eighth covers beat 2 (2 - 1), and the triplet covers beat 3 (3 - 1).
    expected = [0.2 + 0.5 + 2 + 0.67, 7, 4, (7 + 3 + 2) / 3, 1 + 2, 63.25, 2, 25]
    assert measure(bar.array, ALL) == pytest.approx(expected)


def test_the_empty_cases():
    assert measure(Bar.from_notes([]).array, ALL).tolist() == [0, 0, 0, 0, 0, 0, 0, 100]
    assert measure(bar_of((0, 70)).array, ALL).tolist() == [0.2, 0, 1, 0, 0, 70, 0, 0]


@pytest.mark.parametrize("beat", [(0,), (0, 3), (0, 2, 4), (0, 1, 3, 5), (0, 5)])
def test_even_and_dotted_rhythms_are_not_syncopated(beat):
    bar = bar_of(*((start + tick, 60) for start in range(0, 24, 6) for tick in beat))
    assert measure(bar.array, ["syncopation"]) == 0


@given(bars())
def test_the_array_measures_agree_with_a_loop_over_notes(bar):
    pitches = [note.pitch for note in bar.notes]
    weights = [
        [(0.2, 0.67, 0.25, 0.67)[n.start // 6], 1, 2, 0.5, 2, 1][n.start % 6] for n in bar.notes
    ]
    leaps = [abs(b - a) for a, b in pairwise(pitches)] or [0]
    expected = [sum(weights), np.ptp(pitches or [0]), len(pitches), np.mean(leaps)]
    assert measure(np.array([[bar.ticks]]))[0, 0] == pytest.approx(expected)


@pytest.fixture
def forget_new_attributes():
    before = dict(ATTRIBUTES)
    yield
    ATTRIBUTES.clear()
    ATTRIBUTES.update(before)


def test_one_function_adds_an_attribute(forget_new_attributes):
    @attribute
    def top_note(bar):
        """The highest pitch."""
        return max(note.pitch for note in bar.notes)

    some = np.array([bar_of((0, 60), (6, 72)).ticks, Bar.from_notes([]).ticks])
    assert measure(some, ["top_note", "density"]).tolist() == [[72, 2], [0, 0]]
    assert ATTRIBUTES["top_note"].sentence == "The highest pitch."


def test_an_attribute_that_fails_is_named(forget_new_attributes):
    @attribute
    def second_note(bar):
        return bar.notes[1].pitch

    with pytest.raises(LatentPadsError, match="'second_note' raised IndexError"):
        measure(bar_of((0, 60)).array, ["second_note"])


@pytest.mark.parametrize(
    "names", ["range,jump", "range,range,jump,density", "a,range,jump,density"]
)
def test_controls_must_be_four_different_attributes(names):
    with pytest.raises(LatentPadsError):
        check_controls(names.split(","))


def test_plain_ticks_are_measured_in_the_metre_given():
    waltz = Bar.from_notes([(0, 12, 60), (12, 18, 64)], Metre(3, 4))
    for ticks in ([list(waltz.ticks)], np.array([waltz.ticks], float)):
        assert measure(ticks, ALL, "3/4").tolist() == measure([waltz], ALL).tolist()
    for wrong in (waltz.array, [[60], [60, -1]], np.full(24, 60.5), np.full(24, 128)):
        with pytest.raises(LatentPadsError, match="in 4/4 must have 24 ticks"):
            measure(wrong)
