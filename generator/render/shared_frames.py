"""Many cells' MP3s for the cost of a few.

At any time, most cells sound just like some other cell, and an MP3 frame is very short. So
a bar's frames are cut into *moments*, each of which hears the same few ticks. The first cell with
certain notes on those ticks has that moment encoded, as a *piece*. A file is its pieces, joined.
"""

from collections.abc import Iterable, Sequence
from itertools import groupby
from math import ceil
from typing import NamedTuple

import numpy as np

from generator.music.bar import REST, Flags, Ticks, last_struck, onsets, tick_count
from generator.music.metre import MetreOrSpan
from generator.render.audio import RATE, RELEASE, Samples, mp3_frames
from generator.render.cell import Setting

_FRAME = 576  # samples
# Frame n plays the sound from sample `n * _FRAME - _DELAY`.
_DELAY = 1105
# A frame is shaped by this many frames of sound before its own and after it. The encoder looks
# ahead to choose a window, and two frames join cleanly only if their windows match.
_HEARD_BEFORE, _HEARD_AFTER = 1, 3
# The frames that the encoder is given around those that are wanted, to settle and to look ahead.
_LEAD_IN, _LEAD_OUT = 4, 1


class Moment(NamedTuple):
    frames: range
    ticks: slice


def moments_of(setting: Setting, metre: MetreOrSpan) -> list[Moment]:
    times = np.array(setting.in_seconds[: tick_count(metre) + 1]) * RATE
    starts, ends = times[:-1], times[1:] + RELEASE * RATE

    def heard(frame: int) -> slice:
        first = (frame - _HEARD_BEFORE) * _FRAME - _DELAY
        last = (frame + 1 + _HEARD_AFTER) * _FRAME - _DELAY
        return slice(int(ends.searchsorted(first)), int(starts.searchsorted(last)))

    count = ceil((round((setting.seconds + RELEASE) * RATE) + _DELAY) / _FRAME)
    groups = ((ticks, list(frames)) for ticks, frames in groupby(range(count), heard))
    return [Moment(range(frames[0], frames[-1] + 1), ticks) for ticks, frames in groups]


class SharedFrames:
    """Says which pieces of some bars must be encoded, and makes their files from those."""

    def __init__(self, setting: Setting, metre: MetreOrSpan, bars: Ticks) -> None:
        sounding = _sounding(bars)
        if setting.as_written:  # whose notes are not those of its ticks
            sounding[(bars == setting.as_written[0]).all(-1)] = -1
        moments = moments_of(setting, metre)
        first = np.stack([_first_alike(sounding[:, moment.ticks]) for moment in moments], -1)
        self.new: Flags = first == np.arange(len(bars))[:, None]
        """(bars, moments)"""
        numbers = self.new.cumsum(dtype=np.int32).reshape(first.shape) - 1
        self._numbers = np.take_along_axis(numbers, first, 0)
        self._pieces: list[bytes] = []

    def add(self, pieces: Iterable[bytes]) -> None:
        """The next of the `new` pieces, bar by bar."""
        self._pieces += pieces

    def file(self, bar: int) -> bytes:
        """The MP3 of the bar at this index, which needs no piece of a later one."""
        return b"".join([self._pieces[number] for number in self._numbers[bar].tolist()])


def _sounding(bars: Ticks) -> Ticks:
    """At each tick, a number for the note that sounds and the tick where it began, or 0."""
    ticks = np.arange(1, bars.shape[-1] + 1)
    began = np.maximum.accumulate(np.where(onsets(bars), ticks, 0), axis=-1)
    return np.where(bars == REST, 0, 128 * began + last_struck(bars))


def _first_alike(rows: Ticks) -> Ticks:
    """For each row, the index of the first that equals it."""
    strings = np.ascontiguousarray(rows, dtype=np.int16).view(f"V{2 * rows.shape[-1]}")[:, 0]
    _, first, index = np.unique(strings, return_index=True, return_inverse=True)
    return first[index]


def encode_pieces(wanted: Iterable[tuple[Samples, Sequence[Moment]]]) -> list[bytes]:
    """Some moments of each of some sounds. They pass through the encoder as one stream."""
    stream: list[Samples] = []
    places, length = [], 0
    for sound, moments in wanted:
        for run in _runs(moments):
            first, last = run[0].start - _LEAD_IN, run[-1].stop + _LEAD_OUT
            stream.append(_cut(sound, first * _FRAME, last * _FRAME))
            places += [
                slice(length + each.start - first, length + each.stop - first) for each in run
            ]
            length += last - first
    frames = mp3_frames(np.concatenate(stream), reservoir=False) if stream else []
    return [b"".join(frames[place]) for place in places]


def _runs(moments: Sequence[Moment]) -> list[list[range]]:
    """The moments' frames, grouped where to encode across a gap is quicker than to start again."""
    runs: list[list[range]] = []
    for frames, _ in moments:
        if not runs or frames.start - runs[-1][-1].stop > _LEAD_IN + _LEAD_OUT:
            runs.append([])
        runs[-1].append(frames)
    return runs


def _cut(sound: Samples, start: int, stop: int) -> Samples:
    """With silence for what lies outside the sound."""
    part, inside = np.zeros(stop - start, dtype=np.float32), sound[max(start, 0) : stop]
    part[max(-start, 0) :][: len(inside)] = inside
    return part
