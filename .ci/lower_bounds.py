"""Print each dependency at the lowest version that pyproject.toml allows, as pip's constraints."""

import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))
for dependency in project["project"]["dependencies"]:
    name, bounds = dependency.split(">=")
    print(f"{name}=={bounds.split(',')[0]}")
