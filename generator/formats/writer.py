"""Takes as the bytes of one file. Nothing here touches the disk, so the page calls it too."""

import dataclasses
from collections.abc import Iterable, Sequence

from generator.errors import Unreadable
from generator.formats.registry import FORMATS, module
from generator.music.arranging import Transposition, concatenate_takes, transposed
from generator.music.form import has_jumps_in_a_set, unfolded
from generator.music.key import Key
from generator.music.markings import kinds_in_words
from generator.music.passage import Passage
from generator.music.tune import Tune
from generator.remarks import Kind, Remark

FOLDERS = {suffix: each.name.lower() for each in FORMATS for suffix in each.suffixes[:2]}
"""The folder of the format that writes each ending."""


def hand_over(
    passage: Passage,
    takes: Sequence[tuple[str, Tune]],
    suffix: str,
    *,
    transpose: int | Key | None = None,
    repeats: bool = True,
) -> tuple[bytes, list[Remark]]:
    """The bytes of a file that holds these (heading, take) pairs, and remarks on writing it.

    One take of a whole tune, in its own format, is its own file with the varied bars replaced.
    """
    folder, tune, remarks = FOLDERS[suffix.lower()], arranged(takes, transpose), []
    if len(takes) == 1 and passage.origin and passage.origin.format.lower() == folder:
        try:
            if content := _in_place(passage, takes[0][1], tune, folder):
                return content, []
        except Unreadable as error:
            remarks.append(Kind.NOT_IN_PLACE.remark(cause=error.reason))
    writer = module(folder, "writer")
    unplayed = []
    if folder == "midi":
        tune, unplayed = unfolded(tune) if repeats else tune, kinds_in_words(tune.markings)
    elif has_jumps_in_a_set(tune):
        tune = unfolded(tune)
        remarks.append(Kind.FORM_WRITTEN_OUT.remark())
    return writer.file_bytes(tune), remarks + on_left_out(passage, unplayed + writer.left_out(tune))


def arranged(takes: Sequence[tuple[str, Tune]], transpose: int | Key | None = None) -> Tune:
    """The takes as one piece, in the key that is asked for."""
    tune = takes[0][1] if len(takes) == 1 else concatenate_takes(takes)
    return tune if transpose is None else transposed(tune, transpose)


def on_left_out(passage: Passage, dropped: Iterable[str]) -> list[Remark]:
    """A remark that names what a new file lacks: the passage's extras, and the `dropped` things."""
    lost = [*dict.fromkeys([*sorted(passage.extras), *dropped])]
    return [Kind.LEFT_OUT.remark(lost=tuple(lost))] if lost else []


def _in_place(passage: Passage, take: Tune, moved: Tune, folder: str) -> bytes | None:
    """The user's own file with the take in it, or None if more changed than a replacer can edit.

    `moved` is the take after any transposition.
    """
    written, editable, how = passage.tune, ["notes", "markings", "backing"], {}
    if len(take.backing) != len(written.backing):
        return None
    if folder == "midi":
        editable += ["tempo", "tempo_changes", "program"]
        if moved != take:
            semitones = moved.notes[0].pitch - take.notes[0].pitch
            fifths = moved.first_bar.key.fifths - take.first_bar.key.fifths
            moved, how = take, {"way": Transposition(semitones, fifths)}
    if dataclasses.replace(moved, **{name: getattr(written, name) for name in editable}) != written:
        return None
    return bytes(module(folder, "replacer").replace(passage.origin, written, moved, **how))
