"""Running the page's modules in Node, which is far cheaper than a browser."""

import json
import os
import shutil
import subprocess
from pathlib import Path

from tests.browser import require

_VISIT = """
import * as Pieces from "#audio/piece.js";
import * as Linking from "#grids/linking.js";
import {{ recorded }} from "#views/downloads.js";
import {{ visit }} from "./visitor.js";
const tab = await visit({fragment}, {site});
const {{ now, book }} = tab;
console.log(JSON.stringify({expression}));
"""


def node(*arguments, **environment):
    result = subprocess.run(
        [require(shutil.which("node"), "Install Node.js."), *arguments],
        cwd=Path(__file__).parent / "logic",
        env=os.environ | environment,
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def evaluate(site, expression, fragment=""):
    """An expression's value, once a visitor has opened a site."""
    names = {"site": json.dumps(str(site)), "fragment": json.dumps(fragment)}
    return json.loads(
        node("--input-type=module", "-e", _VISIT.format(expression=expression, **names))
    )


def midi_file(site, fragment=""):
    """The MIDI file of the tune that the page would download."""
    saved = "recorded({backing: () => book.backing()}, now, Pieces.played(now.tune), 'mid')"
    return bytes(evaluate(site, f"[...await {saved}]", fragment))
