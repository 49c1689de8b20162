"""The `vary` command: read a tune, make its takes, and write them."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Annotated, Unpack

from generator.arguments import BarCount, Between, Count, Device, Seed, Share, Weight, checked
from generator.errors import BadArgument, LatentPadsError
from generator.formats.reader import Selection, Source, read_tune
from generator.formats.writer import FOLDERS, arranged, hand_over, on_left_out
from generator.models.sources import DEFAULT_CHECKPOINT, choose_source
from generator.music.arranging import at_tempo
from generator.music.form import playing_order, unfolded
from generator.music.key import Key
from generator.music.passage import Passage, with_whole_slots
from generator.music.slots import TuneView, notes_in_bar
from generator.music.tune import Tempo, Tune
from generator.output.files import check_vacant, save_new
from generator.pipeline.models import open_models
from generator.remarks import COMMAND, Remark, named_bars, unused_options
from generator.remarks import Kind as RemarkKind
from generator.render.instruments import find_instrument
from generator.takes.make import make_take, on_the_repeat
from generator.takes.take import FROM_CELLS, Kind, Take, completed, in_a_set, parse_range
from generator.words import listed

SOUNDS = (".mp3", ".wav")
Move = Annotated[float, Between(-9, 9)]
"""How many levels a control is moved."""

# The kinds of take that each option acts on, where that is not every kind.
_USED_BY: dict[str, Sequence[str]] = {
    "share": ("free", "decorated"),
    "move": ("free",),
    "keep-rhythm": ("free", "new"),
    **dict.fromkeys(("amount", "checkpoint", "model", "controls", "corpus", "device"), FROM_CELLS),
}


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
    share: Share | None = None,
    amount: Weight | None = None,
    seed: Seed = 0,
    move: Mapping[str, Move] | None = None,
    only: Collection[Count] | None = None,
    range: str | None = None,
    keep_rhythm: bool = False,
    on_repeat: bool = False,
    bars: BarCount = "all",
    checkpoint: str | Path | object = DEFAULT_CHECKPOINT,
    model: str | Path | object | None = None,
    tune_model: str | Path | None = None,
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

    `takes` are "free", "decorated", "simple", "new", "fit" or "written", and several make a set.
    A free or decorated take varies a `share` of the bars, or `only` some. `amount` says how much
    each changes, and `move` sends a free take along the controls that it names. No new note leaves
    a `range` such as "G3-B5". Each `seed` gives another take. With `on_repeat`, a repeated section
    is written out: first as written, and then as the take. `transpose` takes semitones or a key.
    MIDI, `.mp3` and `.wav` play the repeats unless `repeats` is False. The other options are those
    of `build`.
    """
    source = choose_source(checkpoint, model)
    if out is not None:
        _check_out(input, Path(out), overwrite)
    played_on = None if instrument is None else find_instrument(instrument, any_program=True)
    transpose = Key.parse(transpose) if isinstance(transpose, str) else transpose
    read = partial(read_tune, input, last_rests="new" in takes, **selection)
    if isinstance(input, Passage | Tune):
        if bars != "all" or any(value is not None for value in selection.values()):
            raise LatentPadsError("The tune is already read: give these options to read_tune.")
        passage = input if isinstance(input, Passage) else Passage(input)
    else:
        passage = read(bars=bars)
    # These would refuse later, after the wait for a model.
    _bars_asked_for(passage.tune, only)
    arranged([("", passage.tune)], transpose)
    if not takes:
        raise BadArgument("takes", "must hold at least one kind of take.")
    limits = None if range is None else parse_range(range)
    options = amount, seed, move or {}, share, limits, keep_rhythm, only is not None
    wanted = in_a_set([Take(kind, *options) for kind in takes])

    remarks = _on_unused(
        wanted.values(),
        {
            **{"share": share is not None, "amount": amount is not None, "seed": seed},
            **{"move": move, "only": only, "range": range, "keep-rhythm": keep_rhythm},
            **{"checkpoint": checkpoint != DEFAULT_CHECKPOINT, "model": model is not None},
            **{"corpus": corpus, "controls": controls, "device": device != "auto"},
            "tune-model": tune_model,
        },
    )
    decoder, varying = None, {heading: take for heading, take in wanted.items() if take.varies}
    if move or any(take.kind in FROM_CELLS for take in varying.values()):
        # This imports torch, which a mistake or a plain conversion should not wait for.
        from generator.models.takes import ModelDecoder

        (opened,) = open_models([source], corpus=corpus, controls=controls, device=device)
        if unknown := [name for name in move or {} if name not in opened.space.names]:
            names = listed(opened.space.names, "or")
            raise BadArgument("move", f"takes {names}, not '{unknown[0]}'.")
        if varying and corpus and not opened.corpus:
            remarks.append(RemarkKind.CORPUS_UNUSED.remark())
        decoder = ModelDecoder(opened)
        passage = with_whole_slots(passage, bars, opened.shape, read)

    written = passage.tune
    tunes = dict.fromkeys(wanted, written)
    if varying:
        from generator.models.tune_network import bundled_tune_network, load_tune_network

        network = load_tune_network(tune_model) if tune_model else bundled_tune_network()
        view = TuneView(written, opened.shape) if decoder else passage.view
        numbers = _bars_asked_for(written, only)
        outcomes = {
            heading: completed(make_take(take, view, numbers, decoder, network.predict))
            for heading, take in varying.items()
        }
        remarks += _of_the_set({heading: each.remarks for heading, each in outcomes.items()})
        if all(outcome.failed for outcome in outcomes.values()):
            raise LatentPadsError(f"No bar could be varied. {' '.join(COMMAND.sentences(remarks))}")
        tunes |= {heading: outcome.tune for heading, outcome in outcomes.items()}
    if on_repeat and len(playing_order(written)) > 1:
        tunes = {heading: on_the_repeat(written, take) for heading, take in tunes.items()}
        written = unfolded(written)
    elif on_repeat:
        remarks.append(RemarkKind.NO_REPEAT.remark())

    headed = list(tunes.items())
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
        for_a_file = {"overwrite": overwrite, "no-repeats": not repeats}
        remarks += unused_options(RemarkKind.NO_FILE_TO_WRITE, **for_a_file)
    piece = arranged(headed, transpose)
    # The piece has each of the written bars once for each take, under numbers of its own.
    is_varied = [
        notes_in_bar(take, bar) != notes_in_bar(written, bar)
        for take in tunes.values()
        for bar in written.bars
    ]
    varied = tuple(bar.number for bar in compress(piece.bars, is_varied))
    return Variation(piece, (*passage.remarks, *remarks), varied, extras=passage.extras)


def _on_unused(takes: Collection[Take], options: Mapping[str, object]) -> list[Remark]:
    """Remarks on the options that were given, as their true values show, and change no take."""
    kinds = dict.fromkeys(take.kind for take in takes if take.varies)
    if not kinds:
        # An amount or a share of 0 is how one asks for that.
        is_zero = any(take.kind in FROM_CELLS for take in takes)
        zeros = {"amount": False, "share": False} if is_zero else {}
        return unused_options(RemarkKind.NO_BAR_TO_VARY, **{**options, **zeros})
    remarks = []
    if unused := [name for name in _USED_BY if options[name] and not kinds.keys() & _USED_BY[name]]:
        named = tuple(f"--{name}" for name in unused)
        remarks.append(
            RemarkKind.NOT_FOR_THESE_TAKES.remark(options=named, kinds=listed(kinds, "or"))
        )
    shared = [take for take in takes if take.kind in _USED_BY["share"]]
    if options["share"] and shared and all(take.is_forced for take in shared):
        remarks.append(RemarkKind.SHARE_UNUSED.remark())
    return remarks


def _of_the_set(remarks: Mapping[str, Sequence[Remark]]) -> list[Remark]:
    """Each take's remarks under its heading, after those that all the takes share."""
    first, *others = remarks.values()
    shared = [each for each in first if others and all(each in other for other in others)]
    return shared + [
        each._replace(take=heading)
        for heading in remarks
        for each in remarks[heading]
        if each not in shared
    ]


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
    if not out.parent.is_dir():
        raise LatentPadsError(f"There is no folder {out.parent} to write {out.name} in.")
    check_vacant(out, overwrite=overwrite)


def _bars_asked_for(tune: Tune, only: Collection[int] | None) -> Collection[int]:
    numbers = [bar.number for bar in tune.bars if bar.number]
    if missing := sorted(set(only or ()) - set(numbers)):
        raise BadArgument(
            "only", f"names {named_bars(missing)}, but the tune has {named_bars(numbers)}."
        )
    return numbers if only is None else only
