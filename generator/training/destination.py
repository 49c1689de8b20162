"""Guarding the file that a training run will write, and its resume file."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from generator.errors import LatentPadsError
from generator.output.files import check_vacant, writing_to


@dataclass(frozen=True)
class Destination:
    """The checkpoint that a run will write, and whether it may replace a file."""

    path: Path
    overwrite: bool

    @property
    def state(self) -> Path:
        """The resume file, where the run saves its progress."""
        return self.path.with_name(f"{self.path.name}.resume")

    def check_vacant(self) -> None:
        check_vacant(self.path, overwrite=self.overwrite)

    def check(self, *, resume: bool) -> None:
        """Raise unless the checkpoint may be written, and a resume file exists just if `resume`."""
        self.check_vacant()
        with writing_to(self.path):
            if resume and not self.state.exists():
                raise LatentPadsError(
                    f"There is nothing to resume: {self.state} does not exist. Check --out, or "
                    "leave out --resume to start afresh."
                )
            if self.state.exists() and not resume:
                raise LatentPadsError(
                    f"An unfinished run is saved in {self.state}. Add --resume to carry on, or "
                    "delete that file to start again."
                )

    @contextmanager
    def held(self) -> Iterator[None]:
        """Hold a lock, which keeps a second run away from the same file."""
        lock_path = self.path.with_name(f".{self.path.name}.lock")
        with writing_to(self.path):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            try:
                lock = FileLock(lock_path).acquire(timeout=0)
            except Timeout:
                raise LatentPadsError(f"Another run is training {self.path}.") from None
        try:
            with lock:
                yield
        finally:
            with suppress(OSError):
                lock_path.unlink()
