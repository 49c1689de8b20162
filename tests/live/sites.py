"""The sites that the live and cross-browser tests share, each built once in a test run."""

import shutil

import pytest
from filelock import FileLock

from generator import build, train
from generator.pipeline.models import open_models
from tests.browser import require

BUNDLED = ("lsr.pt", "paper.pt", "plain.pt")


@pytest.fixture(scope="session")
def fresh_checkpoint(run_folder, small_corpus):
    path = run_folder / "fresh.pt"
    with FileLock(run_folder / "fresh.lock"):
        if not path.exists():
            train(path, corpus=small_corpus, steps=3, start_from="scratch", device="cpu", jobs=1)
    return path


@pytest.fixture(scope="session")
def live_models(fresh_checkpoint):
    """The models of `live_site`, in its order, each asked what the first is."""
    return open_models([*BUNDLED, fresh_checkpoint], corpus=None, controls=None, device="cpu")


@pytest.fixture(scope="session")
def live_site(run_folder, live_models):
    """The bundled models and a newly trained one, with the runtime that npm really serves."""
    require(shutil.which("npm"), "Install Node.js.")
    site = run_folder / "live"
    with FileLock(run_folder / "live.lock"):
        if not (site / "index.html").exists():
            build(live_models[0], compare=live_models[1:], live=True, mp3=False, jobs=1, out=site)
    return site
