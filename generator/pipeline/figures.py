"""The `figures` command: from models and a bar to plots for a paper."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Union, Unpack

from generator.analysis.grid import STEPS
from generator.arguments import BarCount, Device, Steps, checked
from generator.errors import LatentPadsError
from generator.formats.reader import Selection, read_tune
from generator.models.model import Model
from generator.models.sources import DEFAULT_CHECKPOINT
from generator.music.passage import with_whole_slots
from generator.music.slots import Slot, TuneView, slot_remarks
from generator.music.tune import Tune
from generator.output.files import check_ours, save, writing_to
from generator.pipeline.build import DEFAULT_TUNE
from generator.pipeline.models import Compared, choose_models, nothing_to_vary, open_models
from generator.plots import Subject, every_plot
from generator.progress import say
from generator.remarks import COMMAND, Kind, named_bars, unused_options
from generator.words import listed

if TYPE_CHECKING:
    from pretty_midi import PrettyMIDI


@checked
def figures(
    checkpoint: str | Path | object = DEFAULT_CHECKPOINT,
    *,
    out: str | Path | None = None,
    format: Literal["pdf", "svg", "png"] = "pdf",
    model: str | Path | object | None = None,
    compare: Compared = None,
    corpus: str | Path | None = None,
    controls: Sequence[str | int] | None = None,
    input: Union[str, Path, "PrettyMIDI", None] = None,
    bars: BarCount = 1,
    steps: Steps = STEPS,
    device: Device = "auto",
    overwrite: bool = False,
    **selection: Unpack[Selection],
) -> Any:
    """A model's matplotlib figures by name, beside those of any to `compare`.

    With `out`, they are saved in that folder, each with a CSV of its numbers, and the result is a
    list of the files. The models and the music are chosen as for `build`. The figures are of the
    first bar that every model takes.
    """
    sources = choose_models(checkpoint, model, compare)
    if out is not None:
        check_ours(Path(out) / f"pads.{format}", overwrite=overwrite)
    read = partial(read_tune, DEFAULT_TUNE if input is None else input, **selection)
    passage = read(bars=bars)
    models = open_models(sources, corpus=corpus, controls=controls, device=device)
    unused = []
    if out is None:
        unused += unused_options(Kind.NO_FILE_TO_WRITE, format=format != "pdf", overwrite=overwrite)
    if corpus and not any(each.corpus for each in models):
        unused.append(Kind.CORPUS_UNUSED.remark())
    count = bars  # The passage grows until it ends on a whole slot of each model.
    for each in sorted(models, key=lambda each: each.shape.bars):
        longer = with_whole_slots(passage, count, each.shape, read)
        if longer is not passage:
            passage, count = longer, sum(bar.number > 0 for bar in longer.tune.bars)
    slots = _first_in_common(models, passage.tune)
    on_slots = dict.fromkeys(each for slot in slots for each in slot_remarks([slot]))
    for sentence in COMMAND.sentences([*passage.remarks, *on_slots, *unused]):
        say(sentence)
    subjects = []
    for each, slot in zip(models, slots, strict=True):
        say(f"Drawing {named_bars(slot.numbers)} for {each.name}.")
        subjects.append(Subject(each.name, each.space, each.grid(slot.request, steps)))

    plots = every_plot(subjects)
    if out is None:
        return {name: plot.figure for name, plot in plots.items()}
    files = {}
    for name, plot in plots.items():
        files[Path(out, f"{name}.{format}")] = plot.figure.file_bytes(format)
        files[Path(out, f"{name}.csv")] = plot.csv_bytes()
    with writing_to(Path(out)):
        Path(out).mkdir(parents=True, exist_ok=True)
    save(files, overwrite=overwrite)
    return list(files)


def _first_in_common(models: Sequence[Model], tune: Tune) -> list[Slot]:
    """Each model's slot at the first bar that all take. One slot may be longer than another."""
    taken = []
    for model in models:
        view = TuneView(tune, model.shape)
        taken.append({slot.start: slot for slot in view.slots if model.takes(slot.bar)})
        if not taken[-1]:
            raise nothing_to_vary(model, view.groups)
    if not (starts := set.intersection(*map(set, taken))):
        whom = listed(model.name for model in models)
        raise LatentPadsError(f"No bar here is taken by all of {whom}. Choose another with --bar.")
    return [each[min(starts)] for each in taken]
