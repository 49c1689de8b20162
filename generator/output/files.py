"""Saving single files: each is written whole or not at all, and never over a user's work.

A file is replaced only if the user says so, or if it still matches its receipt: the checksum of
what was last saved there. Receipts are kept in the cache, so a user's folders hold only results.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from hashlib import file_digest, sha256
from pathlib import Path

from platformdirs import user_cache_path

from generator.errors import LatentPadsError


def cache_folder(name: str) -> Path:
    """The path of a folder in `LATENT_PADS_CACHE`, or else in the user's cache. It is not made."""
    chosen = os.environ.get("LATENT_PADS_CACHE")
    root = os.path.expanduser(chosen) if chosen else user_cache_path("latent-pads")  # noqa: PTH111
    return Path(root, name).absolute()


def write_durably(path: Path, content: bytes) -> None:
    """Write a file atomically, so that even a power cut leaves the old content or the new."""
    # Two processes may fill the cache at once, so each writes to its own temporary name.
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
    """Turn an `OSError` in this block, such as a full disk, into a one-line error about `path`."""
    try:
        yield
    except OSError as error:
        raise LatentPadsError(f"Could not write to {path}: {error.strerror or error}.") from error


def save(files: Mapping[Path, bytes], *, overwrite: bool = False) -> None:
    """Write all of the files, or none if any would replace a file that `check_ours` refuses."""
    for path in files:
        check_ours(path, overwrite=overwrite)
    for path, content in files.items():
        with writing_to(path):
            write_durably(path, content)
        with suppress(OSError):  # Without a receipt, the next run only has to ask.
            _receipt_path(path).parent.mkdir(parents=True, exist_ok=True)
            _receipt_path(path).write_bytes(sha256(content).digest())


def check_ours(path: Path, *, overwrite: bool) -> None:
    """Raise if `path` holds a file that `save` did not write, or that was edited since."""
    check_vacant(
        path,
        overwrite=overwrite or _is_ours(path),
        fault="already exists, and is not a file that Latent Pads is known to have written",
    )


def check_vacant(path: Path, *, overwrite: bool, fault: str = "already exists") -> None:
    """Raise if `path` exists, whoever wrote it: a take or a model may be the only copy."""
    check_can_create(path)
    with writing_to(path):
        if path.exists() and not path.is_file():
            kind = "a folder" if path.is_dir() else "not a plain file"
            raise LatentPadsError(f"{path} is {kind}. Give a file name.")
        if os.path.lexists(path) and not overwrite:
            raise LatentPadsError(
                f"{path} {fault}. Choose another name, or add --overwrite (overwrite=True)."
            )


def check_can_create(path: Path) -> None:
    """Raise unless the nearest part of `path`'s folder that exists is a writable folder."""
    with writing_to(path):
        nearest = next(each for each in path.absolute().parents if os.path.lexists(each))
        if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
            raise LatentPadsError(f"Could not write to {path}: {nearest} is not a writable folder.")


def _is_ours(path: Path) -> bool:
    """Whether the file matches its receipt, or is empty like one that `tempfile` has reserved."""
    with suppress(OSError):
        if path.is_file() and not path.is_symlink():
            if not path.stat().st_size:
                return True
            with path.open("rb") as file:
                return _receipt_path(path).read_bytes() == file_digest(file, sha256).digest()
    return False


def _receipt_path(path: Path) -> Path:
    return cache_folder("saved") / sha256(os.fsencode(path.resolve())).hexdigest()[:32]
