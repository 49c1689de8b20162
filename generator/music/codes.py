"""Bars spelled in letters, for file names and links."""

import numpy as np

from generator.music.bar import HOLD, PITCHES, REST, Ticks

# Lower case only, because some file systems ignore case.
_PITCH_LETTERS = "abcdefghijklmnopqrstuvwxyz2345"


def codes(bars: Ticks, lowest: int) -> list[str]:
    """Spell each bar, tick by tick: `0` a rest, `1` a hold, and a letter for each of the 30 pitches
    from `lowest` up. Any other pitch is `_` and its MIDI number in two hexadecimal digits."""
    spelling = {REST: "0", HOLD: "1"} | {
        pitch: _PITCH_LETTERS[pitch - lowest] if 0 <= pitch - lowest < PITCHES else f"_{pitch:02x}"
        for pitch in range(128)
    }
    width = bars.shape[-1]
    letters = np.array(list(spelling.values()), "S3")[bars.reshape(-1, width) - REST]
    lines = np.pad(letters, ((0, 0), (0, 1)), constant_values=b"\n")
    return lines.tobytes().replace(b"\0", b"").decode().splitlines()
