"""Find the beat of played notes: the file's own, one that is offset from it, or a free one."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from generator.formats.midi.recording import SLACK, Performance
from generator.music.bar import Floats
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


@dataclass(frozen=True, eq=False)
class Clock:
    """A piecewise linear map from the file's time to musical time. Both are in quarter notes."""

    in_file: Floats
    in_music: Floats

    def __call__(self, times: Floats) -> Floats:
        """The musical times of these file times. Past its ends, the clock keeps its mean speed."""
        inside = np.clip(times, self.in_file[0], self.in_file[-1])
        return np.interp(inside, self.in_file, self.in_music) + (times - inside) * self.speed

    def at(self, time: float | Fraction) -> float:
        return float(self(np.array(float(time))))

    @property
    def speed(self) -> float:
        return float(np.ptp(self.in_music) / np.ptp(self.in_file))

    @property
    def is_followed(self) -> bool:
        """Whether it follows the notes from beat to beat, and is not just an offset."""
        return len(self.in_file) > 2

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
