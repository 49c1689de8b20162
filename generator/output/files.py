"""Saving single files: each is written whole or not at all, and never over a user's work.

A file is replaced only if the user says so, or if it still matches its receipt: the checksum of
what the same kind of job last saved there. Receipts are kept in the cache, so a user's folders hold
only results. A take or a model may be the only copy of its kind, so it gets no receipt.
"""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from hashlib import file_digest, sha256
from pathlib import Path
from typing import Literal

from platformdirs import user_cache_path

from generator.errors import LatentPadsError

Receipts = Literal["saved", "tunes"]
"""A folder of receipts in the cache: for figures and tables, or for `write_tune`."""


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
            copy_permissions(path, partial)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def copy_permissions(old: Path, new: Path) -> None:
    """Give `new` the mode of `old` if that exists, and its owner and group if that is allowed."""
    with suppress(OSError, AttributeError):  # Windows has no `chown`.
        os.chown(new, old.stat().st_uid if os.geteuid() == 0 else -1, old.stat().st_gid)
    with suppress(OSError):  # Some file systems have no modes.
        shutil.copymode(old, new)


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Turn an `OSError` in this block, such as a full disk, into a one-line error about `path`."""
    try:
        yield
    except OSError as error:
        raise LatentPadsError(f"Could not write to {path}: {error.strerror or error}.") from error


def save(
    files: Mapping[Path, bytes], *, overwrite: bool = False, receipts: Receipts = "saved"
) -> None:
    """Write all of the files, or none if any would replace a file that `check_ours` refuses."""
    for path in files:
        check_ours(path, overwrite=overwrite, receipts=receipts)
    for path, content in files.items():
        with writing_to(path):
            write_durably(path, content)
        with suppress(OSError):  # Without a receipt, the next run only has to ask.
            cache_folder(receipts).mkdir(parents=True, exist_ok=True)
            _receipt_path(path, receipts).write_bytes(sha256(content).digest())


def save_new(path: Path, content: bytes, *, overwrite: bool) -> None:
    """Write a file that has no receipt, so that only `overwrite` can ever replace it."""
    check_vacant(path, overwrite=overwrite)
    with writing_to(path):
        write_durably(path, content)


def check_ours(path: Path, *, overwrite: bool, receipts: Receipts = "saved") -> None:
    """Raise if `path` holds a file that `save` did not write, or that was edited since."""
    check_vacant(
        path,
        overwrite=overwrite or _is_ours(path, receipts),
        fault="already exists, and is not known to be an earlier result of the same command",
    )


def check_vacant(path: Path, *, overwrite: bool, fault: str = "already exists") -> None:
    """Raise if `path` exists, whoever wrote it, or if it cannot be written."""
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


def _is_ours(path: Path, receipts: Receipts) -> bool:
    """Whether the file matches its receipt, or is empty like one that `tempfile` has reserved."""
    with suppress(OSError):
        if path.is_file() and not path.is_symlink():
            if not path.stat().st_size:
                return True
            with path.open("rb") as file:
                digest = file_digest(file, sha256).digest()
            return _receipt_path(path, receipts).read_bytes() == digest
    return False


def _receipt_path(path: Path, receipts: Receipts) -> Path:
    return cache_folder(receipts) / sha256(os.fsencode(path.resolve())).hexdigest()[:32]
