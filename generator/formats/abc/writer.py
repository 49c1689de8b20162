"""Write ABC that every program reads alike.

Programs differ on how far an accidental carries, on `>` and on a repeat with no opening sign. So a
note has its accidental whenever there could be doubt, lengths are numbers, and repeats are opened.
"""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise
from string import ascii_uppercase

from generator.formats.abc.syntax import (
    ALTERATIONS,
    JUMPS,
    Token,
    are_chords,
    clef_octaves,
    marking_name,
    may_be_chord,
)
from generator.formats.notation import (
    Group,
    Head,
    Measure,
    Stave,
    Symbol,
    beamed,
    endings,
    grace_symbol,
    signs_at,
    speeds_at,
    staves,
)
from generator.formats.notation import left_out as left_out
from generator.music.form import CLOSING_MARKS, MARK_TEXTS, playing_order, read_mark, unfolded
from generator.music.key import alteration_of
from generator.music.markings import KIND_BY_NAME
from generator.music.passage import pulse_length
from generator.music.tune import Mark, Marking, Staff, Syllable, Tune, WrittenBar, event_at
from generator.words import printable

ACCIDENTALS = {alteration: sign for sign, alteration in ALTERATIONS.items()}

_MEASURES_IN_LINE = 4
# Among the notes, abc2midi takes even an escaped `%` for the start of a comment.
_IN_QUOTES, _IN_BRACKETS = '"“”%', '[]"%'
_SIGNS = {"roll": "~", "staccato": ".", "trem1": "!/!", "trem2": "!//!", "trem3": "!///!"}
_NO_OCTAVE = 99
_STANDARD_DYNAMIC = re.compile(r"p+|f+|m[pf]|sfz")
# abcjs draws neither `!dacapo!` nor `!dacoda!`.
_DECORATIONS = {words: name for name, words in JUMPS.items() if name[:2] != "da"}


def file_bytes(tune: Tune) -> bytes:
    return "".join(f"{line}\n" for line in _Sheet(_with_one_order(tune)).lines()).encode()


def _with_one_order(tune: Tune) -> Tune:
    """A set of takes, with new part labels for each take, since ABC has only one `P:` order."""
    headings = sorted(mark.time for mark in tune.marks if mark.kind == "heading")
    if not tune.order or len(headings) < 2:
        return tune
    letters: dict[tuple[int, str], str] = {}
    marks = []
    for mark in sorted(tune.marks, key=lambda mark: mark.time):
        if mark.kind == "part":
            take = sum(time <= mark.time for time in headings)
            if len(letters) == len(ascii_uppercase):
                return unfolded(tune)
            text = letters.setdefault((take, mark.text), ascii_uppercase[len(letters)])
            mark = mark._replace(text=text)
        marks.append(mark)
    turns = [(take, label) for take in range(len(headings) + 1) for label in tune.order]
    order = tuple(letters[index] for index in turns if index in letters)
    return replace(tune, marks=tuple(marks), order=order)


class _Sheet:
    """Lays a tune out as lines of ABC."""

    def __init__(self, tune: Tune) -> None:
        self.tune, self.staves, self.signs = tune, staves(tune), explicit_signs(tune)
        melody = self.staves[0]
        self.first = melody.measures[0].bar
        metre = self.first.metre
        self.unit = Fraction(1, 4 if metre.length < 3 and metre.lower < 8 else 2)
        # In ABC a grace note is slurred to its note unasked, and abcjs misreads `({g}f)`.
        slurs = [span for span in melody.spans if span.name == "slur" and span.first < span.last]
        self.slur_starts, self.slur_ends = (Counter(slur[end] for slur in slurs) for end in (0, 1))
        self.verses = _verses(tune.words, _symbols(melody.measures))
        self.headings: dict[Fraction, list[str]] = defaultdict(list)
        """The fields that start a new line, by time."""
        self.above: dict[Fraction, str] = defaultdict(str)
        """What goes before each of the melody's symbols."""
        self._place_markings()

    def _place_markings(self) -> None:
        tune, melody = self.tune, self.staves[0]
        starts = [symbol.start for symbol in _symbols(melody.measures)]
        bar_lines = {measure.start for measure in melody.measures}
        for mark in sorted(tune.marks, key=lambda mark: mark.kind != "heading"):
            field = {"heading": "T", "part": "P"}.get(mark.kind)
            if field and mark.time in bar_lines:
                self.headings[mark.time].append(f"{field}:{_escaped(mark.text)}")
            else:
                index = bisect_left(starts, mark.time) - (1 if mark.kind in CLOSING_MARKS else 0)
                self.above[starts[max(0, min(index, len(starts) - 1))]] += _mark_text(mark)
        for block in (each for each in tune.markings if each.kind == "text"):
            lines = (f"%%text {_escaped(line)}".strip() for line in block.name.split("\n"))
            self.headings[event_at(melody.measures, block.time).start] += lines
        for first, last, name in (span for span in melody.spans if span.name != "slur"):
            self.above[first] += f"!{name}(!"
            self.above[last] += f"!{name})!"
        for time, markings in melody.markings.items():
            self.above[time] += "".join(map(_direction_text, markings))
        speed = self._speed(tune.tempo)
        for time, quarters in speeds_at(tune).items():
            if speed != (speed := self._speed(quarters)):
                self.above[time] = f"[Q:{speed}]{self.above[time]}"
        quoted = {time: _escaped(text, _IN_QUOTES) for time, text in melody.chords.items()}
        sure = are_chords(list(quoted.values()))
        for time, text in quoted.items():
            plain = sure and may_be_chord(text) and not read_mark(time, text)
            start = text[0] if plain or text[0] == "\\" else _escape_code(text[0])
            self.above[time] += f'"{start}{text[1:]}"'

    def _speed(self, quarters: float | None) -> str:
        """A `Q:` value such as `3/8=110`, or "" for no tempo."""
        pulse = pulse_length(self.tune.first_bar.metre)
        return f"{Fraction(pulse) / 4}={max(1, round(quarters / pulse))}" if quarters else ""

    def lines(self) -> Iterator[str]:
        tune, several = self.tune, len(self.staves) > 1
        yield from ("X:1", f"T:{_escaped(tune.title)}")
        yield from (f"C:{_escaped(name)}" for name in tune.composer.split("; ") if name)
        if tune.order:
            yield f"P:{''.join(tune.order)}"
        yield from (f"M:{self.first.time_signature}", f"L:{self.unit / 4}")
        if speed := (('"Swing" ' if tune.swing else "") + self._speed(tune.tempo)).strip():
            yield f"Q:{speed}"
        for number, stave in enumerate(self.staves if several else [], 1):
            name = _escaped(stave.name, '"')
            yield f'V:{number} name="{name}"{_properties(stave.staff)}'
        yield f"K:{key_text(self.first)}" + ("" if several else _properties(self.staves[0].staff))
        for start, end in pairwise(self._line_breaks()):
            yield from self.headings[self.staves[0].measures[start].start]
            for number, stave in enumerate(self.staves, 1):
                if several:
                    yield f"V:{number}"
                if stave.program and not start:
                    yield f"%%MIDI program {stave.program}"
                yield from self._line(stave, start, end)
        yield from (f"W:{_escaped(line)}" for line in tune.more_words)

    def _line_breaks(self) -> list[int]:
        """The index of the measure that starts each line of music, and then their count."""
        measures = self.staves[0].measures
        breaks, count = [0], 0
        for index, measure in enumerate(measures):
            bars = [
                (stave.measures[index - 1].bar, stave.measures[index].bar) for stave in self.staves
            ]
            if index and (
                count == _MEASURES_IN_LINE
                or (count and "|:" in self.signs.get(measure.start, ()))
                or measure.start in self.headings
                or any(_changes(was, now) for was, now in bars)
            ):
                breaks.append(index)
                count = 0
            if measure.start == measure.bar.start and measure.bar.number:
                count += 1
        return [*breaks, len(measures)]

    def _line(self, stave: Stave, start: int, end: int) -> Iterator[str]:
        """One stave's measures from index `start` to `end`, with any fields and `w:` lines."""
        measures = stave.measures[start:end]
        before, bar = stave.measures[start - 1].bar if start else self.first, measures[0].bar
        yield from _changes(before, bar)
        pieces: list[str] = []
        for measure in measures:
            opening, closing = (
                self.signs.get(time, set()) for time in (measure.start, measure.end)
            )
            if "|:" in opening:
                if pieces and pieces[-1] in ("|", "||"):
                    pieces.pop()
                pieces.append("|:")
            last = "|]" if measure is stave.measures[-1] else "||" if "||" in closing else "|"
            bar_line = min((sign for sign in closing if sign[0] == ":"), default=last)
            pieces += [*endings(opening), self._measure(stave, measure), bar_line]
        yield " ".join(pieces)
        if stave is self.staves[0]:
            yield from _word_lines(self.verses, _symbols(measures))

    def _measure(self, stave: Stave, measure: Measure) -> str:
        spelling, signature = Spelling(), measure.bar.key_signature
        tuplets = {group.symbols[0].start: tuplet_sign(group) for group in measure.groups}
        octaves = clef_octaves(stave.staff.clef)

        def in_clef(symbol: Symbol) -> list[Head]:
            return [head._replace(octave=head.octave - octaves) for head in symbol.heads]

        def graces(notes: list[Marking]) -> str:
            text = "/" if notes[0].name.startswith("/") else ""
            for symbol in map(grace_symbol, notes):
                text += spelling.grace(in_clef(symbol)[0], signature)
                text += length_text(symbol.value * (2 if len(notes) == 1 else 4))
            return f"{{{text}}}"

        def typed(symbol: Symbol) -> str:
            time, heads = symbol.start, in_clef(symbol)
            markings = stave.markings.get(time, [])
            grace_notes = [each for each in markings if each.kind == "grace"]
            signs = graces(grace_notes) if grace_notes else ""
            signs += "".join(map(_decoration_text, markings))
            letters = [spelling.typed(head, signature) for head in heads]
            text = signs + symbol_text(letters, heads, length_text(symbol.value / self.unit))
            if stave is not self.staves[0]:
                return tuplets.get(time, "") + text
            text = "(" * self.slur_starts[time] + text + ")" * self.slur_ends[time]
            return self.above[time] + tuplets.get(time, "") + text

        return " ".join("".join(map(typed, run)) for run in unspaced(measure))


class Spelling:
    """Writes the heads of one bar, each with its accidental wherever there could be doubt."""

    def __init__(self) -> None:
        self._marked: dict[str, tuple[int, int]] = {}

    def mark(self, letter: str, octave: int, alteration: int) -> None:
        """Record that this accidental has been typed in the bar."""
        self._marked[letter] = octave, alteration

    def grace(self, head: Head, signature: dict[str, int]) -> str:
        """A grace note's text. Programs differ on whether its accidental carries, so none may."""
        text = self.typed(head, signature, carries=False)
        if head.letter in self._marked:
            self.mark(head.letter, _NO_OCTAVE, head.alteration)
        return text

    def typed(self, head: Head, signature: dict[str, int], carries: bool = True) -> str:
        """The head's accidental, letter and octave marks, such as `^f'`."""
        if head.letter in self._marked:
            plain = carries and self._marked[head.letter] == (head.octave, head.alteration)
        else:
            plain = head.alteration == signature.get(head.letter, 0)
        if not plain:
            self.mark(head.letter, head.octave, head.alteration)
        letter = head.letter.lower() if head.octave > 4 else head.letter
        marks = "'" * (head.octave - 5) + "," * (4 - head.octave)
        return ("" if plain else ACCIDENTALS[head.alteration]) + letter + marks


def unspaced(measure: Measure) -> list[list[Symbol]]:
    """The symbols, in runs that are typed with no space, since in ABC a space ends a beam."""
    runs: list[list[Symbol]] = []
    beats = measure.beats
    plain = {each.start for group in measure.groups if group.actual == 1 for each in group.symbols}
    for run in beamed(measure):
        pair = [*(runs[-1][-1:] if runs else []), run[0]]
        joins = run[0].start not in beats and max(each.value for each in pair) >= 1
        if runs and joins and all(each.start in plain for each in pair):
            runs[-1] += run
        else:
            runs.append(run)
    return runs


def length_text(units: Fraction) -> str:
    """A length as it is typed after a note: nothing for 1, `/2` for a half, or `3/2`."""
    return str(units).removeprefix("1") if units.numerator == 1 else str(units)


def symbol_text(letters: Sequence[str], heads: Sequence[Head], length: str) -> str:
    """The text of a note, a chord or a rest, given the typed letter of each head."""
    inside = "".join(
        letter + length + ("-" if head.tied_on else "")
        for letter, head in zip(letters, heads, strict=True)
    )
    return f"[{inside}]" if len(heads) > 1 else inside or f"z{length}"


def tuplet_sign(group: Group) -> str:
    shape = (group.actual, group.normal, len(group.symbols))
    return "" if group.actual == 1 else "(3" if shape == (3, 2, 3) else "({}:{}:{}".format(*shape)


def _symbols(measures: Sequence[Measure]) -> list[Symbol]:
    return [symbol for measure in measures for symbol in measure.symbols]


def explicit_signs(tune: Tune) -> dict[Fraction, set[str]]:
    """The signs by time, with a `|:` wherever a repeat goes back to, except the tune's start."""
    signs = signs_at(tune)
    closed = {time for time, kind in tune.signs if kind.startswith(":")}
    labelled = any(mark.kind in ("part", "heading") for mark in tune.marks)
    for (_, left), (start, _) in pairwise(playing_order(tune) if closed else []):
        if left in closed and start < left and (start > tune.bars[0].start or labelled):
            signs.setdefault(start, set()).add("|:")
        closed.discard(left)
    return signs


def _mark_text(mark: Mark) -> str:
    if mark.kind in ("segno", "coda"):
        return f"!{mark.kind}!"
    if mark.kind not in MARK_TEXTS:
        return f"[{'P' if mark.kind == 'part' else 'T'}:{_escaped(mark.text, _IN_BRACKETS)}]"
    said = read_mark(mark.time, mark.text)
    words = mark.text if said and said.kind == mark.kind else MARK_TEXTS[mark.kind]
    return (
        f"!{_DECORATIONS[words]}!" if words in _DECORATIONS else f'"^{_escaped(words, _IN_QUOTES)}"'
    )


def _direction_text(marking: Marking) -> str:
    """The text of a dynamic or of words, which goes before any chord symbol, or else ""."""
    if marking.kind == "dynamic":
        is_standard = _STANDARD_DYNAMIC.fullmatch(marking.name)
        return f"!{marking.name}!" if is_standard else f'"_{marking.name}"'
    if marking.kind != "words":
        return ""
    text = f"^{_escaped(marking.name, _IN_QUOTES)}"
    # With a space, words such as `2` are not read back as a fingering.
    return f'"{text} "' if marking_name(Token("text", text, 0, 0)) in KIND_BY_NAME else f'"{text}"'


def _decoration_text(marking: Marking) -> str:
    """The text of a marking that goes just before its note, or else ""."""
    is_decoration = marking.kind in ("ornament", "articulation", "fermata", "breath")
    return _SIGNS.get(marking.name, f"!{marking.name}!") if is_decoration else ""


def _verses(words: Sequence[Syllable], symbols: list[Symbol]) -> list[dict[Fraction, str]]:
    """For each verse, the text to type by each note's time. A syllable on a rest joins the next."""
    sung = [symbol.start for symbol in symbols if symbol.heads]
    verses: dict[int, dict[Fraction, str]] = defaultdict(dict)
    for each in words if sung else ():
        time = sung[min(bisect_left(sung, each.start), len(sung) - 1)]
        text = re.sub(r"[-_*|]", r"\\\g<0>", _escaped(each.text, "~"))
        before = verses[each.verse].get(time, "")
        joint = before[:-1] if re.search(r"(?<!\\)-$", before) else before and f"{before}~"
        text = joint + (re.sub(r"\s", "~", text) or "~")
        verses[each.verse][time] = f"{text}-" if each.hyphen else text
    return [verses[number] for number in sorted(verses)]


def _word_lines(verses: list[dict[Fraction, str]], symbols: list[Symbol]) -> Iterator[str]:
    """The `w:` lines for a line of music.

    abcjs needs all verses to be equally long, and spends a `*` on a rest, so `~` follows a rest.
    """
    notes = [
        (symbol.start, bool(before and not before.heads))
        for before, symbol in pairwise([None, *symbols])
        if symbol and symbol.heads
    ]
    while notes and not any(notes[-1][0] in verse for verse in verses):
        notes.pop()
    here = [index for index, verse in enumerate(verses) if any(time in verse for time, _ in notes)]
    for verse in verses[: max(here, default=-1) + 1]:
        items = ["*"]
        for time, after_rest in notes:
            # Where another verse has a syllable, this one is silent, as in the other's ending.
            is_sung = any(time in other for other in verses)
            holds = not (is_sung or items[-1] in ("*", "~") or items[-1].endswith("-"))
            items.append(verse.get(time) or ("~" if after_rest else "_" if holds else "*"))
        yield "w:" + re.sub(r"(?<!\\)- (?![*~])", "-", " ".join(items[1:]))


def _escaped(text: str, special: str = "") -> str:
    """Text with escapes for whatever ABC would read as syntax, and for the `special` characters."""
    return re.sub(
        rf"[\\%{re.escape(special)}]|&(?=[#\w])",
        lambda match: (
            f"\\{match[0]}" if match[0] in {"%", "&"} - set(special) else _escape_code(match[0])
        ),
        printable(text),
    )


def _escape_code(letter: str) -> str:
    return f"\\u{ord(letter):04x}" if ord(letter) < 0x10000 else f"\\U{ord(letter):08x}"


def key_text(bar: WrittenBar) -> str:
    """A `K:` value, such as `Ephr ^g`."""
    mode = {"major": "", "minor": "m"}.get(bar.key.mode, bar.key.mode[:3])
    extra = (
        ACCIDENTALS.get(alteration_of(name), "=") + name[0].lower() for name in bar.accidentals
    )
    return " ".join([bar.key.tonic + mode, *extra])


def _changes(before: WrittenBar, bar: WrittenBar) -> list[str]:
    """The `M:` and `K:` fields in which a bar differs from the one before."""
    was, now = ([f"M:{each.time_signature}", f"K:{key_text(each)}"] for each in (before, bar))
    return [field for field in now if field not in was]


def _properties(staff: Staff) -> str:
    clef = "" if staff.clef == "treble" else f" clef={staff.clef}"
    return f"{clef} transpose={staff.transposition}" if staff.transposition else clef
