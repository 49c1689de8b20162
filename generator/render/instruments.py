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


def find_instrument(name: str, *, any_program: bool = False) -> Instrument:
    """A bundled instrument by name or, if a SoundFont will supply it, any by program number."""
    if name.lower() in INSTRUMENTS:
        return INSTRUMENTS[name.lower()]
    if any_program and name in map(str, range(1, 129)):
        return Instrument(f"program-{name}", f"Program {name}", int(name) - 1)
    raise LatentPadsError(
        f"There is no instrument '{name}'. Choose from {', '.join(INSTRUMENTS)} or, with "
        "--soundfont, a General MIDI program from 1 to 128."
    )
