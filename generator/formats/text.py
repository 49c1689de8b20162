"""Bytes to text. Music files seldom say how they are encoded, or say it wrongly."""

import chardet

# Given a free choice, it takes a short Western title for some other alphabet.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


def decode(data: bytes) -> str:
    found = chardet.detect(data, max_bytes=len(data) or 1, include_encodings=_ENCODINGS)
    return data.decode(found["encoding"] or "utf-8", errors="replace")
