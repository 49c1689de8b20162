"""The arrays that users' own code is given: a row for each bar, and those bars' contexts."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from generator.music.bar import Flags, Ticks, latest_pitches
from generator.music.chords import pitch_classes_of
from generator.music.context import ABSENT, Requests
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


class BarRows(np.ndarray):
    """An array of bars or of their latents, which remembers the bar that each row stands for.

    So it can be measured, encoded or decoded with no more said. A copy, a choice of rows, a shuffle
    or a sum of the same shape remembers too. Anything else is as a plain array, with no `requests`.
    """

    steps: int | None = None
    """Steps to a quarter note, if the bars are not on ticks."""
    _requests: Requests | None = None
    _tunes: Ticks | None = None
    _last_seen: NDArray[Any] | None = None

    @classmethod
    def of(
        cls,
        rows: NDArray[Any],
        requests: Requests,
        steps: int | None = None,
        tunes: Ticks | None = None,
    ) -> Self:
        array = rows.view(cls)
        array._requests, array.steps, array._tunes = requests, steps, tunes
        array._last_seen = np.array(rows)
        return array

    @property
    def requests(self) -> Requests | None:
        self._follow_shuffle()
        return self._requests

    @property
    def tunes(self) -> Ticks | None:
        """For a corpus's bars, a number for each row's tune."""
        self._follow_shuffle()
        return self._tunes

    @property
    def context(self) -> StepContext | None:
        """The rows' contexts, as a model's `context` argument holds them."""
        return self.requests and StepContext.of(self.requests, self.steps)

    def _follow_shuffle(self) -> None:
        """NumPy reorders rows without telling us, so see whether they have changed places."""
        now, before = np.asarray(self), self._last_seen
        if before is None or not self._requests or np.array_equal(now, before):
            return
        order, old_order = np.lexsort(now.T), np.lexsort(before.T)
        if np.array_equal(now[order], before[old_order]):
            origins = old_order[np.argsort(order)]
            self._requests = self._requests.take(origins)
            self._tunes = None if self._tunes is None else self._tunes[origins]
        self._last_seen = now.copy()

    def __getitem__(self, index: Any) -> Any:
        part = np.asarray(self)[index]
        if isinstance(index, tuple) or np.ndim(part) != 2 or not self.requests:
            return part
        rows = np.arange(len(self))[index]
        tunes = None if self.tunes is None else self.tunes[rows]
        return BarRows.of(part, self.requests.take(rows), self.steps, tunes)

    def __array_finalize__(self, parent: Any) -> None:
        if isinstance(parent, BarRows) and parent.shape == self.shape:
            vars(self).update(vars(parent))

    def __array_wrap__(self, result: Any, context: Any = None, return_scalar: bool = False) -> Any:
        if result.shape == self.shape and self.requests:
            return BarRows.of(result, self.requests, self.steps, self.tunes)
        return np.asarray(result)[()]
