"""From the times at which notes were played to the simplest rhythm that they could mean.

A unit is a quarter note, or an eighth in a metre of eighths. Each unit's onsets take the division
with the least cost: that of the rhythm, plus that of the player's misses. Each release is chosen in
the same way. Costs are negative log probabilities. An exact file comes through unchanged.
"""

from fractions import Fraction
from itertools import product
from math import lcm
from typing import NamedTuple

import numpy as np

from generator.formats.midi.beat import NEAR_TICK, misses
from generator.formats.midi.recording import SLACK, Stroke, Voice
from generator.formats.score import FileBar
from generator.music.bar import Flags, Floats, Ticks
from generator.music.tune import WrittenNote

_DIVISIONS = np.array([*range(1, 17), 24, 32])
_FINEST = 8 * lcm(*_DIVISIONS.tolist())  # Parts of a quarter note that hold every division.
# The cost of dividing a quarter note into so many parts, and into any other number.
_DIVISION_COSTS, _ODD_DIVISION = {1: 0, 2: 0.5, 3: 3, 4: 2, 6: 6, 8: 6, 12: 10}, 10
# Any other division is taken only if the notes lie exactly on it.
_IS_PLAYED = np.isin(_DIVISIONS, list(_DIVISION_COSTS))
# The cost of each silent part of a tuplet, and of two onsets on one point, which loses a note.
_GAP_IN_TUPLET, _COLLISION = 0.7, 8
# The costs above count for as much as this many of the voice's own units.
_PRIOR_UNITS = 10
# The cost of ending a note at the next onset, a bar line, a unit, an eighth and a sixteenth.
_AT_ONSET, _AT_BAR_LINE, _AT_UNIT, _AT_EIGHTH, _AT_SIXTEENTH = 0, 1.5, 3, 4, 8.5
# The cost of tying a long note that starts on a beat to a fraction of one.
_TIED_OVER = 2.5
# In quarter notes: the least that a player is taken to stray, and the most that legato overlaps.
_LEAST_STRAY, _LEGATO = 0.015, 0.45
# In quarter notes: a played note this far ahead of a unit belongs to it.
_AHEAD = 0.1
# Swing's share of the beat. Less is loose timing, and more is a dotted rhythm.
_LEAST_SWING, _MOST_SWING = 0.55, 0.715


class _Positions(NamedTuple):
    """For each of some times: its unit's start and length, and its phase in that unit."""

    starts: Floats
    sizes: Floats
    phases: Floats

    @property
    def unit_ids(self) -> Ticks:
        return np.rint(self.starts * _FINEST).astype(np.int64)


class Quantiser:
    """Rounds played notes to the units of these bars, and to their divisions."""

    def __init__(self, bars: list[FileBar], resolution: int) -> None:
        self._tolerance = max(0.55 / resolution, 0.003)  # A time this near a point is exact.
        self._lines = np.array([*(bar.start for bar in bars), bars[-1].end], dtype=float)
        self._sizes = np.array([min(4 / bar.metre.lower, 1) for bar in bars])
        # A pick-up's beats are counted back from its end.
        origins = [
            bar.end - bar.metre.length if bar.opens_section or bar is bars[0] else bar.start
            for bar in bars
        ]
        self._origins = np.array(origins, dtype=float)
        self._denominator = lcm(_FINEST, *(bar.start.denominator for bar in bars))

    def swing(self, voices: list[Voice], declared: bool) -> float | None:
        """The first eighth note's share of a beat, if the voices swing or are `declared` to."""
        pairs, triplets = [], 0
        for voice in voices:
            onsets = np.array([chord[0].start for chord in _chords(voice)])
            at = self._positions(onsets - self._lag(onsets))
            off_beat = (at.phases > _AHEAD + 0.05) & (at.sizes == 1)
            phases = at.phases[off_beat]
            _, firsts, counts = np.unique(
                at.unit_ids[off_beat], return_index=True, return_counts=True
            )
            pairs += [phase for phase in phases[firsts[counts == 1]] if phase > 0.42]
            triplets += int(np.sum(np.abs(phases[firsts] - 1 / 3) < NEAR_TICK))
        undotted = np.array([phase for phase in pairs if phase < _MOST_SWING])
        if not len(undotted):
            return 2 / 3 if declared else None
        share = float(np.median(undotted))
        straight = np.mean(undotted < (0.5 + share) / 2)
        if triplets and not declared and np.median(np.abs(undotted - 2 / 3)) < self._tolerance:
            return None  # The file is exact, and is written in triplets.
        rivals = triplets if abs(share - 2 / 3) < NEAR_TICK else 0
        usual = len(undotted) >= max(4, rivals, len(pairs) / 4) and straight < 0.3
        return share if (share >= _LEAST_SWING and usual) or (share > 0.5 and declared) else None

    def notes(self, voice: Voice, swing: float | None) -> dict[Stroke, WrittenNote]:
        """Each stroke's written note. Ornaments have none."""
        chords = _chords(voice)
        onsets = np.array([chord[0].start for chord in chords])
        # Times that are only scattered a little, as by a sequencer's "humanise", need no weighing.
        starts, lag, divisions = self._on_ticks(onsets), 0.0, None
        is_scattered = not swing and bool(np.all(np.diff(starts, prepend=-1) > 1e-6))
        if not is_scattered:
            lag = self._lag(onsets)
            starts, divisions = self._starts(onsets - lag, swing)
        # Of notes that fall on one point without being a chord, the shorter are ornaments.
        kept: dict[float, list[Stroke]] = {}
        for start, chord in sorted(zip(starts.round(9).tolist(), chords, strict=True)):
            rival = kept.get(start, [])
            kept[start] = rival + chord if voice.drums else max(chord, rival, key=_longest)
        strokes = [stroke for chord in kept.values() for stroke in chord]
        written = np.array([start for start, chord in kept.items() for _ in chord])
        lifted, damped = np.array([(stroke.end, stroke.damped) for stroke in strokes]).T - lag
        ends = self._on_ticks(lifted)
        # After exact onsets, an inexact release is articulation and not scatter.
        is_scattered &= len(starts) < 4 or np.abs(starts - onsets).max() > self._tolerance
        if not (is_scattered and np.all(ends > written + 1e-6) and np.all(damped == lifted)):
            divisions = divisions or self._starts(starts, None)[1]
            ends = self._ends(written, lifted, damped, divisions, swing)
        times = {
            time: Fraction(max(round(time * self._denominator), 0), self._denominator)
            for time in {*written.tolist(), *ends.tolist()}
        }
        return {
            stroke: WrittenNote(times[start], times[end] - times[start], stroke.pitch)
            for stroke, start, end in zip(strokes, written.tolist(), ends.tolist(), strict=True)
        }

    def _lag(self, onsets: Floats) -> float:
        """How late the voice usually plays the notes that are on a unit."""
        at = self._positions(onsets)
        late = at.phases * at.sizes
        late = late[late < _AHEAD]
        is_exact = np.sum(np.abs(late) <= self._tolerance / 2) >= len(late) / 3
        return 0.0 if is_exact else float(np.median(late))

    def _starts(self, onsets: Floats, swing: float | None) -> tuple[Floats, dict[int, int]]:
        """The written onsets, and the division of each unit that has any, by the unit's id."""
        on_grid = np.isfinite(self._exactly(self._positions(onsets, self._tolerance), 24))
        is_quick = np.diff(onsets, append=np.inf) < 1.5 * SLACK
        mostly_exact = bool(np.mean(on_grid | is_quick) > 0.6)
        # A note just before a unit is early for it, unless it is exact or leads to the next note.
        is_meant = is_quick | (on_grid & mostly_exact)
        at = self._positions(onsets, np.where(is_meant, self._tolerance, _AHEAD))
        ids, firsts, unit = np.unique(at.unit_ids, return_index=True, return_inverse=True)

        # (onsets, divisions)
        points = np.rint(at.phases[:, None] * _DIVISIONS).clip(0) / _DIVISIONS
        expected = points.copy()
        if swing:
            points[:, 1] = np.rint(2 * _unswung(at, swing).clip(0)) / 2
            expected[:, 1] = np.where((points[:, 1] == 0.5) & (at.sizes == 1), swing, points[:, 1])
        errors = np.abs(expected - at.phases[:, None]) * at.sizes[:, None]
        times = at.starts[:, None] + points * at.sizes[:, None]
        collides = np.where(
            (np.diff(unit, append=-1) == 0)[:, None],
            np.diff(points, axis=0, append=0) == 0,
            (points == 1) & (np.append(onsets[1:], np.inf)[:, None] - times < 1.5 * SLACK),
        )

        # (units, divisions)
        collisions = _COLLISION * np.add.reduceat(collides, firsts, dtype=int)
        prior = np.exp(-_rhythm_costs(at.sizes[firsts], np.bincount(unit))) * _PRIOR_UNITS
        checksums = np.add.reduceat(np.cos(points * 1000), firsts).round(6)
        rhythms = np.unique(checksums, return_inverse=True)[1].reshape(checksums.shape)

        # Each round learns for the next how accurate the player is, and which rhythms they favour.
        share_exact, stray, seen = 0.999 if mostly_exact else 0.1, 0.03, np.zeros(prior.shape)
        for _ in range(3):
            exact = (errors <= self._tolerance) / (2 * self._tolerance)
            loose = _density(errors, stray)
            density = share_exact * exact + (1 - share_exact) * loose * _IS_PLAYED + 1e-99
            costs = collisions - np.add.reduceat(np.log(density), firsts)
            costs -= np.log(prior + seen * _IS_PLAYED)
            choice = (costs + _DIVISIONS * 1e-3).argmin(1)  # On a tie, the coarsest division.
            missed = errors[np.arange(len(onsets)), choice[unit]]
            if not len(missed := missed[missed > self._tolerance]) and mostly_exact:
                break
            share_exact = max(1 - 1.2 * (len(missed) + 0.01) / len(onsets), 0)
            stray = max((missed.sum() + 0.03) / (len(missed) + 1), _LEAST_STRAY)
            chosen = rhythms[np.arange(len(ids)), choice]
            counts = np.bincount(chosen, minlength=rhythms.size)[rhythms]
            seen = np.where(rhythms == chosen[:, None], counts - 1, counts)
        divisions = dict(zip(ids.tolist(), _DIVISIONS[choice].tolist(), strict=True))
        return times[np.arange(len(onsets)), choice[unit]], divisions

    def _ends(
        self,
        starts: Floats,
        lifted: Floats,
        damped: Floats,
        divisions: dict[int, int],
        swing: float | None,
    ) -> Floats:
        """The notes' written ends, from when their keys were `lifted` and their sound `damped`."""

        def division_at(at: _Positions) -> Ticks:
            return np.array([divisions.get(each, 1) for each in at.unit_ids.tolist()])

        def straightened(times: Floats, swing: float) -> Floats:
            at = self._positions(times, 0)
            return np.where(division_at(at) <= 2, at.starts + _unswung(at, swing) * at.sizes, times)

        if swing:
            lifted, damped = straightened(lifted, swing), straightened(damped, swing)
        onsets = np.append(np.unique(starts), np.inf)
        following = onsets[np.searchsorted(onsets, starts, side="right")]
        # No note is made to overlap an onset that it did not really overlap.
        limits = onsets[np.searchsorted(onsets, lifted - SLACK)]
        limits = np.where(lifted < following + _LEGATO, following, limits)
        gate, gap, stray = _articulation(lifted - starts, following - starts)
        meant = np.maximum(starts + (lifted - starts + gap) / gate, damped).clip(
            starts + 1e-3, limits
        )

        at = self._positions(meant, 0)
        own = division_at(at)
        bar_lines = self._lines[np.searchsorted(self._lines[:-1], meant - 0.5)]
        options = [(following, _AT_ONSET), (bar_lines, _AT_BAR_LINE), (limits, _AT_UNIT)]
        # In a unit of tuplets, those take the place of eighths and sixteenths.
        eighths, sixteenths = (
            np.where(_is_tuplet(own), own, (n * at.sizes).clip(1)) for n in (2, 4)
        )
        grids = (
            (np.ones_like(own), _AT_UNIT),
            (eighths, _AT_EIGHTH),
            (sixteenths, _AT_SIXTEENTH),
            (own, _AT_SIXTEENTH),
        )
        for (parts, cost), rounded in product(grids, (np.floor, np.ceil)):
            options.append((at.starts + rounded(at.phases * parts) / parts * at.sizes, cost))
        ends = np.array([times for times, _ in options])
        possible = (ends > starts + 1e-6) & (ends <= limits) & np.isfinite(ends)
        ends = np.where(possible, ends, meant)
        spread = stray * _release_spread(ends - starts)
        costs = -np.log(_density(ends - meant, spread)) + [[cost] for _, cost in options]
        costs += _TIED_OVER * (
            (ends - starts > 2) & (starts % 1 == 0) & (ends % 1 > 0) & (at.sizes == 1)
        )
        simplest = ends[np.where(possible, costs, np.inf).argmin(0), np.arange(len(starts))]

        # If most notes end just as a score would have them, all that end exactly are believed.
        at = self._positions(lifted, self._tolerance)
        simple, fine = (self._exactly(at, np.lcm(division_at(at), parts)) for parts in (4, 24))
        is_score = np.mean(np.isfinite(simple) & (damped <= lifted)) >= 0.8
        return np.where(is_score & (fine > starts + 1e-6), fine, simplest)

    def _exactly(self, at: _Positions, divisions: Ticks | int) -> Floats:
        """The point of these divisions on which each position lies, or NaN if it lies on none."""
        points = np.rint(at.phases * divisions) / divisions
        is_on = np.abs(points - at.phases) * at.sizes <= self._tolerance
        return np.where(is_on, at.starts + points * at.sizes, np.nan)

    def _on_ticks(self, times: Floats) -> Floats:
        """The sixteenth or triplet to which each time is clearly nearest, or else NaN."""
        at = self._positions(times)
        offsets = at.phases * at.sizes
        late = np.where(at.sizes == 1, misses(offsets), (offsets + 1 / 8) % 0.25 - 1 / 8)
        return np.where((np.abs(late) <= NEAR_TICK) & (at.sizes >= 0.5), times - late, np.nan)

    def _positions(self, times: Floats, ahead: float | Floats = _AHEAD) -> _Positions:
        """A time that is less than `ahead` of a unit is given to it, with a negative phase."""
        bars = np.searchsorted(self._lines[1:-1], times + ahead, side="right")
        origins, sizes = self._origins[bars], self._sizes[bars]
        starts = (
            origins + np.floor((times + np.minimum(ahead, sizes / 4) - origins) / sizes) * sizes
        )
        return _Positions(starts, sizes, (times - starts) / sizes)


def at_own_times(voice: Voice, resolution: int) -> dict[Stroke, WrittenNote] | None:
    """Each stroke's note at the file's own times, or None if one is too complex to write."""
    notes = {}
    for stroke in voice.strokes:
        start, end = (Fraction(round(time * resolution), resolution) for time in stroke[:2])
        if max(start.denominator, end.denominator) > 200:
            return None
        if end > start:
            notes[stroke] = WrittenNote(start, end - start, stroke.pitch)
    return notes


def _unswung(at: _Positions, swing: float) -> Floats:
    """The phases, with each quarter note's swung off-beat moved back to its middle."""
    return np.where(at.sizes == 1, np.interp(at.phases, [0, swing, 1], [0, 0.5, 1]), at.phases)


def _density(errors: Floats, scale: Floats | float) -> Floats:
    """Student's t with 6 degrees of freedom, since a player now and then misses by far."""
    return 0.38 / scale * (1 + (errors / scale) ** 2 / 6) ** -3.5


def _is_tuplet(divisions: Ticks) -> Flags:
    return np.log2(divisions) % 1 > 0


def _rhythm_costs(sizes: Floats, counts: Ticks) -> Floats:
    """(units, divisions): the cost of each division, for units with so many onsets."""
    table = np.full(1024, _ODD_DIVISION, dtype=float)
    table[list(_DIVISION_COSTS)] = list(_DIVISION_COSTS.values())
    per_quarter = np.where(_DIVISIONS == 1, 1, _DIVISIONS / sizes[:, None])
    gaps = (_DIVISIONS - counts[:, None]).clip(0)
    gaps = np.where(_IS_PLAYED, np.where(_is_tuplet(_DIVISIONS), gaps.clip(max=3), 0), gaps)
    gaps[counts > 4] = 0
    return table[per_quarter.clip(max=1023).astype(int)] + _GAP_IN_TUPLET * gaps


def _release_spread(lengths: Floats) -> Floats:
    """How much a note's release varies, relative to other notes'. Long notes vary more."""
    return 0.4 + lengths


def _articulation(lengths: Floats, waits: Floats) -> tuple[float, float, float]:
    """The gate and gap that best give `length = wait * gate - gap`, and the usual error of that.

    `waits` are the times from each onset to the next. Notes that are clearly short are left out.
    """
    legato = (lengths > 0.5 * waits) & (lengths < 1.3 * waits)
    if legato.sum() < 3:
        return 0.95, 0, 0.07
    lengths, waits = lengths[legato], waits[legato]
    gates = np.linspace(0.7, 1.1, 21)[:, None]
    gaps = np.median(waits * gates - lengths, axis=1, keepdims=True).clip(-0.2, 0.2)
    errors = (
        (np.abs(waits * gates - gaps - lengths) / _release_spread(waits)).clip(max=0.15).mean(1)
    )
    best = (errors + 0.01 * np.abs(gaps[:, 0])).argmin()
    return float(gates[best, 0]), float(gaps[best, 0]), max(float(errors[best]), _LEAST_STRAY)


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
