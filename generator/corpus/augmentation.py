"""Data augmentation: random edits to bars, made-up contexts, and bars for missing metres.

A folk corpus is narrow, and users bring anything. `Augmenter` widens the range of bars that a model
learns. `with_random_context` makes up the chords and short bars that the corpus lacks, and
`fill_in_metres` splices bars for the metres of which it has few.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from generator.corpus.split import deduplicated
from generator.music.bar import (
    HIGHEST,
    HOLD,
    LOWEST,
    REST,
    TICKS_PER_PULSE,
    Flags,
    Floats,
    Ticks,
    latest_pitches,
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
    chord_mask,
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

# The odds of each chord, by its kind and its root's semitones above the major scale's first note.
_CHORD_ODDS = {
    MAJOR: {0: 10, 5: 5, 7: 6, 2: 0.4, 4: 0.4, 10: 0.3, 9: 0.1},
    MINOR: {9: 3, 2: 3, 4: 1, 5: 0.1},
    SEVENTH: {7: 2, 2: 0.1, 4: 0.15, 9: 0.05, 0: 0.05},
    MINOR_SEVENTH: {2: 0.15, 9: 0.1, 4: 0.05},
    MAJOR_SEVENTH: {0: 0.05, 5: 0.05},
    DIMINISHED: {11: 0.1, 6: 0.05},
}
_CHOICES = [(root, kind) for kind, roots in _CHORD_ODDS.items() for root in roots]
# (12, chords): the mask of each of those chords in each scale.
_CHORDS = np.array(
    [[chord_mask(scale + root + k for k in kind) for root, kind in _CHOICES] for scale in range(12)]
)
_TONES = pitch_classes_of(_CHORDS)
_LOG_ODDS = np.log([_CHORD_ODDS[kind][root] for root, kind in _CHOICES])
_MELODY_WEIGHT = 13

# The chance of each case in `with_random_context`.
_NO_CONTEXT, _NO_CHORDS, _NO_NEIGHBOUR, _SHORT, _CLOSING = 0.2, 0.15, 0.08, 0.07, 0.04

_ENOUGH_BARS, _TAILS_PER_SPLICE = 1500, 6
# For each tick of a quarter, the tick of a dotted quarter that takes its note: eighths swing.
_SWUNG = [0, 2, 2, 4, 4, 5]


@dataclass(frozen=True)
class Augmenter:
    """Draws bars from a corpus, and edits them at random. Most edits return just the new ticks."""

    corpus: Requests
    random: np.random.Generator

    def draw(self, size: int) -> Requests:
        return self.corpus.take(self.random.integers(len(self.corpus.ticks), size=size))

    def transposed(self, bars: Requests) -> Requests:
        """Each bar in a random key that keeps it within the model's pitches."""
        pitches = latest_pitches(bars.ticks)
        shifts = self.random.integers(LOWEST - pitches.min(-1), HIGHEST - pitches.max(-1) + 1)
        return bars.transposed(shifts)

    def diversify(self, size: int) -> Requests:
        """`size` bars drawn from the corpus, each given a random mix of edits and transposed."""
        bars = self.draw(size)
        for share, change in (
            (0.15, self._double_speed),
            (0.1, self.dotted),
            (0.4, self._splice),
            (0.15, self._thin),
            (0.25, self.edit),
            (0.1, self._add_rests),
            (0.06, self._open_with_rest),
            (0.1, self._add_noise),
        ):
            if (rows := self._chance(share, size)[:, 0]).any():
                bars.ticks[rows] = change(bars.take(rows))
        return self.transposed(bars)

    def edit(self, bars: Requests) -> Ticks:
        """Each bar with a randomly changed rhythm and contour, in the same key."""
        (size, width), random = bars.ticks.shape, self.random
        shares = pattern_shares(self.draw(512))
        # Flattened shares bring up rare patterns; a random tilt makes whole bars sparse or busy.
        tilt = random.normal(0.2, 0.7, (size, 1, 1)) * PATTERNS.sum(-1)
        odds = 0.35 * np.log(shares) + tilt - 99 * mixed_patterns(bars.metre)
        drawn = (odds + random.gumbel(size=odds.shape)).argmax(-1)
        swapped = random.random(drawn.shape) < random.uniform(-0.2, 1.3, (size, 1))
        is_onset = PATTERNS[np.where(swapped, drawn, pulse_patterns(onsets(bars.ticks)))]
        edited = bars_from_onsets(
            is_onset.reshape(size, width), latest_pitches(bars.ticks), bars.ticks == REST
        )
        for share, change in ((0.2, self._thin), (0.08, self._add_rests)):
            changed = change(bars._replace(ticks=edited))
            edited = np.where(self._chance(share, size), changed, edited)

        is_onset, pitches = onsets(edited), latest_pitches(edited)
        centre = pitches.mean(-1, keepdims=True)
        curve = centre + (pitches - centre) * (1 + self._sometimes_uniform(0.6, -1, 1.4, size))
        curve += self._sometimes_uniform(0.4, -5, 5, size) * (-1) ** is_onset.cumsum(-1)
        curve += self._sometimes_uniform(0.3, -9, 9, size) * np.linspace(-1, 1, width)
        curve += self._sometimes_uniform(0.15, -7, 7, size)
        return np.where(is_onset, _snap_to_key(curve, bars), edited)

    def disguise(self, bars: Requests) -> Ticks:
        """Each bar with its notes between pulses dropped or moved at random. A model that learns to
        undo this learns the passing notes and turns that a player would add."""
        size, width = bars.ticks.shape
        between = np.arange(width) % TICKS_PER_PULSE > 0
        is_onset, pitches = onsets(bars.ticks), latest_pitches(bars.ticks)
        chances = self.random.random((2, size, width)) < self.random.random((2, size, 1)) ** 2
        dropped, moved = chances & between
        curve = pitches + moved * self._chance(0.5, size) * self.random.normal(0, 3, (size, width))
        return bars_from_onsets(is_onset & ~dropped, _snap_to_key(curve, bars), bars.ticks == REST)

    def plainer(self, bars: Requests) -> Ticks:
        """Each bar with its weakest notes dropped, throughout or in random pulses."""
        size = len(bars.ticks)
        chosen = self._chance(0.6, size) | self._chance(0.5, size, len(pulses(bars.metre)))
        return plainer_outline(bars.ticks, bars.metre, chosen)

    def busier(self, bars: Requests) -> Ticks:
        """Each bar with a passing or neighbour note added in random pulses."""
        chosen = self._chance(0.45, len(bars.ticks), len(pulses(bars.metre)))
        added, curve = busier_outline(bars.ticks, bars.metre, chosen)
        return np.where(added, _snap_to_key(curve, bars), bars.ticks)

    def dotted(self, bars: Requests) -> Ticks:
        """Each bar with its even eighths made long and short, as in a hornpipe or march."""
        by_pulse = bars.ticks.reshape(len(bars.ticks), -1, TICKS_PER_PULSE)
        patterns, quarter = pulse_patterns(onsets(bars.ticks)), is_quarter(bars.metre)
        even = (patterns == np.where(quarter, 0b001001, 0b010101)) & (by_pulse != REST).all(-1)
        order = np.where(quarter[:, None], [0, 1, 2, 4, 5, 3], [0, 1, 3, 2, 4, 5])
        uneven = np.take_along_axis(by_pulse, order[None], -1)
        return np.where(even[..., None], uneven, by_pulse).reshape(bars.ticks.shape)

    def _chance(self, share: float, size: int, width: int = 1) -> Flags:
        return self.random.random((size, width)) < share

    def _sometimes_uniform(self, share: float, low: float, high: float, size: int) -> Floats:
        """(size, 1): a uniform draw in a random `share` of the rows, and 0 in the others."""
        return self._chance(share, size) * self.random.uniform(low, high, (size, 1))

    def _double_speed(self, bars: Requests) -> Ticks:
        """Each bar and a random other one, at double speed. This supplies runs of sixteenths."""
        size, quarter = len(bars.ticks), is_quarter(bars.metre)[:, None]
        eighths = np.flatnonzero(np.where(quarter, [1, 0, 0, 1, 0, 0], [1, 0, 1, 0, 1, 0]))
        sixteenths = np.flatnonzero(np.where(quarter, [1, 1, 0, 1, 0, 1], 1))
        other = self.draw(size)
        to_key = (bars.context.scale - other.context.scale + 6) % 12 - 6
        following = transpose(other.ticks, to_key[:, None])
        pair = np.stack([bars.ticks, following], 1)
        is_onset, pitches = np.zeros(bars.ticks.shape, dtype=bool), np.zeros_like(bars.ticks)
        is_onset[:, sixteenths] = onsets(pair)[..., eighths].reshape(size, -1)
        pitches[:, sixteenths] = latest_pitches(pair)[..., eighths].reshape(size, -1)
        return bars_from_onsets(is_onset, pitches.clip(LOWEST, HIGHEST), np.zeros_like(is_onset))

    def _splice(self, bars: Requests) -> Ticks:
        """Each bar with its end, from a random pulse on, replaced by that of another bar."""
        size, width = bars.ticks.shape
        pulse = self.random.integers(1, max(width // TICKS_PER_PULSE, 2), (size, 1))
        return join(bars, [self.draw(size)], TICKS_PER_PULSE * pulse).ticks

    def _thin(self, bars: Requests) -> Ticks:
        """Each bar with random notes merged into the note before."""
        ticks = bars.ticks
        kept = self.random.random(ticks.shape) < self.random.uniform(0.1, 0.9, (len(ticks), 1))
        kept[:, :1] |= self._chance(0.8, len(ticks))
        return bars_from_onsets(onsets(ticks) & kept, latest_pitches(ticks), ticks == REST)

    def _add_rests(self, bars: Requests) -> Ticks:
        ticks = bars.ticks
        stops = self.random.random(ticks.shape) < self.random.random((len(ticks), 1)) ** 2
        dropped = stops & self._chance(0.25, *ticks.shape)
        return bars_from_onsets(
            onsets(ticks) & ~dropped, latest_pitches(ticks), (ticks == REST) | stops
        )

    def _open_with_rest(self, bars: Requests) -> Ticks:
        ticks, (size, width) = bars.ticks, bars.ticks.shape
        late = self.random.integers(1, width * 7 // 8, (size, 1)) <= np.arange(width)
        return bars_from_onsets(onsets(ticks) & late, latest_pitches(ticks), ticks == REST)

    def _add_noise(self, bars: Requests) -> Ticks:
        """Each bar with random pitches nudged, and now and then with onsets on any tick."""
        ticks = bars.ticks
        stray = self.random.random(ticks.shape) < self.random.random((len(ticks), 1)) ** 5
        nudges = self.random.integers(-2, 3, ticks.shape) * self._chance(0.3, *ticks.shape)
        pitches = (latest_pitches(ticks) + nudges).clip(LOWEST, HIGHEST)
        return bars_from_onsets(onsets(ticks) | stray, pitches, ticks == REST)


def bars_from_onsets(is_onset: Flags, pitches: Ticks, stops: Flags) -> Ticks:
    """Bars in which each note lasts until the next onset or stop. An empty bar gets one note."""
    tick = np.arange(is_onset.shape[-1])
    is_onset = is_onset | (~is_onset.any(-1, keepdims=True) & (tick == 0))
    last_onset = np.maximum.accumulate(np.where(is_onset, tick, -1), -1)
    last_stop = np.maximum.accumulate(np.where(stops, tick, -1), -1)
    sounding = (last_onset >= 0) & (last_onset >= last_stop)
    return np.where(is_onset, pitches, np.where(sounding, HOLD, REST))


def _pad_to_metre(bars: Requests, metre: MetreOrSpan, pulse: int) -> Requests:
    """Fragments of a few pulses as bars of `metre`, starting at `pulse`, with rests around."""
    before = pulse * TICKS_PER_PULSE
    after = tick_count(metre) - before - bars.ticks.shape[-1]
    ticks = np.pad(bars.ticks, ((0, 0), (before, after)), constant_values=REST)
    alone = Requests.from_ticks(ticks, metre, bars.context.scale)
    return alone.with_context(before=bars.context.before, after=bars.context.after)


def join(heads: Requests, tails: Sequence[Requests], at: int | Ticks) -> Requests:
    """Each head up to tick `at`, followed by whichever of its candidate tails joins most smoothly.
    The tail and the note after it are transposed into the head's key."""
    early = np.arange(heads.ticks.shape[-1]) < at
    arrival = latest_pitches(np.where(early, heads.ticks, REST))[:, -1]
    options = np.stack([np.where(early, REST, tail.ticks) for tail in tails])
    starts = latest_pitches(options)[..., 0]
    to_key = heads.context.scale - np.stack([tail.context.scale for tail in tails])
    leaps = (starts + to_key - arrival + 6) % 12 - 6
    shifts = np.where(arrival >= 0, arrival + leaps - starts, 0)
    options = transpose(options, shifts[..., None])
    afters = transpose(np.stack([tail.context.after for tail in tails]), shifts)
    outside = (onsets(options) & ((options < LOWEST) | (options > HIGHEST))).any(-1)
    best = (np.abs(np.abs(leaps) - 2) + 99 * outside).argmin(0), np.arange(len(arrival))
    joined = np.where(early, heads.ticks, options[best])
    pitches = latest_pitches(joined).clip(LOWEST, HIGHEST)
    heads = heads.with_context(after=afters[best])
    return heads._replace(ticks=bars_from_onsets(onsets(joined), pitches, joined == REST))


def pattern_shares(bars: Requests) -> Floats:
    """(pulses, 64): the frequency of each onset pattern, with a floor so that none is ruled out."""
    patterns, kinds = pulse_patterns(onsets(bars.ticks)), is_quarter(bars.metre)
    counts = np.stack(
        [np.bincount(patterns[:, kinds == kind].ravel(), minlength=len(PATTERNS)) for kind in kinds]
    )
    shares = counts / counts.sum(-1, keepdims=True) + 5e-4
    return shares / shares.sum(-1, keepdims=True)


def _snap_to_key(curve: Floats, bars: Requests) -> Ticks:
    """Fractional pitches (n, ticks) rounded to the nearest in each bar's key or accidentals."""
    candidates = np.arange(LOWEST, HIGHEST + 1)
    off_key = ~key_pitch_classes(bars.ticks, bars.context.scale)[:, None, candidates % 12]
    return candidates[(np.abs(curve[..., None] - candidates) + 99 * off_key).argmin(-1)]


def with_random_context(bars: Requests, random: np.random.Generator) -> Requests:
    """The bars with random but fitting chords, closes and lengths, and some context left out."""
    (size, width), known = bars.ticks.shape, bars.context

    def chance(share: float) -> Flags:
        return random.random((size,)) < share

    alone = chance(_NO_CONTEXT)
    ends = np.flatnonzero(accents(bars.metre))[1:]
    odds = accents(bars.metre)[ends] ** 2
    heard = random.choice(ends, size, p=odds / odds.sum())
    short = chance(_SHORT) & ~alone & (onsets(bars.ticks).argmax(1) < heard)
    heard = np.where(short, heard, width)
    cut_off = np.where(np.arange(width) < heard[:, None], REST, bars.ticks)
    after = latest_pitches(np.column_stack([cut_off, known.after]))[:, 0].clip(ABSENT)
    bars = bars.with_context(heard=heard)
    bars = bars._replace(ticks=bars.cut_to_length(bars.ticks))

    closes = ((known.closing >= 0) | chance(_CLOSING) | (short & chance(0.8))) & ~alone
    has_chords = known.harmony.any(1, keepdims=True)
    harmony = np.where(has_chords, known.harmony, random_chords(bars, random))
    accompanied = ~(alone | chance(_NO_CHORDS))[:, None] & (np.arange(width) < heard[:, None])
    return bars.with_context(
        before=np.where(alone | chance(_NO_NEIGHBOUR), ABSENT, known.before),
        after=np.where(alone | chance(_NO_NEIGHBOUR), ABSENT, after),
        closing=np.where(closes, closing_ticks(bars.ticks, bars.metre), ABSENT),
        harmony=np.where(accompanied, harmony, 0),
    )


def random_chords(bars: Requests, random: np.random.Generator) -> Ticks:
    """Chord masks (n, ticks), drawn for each bar, half bar or pulse by their fit to the melody."""
    size, count = len(bars.ticks), len(pulses(bars.metre))
    pulse, scale = np.arange(count), bars.context.scale
    divisions = np.stack([np.zeros_like(pulse), pulse // ((count + 1) // 2), pulse])
    part = divisions[random.choice(3, size, p=(0.52, 0.42, 0.06))]  # (n, pulses)
    weights = (bars.ticks != REST) * tick_lengths(bars.metre)
    weights += 3 * onsets(bars.ticks) * (accents(bars.metre) - 1).clip(0)
    by_tick = np.eye(12)[latest_pitches(bars.ticks) % 12] * weights[..., None]
    by_pulse = by_tick.reshape(size, count, TICKS_PER_PULSE, 12).sum(2)
    by_part = (part[:, None] == pulse[:, None]) @ by_pulse  # (n, parts, 12)
    held = by_part @ _TONES[scale].transpose(0, 2, 1) / by_part.sum(-1, keepdims=True).clip(1)
    odds = _MELODY_WEIGHT * held + _LOG_ODDS + random.gumbel(size=held.shape)
    chosen = np.take_along_axis(odds.argmax(-1), part, 1)
    return _CHORDS[scale[:, None], chosen].repeat(TICKS_PER_PULSE, 1)


def fill_in_metres(
    bars: Mapping[MetreOrSpan, Requests], metres: Iterable[MetreOrSpan]
) -> dict[MetreOrSpan, Requests]:
    """Bars for each of `metres`: its own, those of any metre with the same ticks and weights (4/4
    and 2/2), and spliced bars up to the count of the commonest metre, or 1,500."""
    batches = [each for each in bars.values() if len(each.ticks)]
    enough = min(_ENOUGH_BARS, max(len(each.ticks) for each in batches))
    supplied = {}
    for metre in metres:
        weights = onset_weights(metre)
        random = np.random.default_rng(list(map(int, weights * 100)))
        alike = [each for each in batches if np.array_equal(onset_weights(each.metre), weights)]
        if (lacking := enough - sum(len(each.ticks) for each in alike)) > 0:
            alike.append(_spliced_bars(batches, metre, lacking, random))
        supplied[metre] = deduplicated(Requests.concatenate(alike, metre))
    return supplied


def _spliced_bars(
    batches: Sequence[Requests], metre: MetreOrSpan, count: int, random: np.random.Generator
) -> Requests:
    """`count` bars of `metre`, joined from left to right out of the openings of real bars."""
    kinds, done = is_quarter(metre).tolist(), 0
    bars: Requests | None = None
    while done < len(kinds):
        donors = _openings(batches, kinds[done], _leading_run(kinds[done:]))
        width = donors.ticks.shape[-1]
        drawn = [
            _pad_to_metre(donors.take(random.integers(len(donors.ticks), size=count)), metre, done)
            for _ in range(_TAILS_PER_SPLICE)
        ]
        bars = drawn[0] if bars is None else join(bars, drawn, done * TICKS_PER_PULSE)
        done += width // TICKS_PER_PULSE
    assert bars is not None
    return bars


def _leading_run(kinds: Sequence[bool]) -> int:
    """How many items at the start of `kinds` equal the first."""
    return len(list(takewhile(lambda kind: kind == kinds[0], kinds)))


def _openings(batches: Sequence[Requests], quarters: bool, max_pulses: int) -> Requests:
    """The openings of real bars whose pulses are quarters, or else dotted quarters. Their length is
    the median run of such pulses, up to `max_pulses`."""
    fitting = [each for each in batches if is_quarter(each.metre)[0] == quarters]
    found = fitting or batches
    lengths = np.array([_leading_run(is_quarter(each.metre).tolist()) for each in found])
    median = np.median(lengths.repeat([len(each.ticks) for each in found]))
    length = min(max_pulses, int(median))
    long_enough = (each for each, has in zip(found, lengths, strict=True) if has >= length)
    donors = Requests.concatenate(
        [_truncated(each, length * TICKS_PER_PULSE) for each in long_enough]
    )
    donors = donors.take(onsets(donors.ticks).sum(-1) > 0)
    if fitting:
        return donors
    # With no pulse of this kind, three eighths and a triplet stand in for each other.
    ticks = donors.ticks
    moved = np.tile([0, 0, 2, 2, 4, 4] if quarters else _SWUNG, length)
    moved += np.arange(len(moved)) // TICKS_PER_PULSE * TICKS_PER_PULSE
    is_onset = onsets(ticks) @ (moved[:, None] == np.arange(len(moved)))
    latest = np.searchsorted(moved, np.arange(len(moved)), "right") - 1
    return donors._replace(
        ticks=bars_from_onsets(is_onset, latest_pitches(ticks)[:, latest], ticks == REST)
    )


def _truncated(bars: Requests, width: int) -> Requests:
    """The first `width` ticks of each bar, for `_pad_to_metre`. `after` is the next note."""
    after = latest_pitches(np.column_stack([bars.ticks[:, width:], bars.context.after]))[:, 0]
    bars = bars.with_context(after=after.clip(ABSENT), harmony=bars.context.harmony[:, :width])
    return bars._replace(ticks=bars.ticks[:, :width])
