"""The instruments that a site can play."""

from typing import NamedTuple

from generator.errors import LatentPadsError


class Instrument(NamedTuple):
    name: str
    label: str
    program: int
    """General MIDI, counted from 0."""


INSTRUMENTS = {
    instrument.name: instrument
    for instrument in (
        Instrument("piano", "Piano", 0),
        Instrument("fiddle", "Fiddle", 110),
        Instrument("flute", "Flute", 73),
    )
}
# The General MIDI numbers, counted from 1, that each bundled instrument can stand for.
_KIN = {"piano": (1, 2, 3, 4), "fiddle": (41, 42, 111), "flute": (73, 74, 75)}


def find_instrument(chosen: str | int, *, any_program: bool = False) -> Instrument:
    """An instrument by name or General MIDI number. `any_program` is for use with a SoundFont."""
    name = str(chosen).strip()
    if name.lower() in INSTRUMENTS:
        return INSTRUMENTS[name.lower()]
    number = int(name) if name in map(str, range(1, 129)) else 0
    if number and any_program:
        return Instrument(f"program-{number}", f"Program {number}", number - 1)
    for bundled, numbers in _KIN.items():
        if number in numbers:
            return INSTRUMENTS[bundled]._replace(program=number - 1)
    raise LatentPadsError(
        f"There is no instrument '{name}'. Choose from {', '.join(INSTRUMENTS)} or, with "
        "--soundfont, any General MIDI program from 1 to 128."
    )
