"""A bar's context, and how well a variation fits it.

A `Request` is a bar with its `Context`. It is all that a network is given, and the key of every
cache. `Requests` is a batch in one metre, as arrays with a row for each bar. In the functions,
`bars` is (n, ticks), and `context` has a row for each bar, or one row for them all.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np

from generator.music.bar import (
    HOLD,
    REST,
    TICKS_PER_PULSE,
    Bar,
    Flags,
    Floats,
    Ticks,
    latest_pitches,
    onsets,
    tick_count,
    tick_lengths,
    transpose,
)
from generator.music.metre import MetreOrSpan
from generator.music.similarity import best_scales

ABSENT = -1

Array = TypeVar("Array", bound=Any)


class Context(NamedTuple):
    """What surrounds one bar. A field that is unknown or does not apply is `ABSENT`."""

    scale: int
    """The key, as `Key.scale`. If `ABSENT`, a model gets the scale that fits the bar best."""
    before: int
    after: int
    """The pitches of the written notes just before and just after the bar."""
    closing: int
    """The tick of the closing note, in a bar that ends the tune or a section."""
    heard: int
    """How many ticks are played: fewer than all in a short bar."""
    harmony: tuple[int, ...]
    """The chord at each tick, with bit k set for pitch class k; 0 for none."""

    @classmethod
    def none(cls, metre: MetreOrSpan) -> Self:
        """The empty context: a full bar with no key, neighbours, closing note or chords."""
        ticks = tick_count(metre)
        return cls(ABSENT, ABSENT, ABSENT, ABSENT, heard=ticks, harmony=(0,) * ticks)

    def row(self) -> list[int]:
        """The fields as one flat list, which `Contexts.from_rows` reads."""
        return [*self[:-1], *self.harmony]


# Sets of `Context` fields that a model may read. `heard` is in neither: it applies to every model.
KEY_ALONE = frozenset({"scale"})
WHOLE_CONTEXT = frozenset({"scale", "before", "after", "closing", "harmony"})


class Request(NamedTuple):
    bar: Bar
    context: Context

    @classmethod
    def of(cls, music: "Bar | Request") -> "Request":
        """The request itself, or a request for the bar with its key as the only context."""
        if isinstance(music, Request):
            return music
        scale = music.key.scale if music.key else ABSENT
        return cls(music, music.context or Context.none(music.metre)._replace(scale=scale))

    def as_bar(self) -> Bar:
        """A copy of the bar that carries its context, for users."""
        bar = replace(self.bar)
        object.__setattr__(bar, "context", self.context)
        return bar

    def only(self, parts: Collection[str]) -> "Request":
        """A copy with every context field emptied but `heard` and those named in `parts`."""
        blank = Context.none(self.bar.metre)
        unread: dict[str, Any] = {part: getattr(blank, part) for part in WHOLE_CONTEXT - {*parts}}
        return Request(self.bar, self.context._replace(**unread))


class Contexts(NamedTuple, Generic[Array]):
    """The fields of `Context` for n bars, in NumPy or torch: (n,) each, and harmony (n, ticks)."""

    scale: Array
    before: Array
    after: Array
    closing: Array
    heard: Array
    harmony: Array

    @classmethod
    def from_rows(cls, rows: Array) -> "Contexts[Array]":
        return cls(rows[:, 0], rows[:, 1], rows[:, 2], rows[:, 3], rows[:, 4], rows[:, 5:])

    def take(self, rows: Any) -> "Contexts[Array]":
        return Contexts(*(part[rows] for part in self))

    def transposed(self, semitones: Array) -> "Contexts[Array]":
        """Each context moved by its semitones. Plain arithmetic, so that it exports to ONNX."""
        shifted = self.harmony * 2 ** (semitones % 12)[:, None]
        return self._replace(
            scale=(self.scale + semitones) % 12,
            before=self.before + semitones * (self.before >= 0),
            after=self.after + semitones * (self.after >= 0),
            harmony=shifted % 4096 + shifted // 4096,  # The 12 bits, rotated.
        )


class Requests(NamedTuple):
    ticks: Ticks
    """(n, ticks)"""
    metre: MetreOrSpan
    context: Contexts[Ticks]
    """Its `scale` is never `ABSENT`."""

    @classmethod
    def of(cls, requests: Sequence[Request]) -> Self:
        """The requests as a batch. A bar with no key gets the scale that fits it best."""
        ticks = np.array([each.bar.ticks for each in requests])
        context = Contexts.from_rows(np.array([each.context.row() for each in requests]))
        if (has_no_key := context.scale == ABSENT).any():
            context.scale[has_no_key] = best_scales(ticks[has_no_key])
        return cls(ticks, requests[0].bar.metre, context)

    @classmethod
    def from_ticks(
        cls, ticks: Ticks, metre: MetreOrSpan, scales: int | Ticks | None = None
    ) -> Self:
        """A batch with no context but keys, which default to the scale that best fits each bar."""
        rows = np.tile(Context.none(metre).row(), (len(ticks), 1))
        rows[:, 0] = best_scales(ticks) if scales is None else scales
        return cls(ticks, metre, Contexts.from_rows(rows))

    @classmethod
    def concatenate(cls, batches: Sequence["Requests"], metre: MetreOrSpan | None = None) -> Self:
        """The batches concatenated. Their bars must have the same number of ticks."""
        parts = zip(*(each.context for each in batches), strict=True)
        ticks = np.concatenate([each.ticks for each in batches])
        return cls(ticks, metre or batches[0].metre, Contexts(*map(np.concatenate, parts)))

    def take(self, rows: Ticks | Flags | slice) -> "Requests":
        return Requests(self.ticks[rows], self.metre, self.context.take(rows))

    def repeat(self, times: int) -> "Requests":
        return self.take(np.arange(len(self.ticks)).repeat(times))

    def with_context(self, **parts: Ticks) -> "Requests":
        return self._replace(context=self.context._replace(**parts))

    def without_context(self) -> "Requests":
        """The same bars, with their keys as the only context."""
        return Requests.from_ticks(self.ticks, self.metre, self.context.scale)

    def transposed(self, semitones: Ticks) -> "Requests":
        ticks = transpose(self.ticks, semitones[:, None])
        return Requests(ticks, self.metre, self.context.transposed(semitones))

    def cut_to_length(self, bars: Ticks) -> Ticks:
        """Variations (n, ticks) of these requests, silenced past the end of each short bar."""
        return np.where(np.arange(bars.shape[-1]) < self.context.heard[:, None], bars, REST)

    def as_list(self) -> list[Request]:
        rows = np.column_stack(self.context).tolist()
        return [
            Request(Bar.from_array(ticks, self.metre), Context(*row[:5], tuple(row[5:])))  # type: ignore[call-arg]
            for ticks, row in zip(self.ticks, rows, strict=True)
        ]


def note_ends(bars: Ticks) -> Ticks:
    """For each tick, the next tick that is not a hold: the end of a note that starts there."""
    width = bars.shape[-1]
    changes = np.where(bars != HOLD, np.arange(width), width)
    upcoming = np.minimum.accumulate(changes[..., :0:-1], -1)[..., ::-1]
    return np.concatenate([upcoming, np.full_like(changes[..., :1], width)], -1)


def closing_ticks(bars: Ticks, metre: MetreOrSpan) -> Ticks:
    """The onset tick of each bar's longest note. On a tie, the last such note is taken."""
    times = np.concatenate([[0], tick_lengths(metre).cumsum()])
    lengths = (times[note_ends(bars)] - times[:-1]) * onsets(bars)
    return bars.shape[-1] - 1 - lengths[..., ::-1].argmax(-1)


def off_chord(bars: Ticks, context: Contexts[Ticks]) -> Flags:
    """The ticks at which a note sounds outside its chord."""
    outside = (context.harmony >> latest_pitches(bars) % 12) % 2 == 0
    return outside & (context.harmony > 0) & (bars != REST)


def time_off_chord(bars: Ticks, context: Contexts[Ticks], metre: MetreOrSpan) -> Floats:
    """For each bar, the share of its time with both a note and a chord that is `off_chord`."""
    lengths = tick_lengths(metre)
    accompanied = ((context.harmony > 0) & (bars != REST)) @ lengths
    return off_chord(bars, context) @ lengths / accompanied.clip(1)


def clashes(bars: Ticks, context: Contexts[Ticks]) -> Ticks:
    """The number of clashes in each bar. A clash is a note outside its chord that starts on a pulse
    or lasts one, and is not followed by a note a semitone or a tone away."""
    is_onset, tick = onsets(bars), np.arange(bars.shape[-1])
    exposed = (tick % TICKS_PER_PULSE == 0) | (note_ends(bars) - tick >= TICKS_PER_PULSE)
    with_next_note = np.column_stack([bars, np.broadcast_to(context.after, len(bars))])
    following = np.take_along_axis(with_next_note, note_ends(np.where(is_onset, bars, HOLD)), -1)
    step = np.abs(following - bars)
    resolved = (following != ABSENT) & (step > 0) & (step < 3)
    return (is_onset & exposed & ~resolved & off_chord(bars, context)).sum(-1)


def joins(bars: Ticks, context: Contexts[Ticks]) -> Ticks:
    """(n, 2): the size in semitones of the interval into each bar and out of it, or `ABSENT`."""
    ends, neighbours = (
        latest_pitches(bars)[:, [0, -1]],
        np.stack([context.before, context.after], -1),
    )
    return np.where((ends >= 0) & (neighbours >= 0), np.abs(ends - neighbours), ABSENT)


def is_awkward(semitones: Ticks) -> Flags:
    """Whether each unsigned interval is a tritone, a seventh, or wider than an octave."""
    return (semitones == 6) | (semitones == 10) | (semitones == 11) | (semitones > 12)
