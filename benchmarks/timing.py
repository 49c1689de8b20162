"""Timing a command as its user would."""

import subprocess
import sys
import time
from contextlib import suppress
from typing import NamedTuple

import psutil


class Timed(NamedTuple):
    seconds: float
    peak_bytes: int
    """The most that the process and its children held at once. Shared pages count in each."""
    output: str


def time_command(*arguments: object, check: bool = True) -> Timed:
    command = [sys.executable, "-m", "generator", *map(str, arguments)]
    started, peak = time.perf_counter(), 0
    with psutil.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        while True:
            try:
                output, errors = process.communicate(timeout=0.25)
                break
            except subprocess.TimeoutExpired:
                with suppress(psutil.Error):
                    family = [process, *process.children(recursive=True)]
                    peak = max(peak, sum(each.memory_info().rss for each in family))
    if check and process.returncode:
        raise RuntimeError(errors)
    return Timed(time.perf_counter() - started, peak, output)
