"""A model as its users meet it: bars in, variations out."""

import reprlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil
from pathlib import Path
from typing import Annotated, Self, overload

import numpy as np

from generator.analysis.directions import asked_at_written_pitch
from generator.analysis.grid import (
    CONTROLS,
    PADS,
    STEPS,
    Grid,
    ModelGrids,
    Space,
    Tie,
    from_levels,
    to_levels,
)
from generator.arguments import Between, Level, Seed, Steps, checked
from generator.corpus.collection import Corpus
from generator.display import Displayed
from generator.errors import BadArgument, LatentPadsError
from generator.models.findings import Findings
from generator.models.interface import Network
from generator.music.attributes import as_ticks, measure
from generator.music.bar import (
    LOWEST,
    METRES,
    REST,
    Bar,
    Floats,
    Ticks,
    shift_into_range,
    shifts_into_range,
    tick_count,
    transpose,
)
from generator.music.context import Context, Request, Requests
from generator.music.key import Key
from generator.music.metre import Metre, MetreOrSpan, metre_and_bars, span
from generator.music.passage import Passage
from generator.music.rows import BarRows, Sources
from generator.music.shape import Shape, from_steps, normalise_rests, on_steps, step_ticks
from generator.music.slots import TuneView
from generator.words import listed

_LATENT_NUMBERS_AT_ONCE = 3_000_000  # a whole grid of our models, and less of a larger latent's
MOST_BARS = 100_000


@dataclass(frozen=True)
class Latent:
    """A point in a model's latent space."""

    vector: Floats
    shift: int
    """Semitones added to bring the bar within the model's pitches. Decoding takes them off."""
    space: Space
    metre: MetreOrSpan
    key: Key | None
    given: Requests
    """The bar and its context as the network is given them, transposed by `shift`."""
    context: Context | None = None
    """That of a bar from a tune, which the bars that are decoded from it keep."""

    @property
    def position(self) -> Floats:
        """(4,): its level on each control of a ten-step grid, counted from 0 and fractional."""
        axes = self.space.at(self.metre)
        return to_levels(axes.directions.read(self.vector), axes.latent_limits)

    @checked
    def with_levels(self, **levels: Level) -> Self:
        """The same point with some controls set, from level 1 to 10: `with_levels(density=8)`."""
        axes, names = self.space.at(self.metre), self.space.names
        wanted = axes.directions.read(self.vector)
        for name, level in levels.items():
            if name not in names:
                raise LatentPadsError(f"This model has no control '{name}', only {listed(names)}.")
            index = names.index(name)
            wanted[index] = np.interp(level - 1, range(STEPS), axes.latent_levels()[index])
        return replace(self, vector=axes.directions.move(self.vector, wanted))

    def __repr__(self) -> str:
        pairs = zip(self.space.names, self.position + 1, strict=True)
        levels = ", ".join(f"{name}={level:.1f}" for name, level in pairs)
        return f"<Latent: {len(self.vector)} numbers, at levels {levels}>"


@dataclass(frozen=True)
class Model(Displayed):
    """A network with four controls: it encodes bars, and decodes their variations."""

    name: str
    label: str
    lesson: str
    """One sentence: what was done to this model, and what to expect of it."""
    network: Network
    space: Space
    findings: Findings | None
    recipe: str | None = None
    """How `train` made it; None for a user's own."""
    path: Path | None = None
    corpus: Corpus | None = None
    """The corpus from which its controls were set after training, where a report measures it."""
    decoder_samples: bool = False
    """Whether one latent was found to decode to different bars."""

    def __repr__(self) -> str:
        return f"<Model {reprlib.repr(self.name)}: {', '.join(self.space.names)}>"

    @cached_property
    def shape(self) -> Shape:
        """The network's shape, less any metre whose latent is too short for a numbered control."""
        whole = self.network.shape
        kept = (metre for metre in whole.metres if span(metre, whole.bars) in self.space.axes)
        return whole._replace(metres=tuple(kept))

    def identity(self, request: Request) -> Request:
        """The request less the context that the network ignores. Equal ones share a grid."""
        return request.only(self.network.reads)

    @checked
    def refusal(self, bar: Bar) -> str | None:
        """The reason why the model cannot take a bar, or None if it can."""
        if self.space.metre_for(bar.metre) is None:
            known = listed(map(str, self.space.axes))
            if bar.metre in self.network.shape.spans:
                return f"Its latent has the chosen dimensions only in {known}, not in {bar.metre}."
            return f"This model knows only bars of {known}, and this one is in {bar.metre}."
        try:
            shift_into_range(bar, self.shape.pitches)
        except LatentPadsError as error:
            return str(error)
        return None

    @checked
    def takes(self, bar: Bar) -> bool:
        return self.refusal(bar) is None

    @overload
    def encode(self, bar: Bar | Request) -> Latent: ...
    @overload
    def encode(
        self, bar: Ticks | list[Bar] | tuple[Bar, ...], metre: MetreOrSpan | str | None = None
    ) -> BarRows: ...
    @checked
    def encode(
        self, bar: Bar | Request | Ticks | Sequence[Bar], metre: MetreOrSpan | str | None = None
    ) -> Latent | BarRows:
        """The latent of a bar, alone or in its context: the encoder's mean.

        Several bars give their vectors, (n, d). An array is (n, ticks), or on the model's own
        steps, in `metre`: by default the model's first.

        >>> load_checkpoint().encode(read_tune("reel.abc", bars="all").bars).shape
        (16, 256)
        """
        if not isinstance(bar, Bar | Request):
            requests = self._as_requests(bar, metre)
            keys = None if isinstance(bar, np.ndarray) else [each.key for each in bar]
            sources = Sources(requests, tunes=getattr(bar, "tunes", None), keys=keys)
            return BarRows.of(self.means(requests.transposed(self._shifts(requests))), sources)
        request, context = Request.of(bar), bar.context
        bar = request.bar
        if reason := self.refusal(bar):
            raise LatentPadsError(reason)
        shift = shift_into_range(bar, self.shape.pitches)
        given = self._in_own_metre(Requests.of([request]).transposed(np.array([shift])))
        vector = self.network.encode(given)[0]
        return Latent(vector, shift, self.space, bar.metre, bar.key, given, context)

    def means(self, requests: Requests) -> Floats:
        """The latent means (n, d) of bars within the model's pitches, without its conditions."""
        return self.network.encode(self._in_own_metre(requests))[
            :, : self.latent_size(requests.metre)
        ]

    def latent_size(self, metre: MetreOrSpan) -> int:
        return len(self.space.at(metre).directions.readout) - len(self.network.conditions)

    @overload
    def decode(self, latent: Latent) -> Bar: ...
    @overload
    def decode(self, latent: Floats, metre: MetreOrSpan | str | None = None) -> list[Bar]: ...
    @checked
    def decode(
        self, latent: Latent | Floats, metre: MetreOrSpan | str | None = None
    ) -> Bar | list[Bar]:
        """The bar at a `Latent`, or the bars at vectors (n, d).

        What `encode` gave is decoded in the context and at the pitch of the bars that it encoded.
        Any other array is decoded in `metre`, in C major and with no context.
        """
        if not isinstance(latent, Latent):
            return self._decode_rows(latent, metre)
        told = len(self.network.conditions)
        self._check_vectors(np.array([latent.vector]), latent.metre, told)
        return self._bars(latent, np.array([latent.vector]))[0]

    @checked
    def bars_in(self, passage: Passage) -> list[Bar]:
        """The passage's bars that the model takes, as many at a time as it does, in context."""
        slots = TuneView(passage.tune, self.shape).slots
        return [slot.request.as_bar() for slot in slots if self.takes(slot.bar)]

    @checked
    def interpolate(
        self, start: Bar, end: Bar, steps: Annotated[int, Between(2, MOST_BARS)] = 8
    ) -> list[Bar]:
        """The bars along the straight line between two bars' latents, both ends included.

        >>> bars = read_tune("reel.abc", bars="all").bars
        >>> len(load_checkpoint().interpolate(bars[0], bars[1], steps=5))
        5
        """
        if start.metre != end.metre:
            raise LatentPadsError(
                f"To interpolate, give two bars in one metre, not {start.metre} and {end.metre}."
            )
        first, last = self.encode(start), self.encode(end)
        shares = np.linspace(0, 1, steps)[:, None]
        vectors = (1 - shares) * first.vector + shares * last.vector
        # The two may differ in key and in their shift into range: each end keeps its own.
        middle = (steps + 1) // 2
        return self._bars(first, vectors[:middle]) + self._bars(last, vectors[middle:])

    @checked
    def sample(
        self,
        count: Annotated[int, Between(1, MOST_BARS)] = 1,
        *,
        seed: Seed = 0,
        temperature: Annotated[float, Between(0, 10)] = 1,
        metre: MetreOrSpan | str | None = None,
        key: Key | str = "C",
    ) -> list[Bar]:
        """New bars, decoded from random latents.

        >>> len(load_checkpoint().sample(4, seed=1, metre="6/8", key="D"))
        4
        """
        metre, key = self._span_of(metre), Key.parse(str(key))
        if metre_and_bars(metre)[0] not in METRES or self.space.metre_for(metre) is None:
            known = listed(map(str, self.space.axes))
            raise LatentPadsError(f"This model knows only bars of {known}, not {metre}.")
        axes, random = self.space.at(metre), np.random.default_rng(seed)
        vectors = temperature * random.standard_normal((count, len(axes.directions.readout)))
        # An anchored dimension has no prior, so it takes its levels from the training bars.
        counts = axes.attribute_density
        cells = random.choice(counts.size, count, p=counts.ravel() / counts.sum())
        usual = axes.latent_levels()[
            range(CONTROLS), np.stack(np.unravel_index(cells, counts.shape), -1)
        ]
        anchored = [control.tie in (Tie.ANCHORED, Tie.TOLD) for control in self.space.layout]
        vectors = axes.directions.move(
            vectors, np.where(anchored, usual, axes.directions.read(vectors))
        )
        given = self._in_own_metre(Requests.of([Request.of(Bar.from_notes([], metre, key))]))
        return self._bars(Latent(vectors[0], 0, self.space, metre, key, given), vectors)

    @checked
    def asked(self, bar: Bar, steps: Steps = STEPS) -> Floats:
        """(4, steps): the attribute value that each level asks for, at the bar's own pitch."""
        shift = shift_into_range(bar, self.shape.pitches)
        axes = self.space.at(bar.metre)
        return asked_at_written_pitch(
            axes, self.space.controls, steps, bar.metre, shift, self.shape.pitches
        )

    def decode_cells(
        self, wanted: Sequence[tuple[Latent, Ticks]], steps: int = STEPS
    ) -> list[Ticks]:
        """For each latent, the bars (n, ticks) of its cells (n, 4), whose levels count from 0."""
        # A small batch costs nearly as much as a full one, so latents of one metre share them.
        batches: dict[tuple[MetreOrSpan, int], list[int]] = defaultdict(list)
        numbers = 0
        for index, (latent, cells) in enumerate(wanted):
            numbers += len(cells) * len(latent.vector)
            batches[latent.metre, numbers // _LATENT_NUMBERS_AT_ONCE].append(index)
        found = {}
        for (metre, _), indices in batches.items():
            axes, batch = self.space.at(metre), [wanted[index] for index in indices]
            levels = axes.latent_levels(steps)
            vectors = [
                axes.directions.move(latent.vector, levels[np.arange(CONTROLS), cells])
                for latent, cells in batch
            ]
            given = Requests.concatenate(
                [latent.given.repeat(len(cells)) for latent, cells in batch]
            )
            bars = self.network.decode(np.concatenate(vectors), given)
            parts = np.split(bars, np.cumsum(list(map(len, vectors)))[:-1])
            for index, part in zip(indices, parts, strict=True):
                found[index] = self._as_written(wanted[index][0], part)
        return [found[index] for index in range(len(wanted))]

    @checked
    def grid(self, bar: Bar | Request, steps: Steps = STEPS) -> Grid:
        """Decode every combination of levels, keeping the rest of the bar's latent.

        >>> load_checkpoint().grid(read_tune("reel.abc").bars[0], steps=3).cells.shape
        (3, 3, 3, 3, 24)
        """
        request = Request.of(bar)
        bar, latent = request.bar, self.encode(request)
        axes = self.space.at(bar.metre)
        own, levels = axes.directions.read(latent.vector), axes.latent_levels(steps)
        surfaces = np.tile(own, (len(PADS), steps, steps, 1))
        for surface, (x, y) in zip(surfaces, PADS, strict=True):
            surface[..., x], surface[..., y] = levels[x, :, None], levels[y]
        # Neighbouring levels may ask for the same whole number.
        different, inverse = zip(
            *(np.unique(row, return_inverse=True) for row in levels), strict=True
        )
        cells = np.stack(np.meshgrid(*different, indexing="ij"), -1)
        # In one call, since a small batch costs nearly as much as a full one.
        parts = cells.reshape(-1, CONTROLS), surfaces.reshape(-1, CONTROLS), own[None]
        bars, count = self._decode_at(latent, np.concatenate(parts)), len(parts[0])
        return Grid(
            request=request,
            reconstruction=Bar.from_array(bars[-1], bar.metre, bar.key),
            cells=bars[:count].reshape(*cells.shape[:-1], -1)[np.ix_(*inverse)],
            surfaces=bars[count:-1].reshape(*surfaces.shape[:-1], -1),
            position=to_levels(own, axes.latent_limits, steps),
            latent_levels=levels,
            asked=self.asked(bar, steps),
            lowest=LOWEST - latent.shift,
            space=self.space,
        )

    def vary(self, sources: Requests, asked: Floats) -> Ticks:
        """A variation of each of n bars that asks for its row of attribute values, `asked` (n, 4).

        With `asked` (k, n, 4), each bar gets k. The bars must lie within the model's pitches.
        """
        axes, given = self.space.at(sources.metre), self._in_own_metre(sources)
        wanted = from_levels(to_levels(asked, axes.attribute_limits), axes.latent_limits)
        latents = axes.directions.move(self.network.encode(given), wanted)
        rows = latents.reshape(-1, latents.shape[-1])
        given = given.take(np.arange(len(rows)) % len(given.ticks))
        return given.cut_to_length(self.network.decode(rows, given)).reshape(*asked.shape[:-1], -1)

    def gather(self, bars: Sequence[Bar | None], grids: Sequence[Grid | None]) -> ModelGrids:
        """What a site holds of this model: the grid of each input bar, or why it has none."""
        reasons = tuple(self.refusal(bar) if bar else None for bar in bars)
        return ModelGrids(self.name, self.label, self.lesson, self.space, tuple(grids), reasons)

    def _as_requests(
        self, bars: Ticks | Sequence[Bar], named: MetreOrSpan | str | None
    ) -> Requests:
        """A user's bars or array of ticks, checked. An array is in the metre `named`."""
        if not len(bars):
            raise LatentPadsError("There are no bars to encode.")
        if not isinstance(bars, np.ndarray):
            if len({bar.metre for bar in bars}) > 1:
                raise LatentPadsError("Give bars of one metre: it may decide the latent's size.")
            return Requests.of([Request.of(bar) for bar in bars])
        if bars.ndim != 2:
            raise BadArgument("bar", f"must have a row for each bar, not shape {bars.shape}.")
        known, steps = None, self.shape.steps
        if isinstance(bars, BarRows) and (known := bars.requests):
            steps = bars.steps
        metre, width = self._span_of(named or (known and known.metre)), bars.shape[1]
        if known and tick_count(known.metre) != tick_count(metre):
            raise BadArgument("bar", f"must have rows of {metre}, not of {known.metre}.")
        if steps and width == len(step_ticks(metre, steps)):
            bars = from_steps(as_ticks(bars, metre, width), metre, steps)
        ticks = normalise_rests(as_ticks(bars, metre).astype(np.int64))
        return Requests(ticks, metre, known.context) if known else Requests.from_ticks(ticks, metre)

    def _span_of(self, named: MetreOrSpan | str | None) -> MetreOrSpan:
        """The named metre, or the model's first, spanning as many bars as the model takes."""
        metre = Metre.parse(named) if isinstance(named, str) else named or self.shape.metres[0]
        return span(metre_and_bars(metre)[0], self.shape.bars)

    def _shifts(self, requests: Requests) -> Ticks:
        """The semitones that bring each bar into the model's pitches. Too wide a bar is refused."""
        shifts, fits = shifts_into_range(requests.ticks, self.shape.pitches)
        if reason := self.refusal(Bar.from_array(requests.ticks[fits.argmin()], requests.metre)):
            raise LatentPadsError(reason if fits.all() else f"Row {fits.argmin()}: {reason}")
        return shifts

    def _check_vectors(self, vectors: Floats, metre: MetreOrSpan, conditions: int = 0) -> None:
        """Refuse anything but rows of finite numbers: a latent of this metre, and `conditions`."""
        size = self.latent_size(metre) + conditions if self.space.metre_for(metre) else None
        is_numbers = vectors.dtype.kind in "fi" and np.isfinite(vectors).all()
        if not (is_numbers and len(vectors) and vectors.shape[1:] == (size,)):
            raise LatentPadsError(
                f"This model decodes only latents such as it encodes in {metre}: a row of finite "
                "numbers for each bar."
            )

    def _decode_rows(self, vectors: Floats, named: MetreOrSpan | str | None) -> list[Bar]:
        """`decode`, for an array."""
        sources, conditions = getattr(vectors, "requests", None), self.network.conditions
        metre = sources.metre if sources else self._span_of(named)
        self._check_vectors(vectors, metre)
        if conditions and not sources:
            raise LatentPadsError(
                f"{self.name} is told each bar's {listed(conditions)}, so it decodes only an array "
                "that `encode` gave. Change that array's numbers in place."
            )
        requests = sources or Requests.from_ticks(
            np.full((len(vectors), tick_count(metre)), REST), metre, 0
        )
        shifts = self._shifts(requests)
        given = self._in_own_metre(requests.transposed(shifts))
        told = measure(on_steps(given.ticks, metre, self.shape.steps), conditions, metre)
        bars = given.cut_to_length(self.network.decode(np.hstack([vectors, told]), given))
        bars = transpose(bars, -shifts[:, None])
        if not isinstance(vectors, BarRows) or not sources:
            return [Bar.from_array(row, metre) for row in bars]
        return [
            Request(Bar.from_array(row, metre, key), source.context).as_bar()
            for row, key, source in zip(bars, vectors.bar_keys, sources.as_list(), strict=True)
        ]

    def _in_own_metre(self, requests: Requests) -> Requests:
        """The requests, labelled with the metre that the model treats theirs as."""
        return requests._replace(metre=self.space.metre_for(requests.metre) or requests.metre)

    def _decode_at(self, latent: Latent, values: Floats) -> Ticks:
        """The latent's bars with its controls at each row of `values`, (n, 4)."""
        move = self.space.at(latent.metre).directions.move
        count = ceil(len(values) * len(latent.vector) / _LATENT_NUMBERS_AT_ONCE)
        batches = np.array_split(values, count)
        return np.concatenate([self._decode(latent, move(latent.vector, each)) for each in batches])

    def _bars(self, like: Latent, vectors: Floats) -> list[Bar]:
        """`_decode`, as `Bar`s."""
        bars = [Bar.from_array(row, like.metre, like.key) for row in self._decode(like, vectors)]
        return [Request(bar, like.context).as_bar() for bar in bars] if like.context else bars

    def _decode(self, like: Latent, vectors: Floats) -> Ticks:
        """The ticks of latent vectors, decoded in the context and at the pitch of `like`."""
        return self._as_written(like, self.network.decode(vectors, like.given.repeat(len(vectors))))

    def _as_written(self, like: Latent, decoded: Ticks) -> Ticks:
        """Decoded bars moved back to the input's pitch, and silent after a short input's end."""
        bars = like.given.cut_to_length(decoded)
        if not like.shift:
            return bars
        if (beyond := (bars >= 0) & ((bars < like.shift) | (bars > 127 + like.shift))).any():
            raise LatentPadsError(
                f"{self.name}: decode gave pitch {bars[beyond][0]}, which is no MIDI pitch once "
                f"moved by {-like.shift:+} semitones to match the input."
            )
        return transpose(bars, -like.shift)
