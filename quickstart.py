"""Install Latent Pads into .venv, and build its site. Any arguments go to `latent-pads build`.

It needs only Python's standard library, and installs again only if pyproject.toml has changed.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent
PROJECT, VENV = ROOT / "pyproject.toml", ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
# Python compiles a module when it is first used, and most of torch's never are.
PIP_INSTALL = (str(PYTHON), "-m", "pip", "install", "--quiet", "--no-compile")
TESTED_TORCH = "torch==2.13.0"

if sys.version_info < (3, 11):  # noqa: UP036 (any Python may start this file)
    sys.exit(f"Latent Pads needs Python 3.11 or later, and this is {sys.version.split()[0]}.")


def set_aside_foreign_venv() -> None:
    """Rename a .venv whose Python is gone, or is not this one's version and architecture."""
    if not (VENV / "pyvenv.cfg").exists():
        return
    describe = ("-c", "import platform, sys; print(sys.version_info[:2], platform.machine())")
    if _output(PYTHON, *describe) != _output(sys.executable, *describe):
        # It is not deleted, since its owner may have installed other things in it.
        aside = VENV.rename(ROOT / time.strftime(".venv-%Y%m%d-%H%M%S"))
        print(f"Another Python made .venv. It is now {aside.name}, which you may delete.")


def install(target: str = ".") -> None:
    """Install the project into .venv. `target` is `.`, or has extras: `.[test]`."""
    project, receipt = PROJECT.read_bytes(), VENV / f"installed{target}"
    if PYTHON.exists() and receipt.exists() and receipt.read_bytes() == project:
        return
    print(f"Installing into {VENV}. The first time, this takes a few minutes.", flush=True)
    if not _has("pip") and not _succeeds(sys.executable, "-m", "venv", VENV):
        sys.exit("Python could not make .venv. On Debian or Ubuntu, install python3-venv first.")
    if not _has("torch"):
        _install_torch()
    if subprocess.call([*PIP_INSTALL, "--editable", target], cwd=ROOT):
        sys.exit("pip could not install Latent Pads. Its reason is above.")
    receipt.write_bytes(project)


def torch_build(platform: str, has_gpu: bool) -> str:
    """The name of the build that suits a machine on PyTorch's index, or "" if PyPI's suits it.

    PyPI's torch brings several GB of CUDA on Linux, and has no CUDA on Windows.
    """
    if platform == "darwin":
        return ""
    if not has_gpu:
        return "cpu"
    return "cu130" if platform == "win32" else ""


def _install_torch() -> None:
    """Install the tested version, or else the newest. If both fail, the project brings PyPI's."""
    # Older pips reject the copies of torch's dependencies on PyTorch's index.
    pip = (*PIP_INSTALL, "--no-deps", "--retries", "1", "--timeout", "20")
    build = torch_build(sys.platform, has_gpu=_succeeds("nvidia-smi", "--list-gpus"))
    if not build:
        _succeeds(*pip, TESTED_TORCH)
        return
    index = os.environ.get("LATENT_PADS_TORCH_INDEX", f"https://download.pytorch.org/whl/{build}")
    attempts = (
        [f"{TESTED_TORCH}+{build}"],  # pip's own sources may include a mirror
        [TESTED_TORCH, "--index-url", index],
        ["torch", "--index-url", index],
    )
    if not any(_succeeds(*pip, *attempt) for attempt in attempts):
        print(f"No {build} build of torch came from {index}. Taking the usual one.", flush=True)


def _has(package: str) -> bool:
    return _succeeds(PYTHON, "-c", f"import importlib.metadata as m; m.version('{package}')")


def _succeeds(*command: object) -> bool:
    return _output(*command) is not None


def _output(*command: object) -> "bytes | None":
    """What the command prints, or None if it fails or does not exist."""
    try:
        return subprocess.check_output(list(map(str, command)), stderr=subprocess.DEVNULL)
    except (OSError, subprocess.CalledProcessError):
        return None


if __name__ == "__main__":
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    try:
        set_aside_foreign_venv()
        install()
        sys.exit(subprocess.call([PYTHON, "-m", "generator", "build", *sys.argv[1:]]))
    except KeyboardInterrupt:
        sys.exit(130)
