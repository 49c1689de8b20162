"""Fetching a live site's packages, with a stand-in for npm except where a test says otherwise."""

import gzip
import io
import re
import shutil
import socket
import sys
import tarfile
import zipfile
from hashlib import sha256

import pytest

from generator.errors import LatentPadsError
from generator.site import packages
from generator.site.live import own_python
from generator.site.packages import PACKAGES, Package, load_packages
from tests.browser import require

PACK = b'[["a.js", 3], ["lib.zip/used.py", 2]]\none12'
SAMPLE = Package("npm", "sample", "1.2", sha256(PACK).hexdigest(), r"a\.js|lib\.zip/.*", "spare")


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, file in files.items():
            archive.writestr(name, file)
    return content.getvalue()


FILES = {"a.js": b"one", "b.js": b"two", "lib.zip": zipped({"used.py": "12", "spare.py": "3"})}


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LATENT_PADS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(packages, "PACKAGES", [SAMPLE])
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
                member = tarfile.TarInfo(f"package/{name}")
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))

    @property
    def calls(self):
        return self.log.read_text().splitlines()


@pytest.fixture
def npm(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    npm = Npm(tmp_path)
    npm.serves(FILES)
    return npm


def test_a_package_is_fetched_once_and_trimmed_and_then_needs_no_npm(npm, monkeypatch):
    first = load_packages()
    monkeypatch.setenv("PATH", "")
    assert load_packages() == first
    assert gzip.decompress(first["sample"].gzipped) == PACK
    assert first["sample"].files == {"a.js": b"one", "lib.zip/used.py": b"12"}
    (call,) = npm.calls
    assert call.startswith("pack sample@1.2 --ignore-scripts")


@pytest.mark.parametrize(
    "damage", [b"", b"junk", gzip.compress(b"other", mtime=0), gzip.compress(b"cut", mtime=0)[:-9]]
)
def test_a_damaged_cache_is_fetched_again(npm, cache, damage):
    first = load_packages()
    next(cache.rglob("*.gz")).write_bytes(damage)
    assert load_packages() == first
    assert len(npm.calls) == 2


@pytest.mark.parametrize("files", [FILES | {"a.js": b"two"}, FILES | {"lib.zip": b"?"}, {}, None])
def test_a_package_that_is_not_the_pinned_one_is_refused(npm, cache, files):
    if files is None:
        npm.archive.write_text("<html>Sign in to this network</html>")
    else:
        npm.serves(files)
    with pytest.raises(LatentPadsError, match="does not match its pinned hash"):
        load_packages()
    assert not list(cache.rglob("*.gz"))


def test_with_no_npm_one_line_says_what_to_install(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(LatentPadsError, match=r"^--live needs npm once.*Install Node\.js.*$"):
        load_packages()


@pytest.mark.parametrize(("client", "said"), [("npm", "ECONNREFUSED"), ("pip", "sample==1.2")])
def test_with_no_network_the_real_client_fails_in_one_line(client, said, tmp_path, monkeypatch):
    require(shutil.which("npm"), "Install Node.js.")
    monkeypatch.setattr(packages, "PACKAGES", [SAMPLE._replace(client=client)])
    with socket.socket() as deaf:  # holds a port, and refuses every connection to it
        deaf.bind(("127.0.0.1", 0))
        registry = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        for name in ("npm_config_registry", "PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL"):
            monkeypatch.setenv(name, registry)
        for name in ("npm_config_noproxy", "no_proxy"):
            monkeypatch.setenv(name, "127.0.0.1")
        monkeypatch.setenv("npm_config_cache", str(tmp_path / "npm"))
        with pytest.raises(LatentPadsError, match=rf"^.*{said}.*needs the network this once.$"):
            load_packages()


def test_a_site_carries_all_that_its_python_imports():
    own, carried = own_python(), {package.name: package for package in PACKAGES}
    modules = {path.removesuffix(".py").removesuffix("/__init__"): path for path in own}
    by_name = [each for each in modules if re.search("/(reader|writer|replacer)$", each)]
    wanted = ["generator/site/studio", *by_name]
    for module in wanted:
        if module.startswith("generator"):
            found = re.findall(r"^(?:from|import) ([\w.]+)", own[modules[module]].decode(), re.M)
            wanted += {name.replace(".", "/") for name in found} - set(wanted)
        elif (top := module.partition("/")[0]) not in carried:
            assert top in sys.stdlib_module_names
            assert not re.search(carried["pyodide"].unused, f"python_stdlib.zip/{module}")
    assert {"numpy", "chardet", "zipfile"} < set(wanted)
