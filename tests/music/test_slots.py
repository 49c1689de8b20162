from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from generator.formats.reader import read_bytes
from generator.music.bar import METRES, Bar, tick_count
from generator.music.shape import FOUR_BEATS, Shape
from generator.music.slots import Unvaried, replace_bars
from generator.remarks import named_bars
from tests.formats.writing import abc
from tests.slots import groups, remarks, slots


def tune_of(*fields):
    return read_bytes(abc(*fields).encode(), "tune.abc").tune


def onsets(slot):
    return [(note.start, note.pitch) for note in slot.bar.notes]


def timed(tune):
    return [note[:3] for note in tune.notes]


@pytest.mark.parametrize("metre", METRES, ids=str)
def test_sixteenths_have_their_own_ticks_in_every_metre(metre):
    count = int(metre.length * 4)
    (slot,) = slots(tune_of("CD" * (count // 2), str(metre), "1/16"))
    assert (slot.bar.metre, len(slot.bar.ticks), slot.changes) == (metre, tick_count(metre), set())
    assert [note.start for note in slot.notes_of(slot.bar)] == [n / 4 for n in range(count)]


def test_four_beat_model_takes_two_four_in_pairs_with_a_tie_across_them():
    found = slots(tune_of("G/|C D-|D E|F2|G2|A2|", "2/4"), FOUR_BEATS)
    assert found[0].bar.notes == [(0, 6, 60), (6, 18, 62), (18, 24, 64)]
    assert [[bar.number for bar in slot.written] for slot in found] == [[1, 2], [3, 4], [5]]
    assert "2/4 are varied in pairs" in remarks(found)[0]


@pytest.mark.parametrize(
    ("metre", "music"), [("6/8", "CDE F3|G2A B3|"), ("12/8", "CDE F3 G2A B3|")]
)
def test_four_beat_model_sees_compound_eighths_as_triplets_that_stretch_back(metre, music):
    tune = tune_of(music, metre, "1/8")
    (slot,) = slots(tune, FOUR_BEATS)
    assert [tick for tick, _ in onsets(slot)] == [0, 2, 4, 6, 12, 16, 18]
    assert [note[:3] for note in slot.notes_of(slot.bar)] == timed(tune)


def test_odd_bar_does_not_put_the_later_pairs_out_of_step():
    found = groups(tune_of("C2|D2|E3|F2|G2|A2|", "2/4"), FOUR_BEATS)
    assert [(slot.number, len(slot.written)) for slot in found] == [(1, 2), (3, 1), (4, 1), (5, 2)]


def test_four_beat_model_leaves_a_waltz_as_written():
    found = groups(tune_of("C3|D3|E3|", "3/4"), FOUR_BEATS)
    assert remarks(found) == ["Bars 1 to 3 stay as written: the model does not take bars of 3/4."]


def test_quick_notes_are_thinned_for_the_model_only():
    tune = tune_of("CDEF G28|", "4/4", "1/32")
    (slot,) = slots(tune)
    assert onsets(slot) == [(0, 60), (1, 64), (2, 65), (3, 67)]
    assert "too quick" in " ".join(remarks([slot]))
    assert replace_bars(tune, {slot: slot.bar}) == tune
    assert len(tune.notes) == 5


def test_quick_note_before_a_bar_line_stays_in_its_own_bar():
    found = slots(tune_of("C63 D|E64|", "4/4", "1/64"))
    assert list(map(onsets, found)) == [[(0, 60), (23, 62)], [(0, 64)]]


@pytest.mark.parametrize(
    ("variation", "expected"),
    [
        ([(0, 6, 62), (6, 24, 64)], [(2, 3, 62), (5, 5, 64)]),
        ([(0, 6, 65), (6, 24, 64)], [(2, 2, 62), (4, 1, 65), (5, 5, 64)]),
        ([(6, 18, 64)], [(2, 2, 62), (5, 2, 64), (8, 2, 64)]),
        ([], [(2, 2, 62), (8, 2, 64)]),
    ],
)
def test_tie_survives_unless_a_note_of_it_is_replaced(variation, expected):
    tune = tune_of("C2 D2-|D2 E2-|E2 z2|")
    varied = replace_bars(tune, {slots(tune)[1]: Bar.from_notes(variation)})
    assert timed(varied) == [(0, 2, 60), *expected]


def test_tie_survives_the_varying_of_both_its_bars_in_either_order():
    tune = tune_of("C2 D2-|D2 E2|")
    first, second = slots(tune)
    both = {first: Bar.from_notes([(18, 24, 62)]), second: Bar.from_notes([(0, 6, 62)])}
    for variations in (both, dict(reversed(both.items()))):
        assert timed(replace_bars(tune, variations)) == [(3, 2, 62)]


def test_variation_of_a_short_bar_ends_with_it_and_keeps_its_spelling():
    tune = tune_of("C4|_G3|")
    varied = replace_bars(tune, {slots(tune)[1]: Bar.from_notes([(0, 20, 78), (20, 24, 60)])})
    assert varied.notes[1:] == ((4, 3, 78, "Gb"),)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.data())
def test_varying_some_bars_leaves_the_others_sounding_as_they_did(data):
    halves = st.sampled_from(["C2", "C2-", "D2-", "z2", "(3CDC-", "C/4D/4E3/2"])
    music = data.draw(st.lists(st.tuples(halves, halves).map("".join), min_size=1, max_size=5))
    tune = tune_of("|".join(["E4", *music, "C4"]))
    chosen = data.draw(st.sets(st.sampled_from(slots(tune))))
    variation = Bar.from_notes([(0, 9, 60), (12, 24, 62)])
    varied = replace_bars(tune, dict.fromkeys(chosen, variation))

    def heard(tune, slot):
        times = [slot.start + Fraction(step, 12) for step in range(48)]
        return [[n.pitch for n in tune.notes if n.start <= time < n.end] for time in times]

    for before, after in zip(slots(tune), slots(varied), strict=True):
        if before in chosen:
            assert after.bar == variation
        else:
            assert (after.bar, heard(varied, after)) == (before.bar, heard(tune, before))


def test_runs_of_bars_are_named_briefly():
    assert named_bars([3]) == "bar 3"
    assert named_bars([1, 2, 5, 6, 7, 9]) == "bars 1, 2, 5 to 7, 9"


def test_model_that_declares_more_pitches_gets_low_and_wide_bars_as_they_are():
    tune = tune_of("C,4|C,2 c'2|C,,,4|")
    assert [isinstance(slot, Unvaried) for slot in groups(tune)] == [False, True, False]
    found = groups(tune, Shape(pitches=range(36, 97)))
    assert onsets(found[1]) == [(0, 48), (12, 84)]
    assert remarks(found) == [
        "In bar 3, the melody is moved up 12 semitones into the model's range (C2 to C7), and its "
        "variations are moved back."
    ]


def test_pairs_start_with_the_melody_after_an_introduction_of_one_bar():
    found = groups(tune_of('"C"z2|C2|D2|E2|F2|', "2/4"), FOUR_BEATS)
    assert [[bar.number for bar in slot.written] for slot in found] == [[1], [2, 3], [4, 5]]
