"""A melody's markings: their names, cutting them to a passage, and carrying them into a take."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from operator import attrgetter

from generator.music.tune import Marking, MarkingKind, Tune, WrittenNote, event_at, index_before

_ORNAMENTS = "roll trill turn invertedturn lowermordent uppermordent slide trem1 trem2 trem3"
_ARTICULATIONS = "staccato wedge tenuto accent marcato upbow downbow open plus snap thumb"
_DYNAMICS = "pppp ppp pp p mp mf f ff fff ffff sfz sf sffz sfp fp fz rf rfz"
HAIRPINS = ("crescendo", "diminuendo")
KIND_BY_NAME: dict[str, MarkingKind] = {
    **dict.fromkeys(_ORNAMENTS.split(), "ornament"),
    **dict.fromkeys([*_ARTICULATIONS.split(), *"012345"], "articulation"),
    **dict.fromkeys([*_DYNAMICS.split(), *HAIRPINS], "dynamic"),
    **{"fermata": "fermata", "breath": "breath", "slur": "slur"},
}
"""Every marking but grace notes, words and text. A digit is a fingering."""

ON_A_NOTE = ("grace", "ornament", "articulation")
"""These kinds go if their note does. A fermata, a dynamic or words stay at their time."""
PRIVATE = ("words", "text")
"""These kinds hold the user's own words."""
_PLURALS = {
    **{"grace": "grace notes", "breath": "breath marks", "words": "written directions"},
    **{"text": "blocks of text"},
}

time_of = attrgetter("time")


def is_valid(marking: Marking) -> bool:
    """Whether the writers know this marking."""
    if marking.kind == "grace":
        is_named = re.fullmatch(r"/?[A-G](#*|b*)", marking.name)
        return bool(is_named) and 0 <= marking.pitch <= 127 and 0 < marking.length <= 4
    return marking.kind in PRIVATE or KIND_BY_NAME.get(marking.name) == marking.kind


def is_span(marking: Marking) -> bool:
    """Whether it runs from one note to another, as a slur or a hairpin does."""
    return marking.kind == "slur" or (marking.kind == "dynamic" and marking.name in HAIRPINS)


def kinds_in_words(markings: Iterable[Marking]) -> list[str]:
    """What a user calls the kinds that are among these markings, such as "grace notes"."""
    return sorted({_PLURALS.get(each.kind, f"{each.kind}s") for each in markings})


def markings_in(
    markings: Sequence[Marking], segments: Iterable[tuple[Fraction, Fraction, Fraction]]
) -> tuple[Marking, ...]:
    """The markings that start in each segment, moved by its shift and cut at its end."""
    found = []
    for start, end, shift in segments:
        first, last = (bisect_left(markings, time, key=time_of) for time in (start, end))
        for each in markings[first:last]:
            length = min(each.length, end - each.time) if is_span(each) else each.length
            found.append(each._replace(time=each.time + shift, length=length))
    return tuple(found)


def markings_over(tune: Tune, new: Sequence[WrittenNote]) -> Iterator[Marking]:
    """The tune's markings that remain when its melody becomes `new`."""
    for each in tune.markings:
        if each.kind == "slur":
            yield from _slur_over(each, tune, new)
        elif each.kind not in ON_A_NOTE or survives(each.kind, each.time, tune.notes, new):
            yield each


def survives(
    kind: MarkingKind, time: Fraction, old: Sequence[WrittenNote], new: Sequence[WrittenNote]
) -> bool:
    """Whether the note or rest under a marking is still there. An ornament's may not be shorter."""
    was, now = note_at(old, time), note_at(new, time)
    if not (was and now):
        return was is now
    has_room = kind != "ornament" or now.length >= was.length
    return (was.start, was.pitch) == (now.start, now.pitch) and has_room


def note_at(notes: Sequence[WrittenNote], time: Fraction) -> WrittenNote | None:
    """The note of a melody that sounds at this time, if any does."""
    return note if notes and (note := event_at(notes, time)).start <= time < note.end else None


def _slur_over(slur: Marking, tune: Tune, new: Sequence[WrittenNote]) -> Iterator[Marking]:
    """The slur, if both its notes remain. One that crosses a bar line remains in any case."""
    end = slur.time + slur.length
    last = tune.notes[index_before(tune.notes, end)].start if tune.notes else slur.time
    if all(survives("slur", time, tune.notes, new) for time in (slur.time, last)):
        # Notes that are added to a sung syllable come under its slur.
        if (now := note_at(new, last)) and not tune.words:
            end = min(end, now.end)
        yield slur._replace(length=end - slur.time)
    elif end > event_at(tune.bars, slur.time).end:
        yield slur
