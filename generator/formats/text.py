"""Decode a text file, and edit it without changing its encoding."""

import codecs
import re
from collections.abc import Iterable
from typing import NamedTuple

import chardet

_OTHER_LETTER = "[\u0370-\u06ff]"  # Greek, Cyrillic, Armenian, Hebrew or Arabic.


class Edit(NamedTuple):
    """Replace the characters from `start` to `end` of a decoded file with `text`."""

    start: int
    end: int
    text: str = ""


def decode(data: bytes) -> str:
    return data.decode(_encoding(data), "replace")


def edited(data: bytes, edits: Iterable[Edit]) -> bytes:
    """The file with these edits to `decode(data)`, and every other byte as it was.

    Insertions at the same position are made in the order given.
    """
    encoding = _encoding(data)
    text, pieces, done = data.decode(encoding, "surrogateescape"), [], 0
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        pieces += [text[done : edit.start], edit.text]
        done = max(done, edit.end)
    result = "".join([*pieces, text[done:]])
    if data.startswith(codecs.BOM_UTF16_BE):  # Python's UTF-16 would swap the byte order.
        return codecs.BOM_UTF16_BE + result.encode("utf-16-be")
    return result.encode(encoding, "surrogateescape")


def _encoding(data: bytes) -> str:
    """chardet heeds a byte order mark or an XML declaration, and otherwise guesses."""
    # Notes and tags are no language, and would drown the few words that show the encoding.
    words = re.sub(rb"(\A<\?xml[^>]*>)|(?<!\S)(?:[!-~]++(?:\s+|\Z))++", rb"\1", data)
    found = chardet.detect(words, max_bytes=len(words) or 1, prefer_superset=True)
    encoding = found["encoding"] or "utf-8"
    # On so little, chardet may take "Café" for Greek. Latin words do not hold other alphabets.
    text = words.decode(encoding, "replace")
    is_mixed = re.search(f"[A-Za-z]{_OTHER_LETTER}", text) and not re.search(
        _OTHER_LETTER * 3, text
    )
    return "cp1252" if is_mixed and len(text) == len(words) else encoding
