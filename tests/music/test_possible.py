from itertools import product

import numpy as np
import pytest

from generator import measure
from generator.music.attributes import DEFAULT_CONTROLS
from generator.music.likeness import found_in, key_pitch_classes
from generator.music.possible import OBSTACLES, nearest_possible, obstacles
from tests.strategies import bar_of

LEVELS = np.linspace([0.5, 0, 2, 0], [18.5, 18, 16, 9], 10, axis=1)


def test_the_nearest_possible_bar_agrees_with_trying_them_all():
    straight = [ticks for ticks in product((0, 1), repeat=6) if not (ticks[2] or ticks[4])]
    triplet = [ticks for ticks in product((0, 1), repeat=6) if not any(ticks[1::2])]
    rhythms = np.array([sum(beats, ()) for beats in product({*straight, *triplet}, repeat=4)])
    pairs = np.unique(measure(np.where(rhythms, 60, -2), ["complexity", "density"]), axis=0)
    complexity, notes = pairs[pairs[:, 1] >= 2].T[:, :, None]
    ranges, step = np.arange(30), LEVELS[:, 1] - LEVELS[:, 0]
    found = nearest_possible(LEVELS)
    for cell in np.random.default_rng(0).integers(10, size=(40, 4)):
        asked = LEVELS[range(4), cell]
        options = complexity, ranges, notes, np.clip(asked[3], ranges / (notes - 1), ranges)
        least = sum(((x - a) / s) ** 2 for x, a, s in zip(options, asked, step, strict=True)).min()
        assert np.square((found[tuple(cell)] - asked) / step).sum() == pytest.approx(least)


@pytest.mark.parametrize(
    ("cell", "reason"),
    [
        ((1, 4, 3, 3), ""),
        ((9, 2, 0, 4), "So few notes cannot make a rhythm"),
        ((0, 4, 9, 3), "So many notes"),
        ((2, 1, 4, 9), "The leaps cannot be bigger"),
        ((0, 6, 0, 1), "So few notes cannot get from"),
    ],
)
def test_an_impossible_request_is_given_its_reason(cell, reason):
    given = OBSTACLES[obstacles(DEFAULT_CONTROLS, LEVELS)[cell]]
    assert given.startswith(reason) and bool(given) == bool(reason)


def test_every_reason_is_true_of_the_request_it_is_given_for():
    reasons = obstacles(DEFAULT_CONTROLS, LEVELS)
    complexity, span, notes, jump = np.meshgrid(*LEVELS, indexing="ij")
    # Eight triplet off-beats weigh 2 each, and the eight plainest ticks 0.2 to 0.67.
    assert (complexity > np.minimum(2 * notes, 16))[reasons == 1].all()
    assert (complexity < np.maximum(0.5 * notes, notes - 4.2))[reasons == 2].all()
    assert (jump > span)[reasons == 3].all()
    assert (jump * (notes - 1) < span)[reasons == 4].all()
    assert ((notes > 12) & (complexity > 11.79))[reasons == 5].all()  # sixteen weigh 11.79
    assert set(reasons.ravel()) >= set(range(6))


def test_the_rule_follows_the_order_of_the_controls_and_knows_no_others():
    order = [1, 2, 3, 0]
    shuffled = obstacles([DEFAULT_CONTROLS[k] for k in order], LEVELS[order])
    assert (shuffled == obstacles(DEFAULT_CONTROLS, LEVELS).transpose(order)).all()
    assert obstacles(["contour", "range", "density", "jump"], LEVELS) is None


def test_the_key_of_a_triad_is_its_own_major_scale():
    e_flat = key_pitch_classes(bar_of((0, 63), (6, 67), (12, 70)).array)
    assert np.flatnonzero(e_flat).tolist() == [0, 2, 3, 5, 7, 8, 10]


def test_a_bar_is_found_in_any_transposition_but_not_in_another_rhythm():
    known = np.array([bar_of((0, 60), (6, 64)).ticks])
    asked = [bar_of((0, 67), (6, 71)), bar_of((0, 67), (6, 70)), bar_of((0, 60), (9, 64))]
    assert found_in(np.array([bar.ticks for bar in asked]), known).tolist() == [True, False, False]
