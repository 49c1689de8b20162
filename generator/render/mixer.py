"""Notes, or a whole tune, as sound: recordings added together."""

from collections.abc import Iterable
from functools import cache

import numpy as np

from generator.errors import LatentPadsError
from generator.music.arranging import as_played, seconds
from generator.music.form import unfolded
from generator.music.tune import Tune, WrittenNote
from generator.render.audio import RATE, RELEASE, Samples, mp3_bytes, wav_bytes
from generator.render.instruments import INSTRUMENTS, Bank, Instrument, load_tone, open_bank

Played = tuple[float, float, int]
"""A note's start and end in seconds, and its MIDI pitch."""

# The accompaniment's level against the melody's, in every file and on the page.
BACKING_GAIN = 0.2

_FADE = np.cos(np.linspace(0, np.pi / 2, round(RELEASE * RATE), dtype=np.float32)) ** 2
_KNEE, _CEILING = 0.85, 0.95


def mix(bank: Bank, melody: Iterable[Played], backing: Iterable[Played], seconds: float) -> Samples:
    return Mixer(bank, backing, seconds)(melody)


class Mixer:
    """Plays melodies over one accompaniment, all on one instrument. The sound lasts `seconds` and
    then one release, and no note may end later than `seconds`."""

    def __init__(self, bank: Bank, backing: Iterable[Played], seconds: float) -> None:
        self._held = cache(lambda pitch, length: load_tone(bank, pitch).held(length))
        silence = np.zeros(round(seconds * RATE) + len(_FADE), dtype=np.float32)
        sound = self._add(backing, silence)
        # However many notes the accompaniment has, it peaks at no more than its gain.
        self._backing = sound * (BACKING_GAIN / max(float(np.abs(sound).max()), 1))

    def __call__(self, melody: Iterable[Played]) -> Samples:
        return _limited(self._add(melody, self._backing.copy()))

    def _add(self, notes: Iterable[Played], sound: Samples) -> Samples:
        for start, end, pitch in notes:
            begins, ends = round(start * RATE), round(end * RATE)
            length = ends - begins
            # Lengths are rounded up to a power of two, so that few are kept.
            tone = self._held(pitch, 1 << (length + len(_FADE)).bit_length())
            sound[begins:ends] += tone[:length]
            sound[ends : ends + len(_FADE)] += tone[length : length + len(_FADE)] * _FADE
        return sound


def _limited(sound: Samples) -> Samples:
    """Round off the rare peak where releases pile up. Turning the whole sound down instead would
    make each moment depend on all the others, and cells could share no MP3 frames."""
    if max(sound.max(), -sound.min()) > _KNEE:
        loud, room = np.abs(sound) > _KNEE, _CEILING - _KNEE
        excess = np.abs(sound[loud]) - _KNEE
        sound[loud] = np.copysign(_KNEE + room * np.tanh(excess / room), sound[loud])
    return sound


LONGEST_MINUTES = 30
# The General MIDI programs, from 0, that are nearer to each of these than to a piano.
_FAMILIES = {
    "fiddle": {21, 22, 23, *range(40, 45), 48, 49, 110},
    "flute": {*range(52, 80), 109, 111},
}


def sound_file(tune: Tune, suffix: str = ".mp3", *, repeats: bool = True) -> bytes:
    """The bytes of an `.mp3` or a `.wav`."""
    sound = _sound(as_played(unfolded(tune) if repeats else tune))
    return wav_bytes(sound) if suffix.lower() == ".wav" else mp3_bytes(sound)


def left_out(tune: Tune) -> list[str]:
    instrument = _instrument(tune)
    programs = {tune.program, *(track.program for track in tune.backing if not track.drums)}
    lost = {
        "the words": tune.words or tune.more_words,
        "the drums": any(track.drums for track in tune.backing),
        f"any instrument but the {instrument.name}": programs - {0, instrument.program},
    }
    return [name for name, present in lost.items() if present]


def _instrument(tune: Tune) -> Instrument:
    names = (name for name, programs in _FAMILIES.items() if tune.program in programs)
    return INSTRUMENTS[next(names, "piano")]


def _sound(tune: Tune) -> Samples:
    clock = seconds(tune)
    if (length := clock(tune.bars[-1].end)) > 60 * LONGEST_MINUTES:
        raise LatentPadsError(
            f"That is {length / 60:,.0f} minutes of sound, and the limit is {LONGEST_MINUTES}. "
            "Write a .mid file, or choose fewer --bars."
        )

    def timed(notes: Iterable[WrittenNote]) -> list[Played]:
        return [(clock(note.start), clock(note.end), note.pitch) for note in notes]

    backing = (note for track in tune.backing if not track.drums for note in track.notes)
    return mix(open_bank(_instrument(tune)), timed(tune.notes), timed(backing), length)
