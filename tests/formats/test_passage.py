"""Choosing and fitting bars. The tunes are ABC because that is shortest to write."""

import pytest

from generator.errors import LatentPadsError
from tests.formats.writing import abc, onsets, pitches, told


def test_plain_bar_reports_no_change(read):
    tune = read(abc("C z D2|"))
    assert (tune.bars[0].notes, tune.changes, tune.tempo) == ([(0, 6, 60), (12, 24, 62)], (), None)


def test_two_bars_of_two_four_fill_one_and_a_tie_holds_across_them(read):
    tune = read(abc("G/|C D-|D E|F2|G2|", "2/4"), bars=2)
    assert tune.bars[0].notes == [(0, 6, 60), (6, 18, 62), (18, 24, 64)]
    assert tune.numbers == (1, 3)
    assert "2/4" in told(tune)


@pytest.mark.parametrize(
    ("metre", "music"), [("6/8", "CDE F3|G2A B3|"), ("12/8", "CDE F3 G2A B3|")]
)
def test_compound_eighths_are_triplets(read, metre, music):
    tune = read(abc(music, metre, "1/8"))
    assert [tick for tick, _ in onsets(tune)] == [0, 2, 4, 6, 12, 16, 18]
    assert metre in told(tune)


def test_sixteenths_in_a_jig_each_get_a_tick_and_are_reported(read):
    tune = read(abc("CDEFGA B6|c12|", "6/8", "1/16"))
    assert [tick for tick, _ in onsets(tune)] == [0, 1, 2, 3, 4, 5, 6, 12]
    assert "nearest tick" in told(tune)


def test_notes_too_quick_for_the_ticks_are_thinned_and_reported(read):
    tune = read(abc("CDEF G28|", unit="1/32"))
    assert onsets(tune) == [(0, 60), (1, 64), (2, 65), (3, 67)]
    assert "too quick" in told(tune)


def test_quick_note_before_a_bar_line_stays_in_its_own_bar(read):
    assert pitches(read(abc("C63 D|E64|", unit="1/64"), bars=2)) == [[60, 62], [64]]


@pytest.mark.parametrize(
    ("metre", "music"), [("3/4", "C|CDE|CDE|"), ("9/8", "C9/2|"), ("5/4", "C5|")]
)
def test_metre_that_cannot_fit_is_named(read, metre, music):
    with pytest.raises(LatentPadsError, match=f"is in {metre}"):
        read(abc(music, metre))


def test_change_to_a_metre_that_cannot_fit_matters_only_when_it_is_reached(read):
    text = abc("C3|C3|[M:4/4] D4|[M:7/8] E7/2|", "3/4")
    assert read(text).numbers == (3,)
    assert "3/4" in told(read(text))
    with pytest.raises(LatentPadsError, match="bar 4 is in 7/8"):
        read(text, bars=2)


def test_note_tied_in_is_not_an_onset_and_a_silent_bar_keeps_its_place(read):
    tune = read(abc("C4-|C2 D2|Z2|E4|"), bars=5)
    assert pitches(tune) == [[60], [62], [], [], [64]]
    assert "In bar 2, a note held over" in told(tune)


def test_bar_split_by_a_repeat_sign_is_one_bar(read):
    tune = read(abc("G|C4|D3:|\n|:E|F4|G3:|"), bars=4)
    assert pitches(tune) == [[60], [62, 64], [65], [67]]
    assert tune.numbers == (1, 2, 3, 4)
    assert "In bar 4, rests were added" in told(tune)


def test_run_takes_the_last_ending_unless_it_starts_in_the_first(read):
    text = abc("C4|1 D4:|2 E4||F4|")
    assert read(text, bars=3).numbers == (1, 3, 4)
    assert "first endings" in told(read(text, bars=3))
    assert pitches(read(text, bar=2)) == [[62]]


def test_pick_up_after_a_full_bar_has_no_number(read):
    tune = read(abc("C4:|G|D4|"), bars=2)
    assert (pitches(tune), tune.numbers) == ([[60], [62]], (1, 2))
    assert "pick-up" in told(tune)


def test_overfull_bar_is_passed_over_or_else_cut(read):
    text = abc("C4 D|E4|F4|")
    assert read(text).numbers == (2,)
    assert pitches(read(text, bar=1)) == [[60]]
    assert "cut off" in told(read(text, bar=1))


def test_tune_whose_bars_contradict_its_metre_is_refused(read):
    with pytest.raises(LatentPadsError, match="full bar of 4/4"):
        read(abc("CDE|CDE|CDE|"))


def test_few_notes_are_padded_to_a_bar(read):
    assert onsets(read(abc("CD"))) == [(0, 60), (6, 62)]


def test_bass_line_keeps_its_pitch_and_the_move_is_reported(read):
    tune = read(abc("C,,2 G,,2|"))
    assert pitches(tune) == [[36, 43]]
    assert "up 24 semitones" in told(tune)


def test_outlier_is_folded_by_octaves(read):
    tune = read(abc("c d D,, e|"))
    assert pitches(tune) == [[72, 74, 50, 76]]
    assert "by octaves" in told(tune)


def test_run_stops_at_the_end_of_the_tune_and_says_so(read):
    tune = read(abc("C4|D4|z4|"), bars=8)
    assert tune.numbers == (1, 2)
    assert "after 2 of the 8" in told(tune)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bar": 4}, "no bar 4. The tune has bars 1 to 3"),
        ({"bar": 0}, "no bar 0"),
        ({"bar": 2}, "no notes start in bar 2. Try --bar 3"),
        ({"bars": 0}, "at least 1"),
        ({"track": 0}, "no track 0"),
        ({"tune": 2}, "only tune 1"),
    ],
)
def test_choice_that_does_not_exist_is_answered_with_what_does(read, options, message):
    with pytest.raises(LatentPadsError, match=message):
        read(abc("G|C4|z4|D4|"), **options)


def test_a_shortened_note_that_leaves_a_rest_is_reported(read):
    tune = read("X:1\nL:1/80\nK:C\nC16z4 D20 E20 F20|\n")
    assert tune.bars[0].notes[0] == (0, 5, 60)
    assert tune.changes[-1].endswith("before rests were moved to the nearest tick.")
