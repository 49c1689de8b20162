import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from generator import Bar
from generator.models.steered.cost import variation_cost
from generator.models.steered.losses import order_loss
from generator.music.attributes import DEFAULT_CONTROLS
from generator.music.likeness import key_pitch_classes, off_key_notes
from generator.training.edits import Editor, pattern_shares
from tests.strategies import bar_of, bars

SOURCE = bar_of((0, 60), (6, 64), (12, 67), (18, 65))


def test_the_regulariser_on_two_bars():
    dimensions = torch.tensor([[0.0], [0.1]])
    for order in (1, -1):
        loss = order_loss(dimensions, torch.tensor([[0.0], [5.0 * order]]))
        assert loss.item() == pytest.approx((math.tanh(1) - order) ** 2 / 2)


@given(st.lists(bars().filter(lambda bar: bar.notes), min_size=1, max_size=4), st.integers(0, 99))
def test_edits_give_well_formed_bars_in_range_and_in_key(corpus, seed):
    corpus = np.array([bar.ticks for bar in corpus])
    editor = Editor(corpus, pattern_shares(corpus), np.random.default_rng(seed))
    varied = editor.diversify(16)
    edited = editor.edit(varied)
    for ticks in [*varied, *edited]:
        pitches = [note.pitch for note in Bar.from_array(ticks).notes]
        assert 55 <= min(pitches) <= max(pitches) <= 84
    assert not off_key_notes(edited, key_pitch_classes(varied)).any()


def cost(bar, miss=0.0, controls=DEFAULT_CONTROLS):
    misses, patterns = np.full((1, 1, 4), miss), np.full(64, 1 / 64)
    return variation_cost(
        bar.array[None, None], SOURCE.array[None, None], misses, patterns, controls
    )


def test_each_way_of_cheating_costs_more_than_its_honest_neighbour():
    assert cost(SOURCE, miss=1) > cost(SOURCE)
    assert cost(Bar.from_notes([])) > cost(SOURCE, miss=2)
    assert cost(bar_of((0, 61), (6, 64))) > cost(bar_of((0, 62), (6, 64)))
    assert cost(bar_of((0, 60), (2, 62), (3, 64))) > cost(bar_of((0, 60), (2, 62), (4, 64))) + 1


def test_chopping_a_note_costs_unless_rests_are_a_control():
    chopped = Bar.from_notes([(0, 3, 60), *SOURCE.notes[1:]])
    assert cost(chopped) > cost(SOURCE) + 0.5
    assert cost(chopped, controls=["rests"]) == cost(SOURCE)
