"""The site's folder, which may also hold files that are not ours.

Five rules keep it safe:

1. A path is added to the ledger before its file is written. No other is replaced or removed.
2. A file is reused only if it still has the checksum that it was written with.
3. Only the entry files, such as `index.html`, keep their names when their content changes. They
   are swapped in last, so the old site works until the new one is complete.
4. Until then the new files are listed as unfinished, so that a later build can remove them.
5. A published file that was edited is moved to a folder like `edited-1`, and never destroyed. Nor
   is the build's own input removed.
"""

import errno
import os
import re
import shutil
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from generator.errors import LatentPadsError
from generator.output.files import check_can_create, copy_permissions, write_durably, writing_to
from generator.progress import say
from generator.words import counted

STATE = ".latent-pads"
LEDGER = f"{STATE}/files.txt"
UNFINISHED = f"{STATE}/unfinished.txt"
CHECKSUMS = f"{STATE}/checksums.txt"
_LOCK = f"{STATE}/lock"
_SCRATCH = f"{STATE}/scratch"
_HARMLESS = {".gitkeep", ".git", "CNAME", ".nojekyll", ".DS_Store", "Thumbs.db", STATE}
_DISK_FULL = (errno.ENOSPC, errno.EDQUOT)

# A ledger travels with a copied site, so a line that could lead elsewhere is never obeyed.
_PATH = r"(?:[\w-]+/)*[\w-][\w.-]*"
_PATH_LINE = re.compile(rf"^({_PATH})$", re.MULTILINE | re.ASCII)
_CHECKSUM_LINE = re.compile(rf"^({_PATH}) ([0-9a-f]{{8}})$", re.MULTILINE | re.ASCII)


@dataclass(frozen=True)
class Writer:
    """Writes new files into a site, and records their checksums. Workers can be sent one."""

    root: str

    def write(self, files: Mapping[str, bytes]) -> None:
        # Plain strings, since pathlib would cost as much as the write itself.
        self.record({path: _checksum([content]) for path, content in files.items()})
        for path, content in files.items():
            with open(f"{self.root}/{path}", "xb") as file:  # noqa: PTH123
                file.write(content)

    def record(self, checksums: Mapping[str, str]) -> None:
        with open(f"{self.root}/{CHECKSUMS}", "ab") as record:  # noqa: PTH123
            record.write(_checksum_lines(checksums))


def check_folder(root: Path) -> None:
    """Refuse a folder that holds someone else's files and no earlier build. Writes nothing."""
    with writing_to(root):
        if not os.path.lexists(root):
            check_can_create(root)
            return
        if not root.is_dir():
            raise LatentPadsError(f"{root} is not a folder. Choose another --out.")
        for name in (STATE, LEDGER, UNFINISHED, CHECKSUMS, _LOCK, _SCRATCH):
            _refuse_link(root / name)
        strangers = sorted({entry.name for entry in root.iterdir()} - _HARMLESS)
        if strangers and not (root / LEDGER).is_file():
            raise LatentPadsError(
                f"{root} holds files that no build wrote, such as {strangers[0]!r}. "
                "Choose a new or empty folder with --out."
            )


def _refuse_link(path: Path) -> None:
    if path.is_symlink():
        raise LatentPadsError(f"{path} is a link, and a build never follows one. Move it away.")


class SiteFolder:
    """One build's hold on the folder: `open_folder`, `claim`, write or `stage`, then `publish`."""

    def __init__(self, root: Path, inputs: Iterable[Path]) -> None:
        self.root = root
        self.writer = Writer(str(root.resolve()))
        # A listed file that has since gone is no longer ours: its name is free for anyone.
        self._owned = self._regular_files(_read_paths(root / LEDGER))
        self._published = self._owned - _read_paths(root / UNFINISHED)
        self._checksums = _read_checksums(root / CHECKSUMS)
        self._claimed: set[str] = set()
        self._inputs = {
            path.relative_to(self.writer.root).as_posix()
            for path in map(Path.resolve, inputs)
            if path.is_relative_to(self.writer.root)
        }
        folders = (root / f"edited-{number}" for number in count(1))
        self.edits_folder = next(each for each in folders if not os.path.lexists(each))
        self.edits: list[str] = []
        """The paths that were moved to `edits_folder`."""

    def claim(self, paths: Collection[str]) -> set[str]:
        """Make `paths` part of the new site, and return those that must still be written."""
        paths = set(paths) - self._claimed
        self._claimed |= paths
        self._check_free(paths - self._owned)
        # Room is made before anything is written, since the disk may be full.
        self._remove(self._owned - self._published - self._claimed - self._inputs)
        assets = (path for path in paths & self._owned if "/" in path)
        changed = {path for path in assets if self._checksum_of(path) != self._checksums.get(path)}
        self._retire(changed)
        missing = paths - self._owned
        self._owned |= missing
        _write_paths(self.root / UNFINISHED, self._owned - self._published)
        _write_paths(self.root / LEDGER, self._owned)
        for folder in _names_by_folder(missing):
            (self.root / folder).mkdir(parents=True, exist_ok=True)
        return missing

    def stage(self, name: str, pieces: Iterable[bytes]) -> Path:
        """Write an entry file to the scratch folder, where it waits for `publish`. Return it."""
        (self.root / _SCRATCH).mkdir(exist_ok=True)
        with (self.root / _SCRATCH / name).open("xb") as file:
            file.writelines(pieces)
        return self.root / _SCRATCH / name

    def publish(self, entries: Iterable[str]) -> None:
        """Swap in the staged entries, in order, and then clear away what only the old site used."""
        new = {name: self._checksum_of(f"{_SCRATCH}/{name}") for name in entries}
        # An entry with no checksum is from 0.3.0 or earlier, and may have been edited.
        edited = {
            name
            for name in self._regular_files(new)
            if self._checksum_of(name) not in (self._checksums.get(name), new[name])
        }
        self._published |= self._claimed
        (self.root / UNFINISHED).unlink()
        for name, checksum in new.items():
            copy_permissions(self.root / name, self.root / _SCRATCH / name)
            if name in edited:
                self._keep_edit(name)
            self.writer.record({name: checksum})
            (self.root / _SCRATCH / name).replace(self.root / name)
        self._retire(self._owned - self._claimed - self._inputs)
        self._tidy_ledger()

    def remove_unfinished(self) -> None:
        self._remove(self._owned - self._published - self._inputs)
        (self.root / UNFINISHED).unlink(missing_ok=True)
        self._tidy_ledger()

    def size(self) -> int:
        """The bytes in all the files of the new site."""
        root = self.writer.root
        return sum(os.lstat(f"{root}/{path}").st_size for path in self._claimed)

    def _tidy_ledger(self) -> None:
        """Rewrite the ledger and the checksums without the files that were removed."""
        checksums = _read_checksums(self.root / CHECKSUMS)
        current = {path: checksums[path] for path in self._owned & checksums.keys()}
        write_durably(self.root / CHECKSUMS, _checksum_lines(current))
        _write_paths(self.root / LEDGER, self._owned)

    def _check_free(self, paths: Collection[str]) -> None:
        """Raise if any of these paths already exists, or leads through a link."""
        for folder, names in _names_by_folder(paths).items():
            for part in _folder_and_parents(folder):
                _refuse_link(self.root / part)
            with suppress(FileNotFoundError):
                if taken := names.intersection(os.listdir(self.root / folder)):  # noqa: PTH208
                    raise LatentPadsError(
                        f"{self.root / folder / min(taken)} was not written by a build, and this "
                        "one needs its name. Move it, or choose another --out."
                    )

    def _checksum_of(self, path: str) -> str:
        with open(f"{self.writer.root}/{path}", "rb", buffering=0) as file:  # noqa: PTH123
            return _checksum(iter(lambda: file.read(2**16), b""))

    def _retire(self, paths: set[str]) -> None:
        """Take these files out of the site: keep those that were edited, and delete the others."""
        for path in self._regular_files(paths & self._published & self._checksums.keys()):
            if self._checksum_of(path) != self._checksums[path]:
                self._keep_edit(path)
        self._published -= paths
        self._remove(paths)

    def _keep_edit(self, path: str) -> None:
        """Move a file to `edits_folder`, unless it is empty."""
        if (self.root / path).stat().st_size:
            (self.edits_folder / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).rename(self.edits_folder / path)
            self.edits.append(path)

    def _remove(self, paths: set[str]) -> None:
        """Delete these files, and any folders that are then empty."""
        for folder, names in _names_by_folder(self._regular_files(paths)).items():
            for name in names:
                (self.root / folder / name).unlink()
            for emptied in _folder_and_parents(folder):
                with suppress(OSError):
                    (self.root / emptied).rmdir()
        self._owned -= paths

    def _regular_files(self, paths: Collection[str]) -> set[str]:
        """Those of `paths` that are plain files, reached through no link."""
        found: set[str] = set()
        for folder, names in _names_by_folder(paths).items():
            resolved = Path(self.writer.root, folder)
            if resolved.is_dir() and resolved.resolve() == resolved:
                with os.scandir(resolved) as entries:
                    files = {item.name for item in entries if item.is_file(follow_symlinks=False)}
                found.update(f"{folder}/{name}" if folder else name for name in names & files)
        return found


def _folder_and_parents(folder: str) -> list[Path]:
    """`a/b` gives `a/b` and `a`."""
    return [each for each in (Path(folder), *Path(folder).parents) if each.name]


def _names_by_folder(paths: Collection[str]) -> dict[str, set[str]]:
    folders: dict[str, set[str]] = {}
    for path in paths:
        folder, _, name = path.rpartition("/")
        folders.setdefault(folder, set()).add(name)
    return folders


@contextmanager
def open_folder(root: Path, inputs: Iterable[Path] = ()) -> Iterator[SiteFolder]:
    """Hold the folder for one build. The system drops the lock if the process dies."""
    check_folder(root)
    with writing_to(root):
        (root / STATE).mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(root / _LOCK).acquire(timeout=0)
        except Timeout:
            raise LatentPadsError(f"Another build is writing to {root}. Wait for it.") from None
        with lock:
            _clear_scratch(root)  # what a killed build left
            folder = SiteFolder(root, inputs)
            try:
                yield folder
            except OSError as error:
                if error.errno in _DISK_FULL:
                    folder.remove_unfinished()
                raise
            finally:
                _clear_scratch(root)
                if folder.edits:
                    say(
                        f"Kept {counted(len(folder.edits), 'file')} that you may have edited, such "
                        f"as {min(folder.edits)}, in {folder.edits_folder}."
                    )


def _clear_scratch(root: Path) -> None:
    shutil.rmtree(root / _SCRATCH, ignore_errors=True)
    for partial in (root / STATE).glob(".*.partial"):
        partial.unlink()


def _checksum(pieces: Iterable[bytes]) -> str:
    crc = 0
    for piece in pieces:
        crc = zlib.crc32(piece, crc)
    return f"{crc:08x}"


def _read_paths(file: Path) -> set[str]:
    return set(_PATH_LINE.findall(_text_or_nothing(file)))


def _write_paths(file: Path, paths: Collection[str]) -> None:
    write_durably(file, "\n".join([*sorted(paths), ""]).encode())


def _read_checksums(file: Path) -> dict[str, str]:
    """Each listed path's checksum. A later line overrides an earlier one."""
    return dict(_CHECKSUM_LINE.findall(_text_or_nothing(file)))


def _checksum_lines(checksums: Mapping[str, str]) -> bytes:
    # Each line starts with its line end, so that one cut short cannot spoil the next.
    return "".join(f"\n{path} {checksums[path]}" for path in sorted(checksums)).encode()


def _text_or_nothing(file: Path) -> str:
    return file.read_text("latin-1") if file.exists() else ""
