"""Data augmentation: random edits to bars, made-up contexts, and bars for missing metres.

A folk corpus is narrow, and users bring anything. `diversify` widens what a model learns to
reproduce; `edit` makes a related bar with other attributes, to show what a control does.

short bars, so those are made up.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from generator.corpus.split import without_repeats
from generator.music.bar import (
    HIGHEST,
    HOLD,
    LOWEST,
    REST,
    TICKS_PER_PULSE,
    Flags,
    Floats,
    Ticks,
    last_struck,
    onsets,
    pulses,
    tick_count,
    tick_lengths,
    transpose,
)
from generator.music.chords import (
    DIMINISHED,
    MAJOR,
    MAJOR_SEVENTH,
    MINOR,
    MINOR_SEVENTH,
    SEVENTH,
    chord_of,
    pitch_classes_of,
)
from generator.music.context import ABSENT, Requests, closing_ticks
from generator.music.metre import MetreOrSpan
from generator.music.rhythm import (
    PATTERNS,
    accents,
    busier_outline,
    is_quarter,
    mixed_patterns,
    onset_weights,
    plainer_outline,
    pulse_patterns,
)
from generator.music.similarity import key_pitch_classes


def spell(struck: Flags, pitches: Ticks, stops: Flags) -> Ticks:
    """Bars in which each note lasts until the next onset or stop. None is left silent."""
    tick = np.arange(struck.shape[-1])
    struck = struck | (~struck.any(-1, keepdims=True) & (tick == 0))
    last_onset = np.maximum.accumulate(np.where(struck, tick, -1), -1)
    last_stop = np.maximum.accumulate(np.where(stops, tick, -1), -1)
    sounding = (last_onset >= 0) & (last_onset >= last_stop)
    return np.where(struck, pitches, np.where(sounding, HOLD, REST))


def pad(bars: Requests, metre: MetreOrSpan, pulse: int) -> Requests:
    """A few pulses as bars of `metre`, starting at `pulse`, with rests around them."""
    before = pulse * TICKS_PER_PULSE
    after = tick_count(metre) - before - bars.ticks.shape[-1]
    ticks = np.pad(bars.ticks, ((0, 0), (before, after)), constant_values=REST)
    alone = Requests.alone(ticks, metre, bars.context.scale)
    return alone.with_context(before=bars.context.before, after=bars.context.after)


def join(heads: Requests, tails: Sequence[Requests], at: int | Ticks) -> Requests:
    """Each head up to tick `at`, and then whichever of its tails follows on most smoothly, moved
    into the head's key with the note after it."""
    early = np.arange(heads.ticks.shape[-1]) < at
    arrival = last_struck(np.where(early, heads.ticks, REST))[:, -1]
    options = np.stack([np.where(early, REST, tail.ticks) for tail in tails])
    starts = last_struck(options)[..., 0]
    to_key = heads.context.scale - np.stack([tail.context.scale for tail in tails])
    leaps = (starts + to_key - arrival + 6) % 12 - 6
    shifts = (arrival + leaps - starts) * (arrival >= 0)
    options = transpose(options, shifts[..., None])
    afters = transpose(np.stack([tail.context.after for tail in tails]), shifts)
    outside = (onsets(options) & ((options < LOWEST) | (options > HIGHEST))).any(-1)
    best = (np.abs(np.abs(leaps) - 2) + 99 * outside).argmin(0), np.arange(len(arrival))
    joined = np.where(early, heads.ticks, options[best])
    pitches = last_struck(joined).clip(LOWEST, HIGHEST)
    heads = heads.with_context(after=afters[best])
    return heads._replace(ticks=spell(onsets(joined), pitches, joined == REST))


def pattern_shares(bars: Requests) -> Floats:
    """(pulses, 64): how common each pattern is, with a floor so that none is ruled out."""
    patterns, kinds = pulse_patterns(onsets(bars.ticks)), is_quarter(bars.metre)
    counts = np.stack(
        [np.bincount(patterns[:, kinds == kind].ravel(), minlength=len(PATTERNS)) for kind in kinds]
    )
    shares = counts / counts.sum(-1, keepdims=True) + 5e-4
    return shares / shares.sum(-1, keepdims=True)


@dataclass(frozen=True)
class Editor:
    corpus: Requests
    random: np.random.Generator

    def draw(self, size: int) -> Requests:
        return self.corpus.take(self.random.integers(len(self.corpus.ticks), size=size))

    def transposed(self, bars: Requests) -> Requests:
        """Each bar in any key that keeps it within the model's pitches."""
        pitches = last_struck(bars.ticks)
        shifts = self.random.integers(LOWEST - pitches.min(-1), HIGHEST - pitches.max(-1) + 1)
        return bars.transposed(shifts)

    def diversify(self, size: int) -> Requests:
        bars = self.draw(size)
        for share, change in (
            (0.15, self._squeeze),
            (0.1, self.dotted),
            (0.4, self._splice),
            (0.15, self._thin),
            (0.25, self.edit),
            (0.1, self._add_rests),
            (0.06, self._open_with_rest),
            (0.1, self._roughen),
        ):
            if (rows := self._chance(share, size)[:, 0]).any():
                bars.ticks[rows] = change(bars.take(rows))
        return self.transposed(bars)

    def edit(self, bars: Requests) -> Ticks:
        """Another rhythm and another curve, in the same key."""
        (size, width), random = bars.ticks.shape, self.random
        shares = pattern_shares(self.draw(512))
        # Flattened shares bring up rare patterns; a random tilt makes whole bars sparse or busy.
        tilt = random.normal(0.2, 0.7, (size, 1, 1)) * PATTERNS.sum(-1)
        odds = 0.35 * np.log(shares) + tilt - 99 * mixed_patterns(bars.metre)
        drawn = (odds + random.gumbel(size=odds.shape)).argmax(-1)
        swapped = random.random(drawn.shape) < random.uniform(-0.2, 1.3, (size, 1))
        struck = PATTERNS[np.where(swapped, drawn, pulse_patterns(onsets(bars.ticks)))]
        edited = spell(struck.reshape(size, width), last_struck(bars.ticks), bars.ticks == REST)
        for share, change in ((0.2, self._thin), (0.08, self._add_rests)):
            changed = change(bars._replace(ticks=edited))
            edited = np.where(self._chance(share, size), changed, edited)

        struck, pitches = onsets(edited), last_struck(edited)
        centre = pitches.mean(-1, keepdims=True)
        curve = centre + (pitches - centre) * (1 + self._amount(0.6, -1, 1.4, size))
        curve += self._amount(0.4, -5, 5, size) * (-1) ** struck.cumsum(-1)
        curve += self._amount(0.3, -9, 9, size) * np.linspace(-1, 1, width)
        curve += self._amount(0.15, -7, 7, size)
        return np.where(struck, _snapped(curve, bars), edited)

    def disguise(self, bars: Requests) -> Ticks:
        """The same notes on the pulses, with fewer or other ones between them. To undo this is to
        add the passing notes and turns that a player would."""
        size, width = bars.ticks.shape
        between = np.arange(width) % TICKS_PER_PULSE > 0
        struck, pitches = onsets(bars.ticks), last_struck(bars.ticks)
        chances = self.random.random((2, size, width)) < self.random.random((2, size, 1)) ** 2
        dropped, moved = chances & between
        curve = pitches + moved * self._chance(0.5, size) * self.random.normal(0, 3, (size, width))
        return spell(struck & ~dropped, _snapped(curve, bars), bars.ticks == REST)

    def plainer(self, bars: Requests) -> Ticks:
        """As a teacher would simplify all of a bar, or some of its pulses."""
        size, pulses = len(bars.ticks), bars.ticks.shape[1] // TICKS_PER_PULSE
        chosen = self._chance(0.6, size) | self._chance(0.5, size, pulses)
        return plainer_outline(bars.ticks, bars.metre, chosen)

    def busier(self, bars: Requests) -> Ticks:
        size, pulses = len(bars.ticks), bars.ticks.shape[1] // TICKS_PER_PULSE
        added, curve = busier_outline(bars.ticks, bars.metre, self._chance(0.45, size, pulses))
        return np.where(added, _snapped(curve, bars), bars.ticks)

    def dotted(self, bars: Requests) -> Ticks:
        """Even eighths made long and short, as hornpipes, marches and jigs are often written."""
        by_pulse = bars.ticks.reshape(len(bars.ticks), -1, TICKS_PER_PULSE)
        patterns, quarter = pulse_patterns(onsets(bars.ticks)), is_quarter(bars.metre)
        even = (patterns == np.where(quarter, 0b001001, 0b010101)) & (by_pulse != REST).all(-1)
        order = np.where(quarter[:, None], [0, 1, 2, 4, 5, 3], [0, 1, 3, 2, 4, 5])
        uneven = np.take_along_axis(by_pulse, order[None], -1)
        return np.where(even[..., None], uneven, by_pulse).reshape(bars.ticks.shape)

    def _chance(self, share: float, size: int, width: int = 1) -> Flags:
        return self.random.random((size, width)) < share

    def _amount(self, share: float, low: float, high: float, size: int) -> Floats:
        return self._chance(share, size) * self.random.uniform(low, high, (size, 1))

    def _squeeze(self, bars: Requests) -> Ticks:
        """Two bars at double speed, which supplies runs of sixteenths."""
        size, quarter = len(bars.ticks), is_quarter(bars.metre)[:, None]
        eighths = np.flatnonzero(np.where(quarter, [1, 0, 0, 1, 0, 0], [1, 0, 1, 0, 1, 0]))
        sixteenths = np.flatnonzero(np.where(quarter, [1, 1, 0, 1, 0, 1], 1))
        other = self.draw(size)
        to_key = (bars.context.scale - other.context.scale + 6) % 12 - 6
        following = transpose(other.ticks, to_key[:, None])
        pair = np.stack([bars.ticks, following], 1)
        struck, pitches = np.zeros(bars.ticks.shape, dtype=bool), np.zeros_like(bars.ticks)
        struck[:, sixteenths] = onsets(pair)[..., eighths].reshape(size, -1)
        pitches[:, sixteenths] = last_struck(pair)[..., eighths].reshape(size, -1)
        return spell(struck, pitches.clip(LOWEST, HIGHEST), np.zeros_like(struck))

    def _splice(self, bars: Requests) -> Ticks:
        size, width = bars.ticks.shape
        pulse = self.random.integers(1, max(width // TICKS_PER_PULSE, 2), (size, 1))
        return join(bars, [self.draw(size)], TICKS_PER_PULSE * pulse).ticks

    def _thin(self, bars: Requests) -> Ticks:
        ticks = bars.ticks
        kept = self.random.random(ticks.shape) < self.random.uniform(0.1, 0.9, (len(ticks), 1))
        kept[:, :1] |= self._chance(0.8, len(ticks))
        return spell(onsets(ticks) & kept, last_struck(ticks), ticks == REST)

    def _add_rests(self, bars: Requests) -> Ticks:
        ticks = bars.ticks
        stops = self.random.random(ticks.shape) < self.random.random((len(ticks), 1)) ** 2
        dropped = stops & self._chance(0.25, *ticks.shape)
        return spell(onsets(ticks) & ~dropped, last_struck(ticks), (ticks == REST) | stops)

    def _open_with_rest(self, bars: Requests) -> Ticks:
        ticks, (size, width) = bars.ticks, bars.ticks.shape
        late = self.random.integers(1, width * 7 // 8, (size, 1)) <= np.arange(width)
        return spell(onsets(ticks) & late, last_struck(ticks), ticks == REST)

    def _roughen(self, bars: Requests) -> Ticks:
        """Chromatic notes, and now and then onsets on any tick at all."""
        ticks = bars.ticks
        stray = self.random.random(ticks.shape) < self.random.random((len(ticks), 1)) ** 5
        nudges = self.random.integers(-2, 3, ticks.shape) * self._chance(0.3, *ticks.shape)
        pitches = (last_struck(ticks) + nudges).clip(LOWEST, HIGHEST)
        return spell(onsets(ticks) | stray, pitches, ticks == REST)


def _snapped(curve: Floats, bars: Requests) -> Ticks:
    """The nearest pitches that suit each bar's key."""
    candidates = np.arange(LOWEST, HIGHEST + 1)
    off_key = ~key_pitch_classes(bars.ticks, bars.context.scale)[:, None, candidates % 12]
    return candidates[(np.abs(curve[..., None] - candidates) + 99 * off_key).argmin(-1)]


# Chords by their root's semitones above the major scale's first note, and how usual each is.
_USUAL = {
    MAJOR: {0: 10, 5: 5, 7: 6, 2: 0.4, 4: 0.4, 10: 0.3, 9: 0.1},
    MINOR: {9: 3, 2: 3, 4: 1, 5: 0.1},
    SEVENTH: {7: 2, 2: 0.1, 4: 0.15, 9: 0.05, 0: 0.05},
    MINOR_SEVENTH: {2: 0.15, 9: 0.1, 4: 0.05},
    MAJOR_SEVENTH: {0: 0.05, 5: 0.05},
    DIMINISHED: {11: 0.1, 6: 0.05},
}
_ROOTED = [(root, kind) for kind, roots in _USUAL.items() for root in roots]
# (12, chords): in each scale.
_CHORDS = np.array(
    [[chord_of(scale + root + k for k in kind) for root, kind in _ROOTED] for scale in range(12)]
)
_TONES = pitch_classes_of(_CHORDS)
_LOG_ODDS = np.log([_USUAL[kind][root] for root, kind in _ROOTED])
_PULL_OF_THE_MELODY = 13

_NO_CONTEXT, _NO_CHORDS, _NO_NEIGHBOUR, _SHORT, _CLOSING = 0.2, 0.15, 0.08, 0.07, 0.04


def set_in_context(bars: Requests, random: np.random.Generator) -> Requests:
    """Each bar with a context that suits it, of which any part may be missing."""
    (size, width), known = bars.ticks.shape, bars.context

    def chance(share: float) -> Flags:
        return random.random((size,)) < share

    alone = chance(_NO_CONTEXT)
    ends = np.flatnonzero(accents(bars.metre))[1:]
    heard = random.choice(ends, size, p=(odds := accents(bars.metre)[ends] ** 2) / odds.sum())
    short = chance(_SHORT) & ~alone & (onsets(bars.ticks).argmax(1) < heard)
    heard = np.where(short, heard, width)
    cut_off = np.where(np.arange(width) < heard[:, None], REST, bars.ticks)
    after = last_struck(np.column_stack([cut_off, known.after]))[:, 0].clip(ABSENT)
    bars = bars.with_context(heard=heard)
    bars = bars._replace(ticks=bars.as_heard(bars.ticks))

    closes = ((known.closing >= 0) | chance(_CLOSING) | (short & chance(0.8))) & ~alone
    harmony = np.where(known.harmony.any(1, keepdims=True), known.harmony, _chords(bars, random))
    accompanied = ~(alone | chance(_NO_CHORDS))[:, None] & (np.arange(width) < heard[:, None])
    return bars.with_context(
        before=np.where(alone | chance(_NO_NEIGHBOUR), ABSENT, known.before),
        after=np.where(alone | chance(_NO_NEIGHBOUR), ABSENT, after),
        closing=np.where(closes, closing_ticks(bars.ticks, bars.metre), ABSENT),
        harmony=harmony * accompanied,
    )


def _chords(bars: Requests, random: np.random.Generator) -> Ticks:
    """A chord for each bar, half bar or pulse, drawn by how much of the melody it holds."""
    size, pulses = len(bars.ticks), bars.ticks.shape[1] // TICKS_PER_PULSE
    pulse, scale = np.arange(pulses), bars.context.scale
    divisions = np.stack([0 * pulse, pulse >= (pulses + 1) // 2, pulse])
    part = divisions[random.choice(3, size, p=(0.52, 0.42, 0.06))]  # (n, pulses)
    weights = (bars.ticks != REST) * tick_lengths(bars.metre)
    weights += 3 * onsets(bars.ticks) * (accents(bars.metre) - 1).clip(0)
    by_tick = np.eye(12)[last_struck(bars.ticks) % 12] * weights[..., None]
    by_pulse = by_tick.reshape(size, pulses, TICKS_PER_PULSE, 12).sum(2)
    by_part = (part[:, None] == pulse[:, None]) @ by_pulse  # (n, parts, 12)
    held = by_part @ _TONES[scale].transpose(0, 2, 1) / by_part.sum(-1, keepdims=True).clip(1)
    odds = _PULL_OF_THE_MELODY * held + _LOG_ODDS + random.gumbel(size=held.shape)
    chosen = np.take_along_axis(odds.argmax(-1), part, 1)
    return _CHORDS[scale[:, None], chosen].repeat(TICKS_PER_PULSE, 1)


_ENOUGH = 1500
_CANDIDATES = 6
# For each tick of a quarter, the tick of a dotted quarter that takes its note: eighths swing.
_SWUNG = [0, 2, 2, 4, 4, 5]


def supply_metres(
    bars: Mapping[MetreOrSpan, Requests], metres: Iterable[MetreOrSpan]
) -> dict[MetreOrSpan, Requests]:
    """Each metre's own bars, those of any that shares its ticks and weights (4/4 and 2/2), and
    spliced ones until it has as many as the commonest metre, or 1,500."""
    sets = [each for each in bars.values() if len(each.ticks)]
    enough = min(_ENOUGH, max(len(each.ticks) for each in sets))
    supplied = {}
    for metre in metres:
        random = np.random.default_rng(list(map(int, onset_weights(metre) * 100)))
        alike = [each for each in sets if _same_grid(each.metre, metre)]
        if (lacking := enough - sum(len(each.ticks) for each in alike)) > 0:
            alike.append(_spliced(sets, metre, lacking, random))
        supplied[metre] = without_repeats(Requests.together(alike, metre))
    return supplied


def _same_grid(one: MetreOrSpan, other: MetreOrSpan) -> bool:
    return pulses(one) == pulses(other) and np.array_equal(onset_weights(one), onset_weights(other))


def _spliced(
    sets: Sequence[Requests], metre: MetreOrSpan, count: int, random: np.random.Generator
) -> Requests:
    """The bar is filled from the left with the longest runs of pulses that real bars can give."""
    kinds, done = is_quarter(metre).tolist(), 0
    bars: Requests | None = None
    while done < len(kinds):
        donors = _openings(sets, kinds[done], _first_run(kinds[done:]))
        width = donors.ticks.shape[-1]
        drawn = [
            pad(donors.take(random.integers(len(donors.ticks), size=count)), metre, done)
            for _ in range(_CANDIDATES)
        ]
        bars = drawn[0] if bars is None else join(bars, drawn, done * TICKS_PER_PULSE)
        done += width // TICKS_PER_PULSE
    assert bars is not None
    return bars


def _first_run(kinds: Sequence[bool]) -> int:
    """How many pulses at the start are of the first one's kind."""
    return len(list(takewhile(lambda kind: kind == kinds[0], kinds)))


def _openings(sets: Sequence[Requests], quarter: bool, most: int) -> Requests:
    """The first pulses of real bars, up to `most`, and as many as a good share of them have."""
    fitting = [each for each in sets if is_quarter(each.metre)[0] == quarter]
    found = fitting or sets
    lengths = np.array([_first_run(is_quarter(each.metre).tolist()) for each in found])
    length = min(most, int(np.quantile(lengths.repeat([len(each.ticks) for each in found]), 0.5)))
    long_enough = (each for each, has in zip(found, lengths, strict=True) if has >= length)
    donors = Requests.together([_cut(each, length * TICKS_PER_PULSE) for each in long_enough])
    donors = donors.take(onsets(donors.ticks).sum(-1) > 0)
    if fitting:
        return donors
    # With no pulse of this kind, three eighths and a triplet stand in for each other.
    ticks = donors.ticks
    moved = np.tile([0, 0, 2, 2, 4, 4] if quarter else _SWUNG, length)
    moved += np.arange(len(moved)) // TICKS_PER_PULSE * TICKS_PER_PULSE
    struck = onsets(ticks) @ (moved[:, None] == np.arange(len(moved)))
    latest = np.searchsorted(moved, np.arange(len(moved)), "right") - 1
    return donors._replace(ticks=spell(struck, last_struck(ticks)[:, latest], ticks == REST))


def _cut(bars: Requests, width: int) -> Requests:
    """The first ticks of each bar, with the note that follows them."""
    after = last_struck(np.column_stack([bars.ticks[:, width:], bars.context.after]))[:, 0]
    alone = Requests.alone(bars.ticks[:, :width], bars.metre, bars.context.scale)
    return alone.with_context(before=bars.context.before, after=after.clip(-1))
