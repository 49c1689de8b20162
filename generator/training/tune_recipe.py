"""What `train --recipe tune` learns from: stretches of tunes, with their bars in a random order."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from generator.corpus.augmentation import random_chords
from generator.models.recipe import Trainable, rate_share
from generator.models.tune_network import TuneNetwork
from generator.music.bar import METRES, Ticks, distinct, onsets, tick_count
from generator.music.context import Requests
from generator.music.key import MAJOR_SCALE
from generator.music.tune_ticks import TuneTicks
from generator.takes.tokens import DEGREES, REACH, Tokenizer, Tokens, Vectors

# A run takes a step for each tune, up to this many. After 7,000 the bundled model overfitted.
MOST_STEPS = 2000
_LEARNING_RATE, _BATCH = 0.004, 10
_MOST_TOKENS, _MOST_BARS = 200, 3 * REACH // 2  # in an example
# The shares of the examples that are changed in each way.
_NO_CHORDS, _NO_FORM, _MOVED_ALONG_SCALE = 0.2, 0.15, 0.4


class TuneObjective(Trainable):
    """The loss is the negative log likelihood of each note's length and pitch."""

    def __init__(self, network: TuneNetwork, tunes: Sequence[TuneTicks], steps: int) -> None:
        super().__init__(steps)
        self.network = network
        self._tunes = sorted(tunes, key=lambda tune: onsets(tune.ticks).sum())

    def learning_rate(self, step: int) -> float:
        return _LEARNING_RATE * rate_share(step, self.steps)

    def losses(
        self, step: int, random: np.random.Generator, noise: torch.Generator
    ) -> dict[str, Tensor]:
        # Tunes of about one length need little padding.
        count = len(self._tunes)
        near = random.integers(count) + (count * random.uniform(0, 0.05, _BATCH)).astype(int)
        examples = [_example(self._tunes[index % count], random) for index in near]
        loss = _surprise(self.network, examples).mean()
        return {"loss": loss, "reconstruction": loss}


@torch.inference_mode()
def bits_per_note(network: TuneNetwork, tunes: Sequence[TuneTicks]) -> float:
    """The mean surprise of a note or rest, in a stretch of each tune that is read in order."""
    random, surprises = np.random.default_rng(0), []
    for tune in tunes:
        middle = np.median(tune.ticks[onsets(tune.ticks)])
        example = Tokenizer(tune, _stretch(tune, random), middle).written()
        surprises.append(_surprise(network, [example]))
    return float(torch.cat(surprises).mean() / np.log(2))


def _surprise(network: TuneNetwork, examples: Sequence[tuple[Ticks, Vectors]]) -> Tensor:
    """The negative log likelihood of each of the examples' tokens."""
    memory = network.no_memory(len(examples))
    fields, relations = (torch.tensor(each, device=memory.device) for each in _padded(examples))
    lengths, pitches, _ = network(fields, relations, memory)
    tokens = Tokens(*fields)
    length = lengths.gather(-1, tokens.length[..., None])
    pitch = pitches.gather(-1, tokens.pitch[..., None])
    return -(length + pitch)[tokens.length > 0]


def _example(tune: TuneTicks, random: np.random.Generator) -> tuple[Ticks, Vectors]:
    """The tokens and relations of a random stretch of the tune."""
    if random.random() < _MOVED_ALONG_SCALE:
        tune = _moved_along_scale(tune, random.choice([-2, -1, 1, 2, 3, 4]))
    if random.random() < _NO_CHORDS:
        tune = tune._replace(chords=0 * tune.chords)
    elif not tune.chords.any():
        tune = _with_made_up_chords(tune, random)
    if random.random() < _NO_FORM:
        bars = np.arange(len(tune.heard))
        tune = tune._replace(bars_before=bars, bars_after=bars[::-1])
    middle = np.median(tune.ticks[onsets(tune.ticks)]) + random.normal(0, 2)
    return Tokenizer(tune, _shuffled(_stretch(tune, random), random), middle).written()


def _stretch(tune: TuneTicks, random: np.random.Generator) -> Ticks:
    """The bars nearest to one that has notes, as many as an example holds."""
    notes = onsets(tune.ticks).sum(1)
    centre = random.choice(np.flatnonzero(notes))
    nearest = np.abs(np.arange(len(notes)) - centre).argsort(stable=True)[:_MOST_BARS]
    return np.sort(nearest[(notes[nearest] + 1).cumsum() <= _MOST_TOKENS])


def _shuffled(bars: Ticks, random: np.random.Generator) -> Ticks:
    """Some runs of bars move to the end, where they are written given all the others."""
    runs = (bars + random.integers(8) * (random.random() < 0.5)) // random.choice([1, 2, 2, 4, 8])
    runs -= runs[0]
    turns = random.random(runs[-1] + 1)
    turns *= random.random(len(turns)) < random.uniform(0, 0.7)
    return bars[turns[runs].argsort(stable=True)]


def _moved_along_scale(tune: TuneTicks, degrees: int) -> TuneTicks:
    """The same shapes and repeats on other notes, so that the model cannot learn tunes by heart."""
    scale = tune.scale[:, None]
    octaves, degree = divmod(DEGREES[:12] + degrees, 7)
    semitones = 12 * octaves + np.take(MAJOR_SCALE, degree) - np.arange(12)
    moved = tune.ticks + semitones[(tune.ticks - scale) % 12]
    return tune._replace(
        ticks=np.where(onsets(tune.ticks), moved, tune.ticks), chords=0 * tune.chords
    )


def _with_made_up_chords(tune: TuneTicks, random: np.random.Generator) -> TuneTicks:
    """Equal bars get equal chords, as they mostly do on a lead sheet."""
    chords = np.zeros_like(tune.chords)
    for index in np.unique(tune.metre):
        metre, bars = METRES[index], np.flatnonzero(tune.metre == index)
        width = tick_count(metre)
        _, first, which = np.unique(
            distinct(tune.ticks[bars])[1], return_index=True, return_inverse=True
        )
        different = Requests.from_ticks(
            tune.ticks[bars[first], :width], metre, tune.scale[bars[first]]
        )
        chords[bars, :width] = random_chords(different, random)[which]
    return tune._replace(chords=chords)


def _padded(examples: Sequence[tuple[Ticks, Vectors]]) -> tuple[Ticks, Vectors]:
    """Tokens (fields, B, n) and relations (B, n, bars, RELATIONS), padded with blank tokens."""
    count, bars, width = np.max([relations.shape for _, relations in examples], axis=0)
    tokens = np.zeros((len(examples[0][0]), len(examples), count), dtype=np.int64)
    relations = np.zeros((len(examples), count, bars, width), dtype=np.float32)
    tokens[0] = count  # Padding has the last turn, so that nothing sees it.
    for place, (own_tokens, own) in enumerate(examples):
        tokens[:, place, : len(own)] = own_tokens
        relations[place, : len(own), : own.shape[1]] = own
    return tokens, relations
