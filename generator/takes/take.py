"""What a take is asked to do, what it needs of the models, and what it gives back."""

import re
from collections.abc import Coroutine, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Protocol, TypeVar

from generator.errors import BadArgument
from generator.music.bar import Bar, Flags, Floats, Ticks
from generator.music.key import alteration_of, natural_pitch
from generator.music.slots import Slot
from generator.music.tune import Tune
from generator.remarks import Remark

Kind = Literal["free", "decorated", "simple", "new", "fit", "written"]
Cell = tuple[int, ...]
Result = TypeVar("Result")

FROM_CELLS: tuple[Kind, ...] = ("free", "decorated", "simple")
"""The kinds whose bars are cells of a grid. The tune model writes those of `new` and `fit`."""
DEFAULT_SHARES = {"free": 1 / 3, "decorated": 1 / 2}
DEFAULT_AMOUNTS = {"free": 2, "decorated": 2, "simple": 1}
_MOST_AMOUNT = 30  # well past the far corner of any grid


@dataclass(frozen=True)
class Take:
    """The options of `vary` that decide the notes. None stands for the kind's default."""

    kind: Kind = "free"
    amount: float | None = None
    seed: int = 0
    move: Mapping[str, float] = field(default_factory=dict)
    share: float | None = None
    range: Sequence[int] | None = None
    """The lowest and the highest MIDI pitch."""
    keep_rhythm: bool = False
    only: bool = False
    """Whether the user named the bars that it is given."""

    def __post_init__(self) -> None:
        if self.keep_rhythm and self.kind in ("simple", "decorated"):
            raise BadArgument("keep_rhythm", f"cannot go with a {self.kind} take, which alters it.")
        if self.kind != "free":
            object.__setattr__(self, "move", {})

    @property
    def strength(self) -> float:
        """The `amount`, or else its default."""
        if self.amount is not None:
            return min(self.amount, _MOST_AMOUNT)
        return 0 if self.move else DEFAULT_AMOUNTS.get(self.kind, 1)

    @property
    def is_forced(self) -> bool:
        """Whether each bar that it is given must change, even if that breaks an echo."""
        return self.only or bool(self.move)

    @property
    def share_of_bars(self) -> float:
        if self.is_forced or self.kind not in DEFAULT_SHARES:
            return 1
        return DEFAULT_SHARES[self.kind] if self.share is None else self.share

    @property
    def varies(self) -> bool:
        if self.kind in FROM_CELLS:
            return bool(self.share_of_bars and (self.strength or any(self.move.values())))
        return self.kind != "written"


class Pads(NamedTuple):
    """One slot's grid, as far as it is known before any cell is decoded."""

    names: Sequence[str]
    position: Floats
    """(4,): where the written bar lies, in levels from 0."""
    asked: Floats
    """(4, steps)"""
    usual: Flags
    """(steps, steps, steps, steps)"""


class Decoder(Protocol):
    """What a take needs of the model that has the pads."""

    def pads(self, slot: Slot) -> Pads: ...

    async def decode(self, cells: Mapping[Slot, Ticks]) -> Sequence[Ticks]:
        """The bars (n, ticks) of each slot's cells (n, 4)."""


class Outcome(NamedTuple):
    tune: Tune
    bars: Mapping[Slot, Bar]
    """Those that changed."""
    cells: Mapping[Slot, Cell]
    """Where each lies on its grid. A new or fitted bar has no cell."""
    remarks: Sequence[Remark]
    failed: bool = False
    """Whether there were bars to vary, and none could be."""


def completed(job: Coroutine[Any, Any, Result]) -> Result:
    """The result of a job whose models answer at once, as they do everywhere but on a page."""
    try:
        job.send(None)
    except StopIteration as ended:
        return ended.value
    raise RuntimeError("A model made the take wait.")


def in_a_set(takes: Sequence[Take]) -> dict[str, Take]:
    """Takes by their headings. A kind that comes again has the next seed, so that it differs."""
    named = {}
    for place, take in enumerate(takes):
        earlier = sum(each.kind == take.kind for each in takes[:place])
        heading = "As written" if take.kind == "written" else take.kind.capitalize()
        named[f"{heading} {earlier + 1}" if earlier else heading] = replace(
            take, seed=take.seed + earlier
        )
    return named if len(takes) > 1 else {"": takes[0]}


def parse_range(text: str) -> tuple[int, int]:
    """The MIDI pitches at the ends of a range.

    >>> parse_range("G3-Bb5")
    (55, 82)
    """
    note = r"\s*([A-Ga-g][#b♯♭]?)(\d)\s*"
    if match := re.fullmatch(f"{note}[-–]{note}", text):
        low, high = (
            natural_pitch(name[0].upper(), int(octave)) + alteration_of(name)
            for name, octave in (match.group(1, 2), match.group(3, 4))
        )
        if low < high <= 127:
            return low, high
    raise BadArgument("range", f"takes a low note and a higher one, such as G3-B5, not '{text}'.")
