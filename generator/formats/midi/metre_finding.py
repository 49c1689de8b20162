"""Find the metre and the downbeat from the notes, and weigh them against what the file says.

A step is a twelfth of a quarter note, and a cue has a number for each step. Evidence is in log
odds. Its weights were fitted by softmax regression, to the music that docs/midi.md names.
"""

from collections import Counter
from fractions import Fraction
from functools import cached_property
from itertools import accumulate, groupby
from math import floor

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from generator.formats.midi.beat import FILE_CLOCK, fits_file, free_clock, misses, steady_offset
from generator.formats.midi.recording import SLACK, Performance
from generator.music.bar import Floats, Ticks
from generator.music.metre import COMMON_TIME, Metre
from generator.music.passage import pulse_length
from generator.music.viterbi import viterbi_path
from generator.remarks import Kind, Remark

STEPS = 12
_LONGEST_NOTE = 8 * STEPS
_NO_PITCH = 128
_BASS_DRUMS = (35, 36)
# The metres that are tried, and the log prior of each. 2/4 and 2/2 come out as 4/4.
_METRES = {COMMON_TIME: 2.0, Metre(3, 4): 0.0, Metre(6, 8): 0.0, Metre(9, 8): -3.5}
_PER_CORRELATION = 12  # The evidence that a correlation of 1 is worth.
# Evidence stops growing after so many bars, as music repeats, and is weak under so many notes.
_TELLING_BARS, _TELLING_NOTES = 16, 24
# The evidence that it takes to cut a bar short.
_SHORT_BAR = 3
# The evidence, in log odds, that it takes to overrule a file whose grid the notes fit: where its
# bar lines may well mean nothing, where they are only MIDI's default, and where it states them.
LITTLE_TRUST, SOME_TRUST, TRUST = 1.0, 3.0, 5.0
# A second reading is named if it comes within this of the one taken.
_DOUBT = 1.5
# The quarter notes that are searched: over half an hour. Later bars go on in the same way.
_SEARCHED = 4096


class Search:
    """Finds a performance's beat at once, and its metre and bar lines on request."""

    def __init__(self, notes: Performance, tempo: float, metre: Metre | None) -> None:
        notes = notes.where(np.abs(notes.starts - notes.starts[~notes.drums][0]) < _SEARCHED)
        free = free_clock(notes, tempo, pulse_length(metre or COMMON_TIME))
        self.fits_file = not free and fits_file(notes)
        clock = free or FILE_CLOCK.later(steady_offset(notes))
        self.clock = clock.later(floor(clock.at(notes.starts[0]) + SLACK) - 1)
        """Puts the beats on whole numbers, and the first note soon after zero."""
        self.remarks: list[Remark] = []
        self._cues = Cues(notes.retimed(self.clock))
        self._from_zero = self.fits_file and bool(notes.starts[0] < SLACK)
        if free:
            self.remarks.append(Kind.BEAT_FOLLOWED.remark(tempo=tempo * free.speed))

    def metre(self, placeholder: bool) -> Metre:
        """The likeliest metre, for a file that states none or only a `placeholder`."""
        evidence = metre_evidence(self._cues)
        if self.fits_file and not placeholder:  # By MIDI's standard, that means 4/4.
            evidence[COMMON_TIME] += _DOUBT
        best = max(evidence, key=evidence.__getitem__)
        kind = Kind.PLACEHOLDER_METRE if placeholder else Kind.NO_METRE
        self.remarks.append(kind.remark(found=best))
        self._name_other_metres(evidence, best)
        return best

    def common_time_or_better(self) -> Metre:
        """The metre of a file that states 4/4, which may be only a sequencer's default."""
        evidence = metre_evidence(self._cues)
        best = max(evidence, key=evidence.__getitem__)
        if self.fits_file or evidence[best] <= evidence[COMMON_TIME] + TRUST:
            self._name_other_metres(evidence, COMMON_TIME)
            return COMMON_TIME
        self.remarks.append(Kind.METRE_OVERRULED.remark(found=best))
        self._name_other_metres(evidence, best)
        return best

    def _name_other_metres(self, evidence: dict[Metre, float], taken: Metre) -> None:
        """Add a remark if the notes fit other metres about as well as `taken`, or better."""
        likeliest = sorted(evidence, key=evidence.__getitem__, reverse=True)
        near = [each for each in likeliest if evidence[each] > evidence[likeliest[0]] - _DOUBT]
        if others := tuple(each for each in near if each != taken):
            kind = Kind.OTHER_METRES_FIT if taken in near else Kind.OTHER_METRES_FIT_BETTER
            self.remarks.append(kind.remark(found=taken, metre=others))

    def bar_lines(self, metre: Metre, trust: float, may_shift: bool) -> list[Fraction]:
        """The first bar line and one for each later shift, or none if the file's own will do.

        `trust` is the evidence needed to overrule the file. With `may_shift`, a file whose opening
        is right may still be wrong later on.
        """
        if self.fits_file and self._cues.last - self._cues.first < metre.length * STEPS:
            return []  # One bar is too little to go by.
        downbeats = Downbeats(self._cues, metre, self._from_zero)
        stated = round(self.clock.at(0) * STEPS) % downbeats.size
        is_stated = (np.arange(downbeats.size) == stated) & self.fits_file
        lines, opening = downbeats.follow(LITTLE_TRUST * is_stated)
        phase = int(lines[0] * STEPS) % downbeats.size
        on_stated, on_found = downbeats.on_beats(stated), downbeats.on_beats(phase)
        if self.fits_file and trust > LITTLE_TRUST and on_found < 4 * (on_stated + 1):
            evidence = downbeats.evidence() + trust * is_stated
            # Whatever the accents say, a file that states its metre and pads its opening is right
            # if its beats have as many notes as the others. It may well be syncopated throughout.
            padded = trust == TRUST and not self._from_zero
            if evidence.argmax() == stated or (padded and on_stated >= on_found):
                phase = stated
        else:
            evidence = downbeats.evidence(opening) + LITTLE_TRUST * is_stated
        if self.fits_file and phase == stated and not (may_shift and len(lines) > 1):
            lines = []
        else:
            time = self._file_time(phase, downbeats.size)
            self.remarks.append(Kind.DOWNBEAT_FOUND.remark(time=time))
        self._name_any_doubt(evidence, phase)
        return lines

    def _name_any_doubt(self, evidence: Floats, taken: int) -> None:
        """Add a remark if another phase is nearly as likely as `taken`."""
        rival = int(np.where(np.arange(len(evidence)) == taken, -np.inf, evidence).argmax())
        if evidence[rival] > evidence[taken] - _DOUBT:
            time = self._file_time(rival, len(evidence))
            self.remarks.append(Kind.OTHER_DOWNBEAT_FITS.remark(time=time))

    def _file_time(self, phase: int, bar_steps: int) -> float:
        """The file's time for the first bar line at this phase, from the first note on."""
        step = self._cues.first + (phase - self._cues.first) % bar_steps
        return max(0, round(self.clock.inverse.at(step / STEPS), 2))


class Cues:
    """Signs of accent at each step. The performance has its beats on whole numbers, from zero."""

    def __init__(self, performance: Performance) -> None:
        steps = np.rint((performance.starts - misses(performance.starts)) * STEPS).astype(np.int64)
        self.size = int(steps.max()) + 1
        self._kicks = steps[performance.drums & np.isin(performance.pitches, _BASS_DRUMS)]
        self._notes = notes = performance.where(~performance.drums)
        self._starts = steps[~performance.drums]
        self._lengths = np.clip(np.rint((notes.ends - notes.starts) * STEPS), 1, _LONGEST_NOTE)
        self.first, self.last = int(self._starts.min()), int(self._starts.max())

        self.longer = np.zeros(self.size)
        """Positive where a note is followed by a longer inter-onset interval than precedes it."""
        voices = np.unique(notes.voices)
        for voice in voices:
            mine = notes.voices == voice
            times, time_index = np.unique(self._starts[mine], return_inverse=True)
            waits = np.diff(times, append=times[-1] + self._lengths[mine][-1])
            self.longer[times[1:]] += np.sign(np.diff(waits)) / len(voices)
            # A clipped note counts for as long as the ear holds it.
            heard = np.minimum(waits[time_index], STEPS)
            self._lengths[mine] = np.maximum(self._lengths[mine], heard)

        counts = self._lengths.astype(int)
        times = np.repeat(self._starts - counts.cumsum() + counts, counts) + np.arange(counts.sum())
        pitches = np.repeat(notes.pitches, counts)
        self._sounding = np.zeros((times.max() + 1, 12), dtype=bool)
        self._sounding[times, pitches % 12] = True
        lowest = np.full(len(self._sounding), _NO_PITCH)
        np.minimum.at(lowest, times, pitches)
        self._bass_line = np.eye(12, dtype=bool)[lowest % 12] & (lowest < _NO_PITCH)[:, None]
        voices_heard = self._sounding.sum(1)
        self.accompanied = bool(np.mean(voices_heard[voices_heard > 0] > 1) > 0.3)

    @cached_property
    def onsets(self) -> Ticks:
        """The number of notes that start at each step."""
        return np.bincount(self._starts, minlength=self.size)

    @cached_property
    def top(self) -> Floats:
        """The highest pitch that starts at each step, or 0."""
        return self._max_per_step(self._notes.pitches.astype(float))

    @cached_property
    def length(self) -> Floats:
        """At each step, log2 of the longest new note's length over the median length."""
        return self._max_per_step(np.log2(self._lengths / np.median(self._lengths)).clip(-2, 2))

    @cached_property
    def loudness(self) -> Floats:
        """At each step, the z-score of the loudest new note's velocity."""
        velocities = self._notes.velocities
        return self._max_per_step((velocities - velocities.mean()) / max(velocities.std(), 5))

    @cached_property
    def bass(self) -> Floats:
        """1 for a bass drum, or for a note with none lower for two quarter notes either way."""
        lowest = _NO_PITCH - self._max_per_step(_NO_PITCH - self._notes.pitches.astype(float))
        reach = 2 * STEPS - 1
        around = sliding_window_view(np.pad(lowest, reach, mode="edge"), 2 * reach + 1).min(1)
        found = (self.onsets > 0) & (lowest == around)
        found[self._kicks] = True
        return found.astype(float)

    def harmony(self, span: int) -> Floats:
        """How much the pitch classes of the next `span` steps differ from those of the last."""
        return self._change(self._sounding, span)

    def root(self, span: int) -> Floats:
        """How much the bass notes of the next `span` steps differ from those of the last."""
        return self._change(self._bass_line, span)

    def recurrence(self, span: int) -> Floats:
        """Near 1 where the next `span` steps come back many times, a whole number of spans away."""
        top, starts = self.top.astype(np.int8).tobytes(), np.flatnonzero(self.onsets)
        stretches = [(start % span, top[start : start + span]) for start in starts.tolist()]
        counts = Counter(stretches)
        recurs = np.zeros(self.size)
        recurs[starts] = [1 - 1 / counts[each] for each in stretches]
        return recurs

    def _max_per_step(self, values: Floats) -> Floats:
        """The greatest of `values`, one for each note, among those that start at each step."""
        greatest = np.full(self.size, -np.inf)
        np.maximum.at(greatest, self._starts, values)
        return np.where(self.onsets > 0, greatest, 0)

    def _change(self, roll: np.ndarray, span: int) -> Floats:
        """The cosine distance, less its mean, between `span` steps before and after each step."""
        totals = np.pad(roll, ((span + 1, span + self.size), (0, 0))).cumsum(0, dtype=np.float32)
        past, now, future = (totals[shift : shift + self.size] for shift in (0, span, 2 * span))
        before, after = now - past, future - now
        sizes = np.linalg.norm(before, axis=1) * np.linalg.norm(after, axis=1)
        heard = sizes > 0
        likeness = (before * after).sum(1)[heard] / sizes[heard]
        change = np.zeros(self.size)
        change[heard] = likeness.sum() / max(len(likeness), 1) - likeness
        return change


def metre_evidence(cues: Cues) -> dict[Metre, float]:
    """The log odds of each metre: how well accents recur after a beat, and 1, 2 and 4 bars."""
    onsets = cues.onsets > 0
    length, change = (
        np.where(onsets, cue - cue[onsets].mean(), 0)
        for cue in (cues.length, cues.harmony(STEPS) + cues.root(STEPS))
    )
    weight = _PER_CORRELATION * min(1, (cues.last - cues.first) / (32 * STEPS))
    evidence = {}
    for metre, prior in _METRES.items():
        beat, bar = int(metre.beats[0] * STEPS), int(metre.length * STEPS)
        # Two dotted quarters are also three quarters, so they would not tell 6/8 from 3/4.
        beats, bars = [beat, beat * (2 if beat == STEPS else 3)], [bar, 2 * bar, 4 * bar]
        fit = _autocorrelation(onsets.astype(float), [beat]) + _autocorrelation(length, beats)
        fit += (
            _autocorrelation(length, bars)
            + _autocorrelation(change, bars) / 2
            + _share_repeated(cues.top, bars)
        )
        evidence[metre] = prior + weight * fit
    return evidence


def _autocorrelation(cue: Floats, lags: list[int]) -> float:
    """The cue's mean normalised autocorrelation at these lags."""
    pairs = [(cue[lag:], cue[:-lag]) for lag in lags]
    return float(np.mean([a @ b / (np.sqrt((a @ a) * (b @ b)) + 1e-9) for a, b in pairs]))


def _share_repeated(pitches: Floats, lags: list[int]) -> float:
    """The share of notes whose pitch is played again a lag later, averaged over `lags`."""
    again = [np.sum((pitches[lag:] == pitches[:-lag]) & (pitches[lag:] > 0)) for lag in lags]
    return float(np.mean(again) / np.count_nonzero(pitches))


class Downbeats:
    """The evidence for each phase: the step, modulo the bar's length, on which bars start."""

    def __init__(self, cues: Cues, metre: Metre, from_zero: bool = False) -> None:
        """`from_zero`: the music starts with the file, as when a score is exported."""
        self.size = size = max(2, round(metre.length * STEPS))
        self._beats = [round(time * STEPS) for time in accumulate((Fraction(0), *metre.beats[:-1]))]
        self._onset_steps = np.flatnonzero(cues.onsets)
        halves = [0, size // 2] if len(self._beats) % 2 == 0 else [0]
        onsets = (cues.onsets > 0).astype(float)
        if cues.accompanied:
            change = sum(
                cue(span) for cue in (cues.harmony, cues.root) for span in (size // 2, size)
            )
            thickness = np.log2(np.maximum(cues.onsets, 1))
            on_bar = 0.5 * (onsets + thickness + change) + 0.3 * cues.length
            on_half, on_beat = 1.5 * cues.longer, 2 * (cues.loudness + cues.bass)
        else:
            on_bar = 1.5 * onsets + cues.harmony(size // 2) + 2.5 * cues.recurrence(size)
            on_bar += 0.3 * cues.length
            on_half, on_beat = 2 * onsets + 0.5 * cues.longer, 2 * (cues.loudness + cues.length)
        # (bars, phases), from the bar with the first note
        self._first_bar = cues.first // size
        gains = self._in_bars(on_bar, [0]) + self._in_bars(on_half, halves)
        gains += self._in_bars(on_beat, self._beats)
        self._gains = gains[self._first_bar :] * min(1, len(self._onset_steps) / _TELLING_NOTES)

        # Pick-ups tend to be short, and the last note is on a strong beat. A band's opening and
        # close are freer than a written tune's.
        phases = np.arange(size)
        pick_up = (phases - cues.first) % size / size
        self._opening = -1.3 * pick_up
        if from_zero or not cues.accompanied:
            ends_strongly = np.isin((cues.last - phases) % size, halves)
            self._opening = -6 * pick_up - 1.3 * (pick_up == 0) + 1.5 * ends_strongly / len(halves)

    def _in_bars(self, cue: Floats, offsets: list[int]) -> Floats:
        """(bars, phases): the cue's mean at `offsets` into a bar that starts at each step."""
        steps = len(cue) + -len(cue) % self.size
        padded = np.pad(cue, (0, 2 * self.size))
        return np.mean([padded[each:][:steps] for each in offsets], 0).reshape(-1, self.size)

    def on_beats(self, phase: int) -> int:
        """The number of onsets that fall on a beat, if bars start at this phase."""
        return int(np.isin((self._onset_steps - phase) % self.size, self._beats).sum())

    def evidence(self, bars: int | None = None) -> Floats:
        """The log odds of each phase, from the first `bars` bars or else from all."""
        gains = self._gains[:bars]
        return gains.mean(0) * np.sqrt(min(len(gains), _TELLING_BARS)) + self._opening

    def follow(self, favoured: Floats) -> tuple[list[Fraction], int]:
        """The first bar line and one for each later shift of phase, and the bars before a shift.

        `favoured` is outside evidence for each phase of the first bar.
        """
        gains = self._gains / np.sqrt(min(len(self._gains), _TELLING_BARS))
        gains[0] += self._opening + favoured
        phases = np.arange(self.size)
        shifts = (phases[:, None] - phases) % self.size
        # Bars are cut short by whole beats, and seldom by less.
        costs = _SHORT_BAR * np.where(np.isin(shifts, self._beats), shifts > 0, 2)
        runs = [(phase, len(list(bars))) for phase, bars in groupby(viterbi_path(gains, costs))]
        firsts = accumulate((count for _, count in runs), initial=self._first_bar)
        lines = [bar * self.size + phase for bar, (phase, _) in zip(firsts, runs, strict=False)]
        return [Fraction(line, STEPS) for line in lines], runs[0][1]
