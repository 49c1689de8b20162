"""The takes that the tune model writes itself: `new` and `fit`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from generator.music.bar import HOLD, REST, Bar, Flags, Ticks, distinct, latest_pitches, onsets
from generator.music.context import ABSENT, clashes, closing_ticks
from generator.music.key import fifths_of
from generator.music.slots import Slot, TuneView, replace_notes
from generator.music.tune import Tune, WrittenNote
from generator.music.tune_ticks import WIDTH, TuneTicks, bar_indices
from generator.remarks import Kind, Reason, Remark, merged
from generator.takes.gap import DRAFTS, Allowed, Drafts, Gap, Predict
from generator.takes.rules import Rules, altered_notes
from generator.takes.take import Outcome, Take
from generator.takes.tokens import REACH

_LONG_PASSAGE = 4  # bars
_FIT_REACH = 8  # bars
_FIT_MOVES = (1, -1, 2, -2, 3, -3, 4, -4, 5, -5)  # semitones
_MOST_FITS = 24


async def new_bars(take: Take, view: TuneView, slots: Sequence[Slot], predict: Predict) -> Outcome:
    """These slots written afresh, in order. Each is one bar, and may be silent."""
    tune, index_of = TuneTicks.of(view.tune), bar_indices(view.tune)
    asked = {index_of[slot.start]: Rules(slot, take) for slot in slots}
    reasons = {index: reason for index in asked if (reason := asked[index].obstacle())}
    remarks = [reason.remark(asked[index].slot.numbers) for index, reason in reasons.items()]
    to_write = {index: rules for index, rules in asked.items() if index not in reasons}
    runs = (range(start, start + _LONG_PASSAGE) for start in asked)
    passages = {index for run in runs if all(each in asked for each in run) for index in run}
    hidden, bars, ties = set(to_write), {}, set[Fraction]()
    for index, rules in to_write.items():
        slot, is_first = rules.slot, len(hidden) == len(to_write)
        closes = index == len(index_of) - 1 or (index in passages and index + 1 not in asked)
        may_tie = index - 1 in to_write and _may_tie(tune, index, to_write[index - 1], rules)
        # The seed counts through the first bar's drafts, so that even one bar has several takes.
        draw, place = divmod(take.seed, DRAFTS) if is_first else (take.seed, 0)
        drafts = await Gap(predict, tune, index, hidden, REACH).drafts(
            _allowed(rules, closes, may_tie), np.random.default_rng([draw, index])
        )
        hidden.remove(index)
        rivals = drafts.ticks[:, : len(rules.written)]
        wishes = [*(_closing(rules, rivals) if closes else ()), rules.is_readable(rivals)]
        if index in passages:
            wishes += _lively(drafts.ticks, tune.ticks[index - 1])
        drafts = _most_typical_first(drafts, _granted(rivals.max(1) >= 0, wishes))
        if not (count := len(drafts.ticks)):
            remarks.append(Reason.NO_DRAFT.remark(slot.numbers))
            continue
        if place >= count and len(to_write) == 1:
            same_as = take.seed - place + place % count
            remarks.append(Kind.SEED_REPEATS.remark(seed=take.seed, same_as=same_as))
        tune.ticks[index] = drafts.ticks[place % count]
        if drafts.tied_in[place % count]:
            tune.tied_in[index] = 1
            ties.add(slot.start)
        bar = Bar.from_array(tune.ticks[index, : len(rules.written)], slot.bar.metre, slot.key)
        if bar != slot.bar or slot.start in ties:
            bars[slot] = bar
        else:
            remarks.append(Kind.WRITTEN_AGAIN.remark(slot.numbers))
    failed = not bars and all(each.kind is not Kind.WRITTEN_AGAIN for each in remarks)
    return Outcome(_tied(_with_bars(view.tune, bars), ties), bars, {}, merged(remarks), failed)


def _may_tie(tune: TuneTicks, index: int, before: Rules, rules: Rules) -> bool:
    """Whether the last note of one new bar may be held into the next, which has this index."""
    last = tune.heard[index - 1] - 1
    are_joined = before.slot.end == rules.slot.start and tune.bars_before[index] > 0
    is_free = not (before.kept[last] or rules.needed[0])
    return bool(are_joined and is_free and tune.ticks[index - 1, last] != REST)


def _allowed(rules: Rules, closes: bool, may_tie: bool) -> Allowed:
    """The rules of every take, and those of a new bar, for `WIDTH` ticks."""
    pitches, hold, rest, last_pitches, _ = rules.allowed
    classes, must_stay = np.arange(128) % 12, (pitches.sum(1) == 1)[:, None]
    pitches = pitches & ((rules.in_tune & ~rules.against_chords)[:, classes] | must_stay)
    if rules.syllables:
        may_start = rules.needed.copy()
        may_start[0] |= rules.written[0] >= 0  # The last bar's syllable may go on here.
        pitches &= may_start[:, None]
        # A singer breathes only where the tune did, and a bar with words alone keeps sounding.
        is_sung = np.logical_or.accumulate(rules.needed) & ~rules.kept
        rest = rest & ((rules.written == REST) if rules.notes else ~is_sung)
    pitches &= ~rules.foreign_triplets[:, None] | rules.needed[:, None]
    if closes and not rules.slot.closings and last_pitches.all():
        last_pitches = _closing_chord(rules)[classes]
    padding = (0, WIDTH - len(hold))
    return Allowed(
        np.pad(pitches, (padding, (0, 0))),
        np.pad(hold, padding),
        np.pad(rest, padding),
        last_pitches,
        may_tie,
    )


def _closing_chord(rules: Rules) -> Flags:
    """(12,): the bar's last chord, or with none the keynote."""
    chords = rules.in_chords[rules.in_chords.any(1)]
    keynote = 7 * fifths_of(rules.slot.key.tonic) % 12
    return chords[-1] if len(chords) else np.arange(12) == keynote


def _closing(rules: Rules, bars: Ticks) -> list[Flags]:
    """Whether each bar's last note is in the last chord, and whether it is the longest."""
    last = latest_pitches(bars)[:, -1]
    longest = bars[np.arange(len(bars)), closing_ticks(bars, rules.request.metre)]
    return [_closing_chord(rules)[last % 12], last == longest]


def _lively(bars: Ticks, bar_before: Ticks) -> list[Flags]:
    """With nothing to copy, the most typical bar would rock on two notes, and then do so again."""
    variety = np.array([len(set(bar[onsets(bar)])) for bar in bars])
    return [variety > np.minimum(onsets(bars).sum(1) / 3, 3), (bars != bar_before).any(1)]


def _granted(allowed: Flags, wishes: Sequence[Flags]) -> Flags:
    """Those allowed that meet each wish in turn, passing over any wish that none of them meets."""
    for wish in wishes:
        allowed = allowed & wish if (allowed & wish).any() else allowed
    return allowed


def _most_typical_first(drafts: Drafts, sound: Flags) -> Drafts:
    """The sound drafts, by how many notes each shares with all the drafts, as an expected F1.

    The single likeliest bar would be the one with the fewest notes to be wrong about.
    """
    ticks = drafts.ticks.copy()
    ticks[drafts.tied_in, 0] = HOLD
    notes, shared = onsets(ticks).sum(1), ((ticks[:, None] == ticks) & onsets(ticks)).sum(-1)
    # An unlikely draft that was drawn stands for all those that were not.
    weights = np.exp(np.maximum(drafts.log_probability, drafts.priority.min(initial=0)))
    typical = 2 * shared / (notes[:, None] + notes).clip(1) @ weights
    order = (-typical).argsort(stable=True)
    return drafts.take(order[sound[order]])


async def fitted_bars(
    take: Take, view: TuneView, slots: Sequence[Slot], predict: Predict
) -> Outcome:
    """Those of the slots that clash with their chords, each with as few notes moved as will do.

    They go from the last to the first, since the note after a bar may resolve its last one.
    """
    tune, index_of = TuneTicks.of(view.tune), bar_indices(view.tune)
    bars: dict[Slot, Bar] = {}
    remarks: list[Remark] = []
    first_pitches: dict[Fraction, int] = {}
    earlier_choices: dict[object, Ticks] = {}
    for slot in reversed(slots):
        rules, context = Rules(slot, take), slot.request.context
        after = first_pitches.get(view.detours.goes_to.get(slot.end, slot.end), context.after)
        if context.after != ABSENT:
            rules.request = rules.request.with_context(after=np.array([after]))
        if not _wrong_notes(rules, rules.written[None])[0]:
            continue
        fits = _fits(rules)
        if reason := rules.obstacle() or (None if len(fits) else Reason.CLASH_KEPT):
            remarks.append(reason.remark(slot.numbers))
            continue
        # A bar that comes again under the same chords is fitted in the same way.
        chosen = earlier_choices.get((slot.bar, context.harmony))
        if chosen is None or not (fits == chosen).all(1).any():
            gap = Gap(predict, tune, index_of[slot.start], (), _FIT_REACH)
            chosen = fits[(await gap.surprise(fits)).argsort()[take.seed % len(fits)]]
        earlier_choices[slot.bar, context.harmony] = chosen
        tune.ticks[index_of[slot.start], : len(chosen)] = chosen
        first_pitches[slot.start] = latest_pitches(chosen)[0]
        bars[slot] = Bar.from_array(chosen, slot.bar.metre, slot.key)
        if _wrong_notes(rules, chosen[None])[0]:
            remarks.append(Kind.STILL_CLASHES.remark(slot.numbers))
    if not (bars or remarks):
        return Outcome(view.tune, {}, {}, [Kind.NO_CLASH.remark()])
    return Outcome(_with_bars(view.tune, bars), bars, {}, merged(reversed(remarks)), not bars)


def _wrong_notes(rules: Rules, bars: Ticks) -> Ticks:
    """How many notes of each bar clash, or contradict a chord's altered note."""
    return clashes(bars, rules.request.context) + rules.notes_among(rules.against_chords, bars)


def _fits(rules: Rules) -> Ticks:
    """The bars that mend the most wrong notes by moving the fewest, found a note at a time."""
    best, wrong = rules.written[None], _wrong_notes(rules, rules.written[None])[0]
    struck = np.flatnonzero(onsets(rules.written))
    ticks, moves = np.tile(struck, len(_FIT_MOVES)), np.repeat(_FIT_MOVES, len(struck))
    pitches = (rules.written[ticks] + moves).clip(0, 127)
    suits = rules.in_chords[ticks, pitches % 12]
    ticks, pitches = ticks[suits], pitches[suits]
    while True:
        moved = best.repeat(len(ticks), 0)
        moved[np.arange(len(moved)), np.tile(ticks, len(best))] = np.tile(pitches, len(best))
        moved = moved[rules.met(moved)]
        left = _wrong_notes(rules, moved)
        if left.min(initial=wrong) == wrong:
            break
        moved, wrong = distinct(moved[left == left.min()])[0], left.min()
        distance = np.abs(moved - rules.written).sum(1)
        best = moved[distance.argsort(stable=True)[:_MOST_FITS]]
    # A note that a chord alters should follow it, if it can: G goes to G sharp under E7.
    is_altered = rules.against_chords[np.arange(len(rules.written)), rules.written % 12]
    strays = (np.abs(best - rules.written) > 1)[:, is_altered].sum(1)
    best = best[(strays == strays.min()) & (rules.changes(best) > 0)]
    faults = rules.faults(best)
    return best[faults == faults.min(initial=faults.max(initial=0))]


def _with_bars(tune: Tune, bars: Mapping[Slot, Bar]) -> Tune:
    """The tune with these bars, whose accidentals are spelled as their chords have them."""
    melodies = {}
    for slot, bar in bars.items():
        chords = (slot.request.context.harmony[note.start] for note in bar.notes)
        melodies[slot] = [
            note._replace(spelling=altered_notes(chord, slot.key).get(note.pitch % 12, ""))
            for note, chord in zip(slot.notes_of(bar), chords, strict=True)
        ]
    return replace_notes(tune, melodies)  # type: ignore[arg-type]


def _tied(tune: Tune, times: set[Fraction]) -> Tune:
    """The tune with the notes that start at these times tied to the ones before."""
    notes: list[WrittenNote] = []
    for note in tune.notes:
        if note.start in times:
            notes[-1] = notes[-1]._replace(length=notes[-1].length + note.length)
        else:
            notes.append(note)
    return replace(tune, notes=tuple(notes))
