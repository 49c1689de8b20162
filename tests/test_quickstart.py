"""Which torch the README's command takes, with a real pip, a tiny project and made-up indexes."""

import os
import shutil
import subprocess
import sys
import venv
import zipfile
from importlib.metadata import distribution

import pytest

import quickstart
from tests.running import ROOT

PYPROJECT = """
build-system = { requires = [], build-backend = "backend", backend-path = ["."] }
"""
BACKEND = """
import glob, os, shutil

def build_editable(folder, *_, **__):
    return os.path.basename(shutil.copy(glob.glob("project/*.whl")[0], folder))
"""


def add_wheel(index, name, version, requires=(), code=""):
    (index / name).mkdir(parents=True, exist_ok=True)
    file = f"{name}-{version}-py3-none-any.whl"
    with (index / name / "index.html").open("a") as page:
        page.write(f'<a href="{file}">{file}</a>')
    facts = [f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}"]
    facts += [f"Requires-Dist: {each}" for each in requires]
    with zipfile.ZipFile(index / name / file, "w") as wheel:
        wheel.writestr(f"{name}.py", code)
        wheel.writestr(f"{name}-{version}.dist-info/METADATA", "\n".join(facts))
        wheel.writestr(f"{name}-{version}.dist-info/WHEEL", "Wheel-Version: 1.0")
        wheel.writestr(f"{name}-{version}.dist-info/RECORD", "")


@pytest.mark.parametrize(
    ("gpu", "index", "expected"),
    [
        (False, "cpu", "tested cpu"),
        (False, "newer", "newer cpu"),
        (False, "gone", "newer cuda"),
        (True, "cpu", "tested cuda"),
    ],
)
@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has these two builds.")
def test_the_cpu_build_is_taken_where_there_is_no_gpu_and_it_can_be_had(
    tmp_path, gpu, index, expected
):
    tested = quickstart.TESTED_TORCH.partition("==")[2]
    for source, version, build in [
        ("pypi", tested, "tested cuda"),
        ("pypi", "9", "newer cuda"),
        ("cpu", f"{tested}+cpu", "tested cpu"),
        ("cpu", "9+cpu", "newer cpu"),
        ("newer", "9+cpu", "newer cpu"),
    ]:
        add_wheel(tmp_path / source, "torch", version, ["helper"], f"build = '{build}'")
    add_wheel(tmp_path / "pypi", "helper", "1")
    add_wheel(tmp_path, "project", "1", ["torch"])
    shutil.copy(ROOT / "quickstart.py", tmp_path)
    for name, text in {
        "pyproject.toml": PYPROJECT,
        "backend.py": BACKEND,
        "generator.py": "import helper, sys, torch; print(torch.build, *sys.argv[1:])",
        "nvidia-smi": f"#!/bin/sh\nexit {int(not gpu)}",
    }.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "nvidia-smi").chmod(0o755)
    # Lending this pip is much quicker than installing one.
    venv.create(tmp_path / ".venv", symlinks=True)
    (packages,), pip = tmp_path.glob(".venv/lib/*/site-packages"), distribution("pip")
    for name in ("pip", f"pip-{pip.version}.dist-info"):
        (packages / name).symlink_to(pip.locate_file(name))
    environment = {
        "PATH": str(tmp_path),
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "PIP_INDEX_URL": (tmp_path / "pypi").as_uri(),
        "LATENT_PADS_TORCH_INDEX": (tmp_path / index).as_uri(),
    }
    command = [sys.executable, "quickstart.py", "--steps", "2"]
    first, again = (
        subprocess.check_output(command, cwd=tmp_path, env=environment, text=True) for _ in range(2)
    )
    assert first.endswith(again) and again == f"{expected} build --steps 2\n"
    assert ("No cpu build" in first) == (index == "gone")


@pytest.mark.parametrize(
    ("platform", "gpu", "build"),
    [("win32", True, "cu130"), ("win32", False, "cpu"), ("darwin", False, "")],
)
def test_other_systems_get_their_own_build(platform, gpu, build):
    assert quickstart.torch_build(platform, gpu) == build


@pytest.mark.parametrize("python", ["this", "another", "gone"])
@pytest.mark.skipif(os.name == "nt", reason="The other Python is a shell script.")
def test_a_venv_that_another_python_made_is_set_aside(tmp_path, monkeypatch, python):
    folder = tmp_path / ".venv"
    venv.create(folder, symlinks=True)
    (folder / "mine").touch()
    program = folder / "bin/python"
    if python != "this":
        program.unlink()
    if python == "another":
        program.write_text("#!/bin/sh\necho '(3, 99) x86_64'")
        program.chmod(0o755)
    for name, path in {"ROOT": tmp_path, "VENV": folder, "PYTHON": program}.items():
        monkeypatch.setattr(quickstart, name, path)
    quickstart.set_aside_foreign_venv()
    (kept,) = tmp_path.glob("*/mine")
    assert (kept.parent == folder) == (python == "this")
