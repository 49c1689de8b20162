"""Running calls in worker processes, which never outlive the command."""

import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future
from contextlib import contextmanager, suppress
from multiprocessing import TimeoutError as TooSlow
from multiprocessing import parent_process
from typing import Any, TypeVar

from joblib import Parallel, cpu_count, delayed, parallel_config
from joblib.parallel import LokyBackend

from generator.errors import LatentPadsError

Item = TypeVar("Item")
Result = TypeVar("Result")

# Ctrl-C, and the terminal closing, for which Windows has no signal.
TERMINAL_SIGNALS = [signal.Signals[name] for name in ("SIGINT", "SIGHUP") if hasattr(signal, name)]


@contextmanager
def in_background(calls: Iterable[Any], jobs: int | None) -> Iterator[Iterator[Any]]:
    """Start `joblib.delayed` calls now, and give an iterator over their results, in order.

    Leaving the block early stops the workers. `jobs` defaults to the number of cores.
    """
    try:
        with _pool(calls, n_jobs=jobs or cpu_count(), return_as="generator") as results:
            yield results
    except BrokenExecutor as error:
        raise LatentPadsError(
            "A worker process died, perhaps for lack of memory. Run the command again to carry on."
        ) from error


def map_isolated(
    function: Callable[[Item], Result], items: Sequence[Item], *, jobs: int | None, seconds: float
) -> Iterator[tuple[int, Result | None]]:
    """Yield each item's index and `function(item)`, as the calls finish. The result is None for a
    call that crashes its process or runs for longer than `seconds`, and the others carry on."""
    jobs = jobs or cpu_count()
    waiting = dict(enumerate(items))

    def attempt(indexes: list[int]) -> Iterator[tuple[int, Result]]:
        calls = [delayed(_with_index)(index, function, waiting[index]) for index in indexes]
        # With `n_jobs=1`, joblib would run the calls in this process.
        options = {"n_jobs": max(jobs, 2), "pre_dispatch": jobs, "timeout": seconds}
        with (
            suppress(BrokenExecutor, TooSlow),
            _pool(calls, return_as="generator_unordered", **options) as results,
        ):
            for index, result in results:
                del waiting[index]
                yield index, result

    while waiting:
        yield from attempt(list(waiting))
        # A crash loses every running call, so each of those is tried alone to find the cause.
        for suspect in list(waiting)[:jobs]:
            yield from attempt([suspect])
            if suspect in waiting:
                del waiting[suspect]
                yield suspect, None


def _with_index(index: int, function: Callable[[Item], Result], item: Item) -> tuple[int, Result]:
    return index, function(item)


class _QuietlyAbortingBackend(LokyBackend):  # type: ignore[misc]
    """joblib's usual backend, but it lets the latest call reach a worker before it kills them all.
    Otherwise joblib's own thread prints a `KeyError` traceback when a pool is left at once."""

    _latest: Future[Any] | None = None

    def submit(self, func: Any, callback: Any = None) -> Future[Any]:
        self._latest = future = super().submit(func, callback)
        return future

    def abort_everything(self, ensure_ready: bool = True) -> None:
        while self._latest and not (self._latest.running() or self._latest.done()):
            time.sleep(0.001)
        super().abort_everything(ensure_ready)


@contextmanager
def _pool(calls: Iterable[Any], **options: Any) -> Iterator[Iterator[Any]]:
    """Start the calls with `joblib.Parallel`'s `options`, and give the generator of results."""
    backend = _QuietlyAbortingBackend(initializer=_exit_with_parent, initargs=(os.getpid(),))
    with parallel_config(backend), _ignoring_terminal_signals():
        # `max_nbytes=None` keeps large arrays out of shared memory, which a kill would leave full.
        results = Parallel(batch_size=1, max_nbytes=None, **options)(calls)
    try:
        yield results
    finally:
        with warnings.catch_warnings(action="ignore"):  # joblib warns of unused results
            results.close()


@contextmanager
def _ignoring_terminal_signals() -> Iterator[None]:
    """Processes started in this block ignore them too. A worker that is still starting then prints
    no traceback, and joblib's resource tracker survives to remove the pool's semaphores."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    numbers = TERMINAL_SIGNALS if in_main_thread else []
    handlers = {number: signal.signal(number, signal.SIG_IGN) for number in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def _exit_with_parent(parent_pid: int) -> None:
    """Make this worker ignore the terminal's signals, and exit as soon as its parent has gone."""

    def watch() -> None:
        # On Windows an orphan keeps its parent's process ID, so wait on the parent's handle.
        if os.name == "nt" and (process := parent_process()):
            process.join()
        else:
            while os.getppid() == parent_pid:
                time.sleep(0.1)
        os._exit(1)

    for number in TERMINAL_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
