"""The bars that a user chose from a file."""

from dataclasses import dataclass
from functools import cached_property

from generator.music.bar import METRES, Bar, pulses
from generator.music.metre import Metre
from generator.music.slots import Slot, slots
from generator.music.tune import Tune


def pulse_length(metre: Metre) -> float:
    """The quarter notes in the beat that a site's tempo counts: 1.5 in 6/8."""
    return float(pulses(metre)[0]) if metre in METRES else 1.5 if metre.upper % 3 == 0 else 1


@dataclass(frozen=True)
class Passage:
    tune: Tune
    """The chosen bars and their pick-ups, exactly as written."""
    changes: tuple[str, ...] = ()
    """What was chosen or assumed in reading, and how a model's view differs, as sentences."""

    @cached_property
    def slots(self) -> list[Slot]:
        """For a model that takes every metre."""
        return slots(self.tune)

    @property
    def bars(self) -> tuple[Bar, ...]:
        """On the ticks, each bar that such a model can take."""
        return tuple(slot.bar for slot in self.slots if slot.bar)

    @property
    def numbers(self) -> tuple[int, ...]:
        """The written number of each of `bars`."""
        return tuple(slot.number for slot in self.slots if slot.bar)

    @property
    def title(self) -> str:
        return self.tune.title

    @property
    def tempo(self) -> float | None:
        """Pulses a minute, when the file gives a speed."""
        quarters = self.tune.tempo
        return quarters and round(quarters / pulse_length(self.tune.first_bar.metre), 2)
