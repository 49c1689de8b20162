"""Running a Python file that a user names."""

import runpy
import sys
from pathlib import Path
from typing import Any


def run_file(path: Path) -> dict[str, Any]:
    """The names that the file defines. It can import its neighbours, as a script can."""
    if (folder := str(path.resolve().parent)) not in sys.path:
        sys.path.insert(0, folder)
    return runpy.run_path(str(path))
