"""What was measured on a model while a corpus was at hand, as plain data for its report.

Only counts and statistics are kept. A corpus may be private, so no bar, title or path is.
"""

from dataclasses import asdict, dataclass, field, fields
from typing import Any, Self, TypeVar

from generator.analysis.interpretability import Concepts
from generator.corpus.collection import Corpus
from generator.corpus.split import BarsByMetre, total_bars

PRIVATE = "a private collection"
TAKE_RULES = {"take_rules": 2}
"""Stored among the measures of takes, to tell them from those of earlier rules."""

Measures = dict[str, float | None]
"""Each measure's value by its name, or None if there were too few cases to count."""
Scores = dict[str, float]
"""A linear probe's R² for each attribute, by the attribute's name."""
Part = TypeVar("Part", "Origin", "Reproduction", "Variations", "Probing")


@dataclass(frozen=True)
class Origin:
    """The corpus that a model was trained on, or measured against, and how training went."""

    collection: str | None
    """The corpus's name if it is one of music21's, and None if it is private."""
    tunes: int
    training_bars: int
    trained: bool = True
    """False for a user's model, which was only measured against the corpus."""
    seed: int | None = None
    warm_start: bool = False
    """Whether training began from another checkpoint's weights."""
    inherited: list[str | None] = field(default_factory=list)
    """The collections that those weights had learned from; None for a private one."""
    curves: dict[str, list[tuple[int, float]]] = field(default_factory=dict)
    """The (step, recent mean) points of each loss, by the loss's name."""

    @classmethod
    def of(cls, corpus: Corpus, training: BarsByMetre, **how_trained: Any) -> Self:
        return cls(corpus.collection, len(corpus.tunes), total_bars(training), **how_trained)

    @property
    def corpus(self) -> str:
        """The corpus's name, for a sentence."""
        return self.collection or PRIVATE

    @property
    def known_bar(self) -> str:
        """The words for a bar that a variation counts as a copy of."""
        return "a training bar" if self.trained else f"a bar of {self.corpus}"

    @property
    def lineage(self) -> list[str | None]:
        """Every collection that the weights have learned from; None for a private one."""
        return list(dict.fromkeys([*self.inherited, self.collection]))


@dataclass(frozen=True)
class Reproduction:
    """The shares of held-out ticks and bars that are unchanged by encoding and decoding."""

    test_bars: int
    token_accuracy: float
    bar_accuracy: float


@dataclass(frozen=True)
class Variations:
    """How the variations of held-out bars compare with real music."""

    controls: list[str]
    """The names of the controls that were moved to make the variations."""
    copies: float | None
    """The share that equal a training bar in some transposition; None without those bars."""
    naturalness: dict[str, Measures] = field(default_factory=dict)
    """The measures of single bars, for each set of bars: a metre, or another collection."""
    belonging: Measures = field(default_factory=dict)
    """How takes of whole tunes fit their chords, joins and endings. Empty before format 3."""
    tried_on: str = ""
    """The corpus of those bars, if they were measured after training."""


@dataclass(frozen=True)
class LayerScores:
    """The probes' scores for each layer, by the layer's name, with two baselines."""

    trained: dict[str, Scores] = field(default_factory=dict)
    shuffled: dict[str, Scores] = field(default_factory=dict)
    """With the probes fitted to shuffled labels."""
    untrained: dict[str, Scores] = field(default_factory=dict)
    """With fresh random weights. Empty if the network cannot run with them."""


@dataclass(frozen=True)
class Probing:
    """Where each attribute can be read: probes fitted on training bars, scored on held-out ones."""

    metre: str
    scored_bars: int
    flat: list[str]
    """The attributes that vary too little to be scored, and are missing below."""
    nearest: dict[str, list[tuple[int, float]]] = field(default_factory=dict)
    """For each attribute, the single dimensions that predict it best, as (dimension, R²)."""
    leaks: Scores = field(default_factory=dict)
    """The scores of a probe on all the latent dimensions but `left_out`."""
    left_out: list[int] = field(default_factory=list)
    probes: LayerScores = field(default_factory=LayerScores)
    concepts: Concepts | None = None


@dataclass(frozen=True, repr=False)
class Findings:
    """A model's origin and measurements. A part is None if no held-out bars were at hand for it."""

    origin: Origin
    spread: dict[str, list[float]] = field(default_factory=dict)
    """For each metre, every latent dimension's standard deviation over the training bars."""
    reproduction: Reproduction | None = None
    variations: Variations | None = None
    probing: Probing | None = None
    from_version_1: bool = False
    """Checkpoints of format 1 hold no `naturalness`, and no `nearest` that can be trusted."""

    def __repr__(self) -> str:
        return f"<Findings from {self.origin.tunes:,} tunes of {self.origin.corpus}>"

    def as_data(self) -> dict[str, Any]:
        """The fields of all the parts in one dict, as a checkpoint stores them."""
        data: dict[str, Any] = {"spread": self.spread, "concepts": None}
        for part in (self.origin, self.reproduction, self.variations, self.probing):
            if part:
                data |= asdict(part)
        return data

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        """The inverse of `as_data`."""
        data = data | {
            "probes": LayerScores(**data.get("probes", {})),
            "concepts": Concepts(**data["concepts"]) if data["concepts"] else None,
        }
        has_variations = data.get("naturalness") or data.get("copies") is not None
        return cls(
            _part(Origin, data),
            data["spread"],
            _part(Reproduction, data) if data.get("test_bars") else None,
            _part(Variations, data) if has_variations else None,
            _part(Probing, data) if data.get("scored_bars") else None,
            data.get("from_version_1", False),
        )


def _part(kind: type[Part], data: dict[str, Any]) -> Part:
    """One part of the findings, made from those of its fields that `data` holds."""
    return kind(**{each.name: data[each.name] for each in fields(kind) if each.name in data})
