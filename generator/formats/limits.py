"""How much a file may hold. Each limit is checked before the work that it bounds."""

from fractions import Fraction

from generator.errors import Unreadable

MEGABYTE = 1_000_000
MIDI_BYTES = 1 * MEGABYTE
ABC_BYTES = 5 * MEGABYTE
MUSICXML_BYTES = 20 * MEGABYTE
NOTES = 50_000
SYMBOLS = 250_000
BARS = 10_000


def check_size(size: int, limit: int, what: str = "the file") -> None:
    if size > limit:
        raise Unreadable(
            f"{what} is larger than the limit of {limit // MEGABYTE} MB", "Save a shorter passage."
        )


def check_notes(count: int) -> None:
    if count > NOTES:
        raise Unreadable(
            f"the tune is over the limit of {NOTES:,} notes", "Save a shorter passage."
        )


def check_symbols(count: int) -> None:
    """Notes, rests, bar lines, fields and all the rest, each of which takes time to read."""
    if count > SYMBOLS:
        raise Unreadable(
            f"the tune is over the limit of {SYMBOLS:,} symbols", "Save a shorter passage."
        )


def check_bars(count: int | Fraction) -> None:
    if count > BARS:
        raise Unreadable(f"the tune is over the limit of {BARS:,} bars", "Save a shorter passage.")
