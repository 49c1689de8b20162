import signal
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock
from hypothesis import settings

from tests.running import run

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


SLOW = tuple(Path(__file__).with_name("slow.txt").read_text(encoding="utf-8").splitlines())
LONG_FILES = "tests/analysis/test_bundled_model.py", "tests/browsers/test_studio.py"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.nodeid.startswith(SLOW):
            item.add_marker("slow")
    # Long files go first, so that no worker is left alone with one at the end.
    items.sort(key=lambda item: not item.nodeid.startswith(LONG_FILES))


@pytest.fixture(scope="session")
def run_folder(tmp_path_factory, worker_id):
    """A temporary folder that all the workers of one test run share."""
    own = tmp_path_factory.getbasetemp()
    return own if worker_id == "master" else own.parent


@pytest.fixture(scope="session", autouse=True)
def session_cache(run_folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LATENT_PADS_CACHE", str(run_folder / "cache"))
        yield


@pytest.fixture(scope="session")
def built_site(run_folder):
    """The README's command, run once in an empty folder. Tests must leave the site as it is."""
    folder = run_folder / "default"
    with FileLock(run_folder / "default.lock"):
        if not (folder / "build" / "index.html").exists():
            folder.mkdir(exist_ok=True)
            result = run("build", "--checkpoint", "lsr.pt", cwd=folder)
            assert result.returncode == 0, result.stderr
            assert str(folder / "build" / "index.html") in result.stdout
    return folder / "build"


@pytest.fixture(scope="session")
def model():
    from generator import load_checkpoint

    return load_checkpoint("lsr.pt", device="cpu")


@pytest.fixture(scope="session")
def small_corpus(tmp_path_factory):
    """A folder of 30 random tunes, with names that must never leak."""
    folder, random = tmp_path_factory.mktemp("secret-folder"), np.random.default_rng(0)
    beats = ["{}2", "{}{}", "{}>{}", "(3{}{}{}", "{}/{}/{}", "z{}"]
    for number in range(30):
        notes = random.choice(list("DEFGABcde"), (8, 4, 3))
        body = "|".join(
            " ".join(random.choice(beats).format(*beat) for beat in bar) for bar in notes
        )
        text = f"X:1\nT:Secret title {number}\nM:4/4\nL:1/8\nK:D\n{body}|]\n"
        (folder / f"secret-{number}.abc").write_text(text)
    return folder
