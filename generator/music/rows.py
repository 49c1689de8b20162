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

    So it can be measured, encoded or decoded with no more said. A copy, a choice of rows, or a sum
    of the same shape remembers too. Anything else is as a plain array, with no `requests`.
    """

    requests: Requests | None = None
    steps: int | None = None
    """Steps to a quarter note, if the bars are not on ticks."""
    tunes: Ticks | None = None
    """For a corpus's bars, a number for each row's tune."""

    @classmethod
    def of(
        cls,
        rows: NDArray[Any],
        requests: Requests,
        steps: int | None = None,
        tunes: Ticks | None = None,
    ) -> Self:
        array = rows.view(cls)
        array.requests, array.steps, array.tunes = requests, steps, tunes
        return array

    @property
    def context(self) -> StepContext | None:
        """The rows' contexts, as a model's `context` argument holds them."""
        return self.requests and StepContext.of(self.requests, self.steps)

    def __getitem__(self, index: Any) -> Any:
        part = np.asarray(self)[index]
        if not self.requests or isinstance(index, tuple) or np.ndim(part) != 2:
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
