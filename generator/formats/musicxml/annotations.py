"""What stands over the staff, to and from `<direction>` and `<harmony>` elements."""

import re
from collections.abc import Iterable, Set
from fractions import Fraction
from functools import lru_cache
from xml.etree.ElementTree import Element

from generator.formats.musicxml.elements import add, add_note_value, legal, note_value, number
from generator.formats.musicxml.markings import TEXT_ID
from generator.formats.score import Score
from generator.music.chords import NO_CHORD, parse_chord, semitones
from generator.music.form import CLOSING_MARKS, MARK_TEXTS, read_mark
from generator.music.key import alteration_of, fifths_of, name_by_fifths, spelled
from generator.music.tune import Mark, Marking, MarkKind

# Each is played by the attribute of `<sound>` that has its name, less the space.
_JUMPS: tuple[MarkKind, ...] = ("segno", "coda", "to coda", "fine", "da capo", "dal segno")
# MusicXML has no element for any of these, so they are written as words that we can recognise.
_HEADING_ID, _MORE_WORDS_ID, _ORDER = "heading-", "more-words", "Order of parts: "
_JUMP_GLYPHS = {"segno": "𝄋", "coda": "𝄌"}
_MUSIC_FONT = str.maketrans("\ue047\ue048\ue049", "𝄋𝄌𝄌")  # SMuFL's codes.
_JUMP_WITHIN = re.compile(r"\b(D\. ?[CS]\.|[Tt]o [Cc]oda\b).*")
_SWING = re.compile(r"(?!no )(\w+ )?swing(ing)?( feel| 8ths| eighths)?", re.I)


_KINDS = {
    **{"major": "", "minor": "m", "augmented": "aug", "diminished": "dim", "power": "5"},
    **{"dominant": "7", "major-seventh": "maj7", "minor-seventh": "m7", "major-minor": "m(maj7)"},
    **{"diminished-seventh": "dim7", "augmented-seventh": "aug7", "half-diminished": "m7b5"},
    **{"major-sixth": "6", "minor-sixth": "m6"},
    **{"dominant-ninth": "9", "major-ninth": "maj9", "minor-ninth": "m9"},
    **{"dominant-11th": "11", "major-11th": "maj11", "minor-11th": "m11"},
    **{"dominant-13th": "13", "major-13th": "maj13", "minor-13th": "m13"},
    **{"suspended-second": "sus2", "suspended-fourth": "sus4"},
}
# Not in the standard, but music21 and others write them.
_OTHER_KINDS = {
    **{"dominant-seventh": "7", "half-diminished-seventh": "m7b5", "min": "m", "7": "7"},
    **{"suspended-fourth-seventh": "7sus4", "minor-major-seventh": "m(maj7)", "maj7": "maj7"},
    **{"augmented-major-seventh": "maj7#5", "augmented-ninth": "aug9", "maj69": "69"},
    **{"augmented-dominant-ninth": "aug9", "minor-major": "m(maj7)", "dim7": "dim7", "9": "9"},
}
# These have no kind, and read better than a kind with its degrees spelled out.
_OTHER_SUFFIXES = ["7sus4", "7sus2", "9sus4", "9sus2", "maj7sus4", "maj7#5", "dim(maj7)", "69"]
_OWN_NAMES = ("root/root-step[@text]", "bass/bass-step[@text]")
_ROOT_AS_TYPED = re.compile(r"\W*\w([#b♯♭]|is|es)?")
_DEGREES_AS_TYPED = re.compile(r"\(?((add|no|sus|[#b])\d\d?){1,6}\)?$")
_GLYPHS = str.maketrans("#b", "♯♭")
Degrees = Set[tuple[int, int]]
"""A chord's notes, each as a degree of the major scale and its alteration."""


def read_direction(element: Element, time: Fraction, score: Score) -> tuple[list[Mark], str]:
    """A direction's marks, and its other words. Its tempo, swing and order go in `score`."""
    if tempo := _tempo(element):
        score.tempos[time] = tempo
    typed = "".join(each.text or "" for each in element.iter("words"))
    words, identifier = " ".join(typed.split()), element.get("id", "")
    if identifier.startswith(_HEADING_ID):
        return [Mark(time, "heading", words)], ""
    if identifier.startswith(TEXT_ID):
        score.texts.append(Marking(time, "text", typed))
    elif identifier == _MORE_WORDS_ID:
        score.more_words = typed.split("\n")
    elif words.startswith(_ORDER):
        score.order = tuple(words.removeprefix(_ORDER).split(", "))
    else:
        swings = _read_swing(element, words, time, score)
        marks = [Mark(time, *each) for each in _jumps(element, words.translate(_MUSIC_FONT))]
        others = "" if marks or swings else words
        for rehearsal in element.iter("rehearsal"):
            if label := (rehearsal.text or "").strip():
                named = read_mark(time, label)
                marks.append(Mark(time, named.kind if named else "part", label))
        return marks, others
    return [], ""


def _tempo(element: Element) -> float | None:
    """Quarter notes per minute, from the playback setting or else from the printed mark."""
    for sound in element.iter("sound"):
        if speed := re.match(r"\d+(\.\d+)?", sound.get("tempo", "")):
            return float(speed[0])
    for mark in element.iter("metronome"):
        if speed := re.search(r"\d+(\.\d+)?", mark.findtext("per-minute", "")):
            return float(speed[0]) * float(note_value(mark, "beat-unit", "beat-unit-dot") or 1)
    return None


def _read_swing(element: Element, words: str, time: Fraction, score: Score) -> bool:
    """Whether the direction states a swing, which is then put in `score`."""
    swing = next(element.iter("swing"), None)
    if swing is None and not _SWING.fullmatch(words):
        return False
    share: Fraction | None = Fraction(2, 3)
    if swing is not None:
        first, second = number(swing, "first"), number(swing, "second")
        share = first / (first + second) if 0 < first != second > 0 else None
        if share and swing.findtext("swing-type", "eighth").strip() != "eighth":
            score.extras.add("swung sixteenths")
            return True
    if share != score.swing and (score.swing or time > 4):
        score.extras.add("changes of swing")
    score.swing = score.swing or share
    return True


def _jumps(element: Element, words: str) -> list[tuple[MarkKind, str]]:
    """The kind and text of each jump that is stated for playback, in words or by a sign."""
    heard = {name: value for each in element.iter("sound") for name, value in each.items()}
    heard |= element.attrib if element.tag == "barline" else {}
    kinds = [kind for kind in _JUMPS if heard.get(kind.replace(" ", ""), "no") != "no"]
    names = {each.text if each.tag == "symbol" else each.tag for each in element.iter()}
    signs = [glyph for name, glyph in _JUMP_GLYPHS.items() if name in names]
    within = [found[0]] if (found := _JUMP_WITHIN.search(words)) else []
    for text in (words, " ".join([words, *signs]), *within, *signs):
        if mark := read_mark(Fraction(0), text):
            kinds.append(mark.kind)
    # The sign that stands with `To Coda` or `D.S.` is part of its name, and no place to go to.
    closing = [kind for kind in kinds if kind in CLOSING_MARKS][:1]
    if closing and signs and words and not read_mark(Fraction(0), words):
        words = " ".join([words, *signs])
    if closing:
        return [(closing[0], words)]
    return [(kind, words.strip("𝄋𝄌 ")) for kind in dict.fromkeys(kinds)]


def add_mark(measure: Element, mark: Mark, take: int, mid_bar: bool) -> None:
    """Add a mark's direction. `take` is its take's number, which keeps segnos and codas apart."""
    direction = add(measure, "direction", placement="above")
    shown = add(direction, "direction-type")
    if mark.kind == "heading":
        direction.set("id", f"{_HEADING_ID}{take}")
        add(shown, "words", mark.text, font_weight="bold", font_size=14)
    elif mark.kind == "part":
        add(shown, "rehearsal", mark.text)
    else:
        attribute = mark.kind.replace(" ", "")
        if usual := MARK_TEXTS.get(mark.kind):
            add(shown, "words", mark.text or usual, halign="right", font_style="italic")
        else:
            add(shown, mark.kind)
            if mark.text.strip("𝄋𝄌"):
                add(add(direction, "direction-type"), "words", mark.text)
        if mid_bar:  # It acts just here, and not at the bar line.
            add(direction, "offset", 0, sound="yes")
        target = f"{mark.kind.split()[-1]}{take}"
        add(direction, "sound", **{attribute: "yes" if attribute in ("fine", "dacapo") else target})


def add_tempo(measure: Element, quarters: float, pulse: float) -> None:
    """Add a metronome mark that counts beats of `pulse` quarter notes, and its playback speed."""
    direction = add(measure, "direction", placement="above")
    metronome = add(add(direction, "direction-type"), "metronome")
    add_note_value(metronome, Fraction(pulse), "beat-unit", "beat-unit-dot")
    add(metronome, "per-minute", max(1, round(quarters / pulse)))
    add_speed(direction, quarters)


def add_speed(parent: Element, quarters: float) -> None:
    add(parent, "sound", tempo=f"{quarters:.7g}")


def add_order(measure: Element, order: tuple[str, ...]) -> None:
    _add_words(measure, _ORDER + ", ".join(order))


def add_more_words(measure: Element, lines: tuple[str, ...]) -> None:
    direction = add(measure, "direction", placement="below", id=_MORE_WORDS_ID)
    words = add(add(direction, "direction-type"), "words", halign="right", font_style="normal")
    words.text = "\n".join(map(legal, lines))


def add_swing(measure: Element, share: Fraction) -> None:
    swing = add(add(_add_words(measure, "Swing"), "sound"), "swing")
    add(swing, "first", share.numerator)
    add(swing, "second", share.denominator - share.numerator)
    add(swing, "swing-type", "eighth")


def _add_words(measure: Element, text: str) -> Element:
    direction = add(measure, "direction", placement="above")
    add(add(direction, "direction-type"), "words", text)
    return direction


def chord_text(element: Element) -> str:
    """A `<harmony>` as a chord symbol. Empty if it has no root, as a Roman numeral has none."""
    kind, shown = element.findtext("kind", "").strip(), element.find("kind[@text]")
    printed = "" if shown is None else shown.attrib["text"].rstrip()
    root = _note(element, "root")
    if kind == "none":
        return printed.strip() or NO_CHORD
    if not root:
        return ""
    suffix = (_KINDS | _OTHER_KINDS).get(kind)
    stated = _altered_degrees(_degrees_of(suffix or ""), element.iterfind("degree"))
    bass = _note(element, "bass") or _bass_of_inversion(
        root, stated, int(number(element, "inversion"))
    )
    over = "" if bass in ("", root) else f"/{bass}"
    if shown is not None and any(element.find(path) is not None for path in _OWN_NAMES):
        return (
            _printed_name(element, "root")
            + shown.attrib["text"]
            + _printed_name(element, "bass", "/")
        )
    if suffix is None and kind not in ("", "other"):
        return root + (printed or f" {kind}") + over  # A pedal, say, or a German sixth.
    symbolic = element.find("kind[@use-symbols='yes']") is not None
    named = _suffix(printed, suffix, stated, symbolic)
    if shown is not None and named != printed and named.startswith(printed):
        degrees = named.removeprefix(printed).strip("()")
        bracketed = {"yes": f"{printed}({degrees})", "no": printed + degrees}
        as_set = bracketed.get(shown.get("parentheses-degrees", ""), named)
        named = as_set if _degrees_of(as_set) == _degrees_of(named) else named
    return root + named + over


def _suffix(printed: str, of_kind: str | None, stated: Degrees, symbolic: bool) -> str:
    """The text after a chord's root: the `printed` text if it fits the `stated` degrees."""
    said, usual = _degrees_of(printed), _degrees_of(of_kind or "")
    if printed and not said:  # Letters outside ASCII there are the codes of a music font.
        is_kept = printed.isascii() or of_kind is None
    else:
        says_more = stated == usual and not symbolic and len(said) >= len(stated)
        is_kept = semitones(said) == semitones(stated) or (bool(printed) and says_more)
    if is_kept or (printed and of_kind is None and stated == usual):
        return printed
    first = printed if semitones(said) == semitones(usual) else of_kind or ""
    return _suffix_for(stated, [first, *_KINDS.values(), *_OTHER_SUFFIXES])


@lru_cache(maxsize=256)
def _degrees_of(suffix: str) -> Degrees:
    found = parse_chord(f"C{suffix}")
    return found.degrees if found else set()


def _altered_degrees(usual: Degrees, changes: Iterable[Element]) -> Degrees:
    """The degrees of a chord's kind, after the changes in its `<degree>` elements.

    An added degree is counted from a dominant chord's, and an altered one from the kind's.
    """
    kept, added = dict(usual), set()
    for change in changes:
        degree, how = int(number(change, "degree-value")), change.findtext("degree-type", "")
        if not 1 <= degree <= 13:
            continue
        dominant = -1 if degree == 7 else 0
        before = kept.pop(degree, dominant)
        alteration = (before if "alter" in how else dominant) + _alteration(change, "degree-alter")
        if "subtract" not in how:
            added.add((degree, alteration))
    return {*kept.items(), *added}


def _suffix_for(degrees: Degrees, suffixes: list[str]) -> str:
    """A suffix for these degrees: the nearest of `suffixes`, followed by what it leaves out."""

    def unsaid(suffix: str) -> list[str]:
        usual = _degrees_of(suffix)
        missing = dict(usual).keys() - dict(degrees).keys()
        return [
            *(f"{spelled('', alter) or 'add'}{step}" for step, alter in sorted(degrees - usual)),
            *(f"no{step}" for step in sorted(missing)),
        ]

    def name(suffix: str) -> str:
        more = "".join(unsaid(suffix))
        return f"{suffix}({more})" if more and not suffix[-1:].isdigit() else suffix + more

    right = [each for each in suffixes if semitones(_degrees_of(name(each))) == semitones(degrees)]
    return name(min(right, key=lambda suffix: len(unsaid(suffix)))) if right else suffixes[0]


def _bass_of_inversion(root: str, degrees: Degrees, inversion: int) -> str:
    if not 0 < inversion < len(degrees):
        return ""
    degree, alteration = sorted(degrees)[inversion]
    fifths = (2 * degree - 1) % 7 - 1 + 7 * alteration
    return name_by_fifths(fifths_of(root) + fifths)


def _note(element: Element, role: str) -> str:
    """The name of a chord's "root" or "bass", or "" if it has none."""
    step = element.findtext(f"{role}/{role}-step", "").strip().upper()
    alteration = _alteration(element, f"{role}/{role}-alter")
    return spelled(step, alteration) if step in list("ABCDEFG") else ""


def _printed_name(element: Element, role: str, before: str = "") -> str:
    """A root or bass as it is printed, which may differ from its name, as in `(A7)` or `H7`."""
    name, step = _note(element, role), element.find(f"{role}/{role}-step")
    if step is None:
        return ""
    sign = name[1:] if element.find(f"{role}/{role}-alter[@print-object='no']") is None else ""
    if step.get("text") == name[:1]:  # The letter is as usual, so it is the sign that is not.
        sign = sign.translate(_GLYPHS)
    return before + step.get("text", name[:1]) + sign


def _alteration(element: Element, path: str) -> int:
    return max(-2, min(round(number(element, path)), 2))


def add_harmony(measure: Element, text: str) -> None:
    """Add a `<harmony>` that prints as `text` and plays as the nearest kind of chord, altered."""
    element, text = add(measure, "harmony"), legal(text)
    if not (meant := parse_chord(text)):
        _add_note(element, "root", "C", "")
        add(element, "kind", "none", text=text)
        return
    has_bass = meant.bass != meant.root and "/" in text
    above, _, bass = text.rpartition("/") if has_bass else (text, "", "")
    root = found[0] if (found := _ROOT_AS_TYPED.match(above)) else ""
    printed = above.removeprefix(root)
    kind = min(_KINDS, key=lambda kind: _distance(_degrees_of(_KINDS[kind]), meant.degrees))
    _add_note(element, "root", meant.root, root)
    shown = add(element, "kind", kind, text=printed)
    if has_bass:
        _add_note(element, "bass", meant.bass, bass)
    usual = dict(_degrees_of(_KINDS[kind]))
    changes = [(degree, 0, "subtract") for degree in usual.keys() - dict(meant.degrees).keys()]
    for degree, alteration in meant.degrees - usual.items():
        how = "alter" if degree in usual else "add"
        changes.append((degree, alteration - usual.get(degree, -1 if degree == 7 else 0), how))
    ending = _DEGREES_AS_TYPED.search(printed)
    is_suspended = ending is not None and "sus" in ending[0]
    for degree, alteration, how in sorted(changes):
        is_hidden = is_suspended and degree == 3
        stated = add(element, "degree", print_object="no" if is_hidden else "yes")
        add(stated, "degree-value", degree)
        add(stated, "degree-alter", alteration)
        word = {"text": "sus"} if is_suspended and degree in (2, 4) else {}
        add(stated, "degree-type", how, **word)
    # Some programs print even a hidden degree, so where they can, the degrees end the text.
    if changes and ending:
        shown.set("text", printed[: ending.start()])
        shown.set("parentheses-degrees", "yes" if "(" in ending[0] else "no")
        if chord_text(element) == text:
            return
        shown.attrib = {"text": printed}
    for stated in element.iterfind("degree"):
        stated.set("print-object", "no")


def _distance(usual: Degrees, meant: Degrees) -> tuple[int, int]:
    """A sort key for how far a kind of chord is from the chord that is meant.

    The right seventh counts most, since music21 takes an added seventh to be major.
    """
    return dict(usual).get(7) != dict(meant).get(7), len(usual ^ meant)


def _add_note(element: Element, role: str, name: str, typed: str) -> None:
    note, sign = add(element, role), name[1:]
    step = add(note, f"{role}-step", name[0])
    shows_sign = bool(sign) and typed[1:].endswith((sign, sign.translate(_GLYPHS)))
    if typed != name:
        step.set("text", typed[:-1] if shows_sign else typed)
    if sign:
        hidden = {} if shows_sign else {"print_object": "no"}
        add(note, f"{role}-alter", alteration_of(name), **hidden)
