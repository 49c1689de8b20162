"""A user's own model, as a `Network`. Each way in which it can break the contract gets one line."""

import inspect
import reprlib
import runpy
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from generator.analysis.grid import CONTROLS, Control, Tie
from generator.arguments import check
from generator.errors import LatentPadsError
from generator.models.torch_network import TorchNetwork
from generator.music.attributes import check_controls
from generator.music.bar import (
    HIGHEST,
    HOLD,
    LOWEST,
    METRES,
    REST,
    Floats,
    Ticks,
    tick_count,
)
from generator.music.metre import COMMON_TIME, Metre
from generator.words import listed

_ROWS_AT_ONCE = 2000
_MOST_DIMENSIONS = 16_384


def run_model_file(path: Path) -> Any:
    """Run a Python file, with its neighbours importable as a script's are, and take its `model`."""
    if (folder := str(path.resolve().parent)) not in sys.path:
        sys.path.insert(0, folder)
    with _users_code(f"Running {path.name}", str(path)):
        names = runpy.run_path(str(path))
    if "model" not in names:
        raise LatentPadsError(
            f"{path.name} must set `model` to an object with `encode` and `decode` methods."
        )
    return names["model"]


class OwnNetwork:
    def __init__(self, wrapped: Any, name: str) -> None:
        self.wrapped, self.name = wrapped, name
        if isinstance(wrapped, type):
            raise self._fault(f"give an instance, {wrapped.__name__}(), and not the class.")
        if isinstance(wrapped, TorchNetwork):
            raise self._fault("give the model itself, and not its `network`.")
        for method in ("encode", "decode"):
            if not callable(getattr(wrapped, method, None)):
                raise self._fault(
                    f"a model needs `encode` and `decode` methods, and this has no `{method}`."
                )
        self.metres = self._declared("metres", self._metres, [COMMON_TIME])
        self.pitches = self._declared("pitches", self._pitches, range(LOWEST, HIGHEST + 1))
        self.layout = self._declared("controls", self._layout, None)
        """Its own four controls, if it has any."""
        # For each metre, the latent size and the type of number that `encode` has given.
        self._latent_kinds: dict[Metre, tuple[int, np.dtype[Any]]] = {}

    def encode(self, bars: Ticks, metre: Metre, scales: Ticks) -> Floats:
        return np.concatenate([self._encode(rows, metre) for rows in _batches(bars)])

    def decode(self, latents: Floats, metre: Metre, scales: Ticks) -> Ticks:
        return np.concatenate([self._decode(rows, metre) for rows in _batches(latents)])

    def _encode(self, bars: Ticks, metre: Metre) -> Floats:
        latents = self._call("encode", bars.astype(np.int64), metre, "(n, d) floats")
        if latents.ndim != 2 or len(latents) != len(bars) or not latents.size:
            raise self._fault(
                f"encode must return shape ({len(bars)}, d) for {len(bars)} bars, "
                f"not {latents.shape}."
            )
        kind = latents.dtype if latents.dtype.kind == "f" else np.dtype(float)
        size, _ = self._latent_kinds.setdefault(metre, (latents.shape[1], kind))
        if latents.shape[1] != size or size > _MOST_DIMENSIONS:
            raise self._fault(
                f"encode must return the same number of dimensions each time, {_MOST_DIMENSIONS:,} "
                f"at most, not {latents.shape[1]:,}."
            )
        if not np.isfinite(latents).all():
            bad = latents[~np.isfinite(latents)][0]
            raise self._fault(f"encode must return finite numbers, not {_number(bad)}.")
        return latents.astype(float)

    def _decode(self, latents: Floats, metre: Metre) -> Ticks:
        shape = len(latents), tick_count(metre)
        _, kind = self._latent_kinds.get(metre, (0, latents.dtype))
        bars = self._call("decode", latents.astype(kind), metre, f"(n, {shape[1]}) ticks")
        if bars.shape != shape:
            raise self._fault(
                f"decode must return shape {shape} for {shape[0]} latents, not {bars.shape}."
            )
        if not (valid := np.isin(bars, range(REST, 128))).all():
            raise self._fault(
                f"decode must return ticks, each a MIDI pitch from 0 to 127, {HOLD} for a hold or "
                f"{REST} for a rest, not {_number(bars[~valid][0])}."
            )
        return _rests_spelled_out(bars.astype(np.int64))

    def _call(self, name: str, rows: NDArray[Any], metre: Metre, expected: str) -> NDArray[Any]:
        method = getattr(self.wrapped, name)
        options = {"metre": str(metre)} if _takes_metre(method) else {}
        file = getattr(getattr(method, "__code__", None), "co_filename", None)
        doing = f"{self.name}: {name}, given an array of shape {rows.shape} and type {rows.dtype},"
        with _users_code(doing, file, f" It must return {expected}."), _inference(self.wrapped):
            result = method(rows, **options)
        try:
            if isinstance(result, torch.Tensor):
                result = result.detach().cpu()
                result = result.float() if result.dtype == torch.bfloat16 else result
            # A tuple is most likely a mean and a log variance.
            array = np.asarray(None if isinstance(result, tuple) else result)
        except Exception:  # such as rows of different lengths
            array = np.asarray(None)
        if array.dtype.kind not in "biuf":
            raise self._fault(
                f"{name} must return one array of {expected}, not {type(result).__name__}."
            )
        return array

    def _declared(self, name: str, read: Callable[[Any], Any], default: Any) -> Any:
        with _users_code(f"{self.name}: reading `{name}`", None):
            value = getattr(self.wrapped, name, None)
        try:
            return default if value is None else read(value)
        except LatentPadsError as error:
            raise self._fault(f"`{name}` is wrong. {error}") from error

    def _metres(self, value: Any) -> list[Metre]:
        names = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
        metres = list(dict.fromkeys(Metre.parse(str(name)) for name in names))
        if not metres or not set(metres) <= set(METRES):
            raise LatentPadsError(f"Choose from {listed(map(str, METRES))}.")
        methods = self.wrapped.encode, self.wrapped.decode
        if len(metres) > 1 and not all(map(_takes_metre, methods)):
            raise LatentPadsError("With several, encode and decode need a `metre` argument.")
        return metres

    def _pitches(self, value: Any) -> range:
        if not (isinstance(value, range) and value.step == 1 and value.start >= 0) or not (
            value.start <= LOWEST and HIGHEST < value.stop <= 128
        ):
            raise LatentPadsError(
                f"It must be a range of MIDI pitches that includes {LOWEST} to {HIGHEST}, such as "
                f"range(36, 97), not {reprlib.repr(value)}."
            )
        return value

    def _layout(self, value: Any) -> tuple[Control, ...]:
        dimensions = check("It", value, Mapping[str, int])
        check_controls(list(dimensions))
        if len(set(dimensions.values())) != CONTROLS or min(dimensions.values()) < 0:
            raise LatentPadsError("Each attribute needs a dimension of its own, counted from 0.")
        return tuple(Control(name, Tie.ORDERED, k) for name, k in dimensions.items())

    def _fault(self, message: str) -> LatentPadsError:
        return LatentPadsError(f"{self.name}: {message}")


def _batches(rows: NDArray[Any]) -> list[NDArray[Any]]:
    return [rows[at : at + _ROWS_AT_ONCE] for at in range(0, len(rows), _ROWS_AT_ONCE)]


def _takes_metre(method: Callable[..., Any]) -> bool:
    try:
        return "metre" in inspect.signature(method).parameters
    except (TypeError, ValueError):  # compiled code has no signature
        return False


def _number(value: Any) -> str:
    return "NaN" if np.isnan(value) else f"{value:g}"


def _rests_spelled_out(bars: Ticks) -> Ticks:
    """Holding a silence sounds the same as more rest, which is the one spelling that bars have."""
    latest = np.maximum.accumulate(np.where(bars == HOLD, 0, np.arange(bars.shape[-1])), -1)
    return np.where(np.take_along_axis(bars, latest, -1) < 0, REST, bars)


@contextmanager
def _inference(wrapped: Any) -> Iterator[None]:
    """No gradients, and no dropout in its torch modules, which are then left as they were."""
    parts = [wrapped, *getattr(wrapped, "__dict__", {}).values()]
    modules = (part.modules() for part in parts if isinstance(part, torch.nn.Module))
    training = [module for each in modules for module in each if module.training]
    try:
        for module in training:
            module.training = False
        with torch.no_grad():
            yield
    finally:
        for module in training:
            module.training = True


@contextmanager
def _users_code(doing: str, file: str | None, advice: str = "") -> Iterator[None]:
    """What it prints goes to standard error, to keep a command's JSON clean."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except (Exception, SystemExit) as error:
        lines = [
            at.lineno for at in traceback.extract_tb(error.__traceback__) if at.filename == file
        ]
        where = f" at line {lines[-1]}" if lines else ""
        detail = " ".join(str(error).split())[:300].rstrip(".")
        raise LatentPadsError(
            f"{doing} raised {type(error).__name__}{where}{detail and ': '}{detail}.{advice}"
        ) from error
