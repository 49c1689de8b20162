"""Single files: written whole or not at all, and never over one that a user has edited.

A file is replaced only if the user says so, or if it is still exactly what was last saved there.
The proof is a checksum in the cache, so a user's folders hold nothing but the results.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from hashlib import file_digest, sha256
from pathlib import Path

from platformdirs import user_cache_path

from generator.errors import LatentPadsError


def cache_folder(name: str) -> Path:
    """A folder, perhaps not yet made, in `LATENT_PADS_CACHE` or else in the user's cache."""
    chosen = os.environ.get("LATENT_PADS_CACHE")
    root = os.path.expanduser(chosen) if chosen else user_cache_path("latent-pads")  # noqa: PTH111
    return Path(root, name).absolute()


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


def save(files: Mapping[Path, bytes], *, overwrite: bool = False) -> None:
    """Write all of the files, or none if any is in the place of someone else's."""
    for path in files:
        check_ours(path, overwrite=overwrite)
    for path, content in files.items():
        with writing_to(path):
            write_durably(path, content)
        with suppress(OSError):  # Without a receipt, the next run only has to ask.
            _receipt(path).parent.mkdir(parents=True, exist_ok=True)
            _receipt(path).write_bytes(sha256(content).digest())


def check_ours(path: Path, *, overwrite: bool) -> None:
    """What `save` checks, for a long job to ask before it starts."""
    check_vacant(
        path,
        overwrite=overwrite or _is_ours(path),
        fault="already exists, and is not a file that Latent Pads is known to have written",
    )


def check_vacant(path: Path, *, overwrite: bool, fault: str = "already exists") -> None:
    """Refuse even a file of our own: a take or a model may be the only one of its kind."""
    with writing_to(path):
        if path.exists() and not path.is_file():
            kind = "a folder" if path.is_dir() else "not a plain file"
            raise LatentPadsError(f"{path} is {kind}. Give a file name.")
        if os.path.lexists(path) and not overwrite:
            raise LatentPadsError(
                f"{path} {fault}. Choose another name, or add --overwrite (overwrite=True)."
            )


def _is_ours(path: Path) -> bool:
    """An empty file counts, since `tempfile` makes one to hold a name."""
    with suppress(OSError):
        if path.is_file() and not path.is_symlink():
            if not path.stat().st_size:
                return True
            with path.open("rb") as file:
                return _receipt(path).read_bytes() == file_digest(file, sha256).digest()
    return False


def _receipt(path: Path) -> Path:
    return cache_folder("saved") / sha256(os.fsencode(path.resolve())).hexdigest()[:32]
