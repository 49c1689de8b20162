"""Finding a model's file, and running a user's. It imports no torch, so a bad path fails at
once."""

import os
import runpy
import sys
import zipfile
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from generator.arguments import check
from generator.errors import LatentPadsError

BUNDLED = Path(__file__).parents[1] / "assets" / "models"
DEFAULT_CHECKPOINT = "lsr.pt"
DEFAULT_COMPARISONS = ("paper.pt", "plain.pt")
TUNE_MODEL = BUNDLED / "tune.pt"
_MOST_BYTES = 200 * 2**20


def choose_source(checkpoint: Any = DEFAULT_CHECKPOINT, model: Any = None) -> Any:
    """Whichever of `checkpoint` and `model` was given: a checked path, or an object as it is."""
    if model is not None and not (isinstance(checkpoint, str) and checkpoint == DEFAULT_CHECKPOINT):
        raise LatentPadsError("Give --checkpoint or --model, not both.")
    source = checkpoint if model is None else model
    if not isinstance(source, str | os.PathLike):
        return source
    name = check("checkpoint" if model is None else "model", source, Path)
    if not is_python_file(name):
        return locate_checkpoint(name)
    if not os.path.isfile(name):  # noqa: PTH113 (`Path.is_file` raises on some bad paths)
        raise LatentPadsError(f"The model {name} does not exist, or is not a file.")
    return Path(name)


def is_python_file(name: str | Path) -> bool:
    return Path(name).suffix.lower() == ".py"


def locate_checkpoint(name: str | Path) -> Path:
    """The file of that name or, for a bundled model's name with no such file, the bundled one."""
    path = Path(name)
    if str(name) in (DEFAULT_CHECKPOINT, *DEFAULT_COMPARISONS) and not path.exists():
        path = BUNDLED / path
    if not os.path.isfile(path):  # noqa: PTH113
        raise LatentPadsError(f"The checkpoint {path} does not exist, or is not a file.")
    # A checkpoint is a zip archive. torch skips its checksums, and would load flipped bits.
    try:
        with zipfile.ZipFile(path) as archive:
            intact = sum(item.file_size for item in archive.infolist()) <= _MOST_BYTES
            intact = intact and archive.testzip() is None
    except PermissionError as error:
        raise LatentPadsError(f"Could not read {path}: {error.strerror}.") from error
    except Exception as error:
        raise unreadable(path) from error
    if not intact:
        raise unreadable(path)
    return path


def unreadable(path: Path) -> LatentPadsError:
    """The error for a file that does not load as a checkpoint."""
    return LatentPadsError(
        f"{path} is damaged or is not a Latent Pads checkpoint: only files made by `train` load. "
        "Give a network of your own as --model FILE.py."
    )


def run_file(path: Path) -> dict[str, Any]:
    """The names that the file defines. It runs as a script does when given no arguments: it can
    import its neighbours, and a `parse_args()` in it finds none of ours. What it prints goes to
    standard error, to keep a command's JSON clean."""
    if (folder := str(path.resolve().parent)) not in sys.path:
        sys.path.insert(0, folder)
    arguments, sys.argv = sys.argv, [str(path)]
    try:
        with redirect_stdout(sys.stderr):
            return runpy.run_path(str(path))
    finally:
        sys.argv = arguments
