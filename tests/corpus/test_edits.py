import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from generator.corpus.augmentation import Augmenter, bars_from_onsets, fill_in_metres, join
from generator.music.bar import METRES, Bar, tick_count
from generator.music.context import Requests
from generator.music.metre import COMMON_TIME, Metre
from generator.music.similarity import key_pitch_classes, off_key_notes

JIG = Metre(6, 8)


def random_bars(metre, size, random):
    shape = (size, tick_count(metre))
    ticks = bars_from_onsets(
        random.random(shape) < 0.4, random.integers(55, 85, shape), random.random(shape) < 0.1
    )
    return Requests.from_ticks(ticks, metre, random.integers(12, size=size))


def bar_set(metre, scale, *notes):
    return Requests.from_ticks(Bar.from_notes(notes, metre).array[None], metre, np.array([scale]))


def assert_well_formed(ticks, metre):
    for row in ticks:
        pitches = [note.pitch for note in Bar.from_array(row, metre).notes]
        assert 55 <= min(pitches) <= max(pitches) <= 84


@given(st.sampled_from(METRES), st.integers(1, 4), st.integers(0, 99))
def test_edits_give_well_formed_bars_in_range_and_in_key(metre, size, seed):
    random = np.random.default_rng(seed)
    editor = Augmenter(random_bars(metre, size, random), random)
    varied = editor.diversify(16)
    assert_well_formed(varied.ticks, metre)
    for edited in (editor.edit(varied), editor.disguise(varied)):
        assert_well_formed(edited, metre)
        assert not off_key_notes(
            edited, key_pitch_classes(varied.ticks, varied.context.scale)
        ).any()


def test_a_bar_in_another_key_takes_its_scale_with_it():
    editor = Augmenter(bar_set(JIG, 2, (0, 12, 62)), np.random.default_rng(0))
    moved = editor.transposed(editor.draw(50))
    assert len(set(moved.context.scale)) > 6
    assert (moved.ticks[:, 0] % 12 == moved.context.scale).all()


def test_a_join_takes_the_smoothest_tail_in_the_heads_key():
    head = bar_set(JIG, 0, (0, 6, 60), (6, 12, 72))
    fifth_in_d, second_in_d = bar_set(JIG, 2, (6, 12, 69)), bar_set(JIG, 2, (6, 12, 76))
    joined = join(head, [fifth_in_d, second_in_d], 6)
    assert Bar.from_array(joined.ticks[0], JIG).notes == [(0, 6, 60), (6, 12, 62)]


@pytest.mark.parametrize("only", [COMMON_TIME, JIG, Metre(7, 8), Metre(3, 8)])
def test_one_metre_supplies_all_the_others(only):
    own = random_bars(only, 40, np.random.default_rng(0))
    supplied = fill_in_metres({only: own}, METRES)
    assert set(map(bytes, supplied[only].ticks)) == set(map(bytes, own.ticks))
    for metre in METRES:
        assert len(supplied[metre].ticks) >= 15
        assert_well_formed(supplied[metre].ticks, metre)
