"""Which of the cells that meet the rules a player would choose.

Each function gives a *strain* for each of some bars (n, ticks). One wrong note is about 1.
"""

import numpy as np

from generator.music.attributes import syncopation
from generator.music.bar import REST, Floats, Ticks, latest_pitches, onsets, pulses
from generator.music.context import is_awkward, joins, time_off_chord
from generator.music.rhythm import (
    PATTERNS,
    accents,
    busier_outline,
    plainer_outline,
    pulse_patterns,
)
from generator.music.similarity import intervals
from generator.takes.rules import Kind, Rules

_WIDEST = 13  # wider intervals are counted with this one
_FAMILIAR = 0.1  # the share of a tune's pulses or intervals at which one is no surprise
_CHANGE_PER_LEVEL = 0.18  # the share of a bar's notes that a free take should replace


def aim(kind: Kind, rules: Rules) -> Ticks:
    """A rough idea of the bar that is wanted, to look for. It is never heard."""
    written, metre = rules.written[None], rules.request.metre
    pulse = np.arange(len(pulses(metre)))[None]
    if kind == "simple":
        plain = plainer_outline(written, metre, pulse >= 0)
        return np.where(rules.needed | rules.kept, written, plain)[0]
    if kind == "decorated":
        # The emptier half of the pulses gain a note, and of equals the weak ones.
        notes = (onsets(written) + 9 * rules.kept).reshape(1, pulse.size, -1).sum(-1)
        emptier = (notes - 0.1 * (pulse % 2)).argsort(stable=True).argsort() < pulse.size / 2
        added, pitches = busier_outline(written, metre, emptier)
        return np.where(added & ~rules.kept, pitches.astype(int).clip(0, 127), written)[0]
    return rules.written


def unlike_the_aim(rules: Rules, wanted: Ticks, bars: Ticks) -> Floats:
    """A simple or a decorated bar should keep the written notes that its aim keeps."""
    written, struck, metre = rules.written, onsets(bars), rules.request.metre
    weights = (1 + accents(metre)) / 3
    other_pitch = (struck & onsets(written) & (bars != written)) @ weights
    lost = (onsets(wanted) & onsets(written) & ~struck) @ weights
    new_rests = ((bars == REST) & (written != REST)).sum(1)
    count = np.abs(struck.sum(1) - onsets(wanted).sum())
    travel, aimed = (np.abs(np.diff(latest_pitches(each))).sum(-1) for each in (bars, wanted))
    leaping = (travel - aimed).clip(0)
    syncopated = (syncopation(bars, metre) - syncopation(written, metre)).clip(0)
    untidy = 0.5 * new_rests + 0.5 * syncopated + 0.12 * leaping
    return 1.5 * other_pitch + lost + 0.3 * count + untidy


def unlike_the_tune(rules: Rules, bars: Ticks, levels: float) -> Floats:
    """A free bar should differ by as much as `levels` suggests, and still be of its tune: in the
    tune's own rhythms and intervals, and like the written bar in how it moves, how busy it is, and
    how it meets the chords and the bar lines."""
    _, metre, context = rules.request
    tune = np.array([slot.bar.ticks for slot in rules.view.slots if slot.bar.metre == metre])
    both = np.vstack([rules.written, bars])

    def gained(values: Floats | Ticks) -> Floats:
        return values[1:] - values[0]

    sizes, arrives = intervals(both)
    own_sizes, own_arrives = intervals(tune)
    by_size = _surprise(np.abs(own_sizes[own_arrives]).clip(0, _WIDEST), _WIDEST + 1)
    by_pattern = _surprise(pulse_patterns(onsets(tune)).ravel(), len(PATTERNS))
    # The shares of its intervals that are repeats, steps, skips and leaps.
    kinds = np.digitize(np.abs(sizes), (1, 3, 5))[..., None] == np.arange(4)
    motion = (kinds & arrives[..., None]).sum(1) / arrives.sum(1, keepdims=True).clip(1)
    replaced = (bars != rules.written)[:, onsets(rules.written) & ~rules.kept].mean(1)
    return (
        0.6 * gained(by_pattern[pulse_patterns(onsets(both))].sum(1)).clip(0)
        + 0.3 * gained((by_size[np.abs(sizes).clip(0, _WIDEST)] * arrives).sum(1)).clip(0)
        + 3 * np.abs(gained(time_off_chord(both, context, metre)))
        + 0.2 * np.abs(gained(joins(both, context))).sum(1)
        + 2 * is_awkward(joins(bars, context)).sum(1)
        + 2 * np.abs(replaced - min(_CHANGE_PER_LEVEL * levels, 1))
        + np.abs(gained(motion)).sum(1)
        + 0.2 * np.abs(gained(onsets(both).sum(1)))
    )


def _surprise(seen: Ticks, kinds: int) -> Floats:
    counts = np.bincount(seen, minlength=kinds) + 0.15
    return np.log(_FAMILIAR * counts.sum() / counts).clip(0)
