"""One cell in its place in the tune, as a MIDI file and as a piano-roll picture."""

import io
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, cached_property
from itertools import accumulate, cycle, takewhile
from math import ceil
from typing import NamedTuple, Self

from PIL import Image, ImageDraw

from generator.formats.midi.writer import Template
from generator.music.bar import PITCHES, Bar, Note, note_name
from generator.music.key import Key
from generator.music.metre import Metre
from generator.music.slots import Slot, sounding
from generator.music.tune import Backing, Tune, WrittenBar, WrittenNote
from generator.render.instruments import Bank
from generator.render.mixer import Mixer, Played

# The piano roll, in pixels.
_MARGIN, _QUARTER_WIDTH, _ROW_HEIGHT = 24, 72, 5
# Four colours make two bits a pixel, which is most of why a roll is quick to write.
_PAPER, _BLACK_KEY, _RULE, _INK = range(4)
_PALETTE = bytes.fromhex("ffffff efede8 b9b4a9 b3301f")


class Track(NamedTuple):
    """One part of the accompaniment."""

    name: str
    program: int
    drums: bool
    notes: tuple[Note, ...]


@dataclass(frozen=True)
class Setting:
    """What all the cells of a slot share: metre, key, tempo and accompaniment.

    A note's start and end are indices into `times`. Each medium converts those few times once, and
    can then place any note exactly and quickly.
    """

    metre: Metre
    key: Key
    tempo: float
    """Quarter notes a minute."""
    length: Fraction
    times: tuple[Fraction, ...]
    """In quarter notes, up to `length`: each tick's time, and then any others that notes need."""
    as_written: tuple[tuple[int, ...], tuple[Note, ...]] | None
    """The input's ticks and its written notes, if the two differ."""
    accompaniment: tuple[Track, ...]

    @classmethod
    def of(
        cls, slot: Slot, melody: Sequence[WrittenNote], backing: Iterable[Backing], tempo: float
    ) -> Self:
        length = slot.end - slot.start
        times = [min(time, length) for time in slot.tick_times]
        indices = {time: times.index(time) for time in times}

        def index_of(time: Fraction) -> int:
            within = min(max(time - slot.start, Fraction(0)), length)
            if within not in indices:
                indices[within] = len(times)
                times.append(within)
            return indices[within]

        def indexed(notes: Iterable[WrittenNote]) -> tuple[Note, ...]:
            heard = (note for note in notes if note.start < slot.end and note.end > slot.start)
            return tuple(
                Note(index_of(note.start), index_of(note.end), note.pitch) for note in heard
            )

        written = indexed(sounding(melody, slot.start, slot.end))
        same = written == indexed(slot.notes_of(slot.bar))
        tracks = [
            Track(each.name, each.program, each.drums, indexed(each.notes)) for each in backing
        ]
        first = slot.written[0]
        as_written = None if same else (slot.bar.ticks, written)
        heard = tuple(track for track in tracks if track.notes)
        return cls(first.metre, first.key, tempo, length, tuple(times), as_written, heard)

    @property
    def seconds(self) -> float:
        return float(self.length) * 60 / self.tempo

    @cached_property
    def in_seconds(self) -> list[float]:
        """`times`, at the tempo."""
        return [float(time) * 60 / self.tempo for time in self.times]

    def played(self, notes: Iterable[Note]) -> list[Played]:
        """The notes as (start in seconds, end in seconds, pitch)."""
        at = self.in_seconds
        return [(at[start], at[end], pitch) for start, end, pitch in notes]

    def mixer(self, bank: Bank) -> Mixer:
        """A mixer that plays the accompaniment, less its drums, on the melody's instrument."""
        pitched = (note for track in self.accompaniment if not track.drums for note in track.notes)
        return Mixer(bank, self.played(pitched), self.seconds)

    @property
    def beats(self) -> list[Fraction]:
        """When each beat starts. A setting may be several bars long."""
        starts = accumulate(cycle(self.metre.beats), initial=Fraction(0))
        return list(takewhile(lambda start: start < self.length, starts))

    def melody(self, bar: Bar) -> Sequence[Note]:
        """A cell's notes, cut to the bar's length. A cell equal to the input is as written."""
        if self.as_written and bar.ticks == self.as_written[0]:
            return self.as_written[1]
        if self.times[len(bar.ticks) - 1] < self.length:
            return bar.notes
        return [note for note in bar.notes if self.times[note.start] < self.length]


class CellMidi:
    """Makes the MIDI file of a melody in a setting. The melody is the first track."""

    def __init__(self, setting: Setting, program: int) -> None:
        times, metre = setting.times, setting.metre
        starts = [metre.length * bar for bar in range(ceil(setting.length / metre.length))]
        bars = (
            WrittenBar(number, start, min(metre.length, setting.length - start), metre, setting.key)
            for number, start in enumerate(starts, 1)
        )
        backing = (
            Backing(*track[:3], _timed(track.notes, times)) for track in setting.accompaniment
        )
        tune = Tune("", tuple(bars), (), setting.tempo, backing=tuple(backing), program=program)
        self._template = Template(tune, times, compact=True)
        self._at = list(map(self._template.tick, times))

    def __call__(self, melody: Sequence[Note]) -> bytes:
        at = self._at
        return self._template.file([(at[start], at[end], pitch) for start, end, pitch in melody])


def _timed(notes: Sequence[Note], times: Sequence[Fraction]) -> tuple[WrittenNote, ...]:
    return tuple(WrittenNote(times[on], times[off] - times[on], pitch) for on, off, pitch in notes)


class CellRoll:
    """Draws the piano roll of a melody as a PNG: 30 pitches from `lowest` up, or more if needed."""

    def __init__(self, setting: Setting, lowest: int) -> None:
        self._setting, self._lowest = setting, lowest
        self._x = [_MARGIN + round(time * _QUARTER_WIDTH) for time in setting.times]
        self._empty = cache(self._draw_empty)

    def __call__(self, melody: Sequence[Note]) -> bytes:
        pitches = [self._lowest, self._lowest + PITCHES - 1, *(note.pitch for note in melody)]
        highest = max(pitches)
        image = self._empty(min(pitches), highest).copy()
        for start, end, pitch in melody:
            top, left = (highest - pitch) * _ROW_HEIGHT, self._x[start] + 1
            image.paste(_INK, (left, top, max(self._x[end], left + 1), top + _ROW_HEIGHT))
        file = io.BytesIO()
        image.save(file, "PNG", compress_level=zlib.Z_BEST_SPEED)
        return file.getvalue()

    def _draw_empty(self, lowest: int, highest: int) -> Image.Image:
        width, height = max(self._x), (highest - lowest + 1) * _ROW_HEIGHT
        image = Image.new("P", (width, height), _PAPER)
        image.putpalette(_PALETTE)
        draw = ImageDraw.Draw(image)
        for pitch in range(lowest, highest + 1):
            top = (highest - pitch) * _ROW_HEIGHT
            bottom = top + _ROW_HEIGHT - 1
            if pitch % 12 in (1, 3, 6, 8, 10):
                draw.rectangle((_MARGIN, top, width, bottom), _BLACK_KEY)
            if pitch % 12 == 0:
                draw.line((0, bottom, width, bottom), _RULE)
                draw.text((2, max(bottom - 12, -2)), note_name(pitch), _INK)
        for beat in self._setting.beats:
            x = _MARGIN + round(beat * _QUARTER_WIDTH)
            is_inner_bar_line = beat > 0 and beat % self._setting.metre.length == 0
            draw.rectangle((x - 1 if is_inner_bar_line else x, 0, x, height), _RULE)
        return image
