"""Bar lines in MIDI from abc2midi, which is behind many folk tunes' MIDI files.

It starts a pick-up at time zero with no metre of its own, so the bar lines show only in the
accents: a note on a written bar line is louder than all the others.
"""

from fractions import Fraction

from generator.formats.midi.events import SLACK, Recording

# The text event with which it opens a track of melody. Other programs' accents prove nothing.
_SIGNATURES = ("note track", "notes/lyric track")
# Its notes start a pulse late.
_DIVISIONS = 24


def downbeats(recording: Recording) -> list[Fraction]:
    """When bars are known to start. Empty for a file from any other program."""
    places = [voice for _, text, voice in recording.texts if text in _SIGNATURES]
    if not places or places[0] >= len(recording.voices):
        return []
    strokes = recording.voices[places[0]].strokes
    velocities = {stroke.velocity for stroke in strokes}
    loudest = max(velocities)
    times: list[Fraction] = []
    for stroke in strokes if len(velocities) > 1 else ():
        if stroke.velocity == loudest and not (times and stroke.start - times[-1] < SLACK):
            times.append(Fraction(round(stroke.start * _DIVISIONS), _DIVISIONS))
    # The first note of all is accented too, pick-up or not.
    return [time for time in times if time] or times
