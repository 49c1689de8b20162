"""The bars that a user chose from a file."""

from dataclasses import dataclass
from functools import cached_property

from generator.music.bar import Bar
from generator.music.metre import Metre
from generator.music.slots import SILENT, Slot, slots
from generator.music.tune import Tune


def pulse_length(metre: Metre) -> float:
    """The quarter notes in the beat that a site's tempo counts: 1.5 in 6/8."""
    return 1.5 if metre.lower == 8 and metre.upper % 3 == 0 else 1


@dataclass(frozen=True)
class Passage:
    tune: Tune
    """The chosen bars and their pick-ups, exactly as written."""
    changes: tuple[str, ...] = ()
    """What was chosen or assumed in reading, as sentences."""

    @cached_property
    def slots(self) -> list[Slot]:
        """For a model that takes every metre."""
        return slots(self.tune)

    @property
    def bars(self) -> tuple[Bar, ...]:
        """The numbered bars that the ticks can hold. A silent one keeps its place."""
        return tuple(self._on_ticks.values())

    @property
    def numbers(self) -> tuple[int, ...]:
        """The written number of each of `bars`."""
        return tuple(self._on_ticks)

    @cached_property
    def _on_ticks(self) -> dict[int, Bar]:
        return {
            slot.number: slot.bar or Bar.from_notes([], slot.metre, slot.written[0].key)
            for slot in self.slots
            if slot.start >= 0 and (slot.bar or slot.reason == SILENT)
        }

    @property
    def title(self) -> str:
        return self.tune.title

    @property
    def tempo(self) -> float | None:
        """Pulses a minute, when the file gives a speed."""
        quarters = self.tune.tempo
        return quarters and round(quarters / pulse_length(self.tune.first_bar.metre), 2)
