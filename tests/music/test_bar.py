import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from generator import Bar, LatentPadsError
from generator.music.bar import (
    HOLD,
    METRES,
    REST,
    codes,
    distinct,
    latest_pitches,
    shift_into_range,
    tick_times,
)
from generator.music.metre import Metre
from generator.pipeline.inspection import text_roll
from tests.strategies import bar_of, bars


@given(bars(0, 127))
def test_a_bar_survives_the_trip_through_its_notes(bar):
    assert Bar.from_notes(bar.notes) == bar


@pytest.mark.parametrize(
    "ticks", [(60,) * 23, (HOLD,) * 24, (REST, HOLD) + (60,) * 22, (128,) * 24, (-3,) * 24]
)
def test_ticks_that_spell_no_melody_are_refused(ticks):
    with pytest.raises(LatentPadsError):
        Bar(ticks)


@pytest.mark.parametrize(
    "notes", [[(0, 7, 60), (6, 9, 62)], [(20, 25, 60)], [(3, 3, 60)], [(0, 1, -1)]]
)
def test_notes_that_overlap_or_leave_the_bar_are_refused(notes):
    with pytest.raises(LatentPadsError):
        Bar.from_notes(notes)


def test_the_last_pitch_struck_lasts_through_rests_and_reaches_back_to_the_start():
    bar = Bar.from_notes([(3, 5, 60), (12, 13, 67)])
    assert latest_pitches(bar.array).tolist() == [60] * 12 + [67] * 12


@given(st.lists(bars(), min_size=1, max_size=6))
def test_distinct_bars_and_codes_tell_apart_just_the_bars_that_differ(some):
    array = np.array([bar.ticks for bar in some * 2])
    different, index = distinct(array)
    assert (different[index] == array).all()
    assert len(different) == len(set(some)) == len(set(codes(array, 55)))


def test_a_code_spells_rests_holds_and_pitches():
    bar = Bar.from_notes([(1, 4, 55), (4, 5, 84)])
    assert codes(bar.array, 55) == ["0a115" + "0" * 19]


@pytest.mark.parametrize(
    ("low", "high", "shift"), [(55, 84, 0), (40, 52, 24), (88, 96, -12), (52, 78, 3), (0, 5, 55)]
)
def test_a_bar_moves_into_range_by_octaves_where_it_can(low, high, shift):
    assert shift_into_range(bar_of((0, low), (12, high))) == shift


def test_a_text_roll_shows_starts_holds_and_beats():
    assert text_roll(Bar.from_notes([(0, 6, 60), (8, 10, 61)])).splitlines()[1:] == [
        " C#4 |.           .   #===    .           .           |",
        "  C4 |#===========.           .           .           |",
    ]


def test_a_pitch_outside_the_thirty_is_spelled_by_its_number():
    assert codes(Bar.from_notes([(0, 2, 54), (2, 3, 127)], "3/8").array, 55) == ["_361_7f000"]


@pytest.mark.parametrize("metre", METRES, ids=str)
def test_every_metre_has_a_tick_for_each_sixteenth(metre):
    sixteenths = {4 * time for time in tick_times(metre)}
    assert sixteenths >= set(range(16 * metre.upper // metre.lower + 1))
    assert tick_times(metre)[-1] == metre.length


def test_a_jig_has_even_ticks_and_seven_eight_ends_with_its_long_beat():
    assert [4 * time for time in tick_times(Metre(6, 8))] == list(range(13))
    assert tick_times(Metre(7, 8))[::6] == (0, 1, 2, 3.5)
