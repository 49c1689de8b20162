"""What is wrong with a sampled variation, as one number for the policy gradient to lower."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from generator.analysis.naturalness import has_awkward_leap, repeated_notes
from generator.corpus.edits import pattern_shares
from generator.music.bar import (
    REST,
    TICKS_PER_PULSE,
    BarSet,
    Flags,
    Floats,
    Ticks,
    last_struck,
    onsets,
)
from generator.music.likeness import key_pitch_classes, mixed_beats, off_key_notes, pitch_distance
from generator.music.rhythm import pulse_patterns

_ENOUGH_BARS = 1000


@dataclass(frozen=True)
class Rhythms:
    """The rhythms of one metre's training bars."""

    pattern_shares: Floats
    whole_bars: Ticks
    """Those that occur more than once."""
    trust: float
    """From 0 to 1. A few tunes show too little of a style to hold a variation to it."""

    @classmethod
    def of(cls, bars: BarSet) -> Self:
        rhythms, counts = np.unique(_rhythm_numbers(bars.ticks), return_counts=True)
        return cls(
            pattern_shares(bars), rhythms[counts > 1], min(len(bars.ticks) / _ENOUGH_BARS, 1)
        )

    def surprise(self, bars: Ticks) -> Floats:
        patterns = pulse_patterns(onsets(bars))
        return -np.log(self.pattern_shares)[np.arange(patterns.shape[-1]), patterns].mean(-1)

    def is_rare(self, bars: Ticks) -> Flags:
        return ~np.isin(_rhythm_numbers(bars), self.whole_bars)


def variation_cost(
    bars: Ticks,
    sources: BarSet,
    misses: Floats,
    distance: Floats,
    rhythms: Rhythms,
    controls: Sequence[str],
    closeness: float,
) -> Floats:
    """The cost of bars (n, samples, T) made from n sources.

    `misses` (n, samples, 4) is each attribute's distance from the request, and `distance` (n,) the
    request's from the source on its furthest control, both in levels. Each other charge closes a
    way of meeting the request with something that is not the user's music.
    """
    source, distance = sources.ticks[:, None], distance[:, None]
    struck, pitches = onsets(bars), last_struck(bars)
    notes = struck.sum(-1)
    off_key = off_key_notes(bars, key_pitch_classes(source, sources.scales[:, None]))
    repeats, awkward = repeated_notes(bars), has_awkward_leap(bars)
    on_pulse = onsets(source) & (np.arange(bars.shape[-1]) % TICKS_PER_PULSE == 0)
    lost_on_pulse = (on_pulse & (bars != source)).sum(-1) / np.maximum(on_pulse.sum(-1), 1)

    anywhere = (
        np.sqrt(np.square(misses).sum(-1) + 1)
        + 1.2 * (np.abs(misses) > 1 + 1e-9).any(-1)
        + closeness * pitch_distance(bars, source)
        # Without this, the cheapest way to a wide range is to fling one note far from the rest.
        + 0.05 * np.sqrt(np.square(pitches - last_struck(source)).mean(-1))
        + 0.015 * (struck != onsets(source)).sum(-1)
        + 0.015 * repeats
        + 0.04 * rhythms.surprise(bars)
        + (off_key > 0)
        + 3 * off_key / np.maximum(notes, 1)
        + 2 * mixed_beats(bars, sources.metre)
        + 5 * (notes == 0)
    )
    if "rests" not in controls:
        anywhere += 0.1 * ((bars == REST) & (source != REST)).sum(-1)
        anywhere += 0.5 * (_cut_short(bars) & ~_cut_short(source)).sum(-1)
    # A small move should be what a player would do to this bar, and should do something.
    nearby = (
        0.8 * lost_on_pulse
        + 0.6 * (repeats > repeated_notes(source))
        + 0.4 * awkward
        + 0.8 * (awkward & ~has_awkward_leap(source))
        + 2 * rhythms.trust * rhythms.is_rare(bars)
        + 0.6 * (bars == source).all(-1) * (distance > 0.75)
    )
    return anywhere + nearby * np.clip(3.2 - distance, 0, 1)


def _rhythm_numbers(bars: Ticks) -> Ticks:
    return onsets(bars) @ (1 << np.arange(bars.shape[-1]))


def _cut_short(bars: Ticks) -> Flags:
    """Where a note gives way to a rest."""
    return (bars[..., 1:] == REST) & (bars[..., :-1] != REST)
