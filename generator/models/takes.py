"""Takes of a tune with a model in Python, and measuring how well they belong in it."""

from collections.abc import Generator, Sequence
from typing import Any, TypeVar

import numpy as np

from generator.analysis.grid import STEPS
from generator.analysis.realism import Taken
from generator.analysis.verdicts import usual_cells
from generator.models.model import Latent, Model
from generator.music.bar import Bar, Flags, Ticks
from generator.music.context import Requests, clashes
from generator.music.metre import MetreOrSpan
from generator.music.slots import Slot, TuneView
from generator.music.tune import Tune
from generator.takes.take import Choice, Pads, Take

Result = TypeVar("Result")
Decoding = Generator[tuple[Slot, Ticks], Ticks, Result]
"""A job that yields a slot with cells (n, 4), and is sent their bars."""

_USUAL_CELLS_TRIED = 16


class Taker:
    """Drives `Take` with a model's decoder."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._latents: dict[object, Latent] = {}
        self._usual: dict[tuple[MetreOrSpan, int], Flags] = {}

    def run(self, take: Take, places: Sequence[Slot]) -> dict[Slot, Choice]:
        return self._in_step([take.of(places, self._pads)])[0]

    def audition(self, tunes: Sequence[Tune]) -> list[Taken]:
        """The default take of each kind, for each tune of which the model takes any bar."""
        offered = (TuneView(tune, self.model.shape).slots for tune in tunes)
        taken = [(tune, places) for tune, places in zip(tunes, offered, strict=True) if places]
        takes = {
            kind: self._in_step([Take(kind).of(places, self._pads) for _, places in taken])
            for kind in ("free", "simple", "decorated")
        }
        clashing = self._in_step([self._clashing_cells(places) for _, places in taken])
        return [
            Taken(tune, places, {kind: variations(takes[kind][k]) for kind in takes}, clashing[k])
            for k, (tune, places) in enumerate(taken)
        ]

    def _in_step(self, jobs: Sequence[Decoding[Result]]) -> list[Result]:
        """Run each to its end, decoding what they all ask for next in one batch."""
        answers: dict[int, Any] = dict.fromkeys(range(len(jobs)))
        results = {}
        while answers:
            wanted = {}
            for k, bars in answers.items():
                try:
                    slot, cells = jobs[k].send(bars)
                    wanted[k] = self._latent(slot), cells
                except StopIteration as ended:
                    results[k] = ended.value
            answers = dict(zip(wanted, self.model.decode_cells([*wanted.values()]), strict=True))
        return [results[k] for k in range(len(jobs))]

    def _clashing_cells(self, places: Sequence[Slot]) -> Decoding[list[float]]:
        random, shares = np.random.default_rng(0), []
        for slot in places:
            if any(slot.request.context.harmony):
                cells = random.choice(np.argwhere(self._pads(slot).usual), _USUAL_CELLS_TRIED)
                bars = yield slot, cells
                shares.append((clashes(bars, Requests.of([slot.request]).context) > 0).mean())
        return shares

    def _latent(self, slot: Slot) -> Latent:
        if (identity := self.model.identity(slot.request)) not in self._latents:
            self._latents[identity] = self.model.encode(slot.request)
        return self._latents[identity]

    def _pads(self, slot: Slot) -> Pads:
        latent, names = self._latent(slot), self.model.space.names
        metre, heard = latent.metre, int(latent.given.context.heard[0])
        axes = self.model.space.at(metre)
        asked = axes.asked(STEPS)
        if (metre, heard) not in self._usual:
            self._usual[metre, heard] = usual_cells(
                names, asked, metre, axes.attribute_density, heard
            )
        return Pads(names, latent.position, asked, self._usual[metre, heard])


def variations(choices: dict[Slot, Choice]) -> dict[Slot, Bar]:
    return {slot: choice.bar for slot, choice in choices.items() if choice.bar}
