"""A site's record of the files that builds wrote in it."""

import re
import zlib
from collections.abc import Collection, Mapping
from pathlib import Path

from generator.output.files import write_durably

STATE = ".latent-pads"
OWNED, UNFINISHED, CHECKSUMS = (
    f"{STATE}/{name}.txt" for name in ("files", "unfinished", "checksums")
)

# A ledger travels with a copied site, so a line that could lead elsewhere is never obeyed.
_PATH = r"(?:[\w-]+/)*[\w-][\w.-]*"
_PATH_LINE = re.compile(rf"^({_PATH})$", re.MULTILINE | re.ASCII)
_CHECKSUM_LINE = re.compile(rf"^({_PATH}) ([0-9a-f]{{8}})$", re.MULTILINE | re.ASCII)


def checksum(content: bytes) -> str:
    return f"{zlib.crc32(content):08x}"


def read_paths(file: Path) -> set[str]:
    return set(_PATH_LINE.findall(_text(file)))


def write_paths(file: Path, paths: Collection[str]) -> None:
    write_durably(file, "\n".join([*sorted(paths), ""]).encode())


def read_checksums(file: Path) -> dict[str, str]:
    """By path. A later line overrides an earlier one."""
    return dict(_CHECKSUM_LINE.findall(_text(file)))


def checksum_lines(checksums: Mapping[str, str]) -> bytes:
    # Each line starts with its line end, so that one cut short cannot spoil the next.
    return "".join(f"\n{path} {checksums[path]}" for path in sorted(checksums)).encode()


def _text(file: Path) -> str:
    return file.read_text("latin-1") if file.exists() else ""
