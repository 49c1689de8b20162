"""Key and time signatures as MIDI's meta events."""

import struct

from generator.music.key import Key
from generator.music.metre import Metre

KEY, TIME = 0x59, 0x58
_CLOCKS_PER_QUARTER, _THIRTY_SECONDS_PER_QUARTER = 24, 8
_MINOR_MODES = ("dorian", "minor", "phrygian", "locrian")


def key_signature(key: Key) -> bytes:
    """MIDI knows only major and minor, so a mode is written as the one that shares its third."""
    fifths = key.fifths if abs(key.fifths) <= 7 else (key.fifths + 6) % 12 - 6
    return struct.pack("BBBb?", 0xFF, KEY, 2, fifths, key.mode in _MINOR_MODES)


def time_signature(metre: Metre) -> bytes:
    """The metronome clicks on the metre's first kind of beat."""
    click, power = int(_CLOCKS_PER_QUARTER * metre.beats[0]), metre.lower.bit_length() - 1
    return bytes([0xFF, TIME, 4, metre.upper, power, min(click, 255), _THIRTY_SECONDS_PER_QUARTER])


def read_key(data: bytes) -> Key | None:
    fifths = int.from_bytes(data[:1], signed=True)
    if len(data) != 2 or abs(fifths) > 7:
        return None
    return Key(fifths, "minor" if data[1] else "major")


def read_metre(data: bytes) -> Metre | None:
    return Metre(data[0], 2 ** data[1]) if len(data) >= 2 and data[0] and data[1] <= 8 else None
