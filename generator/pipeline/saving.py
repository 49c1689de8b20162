"""Save music from Python: a bar, several in a row, a tune, or what was read or varied."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from fractions import Fraction
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING

from generator.arguments import checked
from generator.errors import LatentPadsError
from generator.formats.reader import FILES_READ, read_bytes, read_tune
from generator.formats.writer import FOLDERS, hand_over
from generator.music.arranging import at_tempo
from generator.music.bar import Bar, tick_times
from generator.music.key import Key
from generator.music.key_finding import estimate_keys
from generator.music.metre import Metre, metre_and_bars
from generator.music.passage import Passage, pulse_length
from generator.music.slots import written_notes
from generator.music.tune import DEFAULT_TEMPO, Tempo, Tune, WrittenBar, WrittenNote
from generator.output.files import check_vacant, save
from generator.progress import say
from generator.remarks import COMMAND

if TYPE_CHECKING:
    from pretty_midi import PrettyMIDI


Music = Tune | Passage | Bar | Iterable[Bar]


@checked
def write_tune(
    music: Music,
    path: str | Path,
    *,
    tempo: Tempo | None = None,
    repeats: bool = True,
    overwrite: bool = False,
) -> None:
    """Write a tune, a passage or bars in a row, in the format that the name's ending gives.

    `tempo` is in beats a minute, which in 6/8 are dotted quarters. By default it is the tune's.
    MIDI plays the repeats and jumps, unless `repeats` is False.
    Without `overwrite`, only an unedited file from `write_tune` or `save_midi` is replaced.

    >>> write_tune(read_tune("reel.abc", bars="all"), "reel.musicxml")
    """
    if (suffix := Path(path).suffix.lower()) not in FOLDERS:
        raise LatentPadsError(f"Cannot write {path}: end its name in .mid, .musicxml or .abc.")
    _save(music, Path(path), suffix, tempo, repeats, overwrite)


@checked
def save_midi(
    bars: Music,
    path: str | Path,
    *,
    tempo: Tempo | None = None,
    repeats: bool = True,
    overwrite: bool = False,
) -> None:
    """As `write_tune`, but as MIDI whatever the file's name.

    >>> save_midi(Bar.from_notes([(0, 24, 60)]), "middle-c.mid")
    """
    _save(bars, Path(path), ".mid", tempo, repeats, overwrite)


@checked
def to_pretty_midi(
    music: Music, *, tempo: Tempo | None = None, repeats: bool = True
) -> "PrettyMIDI":
    """What `save_midi` writes: the melody is the first instrument, and its backing follows.

    >>> float(to_pretty_midi(Bar.from_notes([(0, 24, 60)])).get_end_time())
    2.0
    """
    from pretty_midi import PrettyMIDI

    return PrettyMIDI(BytesIO(_file(music, ".mid", tempo, repeats)), charset="utf-8")


def _save(
    music: Music, path: Path, suffix: str, tempo: float | None, repeats: bool, overwrite: bool
) -> None:
    """Write the file, unless this program has read more bars from it than it would now hold."""
    content = _file(music, suffix, tempo, repeats)
    if not overwrite and path.resolve() in FILES_READ and _holds_more_bars(path, content):
        check_vacant(path, overwrite=False, fault="was an input, and would be left with fewer bars")
    save({path: content}, overwrite=overwrite, receipts="tunes")


def _holds_more_bars(path: Path, content: bytes) -> bool:
    with suppress(LatentPadsError):  # The file has gone, or one of the two has no notes.
        old, new = read_tune(path, bars="all"), read_bytes(content, path.name)
        return len(old.tune.bars) > len(new.tune.bars)
    return False


def _file(music: Music, suffix: str, tempo: float | None, repeats: bool) -> bytes:
    """The bytes of a new file. It never edits the source, so the melody comes first."""
    tune = as_tune(music, tempo)
    passage = Passage(tune, extras=music.extras if isinstance(music, Passage) else frozenset())
    content, remarks = hand_over(passage, [("", tune)], suffix, repeats=repeats)
    for sentence in COMMAND.sentences(remarks):
        say(sentence)
    return content


def as_tune(music: Music, tempo: float | None = None) -> Tune:
    """Any kind of `Music` as a `Tune`, at this tempo if one is given."""
    if isinstance(music, Bar | Iterable):
        music = _joined([music] if isinstance(music, Bar) else list(music))
    elif isinstance(music, Passage):
        music = music.tune
    return at_tempo(music, tempo) if tempo else music


def _joined(bars: Sequence[Bar]) -> Tune:
    """Bars of ticks in a row, as a tune. Those with no key get the one that the notes suggest."""
    if not bars:
        raise LatentPadsError("There are no bars to write.")
    notes: list[WrittenNote] = []
    lines: list[tuple[Fraction, Metre, Key | None]] = []
    now = Fraction(0)
    for bar in bars:
        metre, count = metre_and_bars(bar.metre)
        notes += written_notes(bar, [now + time for time in tick_times(bar.metre)])
        lines += [(now + index * metre.length, metre, bar.key) for index in range(count)]
        now += bar.metre.length
    (likeliest,) = estimate_keys([Fraction(0)], notes, [])
    written = tuple(
        WrittenBar(number, start, metre.length, metre, key or likeliest)
        for number, (start, metre, key) in enumerate(lines, 1)
    )
    return Tune("", written, tuple(notes), DEFAULT_TEMPO * pulse_length(written[0].metre))
