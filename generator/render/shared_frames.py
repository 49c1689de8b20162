"""Encode many cells' MP3s for the cost of a few, by sharing frames between them.

An MP3 frame is very short, and for so short a time most cells sound just like some other cell. So a
bar's frames are grouped into *moments*, each of which depends on the same few ticks. A moment is
encoded once for each distinct set of notes on its ticks, as a *piece*. A file is its pieces,
joined.
"""

from collections.abc import Iterable, Sequence
from itertools import groupby
from math import ceil
from typing import NamedTuple

import numpy as np

from generator.music.bar import REST, Flags, Ticks, latest_pitches, onsets, tick_count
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
    """A run of MP3 frames, and the ticks whose notes can affect them."""

    frames: range
    ticks: slice


def moments_of(setting: Setting, metre: MetreOrSpan) -> list[Moment]:
    """The moments that make up a bar's MP3, in order."""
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
    """Works out which pieces of some bars must be encoded, and joins them into the bars' files."""

    def __init__(self, setting: Setting, metre: MetreOrSpan, bars: Ticks) -> None:
        sounding = _sounding_note_ids(bars)
        if setting.as_written:  # The written bar has its own notes, so it shares no piece.
            sounding[(bars == setting.as_written[0]).all(-1)] = -1
        moments = moments_of(setting, metre)
        first = np.stack([_first_equal_row(sounding[:, moment.ticks]) for moment in moments], -1)
        self.new: Flags = first == np.arange(len(bars))[:, None]
        """(bars, moments): whether this bar is the first that needs this piece."""
        piece_indices = self.new.cumsum(dtype=np.int32).reshape(first.shape) - 1
        self._piece_indices = np.take_along_axis(piece_indices, first, 0)
        self._pieces: list[bytes] = []

    def add(self, pieces: Iterable[bytes]) -> None:
        """Store encoded pieces, which must come in the order of the flags in `new`."""
        self._pieces += pieces

    def file(self, bar: int) -> bytes:
        """The MP3 of the bar at this index. Later bars' pieces need not have been added yet."""
        return b"".join([self._pieces[index] for index in self._piece_indices[bar].tolist()])


def _sounding_note_ids(bars: Ticks) -> Ticks:
    """At each tick, a number that identifies the sounding note's pitch and onset. A rest is 0."""
    ticks = np.arange(1, bars.shape[-1] + 1)
    began = np.maximum.accumulate(np.where(onsets(bars), ticks, 0), axis=-1)
    return np.where(bars == REST, 0, 128 * began + latest_pitches(bars))


def _first_equal_row(rows: Ticks) -> Ticks:
    """For each row, the index of the first that equals it."""
    strings = np.ascontiguousarray(rows, dtype=np.int16).view(f"V{2 * rows.shape[-1]}")[:, 0]
    _, first, index = np.unique(strings, return_index=True, return_inverse=True)
    return first[index]


def encode_pieces(wanted: Iterable[tuple[Samples, Sequence[Moment]]]) -> list[bytes]:
    """The MP3 piece of each wanted moment of each sound. All are encoded as one stream."""
    stream: list[Samples] = []
    slices, length = [], 0
    for sound, moments in wanted:
        for run in _runs(moments):
            first, last = run[0].start - _LEAD_IN, run[-1].stop + _LEAD_OUT
            stream.append(_padded_slice(sound, first * _FRAME, last * _FRAME))
            shift = length - first
            slices += [slice(frames.start + shift, frames.stop + shift) for frames in run]
            length += last - first
    encoded = mp3_frames(np.concatenate(stream), reservoir=False) if stream else []
    return [b"".join(encoded[piece]) for piece in slices]


def _runs(moments: Sequence[Moment]) -> list[list[range]]:
    """The moments' frames, grouped where encoding across a gap is quicker than starting again."""
    runs: list[list[range]] = []
    for frames, _ in moments:
        if not runs or frames.start - runs[-1][-1].stop > _LEAD_IN + _LEAD_OUT:
            runs.append([])
        runs[-1].append(frames)
    return runs


def _padded_slice(sound: Samples, start: int, stop: int) -> Samples:
    """`sound[start:stop]`, with silence for any part that lies outside the sound."""
    part, inside = np.zeros(stop - start, dtype=np.float32), sound[max(start, 0) : stop]
    part[max(-start, 0) :][: len(inside)] = inside
    return part
