"""Random tunes for the writers, and what of a tune must survive being written."""

from dataclasses import replace
from fractions import Fraction
from itertools import accumulate, pairwise

from hypothesis import strategies as st

from generator.music.chords import chord_symbol
from generator.music.key import MODES, Key, name_by_fifths
from generator.music.markings import is_span
from generator.music.metre import Metre
from generator.music.tune import Tune, WrittenBar, WrittenNote

METRES = [Metre.parse(text) for text in ("4/4", "3/4", "2/2", "6/8", "9/8", "7/8", "5/4", "3/2")]
CHORDS = ["C", "F#m", "Bb7", "Am7/G", "Ebmaj7", "Dsus4", "G7b9", "Bm7b5", "C69", "N.C."]
keys = st.builds(Key, st.integers(-6, 6), st.sampled_from(sorted(MODES)))


@st.composite
def tunes(draw, divisions=(1, 1, 2, 2, 3, 4, 5, 6, 7, 8)):
    """With pick-ups anywhere, overlong bars, changes of metre and key, ties and tuplets."""
    metre, key = draw(st.sampled_from(METRES)), draw(keys)
    shapes = []
    for number in range(1, draw(st.integers(3, 5))):
        if len(shapes) > 1 and draw(st.integers(0, 3)) == 3:
            metre, key = draw(st.sampled_from(METRES)), draw(keys)
        if draw(st.integers(0, 2)) == 2:
            shapes.append((0, Fraction(draw(st.integers(1, 5)), 2), metre, key))
        overlong = Fraction(draw(st.sampled_from([0, 0, 0, 1, 2])), 2)
        shapes.append((number, metre.length + overlong, metre, key))
    starts = accumulate((shape[1] for shape in shapes), initial=-shapes[0][1] * (not shapes[0][0]))
    bars = [WrittenBar(n, start, *rest) for (n, *rest), start in zip(shapes, starts, strict=False)]

    points = []
    for bar in bars:
        now = bar.start
        while now < bar.end:
            span = min(draw(st.sampled_from([1, 2, Fraction(3, 2), Fraction(1, 2)])), bar.end - now)
            parts = draw(st.sampled_from(divisions))
            points += [now + span * Fraction(part, parts) for part in range(parts)]
            now += span
    # The tune opens and closes with a note, and its first full bar has one of its own.
    sure = {bars[0].start, Fraction(0), points[-1]}
    points = [time for time in points if time in sure or draw(st.integers(0, 3))]
    notes = []
    for start, end in pairwise([*points, bars[-1].end]):
        if start in sure or draw(st.integers(0, 5)):
            fifths = draw(st.integers(-8, 12))
            pitch = 7 * fifths % 12 + 12 * draw(st.integers(4, 6))
            notes.append(WrittenNote(start, end - start, pitch, name_by_fifths(fifths)))
    places = sorted(draw(st.sets(st.sampled_from(points), max_size=4)))
    chords = [chord_symbol(start, draw(st.sampled_from(CHORDS))) for start in places]
    return Tune("Étude & air, 100%", tuple(bars), tuple(notes), 96, tuple(chords))


def unslurred(tune):
    """Writing slurs a song's melismas, and ends a hairpin with whatever note it reaches."""
    kept = (each for each in tune.markings if each.kind != "slur")
    return replace(tune, markings=tuple(m._replace(length=0) if is_span(m) else m for m in kept))


def heard(tune):
    return [note[:3] for note in tune.notes]
