"""The one place where arguments are checked, for Python and the command line alike.

`@checked` holds a public function's arguments to its type hints. It accepts what plainly means the
same, such as NumPy's numbers or any iterable for a sequence, and expands `~` in a path. The aliases
below add limits.

pydantic would do part of this, but its core is compiled, and the page runs `music/` with NumPy as
its only compiled package. It would also double the time of `--help` or of a bad option.
"""

import functools
import inspect
import math
import os
import reprlib
import sys
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from difflib import get_close_matches
from numbers import Real
from pathlib import Path
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    ForwardRef,
    Literal,
    NamedTuple,
    ParamSpec,
    TypeVar,
    Union,
    Unpack,
    cast,
    get_args,
    get_origin,
)

from generator.errors import BadArgument, LatentPadsError
from generator.words import listed, printable

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


class Between(NamedTuple):
    """A number's limits, both allowed: `Annotated[int, Between(1, 10)]`."""

    least: float
    most: float = math.inf

    def __str__(self) -> str:
        if self.most == math.inf:
            return f"from {self.least:,} up"
        return f"from {self.least:,} to {self.most:,}"


Count = Annotated[int, Between(1)]
BarCount = Count | Literal["all"]
Steps = Annotated[int, Between(2, 24)]
TrainingSteps = Annotated[int, Between(1, 10**6)]
Level = Annotated[float, Between(1, 10)]
Weight = Annotated[float, Between(0)]
Share = Annotated[float, Between(0, 1)]
Seed = Annotated[int, Between(0, 2**32)]
Jobs = Annotated[int, Between(1, 256)]
Device = Literal["auto", "cpu", "cuda"]

_LISTS = (Sequence, Collection, Iterable, list, tuple)
_MAPPINGS = (Mapping, dict)
_NOUNS = {int: "a whole number", float: "a number", str: "text", bool: "True or False"}
_NOUNS |= {Path: "a path"}


def checked(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Make a wrong call of `function` raise one `LatentPadsError` that names the argument."""
    signature = _expand_unpack(inspect.signature(function))

    @functools.wraps(function)
    def call(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        try:
            bound = signature.bind(*args, **kwargs)
        except TypeError as error:
            raise _call_error(function.__name__, signature, kwargs, error) from None
        for name, value in bound.arguments.items():
            hint, kind = signature.parameters[name].annotation, signature.parameters[name].kind
            if kind is inspect.Parameter.VAR_KEYWORD:
                value = {key: check(key, item, hint) for key, item in value.items()}
            else:
                value = check(name, value, hint)
            bound.arguments[name] = value
        return function(*bound.args, **bound.kwargs)

    call.__signature__ = signature  # type: ignore[attr-defined]
    return call


def _expand_unpack(signature: inspect.Signature) -> inspect.Signature:
    """The signature with `**options: Unpack[SomeTypedDict]` replaced by its keywords."""
    *parameters, last = signature.parameters.values()
    if get_origin(last.annotation) is not Unpack:
        return signature
    for name, hint in get_args(last.annotation)[0].__annotations__.items():
        parameters.append(inspect.Parameter(name, last.KEYWORD_ONLY, default=None, annotation=hint))
    return signature.replace(parameters=parameters)


def check(name: str, value: Any, hint: Any) -> Any:
    """`value` converted to the type that `hint` asks for. Raises `BadArgument` if it cannot be."""
    try:
        return _coerce(value, hint)
    except _Mismatch:
        raise BadArgument(name, f"must be {_describe_hint(hint)}, not {_shown(value)}.") from None


class _Mismatch(Exception):
    """A value does not match its type hint."""


def _coerce(value: Any, hint: Any) -> Any:
    origin, parts = get_origin(hint) or hint, get_args(hint)
    if origin in (Union, UnionType):
        for part in _union_members(parts):
            with suppress(_Mismatch):
                return _coerce(value, part)
    elif origin is Annotated:
        value = _coerce(value, parts[0])
        if parts[1].least <= value <= parts[1].most:
            return value
    elif origin is Literal:
        if str(value) in parts:  # such as a `torch.device`
            return str(value)
    elif origin in _MAPPINGS and parts:
        if isinstance(value, Mapping):
            return {_coerce(key, parts[0]): _coerce(item, parts[1]) for key, item in value.items()}
    elif origin in _LISTS and parts:
        return _coerce_items(value, origin, parts)
    elif origin in (int, float):
        return _coerce_number(value, origin)
    elif origin is bool:
        if isinstance(value, bool) or (_is_array_scalar(value) and value.dtype == bool):
            return bool(value)
    elif origin is Path:
        text = os.fspath(value) if isinstance(value, os.PathLike) else value
        if isinstance(text, str) and text and "\0" not in text:
            expanded = os.path.expanduser(text)  # noqa: PTH111 (`Path`'s raises on `~nobody`)
            return expanded if isinstance(value, str) else Path(expanded)
    elif _is_parsable_tuple(origin):
        with suppress(TypeError, KeyError, LatentPadsError):
            if isinstance(value, origin) and origin.parse(str(value)) == value:
                return value
    elif _is_instance(value, origin):
        return value
    raise _Mismatch


def _union_members(union: tuple[Any, ...]) -> list[Any]:
    """The union's types, without `str` if `Path` is among them: the text is then a path too."""
    return [part for part in union if not (part is str and Path in union)]


def _coerce_items(value: Any, origin: type, parts: tuple[Any, ...]) -> Any:
    is_one_value = isinstance(value, str | bytes | Mapping) or _is_array_scalar(value)
    if is_one_value or not isinstance(value, Iterable):
        raise _Mismatch
    items = list(value)
    hints = parts if origin is tuple and ... not in parts else parts[:1] * len(items)
    if len(hints) != len(items):
        raise _Mismatch
    return (list if origin is list else tuple)(map(_coerce, items, hints))


def _coerce_number(value: Any, kind: type) -> Any:
    number = value.item() if _is_array_scalar(value) else value
    if isinstance(number, bool) or not isinstance(number, Real):
        raise _Mismatch
    is_finite = abs(cast(float, number)) <= sys.float_info.max  # False for NaN too.
    if not is_finite or (kind is int and number % 1):
        raise _Mismatch
    return kind(number)


def _is_parsable_tuple(kind: Any) -> bool:
    """Whether `kind` is a named tuple with `parse`, such as `Key`, whose fields need checking."""
    return isinstance(kind, type) and issubclass(kind, tuple) and hasattr(kind, "parse")


def _is_array_scalar(value: Any) -> bool:
    return getattr(value, "ndim", None) == 0


def _is_instance(value: Any, kind: Any) -> bool:
    """`isinstance`, where `kind` may be the quoted name of a class that is slow to import.

    Any value passes for a protocol, since the code that uses it can better say what is missing.
    """
    if isinstance(kind, ForwardRef | str):
        return _class_name(kind) in [each.__name__ for each in type(value).__mro__]
    if kind in (Any, inspect.Parameter.empty) or getattr(kind, "_is_protocol", False):
        return True
    return not isinstance(kind, type) or isinstance(value, kind)


def _class_name(kind: Any) -> str:
    name = kind if isinstance(kind, str) else getattr(kind, "__forward_arg__", None)
    return (name or kind.__name__).rpartition(".")[2]


def _describe_hint(hint: Any) -> str:
    origin, parts = get_origin(hint) or hint, get_args(hint)
    if origin in (Union, UnionType):
        choices = (_describe_hint(part) for part in _union_members(parts) if part is not NoneType)
        return listed(dict.fromkeys(choices), "or")
    if origin is Annotated:
        return f"{_describe_hint(parts[0])} {parts[1]}"
    if origin is Literal:
        return listed(map(repr, parts), "or")
    if origin in _MAPPINGS and parts:
        return f"a dict from {_describe_hint(parts[0])} to {_describe_hint(parts[1])}"
    if origin is tuple and parts and ... not in parts:
        return f"({', '.join(map(_describe_hint, parts))})"
    if origin in _LISTS and parts:
        return f"a list (each {_describe_hint(parts[0])})"
    if _is_parsable_tuple(origin):
        return f"{_with_article(origin.__name__)} from {origin.__name__}.parse"
    return _NOUNS.get(origin) or _with_article(_class_name(origin))


def _with_article(name: str) -> str:
    noun = {"ndarray": "array", "Callable": "function"}.get(name, name)
    return f"{'an' if noun[0] in 'aeiouAEIOU' else 'a'} {noun}"


def _shown(value: Any) -> str:
    plain = isinstance(value, str | Real | list | tuple | dict | NoneType)
    return printable(reprlib.repr(value)) if plain else _with_article(type(value).__name__)


def _call_error(
    function: str, signature: inspect.Signature, names: Iterable[str], error: TypeError
) -> LatentPadsError:
    """The error for a call that does not match the signature. It suggests a misspelled keyword."""
    takes_any = any(each.kind is each.VAR_KEYWORD for each in signature.parameters.values())
    for name in names:
        if name not in signature.parameters and not takes_any:
            near = get_close_matches(name, signature.parameters, 1)
            advice = f" Did you mean '{near[0]}'?" if near else ""
            return LatentPadsError(f"{function}() has no option '{name}'.{advice}")
    return LatentPadsError(f"{function}(): {error}.")
