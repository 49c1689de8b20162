"""The package, installed away from the checkout, does all that it does inside."""

import os
import shutil
import subprocess
import sys

from tests.browser import require
from tests.running import ROOT, cells

PIP = [sys.executable, "-m", "pip", "--quiet"]
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index"]


def copy_of_the_project(folder):
    for name in ("generator", "site_template"):
        shutil.copytree(ROOT / name, folder / name)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    return folder


def wheel(project):
    subprocess.run([*PIP, "wheel", *OFFLINE, "--wheel-dir", project / "dist", project], check=True)
    return next(project.glob("dist/latent_pads-*.whl"))


def git_url(project):
    git = ["git", "-C", project, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in ("init", "add .", "commit --no-gpg-sign --message copy"):
        subprocess.run([*git, *command.split()], check=True, capture_output=True)
    return f"git+{project.as_uri()}"


def install(package, folder):
    """Gives the environment in which `latent-pads` is that installed copy."""
    source, installed = package(copy_of_the_project(folder / "project")), folder / "installed"
    subprocess.run([*PIP, "install", *OFFLINE, "--target", installed, source], check=True)
    path = f"{installed / 'bin'}{os.pathsep}{os.environ['PATH']}"
    return {**os.environ, "PYTHONPATH": str(installed), "PATH": path}


def test_every_command_works_from_a_wheel(tmp_path):
    require(shutil.which("npm"), "Install Node.js, which `build --live` needs.")
    command = [sys.executable, ROOT / ".ci/every_command.py"]
    result = subprocess.run(command, env=install(wheel, tmp_path), capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert str(tmp_path / "installed/generator/assets/models/lsr.pt") in result.stderr


def test_a_copy_from_a_git_url_builds_a_site(tmp_path):
    command = [sys.executable, "-m", "generator", "build", "--steps", "2", "--jobs", "1"]
    environment = install(git_url, tmp_path)
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert str(tmp_path / "installed/generator/assets/models/lsr.pt") in result.stderr
    assert len(cells(tmp_path / "build")) == 3 * 2**4
