"""Keys, and the names of notes."""

import re
from typing import NamedTuple, Self

from generator.errors import LatentPadsError

MAJOR_SCALE = (0, 2, 4, 5, 7, 9, 11)

# How many fifths each mode's tonic lies above that of the major key with the same signature.
MODES = {
    "lydian": -1,
    "major": 0,
    "mixolydian": 1,
    "dorian": 2,
    "minor": 3,
    "phrygian": 4,
    "locrian": 5,
}
MODE_WORDS = {mode[:3]: mode for mode in MODES}
MODE_WORDS |= {"": "major", "ion": "major", "m": "minor", "aeo": "minor"}
_LETTERS = "FCGDAEB"
_ACCIDENTALS = {"#": 1, "♯": 1, "b": -1, "♭": -1}


class Key(NamedTuple):
    fifths: int
    """Sharps in the signature, or flats if negative."""
    mode: str = "major"

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read `D`, `F#m`, `Dmix` or `Bb major`. As in a chord symbol, `DM` is major."""
        match = re.fullmatch(r"\s*([A-Ga-g])([#b♯♭]?)\s*([A-Za-z]*)\s*", str(text))
        if match and (mode := "major" if match[3] == "M" else MODE_WORDS.get(match[3][:3].lower())):
            tonic = fifths_of(match[1] + match[2])
            if abs(tonic - MODES[mode]) <= 7:
                return cls(tonic - MODES[mode], mode)
        raise LatentPadsError(f"'{text}' is not a key. Write it like D, F#m, Bb or Dmix.")

    @property
    def tonic(self) -> str:
        return name_by_fifths(self.fifths + MODES[self.mode])

    @property
    def scale(self) -> int:
        """The pitch class on which the signature's major scale starts: all that a model is told."""
        return 7 * self.fifths % 12

    @property
    def signature(self) -> dict[str, int]:
        """For each letter, the semitones that the key signature adds to it."""
        return {letter: (self.fifths - index + 6) // 7 for index, letter in enumerate(_LETTERS)}

    def spell(self, pitch: int) -> str:
        """The usual name of a pitch in this key: C major has `Eb`, `Bb`, `F#`, `C#` and `G#`."""
        flattest = self.fifths - 3
        return name_by_fifths(flattest + (7 * pitch - flattest) % 12)

    def name(self, pitch: int, spelling: str = "") -> str:
        """The pitch's name and octave, spelled by `spelling` or else by the key: `C4`, `B#3`."""
        name = spelling or self.spell(pitch)
        return f"{name}{octave_of(pitch, name)}"

    def __str__(self) -> str:
        return f"{self.tonic} {self.mode}"


def name_by_fifths(fifths: int) -> str:
    """The note so many fifths above C: 6 is `F#` and -2 is `Bb`."""
    sharps, letter = divmod(fifths + 1, len(_LETTERS))
    return spelled(_LETTERS[letter], sharps)


def fifths_of(name: str) -> int:
    """How many fifths a note such as `F#` or `Bbb` lies above C."""
    return _LETTERS.index(name[0].upper()) - 1 + 7 * alteration_of(name)


def alteration_of(name: str) -> int:
    """The number of sharps in a note's name, or of flats if negative."""
    return sum(_ACCIDENTALS.get(sign, 0) for sign in name[1:])


def octave_of(pitch: int, name: str) -> int:
    """The octave of a pitch with this name: MIDI 60 is `C` in octave 4, or `B#` in octave 3."""
    return (pitch - alteration_of(name)) // 12 - 1


def natural_pitch(letter: str, octave: int) -> int:
    """The MIDI pitch of a white key: C in octave 4 is 60."""
    return 12 * (octave + 1) + MAJOR_SCALE["CDEFGAB".index(letter)]


def spelled(letter: str, alteration: int) -> str:
    """The name of a note with so many sharps, or flats if negative: `F#`, `Bbb`."""
    return letter + ("#" if alteration > 0 else "b") * abs(alteration)
