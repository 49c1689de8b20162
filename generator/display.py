"""How an object asks to be shown in a notebook, without importing what draws it."""

from collections.abc import Callable
from typing import ClassVar


class Displayed:
    """A notebook shows an instance as HTML. The package's `__init__` supplies `to_html`."""

    to_html: ClassVar[Callable[["Displayed"], str | None]]

    def _repr_html_(self) -> str | None:
        return Displayed.to_html(self)
