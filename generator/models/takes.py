"""Takes of a tune with models in Python, and trying a model's takes on many tunes."""

from collections.abc import Mapping, Sequence

import numpy as np

from generator.analysis.grid import STEPS
from generator.analysis.realism import Taken
from generator.analysis.verdicts import usual_cells
from generator.models.model import Latent, Model
from generator.models.tune_network import bundled_tune_network
from generator.music.bar import Flags, Ticks
from generator.music.context import Requests, clashes
from generator.music.metre import MetreOrSpan
from generator.music.slots import Slot, TuneView
from generator.music.tune import Tune
from generator.takes.plan import plan
from generator.takes.take import FROM_CELLS, Pads, Take, completed

_USUAL_CELLS_TRIED = 16


class ModelDecoder:
    """A model as a take's `Decoder`."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._latents: dict[object, Latent] = {}
        self._usual: dict[tuple[MetreOrSpan, int], Flags] = {}

    def pads(self, slot: Slot) -> Pads:
        latent, names = self._latent(slot), self.model.space.names
        metre, heard = latent.metre, int(latent.given.context.heard[0])
        axes = self.model.space.at(metre)
        asked = axes.asked(STEPS)
        if (metre, heard) not in self._usual:
            self._usual[metre, heard] = usual_cells(
                names, asked, metre, axes.attribute_density, heard
            )
        return Pads(names, latent.position, asked, self._usual[metre, heard])

    async def decode(self, cells: Mapping[Slot, Ticks]) -> list[Ticks]:
        """Slots with the same request and the same cells are decoded once."""
        keys = [(self.model.identity(slot.request), each.tobytes()) for slot, each in cells.items()]
        wanted = {key: (self._latent(s), cells[s]) for key, s in zip(keys, cells, strict=True)}
        bars = dict(zip(wanted, self.model.decode_cells(list(wanted.values())), strict=True))
        return [bars[key] for key in keys]

    def _latent(self, slot: Slot) -> Latent:
        if (identity := self.model.identity(slot.request)) not in self._latents:
            self._latents[identity] = self.model.encode(slot.request)
        return self._latents[identity]


def audition_takes(model: Model, tunes: Sequence[Tune]) -> list[Taken]:
    """The default take of each kind, for each tune of which the model takes any bar."""
    decoder, predict, taken = ModelDecoder(model), bundled_tune_network().predict, []
    for view in (TuneView(tune, model.shape) for tune in tunes):
        if slots := view.slots:
            plans = (plan(Take(kind), view, slots, decoder, predict) for kind in FROM_CELLS)
            takes = {str(each.take.kind): each.outcome(0).bars for each in map(completed, plans)}
            taken.append(Taken(view.tune, slots, takes, clashing_cells(decoder, slots)))
    return taken


def clashing_cells(
    decoder: ModelDecoder, slots: Sequence[Slot], tried: int = _USUAL_CELLS_TRIED
) -> list[float]:
    """For each slot that has chords, the share of some of its usual cells that clash."""
    random = np.random.default_rng(0)
    cells = {
        slot: random.choice(np.argwhere(decoder.pads(slot).usual), tried)
        for slot in slots
        if any(slot.request.context.harmony)
    }
    return [
        (clashes(bars, Requests.of([slot.request]).context) > 0).mean()
        for slot, bars in zip(cells, completed(decoder.decode(cells)), strict=True)
    ]
