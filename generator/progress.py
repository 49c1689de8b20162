"""Progress and messages, on standard error."""

import sys
from typing import Any

from tqdm import tqdm


def progress_bar(description: str, total: int, unit: str, *, done: int = 0) -> Any:
    # A log file gets an occasional line where a terminal gets a moving bar.
    interval = 0.1 if sys.stderr.isatty() else 15
    return tqdm(
        desc=description,
        total=total,
        unit=unit,
        initial=done,
        mininterval=interval,
        maxinterval=60,
        disable=total == 0,
    )


def say(message: str) -> None:
    """Print a line without breaking any progress bar."""
    tqdm.write(message, file=sys.stderr)
