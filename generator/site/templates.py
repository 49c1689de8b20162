"""The template folder, and the names under which its files are published."""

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


def render_page(name: str, **context: Any) -> bytes:
    # A title taken from a file name can hold bytes that are not valid UTF-8.
    return ENVIRONMENT.get_template(name).render(context).encode(errors="replace")
