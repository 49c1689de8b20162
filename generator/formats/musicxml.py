"""Read MusicXML, plain or zipped.

ElementTree parses it. Only pitches, durations and bar lines are looked at, so nothing else in a
score (lyrics, chord symbols, layout) can make it unreadable.
"""

import io
import re
from collections import defaultdict
from fractions import Fraction
from functools import partial
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from zipfile import ZipFile

from generator.errors import Unreadable
from generator.formats import limits
from generator.formats.score import COMMON_TIME, Entry, Measure, Metre, Part, Score, Sound
from generator.formats.text import decode

_STEPS = {"C": 0, "D": 2, "E": 4, "F": 5, "G": 7, "A": 9, "B": 11}
_QUARTERS = {"whole": 4, "half": 2, "quarter": 1, "eighth": 0.5, "16th": 0.25}
_SECTION_ENDS = ("light-light", "light-heavy", "heavy-light", "heavy-heavy")


def read(data: bytes) -> list[Entry]:
    return [Entry(partial(_parse, _unzip(data) if data.startswith(b"PK") else data))]


def _unzip(data: bytes) -> bytes:
    with ZipFile(io.BytesIO(data)) as archive:

        def contents(name: str) -> bytes:
            limits.check_size(
                archive.getinfo(name).file_size, limits.MUSICXML_BYTES, "the unzipped score"
            )
            with archive.open(name) as member:  # Bounded, in case the stated size is false.
                return member.read(limits.MUSICXML_BYTES)

        names = archive.namelist()
        if "META-INF/container.xml" in names:
            container = ElementTree.fromstring(contents("META-INF/container.xml"))
            names = [each.get("full-path", "") for each in container.iterfind(".//{*}rootfile")]
        for name in names:
            if name.lower().endswith((".xml", ".musicxml")) and not name.startswith("__MACOSX"):
                return contents(name)
    raise Unreadable("the archive holds no MusicXML score", "Export the music as MusicXML.")


def _parse(data: bytes) -> Score:
    # As text, since an editor that changes the encoding leaves the declaration as it was.
    text = decode(data).lstrip()
    limits.check_notes(len(re.findall(r"<note[\s>]", text)))
    root = ElementTree.fromstring(text)
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    measures_by_part: dict[str | None, list[Element]] = defaultdict(list)
    if root.tag == "score-partwise":
        for part in root.iterfind("part"):
            measures_by_part[part.get("id")] += part.findall("measure")
    elif root.tag == "score-timewise":
        for part in root.iterfind("measure/part"):
            measures_by_part[part.get("id")].append(part)
    else:
        raise Unreadable("this XML is not a MusicXML score")

    title = root.findtext("work/work-title") or root.findtext("movement-title") or ""
    names = {each.get("id"): each.findtext("part-name", "") for each in root.iter("score-part")}
    score = Score(title, [], {})
    for identifier, measures in measures_by_part.items():
        limits.check_bars(len(measures))
        instrument = _Instrument(score.tempos)
        for measure in measures:
            instrument.add_measure(measure)
        score.parts += instrument.parts(names.get(identifier, ""))
    return score


def _number(element: Element, path: str, default: int = 0) -> Fraction:
    # Through `float`, since `Fraction` would work out every digit of 1e999999999.
    return Fraction(float(element.findtext(path) or default)).limit_denominator(10_000)


class _Voice(NamedTuple):
    staff: int
    number: str


class _Instrument:
    """One `<part>`, which gives a `Part` for each voice on each of its staves."""

    def __init__(self, tempos: dict[Fraction, float]) -> None:
        self.tempos = tempos
        self.voices: dict[_Voice, Part] = defaultdict(Part)
        self.measures: list[Measure] = []
        self.metre: Metre | None = None
        self.divisions = Fraction(1)
        self.transpose = 0
        self.percussion: set[int] = set()
        self.now = self.last_onset = Fraction(0)
        self.last_voice = _Voice(1, "1")
        self.section_is_due = False
        self.ending_from: int | None = None
        self.tied: dict[tuple[_Voice, int], int] = {}

    def parts(self, name: str) -> list[Part]:
        for (staff, number), part in self.voices.items():
            where = f" staff {staff} voice {number}" if len(self.voices) > 1 else ""
            part.name = (name + where).strip()
            part.measures = self.measures
            part.drums |= staff in self.percussion
            if self.metre is None:
                part.note_missing_metre()
            if self.transpose:
                part.note_transposition(self.transpose)
        return [self.voices[voice] for voice in sorted(self.voices)]

    def add_measure(self, element: Element) -> None:
        start = end = self.now
        for child in element:
            if child.tag == "note":
                self._note(child)
            elif child.tag == "backup":
                self.now = max(start, self.now - self._duration(child))
            elif child.tag == "forward":
                self.now += self._duration(child)
            elif child.tag == "attributes":
                self._attributes(child)
            elif child.tag in ("direction", "sound") and (tempo := _tempo(child)):
                self.tempos[self.now] = tempo
            end = max(end, self.now)
        metre = self.metre or COMMON_TIME
        length = end - start
        # Some programs leave a bar of rest empty, and some round the lengths in a tuplet.
        if not length or abs(length - metre.length) < Fraction(1, 32):
            length = metre.length
        self.measures.append(Measure(start, length, metre, self.section_is_due))
        self.now, self.section_is_due = start + length, False
        for bar_line in element.iterfind("barline"):
            self._bar_line(bar_line)

    def _duration(self, element: Element) -> Fraction:
        return max(_number(element, "duration") / self.divisions, Fraction(0))

    def _attributes(self, element: Element) -> None:
        self.divisions = _number(element, "divisions") or self.divisions
        if count := sum(map(int, re.findall(r"\d+", element.findtext("time/beats", "")))):
            self.metre = Metre(count, max(1, int(_number(element, "time/beat-type", 4))))
        if (transpose := element.find("transpose")) is not None:
            octaves = _number(transpose, "octave-change")
            self.transpose = round(_number(transpose, "chromatic") + 12 * octaves)
        for clef in element.iterfind("clef[sign='percussion']"):
            self.percussion.add(int(clef.get("number", 1)))

    def _note(self, element: Element) -> None:
        if element.find("grace") is not None:
            return
        length = self._duration(element)
        if element.find("chord") is None:
            self.last_onset = self.now
            staff = int(_number(element, "staff", 1))
            self.last_voice = _Voice(staff, element.findtext("voice", "1").strip())
            self.now += length
        if not length or element.find("rest") is not None or element.find("cue") is not None:
            return
        part = self.voices[voice := self.last_voice]
        if (written := element.find("pitch")) is not None:
            step = _STEPS[written.findtext("step", "").strip().upper()] + _number(written, "alter")
            pitch = round(12 * (_number(written, "octave") + 1) + step) + self.transpose
        elif voice.staff in self.percussion or element.find("instrument") is not None:
            pitch, part.drums = 0, True
        else:  # A spoken word or a clap in a pitched part.
            return
        part.sung |= element.find("lyric") is not None

        sound = Sound(float(self.last_onset), float(self.last_onset + length), pitch)
        place = self.tied.pop((voice, pitch), None)
        if place is not None and abs(part.sounds[place].end - sound.start) < 0.05:
            part.sounds[place] = part.sounds[place]._replace(end=sound.end)
        else:
            place = len(part.sounds)
            part.sounds.append(sound)
        ties = [*element.iterfind("tie"), *element.iterfind("notations/tied")]
        if any(tie.get("type") in ("start", "continue") for tie in ties):
            self.tied[voice, pitch] = place

    def _bar_line(self, element: Element) -> None:
        if element.find("ending[@type='start']") is not None:
            self.ending_from, self.measures[-1].opens_section = len(self.measures) - 1, False
        elif element.find("repeat") is not None or element.findtext("bar-style") in _SECTION_ENDS:
            if element.get("location") == "left":
                self.measures[-1].opens_section = True
            else:
                self.section_is_due = True
            repeats = element.find("repeat[@direction='backward']") is not None
            if repeats and self.ending_from is not None:
                for measure in self.measures[self.ending_from :]:
                    measure.first_ending = True
            self.ending_from = None
        elif element.find("ending") is not None:
            self.ending_from = None


def _tempo(element: Element) -> float | None:
    """Quarter notes per minute, from the playback setting or else from the printed mark."""
    for sound in element.iter("sound"):
        if speed := re.match(r"\d+(\.\d+)?", sound.get("tempo", "")):
            return float(speed[0])
    for mark in element.iter("metronome"):
        if speed := re.search(r"\d+(\.\d+)?", mark.findtext("per-minute", "")):
            dotted = 1 if mark.find("beat-unit-dot") is None else 1.5
            return float(speed[0]) * _QUARTERS.get(mark.findtext("beat-unit", ""), 1) * dotted
    return None
