"""The arrays that users' own code is given: a row for each bar, and those bars' contexts."""

from collections.abc import Sequence
from types import EllipsisType
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from generator.music.bar import Flags, Ticks, latest_pitches
from generator.music.chords import pitch_classes_of
from generator.music.context import ABSENT, Requests
from generator.music.key import Key
from generator.music.metre import MetreOrSpan
from generator.music.shape import step_ticks


class StepContext(NamedTuple):
    """The `context` of docs/own-model.md: n bars' contexts on the model's own steps."""

    scale: Ticks
    harmony: Flags
    before: Ticks
    after: Ticks
    closing: Ticks
    closing_pitch: Ticks
    heard: Ticks

    @classmethod
    def of(cls, requests: Requests, steps: int | None) -> Self:
        context, ticks = requests.context, step_ticks(requests.metre, steps)
        closes = context.closing >= 0
        pitch = np.take_along_axis(latest_pitches(requests.ticks), context.closing[:, None], 1)[
            :, 0
        ]
        return cls(
            context.scale.copy(),
            pitch_classes_of(context.harmony[:, ticks]),
            context.before.copy(),
            context.after.copy(),
            np.where(closes, np.searchsorted(ticks, context.closing, "right") - 1, ABSENT),
            np.where(closes, pitch, ABSENT),
            np.searchsorted(ticks, context.heard),
        )


class Sources(NamedTuple):
    """The bars that the rows of an array stand for."""

    requests: Requests
    steps: int | None = None
    """Steps to a quarter note, if the rows are bars that are not on ticks."""
    tunes: Ticks | None = None
    keys: Sequence[Key | None] | None = None


class BarRows(np.ndarray):
    """An array of bars or of their latents, which remembers the bar that each row stands for.

    So it can be measured, encoded or decoded with no more said. A copy, a choice of rows, a shuffle
    or a sum of the same shape remembers too. Anything else is as a plain array, with no `requests`.
    """

    metre: MetreOrSpan | None = None
    steps: int | None = None
    _sources: Sources | None = None
    _indices: Ticks
    """Each row's place in the sources."""
    _last_seen: NDArray[Any]

    @classmethod
    def of(cls, rows: NDArray[Any], sources: Sources, indices: Ticks | None = None) -> Self:
        array = rows.view(cls)
        array.metre, array.steps = sources.requests.metre, sources.steps
        array._sources, array._last_seen = sources, np.array(rows)
        array._indices = np.arange(len(rows)) if indices is None else indices
        return array

    @property
    def requests(self) -> Requests | None:
        return self._sources and self._sources.requests.take(self._current_indices())

    @property
    def tunes(self) -> Ticks | None:
        """For a corpus's bars, a number for each row's tune."""
        tunes = self._sources and self._sources.tunes
        return None if tunes is None else tunes[self._current_indices()]

    @property
    def bar_keys(self) -> list[Key | None]:
        """Each row's key, if it came from a `Bar` that had one."""
        keys = self._sources and self._sources.keys
        return [keys[k] for k in self._current_indices()] if keys else [None] * len(self)

    @property
    def context(self) -> StepContext | None:
        """The rows' contexts, as a model's `context` argument holds them."""
        requests = self.requests
        return requests and StepContext.of(requests, self.steps)

    def _current_indices(self) -> Ticks:
        """NumPy reorders rows without telling us, so see whether they have changed places."""
        now, before = np.asarray(self), self._last_seen
        if not np.array_equal(now, before):
            order, old_order = np.lexsort(now.T), np.lexsort(before.T)
            if np.array_equal(now[order], before[old_order]):
                self._indices = self._indices[old_order[np.argsort(order)]]
            self._last_seen = now.copy()
        return self._indices

    def __getitem__(self, index: Any) -> Any:
        part = np.asarray(self)[index]
        match index:
            case tuple([rows, EllipsisType() | slice(start=None, stop=None, step=None)]):
                index = rows
        if not self._sources or isinstance(index, tuple) or np.ndim(index) > 1:
            return part
        if part.ndim == 2:
            return BarRows.of(part, self._sources, self._current_indices()[index])
        if part.ndim == 1 and part.dtype.kind == "i":  # One bar, which can still be measured.
            part = part.view(BarRows)
            part.metre, part.steps = self.metre, self.steps
        return part

    def __setitem__(self, index: Any, value: Any) -> None:
        # NumPy's own would call `__getitem__`, which would then see a shuffle half done.
        np.asarray(self)[index] = value

    def take(self, indices: Any, axis: Any = None, out: Any = None, mode: Any = "raise") -> Any:
        if axis in (0, -2) and out is None:
            return self[np.arange(len(self)).take(indices, mode=mode)]
        return np.asarray(self).take(indices, axis, out, mode)

    def __array_finalize__(self, parent: Any) -> None:
        if isinstance(parent, BarRows) and parent.shape == self.shape:
            vars(self).update(vars(parent))

    def __array_wrap__(self, result: Any, context: Any = None, return_scalar: bool = False) -> Any:
        if result.shape == self.shape and self._sources:
            return BarRows.of(result, self._sources, self._current_indices())
        return np.asarray(result)[()]
