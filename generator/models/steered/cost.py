"""What is wrong with a sampled variation, as one number for the policy gradient to lower."""

from collections.abc import Sequence

import numpy as np

from generator.music.bar import REST, Flags, Floats, Ticks, last_struck, onsets
from generator.music.likeness import key_pitch_classes, mixed_beats, off_key_notes, pitch_distance
from generator.music.possible import beat_patterns


def variation_cost(
    bars: Ticks, sources: Ticks, misses: Floats, patterns: Floats, controls: Sequence[str]
) -> Floats:
    """The cost of bars (n, samples, 24) made from sources (n, 1, 24).

    `misses` (n, samples, 4) is each attribute's distance from the request, in levels. Each other
    charge closes a way of meeting the request with something that is not the user's music.
    """
    struck, pitches = onsets(bars), last_struck(bars)
    notes = struck.sum(-1)
    cost = (
        np.sqrt(np.square(misses).sum(-1) + 1)
        + 0.09 * pitch_distance(bars, sources)
        # Without this, the cheapest way to a wide range is to fling one note far from the rest.
        + 0.06 * np.sqrt(np.square(pitches - last_struck(sources)).mean(-1))
        + 0.025 * (struck[..., 1:] & (np.diff(pitches) == 0)).sum(-1)  # repeated notes
        + 0.02 * (struck != onsets(sources)).sum(-1)
        + 4 * off_key_notes(bars, key_pitch_classes(sources)) / np.maximum(notes, 1)
        + 2 * mixed_beats(bars)
        - 0.04 * np.log(patterns)[beat_patterns(struck)].mean(-1)
        + 5 * (notes == 0)
    )
    if "rests" not in controls:
        cost += 0.1 * ((bars == REST) & (sources != REST)).sum(-1)
        cost += 0.5 * (_cut_short(bars) & ~_cut_short(sources)).sum(-1)
    return cost


def _cut_short(bars: Ticks) -> Flags:
    """Where a note gives way to a rest."""
    return (bars[..., 1:] == REST) & (bars[..., :-1] != REST)
