"""A passage of a user's music, fitted to 24-tick bars."""

from dataclasses import dataclass

from generator.errors import LatentPadsError
from generator.music.bar import Bar

DEFAULT_TEMPO, SLOWEST, FASTEST = 120, 20, 400


def check_tempo(tempo: float | None) -> None:
    if tempo is not None and not SLOWEST <= tempo <= FASTEST:
        raise LatentPadsError(f"The tempo must be from {SLOWEST} to {FASTEST}, not {tempo:g}.")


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
