"""Grace notes, ornaments, slurs, dynamics and words, to and from MusicXML's elements."""

from collections.abc import Iterator
from fractions import Fraction
from xml.etree.ElementTree import Element

from generator.formats.musicxml.elements import add, legal, notations
from generator.music.markings import KIND_BY_NAME
from generator.music.tune import Marking

TEXT_ID = "text-"
"""MusicXML has no block of text between staves, so we know our own by this start to their id."""

# Where each marking goes within `<notations>`: its group, its tag, and that element's text.
_ELEMENTS = {
    "trill": ("ornaments", "trill-mark", ""),
    "turn": ("ornaments", "turn", ""),
    "invertedturn": ("ornaments", "inverted-turn", ""),
    "lowermordent": ("ornaments", "mordent", ""),
    "uppermordent": ("ornaments", "inverted-mordent", ""),
    "roll": ("ornaments", "other-ornament", "roll"),
    **{f"trem{beams}": ("ornaments", "tremolo", beams) for beams in "123"},
    **{name: ("articulations", name, "") for name in ("staccato", "tenuto", "accent")},
    "wedge": ("articulations", "staccatissimo", ""),
    "marcato": ("articulations", "strong-accent", ""),
    "slide": ("articulations", "scoop", ""),
    "breath": ("articulations", "breath-mark", ""),
    "upbow": ("technical", "up-bow", ""),
    "downbow": ("technical", "down-bow", ""),
    "open": ("technical", "open-string", ""),
    "plus": ("technical", "stopped", ""),
    "snap": ("technical", "snap-pizzicato", ""),
    "thumb": ("technical", "thumb-position", ""),
    **{finger: ("technical", "fingering", finger) for finger in "012345"},
}
_NAMES = {(tag, text): name for name, (_, tag, text) in _ELEMENTS.items()}
_OTHERS = {
    "ornaments": "some ornaments",
    "articulations": "some articulations",
    "technical": "some fingerings",
}


def read_notations(note: Element, time: Fraction, extras: set[str]) -> Iterator[Marking]:
    """A note's markings, other than its slurs. Any that a tune cannot hold is named in `extras`."""
    for group in note.iterfind("notations/*"):
        if group.tag == "fermata":
            yield Marking(time, "fermata", "fermata")
        elif group.tag == "dynamics":
            yield from read_dynamics(group, time)
        elif group.tag in _OTHERS:
            names = [
                _NAMES.get((each.tag, "")) or _NAMES.get((each.tag, (each.text or "").strip()))
                for each in group
            ]
            if None in names:
                extras.add(_OTHERS[group.tag])
            if "roll" in names:
                names = [name for name in names if name != "turn"]
            yield from (Marking(time, KIND_BY_NAME[name], name) for name in names if name)


def read_dynamics(dynamics: Element, time: Fraction) -> Iterator[Marking]:
    """One that we have no name for becomes words."""
    for each in dynamics:
        name = (each.text or "").strip() if each.tag == "other-dynamics" else each.tag
        if name:
            yield Marking(time, "dynamic" if KIND_BY_NAME.get(name) == "dynamic" else "words", name)


def add_marking(note: Element, before: Element, marking: Marking, number: int) -> None:
    """Add a marking to its note, or to the directions `before` it. `number` makes an id unique."""
    if marking.kind == "fermata":
        add(notations(note), "fermata")
    elif marking.kind == "dynamic":
        add(add_direction(before, "dynamics", "below"), marking.name)
    elif marking.kind == "words":
        add_direction(before, "words", "above").text = legal(marking.name)
    elif marking.kind == "text":
        lines = map(legal, marking.name.split("\n"))
        add_direction(before, "words", "above").text = "\n".join(lines)
        before[-1].set("id", f"{TEXT_ID}{number}")
    else:
        group_tag, tag, text = _ELEMENTS[marking.name]
        group = add(notations(note), group_tag)
        if marking.name == "roll":  # MusicXML has no sign for it, and players read a turn as one.
            add(group, "turn")
        add(group, tag, text or None)


def add_direction(parent: Element, tag: str, placement: str, **attributes: object) -> Element:
    """Add a direction that shows one new element, and return that element."""
    direction = add(parent, "direction", placement=placement)
    return add(add(direction, "direction-type"), tag, **attributes)
