"""ABC's syntax: a tune's tokens, and what its fields, quoted texts and decorations mean."""

import html
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from itertools import groupby, pairwise
from operator import attrgetter
from typing import NamedTuple

from generator.formats.score import accidentals_beyond, added_metre, check_limit, grouping_of
from generator.formats.text import decode
from generator.music.arranging import Transposition
from generator.music.chords import chord_symbol, is_unknown, parse_chord
from generator.music.form import MOST_BARS_PLAYED, read_mark
from generator.music.key import MODE_WORDS, MODES, Key, fifths_of
from generator.music.markings import HAIRPINS, KIND_BY_NAME, ON_A_NOTE
from generator.music.metre import COMMON_TIME, Metre
from generator.music.tune import Mark

NOTE = r"(\^\^?|__?|=)?([A-Ga-gxz])([,']*)(\d*/*\d*)"

_FIELD = re.compile(r"(?![A-Ga-gxz]:[|:])([A-Za-z+]):")
_COMMENT = re.compile(r"(?<!\\)%")
_TYPESET_TEXT = re.compile(r"^[ \t]*%%begin(text|ps|svg)\b.*?(?:^[ \t]*%%end\1\b|\Z)", re.M | re.S)
_SHARED_FIELD = re.compile(r"^[ \t]*(?:[LM]:|(?:%%|I: *)propagate-accidentals).*", re.M)
# What is set aside before the notes are read, since people put it anywhere, even inside a note.
# A lone `!` is an old-style line break. Between plus signs, old tunebooks put chords and later
# ones decorations, of which only `+f+` looks like notes.
_ASIDE = re.compile(
    r"""["“](?P<text>(?:\\"(?=[AEIOUYaeiouy][^"|]*")|[^"“”])*)["”]
    | \[(?P<field>[A-Za-z]:[^\[\]]*)\]
    | \+(?!f+\+)(?P<chord>(?:[\^_=]{0,2}+[A-Ga-g][,'\d/\ -]*+){1,16})\+
    | (?P<decoration>![^!|]*! | \+[^+|\s]*\+ | [~H-Wh-w] | \.(?![-|(]))
    | (?P<grace>\{[^{}|]*\})
    | (?P<slur>\.?\((?![1-9&]) | (?<!&)\))
    | y\d* | [^A-GXZa-gxz\d^_=,'/<>()\[\]|:&\s-]""",
    re.VERBOSE,
)
_PROSE = frozenset("hijklmnopqrstw")
_TOKEN = re.compile(
    rf"""(?P<note>{NOTE})
    | (?P<tuplet>\(\d{{1,3}}(?::\d{{0,3}}){{0,2}}(?<!:))
    | (?P<line>:*+\[?\|[|\]]*:*|::+|:\])(?P<numbered>\d[\d,-]*)?
    | (?P<ending>\[\d[\d,-]*)
    | (?P<chord>\[[^\[\]|]*\]\d*/*\d*)
    | (?P<bar_rest>[XZ]\d*) | (?P<tie>-) | (?P<dot>>+|<+)
    | (?P<overlay>\(&|&\)|&)""",
    re.VERBOSE,
)


ALTERATIONS = {"^^": 2, "^": 1, "=": 0, "_": -1, "__": -2}
_KEY = re.compile(
    r"(?!bass|alto|bari|clef|exp)([A-Ga-g][#b]?)\s*"
    r"((?i:min|aeo|dor|phr|lyd|mix|loc)|[mM](?![A-Za-z=]))?"
)
_CLEF = re.compile(r"\b((?:treble|alto|tenor|bass)\d?|(?<=clef=)[GFC]\b)([+-]8)?")
_CLEF_LETTERS = {"G": "treble", "F": "bass", "C": "alto"}
# The accents and ligatures of the ABC standard's text strings.
_ACCENTS = dict(
    zip(
        "`'^~\"cvuHo=.;",
        "\u0300\u0301\u0302\u0303\u0308\u0327\u030c\u0306\u030b\u030a\u0304\u0307\u0328",
        strict=True,
    )
)
_LIGATURES = {
    **{"ss": "ß", "aa": "å", "AA": "Å", "ae": "æ", "AE": "Æ", "oe": "œ", "OE": "Œ"},
    **{"/o": "ø", "/O": "Ø", "/l": "ł", "/L": "Ł", "/d": "đ", "/D": "Đ"},
    **{"dh": "ð", "DH": "Ð", "th": "þ", "TH": "Þ", "%": "%", "&": "&", "\\": "\\"},
}
_ESCAPE = re.compile(
    r"\\(?:(?P<code>u[\da-fA-F]{4}|U[\da-fA-F]{8})|(?P<octal>[23][0-7]{2})"
    rf"|(?P<ligature>{'|'.join(map(re.escape, _LIGATURES))})"
    rf"|(?P<accent>[{re.escape(''.join(_ACCENTS))}])\{{?\\?(?P<letter>[A-Za-z])\}}?)"
    r"|(?P<entity>&#?\w+;)"
)
JUMPS = {
    **{"fine": "Fine", "D.C.": "D.C.", "D.S.": "D.S.", "dacapo": "Da Capo", "dacoda": "To Coda"},
    **{"D.C.alfine": "D.C. al Fine", "D.C.alcoda": "D.C. al Coda"},
    **{"D.S.alfine": "D.S. al Fine", "D.S.alcoda": "D.S. al Coda"},
}
"""The words that each decoration for a jump prints."""
# Other names and one-letter signs for the markings that a tune holds.
_SYNONYMS = {
    **{"~": "roll", "R": "roll", ".": "staccato", "T": "trill", "tr": "trill", "J": "slide"},
    **{"H": "fermata", "invertedfermata": "fermata", "u": "upbow", "v": "downbow", "+": "plus"},
    **{"M": "lowermordent", "mordent": "lowermordent", "P": "uppermordent", "^": "marcato"},
    **{"pralltriller": "uppermordent", "L": "accent", ">": "accent", "emphasis": "accent"},
    **{"/": "trem1", "//": "trem2", "///": "trem3", "irishroll": "roll", "trill(": "trill"},
    **{"<(": "crescendo(", "<)": "crescendo)", ">(": "diminuendo(", ">)": "diminuendo)"},
}
# Decorations that a tune does not hold, but that also go with their note.
_OTHERS_ON_A_NOTE = re.compile(r"[^SO]|arpeggio|(inverted)?turnx|trem\d|/+|style=\w+")
_TEXT = re.compile(r"%%(?:begintext\b[^\x1f]*|text\b|center\b)(.*)")
_STARTS_MORE = re.compile(r"[VWw]:")
# By the standard, any text with no sign of its position is a chord symbol. These are not.
_DIRECTION = re.compile(
    r"[\W\d]*$(?<![?%])|\W*(\d+(st|nd|rd|th|va|x)|p+|ff+|m[pf]|s?fz|tr|dim|end|bis|sign|tag"
    r"|a tempo|solo|fast|last|part|rit\w*|rall\w*)\b|\W*(chor|vers|intro|refr|bridge|slow|cresc"
    r"|accel|segue|break|repeat|variat|ferm|swing)|\W*[a-z]{3,}\W+[a-z]{2}",
    re.I,
)
_LIKE_A_CHORD = re.compile(r"\(?[A-H][#b♯♭]?(m|maj|min|dim|aug|sus|add)?[^A-Za-z\s.]")


class Token(NamedTuple):
    kind: str
    """A field's letter, `%` for a comment, `#` for a block of text, "break" for a line's end,
    or the name of a group in a pattern."""
    text: str
    start: int
    end: int


class TuneText(NamedTuple):
    """Where one tune lies in the text of its file."""

    book: str
    """The decoded file with plain line ends. Spaces stand for what is gone, so offsets hold."""
    start: int
    end: int
    header: tuple[tuple[int, int], ...] = ()
    """The lines at the head of the file that give settings to all its tunes."""

    def __str__(self) -> str:
        spans = [*self.header, (self.start, self.end)]
        lines = "\n".join(self.book[start:end] for start, end in spans).split("\n")
        return "\n".join(line.strip() for line in lines).replace("\x1f", "\n")


def uncoloured(data: bytes) -> bytes:
    """The data without terminal colour codes, which would be read as music."""
    return re.sub(rb"\x1b\[[\d;]*[mK]", b"", data)


def tune_texts(data: bytes) -> list[TuneText]:
    # Files that were joined end to end keep their byte order marks.
    book = re.sub("[\0\ufeff]", " ", decode(uncoloured(data)))
    book = re.sub(r"\r+\n?", _line_end, book)
    if not re.search(r"\S[ \t]*+\n[ \t]*+\S", book):  # Double-spaced, as pasted from a web page.
        book = re.sub(r"\n[ \t]*\n", _line_end, book)
    book = _TYPESET_TEXT.sub(_as_one_line, book)
    starts = [match.start() for match in re.finditer(r"^[ \t]*X:", book, re.M)]
    if not starts:
        return [TuneText(book, 0, len(book))]
    header = tuple(match.span() for match in _SHARED_FIELD.finditer(book, 0, starts[0]))[-16:]
    return [TuneText(book, start, end, header) for start, end in pairwise([*starts, len(book)])]


def _as_one_line(block: re.Match[str]) -> str:
    """A typeset block as a line of the same length. Text is kept, and PostScript or SVG is not."""
    return block[0].replace("\n", "\x1f") if block[1] == "text" else "%".ljust(len(block[0]))


def _line_end(match: re.Match[str]) -> str:
    """Plain line ends that take up as many characters as those that were matched."""
    return "\n".rjust(len(match[0])) if match[0].endswith("\n") else "\n" * len(match[0])


def tokens(tune: TuneText) -> Iterator[Token]:
    """The tune's tokens in order, up to the limit on their number."""
    symbols: dict[str, str] = {}
    for count, token in enumerate(_tokens(tune), 1):
        check_limit("symbols", count)
        if token.kind == "U" and (defined := re.match(r"(.)\s*=\s*([!+].+[!+])", token.text)):
            symbols[defined[1]] = defined[2]
        is_defined = token.kind == "decoration" and token.text in symbols
        yield token._replace(text=symbols[token.text]) if is_defined else token


def _tokens(tune: TuneText) -> Iterator[Token]:
    in_body = has_music = False
    lines = list(_lines(tune))
    prose: set[int] | None = None
    for index, (line, offset) in enumerate(lines):
        if has_music and not line and prose is None:
            prose = _prose_after(lines, index, is_last=tune.end == len(tune.book))
        if prose and index in prose:
            continue
        if text := _TEXT.match(line):
            rows = text[1].partition("%%endtext")[0].split("\x1f")
            rows = [row.strip().removeprefix("%%") for row in rows]
            yield Token("#", "\n".join(rows).strip(), offset, offset + len(line))
            continue
        if line.startswith("%%"):
            line = "I:" + line[2:]
        if comment := _COMMENT.search(line):
            yield Token("%", line[comment.end() :], offset + comment.start(), offset + len(line))
            line = line[: comment.start()].rstrip()
        end = offset + len(line)
        if field := _FIELD.match(line):
            in_body |= field[1] == "K"
            value = line[2:].lstrip()
            yield Token(field[1], value, end - len(value), end)
        elif in_body and (found := _line_tokens(line, offset)):
            has_music = has_music or any(len(each.kind) > 1 for each in found if _is_music(each))
            yield from found
            if has_music and not line.endswith("\\"):
                yield Token("break", "", end, end)


def _prose_after(lines: list[tuple[str, int]], blank: int, is_last: bool) -> set[int]:
    """The indices of the lines, after the music's first blank line, that are not the tune's.

    A paragraph is the tune's if it has music, a voice or words, or is typeset text that ends the
    file. So are the fields that come before such a paragraph.
    """
    prose, more_follows = set(), False
    for _, run in groupby(range(len(lines) - 1, blank, -1), lambda index: bool(lines[index][0])):
        paragraph = {index: lines[index][0] for index in run}
        if any(map(_carries_on, paragraph.values())):
            more_follows = True
            continue
        for index, line in paragraph.items():
            is_setting = line.startswith("%%") or _FIELD.match(line)
            if not ((more_follows and is_setting) or (is_last and _TEXT.match(line))):
                prose.add(index)
    return prose


def _carries_on(line: str) -> bool:
    """Whether a line is plainly part of a tune: a voice, words, or notes with a bar line."""
    if _FIELD.match(line):
        return bool(_STARTS_MORE.match(line))
    found = _line_tokens(_COMMENT.split(line)[0], 0)
    kinds = {token.kind for token in found}
    has_prose = any(token.kind == "decoration" and token.text in _PROSE for token in found)
    return "line" in kinds and bool(kinds & {"note", "chord", "bar_rest"}) and not has_prose


def _is_music(token: Token) -> bool:
    """Whether a token shows that its line is music. Prose can pass for decorations and slurs."""
    return token.kind not in ("decoration", "slur")


def _lines(tune: TuneText) -> Iterator[tuple[str, int]]:
    """Each stripped line of the file's header and the tune, with its offset in the file."""
    for offset, end in (*tune.header, (tune.start, tune.end)):
        for line in tune.book[offset:end].split("\n"):
            yield line.strip(), offset + len(line) - len(line.lstrip())
            offset += len(line) + 1


def _line_tokens(line: str, offset: int) -> list[Token]:
    """The tokens of a line of music. One that is typed inside a note comes before that note."""
    found: list[Token] = []
    music, done = [], 0
    # From position `breaks[i]` of the joined `music`, adding `shifts[i]` gives the file's offset.
    length, breaks, shifts = 0, [0], [offset]
    for match in _ASIDE.finditer(line):
        kind, span = match.lastgroup, (offset + match.start(), offset + match.end())
        stand_in = ""
        if kind == "chord":
            stand_in = f"[{match[kind]}]"
        elif kind == "field":
            found.append(Token(match[kind][0], match[kind][2:].strip(), *span))
            stand_in = " "
        elif kind and match[kind]:
            found.append(Token(kind, match[kind], *span))
            stand_in = " " if kind == "text" else ""
        music.append(line[done : match.start()] + stand_in)
        length, done = length + len(music[-1]), match.end()
        breaks.append(length)
        shifts.append(span[1] - length)
    notes = "".join(music) + line[done:]
    letters = (each for each in found if each.kind == "decoration" and each.text in _PROSE)
    if "|" not in notes and len(list(letters)) > 1:
        return [token for token in found if len(token.kind) == 1]

    def token(kind: str, text: str, start: int, end: int) -> Token:
        if not done:
            return Token(kind, text, start + offset, end + offset)
        first, last = bisect_right(breaks, start) - 1, bisect_right(breaks, end - 1) - 1
        return Token(kind, text, start + shifts[first], end + shifts[last])

    for match in _TOKEN.finditer(notes):
        check_limit("symbols", len(found))  # One line may hold a whole file.
        if match["numbered"]:
            found.append(token("line", match["line"], *match.span("line")))
            found.append(token("ending", f"[{match['numbered']}", *match.span("numbered")))
        elif match.lastgroup:
            found.append(token(match.lastgroup, match[0], *match.span()))
    return sorted(found, key=attrgetter("end"))


@dataclass
class StaffSettings:
    """The settings in force for one voice. Once a note has used them, only a copy is changed."""

    name: str = ""
    drums: bool = False
    metre: Metre | None = None
    grouping: str = ""
    unit: Fraction | None = None
    key: Key | None = None
    signature: dict[str, int] = field(default_factory=dict)
    """Semitones to add, by capital letter. It may be one that no `Key` has."""
    carry: str = "pitch"
    """How an accidental carries through its bar: "pitch" (in any octave), "octave" or "not"."""
    octave: int = 0
    clef: str = "treble"
    slashes: bool = False
    """Its notes are drawn as rhythm slashes, and have no pitch."""
    transpose: int = 0
    playback_transpose: int = 0

    @cached_property
    def transposition(self) -> Transposition:
        return Transposition.of(self.transpose + self.playback_transpose, self.key)

    @cached_property
    def accidentals(self) -> tuple[str, ...]:
        """The notes by which the signature differs from the key's own, at sounding pitch."""
        names = accidentals_beyond(self.key, self.signature) if self.key else ()
        return tuple(map(self.transposition.name, names))

    @cached_property
    def octaves(self) -> int:
        """The octaves that `octave=` and the clef add to the typed letters."""
        return self.octave + clef_octaves(self.clef)

    def set(self, tag: str, value: str) -> None:
        """Apply a field, given its letter and its value."""
        if tag == "M":
            self.metre, self.grouping = _read_metre(value)
        elif tag == "L" and (unit := re.match(r"([1-9]\d*)(?:\s*/\s*([1-9]\d*))?", value)):
            self.unit = Fraction(4 * int(unit[1]), int(unit[2] or 1))
        elif tag == "K":
            self._set_key(_standard_key(value))
        elif tag == "I":
            self._set_directive(value)
        if tag in "KV":
            self._set_properties(value)

    def _set_key(self, value: str) -> None:
        """A `K:` that only changes the clef keeps the previous key."""
        if value.startswith(("HP", "Hp")):  # Highland pipes
            self.key = Key(2, "mixolydian")
            self.signature = self.key.signature
        elif value.startswith("none"):
            self.key, self.signature = None, {}
        elif match := _KEY.match(value):
            mode = MODE_WORDS[(match[2] or "").lower()]
            self.key = Key(fifths_of(match[1]) - MODES[mode], mode)
            self.signature = self.key.signature
        signature = {} if re.search(r"\bexp\b", value) else dict(self.signature)
        without_properties = re.sub(r"\b(clef|middle|m|name|nm|map)=\S+", "", value)
        for sign, letter in re.findall(r"(\^\^?|__?|=)([A-Ga-g])", without_properties):
            signature[letter.upper()] = ALTERATIONS[sign]
        self.signature = dict.fromkeys("ABCDEFG", 0) | signature
        if self.key:  # `K:D =c` is D mixolydian.
            modes = [Key(fifths_of(self.key.tonic) - up, mode) for mode, up in MODES.items()]
            self.key = next((key for key in modes if key.signature == self.signature), self.key)

    def _set_directive(self, directive: str) -> None:
        if carry := re.match(r"propagate-accidentals\s+(not|octave|pitch)", directive):
            self.carry = carry[1]
        elif re.match(r"MIDI[\s=]+nobarlines", directive):
            self.carry = "not"
        elif re.match(r"MIDI[\s=]+channel\s+10\b", directive):
            self.drums = True
        elif moved := re.match(r"MIDI[\s=]+(r?)transpose\s+([+-]?\d+)", directive):
            self.playback_transpose = int(moved[2]) + (self.playback_transpose if moved[1] else 0)

    def _set_properties(self, value: str) -> None:
        if name := re.search(r'\b(?:name|nm)=(?:"([^"]*)"|(\S+))', value):
            self.name = read_text(name[1] or name[2] or "")
        value = re.sub(r'"[^"]*"|\b(?:name|nm|sname|snm)=[^"\s]+', "", value)
        if octave := re.search(r"\boctave=([+-]?\d+)", value):
            self.octave = int(octave[1])
        if transpose := re.search(r"\b(?:transpose|t)=([+-]?\d+)", value):
            self.transpose = int(transpose[1])
        if clef := _CLEF.search(value):
            self.clef = _CLEF_LETTERS.get(clef[1], clef[1]) + (clef[2] or "")
        if style := re.search(r"\bstyle=(\w+)", value):
            self.slashes = style[1] == "rhythm"
        self.drums |= bool(re.search(r"\bperc\b", value))


def clef_octaves(clef: str) -> int:
    """The octaves that a clef adds: under `treble-8`, a note sounds one lower than it is typed."""
    return {"+8": 1, "-8": -1}.get(clef[-2:], 0)


def with_key(value: str, key: str) -> str:
    """A `K:` value with another key, and the same clef and other properties."""
    properties = re.finditer(rf'\b\w+=(?:"[^"]*"|\S+)|{_CLEF.pattern}|\bperc\b', value)
    return " ".join([key, *(each[0] for each in properties)])


def _standard_key(value: str) -> str:
    """A `K:` value with a keynote such as `B flat`, `F♯`, `Es` or `H` spelled as ABC does."""
    value = re.sub(r"^H(?![Pp]\b)", "B", value)
    value = re.sub(r"^([A-G])(?:♭|[ -]?[Ff]lat|e?s(?!harp))", r"\1b", value)
    return re.sub(r"^([A-G])(?:♯|[ -]?[Ss]harp|is)", r"\1#", value)


def _read_metre(value: str) -> tuple[Metre | None, str]:
    """An `M:` field's metre, which is None if it is free, and its grouping, such as `2+3/8`."""
    if value.startswith("C"):
        return Metre(2, 2) if value.startswith("C|") else COMMON_TIME, ""
    parts = re.findall(r"(?:^|\+)\s*\(?([1-9][\d+ ]*+)\)?\s*/\s*([1-9]\d*)", value)
    return added_metre(parts), grouping_of(parts)


def read_tempo(value: str) -> float | None:
    """A `Q:` field's quarter notes a minute. A bare number counts quarters, as in abc2midi."""
    plain = re.sub(r'"[^"]*"', "", value)
    found = re.match(r"\s*((?:[1-9]\d*/[1-9]\d*\s*)+=)?\s*(\d+(?:\.\d+)?)(?![\d/])", plain)
    if not found:
        return None
    beat = 4 * sum(map(Fraction, (found[1] or "1/4=")[:-1].split()))
    return float(found[2]) * float(beat) or None


def read_text(value: str) -> str:
    r"""Text with its escapes decoded. ABC may spell é as `\'e`, `\u00e9`, `\351` or `&eacute;`."""

    def letter(match: re.Match[str]) -> str:
        if match["code"] or match["octal"]:
            code = int(match["code"][1:], 16) if match["code"] else int(match["octal"], 8)
            return html.unescape(f"&#{code};")
        if match["entity"]:
            return html.unescape(match["entity"])
        if match["ligature"]:
            return _LIGATURES[match["ligature"]]
        return match["letter"] + _ACCENTS[match["accent"]]

    value = re.sub(r"\{(\\[^{}\s]{2,3})\}", r"\1", value)  # TeX's `{\aa}`
    return unicodedata.normalize("NFC", _ESCAPE.sub(letter, value))


def read_order(value: str) -> tuple[str, ...]:
    """The labels in a `P:` field such as `A(BC)2.D`, in playing order. Prose gives none."""
    order = re.sub(r"[.\s]", "", value)
    if not re.fullmatch(r"[A-Z()\d]{1,1000}", order):
        return ()
    groups = [""]
    for sign, count in re.findall(r"([A-Z()])0*(\d{0,4})", order):
        if sign == "(":
            groups.append("")
        elif sign != ")" or len(groups) > 1:
            repeated = groups.pop() if sign == ")" else sign
            # One that is longer than this is refused when it is played.
            room = max(MOST_BARS_PLAYED + 1 - sum(map(len, groups)), 0)
            groups[-1] += (repeated * min(int(count or 1), room // (len(repeated) or 1) + 1))[:room]
    return tuple("".join(groups))


def _name(decoration: Token) -> str:
    return decoration.text[1:-1] or decoration.text


def marking_name(token: Token) -> str:
    """The usual name of a decoration, or of a quoted text that stands for one, such as `"^tr"`."""
    name = token.text.lstrip("^_") if token.kind == "text" else _name(token)
    is_a_letter = token.kind == "text" and len(name) == 1 and name not in "~>"
    name = name if is_a_letter else _SYNONYMS.get(name, name)
    if token.kind == "text" and (name in ("slur", *HAIRPINS) or token.text == "f"):
        return ""
    # A tremolo between two notes has the name that we give to one on a single note.
    return "" if token.text.startswith("!trem") or name == "slur" else name


def belongs_to_its_note(token: Token) -> bool:
    """Whether a token goes with its note, as a trill does, and not its time, as a dynamic does."""
    if token.kind not in ("text", "decoration"):
        return token.kind == "grace"
    if kind := KIND_BY_NAME.get(marking_name(token)):
        return kind in ON_A_NOTE
    return token.kind == "decoration" and bool(_OTHERS_ON_A_NOTE.fullmatch(_name(token)))


def is_slash(token: Token) -> bool:
    return token.text == "!style=rhythm!"


def mark_of(token: Token, time: Fraction) -> Mark | None:
    """The jump, or target of one, that a decoration or a quoted text stands for, if any."""
    if token.kind == "text":
        words = read_text(token.text).lstrip("^_<>")
        return None if token.text.startswith("\\") else read_mark(time, words)
    name = _name(token)
    if name in ("S", "segno"):
        return Mark(time, "segno")
    return Mark(time, "coda") if name in ("O", "coda") else read_mark(time, JUMPS.get(name, name))


def annotation(quoted: str) -> str:
    """A quoted text without the sign or offsets that place it."""
    return read_text(re.sub(r"^([\^_<>]|@[-\d., ]*)", "", quoted)).strip()


def may_be_chord(quoted: str) -> bool:
    """Whether a quoted text could be a chord symbol, and is not plainly a direction."""
    if parse_chord(quoted) or not is_unknown(chord_symbol(Fraction(0), quoted)):
        return bool(quoted.strip())
    return quoted[0] not in "^_<>@" and not _DIRECTION.match(quoted)


def are_chords(quoted: list[str]) -> bool:
    """Whether a tune's quoted texts are chord symbols. `H` alone may be an old fermata."""
    return any(
        text != "H" and (not is_unknown(chord_symbol(Fraction(0), text)) or _resembles_chord(text))
        for text in quoted
    )


def _resembles_chord(text: str) -> bool:
    """Whether a text starts as a chord symbol does, or with our writer's escape for one."""
    return text.startswith("\\") or bool(_LIKE_A_CHORD.match(text))


def stacked_chords(quoted: list[str]) -> str:
    """One symbol for the alternatives that stand over one note: `"G""Em"` gives `G(Em)`."""
    texts = dict.fromkeys(read_text(text).strip() for text in quoted)
    first, *others = sorted(texts, key=lambda text: not parse_chord(text))
    return first + "".join(text if text.startswith("(") else f"({text})" for text in others)
