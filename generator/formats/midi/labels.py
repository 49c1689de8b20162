"""Text events for what MIDI's signatures cannot say: a pick-up, a mode, a short bar's true metre.

They are written here and read here, and any sequencer shows them.
"""

import re
from contextlib import suppress
from typing import NamedTuple, Self

from generator.errors import LatentPadsError
from generator.music.key import Key
from generator.music.metre import Metre


class Label(NamedTuple):
    """Of the bar that starts where the event is: `Bar in 6/8, E dorian`."""

    pick_up: bool
    metre: Metre
    key: Key

    @classmethod
    def parse(cls, text: str) -> Self | None:
        if match := re.fullmatch(r"(Bar|Pick-up) in (\S+), (.+)", text):
            with suppress(LatentPadsError):
                return cls(match[1] == "Pick-up", Metre.parse(match[2]), Key.parse(match[3]))
        return None

    def __str__(self) -> str:
        return f"{'Pick-up' if self.pick_up else 'Bar'} in {self.metre}, {self.key}"
