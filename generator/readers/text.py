"""Bytes to text, for the formats that do not say how they are encoded."""

from charset_normalizer import from_bytes

# Given a free choice, it takes a short Western title for some other alphabet.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]


def decode(data: bytes) -> str:
    return str(from_bytes(data, cp_isolation=_ENCODINGS, threshold=10).best())
