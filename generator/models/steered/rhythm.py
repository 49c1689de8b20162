"""The decoder's beat level: a GRU that writes the rhythm, one beat at a time."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from generator.models.steered.choice import Chooser
from generator.models.steered.layout import Config, mlp
from generator.models.steered.sketch import Sketch
from generator.music.attributes import ONSET_WEIGHTS
from generator.music.bar import BEATS, REST, TICKS_PER_BEAT
from generator.music.possible import BEAT_PATTERNS


class Rhythm(NamedTuple):
    struck: Tensor  # (B, 24)
    silent: Tensor  # (B, 24)
    states: Tensor  # (B, 4, beat)


class RhythmDecoder(nn.Module):
    """Each beat picks one of the 64 onset patterns, then the ticks at which notes stop."""

    patterns: Tensor  # (64, 6)
    worth: Tensor  # (4, 6, 2): what an onset adds to complexity and to density

    def __init__(self, config: Config) -> None:
        super().__init__()
        beat, options = config.beat, len(BEAT_PATTERNS)
        weights = torch.tensor(ONSET_WEIGHTS, dtype=torch.float32).view(BEATS, TICKS_PER_BEAT)
        self.register_buffer("patterns", torch.tensor(BEAT_PATTERNS).float(), persistent=False)
        self.register_buffer("worth", torch.stack([weights, weights**0], -1), persistent=False)
        self.start = nn.Linear(config.bar, 2 * beat)
        self.position = nn.Parameter(torch.zeros(BEATS, beat))
        self.read = nn.Linear(3 * TICKS_PER_BEAT + 9, beat)
        self.gru = nn.GRUCell(beat, beat)
        self.head = nn.Linear(beat, options + TICKS_PER_BEAT + 5)
        self.was_silent = nn.Linear(config.tick, 1)
        self.stop = mlp(beat + 2 * TICKS_PER_BEAT, beat // 2, TICKS_PER_BEAT)

    def forward(self, sketch: Sketch, chooser: Chooser) -> Rhythm:
        size = len(sketch.plan)
        rows = torch.arange(size, device=sketch.plan.device)
        by_beat = (size, BEATS, TICKS_PER_BEAT)
        guide = chooser.bars.view(by_beat)
        guide_patterns = ((guide >= 0) * 2 ** torch.arange(TICKS_PER_BEAT).to(guide)).sum(-1)
        had_onset = sketch.onsets.sigmoid().view(by_beat)
        had_rest = 3 * self.was_silent(sketch.ticks).view(by_beat)
        had = (had_onset[..., None] * self.worth).sum(2)  # (B, 4, 2)

        state, context = self.start(sketch.context).chunk(2, -1)
        state = state.tanh()
        owed = sketch.plan[:, [0, 2]]  # complexity and notes still to write
        struck = torch.zeros_like(had_onset[:, 0])
        sounding, silence = rows < 0, torch.zeros_like(owed[:, :1])
        onsets, rests, states = [], [], []
        for beat in range(BEATS):
            # A fair share: what this beat had, plus its part of the difference from the plan.
            shortfall = owed - had[:, beat:].sum(1)
            share = had[:, beat] + shortfall / (BEATS - beat)
            tallies = torch.cat([owed / 4, shortfall / 2, share / 2, shortfall.abs() / 2], -1)
            seen = [had_onset[:, beat], had_rest[:, beat].sigmoid(), struck, tallies, silence]
            step = self.read(torch.cat(seen, -1)) + context + self.position[beat]
            state = self.gru(F.silu(step), state)

            # Each pattern is scored by a table, by its ticks (`loyalty` favours those that had
            # an onset), and by how far it leaves the share, which the GRU may nudge.
            sizes = [len(self.patterns), TICKS_PER_BEAT, 1, 2, 2]
            table, favour, loyalty, nudge, strictness = self.head(state).split(sizes, -1)
            favour = favour + 3 * loyalty.exp() * (2 * had_onset[:, beat] - 1)
            gap = self.patterns @ self.worth[beat] - (share + nudge)[:, None]  # (B, 64, 2)
            penalty = (gap.square() * (strictness - 1).exp()[:, None]).sum(-1)
            logits = 2 * table + favour @ self.patterns.T - penalty
            pattern = chooser.choose(logits, guide_patterns[:, beat], rows)
            chooser.score(logits, pattern, rows)
            struck = self.patterns[pattern]
            owed = owed - struck @ self.worth[beat]

            stop = self.stop(torch.cat([state, struck, had_rest[:, beat].sigmoid()], -1))
            silent = self._rests(
                stop + had_rest[:, beat], struck > 0, sounding, guide[:, beat], chooser
            )
            sounding, silence = ~silent[:, -1], silence + silent.float().mean(-1, keepdim=True)
            onsets.append(struck > 0)
            rests.append(silent)
            states.append(state)
        return Rhythm(torch.cat(onsets, -1), torch.cat(rests, -1), torch.stack(states, 1))

    @staticmethod
    def _rests(
        stop: Tensor, struck: Tensor, sounding: Tensor, guide: Tensor, chooser: Chooser
    ) -> Tensor:
        """One beat's silent ticks, (B, 6). A note that has stopped cannot start again."""
        logits = torch.stack([torch.zeros_like(stop), stop], -1)
        stops = chooser.choose(logits, (guide == REST).long(), torch.arange(len(stop)).to(guide))
        could_stop, silent = torch.zeros_like(struck), torch.zeros_like(struck)
        for tick in range(TICKS_PER_BEAT):
            could_stop[:, tick] = sounding & ~struck[:, tick]
            sounding = struck[:, tick] | (sounding & (stops[:, tick] == 0))
            silent[:, tick] = ~sounding
        chooser.score(logits[could_stop], stops[could_stop], could_stop.nonzero()[:, 0])
        return silent
