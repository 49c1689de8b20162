"""Cut a tunebook into tunes, and each tune down to the ABC that music21's tokeniser gets right.

That tokeniser drops a note under a fermata, takes prose and lyrics for notes and inline fields for
chords, and knows few bar lines. Nothing removed here changes a written pitch or rhythm.
"""

import re
from collections.abc import Iterator

from generator.formats.text import decode

# Rests of whole bars travel as a field, since the tokeniser skips them. The real `Z:` is dropped.
BAR_REST_FIELD = "Z"
_KEPT_FIELDS = "KLMQTV"

_FIELD = re.compile(r"(?![A-Ga-gxz]:[|:])([A-Za-z+]):")
_COMMENT = re.compile(r"(?<!\\)%.*")
_TYPESET_TEXT = re.compile(r"^%%begin(text|ps|svg)\b.*?(?:^%%end\1\b|\Z)", re.M | re.S)
_INLINE_FIELD = re.compile(r"\[([A-Za-z]:[^\[\]]*)\]")
# Chord symbols, decorations and grace notes. A lone `!` is an old-style line break.
_UNTIMED = re.compile(r'["“][^"”]*["”]|![^!|]*!|\+[^+|\s]*\+|\{[^{}|]*\}')
_WORDS = re.compile(r"[h-tw].*[h-tw]")
_ORNAMENT = re.compile(r"\((?![2-9])|y\d*|[^A-GXZa-gxz\d^_=,'/<>()\[\]|:&\s-]|\)")
_OVERLAY = re.compile(r"&[^|:]*")
_BAR_LINE = re.compile(
    r"(?P<line>:*\[?\|[|\]]*:*|(?<!\(\d)::+|:\])(?P<ending>\d[\d,-]*)?|(?P<bracket>\[\d[\d,-]*)"
)
_CHORD_OR_BRACKET = re.compile(r"(\[[^\[\]|]*\])|[\[\]](?![|1])")


def split_tunes(data: bytes) -> list[str]:
    """The text of each tune, under the metre and unit length that the file's header gives all."""
    text = decode(data).replace("\ufeff", "")  # Files joined end to end keep their marks.
    text = "\n".join(line.strip() for line in re.split(r"\r*\n|\r", text))
    if not re.search(r".\n.", text):  # Double-spaced, as pasted from a web page.
        text = text.replace("\n\n", "\n")
    header, *tunes = re.split(r"^(?=X:)", _TYPESET_TEXT.sub("%", text), flags=re.M)
    shared = "".join(re.findall(r"^[LM]:.*\n", header, flags=re.M))
    return [shared + tune for tune in tunes] or [header]


def plain_lines(tune: str) -> Iterator[str]:
    """The tune's fields, one to a line, and its notes, rests, ties, tuplets and bar lines."""
    in_body = has_music = False
    for whole_line in tune.split("\n"):
        if has_music and not whole_line:
            return
        line = _COMMENT.sub("", whole_line)
        if field := _FIELD.match(line):
            in_body |= field[1] == "K"
            pieces = ["", line]
        elif in_body:
            pieces = _INLINE_FIELD.split(_UNTIMED.sub("", line))
        else:
            continue
        for index, piece in enumerate(pieces):
            if index % 2:
                if piece[0] in _KEPT_FIELDS and piece[2:].strip():
                    yield f"{piece[:2]} {piece[2:]}"
            elif piece.strip() and ("|" in piece or not _WORDS.search(piece)):
                has_music = True
                yield _plain_music(piece)


def _plain_music(music: str) -> str:
    music = _ORNAMENT.sub("", _OVERLAY.sub("", music)).replace("x", "z")
    music = _BAR_LINE.sub(_plain_bar_line, music)
    music = _CHORD_OR_BRACKET.sub(lambda match: match[1] or "", music)
    music = re.sub(r"(?<=[A-G]):", " :", music)  # Or the note would start a field.
    return re.sub(r"[XZ](\d*)", rf"\n{BAR_REST_FIELD}: \1\n", music) + " "


def _plain_bar_line(match: re.Match[str]) -> str:
    """`:|` for the end of a repeat, `||` for any other double line, and `[1` for any ending."""
    line = match["line"] or ""
    plain = ":|" if line.startswith(":") else "||" if len(line) > 1 else line
    return f" {plain} [1 " if match["ending"] or match["bracket"] else f" {plain} "
