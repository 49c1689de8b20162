"""Small pieces of English."""

import unicodedata
from collections.abc import Iterable

# Control codes, line and paragraph ends, and halves of characters.
_UNPRINTABLE = {"Cc", "Zl", "Zp", "Cs"}
# These reorder the text that follows them, where a mark or a joiner affects only its neighbours.
_REORDERING = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


def listed(items: Iterable[str], joint: str = "and") -> str:
    *others, last = items
    return f"{', '.join(others)} {joint} {last}" if others else last


def percent(share: float) -> str:
    """A share that is neither none nor all is never rounded to either."""
    rounded = round(100 * share, 1)
    if rounded in (0, 100) and share not in (0, 1):
        return "under 0.1%" if rounded == 0 else "over 99.9%"
    return f"{rounded:g}%"


def printable(text: str) -> str:
    """Names come from users' files, and may hold line ends or terminal codes."""
    spaced = (" " if unicodedata.category(letter) in _UNPRINTABLE else letter for letter in text)
    kept = (letter for letter in spaced if unicodedata.bidirectional(letter) not in _REORDERING)
    return "".join(kept).strip()
