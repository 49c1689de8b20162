"""Rendering the files of `site_template/`, and naming a site's assets by their content."""

import json
import re
from collections.abc import Mapping, Sequence
from hashlib import sha256
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from rjsmin import jsmin

_PACKAGE = Path(__file__).parents[1]

# A wheel carries the folder inside the package; a checkout has it alongside.
LOADER = FileSystemLoader([_PACKAGE / "site_template", _PACKAGE.parent / "site_template"])
ENVIRONMENT = Environment(
    loader=LOADER,
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)

_IMPORT = re.compile(r'\b(?:from|import\(?)"#([\w/.-]+)"')


class Asset(NamedTuple):
    path: str
    """Relative to the site's folder."""
    content: bytes


class Assets(dict[str, bytes]):
    """The contents of the files to publish, by path."""

    def add(self, asset: Asset) -> str:
        """Add a file, and return its path."""
        self[asset.path] = asset.content
        return asset.path


class PageExtension(NamedTuple):
    """What a live site adds to the page."""

    data: Any
    """Plain JSON values, which the scripts find at `site.live`."""
    script: str
    """The module under `scripts/` that starts the page."""
    styles: Sequence[str]
    """Names under `styles/`."""
    files: Mapping[str, bytes]
    """Published as they are, by path relative to the site's folder."""
    markup: str | None = None
    """A template to include under the input's roll."""


def hashed_asset(name: str, content: bytes) -> Asset:
    """Name a file after its content, so that a visitor's cached copy is never stale."""
    plain = PurePosixPath(name)
    return Asset(f"assets/{plain.stem}.{sha256(content).hexdigest()[:12]}{plain.suffix}", content)


def template_source(name: str) -> str:
    """The text of a file in the template folder, not rendered."""
    return LOADER.get_source(ENVIRONMENT, name)[0]


def template_asset(name: str) -> Asset:
    """A file in the template folder, such as `base.css`, to be published as it is."""
    return hashed_asset(name, template_source(name).encode())


def script_asset(entry: str) -> Asset:
    """A module of `scripts/` and all that it imports, as one classic script.

    A page on disk may not load a module from a file, but it may from an import map of data URLs.
    """
    sources: dict[str, str] = {}
    wanted = [entry]
    while wanted:
        name = wanted.pop()
        if f"#{name}" not in sources:
            sources[f"#{name}"] = jsmin(template_source(f"scripts/{name}"))
            wanted += _IMPORT.findall(sources[f"#{name}"])
    loader = template_source("loader.js").rstrip().removesuffix(";")
    code = f"({loader})(...{json.dumps([sources, f'#{entry}'], sort_keys=True)});\n"
    return hashed_asset(PurePosixPath(entry).name, code.encode())


def data_asset(name: str, data: Any) -> Asset:
    """Data as a script, the one kind of file that a page opened from disk may read."""
    text = json.dumps(data, separators=(",", ":"), allow_nan=False)
    return hashed_asset(name, f"document.currentScript.payload = {text};\n".encode())


def render_page(name: str, **context: Any) -> bytes:
    # A title taken from a file name can hold bytes that are not valid UTF-8.
    return ENVIRONMENT.get_template(name).render(context).encode(errors="replace")
