"""Mix notes, or a whole tune, into sound by adding up an instrument's recordings."""

from collections.abc import Iterable
from functools import cache

import numpy as np

from generator.errors import LatentPadsError
from generator.music.arranging import as_played, seconds
from generator.music.form import unfolded
from generator.music.markings import kinds_in_words
from generator.music.tune import Tune, WrittenNote
from generator.render.audio import RATE, RELEASE, Samples, mp3_bytes, wav_bytes
from generator.render.instruments import INSTRUMENTS, Bank, Instrument, load_tone, open_bank

Played = tuple[float, float, int]
"""A note's start and end in seconds, and its MIDI pitch."""

# The accompaniment's level against the melody's, in every file and on the page.
BACKING_GAIN = 0.2

_FADE = np.cos(np.linspace(0, np.pi / 2, round(RELEASE * RATE), dtype=np.float32)) ** 2
_KNEE, _CEILING = 0.85, 0.95  # The limiter starts at the first level, and never passes the second.
LONGEST_MINUTES = 30
# The General MIDI programs, from 0, that are nearer to each of these than to a piano.
_FAMILIES = {
    "fiddle": {21, 22, 23, *range(40, 45), 48, 49, 110},
    "flute": {*range(52, 80), 109, 111},
}


class Mixer:
    """Mixes melodies over one accompaniment. Each sound lasts `seconds`, plus one release."""

    def __init__(self, bank: Bank, backing: Iterable[Played], seconds: float) -> None:
        self._held = cache(lambda pitch, length: load_tone(bank, pitch).held(length))
        silence = np.zeros(round(seconds * RATE) + len(_FADE), dtype=np.float32)
        sound = self._add(backing, silence)
        # However many notes the accompaniment has, it peaks at no more than its gain.
        self._backing = sound * (BACKING_GAIN / max(float(np.abs(sound).max()), 1))

    def __call__(self, melody: Iterable[Played]) -> Samples:
        return _limited(self._add(melody, self._backing.copy()))

    def _add(self, notes: Iterable[Played], sound: Samples) -> Samples:
        """Add the notes to `sound`, in place, and return it."""
        for start, end, pitch in notes:
            begins, ends = round(start * RATE), round(end * RATE)
            length = ends - begins
            # Lengths are rounded up to a power of two, so that few tones are cached.
            tone = self._held(pitch, 1 << (length + len(_FADE)).bit_length())
            sound[begins:ends] += tone[:length]
            sound[ends : ends + len(_FADE)] += tone[length : length + len(_FADE)] * _FADE
        return sound


def _limited(sound: Samples) -> Samples:
    """Softly limit rare peaks, in place. Normalising would stop cells from sharing MP3 frames."""
    if max(sound.max(), -sound.min()) > _KNEE:
        loud, room = np.abs(sound) > _KNEE, _CEILING - _KNEE
        excess = np.abs(sound[loud]) - _KNEE
        sound[loud] = np.copysign(_KNEE + room * np.tanh(excess / room), sound[loud])
    return sound


def sound_file(tune: Tune, suffix: str = ".mp3", *, repeats: bool = True) -> bytes:
    """The whole tune as the bytes of an `.mp3` or a `.wav`."""
    sound = _mixed_tune(as_played(unfolded(tune) if repeats else tune))
    return wav_bytes(sound) if suffix.lower() == ".wav" else mp3_bytes(sound)


def left_out(tune: Tune) -> list[str]:
    """Plain words for what the tune holds and its sound file will not."""
    instrument = _nearest_instrument(tune)
    programs = {tune.program, *(track.program for track in tune.backing if not track.drums)}
    lost = {
        "the words": tune.words or tune.more_words,
        "the drums": any(track.drums for track in tune.backing),
        f"any instrument but the {instrument.name}": programs - {0, instrument.program},
    }
    return kinds_in_words(tune.markings) + [name for name, present in lost.items() if present]


def _nearest_instrument(tune: Tune) -> Instrument:
    names = (name for name, programs in _FAMILIES.items() if tune.program in programs)
    return INSTRUMENTS[next(names, "piano")]


def _mixed_tune(tune: Tune) -> Samples:
    clock = seconds(tune)
    if (length := clock(tune.bars[-1].end)) > 60 * LONGEST_MINUTES:
        raise LatentPadsError(
            f"That is {length / 60:,.0f} minutes of sound, and the limit is {LONGEST_MINUTES}. "
            "Write a .mid file, or choose fewer --bars."
        )

    def timed(notes: Iterable[WrittenNote]) -> list[Played]:
        return [(clock(note.start), clock(note.end), note.pitch) for note in notes]

    backing = (note for track in tune.backing if not track.drums for note in track.notes)
    return Mixer(open_bank(_nearest_instrument(tune)), timed(backing), length)(timed(tune.notes))
