"""Fetching onnxruntime-web, with a stand-in for npm except where a test says otherwise."""

import gzip
import io
import socket
import tarfile
from hashlib import sha256

import pytest

from generator.errors import LatentPadsError
from generator.site import live_runtime
from generator.site.live_runtime import load_runtime
from tests.browser import require

FILES = {name: name.encode() * 3 for name in live_runtime.PINNED}


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LATENT_PADS_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


class Npm:
    def __init__(self, folder):
        self.archive, self.log = folder / "package.tgz", folder / "calls"
        self.log.touch()
        program = folder / "npm"
        program.write_text(f'#!/bin/sh\necho "$*" >> {self.log}\n/bin/cp {self.archive} .\n')
        program.chmod(0o755)

    def serves(self, files):
        with tarfile.open(self.archive, "w:gz") as archive:
            for name, content in files.items():
                member = tarfile.TarInfo(f"package/dist/{name}")
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))

    @property
    def calls(self):
        return self.log.read_text().splitlines()


@pytest.fixture
def npm(tmp_path, monkeypatch):
    pinned = {name: sha256(content).hexdigest() for name, content in FILES.items()}
    monkeypatch.setattr(live_runtime, "PINNED", pinned)
    monkeypatch.setenv("PATH", str(tmp_path))
    npm = Npm(tmp_path)
    npm.serves(FILES)
    return npm


def test_the_runtime_is_fetched_once_and_then_needs_no_npm(npm, monkeypatch):
    first = load_runtime()
    monkeypatch.setenv("PATH", "")
    assert load_runtime() == first
    assert list(map(gzip.decompress, first)) == list(FILES.values())
    (call,) = npm.calls
    assert call.startswith("pack onnxruntime-web@1.31.1 --ignore-scripts")


@pytest.mark.parametrize(
    "damage", [b"", b"junk", gzip.compress(b"other"), gzip.compress(b"cut")[:-9]]
)
def test_a_damaged_cache_is_fetched_again(npm, cache, damage):
    first = load_runtime()
    next(cache.rglob("*.wasm.gz")).write_bytes(damage)
    assert load_runtime() == first
    assert len(npm.calls) == 2


@pytest.mark.parametrize("files", [dict.fromkeys(FILES, b"other"), {}, None])
def test_a_package_that_is_not_the_pinned_one_is_refused(npm, cache, files):
    if files is None:
        npm.archive.write_text("<html>Sign in to this network</html>")
    else:
        npm.serves(files)
    with pytest.raises(LatentPadsError, match="does not match its pinned hash"):
        load_runtime()
    assert not list(cache.rglob("*.gz"))


def test_with_no_npm_one_line_says_what_to_install(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(LatentPadsError, match=r"^--live needs npm once.*Install Node\.js.*$"):
        load_runtime()


def test_with_no_network_the_real_npm_fails_in_one_line(tmp_path, monkeypatch):
    require(live_runtime.shutil.which("npm"), "Install Node.js.")
    with socket.socket() as deaf:  # holds a port, and refuses every connection to it
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("npm_config_registry", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        monkeypatch.setenv("npm_config_noproxy", "127.0.0.1")
        monkeypatch.setenv("npm_config_cache", str(tmp_path / "npm"))
        with pytest.raises(
            LatentPadsError, match=r"^.*ECONNREFUSED.*needs the network this once.$"
        ):
            load_runtime()
