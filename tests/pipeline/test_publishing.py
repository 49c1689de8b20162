"""The manual's `git push` steps, against a repository that refuses large files as GitHub does."""

import os
import re
import subprocess

from generator import build
from tests.running import ROOT

LIMIT = 20 * 1024  # in place of 100 MiB
HOOK = f"""#!/bin/sh
read old new ref
git rev-list --objects "$new" | cut -d' ' -f1 | git cat-file --batch-check='%(objectsize)' |
  awk '$1 > {LIMIT} {{ exit 1 }}'
"""


def publish(site, remote):
    manual = (ROOT / "docs/publishing.md").read_text(encoding="utf-8")
    steps = re.search(r"(?s)cd \.\./my-site\n(.*?)```", manual)[1]
    steps = re.sub(r"https://\S+", str(remote), steps.replace("+100M", f"+{LIMIT // 1024}k"))
    author = {
        f"GIT_{who}_{what}": "test" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")
    }
    environment = os.environ | author | {"GIT_CONFIG_GLOBAL": os.devnull}
    subprocess.run(["sh", "-ec", steps], cwd=site, env=environment, check=True)


def test_a_site_is_published_whole_before_and_after_its_table_outgrows_the_limit(
    tmp_path, monkeypatch
):
    site, remote = tmp_path / "site", tmp_path / "remote.git"
    subprocess.run(["git", "init", "--quiet", "--bare", remote], check=True)
    (remote / "hooks/pre-receive").write_text(HOOK)
    (remote / "hooks/pre-receive").chmod(0o755)
    # Only the table is scaled down with the limit, so the large scripts and sounds stay behind.
    subprocess.run(["git", "init", "--quiet", "--initial-branch", "gh-pages", site], check=True)
    (site / ".git/info/exclude").write_text("/assets/*.js\n*.css\n*.html\n")
    monkeypatch.setattr("generator.pipeline.site_files.GITHUB_FILE_BYTES", LIMIT)

    def pushed(path):
        return subprocess.check_output(["git", "-C", remote, "show", f"gh-pages:{path}"], text=True)

    for steps, is_split in ((2, False), (4, True)):
        build(out=site, steps=steps, compare=False, mp3=False, jobs=1)
        publish(site, remote)
        header, *rows = (site / "cells.csv").read_text().splitlines()
        links = re.findall(r'href="([^"]+\.csv)"', (site / "index.html").read_text("utf-8"))
        parts = [pushed(link).splitlines() for link in links]
        assert len(rows) == steps**4 and (links != ["cells.csv"]) == is_split
        assert {part[0] for part in parts} == {header}
        assert [row for part in parts for row in part[1:]] == rows
