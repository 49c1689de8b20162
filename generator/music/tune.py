"""A passage of a user's music, fitted to 24-tick bars."""

from dataclasses import dataclass

from generator.music.bar import Bar


@dataclass(frozen=True)
class Tune:
    """Consecutive bars at their written pitch, with what was done to make them fit."""

    title: str
    bars: tuple[Bar, ...]
    numbers: tuple[int, ...]
    """Each bar's number in the file, as `--bar` counts them."""
    tempo: float | None = None
    """Beats of the fitted bar per minute, when the file gives a speed."""
    changes: tuple[str, ...] = ()
