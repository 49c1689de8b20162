"""A MIDI file's text and lyrics, as Recommended Practices 17 and 26 define them.

Each syllable is an event, and a space ends a word. A tag such as `{@JP}` declares the encoding, and
one such as `{#Title=Air}` describes the song. A backslash starts a line break or an escape.
"""

import codecs
import re
from collections.abc import Sequence

from generator.formats.midi.events import LYRIC, META, TEXT_KINDS, Event, text_event
from generator.formats.text import decode
from generator.music.tune import Syllable

# A byte order mark declares Unicode.
_ENCODINGS = {
    b"{@LATIN}": "cp1252",
    b"{@JP}": "cp932",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_UTF16 = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)  # These hold for one event only.
# Words in kana alone have too few different bytes for chardet to call them Japanese.
_SHIFT_JIS_KANA = re.compile(rb"(\x82[\x9f-\xf1]|\x83[\x40-\x96])+\s*")
_KANA = re.compile("[\u3040-\u30ff]")
_SONG_TAG = re.compile(r"(?<!\\)\{#(\w+)=([^}]*)")
# An escape or line break, a tag, or a ruby: a reading aid that may run over several events.
_MARKUP = re.compile(r"\\([^\0])|\{[@#][^}\0]*\}?|\[[^][\r\n]*\]")


def decode_texts(texts: Sequence[bytes]) -> list[str]:
    """A file's text events as strings. A declared encoding holds until the next is declared."""
    marks = [next(filter(text.upper().startswith, _ENCODINGS), b"") for text in texts]
    declared = next((mark for mark in marks if mark and mark not in _UTF16), b"")
    if not declared and any(map(_SHIFT_JIS_KANA.fullmatch, texts)):
        declared = b"{@JP}"
    # One syllable is too little to tell an encoding by, so all are decoded at once.
    unknown = [
        text for text, mark in zip(texts, marks, strict=True) if not (mark or text.isascii())
    ]
    joined = b"\t".join(text.replace(b"\t", b" ").replace(b"\0", b"") for text in unknown)
    guessed = dict(zip(unknown, decode(joined).split("\t"), strict=False)) if unknown else {}
    strings = []
    for text, mark in zip(texts, marks, strict=True):
        if encoding := _ENCODINGS.get(mark or declared):
            strings.append(text[len(mark) :].decode(encoding, "replace"))
        else:
            strings.append(guessed.get(text) or text.decode(errors="replace"))
        declared = declared if mark in (b"", *_UTF16) else mark
    return [string.replace("\0", "") for string in strings]


def song_tags(lyrics: Sequence[str]) -> dict[str, str]:
    """The values of tags such as `{#Title=Air}`, by their names in lower case."""
    return {name.lower(): value for text in lyrics for name, value in _SONG_TAG.findall(text)}


def read_syllables(lyrics: Sequence[str]) -> list[tuple[str, bool]]:
    """Each event's syllable, which may be empty, and whether its word goes on.

    Some files have no spaces, and join syllables with hyphens. Some start a line with a slash.
    """

    def plain(markup: re.Match[str]) -> str:
        if markup[1]:
            return "\n" if markup[1] in "rnt" else markup[1]
        return "\0" * markup[0].count("\0")

    joined = "\0".join(re.sub(r"^(/|\\(?![][rnt{}\\]))", "\n", text) for text in lyrics)
    pieces = _MARKUP.sub(plain, joined).split("\0")
    spaces = sum(" " in (piece[:1], piece[-1:]) for piece in pieces)
    by_spaces = spaces > sum(map(bool, pieces)) / 8
    syllables, space_follows = [], True
    for piece in reversed(pieces):
        text = " ".join(piece.split())
        goes_on = by_spaces and not (space_follows or piece[-1:].isspace())
        syllables.append((text.removesuffix("-"), text.endswith("-") or goes_on))
        space_follows = piece[0].isspace() if piece else space_follows
    return syllables[::-1]


def lyric_event(syllable: Syllable) -> bytes:
    escaped = re.sub(r"[][{}\\]", r"\\\g<0>", syllable.text)
    return text_event(LYRIC, escaped if syllable.hyphen else f"{escaped} ")


def with_declared_encoding(tracks: list[list[Event]]) -> list[list[Event]]:
    """The tracks, whose text is UTF-8, in one declared encoding if their lyrics are not ASCII."""
    texts = [data for track in tracks for _, status, data in track if _is_text(status, data)]
    if all(data.isascii() for data in texts if data[0] == LYRIC):
        return tracks
    everything = b"".join(texts).decode()
    mark = b"{@JP}" if _KANA.search(everything) else b"{@LATIN}"
    if everything.encode(_ENCODINGS[mark], "replace").decode(_ENCODINGS[mark]) != everything:
        mark = codecs.BOM_UTF8

    def recoded(track: list[Event]) -> list[Event]:
        sung = any(status == META and data[0] == LYRIC for _, status, data in track)
        declaration = [(0, META, bytes([LYRIC]) + mark)] if sung else []
        return declaration + [
            (
                tick,
                status,
                data.decode().encode(_ENCODINGS[mark]) if _is_text(status, data) else data,
            )
            for tick, status, data in track
        ]

    return list(map(recoded, tracks))


def _is_text(status: int, data: bytes) -> bool:
    return status == META and data[0] in TEXT_KINDS
