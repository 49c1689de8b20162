"""Small pieces of English, and users' names made safe to show."""

import csv
import io
import unicodedata
from collections.abc import Iterable

# Control codes, line and paragraph ends, and surrogates.
_UNPRINTABLE = {"Cc", "Zl", "Zp", "Cs"}
# Bidirectional controls that reorder all the text after them. Marks and joiners are harmless.
_REORDERING = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


def listed(items: Iterable[str], joint: str = "and") -> str:
    """Such as `a, b and c`."""
    *others, last = items
    return f"{', '.join(others)} {joint} {last}" if others else last


def counted(count: int, noun: str) -> str:
    """Such as `1 bar` or `1,200 bars`."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def cause(error: Exception) -> str:
    """The first line of a library's error message, shortened to quote within one of ours."""
    return str(error).strip().partition("\n")[0].rstrip(".")[:200] or type(error).__name__


def percent(share: float) -> str:
    """A share as a percentage, never rounded to 0% or 100% unless it is exactly that."""
    rounded = round(100 * share, 1)
    if rounded in (0, 100) and share not in (0, 1):
        return "under 0.1%" if rounded == 0 else "over 99.9%"
    return f"{rounded:g}%"


def coefficient(value: float) -> str:
    """A correlation or an R² to two decimals, never rounded up to 1.00."""
    rounded = 0.99 if 0.99 < value < 1 - 1e-9 else round(value, 2)
    return f"{rounded + 0.0:.2f}".replace("-", "−")


def printable(text: str) -> str:
    """A user's text on one line, without terminal codes or characters that reorder text."""
    spaced = (" " if unicodedata.category(letter) in _UNPRINTABLE else letter for letter in text)
    kept = (letter for letter in spaced if unicodedata.bidirectional(letter) not in _REORDERING)
    return "".join(kept).strip()


def csv_line(fields: Iterable[object]) -> str:
    """One CSV row, with no line end. Text that a spreadsheet would run as a formula is escaped."""

    def cell(field: object) -> object:
        if not isinstance(field, str):
            return f"{field:.8g}" if isinstance(field, float) else field
        text = printable(field)
        return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text

    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(map(cell, fields))
    return line.getvalue()
