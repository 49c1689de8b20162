"""A cell as sound: recorded notes added together."""

from collections.abc import Iterable
from functools import cache

import numpy as np

from generator.music.bar import Note
from generator.render.audio import RATE, RELEASE, Samples
from generator.render.bank import Bank, load_voice
from generator.render.setting import Setting

_FADE = np.cos(np.linspace(0, np.pi / 2, round(RELEASE * RATE), dtype=np.float32)) ** 2
# However many notes the accompaniment has, it peaks at no more than this share of full scale.
_BACKING_GAIN, _BACKING_PEAK = 0.15, 0.15


class Mixer:
    """The one instrument plays the accompaniment too, softly and without its drums."""

    def __init__(self, setting: Setting, bank: Bank) -> None:
        self._at = [round(float(time) * 60 / setting.tempo * RATE) for time in setting.times]
        length = max(self._at) + len(_FADE)
        self._held = cache(lambda pitch: load_voice(bank, pitch).held(length))
        pitched = [
            note for track in setting.accompaniment if not track.drums for note in track.notes
        ]
        backing = self._add(pitched, np.zeros(length, dtype=np.float32)) * _BACKING_GAIN
        self._backing = backing / max(float(np.abs(backing).max()) / _BACKING_PEAK, 1)

    def __call__(self, melody: Iterable[Note]) -> Samples:
        return self._add(melody, self._backing.copy())

    def _add(self, notes: Iterable[Note], sound: Samples) -> Samples:
        for start, end, pitch in notes:
            begins, ends = self._at[start], self._at[end]
            voice, length = self._held(pitch), ends - begins
            sound[begins:ends] += voice[:length]
            sound[ends : ends + len(_FADE)] += voice[length : length + len(_FADE)] * _FADE
        return sound
