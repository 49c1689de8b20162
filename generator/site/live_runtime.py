"""onnxruntime-web, which runs a live site's models: fetched once by npm, checked on each use."""

import gzip
import shutil
import subprocess
import tarfile
import zlib
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from generator.cache import cache_folder
from generator.errors import LatentPadsError
from generator.output.files import write_durably, writing_to

VERSION = "1.31.1"
PACKAGE = f"onnxruntime-web@{VERSION}"
# The two files of the package that a site needs, in the order of `Runtime`, with their SHA-256.
PINNED = {
    "ort.wasm.bundle.min.mjs": "51bd7168175767324ab0acfcfc4ca94a096a3826e3ebac9ccc4f195eb865f8dd",
    "ort-wasm-simd-threaded.wasm": "4b884c203b0fa48d057be3332c65513ff85aa3c5bddd6946acc0fab7ecda001d",  # noqa: E501
}
# Left to itself, npm tries for minutes before it admits that there is no network.
_PATIENCE = ("--fetch-retries=1", "--fetch-retry-mintimeout=1000", "--fetch-timeout=20000")


class Runtime(NamedTuple):
    """Each file is gzipped."""

    script: bytes
    wasm: bytes


def load_runtime() -> Runtime:
    folder = cache_folder(f"onnxruntime-web-{VERSION}")
    with suppress(OSError, EOFError, zlib.error):  # Absent or damaged: fetch it again.
        cached = {name: (folder / f"{name}.gz").read_bytes() for name in PINNED}
        if all(_is_pinned(name, gzip.decompress(each)) for name, each in cached.items()):
            return Runtime(*cached.values())

    files = {name: gzip.compress(content, 6, mtime=0) for name, content in _fetch().items()}
    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            write_durably(folder / f"{name}.gz", content)
    return Runtime(*files.values())


def _is_pinned(name: str, content: bytes) -> bool:
    return sha256(content).hexdigest() == PINNED[name]


def _fetch() -> dict[str, bytes]:
    npm = shutil.which("npm")
    if not npm:
        raise LatentPadsError(
            f"--live needs npm once, to fetch {PACKAGE}. Install Node.js, or build without --live."
        )
    with TemporaryDirectory() as folder:
        # `pack` downloads the one archive. It installs nothing, and runs none of its scripts.
        command = [npm, "pack", PACKAGE, "--ignore-scripts", "--prefer-offline", *_PATIENCE]
        result = subprocess.run(
            command, cwd=folder, capture_output=True, text=True, errors="replace", check=False
        )
        archive = next(Path(folder).glob("*.tgz"), None)
        if result.returncode or not archive:
            said = next((line for line in result.stderr.splitlines() if "warn" not in line), "")
            raise LatentPadsError(
                f"--live could not fetch {PACKAGE} ({said.strip() or 'npm failed'}). "
                "It needs the network this once."
            )
        files = _unpack(archive)
    if not all(_is_pinned(name, files.get(name, b"")) for name in PINNED):
        raise LatentPadsError(
            f"What npm fetched as {PACKAGE} does not match its pinned hash, and was not used. "
            "Check npm's registry setting."
        )
    return {name: files[name] for name in PINNED}


def _unpack(archive: Path) -> dict[str, bytes]:
    """As many of the pinned files as can be read."""
    files = {}
    with suppress(tarfile.TarError, EOFError, zlib.error), tarfile.open(archive) as package:
        for member in package:
            name = member.name.removeprefix("package/dist/")
            if name in PINNED and (file := package.extractfile(member)):
                files[name] = file.read()
    return files
