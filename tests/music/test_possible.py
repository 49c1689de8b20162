from itertools import product

import numpy as np
import pytest

from generator.music.attributes import DEFAULT_CONTROLS, measure
from generator.music.bar import HOLD, METRES, REST, Bar, tick_count
from generator.music.feasibility import (
    CONFLICTS,
    Obstacle,
    level_size,
    nearest_possible,
    obstacles,
    targets,
)
from generator.music.metre import COMMON_TIME, Metre
from generator.music.similarity import (
    best_scales,
    key_pitch_classes,
    mixed_beats,
    occurs_in_any_key,
)

LEVELS = np.linspace([0.5, 0, 2, 0], [18.5, 18, 16, 9], 10, axis=1)
IMPOSSIBLE = sum(CONFLICTS)


def every_rhythm(metre):
    onsets = np.array(list(product((0, 1), repeat=tick_count(metre))))
    return np.where(onsets, 60, REST)


@pytest.mark.parametrize("metre", [Metre(2, 4), Metre(3, 8), Metre(6, 8), Metre(7, 8)], ids=str)
def test_the_nearest_possible_bar_agrees_with_trying_them_all(metre):
    rhythms = every_rhythm(metre)
    rhythms = rhythms[mixed_beats(rhythms, metre) == 0]
    pairs = np.unique(measure(rhythms, ["complexity", "density"], metre), axis=0)
    complexity, notes = pairs[pairs[:, 1] >= 2].T[:, :, None]
    ranges, step = np.arange(30), level_size(LEVELS)
    found = nearest_possible(LEVELS, metre)
    for cell in np.random.default_rng(0).integers(10, size=(40, 4)):
        asked = LEVELS[range(4), cell]
        options = complexity, ranges, notes, np.clip(asked[3], ranges / (notes - 1), ranges)
        least = sum(((x - a) / s) ** 2 for x, a, s in zip(options, asked, step, strict=True)).min()
        assert np.square((found[tuple(cell)] - asked) / step).sum() == pytest.approx(least)


def test_a_cell_is_impossible_exactly_when_none_of_all_the_bars_meets_it():
    metre = Metre(3, 8)
    levels = np.array(
        [np.linspace(0.2, 8, 7), np.linspace(0, 4, 7), range(7), np.linspace(0, 5, 7)]
    )
    # Every bar of up to six notes within the four semitones that any level accepts.
    bars = np.array(list(product([HOLD, *range(60, 65)], repeat=6)))
    bars[:, 0] = np.where(bars[:, 0] == HOLD, REST, bars[:, 0])
    values = np.unique(measure(bars, metre=metre), axis=0)
    within = level_size(levels) + 1e-9
    close = np.abs(values[:, None] - targets(levels).reshape(-1, 4)) <= within
    flags = obstacles(DEFAULT_CONTROLS, levels, metre, within).ravel()
    assert (close.all(-1).any(0) == (flags & IMPOSSIBLE == 0)).all()
    for obstacle, (involved, _) in CONFLICTS.items():
        together = close[..., [name in involved for name in DEFAULT_CONTROLS]].all(-1).any(0)
        assert not together[flags & obstacle > 0].any(), obstacle


@pytest.mark.parametrize("metre", METRES, ids=str)
def test_no_random_bar_escapes_a_conflict(metre):
    random, width = np.random.default_rng(0), tick_count(metre)
    pitches = random.integers(55, random.integers(56, 80, (600, 1)), (600, width))
    values = measure(
        np.where(random.random((600, width)) < random.random((600, 1)), pitches, REST), metre=metre
    )
    levels = np.linspace(0, np.percentile(values, 90, axis=0), 6, axis=1)
    within = level_size(levels)
    flags = obstacles(DEFAULT_CONTROLS, levels, metre, within).ravel()
    close = np.abs(values[:, None] - targets(levels).reshape(-1, 4)) < within
    assert (flags & IMPOSSIBLE).any()
    for obstacle, (involved, _) in CONFLICTS.items():
        together = close[..., [name in involved for name in DEFAULT_CONTROLS]].all(-1).any(0)
        assert not together[flags & obstacle > 0].any(), obstacle


@pytest.mark.parametrize(
    ("cell", "obstacle"),
    [
        ((1, 4, 3, 3), 0),
        ((9, 2, 0, 4), Obstacle.TOO_FEW_NOTES),
        ((1, 4, 9, 3), Obstacle.TOO_MANY_NOTES),
        ((2, 1, 4, 9), Obstacle.LEAPS_OVER_RANGE),
        ((3, 6, 0, 1), Obstacle.STEPS_UNDER_RANGE),
        ((0, 9, 0, 0), Obstacle.STEPS_UNDER_RANGE | Obstacle.RHYTHM_TOO_PLAIN),
        ((9, 4, 9, 3), Obstacle.NEEDS_MIXED_BEAT),
    ],
)
def test_a_request_is_given_its_obstacle(cell, obstacle):
    assert obstacles(DEFAULT_CONTROLS, LEVELS, COMMON_TIME, level_size(LEVELS))[cell] == obstacle


def test_the_rules_follow_the_order_of_the_controls():
    order, within = [1, 2, 3, 0], level_size(LEVELS)
    names = [DEFAULT_CONTROLS[k] for k in order]
    usual = obstacles(DEFAULT_CONTROLS, LEVELS, COMMON_TIME, within)
    shuffled = obstacles(names, LEVELS[order], COMMON_TIME, within[order])
    assert (shuffled == usual.transpose(order)).all()
    nearest = nearest_possible(LEVELS, COMMON_TIME).transpose(*order, 4)[..., order]
    assert (nearest_possible(LEVELS[order], COMMON_TIME, names) == nearest).all()


def test_among_other_controls_only_the_known_conflicts_are_claimed():
    names = ["contour", "range", "rests", "jump"]
    flags = obstacles(names, LEVELS, COMMON_TIME, level_size(LEVELS))
    assert flags[3, 0, 7, 9] == Obstacle.LEAPS_OVER_RANGE
    assert flags[9, 1, 0, 1] == Obstacle.UNKNOWN
    assert flags.all()


def test_the_key_of_a_triad_is_its_own_major_scale():
    triad = Bar.from_notes([(0, 6, 63), (6, 12, 67), (12, 24, 70)]).array
    e_flat = key_pitch_classes(triad, best_scales(triad))
    assert np.flatnonzero(e_flat).tolist() == [0, 2, 3, 5, 7, 8, 10]


def test_a_bar_is_found_in_any_transposition_but_not_in_another_rhythm():
    known, *asked = (
        Bar.from_notes([(0, tick, first), (tick, 24, second)]).ticks
        for first, tick, second in [(60, 6, 64), (67, 6, 71), (67, 6, 70), (60, 9, 64)]
    )
    assert occurs_in_any_key(np.array(asked), np.array([known])).tolist() == [True, False, False]
