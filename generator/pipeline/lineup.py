"""Which models a site shows. They are chosen at once, and opened later, since torch is slow."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING

from generator.arguments import Device
from generator.models.locate import BUNDLED, DEFAULT_CHECKPOINT, DEFAULT_COMPARISONS, choose_source

if TYPE_CHECKING:
    from generator.models.model import Model


def choose_models(checkpoint: object, model: object, compare: object) -> list[object]:
    """The main model's source, and then those to compare it with. Files are checked here."""
    main = choose_source(checkpoint, model)
    if compare is True:
        path = main if isinstance(main, Path) else getattr(main, "path", None)
        is_default = isinstance(path, Path) and path.resolve() == _default_path()
        return [main, *(BUNDLED / name for name in DEFAULT_COMPARISONS if is_default)]
    if compare is False or compare is None:
        return [main]
    others = compare if isinstance(compare, list | tuple) else [compare]
    return [main, *(choose_source(other, None) for other in others)]


def _default_path() -> Path:
    return (BUNDLED / DEFAULT_CHECKPOINT).resolve()


def open_models(
    sources: Sequence[object],
    *,
    corpus: str | Path | None,
    controls: Sequence[str | int] | None,
    device: Device,
) -> list["Model"]:
    from generator.models.opening import open_comparison, open_model

    main = open_model(sources[0], corpus=corpus, controls=controls, device=device)
    others = [open_comparison(each, main, corpus=corpus, device=device) for each in sources[1:]]
    return _named_apart([main, *others])


def _named_apart(models: Iterable["Model"]) -> list["Model"]:
    named: dict[str, Model] = {}
    for model in models:
        names = chain([model.name], (f"{model.name}-{number}" for number in count(2)))
        name = next(name for name in names if name not in named)
        named[name] = replace(model, name=name)
    return list(named.values())
