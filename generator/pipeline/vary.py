"""Vary a whole tune, by choosing for each bar one cell of its grid."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Annotated, Unpack

from generator.arguments import BarCount, Between, Count, Device, Seed, Weight, checked
from generator.errors import BadArgument, LatentPadsError
from generator.formats.reader import Selection, Source, read_tune
from generator.formats.writer import FOLDERS, arranged, hand_over, on_left_out
from generator.models.sources import DEFAULT_CHECKPOINT, choose_source
from generator.music.arranging import at_tempo
from generator.music.bar import Bar
from generator.music.key import Key
from generator.music.passage import Passage, with_whole_slots
from generator.music.slots import (
    Slot,
    TuneView,
    Unvaried,
    replace_bars,
    slot_remarks,
)
from generator.music.tune import Tempo, Tune
from generator.output.files import check_vacant, save_new
from generator.pipeline.models import open_models
from generator.remarks import COMMAND, Remark, named_bars, unused_options
from generator.remarks import Kind as RemarkKind
from generator.render.instruments import find_instrument
from generator.takes.rules import Kind
from generator.takes.take import Take, in_a_set
from generator.words import listed

SOUNDS = (".mp3", ".wav")
Move = Annotated[float, Between(-9, 9)]
"""How many levels a control is moved."""


@dataclass(frozen=True, repr=False)
class Variation(Passage):
    """A varied passage. Its `changes` also say why any bar stayed as written."""

    varied: tuple[int, ...] = ()
    """The numbers of the bars that were replaced. In a set, they count on through its takes."""


@checked
def vary(
    input: Source | Passage | Tune,
    out: str | Path | None = None,
    *,
    takes: Sequence[Kind] = ("free",),
    amount: Weight | None = None,
    seed: Seed = 0,
    move: Mapping[str, Move] | None = None,
    only: Collection[Count] | None = None,
    bars: BarCount = "all",
    checkpoint: str | Path | object = DEFAULT_CHECKPOINT,
    model: str | Path | object | None = None,
    corpus: str | Path | None = None,
    controls: Sequence[str | int] | None = None,
    device: Device = "auto",
    tempo: Tempo | None = None,
    instrument: str | int | None = None,
    transpose: int | Key | str | None = None,
    repeats: bool = True,
    overwrite: bool = False,
    **selection: Unpack[Selection],
) -> Variation:
    """Vary a tune, and write it to `out` if that is given: `.mid`, `.musicxml`, `.abc` or sound.

    `takes` are "free", "simple", "decorated" or "written", and several make a set. In a free take
    each bar goes `amount` levels in some direction, and by `move` along the controls that it names.
    `amount` is 2 by default, or 0 with a `move`. Each `seed` gives another take. `transpose` takes
    semitones or a key. MIDI, `.mp3` and `.wav` play the repeats unless `repeats` is False. The
    other options are those of `build`.
    """
    source = choose_source(checkpoint, model)
    if out is not None:
        _check_out(input, Path(out), overwrite)
    played_on = None if instrument is None else find_instrument(instrument, any_program=True)
    transpose = Key.parse(transpose) if isinstance(transpose, str) else transpose
    read = partial(read_tune, input, **selection)
    if isinstance(input, Passage | Tune):
        if bars != "all" or any(value is not None for value in selection.values()):
            raise LatentPadsError("The tune is already read: give these options to read_tune.")
        passage = input if isinstance(input, Passage) else Passage(input)
    else:
        passage = read(bars=bars)
    # These would refuse later, after the wait for a model.
    _selected(passage.view.groups, only)
    arranged([("", passage.tune)], transpose)

    if not takes:
        raise BadArgument("takes", "must hold at least one kind of take.")
    if "free" not in takes and (move or amount is not None):
        raise LatentPadsError("--amount and --move are for a free take. Add --take free.")
    wanted = in_a_set([Take(kind, amount, seed, move or {}) for kind in takes])
    replaced: dict[str, dict[Slot, Bar]] = {heading: {} for heading in wanted}
    remarks: list[Remark] = []
    varying = {heading: take for heading, take in wanted.items() if take.varies}
    if varying or move:  # Only the model knows which controls a move may name.
        # This imports torch, which a mistake or a plain conversion should not wait for.
        from generator.models.takes import Taker, variations

        (opened,) = open_models([source], corpus=corpus, controls=controls, device=device)
        if unknown := [name for name in move or {} if name not in opened.space.names]:
            names = listed(opened.space.names, "or")
            raise BadArgument("move", f"takes {names}, not '{unknown[0]}'.")
    if varying:
        taker = Taker(opened)
        passage = with_whole_slots(passage, bars, taker.model.shape, read)
        groups = _selected(TuneView(passage.tune, taker.model.shape).groups, only)
        remarks = slot_remarks(groups)
        for heading, take in varying.items():
            choices = taker.run(take, [each for each in groups if isinstance(each, Slot)])
            replaced[heading] = variations(choices)
            remarks += [each._replace(take=heading) for each in take.remarks(choices)]
        if corpus and not opened.corpus:
            remarks.append(RemarkKind.CORPUS_UNUSED.remark())
        if not any(replaced.values()):
            raise LatentPadsError(f"No bar could be varied. {' '.join(COMMAND.sentences(remarks))}")
    else:
        remarks += unused_options(
            RemarkKind.NO_BAR_TO_VARY,
            seed=seed,
            move=move,
            only=only,
            checkpoint=checkpoint != DEFAULT_CHECKPOINT,
            model=model is not None,
            corpus=corpus,
            controls=controls,
            device=device != "auto",
        )

    headed = [(heading, replace_bars(passage.tune, each)) for heading, each in replaced.items()]
    if tempo:
        headed = [(heading, at_tempo(take, tempo)) for heading, take in headed]
    if played_on:
        headed = [(heading, replace(take, program=played_on.program)) for heading, take in headed]
    if out is not None:
        content, on_file = _file_bytes(passage, headed, Path(out).suffix, transpose, repeats)
        save_new(Path(out), content, overwrite=overwrite)
        remarks += on_file
        if not repeats and FOLDERS.get(Path(out).suffix.lower()) in ("abc", "musicxml"):
            remarks.append(RemarkKind.SCORE_KEEPS_REPEATS.remark())
    else:
        given = {"overwrite": overwrite, "no-repeats": not repeats}
        remarks += unused_options(RemarkKind.NO_FILE_TO_WRITE, **given)
    piece = arranged(headed, transpose)
    varied = _varied_numbers(piece, passage.tune, replaced.values())
    return Variation(piece, (*passage.remarks, *remarks), varied, extras=passage.extras)


def _varied_numbers(
    piece: Tune, written: Tune, takes: Iterable[Collection[Slot]]
) -> tuple[int, ...]:
    """The numbers in `piece` of the replaced bars. It holds `written` once for each take."""
    is_varied: list[bool] = []
    for changed in takes:
        starts = {bar.start for slot in changed for bar in slot.written}
        is_varied += [bar.start in starts for bar in written.bars]
    return tuple(bar.number for bar in compress(piece.bars, is_varied))


def _file_bytes(
    passage: Passage,
    takes: Sequence[tuple[str, Tune]],
    suffix: str,
    transpose: int | Key | None,
    repeats: bool,
) -> tuple[bytes, list[Remark]]:
    """The takes as a score, MIDI or sound, and remarks on what that format leaves out."""
    if suffix.lower() not in SOUNDS:
        return hand_over(passage, takes, suffix, transpose=transpose, repeats=repeats)
    from generator.render.mixer import left_out, sound_file  # Only sound waits for an encoder.

    tune = arranged(takes, transpose)
    return sound_file(tune, suffix, repeats=repeats), on_left_out(passage, left_out(tune))


def _check_out(source: object, out: Path, overwrite: bool) -> None:
    if out.suffix.lower() not in (*FOLDERS, *SOUNDS):
        raise LatentPadsError(
            f"Cannot write {out}: end its name in .mid, .musicxml, .abc, .mp3 or .wav."
        )
    with suppress(OSError):  # By the file and not its name, which may be a link or differ in case.
        if isinstance(source, str | Path) and out.samefile(source):
            raise BadArgument("out", f"is the input, {source}. Give the variation another name.")
    check_vacant(out, overwrite=overwrite)
    if not out.parent.is_dir():
        raise LatentPadsError(f"There is no folder {out.parent} to write {out.name} in.")


def _selected(every: list[Slot | Unvaried], only: Collection[int] | None) -> list[Slot | Unvaried]:
    """The groups that hold a bar of `only`. A number that the tune lacks is an error."""
    if only is None:
        return every
    numbers = [written.number for slot in every for written in slot.written]
    if missing := sorted(set(only) - set(numbers)):
        raise BadArgument(
            "only", f"names {named_bars(missing)}, but the tune has {named_bars(numbers)}."
        )
    return [slot for slot in every if any(written.number in only for written in slot.written)]
