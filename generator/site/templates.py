"""The template folder, and the names under which its files are published."""

import json
from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined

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


class Asset(NamedTuple):
    path: str
    """Relative to the site's folder."""
    content: bytes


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


def script_asset(name: str, sources: Iterable[str]) -> Asset:
    """Files of `scripts/` joined into one classic script, as modules do not load from file://."""
    code = "\n".join(template_source(f"scripts/{source}.js") for source in sources)
    return hashed_asset(name, f'"use strict";\n\n{code}'.encode())


def data_asset(name: str, data: Any) -> Asset:
    """Data as a script, the one kind of file that a page opened from disk may read."""
    text = json.dumps(data, separators=(",", ":"), allow_nan=False)
    return hashed_asset(name, f"document.currentScript.payload = {text};\n".encode())


def render_page(name: str, **context: Any) -> bytes:
    # A title taken from a file name can hold bytes that are not valid UTF-8.
    return ENVIRONMENT.get_template(name).render(context).encode(errors="replace")
