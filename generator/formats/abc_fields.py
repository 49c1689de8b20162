"""What the fields of an ABC tune say: key, metre, unit length, voice, tempo and title."""

import html
import re
import unicodedata
from dataclasses import dataclass, field
from fractions import Fraction

from music21.abcFormat import ABCMetadata
from music21.key import pitchToSharps

from generator.formats.score import Metre

ALTERATIONS = {"^^": 2, "^": 1, "=": 0, "_": -1, "__": -2}
_MODES = {
    "min": "minor",
    "aeo": "minor",
    "dor": "dorian",
    "phr": "phrygian",
    "lyd": "lydian",
    "mix": "mixolydian",
    "loc": "locrian",
}
_KEY = re.compile(
    rf"(?!bass|alto|bari|clef)([A-Ga-g])([#b]?)\s*(?:(?i:({'|'.join(_MODES)}))|([mM])(?![A-Za-z=]))?"
)
_TEX_ACCENTS = dict(zip("`'^~\"", "\u0300\u0301\u0302\u0303\u0308", strict=True))


@dataclass
class Staff:
    """The settings in force for one voice."""

    name: str = ""
    drums: bool = False
    metre: Metre | None = None
    unit: Fraction | None = None
    key: dict[str, int] = field(default_factory=dict)
    """Semitones to add, by capital letter."""
    octave: int = 0
    clef_octave: int = 0
    transpose: int = 0

    def set(self, tag: str, value: str) -> None:
        if tag == "M":
            self.metre = _read_metre(value)
        elif tag == "L" and (unit := re.match(r"([1-9]\d*)(?:\s*/\s*([1-9]\d*))?", value)):
            self.unit = Fraction(4 * int(unit[1]), int(unit[2] or 1))
        elif tag == "K":
            self.key = _read_key(value, self.key)
        if tag in "KV":
            self._set_properties(value)

    def _set_properties(self, value: str) -> None:
        if name := re.search(r'\b(?:name|nm)=(?:"([^"]*)"|(\S+))', value):
            self.name = name[1] or name[2] or ""
        if octave := re.search(r"\boctave=([+-]?\d+)", value):
            self.octave = int(octave[1])
        if transpose := re.search(r"\b(?:transpose|t)=([+-]?\d+)", value):
            self.transpose = int(transpose[1])
        if clef := re.search(r"\b(?:treble|alto|tenor|bass)\d?([+-]8)?", value):
            self.clef_octave = int(clef[1] or 0) // 8
        self.drums |= bool(re.search(r"\bperc\b", value))


def _read_metre(value: str) -> Metre | None:
    """None for free metre."""
    if value.startswith("C"):
        return Metre(2, 2) if value.startswith("C|") else Metre(4, 4)
    if metre := re.match(r"\(?([1-9][\d+]*)\)?\s*/\s*([1-9]\d*)", value):
        return Metre(sum(map(int, re.findall(r"\d+", metre[1]))), int(metre[2]))
    return None


def _read_key(value: str, previous: dict[str, int]) -> dict[str, int]:
    """A `K:` that only changes the clef keeps the previous key."""
    key = dict(previous)
    if value.startswith(("HP", "Hp")):  # Highland pipes
        key = {"F": 1, "C": 1}
    elif value.startswith("none") or re.search(r"\bexp\b", value):
        key = {}
    elif match := _KEY.match(value):
        mode = "minor" if match[4] else _MODES.get((match[3] or "").lower(), "major")
        sharps = pitchToSharps(match[1] + match[2].replace("b", "-"), mode)
        key = {letter: (sharps - place + 6) // 7 for place, letter in enumerate("FCGDAEB")}
    without_properties = re.sub(r"\b(clef|middle|m|name|nm|map)=\S+", "", value)
    for sign, letter in re.findall(r"(\^\^?|__?|=)([A-Ga-g])", without_properties):
        key[letter.upper()] = ALTERATIONS[sign]
    return key


def read_tempo(value: str) -> float | None:
    """Quarter notes per minute. A bare number counts quarters, as it does in abc2midi."""
    plain = re.sub(r'"[^"]*"', "", value)
    found = re.match(r"\s*((?:[1-9]\d*/[1-9]\d*\s*)+=)?\s*(\d+(?:\.\d+)?)(?![\d/])", plain)
    if not found:
        return None
    beat = " ".join((found[1] or "1/4=")[:-1].split())
    token = ABCMetadata(f"Q:{beat}={found[2]}")
    token.preParse()
    mark = token.getMetronomeMarkObject() if float(found[2]) else None
    return mark.getQuarterBPM() if mark else None


def read_title(value: str) -> str:
    r"""ABC may spell é as `\'e` or `&eacute;`."""
    accented = re.sub(r"\\([`'^~\"])(\w)", lambda match: match[2] + _TEX_ACCENTS[match[1]], value)
    return unicodedata.normalize("NFC", html.unescape(re.sub(r"\\([%&])", r"\1", accented)))
