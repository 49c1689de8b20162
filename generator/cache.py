"""Where results are kept between runs. Deleting any of it is safe."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder(name: str) -> Path:
    """A folder, perhaps not yet made, in `LATENT_PADS_CACHE` or else in the user's cache."""
    chosen = os.environ.get("LATENT_PADS_CACHE")
    root = os.path.expanduser(chosen) if chosen else user_cache_path("latent-pads")  # noqa: PTH111
    return Path(root, name).absolute()
