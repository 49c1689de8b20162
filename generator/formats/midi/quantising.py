"""Find the beat of played notes, and the times at which those notes would be written.

A unit is a quarter note, or an eighth in a metre of eighths. Each unit is divided evenly, as finely
as its notes need and the playing can show. A file that is already exact comes through unchanged.
"""

from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from generator.formats.midi.recording import SLACK, Performance, Stroke, Voice
from generator.formats.score import FileBar
from generator.music.bar import Floats, Ticks
from generator.music.tune import WrittenNote
from generator.music.viterbi import viterbi_path

# How usual a note is at each phase of a beat, and how far in beats a player strays from it.
_USUAL_PHASES = {0: 1.0, 1 / 2: 0.6, 1 / 4: 0.4, 3 / 4: 0.4, 1 / 3: 0.4, 2 / 3: 0.5}
_STRAY = 0.04
_PHASES = 48
# In quarter notes: just under halfway from a sixteenth to the nearest triplet.
NEAR_TICK = 0.04
# Under this `_steadiness`, no one offset explains the notes. Fewer notes than this show no tempo.
_UNSTEADY, _ENOUGH_NOTES = 0.5, 24
# The beats a minute that are likeliest, and the cost of each 48th by which a beat is early or late.
_USUAL_TEMPO, _STIFFNESS = 80, 0.005

_EXACT_DIVISIONS = np.array([*range(1, 17), 24, 32])
_RARE_DIVISIONS = np.array([7, 9, 10, 11, 13, 16])
_PLAYED_DIVISIONS = np.array([1, 2, 3, 4, 6, 8])
# A voice is exact if this share of its notes is. Ornaments need not be.
_MOSTLY = 0.6
_USUAL_DIVISIONS = np.array([*_PLAYED_DIVISIONS, 5, 7, 12, 16])
# In log odds, the cost of two notes on one point, which loses the shorter; of a note off the grid
# in an exact voice; and of a division that is not usual.
_COLLISION, _INEXACT, _ODD_DIVISION = 6, 2, 8
# In quarter notes: the least that a player is taken to stray, and the most that legato overlaps.
_LEAST_STRAY, _LEGATO = 0.02, 0.45
# In quarter notes: a played note this far ahead of a unit belongs to it.
_AHEAD = 0.1


@dataclass(frozen=True, eq=False)
class Clock:
    """A piecewise linear map from the file's time to musical time. Both are in quarter notes."""

    in_file: Floats
    in_music: Floats

    def __call__(self, times: Floats) -> Floats:
        """The musical times of these file times. Beyond its ends, the clock keeps its mean
        speed."""
        inside = np.clip(times, self.in_file[0], self.in_file[-1])
        return np.interp(inside, self.in_file, self.in_music) + (times - inside) * self.speed

    def at(self, time: float | Fraction) -> float:
        return float(self(np.array(float(time))))

    @property
    def speed(self) -> float:
        return float(np.ptp(self.in_music) / np.ptp(self.in_file))

    @property
    def inverse(self) -> "Clock":
        return Clock(self.in_music, self.in_file)

    def later(self, quarters: float) -> "Clock":
        """The same clock, with its zero at what was `quarters`."""
        return Clock(self.in_file, self.in_music - quarters)


FILE_CLOCK = Clock(np.array([0.0, 1.0]), np.array([0.0, 1.0]))


def fits_file(performance: Performance) -> bool:
    """Whether the notes lie on the file's own grid, about as well as on any that is shifted."""
    starts, offset = performance.starts, steady_offset(performance)
    own, shifted = (np.mean(np.abs(misses(starts - by)) <= NEAR_TICK) for by in (0, offset))
    return bool(own >= 0.9 * shifted or abs(offset) < SLACK / 2)


def steady_offset(performance: Performance) -> float:
    """How far after the file's quarter notes the beats fall, from -1/2 to 1/2."""
    phases = np.arange(_PHASES) / _PHASES
    counts = np.bincount(_phase_bins(performance.starts), performance.weights, _PHASES)
    rough = phases[(counts @ _usualness(phases[:, None] - phases)).argmax()]
    offset = rough + np.median(misses(performance.starts - rough))
    return float((offset + 0.5) % 1 - 0.5)


def misses(times: Floats) -> Floats:
    """Each time's signed distance from the nearest sixteenth or triplet. Late is positive."""
    late = times[:, None] % 1 - [*_USUAL_PHASES, 1]
    return late[np.arange(len(times)), np.abs(late).argmin(1)]


def free_clock(performance: Performance, tempo: float, beat: float) -> Clock | None:
    """A clock that follows music played without a click. None if the file's own beat will do.

    `tempo` is the file's, and each beat found is given `beat` quarter notes.
    """
    starts, weights = performance.starts, performance.weights
    steadiness = _steadiness(starts, weights)
    exact = np.mean(np.abs(starts * 24 - np.rint(starts * 24)) < 0.06) > 0.6
    if exact or steadiness > _UNSTEADY or np.sum(np.diff(starts) > SLACK) < _ENOUGH_NOTES:
        return None
    period = _period(starts, weights, tempo)
    beats = period * _follow(starts / period, weights)
    clock = Clock(beats, np.arange(len(beats), dtype=float))
    if len(beats) < 2 or _steadiness(clock(starts), weights) < steadiness + 0.15:
        return None
    # Playing that is only loose strays from the file's beat, but never far.
    return (
        Clock(beats, clock.in_music * beat) if np.std(beats - clock.in_music) > _STRAY * 2 else None
    )


def _phase_bins(times: Floats) -> np.ndarray:
    return np.rint(times * _PHASES).astype(int) % _PHASES


def _usualness(times: Floats) -> Floats:
    """How usual an onset is at each time's phase in the beat, from 0 to 1."""
    away = (times[..., None] - list(_USUAL_PHASES) + 0.5) % 1 - 0.5
    return (np.exp(-((away / _STRAY) ** 2) / 2) * list(_USUAL_PHASES.values())).max(-1)


def _steadiness(times: Floats, weights: Floats) -> float:
    """1 if all notes lie on one grid of sixteenths or triplets, wherever it starts; 0 at random."""
    turns = np.exp(2j * np.pi * times[:, None] * [2, 3, 4, 6])
    return float(np.abs(weights @ turns).max() / weights.sum())


def _period(starts: Floats, weights: Floats, tempo: float) -> float:
    """The beat's length in the file's quarter notes: the lag at which the accents best recur."""
    frames = np.bincount(np.rint((starts - starts[0]) * _PHASES).astype(int), weights)
    size = 2 * len(frames) + 64 * _PHASES
    blur = np.exp(-((2 * np.pi * np.fft.rfftfreq(size) * _STRAY * _PHASES) ** 2))
    recurrence = np.fft.irfft(np.abs(np.fft.rfft(frames, size)) ** 2 * blur, size)
    octaves = np.linspace(-1, 1, 801)
    periods = tempo / _USUAL_TEMPO * 2**octaves
    lags = periods[:, None] * _PHASES * [1, 2, 3, 4]
    support = np.interp(lags, np.arange(size), recurrence).sum(1)
    period = float(periods[(support * np.exp(-(octaves**2) / 2)).argmax()])
    # The notes do not tell a beat from its half or its double. The file's own is taken if it is
    # one of them, and otherwise the most usual.
    choices = period * np.array([0.5, 1, 2])
    wanted = 1 if np.abs(choices - 1).min() < 0.05 else tempo / _USUAL_TEMPO
    return float(choices[np.abs(np.log(choices / wanted)).argmin()])


def _follow(times: Floats, weights: Floats) -> Floats:
    """The beats' times, by Viterbi's method over each beat's phase. The period must be near 1."""
    phases = np.arange(_PHASES) / _PHASES
    first = int(times[0])
    counts = np.zeros((int(times[-1]) - first + 2, _PHASES))
    np.add.at(counts, (times.astype(int) - first, _phase_bins(times)), weights)
    gains = counts @ _usualness(phases[:, None] - phases) * len(counts) / weights.sum()
    steps = (np.arange(_PHASES)[:, None] - np.arange(_PHASES) + _PHASES // 2) % _PHASES
    path = viterbi_path(gains, _STIFFNESS * (steps - _PHASES // 2) ** 2)
    drift = np.unwrap(phases[path], period=1)
    # Each phase belongs to the middle of its stretch, and the beats fall where the count is whole.
    middles = first + np.arange(len(drift)) + 0.5
    counted = middles - drift
    return np.interp(np.arange(np.ceil(counted[0]), counted[-1]), counted, middles)


class _Positions(NamedTuple):
    """Times as a bar's index, a count of whole units into the bar, and a fraction of a unit."""

    bars: Ticks
    units: Ticks
    parts: Floats
    sizes: Floats
    """Of the unit, in quarter notes."""

    @property
    def unit_ids(self) -> Ticks:
        """A number for each unit that grows with time."""
        return self.bars * 2**20 + self.units


class Quantiser:
    """Rounds played notes to the beats of these bars and their divisions."""

    def __init__(self, bars: list[FileBar], resolution: int) -> None:
        self._resolution = resolution
        self._exact = max(0.55 / resolution, 0.003)
        self._lines = np.array([bar.start for bar in bars], dtype=float)
        self._sizes = [min(Fraction(4, bar.metre.lower), Fraction(1)) for bar in bars]
        # A pick-up's beats are counted back from its end.
        self._origins = [
            bar.end - bar.metre.length if bar.opens_section or bar is bars[0] else bar.start
            for bar in bars
        ]
        self._floats = np.array([self._origins, self._sizes], dtype=float)

    def as_they_are(self, voice: Voice) -> dict[Stroke, WrittenNote] | None:
        """Each stroke's note at the file's own times, or None if one is too complex to write."""
        times = [
            [Fraction(round(time * self._resolution), self._resolution) for time in stroke[:2]]
            for stroke in voice.strokes
        ]
        if any(start.denominator > 200 or end.denominator > 200 for start, end in times):
            return None
        return {
            stroke: WrittenNote(start, end - start, stroke.pitch)
            for (start, end), stroke in zip(times, voice.strokes, strict=True)
            if end > start
        }

    def notes(self, voice: Voice) -> dict[Stroke, WrittenNote]:
        """Each stroke's written note. Ornaments have none."""
        chords = _chords(voice)
        onsets = np.array([chord[0].start for chord in chords])
        starts, lag, divisions = self._starts(onsets)
        # Of notes that fall on one point without being a chord, the shorter are ornaments.
        kept: dict[Fraction, list[Stroke]] = {}
        for start, chord in zip(starts, chords, strict=True):
            rival = kept.get(start, [])
            kept[start] = rival + chord if voice.drums else max(chord, rival, key=_longest)
        struck = [(start, stroke) for start in sorted(kept) for stroke in kept[start]]
        ends = self._ends(struck, lag, divisions)
        return {
            stroke: WrittenNote(start, end - start, stroke.pitch)
            for (start, stroke), end in zip(struck, ends, strict=True)
        }

    def _starts(self, onsets: Floats) -> tuple[list[Fraction], float, dict[int, int]]:
        """The written onsets, the voice's steady lag, and the division of each unit with notes."""
        ticks = self._on_ticks(onsets)
        if ticks and len(set(ticks)) == len(ticks):
            return ticks, 0.0, {}
        lag = float(np.median(misses(onsets)))
        if self._share_exact(onsets) >= max(_MOSTLY, self._share_exact(onsets - lag)):
            lag = 0.0
        onsets = onsets - lag
        exact = self._share_exact(onsets) >= _MOSTLY
        positions = self._positions(onsets, self._exact if exact else _AHEAD)
        options = _EXACT_DIVISIONS if exact else _PLAYED_DIVISIONS

        # (onsets, options), in log odds: a fine division fits more by chance, so it costs more.
        nearest = np.rint(positions.parts[:, None] * options) / options
        errors = np.abs(nearest - positions.parts[:, None]) * positions.sizes[:, None]
        costs = errors / max(np.abs(misses(onsets)).mean(), _LEAST_STRAY) + np.log(options)
        if exact:  # Even so, a run or an ornament may have been played in by hand.
            costs += _INEXACT * (errors > self._exact) + np.minimum(errors / self._exact, 1)
        else:
            costs[positions.sizes[:, None] / options < 1 / 8] = np.inf
        unit_ids, firsts, unit_of = np.unique(
            positions.unit_ids, return_index=True, return_inverse=True
        )
        collide = (np.diff(unit_of) == 0)[:, None] & (np.diff(nearest, axis=0) == 0)
        costs[1:] += _COLLISION * collide
        costs = np.add.reduceat(costs, firsts)
        if exact:
            costs += _ODD_DIVISION * ~np.isin(options, _USUAL_DIVISIONS)
        else:
            costs -= _familiarity(np.split(nearest + 0.0, firsts[1:]), costs.argmin(1))
        chosen = options[costs.argmin(1)]
        divisions = dict(zip(unit_ids.tolist(), chosen.tolist(), strict=True))
        return self._rounded(positions, chosen[unit_of]), lag, divisions

    def _ends(
        self, struck: list[tuple[Fraction, Stroke]], lag: float, divisions: dict[int, int]
    ) -> list[Fraction]:
        """The written end of each (written onset, stroke)."""
        starts = [start for start, _ in struck]
        written = np.array(starts, dtype=float)
        played, ends = (np.array([stroke[:2] for _, stroke in struck]) - lag).T
        following = np.searchsorted(written, written, side="right")
        waits = np.append(written, np.inf)[following] - written
        # Fifths are no sign of exactness here: a gate of 80% gives them too.
        exact = self._share_exact(ends, tuplets=False) >= 0.8
        if not exact and (gate := _gate((ends - played) / waits)):
            ends = written + (ends - played) / gate
        ticks = None if divisions else self._on_ticks(ends)
        if ticks and all(start < end for start, end in zip(starts, ticks, strict=True)):
            return ticks

        positions = self._positions(ends, self._exact)
        own = self._positions(written, self._exact)
        twelfths = np.rint(own.parts * 12) % 3 > 0
        triplets = dict.fromkeys(own.unit_ids[twelfths].tolist(), 3) | divisions
        fine = [triplets.get(name, 1) for name in positions.unit_ids.tolist()]
        sixteenths = np.maximum(positions.sizes * 4, 1).astype(int)
        grid = np.where(np.array(fine) > 2, fine, sixteenths)
        finest = np.lcm(fine, 24)
        kept = exact & (
            np.abs(_grid_error(positions.parts, finest)) * positions.sizes <= self._exact
        )
        results = self._rounded(positions, np.where(kept, finest, grid))
        for index, next_index in enumerate(following.tolist()):
            # A breath before the next note is no rest, and a legato overlap is no chord.
            overlap, wait = ends[index] - written[index] - waits[index], waits[index]
            near = -np.clip(wait / 5, SLACK, 0.4) < overlap < _LEGATO
            if abs(overlap) <= self._exact or (near and not kept[index]):
                results[index] = starts[next_index]
            elif results[index] <= starts[index]:
                end = starts[index] + _step(starts[index])
                results[index] = min(end, starts[next_index]) if next_index < len(starts) else end
        return results

    def _on_ticks(self, times: Floats) -> list[Fraction] | None:
        """The nearest sixteenths and triplets, if every time is clearly nearest to one."""
        positions = self._positions(times)
        in_quarters = positions.parts * positions.sizes
        late = np.where(
            positions.sizes == 1, misses(in_quarters), (in_quarters + 1 / 8) % 0.25 - 1 / 8
        )
        if np.abs(late).max() > NEAR_TICK or positions.sizes.min() < 0.5:
            return None
        return self._rounded(self._positions(times - late), np.full(len(times), 12))

    def _share_exact(self, times: Floats, tuplets: bool = True) -> float:
        """The share of times on a 24th of a quarter note or, with `tuplets`, a rarer division."""
        rare = np.abs(_grid_error(times[:, None], _RARE_DIVISIONS)).min(1) <= 0.5 / self._resolution
        usual = np.abs(_grid_error(times, 24)) <= self._exact
        return float(np.mean(usual | rare & tuplets))

    def _positions(self, times: Floats, ahead: float = _AHEAD) -> _Positions:
        bars = np.maximum(np.searchsorted(self._lines, times + ahead, side="right") - 1, 0)
        origins, sizes = self._floats[:, bars]
        counted = (times - origins) / sizes
        units = np.floor(counted + ahead / sizes).astype(np.int64)
        return _Positions(bars, units, counted - units, sizes)

    def _rounded(self, positions: _Positions, divisions: Ticks) -> list[Fraction]:
        steps = positions.units * divisions + np.rint(positions.parts * divisions).astype(np.int64)
        return [
            max(self._origins[bar] + self._sizes[bar] * Fraction(step, division), Fraction(0))
            for bar, step, division in np.stack([positions.bars, steps, divisions], 1).tolist()
        ]


def _grid_error(times: Floats, divisions: Ticks | int) -> Floats:
    return times - np.rint(times * divisions) / divisions


def _familiarity(units: list[Floats], first_choices: Ticks) -> Floats:
    """(units, options): the log odds of each rhythm, by how often the voice plays it elsewhere."""
    rhythms = [[option.tobytes() for option in unit.T] for unit in units]
    chosen = [options[choice] for options, choice in zip(rhythms, first_choices, strict=True)]
    counts = Counter(chosen)
    return np.log(
        [
            [counts[option] - (option == own) + 0.5 for option in options]
            for options, own in zip(rhythms, chosen, strict=True)
        ]
    )


def _chords(voice: Voice) -> list[list[Stroke]]:
    """The voice's strokes, grouped where they are struck together."""
    chords: list[list[Stroke]] = []
    for stroke in voice.strokes:
        if chords and _together(chords[-1][0], stroke):
            chords[-1].append(stroke)
        else:
            chords.append([stroke])
    return chords


def _together(first: Stroke, second: Stroke) -> bool:
    """Whether two strokes are a chord. Quick notes start as closely, but do not overlap."""
    delay = second.start - first.start
    return not delay or delay < SLACK < min(first.end, second.end) - second.start


def _longest(chord: list[Stroke]) -> float:
    return max((stroke.end - stroke.start for stroke in chord), default=-1)


def _gate(shares: Floats) -> float | None:
    """The share of its written length for which a program sounds each note, if it has one."""
    gate = float(np.median(shares))
    alike = np.abs(shares - gate) < 0.02
    return gate if 0.7 < gate < 1 and alike.mean() > 0.5 and alike.sum() >= 3 else None


def _step(start: Fraction) -> Fraction:
    """The length of a note that rounding left with none: a sixteenth, or one of its tuplet."""
    return Fraction(1, 4 if start.denominator <= 2 else start.denominator)
