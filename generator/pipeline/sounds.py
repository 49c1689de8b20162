"""The page's instruments. Workers prepare them while the main process imports torch."""

from typing import Any

from joblib import delayed

from generator.music.bar import LOWEST, PITCHES, shift_into_range
from generator.music.chords import accompaniment
from generator.music.passage import Passage
from generator.render.bank import Bank, open_bank, recordings_notice
from generator.render.instruments import INSTRUMENTS
from generator.render.sound import page_sound, sampled_pitches


def sound_calls(passage: Passage, first: Bank) -> list[Any]:
    """A `joblib.delayed` call for each instrument's `Sound`, in the page's order."""
    lowests = [LOWEST - shift_into_range(bar) for bar in passage.bars] or [LOWEST]
    parts = [part for part in accompaniment(passage.tune) if not part.drums]
    bass = min((note.pitch for part in parts for note in part.notes), default=None)
    pitches = sampled_pitches(range(min(lowests), max(lowests) + PITCHES), bass)
    others = [
        open_bank(each) for name, each in INSTRUMENTS.items() if name != first.instrument.name
    ]
    return [delayed(page_sound)(bank, pitches) for bank in (first, *others)]


def notice(first: Bank) -> bytes:
    """`NOTICE.txt`. Every site holds some of the bundled recordings."""
    label = first.instrument.label
    own = f"The instrument '{label}' was recorded from a SoundFont that this site's maker chose.\n"
    opening = f"{own}The rest is about the other instruments.\n\n"
    return (b"" if first.is_bundled else opening.encode()) + recordings_notice()
