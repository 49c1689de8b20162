"""Every track's notes in one table, for the searches that listen to them all."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from generator.formats.midi.events import SLACK, Voice
from generator.music.bar import Flags, Floats, Ticks

# In quarter notes: how long a last note may ring.
_LONGEST_NOTE = 32


class Performance(NamedTuple):
    """One row for each note, in order of `starts`. Times are in quarter notes."""

    starts: Floats
    ends: Floats
    pitches: Ticks
    velocities: Ticks
    voices: Ticks
    drums: Flags

    @classmethod
    def of(cls, voices: list[Voice]) -> Self:
        rows = sorted(
            (*stroke, index, voice.drums)
            for index, voice in enumerate(voices)
            for stroke in voice.strokes
        )
        starts, ends, *whole, drums = np.array(rows, dtype=float).T
        pitches, velocities, indices = np.array(whole, dtype=np.int64)
        return cls(starts, ends, pitches, velocities, indices, drums > 0)

    def where(self, rows: Flags) -> "Performance":
        return Performance._make(column[rows] for column in self)

    def on(self, clock: Callable[[Floats], Floats]) -> "Performance":
        return self._replace(starts=clock(self.starts), ends=clock(self.ends))

    @property
    def end(self) -> float:
        """A time in the last bar. A stray event or a stuck note can lie hours after the music."""
        last = self.starts[-1]
        ends = self.ends[self.ends < last + _LONGEST_NOTE]
        return float(ends.max(initial=last + 2 * SLACK) - SLACK)

    @property
    def weights(self) -> Floats:
        """How likely each note is to be on a beat: long notes and low notes are."""
        lengths = np.where(self.drums, 0.5, np.clip(self.ends - self.starts, 0.25, 2))
        return lengths * 2.0 ** ((60 - np.clip(self.pitches, 36, 60)) / 12)
