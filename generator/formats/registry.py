"""The formats, and which of them a file is in.

Each has a folder of its name, with a `reader`, a `writer` and a `replacer` module:

- `reader.read(data)` gives an `Entry` for each tune, which parses to a `Score`.
- `writer.file_bytes(tune)` writes afresh, and `writer.left_out(tune)` names what that drops.
- `replacer.replace(origin, written, varied)` changes the varied bars in the source.

They are imported on first use, since each needless format would cost a job 10 to 20 ms.
"""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, Literal, NamedTuple

from generator.errors import Unreadable
from generator.formats.score import ABC_BYTES, MIDI_BYTES, MUSICXML_BYTES, Entry, check_size
from generator.words import listed


class Format(NamedTuple):
    name: str
    suffixes: tuple[str, ...]
    """All are read. A file is written only under one of the first two."""
    signature: bytes
    """A pattern near the start of the file, once any zero bytes are taken out."""
    byte_limit: int


FORMATS = (
    Format(
        "MIDI",
        (".mid", ".midi", ".kar", ".rmi", ".smf"),
        rb"(?s)\A.{0,128}MThd\x06",
        MIDI_BYTES,
    ),
    Format(
        "MusicXML",
        (".musicxml", ".xml", ".mxl"),
        rb"<score-(part|time)wise|(?s:\APK\x03\x04.*(META-INF/|recordare))",
        MUSICXML_BYTES,
    ),
    Format("ABC", (".abc",), rb"(\A|[\r\n])[ \t]*K:", ABC_BYTES),
)
_NAMES = listed((each.name for each in FORMATS), "or")
_HEAD_BYTES = 16_384


def load(path: Path) -> tuple[Format, bytes]:
    """A file's format and contents."""
    try:
        if not path.is_file():
            raise Unreadable("this is not a file" if path.exists() else "there is no such file")
        with path.open("rb") as file:
            found = identify(file.read(_HEAD_BYTES), path.name, path.stat().st_size)
        return found, path.read_bytes()
    except OSError as error:
        raise Unreadable(f"the file cannot be opened ({error.strerror})") from error


def midi_bytes(pretty_midi: Any) -> bytes:
    """A `PrettyMIDI` as the bytes of a MIDI file."""
    file = io.BytesIO()
    with blaming_the_file(FORMATS[0]):
        pretty_midi.write(file)
    return file.getvalue()


def identify(start: bytes, name: str, size: int) -> Format:
    """A file's format, from its first bytes or else its name. Refuses a file that is too large."""
    if not start:
        raise Unreadable("the file is empty")
    head = start[:_HEAD_BYTES].replace(b"\0", b"")
    if re.match(rb"\W*(<\?xml[^>]*>\s*)?<(!doctype html|html)", head, re.I):
        raise Unreadable(f"this is a web page, not {_NAMES}", "Download the file itself.")
    by_content = [each for each in FORMATS if re.search(each.signature, head)]
    by_name = [each for each in FORMATS if Path(name).suffix.lower() in each.suffixes]
    if not by_content + by_name:
        raise Unreadable(f"this is not {_NAMES}", "Export the music in one of those formats.")
    found = (by_content + by_name)[0]
    check_size(size, found.byte_limit, f"the {found.name} file")
    return found


def entries(found: Format, data: bytes) -> list[Entry]:
    """The tunes in a file of this format."""
    return module(found.name.lower(), "reader").read(data)


def module(folder: str, job: Literal["reader", "writer", "replacer"]) -> ModuleType:
    return import_module(f"generator.formats.{folder}.{job}")


@contextmanager
def blaming_the_file(found: Format) -> Iterator[None]:
    """Report any exception from a parser as `Unreadable`, since a damaged file causes all kinds."""
    try:
        yield
    except (Unreadable, ImportError):
        raise
    except Exception as error:
        # The parser's own words would tell a musician nothing. XML's line number may help.
        line, _ = getattr(error, "position", (0, 0))
        advice = f"Look at line {line}, or export it again." if line else "Export it again."
        raise Unreadable(f"the {found.name} is damaged or cut short", advice) from error
