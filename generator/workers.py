"""Worker processes that cannot outlive the command."""

import os
import signal
import threading
import time
import warnings
from collections.abc import Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from pickle import PicklingError
from typing import Any

from joblib import Parallel, cpu_count, parallel_config

from generator.errors import LatentPadsError


@contextmanager
def in_background(calls: Iterable[Any], jobs: int | None) -> Iterator[Iterator[Any]]:
    """Start `joblib.delayed` calls now, and give their results in order when they are wanted.

    Leaving early stops the workers. `jobs` defaults to the number of cores.
    """
    try:
        config = parallel_config("loky", initializer=follow_parent, initargs=(os.getpid(),))
        with config, _deaf_to_ctrl_c():
            results = Parallel(jobs or cpu_count(), return_as="generator", batch_size=1)(calls)
        try:
            yield results
        finally:
            with warnings.catch_warnings(action="ignore"):  # joblib warns of unused results
                results.close()
    except BrokenExecutor as error:
        raise LatentPadsError(
            "A worker process died, perhaps for lack of memory. Run the command again to carry on."
        ) from error
    except PicklingError as error:  # joblib shares large arrays through temporary files
        raise LatentPadsError("Could not write a temporary file. Is the disk full?") from error


@contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """Workers inherit this, so that one still starting up prints no traceback."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


def follow_parent(parent: int) -> None:
    """In a worker: leave Ctrl-C to the parent, and exit as soon as it is gone, however it went."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()
