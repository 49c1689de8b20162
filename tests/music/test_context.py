import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from generator import Bar, Metre, measure
from generator.corpus.augmentation import with_random_context
from generator.formats.reader import read_bytes
from generator.music.bar import REST
from generator.music.chords import chord_mask
from generator.music.context import (
    ABSENT,
    Request,
    Requests,
    clashes,
    is_awkward,
    joins,
    time_off_chord,
)
from generator.music.feasibility import nearest_possible
from generator.music.metre import COMMON_TIME, span
from generator.music.shape import Shape, from_steps, on_steps, to_steps
from tests.formats.writing import abc, midi, note, run
from tests.slots import remarks, slots
from tests.strategies import bar_of, bars

C, F, G, A_MINOR = map(chord_mask, [(0, 4, 7), (5, 9, 0), (7, 11, 2), (9, 0, 4)])


def tune_of(music, metre="4/4", **options):
    return read_bytes(abc(music, metre).encode(), "a.abc", **options).tune


def contexts(music, metre="4/4", **options):
    return [slot.request.context for slot in slots(tune_of(music, metre, **options))]


def test_a_bar_knows_its_chords_its_neighbours_and_whether_it_closes():
    first, second, third = contexts('G|"C"CE"G"DB|cedB|"C"c2G2|]')
    assert first.harmony == (C,) * 12 + (G,) * 12 and second.harmony == (G,) * 24
    assert [each[:5] for each in (first, second, third)] == [
        (0, 67, 72, ABSENT, 24),
        (0, 71, 72, ABSENT, 24),
        (0, 71, ABSENT, 12, 24),  # the later of two equal notes
    ]


@pytest.mark.parametrize(
    ("music", "closing"),
    [
        ("CDEF|G2EC:|CDEF|EDC2|", [ABSENT, 0, ABSENT, 12]),
        ("CDEF|EDC2-|C4|", [ABSENT, 12, 0]),
        ("CDEF|EDC2-|C4-|C2z2|", [ABSENT, 12, 0, 0]),
        ('CDEF|EC2D|"C"z4|', [ABSENT, 6]),
    ],
)
def test_the_bars_that_end_a_section_close(music, closing):
    assert [each.closing for each in contexts(music)] == closing


def test_a_bar_read_alone_keeps_its_place_in_the_tune():
    music = '"C"CDEF|GABc|d2c2|'
    assert contexts(music, bar=2, bars=1) == contexts(music)[1:2]


def test_a_long_silence_parts_neighbours_and_a_tie_joins_them():
    first, second, third = contexts("CDEF|z4|GABc-|cBAG|")
    assert (first.after, second.before, second.after, third.before) == (ABSENT, ABSENT, 72, 72)


def test_without_symbols_the_harmony_is_what_the_other_parts_play():
    broken = [48, 55, 52, 55, 45, 52, 48, 52, 41, 48, 45, 48, 43, 50, 47, 50]
    file = midi(run([76, 72, 77, 74], step=2), run(broken, step=0.5, channel=1), note(0, 8, 42, 9))
    found = [slot.request.context.harmony for slot in slots(read_bytes(file, "a", track=1).tune)]
    assert [chord for harmony in found for chord in harmony[::12]] == [C, A_MINOR, F, G]


def test_a_short_bar_is_heard_and_measured_only_as_far_as_it_goes(model):
    slot = slots(tune_of("G|CDE|FE|]", "3/4"))[-1]
    assert slot.request.context.heard == 12
    grid = model.grid(slot.request, 4)
    assert (grid.cells[..., 12:] == REST).all()
    for ticks in grid.cells.reshape(-1, 18)[::9]:
        bar = Bar.from_array(ticks, grid.metre)
        assert measure(bar, "density")[0] == len(slot.notes_of(bar))
    # Two quarter notes hold at most eight sixteenths.
    levels = np.array([[0, 12], [0, 12], [2, 12], [0, 6]], dtype=float)
    assert nearest_possible(levels, grid.metre, heard=12)[..., 2].max() == 8


@pytest.mark.parametrize(
    ("music", "count"),
    [
        ('"C"CEGc|c4|', 0),
        ('"C"CDEG|c4|', 0),  # it resolves by step
        ('"C"CDGE|c4|', 1),
        ('"C"CD/A/ E/A/E|c4|', 1),  # only D starts on a pulse
        ('"C"C/AE/G2|c4|', 1),  # it starts off the pulse, and lasts one
        ('"C"CEGB|c4|', 0),  # the next bar resolves it
        ('"C"CEGB|B4|', 1),
        ("CDGA|c4|", 0),
    ],
)
def test_clashes_by_hand(music, count):
    bar = Requests.of([slots(tune_of(music))[0].request])
    assert clashes(bar.ticks, bar.context).tolist() == [count]


def test_joins_and_time_off_the_chord_by_hand():
    bar = Requests.of([slots(tune_of('F|"C"B2zc|e4|'))[0].request])
    assert joins(bar.ticks, bar.context).tolist() == [[6, 4]]
    assert time_off_chord(bar.ticks, bar.context, bar.metre) == pytest.approx([2 / 3])
    assert np.flatnonzero(is_awkward(np.arange(16))).tolist() == [6, 10, 11, 13, 14, 15]


@settings(max_examples=40)
@given(bars(), st.integers(-12, 12))
def test_transposing_a_request_changes_nothing_of_how_it_belongs(bar, semitones):
    alone = Requests.of([Request.of(bar)] * 4).with_context(after=np.full(4, 64))
    placed = with_random_context(alone, np.random.default_rng(0))
    moved = placed.transposed(np.full(4, semitones))
    for judge in (clashes, joins):
        assert (judge(moved.ticks, moved.context) == judge(placed.ticks, placed.context)).all()
    assert Requests.of(placed.as_list()).as_list() == placed.as_list()


def test_only_what_a_model_reads_tells_its_requests_apart(model):
    first, second, _ = (slot.request for slot in slots(tune_of('"C"CDEF|"F"CDEF|C4|')))
    assert first.only(()) == second.only(()) and first != second
    assert (model.identity(first) != model.identity(second)) == ("harmony" in model.network.reads)


def test_steps_hold_their_own_notes_exactly_and_move_others_to_the_nearest():
    sixteenths, triplet = bar_of((0, 60), (1, 62), (5, 64)), bar_of((0, 60), (2, 62), (4, 64))
    assert to_steps(sixteenths.array, COMMON_TIME, 4)[:5].tolist() == [60, 62, -1, 64, -1]
    assert (on_steps(triplet.array, COMMON_TIME, 4) == sixteenths.array).all()
    assert to_steps(triplet.array, COMMON_TIME, 3).tolist() == [60, 62, 64] + [-1] * 9
    assert to_steps(sixteenths.array, COMMON_TIME, 2).tolist() == [60, 64] + [-1] * 6


@settings(max_examples=40)
@given(bars(), st.sampled_from([2, 3, 4]))
def test_fitting_to_steps_twice_is_fitting_once(bar, steps):
    rows = to_steps(bar.array, COMMON_TIME, steps)
    fitted = Bar.from_array(from_steps(rows, COMMON_TIME, steps))
    assert len(rows) == 4 * steps and (to_steps(fitted.array, COMMON_TIME, steps) == rows).all()


def test_a_model_of_two_bars_takes_them_together_and_says_what_it_fitted():
    found = slots(tune_of("CDEF-|F(3G/A/B/c2|C4|"), Shape((COMMON_TIME,), bars=2, steps=4))
    assert [len(slot.written) for slot in found] == [2, 1]
    assert found[0].bar.metre == span(COMMON_TIME, 2) != Metre(4, 4)
    assert (18, 30, 65) in found[0].bar.notes and found[1].request.context.heard == 24
    assert remarks(found)[0] == "The model takes 2 bars, so bars of 4/4 are varied in pairs."
    assert "In bar 1, the model sees notes fitted to its steps." in remarks(found)
    # Each bar has its own downbeat.
    assert measure(Bar.from_notes([(0, 24, 60), (24, 48, 60)], found[0].bar.metre))[0] == 0.4


def test_endings_join_on_to_the_notes_that_are_played_beside_them():
    music = "|:CDEF|GABc|1 d4:|2 e4|]"
    body, last_shared, first_ending, second_ending = contexts(music)
    assert (first_ending.before, first_ending.after) == (72, 60)
    assert (last_shared.after, second_ending.before) == (74, 72)
    assert body.before == -1
    assert contexts(music, bar=4, bars=1)[0].before == 72


def test_a_coda_follows_the_note_from_which_the_music_leaves_for_it():
    *_, jump, coda = contexts('C4|D4"^To Coda"|E4|F4"^D.C. al Coda"||"^Coda"G4|]')
    assert (jump.after, coda.before) == (60, 62)
