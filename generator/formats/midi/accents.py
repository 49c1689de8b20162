"""Bar lines in MIDI from abc2midi, which is behind many folk tunes' MIDI files.

It starts a pick-up at time zero with no metre of its own, so the bar lines show only in the
accents: a note on a written bar line is louder than all the others.
"""

from collections.abc import Mapping
from fractions import Fraction

# The text event with which it opens a track of melody. Other programs' accents prove nothing.
SIGNATURES = ("note track", "notes/lyric track")
# Its notes start a pulse late, and the notes of a chord are spread out.
_DIVISIONS, _SPREAD = 24, 0.12


def downbeats(velocities: Mapping[float, int]) -> list[Fraction]:
    """When bars are known to start, given each onset's velocity, in order."""
    if len(set(velocities.values())) < 2:
        return []
    loudest = max(velocities.values())
    times: list[Fraction] = []
    for time, velocity in velocities.items():
        if velocity == loudest and not (times and time - times[-1] < _SPREAD):
            times.append(Fraction(round(time * _DIVISIONS), _DIVISIONS))
    return times
