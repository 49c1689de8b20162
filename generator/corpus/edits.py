"""Random changes to batches of bars, (n, 24).

A folk corpus is narrow, and users bring anything. `diversify` widens what the model learns to
reproduce; `edit` makes a related bar with other attributes, to show what a control does.
"""

from dataclasses import dataclass

import numpy as np

from generator.music.bar import (
    BEATS,
    HIGHEST,
    HOLD,
    LOWEST,
    REST,
    TICKS,
    TICKS_PER_BEAT,
    Flags,
    Floats,
    Ticks,
    last_struck,
    onsets,
    transpose,
)
from generator.music.likeness import key_pitch_classes
from generator.music.possible import BEAT_PATTERNS, IS_MIXED, beat_patterns

_TICK = np.arange(TICKS)
_EIGHTHS = _TICK[::3]
_SIXTEENTHS = _TICK[~np.isin(_TICK % TICKS_PER_BEAT, (2, 4))]


def _spell(struck: Flags, pitches: Ticks, stops: Flags) -> Ticks:
    """Bars in which each note lasts until the next onset or stop. None is left silent."""
    struck = struck | (~struck.any(-1, keepdims=True) & (_TICK == 0))
    last_onset = np.maximum.accumulate(np.where(struck, _TICK, -1), -1)
    last_stop = np.maximum.accumulate(np.where(stops, _TICK, -1), -1)
    sounding = (last_onset >= 0) & (last_onset >= last_stop)
    return np.where(struck, pitches, np.where(sounding, HOLD, REST))


def _stops(bars: Ticks) -> Flags:
    return bars == REST


def pattern_shares(bars: Ticks) -> Floats:
    """How common each of the 64 beat patterns is, with a floor so that none is ruled out."""
    counts = np.bincount(beat_patterns(onsets(bars)).ravel(), minlength=len(BEAT_PATTERNS)) + 20
    return counts / counts.sum()


@dataclass(frozen=True)
class Editor:
    corpus: Ticks
    patterns: Floats
    """The corpus's `pattern_shares`."""
    random: np.random.Generator

    def diversify(self, size: int) -> Ticks:
        bars = self._draw(size)
        for share, change in (
            (0.15, self._squeeze),
            (0.4, self._splice),
            (0.15, self._thin),
            (0.25, self.edit),
            (0.1, self._add_rests),
            (0.06, self._open_with_rest),
            (0.1, self._roughen),
        ):
            bars = np.where(self._chance(share, size), change(bars), bars)
        pitches = last_struck(bars)
        shifts = self.random.integers(LOWEST - pitches.min(-1), HIGHEST - pitches.max(-1) + 1)
        return transpose(bars, shifts[:, None])

    def edit(self, bars: Ticks) -> Ticks:
        size, random = len(bars), self.random
        # Flattened shares bring up rare patterns; a random tilt makes whole bars sparse or busy.
        tilt = np.exp(random.normal(0.2, 0.7, (size, 1)) * BEAT_PATTERNS.sum(-1))
        odds = np.log(self.patterns**0.35 * tilt) - 99 * IS_MIXED
        drawn = (odds[:, None] + random.gumbel(size=(size, BEATS, len(IS_MIXED)))).argmax(-1)
        swapped = random.random((size, BEATS)) < random.uniform(-0.2, 1.3, (size, 1))
        struck = BEAT_PATTERNS[np.where(swapped, drawn, beat_patterns(onsets(bars)))]
        edited = _spell(struck.reshape(size, TICKS), last_struck(bars), _stops(bars))
        edited = np.where(self._chance(0.2, size), self._thin(edited), edited)
        edited = np.where(self._chance(0.08, size), self._add_rests(edited), edited)

        struck, pitches = onsets(edited), last_struck(edited)
        centre = pitches.mean(-1, keepdims=True)
        curve = centre + (pitches - centre) * (1 + self._amount(0.6, -1, 1.4, size))
        curve += self._amount(0.4, -5, 5, size) * (-1) ** struck.cumsum(-1)
        curve += self._amount(0.3, -9, 9, size) * np.linspace(-1, 1, TICKS)
        curve += self._amount(0.15, -7, 7, size)
        candidates = np.arange(LOWEST, HIGHEST + 1)
        off_key = ~key_pitch_classes(bars)[:, None, candidates % 12]
        snapped = candidates[(np.abs(curve[..., None] - candidates) + 99 * off_key).argmin(-1)]
        return np.where(struck, snapped, edited)

    def _draw(self, size: int) -> Ticks:
        return self.corpus[self.random.integers(len(self.corpus), size=size)]

    def _chance(self, share: float, size: int, width: int = 1) -> Flags:
        return self.random.random((size, width)) < share

    def _amount(self, share: float, low: float, high: float, size: int) -> Floats:
        return self._chance(share, size) * self.random.uniform(low, high, (size, 1))

    def _squeeze(self, bars: Ticks) -> Ticks:
        """Two bars at double speed, which supplies runs of sixteenths."""
        pair = np.stack([bars, self._draw(len(bars))], 1)
        struck, pitches = np.zeros(bars.shape, dtype=bool), np.zeros_like(bars)
        struck[:, _SIXTEENTHS] = onsets(pair)[..., _EIGHTHS].reshape(len(bars), -1)
        pitches[:, _SIXTEENTHS] = last_struck(pair)[..., _EIGHTHS].reshape(len(bars), -1)
        return _spell(struck, pitches, np.zeros_like(struck))

    def _splice(self, bars: Ticks) -> Ticks:
        joins = TICKS_PER_BEAT * self.random.integers(1, BEATS, (len(bars), 1))
        spliced = np.where(joins > _TICK, bars, self._draw(len(bars)))
        return _spell(onsets(spliced), last_struck(spliced).clip(LOWEST), _stops(spliced))

    def _thin(self, bars: Ticks) -> Ticks:
        kept = self.random.random(bars.shape) < self.random.uniform(0.1, 0.9, (len(bars), 1))
        kept[:, :1] |= self._chance(0.8, len(bars))
        return _spell(onsets(bars) & kept, last_struck(bars), _stops(bars))

    def _add_rests(self, bars: Ticks) -> Ticks:
        stops = self.random.random(bars.shape) < self.random.random((len(bars), 1)) ** 2
        dropped = stops & self._chance(0.25, len(bars), TICKS)
        return _spell(onsets(bars) & ~dropped, last_struck(bars), _stops(bars) | stops)

    def _open_with_rest(self, bars: Ticks) -> Ticks:
        late = self.random.integers(1, TICKS * 3 // 4, (len(bars), 1)) <= _TICK
        return _spell(onsets(bars) & late, last_struck(bars), _stops(bars))

    def _roughen(self, bars: Ticks) -> Ticks:
        """Chromatic notes, and now and then onsets on any tick at all."""
        stray = self.random.random(bars.shape) < self.random.random((len(bars), 1)) ** 5
        nudges = self.random.integers(-2, 3, bars.shape) * self._chance(0.3, len(bars), TICKS)
        pitches = (last_struck(bars) + nudges).clip(LOWEST, HIGHEST)
        return _spell(onsets(bars) | stray, pitches, _stops(bars))
