"""Preparing a site's instruments. Workers do this while the main process loads the model."""

from collections.abc import Collection
from pathlib import Path

from generator.music.bar import PITCHES
from generator.render.bank import load_bank
from generator.render.media import Renderer
from generator.render.sound import Sound, page_sound, sampled_pitches


def main_instrument(
    name: str, soundfont: Path | None, lowests: Collection[int], tempo: float, mp3: bool
) -> tuple[Sound, dict[int, Renderer]]:
    """The page's first sound, and a renderer for each lowest pitch that a grid can have."""
    bank = load_bank(name, range(min(lowests), max(lowests) + PITCHES), soundfont)
    return page_sound(bank), {low: Renderer.create(bank, tempo, low, mp3=mp3) for low in lowests}


def other_instrument(name: str, lowests: Collection[int]) -> Sound:
    return page_sound(load_bank(name, sampled_pitches(min(lowests), max(lowests) + PITCHES - 1)))
