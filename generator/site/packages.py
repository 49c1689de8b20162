"""The packages that a live site carries: fetched once by npm or pip, and checked on each use.

Each is kept as a pack, the form in which a page receives it: a line of JSON that gives each
file's path and size, then the files one after another, all gzipped.
"""

import gzip
import json
import re
import shutil
import subprocess
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from hashlib import sha256
from importlib.util import find_spec
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, NamedTuple

from generator.errors import LatentPadsError
from generator.output.files import cache_folder, write_durably, writing_to

_UNUSED_IN_PYTHON = (
    r"\.zip/(_pyrepl|_pyio|_pydatetime|argparse|bdb|configparser|doctest|email|ftplib|http|imaplib"
    r"|importlib/metadata|mailbox|multiprocessing|optparse|pdb|pickletools|plistlib|poplib|pydoc"
    r"|smtplib|socketserver|sqlite3|tarfile|tomllib|unittest|urllib/request|wsgiref|xml/(dom|sax)"
    r"|xmlrpc|zoneinfo)\b"
)
_UNUSED_IN_WHEELS = (
    r"\.(pyi|pxd|a|yaml)$|/(RECORD|METADATA)$|_tests\.cpython|/(evaluation|recfunctions|mrecords)\."
    r"|/(tests|testing|f2py|fft|polynomial|include|_examples|_pyinstaller)/"
)


class Package(NamedTuple):
    client: Literal["npm", "pip"]
    name: str
    version: str
    sha256: str
    """The hash of its pack before gzipping."""
    wanted: str = ".*"
    """A regex for the paths to keep. A file inside a zip has a path like `a.zip/b.py`."""
    unused: str = _UNUSED_IN_WHEELS
    """A regex found in the paths to leave out, because the page never imports them."""

    def __str__(self) -> str:
        return f"{self.name} {self.version}"


PACKAGES = (
    Package(
        "npm",
        "onnxruntime-web",
        "1.31.1",
        "f7f55734ea344a4c1b72ff83ff53ba04f8f8dd19063e4915e93b88bf40179cf6",
        r"dist/(ort\.wasm\.bundle\.min\.mjs|ort-wasm-simd-threaded\.wasm)",
    ),
    Package(
        "npm",
        "abcjs",
        "6.7.2",
        "5bfe04741147892b32755544ef5cf4df40d78bf4ceef62281dd062f727e2336a",
        r"dist/abcjs-basic-min\.js|LICENSE\.md",
    ),
    Package(
        "npm",
        "pyodide",
        "314.0.8",
        "0a18206425b3f940a1e64df809ec0e6c69421c8a4cee36b8ae5fc2de72565d9c",
        r"pyodide(\.mjs|\.asm\.mjs|\.asm\.wasm|-lock\.json)|python_stdlib\.zip/.*",
        _UNUSED_IN_PYTHON,
    ),
    Package(
        "pip",
        "numpy",
        "2.6.0",
        "d0955dd14ca7c44bd15c7227620712e2babe3ae93aed1a3a9c7905a3a65a8a33",
    ),
    Package(
        "pip",
        "chardet",
        "7.8.0",
        "ec48d6edad0dce087d5301c32d882599552cdc30f488b7711a2f4320b057565f",
    ),
)
# pip's options for wheels that this Pyodide can load.
_PLATFORM = ("--platform=pyemscripten_2026_0_wasm32", "--python-version=3.14")


class Pack(NamedTuple):
    gzipped: bytes
    files: Mapping[str, bytes]


def pack(files: Mapping[str, bytes]) -> Pack:
    return Pack(gzip.compress(_joined(files), 6, mtime=0), files)


def load_packages() -> dict[str, Pack]:
    """The pack of each of `PACKAGES` by name, from the cache or else from its registry."""
    with ThreadPoolExecutor() as threads:
        packs = list(threads.map(_load, PACKAGES))
    return {each.name: packed for each, packed in zip(PACKAGES, packs, strict=True)}


def _load(package: Package) -> Pack:
    path = cache_folder("packages") / f"{package.name}-{package.sha256[:12]}.gz"
    with suppress(OSError, EOFError, zlib.error):  # Absent or damaged: fetch it again.
        gzipped = path.read_bytes()
        if sha256(joined := gzip.decompress(gzipped)).hexdigest() == package.sha256:
            return Pack(gzipped, _split(joined))

    files = _fetch(package)
    if (found := sha256(_joined(files)).hexdigest()) != package.sha256:
        raise LatentPadsError(
            f"What {package.client} fetched as {package} does not match its pinned hash, and was "
            f"not used (its hash is {found}). Check {package.client}'s registry setting."
        )
    packed = pack(files)
    with writing_to(path.parent):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_durably(path, packed.gzipped)
    return packed


def _joined(files: Mapping[str, bytes]) -> bytes:
    """A pack before gzipping. `_split` gives the files back."""
    paths = sorted(files)
    sizes = json.dumps([[path, len(files[path])] for path in paths])
    return b"".join([sizes.encode(), b"\n", *(files[path] for path in paths)])


def _split(joined: bytes) -> dict[str, bytes]:
    stream = BytesIO(joined)
    return {path: stream.read(size) for path, size in json.loads(stream.readline())}


def _fetch(package: Package) -> dict[str, bytes]:
    """Download a package, and return its wanted files by path. A damaged archive gives fewer."""
    with TemporaryDirectory() as folder:
        result = subprocess.run(
            _download_command(package), cwd=folder, capture_output=True, text=True, errors="replace"
        )
        archive = next(Path(folder).iterdir(), None)
        if result.returncode or not archive:
            errors = (line for line in result.stderr.splitlines() if "error" in line[:9].lower())
            raise LatentPadsError(
                f"--live could not fetch {package} ({next(errors, f'{package.client} failed')}). "
                "It needs the network this once."
            )
        content = archive.read_bytes()
    files = {}
    with suppress(tarfile.TarError, zipfile.BadZipFile, EOFError, zlib.error):
        for path, file in _untar(content) if package.client == "npm" else _unzip(content):
            if re.fullmatch(package.wanted, path) and not re.search(package.unused, path):
                files[path] = file
    return files


def _download_command(package: Package) -> list[str]:
    """The npm or pip command that downloads the archive, and neither installs nor runs it.

    Retries are limited, since with no network both clients would otherwise try for minutes.
    """
    if package.client == "npm":
        if not (npm := shutil.which("npm")):
            raise LatentPadsError(
                f"--live needs npm once, to fetch {package}. "
                "Install Node.js, or build without --live."
            )
        retries = ("--fetch-retries=1", "--fetch-retry-mintimeout=1000", "--fetch-timeout=20000")
        name = f"{package.name}@{package.version}"
        return [npm, "pack", name, "--ignore-scripts", "--prefer-offline", *retries]
    if not find_spec("pip"):
        raise LatentPadsError(
            f"--live needs pip once, to fetch {package}. Run `{sys.executable} -m ensurepip`."
        )
    name, only = f"{package.name}=={package.version}", ("--no-deps", "--only-binary=:all:")
    return [sys.executable, "-m", "pip", "download", name, *only, *_PLATFORM, "--retries=1"]


def _untar(archive: bytes) -> Iterator[tuple[str, bytes]]:
    """The path and content of each file in an npm archive, and in any zip file inside it."""
    with tarfile.open(fileobj=BytesIO(archive)) as members:
        for member in members:
            if file := members.extractfile(member):
                path, content = member.name.removeprefix("package/"), file.read()
                if path.endswith(".zip"):
                    yield from _unzip(content, f"{path}/")
                else:
                    yield path, content


def _unzip(archive: bytes, folder: str = "") -> Iterator[tuple[str, bytes]]:
    with zipfile.ZipFile(BytesIO(archive)) as members:
        for member in members.infolist():
            if not member.is_dir():
                yield folder + member.filename, members.read(member)
