"""Finding a checkpoint file. This needs no torch, so a wrong path fails at once."""

import os
import zipfile
from pathlib import Path

from generator.errors import LatentPadsError

BUNDLED = Path(__file__).parents[1] / "assets" / "models"
DEFAULT_CHECKPOINT, DEFAULT_COMPARISON = "lsr.pt", "plain.pt"
_MOST_BYTES = 200 * 2**20


def locate_checkpoint(name: str | Path) -> Path:
    """The file of that name or, for `lsr.pt` and `plain.pt` with no such file, the bundled one."""
    path = Path(name)
    if str(name) in (DEFAULT_CHECKPOINT, DEFAULT_COMPARISON) and not path.exists():
        path = BUNDLED / path
    if not os.path.isfile(path):  # noqa: PTH113 (`Path.is_file` raises on some bad paths)
        raise LatentPadsError(f"The checkpoint {path} does not exist, or is not a file.")
    # A checkpoint is a zip archive. torch skips its checksums, and would load flipped bits.
    try:
        with zipfile.ZipFile(path) as archive:
            sound = sum(item.file_size for item in archive.infolist()) <= _MOST_BYTES
            sound = sound and archive.testzip() is None
    except PermissionError as error:
        raise LatentPadsError(f"Could not read {path}: {error.strerror}.") from error
    except Exception as error:
        raise unreadable(path) from error
    if not sound:
        raise unreadable(path)
    return path


def unreadable(path: Path) -> LatentPadsError:
    return LatentPadsError(
        f"{path} is damaged or is not a Latent Pads checkpoint: only files made by `train` load."
    )
