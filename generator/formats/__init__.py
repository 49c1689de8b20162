"""Files in: MIDI, ABC and MusicXML.

A reader turns a file into a `Score`. `melody` picks one line from it, `measures` counts its bars
and `fitting` puts them on the ticks. `passage` does that for a few bars, and `corpus` for a whole
collection.
"""

from generator.formats.passage import read_tune

__all__ = ["read_tune"]
