"""The site's folder, which may also hold files that are not ours.

Three rules keep it safe. A path is added to the ledger before its file is written, and only
ledger paths are ever replaced or removed. Files are written aside and renamed, so one that exists
is whole and can be reused. Every name but those of the few entry pages changes with its content,
so the old site stays intact until those pages are swapped, last of all.
"""

import os
import re
import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from generator.errors import LatentPadsError
from generator.output.files import write_durably, writing_to

_STATE = ".latent-pads"
_LEDGER, _LOCK, _SCRATCH = (f"{_STATE}/{name}" for name in ("files.txt", "lock", "scratch"))
_HARMLESS = {".gitkeep", ".git", "CNAME", ".nojekyll", ".DS_Store", "Thumbs.db", _STATE}
# A ledger travels with a copied site, so a line that could lead elsewhere is never obeyed.
_LEDGER_LINE = re.compile(r"^(?:[\w-]+/)*[\w-][\w.-]*$", re.MULTILINE | re.ASCII)


@dataclass(frozen=True)
class Writer:
    """Puts whole files at claimed paths. It can be sent to another process."""

    root: str

    def write(self, path: str, content: bytes) -> None:
        # Plain strings, since pathlib would cost as much as the write itself.
        scratch = f"{self.root}/{_SCRATCH}/{os.getpid()}"
        with open(scratch, "wb") as file:  # noqa: PTH123
            file.write(content)
        os.replace(scratch, f"{self.root}/{path}")  # noqa: PTH105


def check_folder(root: Path) -> None:
    """Refuse a folder that holds someone else's files and no earlier build. Writes nothing."""
    with writing_to(root):
        if not os.path.lexists(root):
            return
        if not root.is_dir():
            raise LatentPadsError(f"{root} is not a folder. Choose another --out.")
        for name in (_STATE, _LEDGER, _LOCK, _SCRATCH):
            _refuse_link(root / name)
        strangers = sorted({entry.name for entry in root.iterdir()} - _HARMLESS)
        if strangers and not (root / _LEDGER).is_file():
            raise LatentPadsError(
                f"{root} holds files that no build wrote, such as {strangers[0]!r}. "
                "Choose a new or empty folder with --out."
            )


def _refuse_link(path: Path) -> None:
    if path.is_symlink():
        raise LatentPadsError(f"{path} is a link, and a build never follows one. Move it away.")


class SiteFolder:
    """Use `open_folder`, then `claim` every path, write the missing ones, and `publish`."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.writer = Writer(str(root.resolve()))
        ledger = root / _LEDGER
        listed = _LEDGER_LINE.findall(ledger.read_text("latin-1")) if ledger.exists() else []
        # A listed file that has since gone is no longer ours: its name is free for anyone.
        self._owned = self._regular_files(listed)
        self._claimed: set[str] = set()

    def claim(self, paths: Collection[str]) -> set[str]:
        """Make `paths` part of the new site, and return those that have no file yet."""
        missing = set(paths) - self._owned
        for folder, names in _by_folder(missing).items():
            for part in (Path(folder), *Path(folder).parents[:-1]):
                if part.name:
                    _refuse_link(self.root / part)
            with suppress(FileNotFoundError):
                for taken in sorted(names.intersection(os.listdir(self.root / folder))):  # noqa: PTH208
                    raise LatentPadsError(
                        f"{self.root / folder / taken} was not written by a build, and this one "
                        "needs its name. Move it, or choose another --out."
                    )
        self._claimed.update(paths)
        self._owned |= missing
        self._record(self._owned)
        for folder in _by_folder(missing):
            (self.root / folder).mkdir(parents=True, exist_ok=True)
        return missing

    def publish(self, entries: Mapping[str, bytes]) -> None:
        """Swap in the entry pages, in order, and then clear away what only the old site used."""
        for name, content in entries.items():
            (self.root / _SCRATCH / name).write_bytes(content)
        for name in entries:
            (self.root / _SCRATCH / name).replace(self.root / name)
        for folder, names in _by_folder(self._regular_files(self._owned - self._claimed)).items():
            for name in names:
                (self.root / folder / name).unlink()
            for emptied in (Path(folder), *Path(folder).parents)[:-1]:
                with suppress(OSError):
                    (self.root / emptied).rmdir()
        self._record(self._claimed)

    def size(self) -> int:
        root = self.writer.root
        return sum(os.lstat(f"{root}/{path}").st_size for path in self._claimed)

    def _record(self, paths: Collection[str]) -> None:
        write_durably(self.root / _LEDGER, "\n".join([*sorted(paths), ""]).encode())

    def _regular_files(self, paths: Collection[str]) -> set[str]:
        """Those of `paths` that are plain files, reached through no link."""
        found: set[str] = set()
        for folder, names in _by_folder(paths).items():
            place = Path(self.writer.root, folder)
            if place.is_dir() and place.resolve() == place:
                with os.scandir(place) as entries:
                    files = {item.name for item in entries if item.is_file(follow_symlinks=False)}
                found.update(f"{folder}/{name}" if folder else name for name in names & files)
        return found


def _by_folder(paths: Collection[str]) -> dict[str, set[str]]:
    folders: dict[str, set[str]] = {}
    for path in paths:
        folder, _, name = path.rpartition("/")
        folders.setdefault(folder, set()).add(name)
    return folders


@contextmanager
def open_folder(root: Path) -> Iterator[SiteFolder]:
    """Hold the folder for one build. The system drops the lock if the process dies."""
    check_folder(root)
    with writing_to(root):
        (root / _STATE).mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(root / _LOCK).acquire(timeout=0)
        except Timeout:
            raise LatentPadsError(f"Another build is writing to {root}. Wait for it.") from None
        with lock:
            shutil.rmtree(root / _SCRATCH, ignore_errors=True)  # what a killed build left
            (root / _SCRATCH).mkdir(exist_ok=True)
            try:
                yield SiteFolder(root)
            finally:
                shutil.rmtree(root / _SCRATCH, ignore_errors=True)
