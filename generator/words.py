"""Small pieces of English."""

from collections.abc import Iterable


def listed(items: Iterable[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last


def percent(share: float) -> str:
    """A share that is neither none nor all is never rounded to either."""
    rounded = round(100 * share, 1)
    if rounded in (0, 100) and share not in (0, 1):
        return "under 0.1%" if rounded == 0 else "over 99.9%"
    return f"{rounded:g}%"


def printable(text: str) -> str:
    """Names come from users' files, and may hold line ends or terminal codes."""
    return "".join(letter if letter.isprintable() else " " for letter in text).strip()
