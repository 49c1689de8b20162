"""A user's own model, as a `Network`. Each breach of docs/own-model.md is a one-line error."""

import inspect
import reprlib
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from generator.analysis.grid import CONTROLS, Control, Tie
from generator.arguments import check
from generator.errors import LatentPadsError
from generator.models.sources import run_file
from generator.models.torch_network import TorchNetwork
from generator.music.attributes import find_attributes, measure
from generator.music.bar import (
    DEFAULT_PITCHES,
    HIGHEST,
    HOLD,
    LOWEST,
    METRES,
    REST,
    Floats,
    Ticks,
)
from generator.music.context import WHOLE_CONTEXT, Requests
from generator.music.metre import COMMON_TIME, Metre, MetreOrSpan, metre_and_bars
from generator.music.rows import StepContext
from generator.music.shape import (
    BarsAtATime,
    Shape,
    StepsInQuarter,
    from_steps,
    step_ticks,
    steps_fit,
    to_steps,
)
from generator.words import listed

_ROWS_AT_ONCE = 2000
_MOST_DIMENSIONS = 16_384


def run_model_file(path: Path) -> Any:
    """The `model` that a Python file sets."""
    with _users_code(f"Running {path.name}", str(path)):
        names = run_file(path)
    if "model" not in names:
        raise LatentPadsError(
            f"{path.name} must set `model` to an object with `encode` and `decode` methods."
        )
    return names["model"]


class OwnNetwork:
    """Wraps a user's object: converts bars to its steps, and checks all that it returns."""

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
        self._parameter_names = {
            name: _parameters_of(getattr(wrapped, name)) for name in ("encode", "decode")
        }
        reads_context = any("context" in each for each in self._parameter_names.values())
        self.reads = WHOLE_CONTEXT if reads_context else frozenset[str]()
        metres = self._declared("metres", self._read_metres, (COMMON_TIME,))
        self.shape = Shape(
            metres,
            self._declared("pitches", self._read_pitches, DEFAULT_PITCHES),
            self._declared("bars", lambda value: check("It", value, BarsAtATime), 1),
            self._declared("steps", lambda value: _read_steps(value, metres), None),
        )
        self.conditions: tuple[str, ...] = self._declared("conditions", self._read_conditions, ())
        """Their values are a latent's last columns here, but a separate argument for the user."""
        self.layout = self._layout(self._declared("controls", self._read_controls, {}))
        """The controls that the model declares: four at most."""
        # For each metre, the latent size and the type of number that `encode` has given.
        self._latent_kinds: dict[MetreOrSpan, tuple[int, np.dtype[Any]]] = {}

    def encode(self, requests: Requests) -> Floats:
        return np.concatenate([self._encode(requests.take(rows)) for rows in _batches(requests)])

    def decode(self, latents: Floats, requests: Requests) -> Ticks:
        batches = _batches(requests)
        return np.concatenate([self._decode(latents[at], requests.take(at)) for at in batches])

    def _encode(self, requests: Requests) -> Floats:
        metre, steps = requests.metre, self.shape.steps
        bars = to_steps(requests.ticks.astype(np.int64), metre, steps)
        conditions = measure(from_steps(bars, metre, steps), self.conditions, metre)
        latents = self._call("encode", bars, requests, conditions, "(n, d) floats")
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
        return np.hstack([latents, conditions], dtype=float)

    def _decode(self, latents: Floats, requests: Requests) -> Ticks:
        metre, steps = requests.metre, self.shape.steps
        shape = len(latents), len(step_ticks(metre, steps))
        _, kind = self._latent_kinds.get(metre, (0, latents.dtype))
        latents, conditions = np.hsplit(latents, [latents.shape[1] - len(self.conditions)])
        expected = f"(n, {shape[1]}) {'steps' if steps else 'ticks'}"
        bars = self._call("decode", latents.astype(kind), requests, conditions, expected)
        if bars.shape != shape:
            raise self._fault(
                f"decode must return shape {shape} for {shape[0]} latents, not {bars.shape}."
            )
        if not (valid := np.isin(bars, range(REST, 128))).all():
            raise self._fault(
                f"decode must return ticks, each a MIDI pitch from 0 to 127, {HOLD} for a hold or "
                f"{REST} for a rest, not {_number(bars[~valid][0])}."
            )
        return from_steps(bars.astype(np.int64), metre, steps)

    def _call(
        self, name: str, rows: NDArray[Any], requests: Requests, conditions: Floats, expected: str
    ) -> NDArray[Any]:
        """The result of the user's `encode` or `decode` on `rows`, as an array of numbers.

        It is given only the keywords in its signature. `expected` describes the result, for errors.
        """
        method, floats = getattr(self.wrapped, name), rows.dtype if name == "decode" else np.float32
        offered: dict[str, Callable[[], object]] = {
            "metre": lambda: str(metre_and_bars(requests.metre)[0]),
            "conditions": lambda: conditions.astype(floats),
            "context": lambda: StepContext.of(requests, self.shape.steps),
        }
        options = {
            key: give() for key, give in offered.items() if key in self._parameter_names[name]
        }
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
        """An optional attribute of the user's object as checked by `read`, or else `default`."""
        with _users_code(f"{self.name}: reading `{name}`", None):
            value = getattr(self.wrapped, name, None)
        try:
            return default if value is None else read(value)
        except LatentPadsError as error:
            raise self._fault(f"`{name}` is wrong. {error}") from error

    def _read_metres(self, value: Any) -> tuple[MetreOrSpan, ...]:
        names = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
        metres = tuple(dict.fromkeys(Metre.parse(str(name)) for name in names))
        if not metres or not set(metres) <= set(METRES):
            raise LatentPadsError(f"Choose from {listed(map(str, METRES))}.")
        if len(metres) > 1 and not all("metre" in each for each in self._parameter_names.values()):
            raise LatentPadsError("With several, encode and decode need a `metre` argument.")
        return metres

    def _read_pitches(self, value: Any) -> range:
        if not (isinstance(value, range) and value.step == 1 and value.start >= 0) or not (
            value.start <= LOWEST and HIGHEST < value.stop <= 128
        ):
            raise LatentPadsError(
                f"It must be a range of MIDI pitches that includes {LOWEST} to {HIGHEST}, such as "
                f"range(36, 97), not {reprlib.repr(value)}."
            )
        return value

    def _read_conditions(self, value: Any) -> tuple[str, ...]:
        names = check("It", [value] if isinstance(value, str) else value, Sequence[str])
        if names and "conditions" not in self._parameter_names["decode"]:
            raise LatentPadsError("To be told them, decode needs a `conditions` argument.")
        return tuple(each.name for each in find_attributes(names))

    def _read_controls(self, value: Any) -> Mapping[str, int]:
        dimensions = check("It", value, Mapping[str, int])
        find_attributes(list(dimensions))
        if len({k for k in dimensions.values() if k >= 0}) != len(dimensions):
            raise LatentPadsError("Each attribute needs a dimension of its own, counted from 0.")
        return dimensions

    def _layout(self, dimensions: Mapping[str, int]) -> tuple[Control, ...]:
        """A control for each declared dimension, and then for each condition."""
        names = [*dimensions, *self.conditions]
        if len(set(names)) != len(names) or len(names) > CONTROLS:
            raise self._fault(
                "`controls` and `conditions` may name four different attributes in all, not "
                f"{listed(names)}."
            )
        conditions = enumerate(self.conditions, -len(self.conditions))
        return (
            *(Control(name, Tie.ORDERED, k) for name, k in dimensions.items()),
            *(Control(name, Tie.TOLD, k) for k, name in conditions),
        )

    def _fault(self, message: str) -> LatentPadsError:
        return LatentPadsError(f"{self.name}: {message}")


def _read_steps(value: Any, metres: Sequence[MetreOrSpan]) -> int:
    steps = check("It", value, StepsInQuarter)
    if uneven := [str(metre) for metre in metres if not steps_fit(steps, metre)]:
        raise LatentPadsError(f"{steps} steps to a quarter note do not fit {listed(uneven, 'or')}.")
    return steps


def _batches(requests: Requests) -> list[slice]:
    return [slice(at, at + _ROWS_AT_ONCE) for at in range(0, len(requests.ticks), _ROWS_AT_ONCE)]


def _parameters_of(method: Callable[..., Any]) -> set[str]:
    try:
        return set(inspect.signature(method).parameters)
    except (TypeError, ValueError):  # compiled code has no signature
        return set()


def _number(value: Any) -> str:
    return "NaN" if np.isnan(value) else f"{value:g}"


@contextmanager
def _inference(wrapped: Any) -> Iterator[None]:
    """Turn off gradients, and put the object's torch modules in evaluation mode for a while."""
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
    """Run a user's code, turning an exception into one line that gives its line in `file`.

    What it prints goes to standard error, to keep a command's JSON clean.
    """
    try:
        with redirect_stdout(sys.stderr):
            yield
    except (Exception, SystemExit) as error:
        lines = [
            at.lineno for at in traceback.extract_tb(error.__traceback__) if at.filename == file
        ]
        where = f" at line {lines[-1]}" if lines else ""
        detail = " ".join(str(error).split())[:300].rstrip(".")
        raised = f"{type(error).__name__}{where}"
        if detail:
            raised += f": {detail}"
        raise LatentPadsError(f"{doing} raised {raised}.{advice}") from error
