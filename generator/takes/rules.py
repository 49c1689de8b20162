"""Which of a bar's cells a take may use. docs/vary.md gives the rules in words.

`bars` is always decoded cells (n, ticks), which are judged and never altered.
"""

from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from itertools import pairwise
from typing import Literal

import numpy as np

from generator.music.bar import REST, TICKS_PER_PULSE, Flags, Ticks, latest_pitches, onsets
from generator.music.context import Requests, clashes, is_awkward, joins
from generator.music.key import natural_pitch
from generator.music.similarity import intervals, repeats
from generator.music.slots import Slot, sounding
from generator.music.tune import WrittenNote
from generator.remarks import Reason

Kind = Literal["free", "simple", "decorated", "written"]

_STRETCH = 4  # the semitones by which a take may pass the tune's highest or lowest note


class Rules:
    """What the written tune asks of one slot's variations."""

    def __init__(self, slot: Slot) -> None:
        self.slot, self.view = slot, slot.view
        self.written, self.request = slot.request.bar.array, Requests.of([slot.request])
        self._notes = sounding(self.view.tune.notes, slot.start, slot.end)
        self._tied_in = self._notes[0].start < slot.start
        self._tied_out = self._notes[-1].end > slot.end
        self._syllables = self.view.syllables(slot.start, slot.end)

    @cached_property
    def kept(self) -> Flags:
        """The ticks that stay as written: from a closing note to the end of its bar."""
        kept = np.zeros(len(self.written), dtype=bool)
        for tick, bar in self.slot.closings:
            kept |= self.slot.ticks_between(self.slot.times[tick], bar.end)
        return kept

    @cached_property
    def needed(self) -> Flags:
        """The ticks on which a note must start."""
        needed = self._at(self._syllables) | (self.kept & onsets(self.written))
        needed[0] |= self._tied_in
        return needed

    def obstacle(self, kind: Kind) -> Reason | None:
        """Why no bar at all could meet the rules, if none could."""
        times = self.slot.times
        if self.kept[onsets(self.written)].all():
            return Reason.STARTS_WITH_CLOSE
        closing = (sounding(self._notes, times[tick], bar.end) for tick, bar in self.slot.closings)
        exact = self.slot.notes_of(self.slot.bar)
        if not {self._clipped(note) for each in closing for note in each} <= set(exact):
            return Reason.CLOSE_OFF_TICKS
        if not set(self._syllables) <= set(times):
            return Reason.WORDS_OFF_TICKS
        if kind == "simple" and self.needed.sum() >= onsets(self.written).sum():
            return Reason.NO_SPARE_SYLLABLE if self._syllables else Reason.NO_SPARE_NOTE
        starts = np.flatnonzero(onsets(self.written))
        if kind == "simple" and len(starts) < 3 and not (starts % TICKS_PER_PULSE).any():
            return Reason.SIMPLE_ALREADY
        return None

    def met(self, kind: Kind, bars: Ticks) -> Flags:
        if kind == "written" or self.obstacle(kind):
            return np.zeros(len(bars), dtype=bool)
        written, struck = self.written, onsets(bars)
        gained, last = struck.sum(1) - onsets(written).sum(), self.request.context.heard[0] - 1
        rules = [
            struck.any(1) & self._new_notes(bars).any(1),
            (bars == written)[:, self.kept].all(1),
            struck[:, self.needed].all(1),
            (bars == REST)[:, self._long_rests & (written == REST)].all(1),
            ~struck[:, self._long_rests].any(1),
        ]
        if self._syllables:  # Under a slur, a repeated note would be read as a tie.
            rules.append(~(repeats(bars) & ~repeats(written) & ~self.needed[1:]).any(1))
        if self._tied_in:
            rules.append(bars[:, 0] == written[0])
        if self._tied_out:
            rules.append(
                (latest_pitches(bars)[:, -1] == self._notes[-1].pitch) & (bars[:, last] != REST)
            )
        if kind == "simple":
            starts = self._at([max(note.start, self.slot.start) for note in self._notes])
            low, high = self.view.compass
            rules += [gained < 0, (~struck | starts & (low <= bars) & (bars <= high)).all(1)]
        if kind == "decorated":
            on_pulse = onsets(written) & (np.arange(len(written)) % TICKS_PER_PULSE == 0)
            rules += [gained > 0, (bars == written)[:, on_pulse].all(1)]
            rules.append(~(repeats(bars) & ~repeats(written)).any(1))
        return np.all(rules, axis=0)

    def faults(self, bars: Ticks, before: int | None = None) -> Ticks:
        """What a player would object to, and the written bar does not have. `before` is the last
        pitch of the bar before, if that was varied."""
        written, context, struck = self.written[None], self.request.context, onsets(bars)
        now = context if before is None else context._replace(before=np.array([before]))
        low, high = self.view.compass
        each = (self.slot.ticks_between(bar.start, bar.end) for bar in self.slot.written)
        free = [ticks for ticks in each if (onsets(self.written) & ~self.kept)[ticks].any()]
        faults = [
            (clashes(bars, context) - clashes(written, context)).clip(0),
            (is_awkward(joins(bars, now)) & ~is_awkward(joins(written, context))).sum(1),
            (_awkward_leaps(bars) - _awkward_leaps(written)).clip(0),
            (struck & ((bars < low - _STRETCH) | (bars > high + _STRETCH))).any(1),
            (struck & np.isin(bars % 12, self._displaced)).any(1),
            # A bar of the slot that did not change.
            *(~self._new_notes(bars)[:, ticks].any(1) for ticks in free),
        ]
        return np.sum(faults, axis=0)

    @cached_property
    def _displaced(self) -> list[int]:
        """The key's pitch classes that give way to accidentals, in the bar or in the whole tune:
        F, where there is only F sharp."""
        key, displaced = self.slot.written[0].key, set()
        for names in ({(n.pitch % 12, n.spelling) for n in self._notes}, self.view.spellings):
            letters = {(spelling or key.spell(pitch))[0] for pitch, spelling in names}
            in_key = {(natural_pitch(letter, 0) + key.signature[letter]) % 12 for letter in letters}
            displaced |= in_key - {pitch for pitch, _ in names}
        return list(displaced)

    def _new_notes(self, bars: Ticks) -> Flags:
        """Where other notes start than are written. One that only ends sooner is no variation."""
        return bars.clip(-1) != self.written.clip(-1)

    @cached_property
    def _long_rests(self) -> Flags:
        """The ticks within a written rest of a pulse or more, which may cross the bar line."""
        slot, pulse = self.slot, self.slot.tick_times[TICKS_PER_PULSE]
        bars, notes = self.view.tune.bars, self.view.tune.notes
        first, last = max(slot.start - pulse, bars[0].start), min(slot.end + pulse, bars[-1].end)
        near = [
            (first, first),
            *((n.start, n.end) for n in sounding(notes, first, last)),
            (last, last),
        ]
        rests = np.zeros(len(self.written), dtype=bool)
        for (_, start), (end, _) in pairwise(near):
            rests |= slot.ticks_between(start, end) & (end - start >= pulse)
        return rests

    def _at(self, times: Sequence[Fraction]) -> Flags:
        return np.array([time in times for time in self.slot.times[:-1]])

    def _clipped(self, note: WrittenNote) -> WrittenNote:
        start = max(note.start, self.slot.start)
        return WrittenNote(start, min(note.end, self.slot.end) - start, note.pitch)


def _awkward_leaps(bars: Ticks) -> Ticks:
    return is_awkward(np.abs(intervals(bars)[0])).sum(1)
