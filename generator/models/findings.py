"""What was measured on a model while a corpus was at hand, as plain data for its report."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

from generator.analysis.interpretability import (
    Concepts,
)
from generator.corpus.collection import Corpus
from generator.corpus.split import (
    BarsByMetre,
    total_bars,
)

PRIVATE = "a private collection"


@dataclass(frozen=True, repr=False)
class Findings:
    """What was measured while the corpus was at hand.

    Counts and statistics only: a corpus may be private, so no bar, title or path is kept.
    """

    collection: str | None
    """The corpus's name if it is one of music21's."""
    tunes: int
    training_bars: int
    test_bars: int = 0
    trained: bool = True
    """False for a user's model, which was only surveyed on the corpus."""
    seed: int | None = None
    warm_start: bool = False
    """Whether training began from another checkpoint's weights."""
    inherited: list[str | None] = field(default_factory=list)
    """The collections that those weights had learned from; None for a private one."""
    curves: dict[str, list[tuple[int, float]]] = field(default_factory=dict)
    """(step, recent mean) for each loss."""

    token_accuracy: float | None = None
    bar_accuracy: float | None = None
    copies: float | None = None
    """The share of random cells of test bars that equal a training bar in some transposition."""
    controls: list[str] = field(default_factory=list)
    """The names of the controls along which those cells, and the variations below, were made."""
    naturalness: dict[str, dict[str, float | None]] = field(default_factory=dict)
    """[a metre, or another collection]: the measures of `audition`."""
    belonging: dict[str, float | None] = field(default_factory=dict)
    """How takes of whole tunes fit their chords, joins and endings."""
    tried_on: str = ""
    """The corpus behind `copies` and those two, if they were measured after training."""

    spread: dict[str, list[float]] = field(default_factory=dict)
    """[metre][dimension]: the standard deviation over the training bars."""
    metre: str = "4/4"
    """Of the bars behind everything below, which is fitted on training bars and scored on test."""
    scored_bars: int = 0
    flat: list[str] = field(default_factory=list)
    """The attributes that vary too little to be scored, and are missing below."""
    nearest: dict[str, list[tuple[int, float]]] = field(default_factory=dict)
    """[attribute]: the best single dimensions, each with the R² of a line from it."""
    leaks: dict[str, float] = field(default_factory=dict)
    """[attribute]: the R² of a linear probe on all the dimensions but `left_out`."""
    left_out: list[int] = field(default_factory=list)
    probes: dict[str, dict[str, dict[str, float]]] = field(default_factory=dict)
    """[trained, untrained or shuffled][layer][attribute]: a linear probe's R²."""
    concepts: Concepts | None = None

    gaps: dict[str, str] = field(default_factory=dict)
    """Why `naturalness`, `nearest` or `probes` is empty, or some `layers` are missing."""

    @property
    def corpus(self) -> str:
        return self.collection or PRIVATE

    @property
    def known_bar(self) -> str:
        """What a variation is set against, to count it as a copy."""
        return "a training bar" if self.trained else f"a bar of {self.corpus}"

    @property
    def lineage(self) -> list[str | None]:
        """Every collection that the weights have learned from; None for a private one."""
        return list(dict.fromkeys([*self.inherited, self.collection]))

    def __repr__(self) -> str:
        return f"<Findings from {self.tunes:,} tunes of {self.corpus}>"

    @classmethod
    def of(cls, music: Corpus, training: BarsByMetre, **origin: Any) -> Self:
        """Before anything is measured."""
        return cls(music.collection, len(music.tunes), total_bars(training), **origin)

    def as_data(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        return replace(cls(**data), concepts=data["concepts"] and Concepts(**data["concepts"]))
