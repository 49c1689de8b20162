"""The tune exactly as it is written, as plain JSON values for the page."""

from collections.abc import Sequence
from hashlib import sha256
from typing import Any

from generator.music.bar import REST, tick_count
from generator.music.metre import COMMON_TIME
from generator.music.passage import pulse_length
from generator.music.slots import Slot, sounding
from generator.music.tune import Backing, Tune, WrittenBar
from generator.site.spelling import key_data, parts


def written_data(tune: Tune, slots: Sequence[Slot]) -> list[dict[str, Any]]:
    """Each slot and each pick-up, in order."""
    stretches: list[tuple[tuple[WrittenBar, ...], int | None]]
    stretches = [(slot.written, index) for index, slot in enumerate(slots)]
    stretches += [((bar,), None) for bar in tune.bars if not bar.number]
    stretches.sort(key=lambda stretch: stretch[0][0].start)
    return [{**_stretch_data(tune, bars), "slot": index} for bars, index in stretches]


def fingerprint(stretch: dict[str, Any]) -> str:
    """By this a saved phrase knows a bar again after a rebuild, so it cannot change."""
    content = stretch["metre"], stretch["length"], [tuple(note) for note in stretch["notes"]]
    return sha256(repr(content).encode()).hexdigest()[:4]


def version_1_hash(slots: Sequence[Slot]) -> str:
    """What a version 1 link holds in `tune=`."""
    silence = (REST,) * tick_count(COMMON_TIME)
    ticks = [slot.bar.ticks if slot.bar else silence for slot in slots]
    return sha256(repr(ticks).encode()).hexdigest()[:6]


def track_data(track: Backing) -> dict[str, Any]:
    return {
        "name": track.name,
        "program": track.program,
        "drums": track.drums,
        "notes": [[parts(note.start), parts(note.end), note.pitch] for note in track.notes],
    }


def _stretch_data(tune: Tune, bars: tuple[WrittenBar, ...]) -> dict[str, Any]:
    first, start, end = bars[0], bars[0].start, bars[-1].end
    notes = sounding(tune.notes, start, end)
    origin = parts(start)
    return {
        "numbers": [bar.number for bar in bars],
        "start": origin,
        "length": parts(end) - origin,
        "metre": str(first.metre),
        "key": key_data(first.key),
        "pulse": pulse_length(tune.first_bar.metre),
        "notes": [
            [parts(max(note.start, start)) - origin, parts(min(note.end, end)) - origin, note.pitch]
            for note in notes
        ],
        "tiedIn": bool(notes) and notes[0].start < start,
        "chords": [chord.text for chord in tune.chords if start <= chord.start < end],
    }
