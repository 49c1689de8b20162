"""Read MusicXML, plain or zipped, one part and one measure at a time.

ElementTree parses it. Only what a `Score` holds is looked at, so nothing else, such as layout, can
make a file unreadable. music21 is several times slower: see `benchmarks/musicxml_agreement.py`.
"""

import io
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial
from html import unescape
from html.entities import html5
from itertools import accumulate, pairwise
from math import ceil
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from zipfile import ZipFile

from generator.errors import Unreadable
from generator.formats.musicxml.annotations import chord_text, read_direction
from generator.formats.musicxml.elements import CLEFS, is_tied, note_value, number
from generator.formats.musicxml.markings import read_dynamics, read_notations
from generator.formats.score import (
    MUSICXML_BYTES,
    Barring,
    Entry,
    FileBar,
    Part,
    Score,
    accidentals_beyond,
    added_metre,
    check_limit,
    check_size,
    ending_sign,
    grouping_of,
)
from generator.formats.text import decode
from generator.music.arranging import Transposition
from generator.music.form import CLOSING_MARKS
from generator.music.key import MODE_WORDS, Key, natural_pitch, spelled
from generator.music.markings import HAIRPINS
from generator.music.metre import COMMON_TIME, Metre
from generator.music.tune import Mark, Marking, Sign, Staff, Syllable, WrittenNote, event_at
from generator.words import printable

# In quarter notes: how far rounded durations may leave a time from where it belongs.
_ROUNDING = Fraction(1, 32)
_SECTION_ENDS = ("light-light", "light-heavy", "heavy-light", "heavy-heavy")
_MOST_VERSES = _MOST_TIMES = 99
_INDEX = "META-INF/container.xml"
_HEAD_BYTES = 16_384
# What a `Tune` has no place for, by its element.
_EXTRAS = {
    **{"cue": "cue notes", "arpeggiate": "arpeggios", "glissando": "slides", "slide": "slides"},
    **{"fret": "tablature", "pedal": "pedal marks", "frame": "chord diagrams"},
    **{"figured-bass": "figured bass", "function": "Roman numerals", "numeral": "Roman numerals"},
    **{"octave-shift": "octave lines", "notehead": "special note heads"},
    **{"rights": "the copyright notice", "page-layout": "the page layout"},
    **{"bracket": "brackets and dashed lines", "dashes": "brackets and dashed lines"},
}
_VoiceKey = tuple[int, str]
"""A voice's staff and number."""


class Event(NamedTuple):
    """A child of a measure, and when it happens."""

    element: Element
    start: Fraction
    length: Fraction
    divisions: Fraction
    """The divisions of a quarter note that are in force where it stands."""

    @property
    def end(self) -> Fraction:
        return self.start + self.length


class FileMeasure(NamedTuple):
    element: Element
    bar: FileBar
    events: list[Event]
    signature: dict[str, int]
    """The semitones that the printed key signature adds to each letter."""
    transposition: Transposition
    divisions: tuple[Fraction, Fraction]
    """The divisions of a quarter note that are in force before it and after it."""


class FileHead(NamedTuple):
    element: Element
    note: WrittenNote
    staff: int
    tied: bool
    unpitched: bool


@dataclass
class Run:
    """The notes that one voice has in a row within a measure. They may cross staves."""

    voice: str
    bar: int
    heads: list[FileHead] = field(default_factory=list)
    elements: list[Element] = field(default_factory=list)
    """Every `<note>`, which rests, grace notes, cues and slashes are too."""
    words: list[Syllable] = field(default_factory=list)
    markings: list[Marking] = field(default_factory=list)

    def overlaps(self, other: "Run") -> bool:
        mine, theirs = self.heads, other.heads
        return mine[0].note.start < theirs[-1].note.end and theirs[0].note.start < mine[-1].note.end


class FileVoice(NamedTuple):
    """A `Part`, and where its notes lie among the file's elements."""

    part: Part
    reader: "PartReader"
    staff: int
    runs: list[Run]


class Document(NamedTuple):
    root: Element
    score: Score
    voices: list[FileVoice]
    """Where each of the score's parts lies among the elements."""
    readers: list["PartReader"]


def read(data: bytes) -> list[Entry]:
    return [Entry(partial(_score, unzipped(data)))]


def _score(data: bytes, _barring: Barring) -> Score:
    return parse(decode(data)).score


def unzipped(data: bytes) -> bytes:
    """The score in an archive, or else the data as it is.

    The archive's index only ranks its files, because programs write it with the name unescaped.
    """
    if not data.startswith(b"PK"):
        return data
    with ZipFile(io.BytesIO(data)) as archive:

        def contents(name: str, most: int) -> bytes:
            with archive.open(name) as member:  # Bounded, in case the stated size is false.
                return member.read(most)

        names = archive.namelist()
        index = unescape(decode(contents(_INDEX, _HEAD_BYTES))) if _INDEX in names else ""
        for name in sorted(names, key=lambda name: (name not in index, index.find(name))):
            if name.startswith(("META-INF/", "__MACOSX")):
                continue
            is_score = b"<score-" in contents(name, _HEAD_BYTES).replace(b"\0", b"")
            if is_score or name.lower().endswith((".xml", ".musicxml")):
                size = archive.getinfo(name).file_size
                check_size(size, MUSICXML_BYTES, "the unzipped score")
                return contents(name, MUSICXML_BYTES)
    raise Unreadable("the archive holds no MusicXML score", "Export the music as MusicXML.")


def parse(text: str) -> Document:
    check_limit("symbols", len(re.findall(r"<note[\s>]", text)))
    root = ElementTree.fromstring(re.sub(r"&(\w+;)", _numeric_entity, text.lstrip()))
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    measures_by_part = _measures_by_part(root)
    tied_to = root.findall(".//note/tie[@type='stop']")
    check_limit("notes", len(root.findall(".//note/pitch")) - len(tied_to))
    check_limit("bars", max(map(len, measures_by_part.values()), default=0))

    title = root.findtext("work/work-title") or root.findtext("movement-title") or ""
    score = Score(title, [], {})
    _read_credits(root, score)
    score.extras |= {_EXTRAS[each.tag] for each in root.iter() if _is_extra(each)}
    listed = {each.get("id"): each for each in root.iter("score-part")}
    readers = []
    systems: dict[int, list[tuple[PartReader, Element]]] = defaultdict(list)
    for identifier, measures in measures_by_part.items():
        readers.append(PartReader(score, listed.get(identifier, Element("score-part"))))
        for index, measure in enumerate(measures):
            systems[index].append((readers[-1], measure))
    for system in systems.values():
        _read_system(system)
    voices = [voice for reader in readers for voice in reader.finish()]
    score.parts = [voice.part for voice in voices]
    return Document(root, score, voices, readers)


def _numeric_entity(match: re.Match[str]) -> str:
    """An entity such as `&eacute;` as a numeric one, since ElementTree reads no DTD."""
    return "".join(f"&#{ord(letter)};" for letter in html5.get(match[1], "")) or match[0]


def _measures_by_part(root: Element) -> dict[str | None, list[Element]]:
    measures: dict[str | None, list[Element]] = defaultdict(list)
    if root.tag == "score-partwise":
        for part in root.iterfind("part"):
            measures[part.get("id")] += part.findall("measure")
    elif root.tag == "score-timewise":
        for measure in root.iterfind("measure"):
            for part in measure.iterfind("part"):
                part.attrib = measure.attrib | part.attrib  # Its number.
                measures[part.get("id")].append(part)
    else:
        raise Unreadable("this XML is not a MusicXML score")
    return measures


def _read_credits(root: Element, score: Score) -> None:
    """Set the score's composer, from `<creator>` or else from the words on the first page."""
    creators = [each for each in root.iter("creator") if (each.text or "").strip()]
    composers = [each for each in creators if each.get("type", "").lower() == "composer"]
    if len(composers) < len(creators):
        score.extras.add("the other credits")
    composers = composers or root.findall("credit[credit-type='composer']/credit-words")
    score.composer = ", ".join((each.text or "").strip() for each in composers)
    for credit in root.iterfind("credit"):
        text = "".join(each.text or "" for each in credit.iterfind("credit-words")).strip()
        if text.count("\n") > 1 and credit.find("credit-type") is None:  # Verses, most often.
            score.more_words += text.split("\n")
        elif text and not (text.isdigit() or text in (score.title, score.composer)):
            score.extras.add("the other credits")


def _is_extra(element: Element) -> bool:
    is_usual_head = element.tag == "notehead" and element.text in ("normal", "slash")
    return element.tag in _EXTRAS and not is_usual_head


class PartReader:
    """Reads one `<part>`, a measure at a time."""

    def __init__(self, score: Score, listing: Element) -> None:
        self.score, self.listing = score, listing
        self.measures: list[FileMeasure] = []
        self.runs: list[Run] = []
        self.bars: list[FileBar] = []
        self.signs: list[Sign] = []
        self.chords: dict[Fraction, dict[str, Element]] = defaultdict(dict)
        """By time, each chord symbol's text and element. Several may share a time."""
        self.chord_times: dict[Element, Fraction] = {}
        self.note_ends: dict[Fraction, Fraction] = {}
        self.metre: Metre | None = None
        self.key: Key | None = None
        self.grouping = ""
        self.signature = Key(0).signature
        self.states_mode = True
        self.directions: dict[int, list[Marking]] = defaultdict(list)
        """The dynamics and words of each staff."""
        self.opened: dict[tuple[str, str], Marking] = {}
        """The slurs and hairpins that have not ended, by their tag and number."""
        self.tunings: dict[int, list[int]] = {}
        """For each staff of tablature, the pitch of each open string, from the first string."""
        self.divisions = Fraction(1)
        self.semitones = 0
        self.clefs: dict[int, str] = {}
        self.percussion: set[int] = set()
        self.slashed: set[int] = set()
        self.now = self.last_onset = Fraction(0)
        self.run: Run | None = None
        self.section_is_due = False
        self.ending_from: int | None = None

    @property
    def transposition(self) -> Transposition:
        return Transposition.of(self.semitones, self.key)

    def finish(self) -> list[FileVoice]:
        """The part's voices, once all its measures are read. Its chord symbols go in the score."""
        self._place_chords()
        voices, name = _voices(self.runs), self.listing.findtext("part-name", "")
        program = re.search(r"\d+", self.listing.findtext("midi-instrument/midi-program", ""))
        found, heard = [], _heads_as_heard(voices)
        for (staff, voice), runs in sorted(voices.items()):
            heads = heard[staff, voice]
            words = [syllable for run in runs for syllable in run.words]
            part = Part(
                name=(f"{name} staff {staff} voice {voice}" if len(voices) > 1 else name).strip(),
                notes=tied_together(heads),
                bars=self.bars,
                signs=self.signs,
                words=words,
                markings=[*self.directions.pop(staff, ()), *(m for r in runs for m in r.markings)],
                staff=Staff(self.clefs.get(staff, "treble"), self.semitones),
                drums=staff in self.percussion or any(head.unpitched for head in heads),
                sung=bool(words),
                states_metre=self.metre is not None,
                states_mode=self.states_mode,
                program=max(0, min(int(program[0][:3]) - 1, 127)) if program else 0,
            )
            found.append(FileVoice(part, self, staff, runs))
        return found

    def add_measure(self, element: Element, played: dict[Metre | None, Fraction]) -> None:
        """Read a measure. If it only rests, `played` has the other parts' length, by metre."""
        start = end = self.now
        divisions, events, opening, self.run = self.divisions, [], None, None
        for child in element:
            if child.tag == "note":
                opening = opening or (self.key, self.signature, self.transposition)
                events.append(self._note(child))
            elif child.tag == "forward":
                events.append(Event(child, self.now, self._duration(child), self.divisions))
                self.now = events[-1].end
            else:
                events.append(Event(child, self.now, Fraction(0), self.divisions))
                self._instruction(events[-1], start)
            end = max(end, self.now)
        metre = self.metre or COMMON_TIME
        length = end - start
        # Some programs leave a bar of rest empty, and some round the lengths in a tuplet.
        if not length or abs(length - metre.length) < _ROUNDING:
            length = metre.length
        length = min(length, played.get(self.metre, length))
        key, signature, way = opening or (self.key, self.signature, self.transposition)
        bar = FileBar(start, length, metre, key and way.key(key), self.section_is_due)
        bar.stated_number, bar.grouping = _stated_number(element), self.grouping
        bar.accidentals = tuple(map(way.name, accidentals_beyond(key, signature))) if key else ()
        self.bars.append(bar)
        self.measures.append(
            FileMeasure(element, bar, events, signature, way, (divisions, self.divisions))
        )
        self.now, self.section_is_due = start + length, False
        for event in events:
            if event.element.tag in ("direction", "sound", "barline"):
                self._direction(event)

    def _instruction(self, event: Event, bar_start: Fraction) -> None:
        """Take in a child of a measure that takes no time."""
        element = event.element
        if element.tag == "backup":
            self.now -= self._duration(element)
            self.now, self.run = bar_start if self.now < bar_start + _ROUNDING else self.now, None
        elif element.tag == "attributes":
            self._attributes(element)
        elif element.tag == "harmony" and (text := printable(chord_text(element))):
            time = _with_offset(event)
            self.chords[time].setdefault(self.transposition.chord(text), element)

    def _duration(self, element: Element) -> Fraction:
        """The element's length. A tuplet's is its written value, if `<duration>` was rounded."""
        stated = max(number(element, "duration") / self.divisions, Fraction(0))
        tuplet = element.find("time-modification")
        if tuplet is None or not (actual := number(tuplet, "actual-notes")):
            return stated
        exact = note_value(element, "type", "dot") * number(tuplet, "normal-notes") / actual
        return exact if abs(exact - stated) < min(2 / self.divisions, exact / 4) else stated

    def _attributes(self, element: Element) -> None:
        self.divisions = number(element, "divisions") or self.divisions
        if (time := element.find("time")) is not None:
            uppers = [each.text or "" for each in time.iterfind("beats")]
            lowers = [(each.text or "").strip() or "4" for each in time.iterfind("beat-type")]
            parts = list(zip(uppers, lowers or ["4"], strict=False))
            if metre := added_metre(parts):
                self.metre, self.grouping = metre, grouping_of(parts)
        if (key := element.find("key[fifths]")) is not None:
            fifths, word = int(number(key, "fifths")), key.findtext("mode", "").strip().lower()
            self.states_mode = bool(word) and word[:3] in MODE_WORDS
            self.key = Key(fifths, MODE_WORDS.get(word[:3], "major"))
            self.signature = self.key.signature
            if word == "none" and not fifths:
                self.key = None
        elif (key := element.find("key[key-step]")) is not None:
            self.signature, self.states_mode = _spelled_out_signature(key), False
            keys = (Key(fifths) for fifths in sorted(range(-7, 8), key=abs))
            self.key = min(keys, key=lambda each: len(accidentals_beyond(each, self.signature)))
        for details in element.iterfind("staff-details[staff-tuning]"):
            self.tunings[int(details.get("number", 1))] = _open_strings(details)
        if (transpose := element.find("transpose")) is not None:
            octaves = number(transpose, "octave-change")
            self.semitones = round(number(transpose, "chromatic") + 12 * octaves)
        for clef in element.iterfind("clef"):
            staff, name = int(clef.get("number", 1)), _clef_name(clef)
            if clef.findtext("sign") == "percussion":
                self.percussion.add(staff)
            if self.clefs.setdefault(staff, name) != name:
                self.score.extras.add("changes of clef")
        for style in element.iterfind("measure-style[slash]"):
            starts = style.find("slash[@type='start']") is not None
            (self.slashed.add if starts else self.slashed.discard)(int(style.get("number", 1)))

    def _note(self, element: Element) -> Event:
        is_grace = element.find("grace") is not None
        length = Fraction(0) if is_grace else self._duration(element)
        if element.find("chord") is None or not self.run:
            voice = element.findtext("voice", "1").strip()
            if not self.run or self.run.voice != voice:
                self.run = Run(voice, len(self.bars))
                self.runs.append(self.run)
            self.last_onset = self.now
            self.now += length
            if length:
                self.note_ends.setdefault(self.last_onset, self.now)
        self.run.elements.append(element)
        for lyric in element.iterfind("lyric"):
            _add_syllable(self.run.words, lyric, self.last_onset)
        if length and (head := self._head(element, length)):
            self.run.heads.append(head)
        if is_grace or element.find("notations") is not None:
            self._note_markings(element, self.run.markings, is_grace)
        return Event(element, self.last_onset, length, self.divisions)

    def _note_markings(self, element: Element, markings: list[Marking], is_grace: bool) -> None:
        """Add a `<note>`'s markings to those of its run. A chord's heads may repeat one."""
        time = self.last_onset
        if is_grace:
            length = note_value(element, "type", "dot") or Fraction(1, 2)
            if element.find("chord") is None and (head := self._head(element, length)):
                slash = "/" if element.find("grace[@slash='yes']") is not None else ""
                _, _, pitch, spelling = head.note
                markings.append(Marking(time, "grace", slash + spelling, length, pitch))
        else:
            found = read_notations(element, time, self.score.extras)
            markings += [each for each in found if each not in markings[-8:]]
        slurs = sorted(element.iterfind("notations/slur"), key=lambda s: s.get("type") != "stop")
        for slur in slurs:
            name = (f"slur {element.findtext('voice')}", slur.get("number", "1"))
            if slur.get("type") == "start":
                self.opened[name] = Marking(time, "slur", "slur")
            elif slur.get("type") == "stop":
                markings += self._closed(name, self.now)

    def _staff_markings(self, event: Event, words: str) -> None:
        """Give the staff a direction's dynamics, hairpins and `words`, or a bar line's fermata."""
        element, time = event.element, event.start
        markings = self.directions[staff_of(element)]
        for dynamics in element.iter("dynamics"):
            markings += read_dynamics(dynamics, time)
        if words:
            markings.append(Marking(time, "words", words))
        if element.find("fermata") is not None:
            markings.append(Marking(self.last_onset, "fermata", "fermata"))
        for wedge in element.iter("wedge"):
            name, kind = (f"wedge {staff_of(element)}", wedge.get("number", "1")), wedge.get("type")
            if kind in HAIRPINS:
                self.opened[name] = Marking(time, "dynamic", kind)
            elif kind == "stop":
                markings += self._closed(name, _with_offset(event))

    def _closed(self, name: tuple[str, str], end: Fraction) -> list[Marking]:
        """The slur or hairpin of this name, if one is open, now that it ends."""
        span = self.opened.pop(name, None)
        return [span._replace(length=end - span.time)] if span and end > span.time else []

    def _head(self, element: Element, length: Fraction) -> FileHead | None:
        """The pitch of a `<note>`, or None for a rest, a cue, a slash or a spoken word."""
        if element.find("rest") is not None or element.find("cue") is not None:
            return None
        staff = staff_of(element)
        if staff in self.slashed or element.findtext("notehead", "").strip() == "slash":
            self.score.extras.add("rhythm slashes")
            return None
        if (written := element.find("pitch")) is not None:
            letter = written.findtext("step", "").strip().upper()
            alteration = max(-3, min(round(number(written, "alter")), 3))
            pitch = natural_pitch(letter, int(number(written, "octave"))) + alteration
            note = WrittenNote(self.last_onset, length, pitch, spelled(letter, alteration))
            note = self.transposition.note(note) if self.semitones else note
        elif staff in self.percussion or element.find("instrument") is not None:
            note = WrittenNote(self.last_onset, length, 0)
        else:  # A spoken word or a clap in a pitched part.
            self.score.extras.add("notes with no pitch")
            return None
        return FileHead(element, note, staff, is_tied(element, "start"), unpitched=written is None)

    def _direction(self, event: Event) -> None:
        element, bar = event.element, self.bars[-1]
        exact = element.find("offset[@sound='yes']") is not None
        time = _with_offset(event) if exact else min(event.start, bar.end)
        if element.tag == "barline":
            time = bar.start if element.get("location") == "left" else bar.end
        marks, words = read_direction(element, time, self.score)
        self._staff_markings(event, words)
        for mark in marks:
            if not exact and element.tag != "barline":
                mark = mark._replace(time=self._where_it_acts(mark))
            if all(other[:2] != mark[:2] for other in self.score.marks[-8:]):
                self.score.marks.append(mark)

    def _where_it_acts(self, mark: Mark) -> Fraction:
        """The time at which a mark acts, since programs hang a jump on any note of its bar."""
        measure, first = self.measures[-1], self.bars[0]
        bar = measure.bar
        if mark.kind == "fine" and bar.full and measure.element.find("barline") is None:
            pick_up = bar.end - first.length  # To the next section, as long as the tune's own.
            heads = (head for run in self.runs[-1:] for head in run.heads)
            if not first.full and any(mark.time <= head.note.start == pick_up for head in heads):
                return pick_up
        if mark.kind in CLOSING_MARKS or (mark.kind == "coda" and mark.time > bar.start):
            return bar.end
        return mark.time

    def add_bar_line(self, element: Element) -> None:
        bar = self.bars[-1]
        on_left = element.get("location") == "left"
        time = bar.start if on_left else bar.end
        repeat = element.find("repeat")
        closes_repeat = repeat is not None and repeat.get("direction") == "backward"
        if repeat is not None:
            stated = re.match(r"\d{1,9}", repeat.get("times", ""))
            times = max(2, min(int(stated[0]), _MOST_TIMES)) if stated else 2
            self.signs.append(Sign(time, ":" * (times - 1) + "|" if closes_repeat else "|:"))
        elif element.findtext("bar-style") in _SECTION_ENDS:
            self.signs.append(Sign(time, "||"))
        if (ending := element.find("ending[@type='start']")) is not None:
            self.signs.append(ending_sign(bar.start, ending.get("number", "1")))
            self.ending_from, bar.opens_section = len(self.bars) - 1, False
        elif repeat is not None or element.findtext("bar-style") in _SECTION_ENDS:
            if on_left:
                bar.opens_section = True
            else:
                self.section_is_due = True
            if closes_repeat and self.ending_from is not None:
                for each in self.bars[self.ending_from :]:
                    each.first_ending = True
            self.ending_from = None
        elif element.find("ending") is not None:
            self.ending_from = None

    def _place_chords(self) -> None:
        """Put the chord symbols in the score. Those stacked on one note share its length."""
        for time, following in pairwise([*sorted(self.chords), self.now]):
            stack = self.chords[time]
            bar = event_at(self.bars, time)
            end = min(following, self.note_ends.get(time, bar.end))
            times = _spread_times(time, end, bar, len(stack))
            for (text, element), start in zip(stack.items(), times, strict=True):
                self.score.chords.setdefault(start, text)
                self.chord_times[element] = start


def staff_of(element: Element) -> int:
    return int(number(element, "staff", 1))


def _with_offset(event: Event) -> Fraction:
    """The event's time with its `<offset>`. One that only nudges the print goes to a sixteenth."""
    offset = number(event.element, "offset") / event.divisions
    time = event.start + offset
    return Fraction(round(time * 4), 4) if offset and 24 % time.denominator else time


def _spread_times(start: Fraction, end: Fraction, bar: FileBar, count: int) -> Iterator[Fraction]:
    """`count` times spread from `start` to `end`, on beats where there are enough of them."""
    beats = accumulate(bar.metre.beats, initial=bar.start) if count > 1 else ()
    times = [start, *(beat for beat in beats if start < beat < end)]
    while len(times) < count:
        times = sorted([*times, *((one + other) / 2 for one, other in pairwise([*times, end]))])
    return (times[ceil(index * len(times) / count)] for index in range(count))


def _stated_number(measure: Element) -> int | None:
    """The number that a measure's starts with, 0 for one such as `X1`, or None if it has none."""
    text = measure.get("number", "").strip()
    digits = re.match(r"\d{1,6}", text)
    return int(digits[0]) if digits else 0 if text else None


def _spelled_out_signature(key: Element) -> dict[str, int]:
    """The semitones added to each letter by a key that lists its own sharps and flats."""
    pairs = zip(key.iterfind("key-step"), key.iterfind("key-alter"), strict=False)
    stated = {(step.text or "").strip(): round(number(alter, ".")) for step, alter in pairs}
    return {letter: max(-2, min(stated.get(letter, 0), 2)) for letter in "FCGDAEB"}


def _open_strings(details: Element) -> list[int]:
    """The pitch of each open string, from the first, which is the top line of the tablature."""
    lines = sorted(details.iterfind("staff-tuning"), key=lambda each: -int(each.get("line", 0)))
    return [
        natural_pitch(line.findtext("tuning-step", "").strip(), int(number(line, "tuning-octave")))
        + int(number(line, "tuning-alter") + number(details, "capo"))
        for line in lines
    ]


def _clef_name(clef: Element) -> str:
    sign, line = clef.findtext("sign", "").strip(), clef.findtext("line", "").strip()
    names = [name for name, usual in CLEFS.items() if usual[0] == sign]
    name = next((name for name in names if CLEFS[name][1] == line), [*names, "treble"][0])
    octaves = max(-2, min(int(number(clef, "clef-octave-change")), 2))
    return name + ("-15", "-8", "", "+8", "+15")[octaves + 2]


def _add_syllable(words: list[Syllable], lyric: Element, start: Fraction) -> None:
    """Append a `<lyric>` to `words`. A verse number that is absent or taken gets the next free."""
    texts = [printable(each.text or "") for each in lyric.iterfind("text")]
    joint = "‿" if lyric.find("elision") is not None else ""
    if not (text := joint.join(filter(None, texts))):
        return
    digits = re.search(r"\d{1,9}$", lyric.get("number", ""))
    verse = max(1, min(int(digits[0]), _MOST_VERSES)) if digits else 1
    taken = {each.verse: each.text for each in words[-_MOST_VERSES:] if each.start == start}
    if taken.get(verse) != text:
        while verse in taken:
            verse += 1
        positions = [(each.text or "").strip() for each in lyric.iterfind("syllabic")]
        words.append(Syllable(start, text, verse, positions[-1:] in (["begin"], ["middle"])))


def _home_staff(runs: list[Run]) -> int:
    """The staff that holds most of the runs' notes."""
    staves = [head.staff for run in runs for head in run.heads] or [staff_of(runs[0].elements[0])]
    return Counter(staves).most_common(1)[0][0]


def _voices(runs: list[Run]) -> dict[_VoiceKey, list[Run]]:
    """The runs by staff and voice. A number is one voice on any staff, unless its runs overlap."""
    numbered: dict[str, list[Run]] = defaultdict(list)
    for run in runs:
        numbered[run.voice].append(run)
    voices: dict[_VoiceKey, list[Run]] = defaultdict(list)
    for voice, own in numbered.items():
        home, struck = _home_staff(own), [run for run in own if run.heads]
        reused = any(a.bar == b.bar and a.overlaps(b) for a, b in pairwise(struck))
        at_home = {run.bar for run in struck if _home_staff([run]) == home}
        for run in own:
            apart = reused or (not run.heads and run.bar in at_home)
            voices[_home_staff([run]) if apart else home, voice].append(run)
    return {key: own for key, own in voices.items() if any(run.heads for run in own)}


def _heads_as_heard(voices: dict[_VoiceKey, list[Run]]) -> dict[_VoiceKey, list[FileHead]]:
    """Each voice's heads. One tied from another voice goes to that voice, unless it is on top."""
    if len(voices) < 2:
        return {key: [h for run in runs for h in run.heads] for key, runs in voices.items()}
    heads = [(key, head) for key, runs in voices.items() for run in runs for head in run.heads]
    heads.sort(key=lambda each: float(each[1].note.start))
    first = min(voices)
    tops = dict(sorted((h.note.start, h.note.pitch) for key, h in heads if key == first))
    heard: dict[_VoiceKey, list[FileHead]] = {key: [] for key in voices}
    # By time and pitch, the voice that each open tie is written in, and the one that struck it.
    ties: dict[tuple[Fraction, int], dict[_VoiceKey, _VoiceKey]] = defaultdict(dict)
    for key, head in heads:
        note, owner = head.note, key
        if key != first or note.pitch < tops[note.start]:
            if is_tied(head.element, "stop") and (owners := ties[note.start, note.pitch]):
                owner = owners.get(key) or min(owners.values())
            if head.tied:
                ties[note.end, note.pitch][key] = owner
        heard[owner].append(head)
    return heard


def tied_together(heads: list[FileHead]) -> list[WrittenNote]:
    """The heads as notes, with tied heads joined."""
    notes: list[WrittenNote] = []
    tied: dict[int, int] = {}
    for head in heads:
        index = tied.pop(head.note.pitch, None)
        if index is not None and abs(notes[index].end - head.note.start) <= _ROUNDING:
            notes[index] = notes[index]._replace(length=head.note.end - notes[index].start)
        else:
            index = len(notes)
            notes.append(head.note)
        if head.tied:
            tied[head.note.pitch] = index
    return notes


def _read_system(system: list[tuple[PartReader, Element]]) -> None:
    """Read one measure of every part. An ending that only one part marks applies to all."""
    with_ending = [each for _, each in system if each.find("barline/ending") is not None]
    # A part that rests through a pick-up is often given a whole bar's rest.
    played: dict[Metre | None, Fraction] = {}
    for reader, measure in sorted(system, key=lambda pair: _only_rests(pair[1])):
        reader.add_measure(measure, played if _only_rests(measure) else {})
        marked = measure if measure in with_ending or not with_ending else with_ending[0]
        for bar_line in marked.iterfind("barline"):
            reader.add_bar_line(bar_line)
        if not _only_rests(measure):
            length = reader.bars[-1].length
            played[reader.metre] = max(length, played.get(reader.metre, length))


def _only_rests(measure: Element) -> bool:
    return all(note.find("rest") is not None for note in measure.iterfind("note"))
