"""A request: a bar in its context. It is all that a network is given, and the key of every cache.

`Request` is one. `Requests` is any number in one metre, as arrays with a row for each.

`bars` is (n, ticks), and `context` has a row for each bar, or one for them all.
"""

from collections.abc import Collection, Sequence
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
    last_struck,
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
    scale: int
    """The key, as `Key.scale`. If it is absent, a model gets the scale that fits the bar best."""
    before: int
    """The pitch of the written note just before the bar."""
    after: int
    closing: int
    """The tick of the closing note, in a bar that ends the tune or a section."""
    heard: int
    """How many ticks are played: fewer than all in a short bar."""
    harmony: tuple[int, ...]
    """The chord at each tick, with bit k set for pitch class k; 0 for none."""

    @classmethod
    def none(cls, metre: MetreOrSpan) -> Self:
        return cls(ABSENT, ABSENT, ABSENT, ABSENT, tick_count(metre), (0,) * tick_count(metre))

    def row(self) -> list[int]:
        return [*self[:-1], *self.harmony]


# What a model may read. Every model's bars end where the written one does, so `heard` is not here.
KEY_ALONE = frozenset({"scale"})
WHOLE_CONTEXT = frozenset({"scale", "before", "after", "closing", "harmony"})


class Request(NamedTuple):
    bar: Bar
    context: Context

    @classmethod
    def of(cls, music: "Bar | Request") -> "Request":
        """A bar by itself knows only its key."""
        if isinstance(music, Request):
            return music
        scale = music.key.scale if music.key else ABSENT
        return cls(music, Context.none(music.metre)._replace(scale=scale))

    def only(self, parts: Collection[str]) -> "Request":
        """As a model that reads only these parts of the context sees it."""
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
        """In arithmetic alone, so that an exported graph can run it too."""
        up = 2 ** (semitones % 12)[:, None]
        return self._replace(
            scale=(self.scale + semitones) % 12,
            before=self.before + semitones * (self.before >= 0),
            after=self.after + semitones * (self.after >= 0),
            harmony=self.harmony * up % 4096 + self.harmony * up // 4096,
        )


class Requests(NamedTuple):
    ticks: Ticks
    """(n, ticks)"""
    metre: MetreOrSpan
    context: Contexts[Ticks]
    """Here the scale is never absent."""

    @classmethod
    def of(cls, requests: Sequence[Request]) -> Self:
        ticks = np.array([each.bar.ticks for each in requests])
        context = Contexts.from_rows(np.array([each.context.row() for each in requests]))
        scale = np.where(context.scale == ABSENT, best_scales(ticks), context.scale)
        return cls(ticks, requests[0].bar.metre, context._replace(scale=scale))

    @classmethod
    def alone(cls, ticks: Ticks, metre: MetreOrSpan, scales: int | Ticks | None = None) -> Self:
        """Bars with no context but a key, which by default is the best fit to each."""
        rows = np.tile([*[ABSENT] * 4, ticks.shape[1], *[0] * ticks.shape[1]], (len(ticks), 1))
        rows[:, 0] = best_scales(ticks) if scales is None else scales
        return cls(ticks, metre, Contexts.from_rows(rows))

    @classmethod
    def together(cls, batches: Sequence["Requests"], metre: MetreOrSpan | None = None) -> Self:
        """Batches of one width as one."""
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
        """The bars and their keys."""
        return Requests.alone(self.ticks, self.metre, self.context.scale)

    def transposed(self, semitones: Ticks) -> "Requests":
        ticks = transpose(self.ticks, semitones[:, None])
        return Requests(ticks, self.metre, self.context.transposed(semitones))

    def as_heard(self, bars: Ticks) -> Ticks:
        """Variations (n, ticks), each ending where its written bar does."""
        return np.where(np.arange(bars.shape[-1]) < self.context.heard[:, None], bars, REST)

    def one_by_one(self) -> list[Request]:
        rows = np.column_stack(self.context).tolist()
        return [
            Request(Bar.from_array(ticks, self.metre), Context(*row[:5], tuple(row[5:])))  # type: ignore[call-arg]
            for ticks, row in zip(self.ticks, rows, strict=True)
        ]


def note_ends(bars: Ticks) -> Ticks:
    """For each tick, the next one that is no hold: where a note that starts on it ends."""
    width = bars.shape[-1]
    changes = np.where(bars != HOLD, np.arange(width), width)
    upcoming = np.minimum.accumulate(changes[..., :0:-1], -1)[..., ::-1]
    return np.concatenate([upcoming, np.full_like(changes[..., :1], width)], -1)


def closing_ticks(bars: Ticks, metre: MetreOrSpan) -> Ticks:
    """Where each bar's longest note starts, and of equals the last."""
    times = np.concatenate([[0], tick_lengths(metre).cumsum()])
    lengths = (times[note_ends(bars)] - times[:-1]) * onsets(bars)
    return bars.shape[-1] - 1 - lengths[..., ::-1].argmax(-1)


def off_chord(bars: Ticks, context: Contexts[Ticks]) -> Flags:
    """The ticks at which a note sounds outside its chord."""
    outside = (context.harmony >> last_struck(bars) % 12) % 2 == 0
    return outside & (context.harmony > 0) & (bars != REST)


def time_off_chord(bars: Ticks, context: Contexts[Ticks], metre: MetreOrSpan) -> Floats:
    """The share of the time for which a note sounds over a chord."""
    lengths = tick_lengths(metre)
    accompanied = ((context.harmony > 0) & (bars != REST)) @ lengths
    return off_chord(bars, context) @ lengths / accompanied.clip(1)


def clashes(bars: Ticks, context: Contexts[Ticks]) -> Ticks:
    """How many notes lie outside their chord, start on a pulse or last one, and are not followed
    by a note a semitone or a tone away."""
    struck, tick = onsets(bars), np.arange(bars.shape[-1])
    exposed = (tick % TICKS_PER_PULSE == 0) | (note_ends(bars) - tick >= TICKS_PER_PULSE)
    onward = np.column_stack([bars, np.broadcast_to(context.after, len(bars))])
    following = np.take_along_axis(onward, note_ends(np.where(struck, bars, HOLD)), -1)
    step = np.abs(following - bars)
    resolved = (following != ABSENT) & (step > 0) & (step < 3)
    return (struck & exposed & ~resolved & off_chord(bars, context)).sum(-1)


def joins(bars: Ticks, context: Contexts[Ticks]) -> Ticks:
    """(n, 2): the semitones over the bar line into each bar and out of it, or `ABSENT`."""
    ends, neighbours = last_struck(bars)[:, [0, -1]], np.stack([context.before, context.after], -1)
    return np.where((ends >= 0) & (neighbours >= 0), np.abs(ends - neighbours), ABSENT)


def is_awkward(sizes: Ticks) -> Flags:
    """A tritone, a seventh, or more than an octave."""
    return (sizes == 6) | (sizes == 10) | (sizes == 11) | (sizes > 12)
