import pytest

from generator.formats.reader import read_tune


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("LATENT_PADS_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture
def read(tmp_path):
    """Save text or bytes as a file, and read it."""

    def save_and_read(contents, name="tune", **options):
        path = tmp_path / name
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return read_tune(path, **options)

    return save_and_read
