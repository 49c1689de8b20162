"""Single files that appear whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from generator.errors import LatentPadsError


def write_durably(path: Path, content: bytes) -> None:
    """Replace a file that would be costly to lose, even to a power cut."""
    # Two processes may fill the cache at once, so each has a name of its own to write to.
    partial = path.parent / f".{path.name}.{os.getpid()}.partial"
    try:
        partial.unlink(missing_ok=True)
        with partial.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Turn a full disk, a read-only folder and the like into one line for the user."""
    try:
        yield
    except OSError as error:
        raise LatentPadsError(f"Could not write to {path}: {error.strerror or error}.") from error
