"""A note bank packed small enough for the page."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Sample:
    """One note within a `Sound`. Times are seconds in the audio before it was encoded."""

    pitch: int
    start: float
    loop_start: float
    loop_end: float
    decay: float
    """From `loop_start` on, the gain falls as exp(-decay * seconds)."""


@dataclass(frozen=True)
class Sound:
    """One instrument's notes, every few semitones, end to end in one MP3."""

    name: str
    label: str
    program: int
    mp3: bytes
    click: float
    """When the opening click was written. Finding it again measures a decoder's delay."""
    release: float
    samples: tuple[Sample, ...]
