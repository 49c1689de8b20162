"""The package, installed away from the checkout, builds a site."""

import os
import shutil
import subprocess
import sys

import pytest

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


@pytest.mark.parametrize("package", [wheel, git_url])
def test_an_installed_copy_builds_a_site(package, tmp_path):
    source, installed = package(copy_of_the_project(tmp_path / "project")), tmp_path / "installed"
    subprocess.run([*PIP, "install", *OFFLINE, "--target", installed, source], check=True)
    result = subprocess.run(
        [sys.executable, "-m", "generator", "build", "--checkpoint", "lsr.pt", "--steps", "2"],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": str(installed)},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    assert str(installed / "generator/assets/models/lsr.pt") in result.stderr
    assert len(cells(tmp_path / "build")) == 2 * 2**4
