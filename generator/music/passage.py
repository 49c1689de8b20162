"""The bars that a user chose from a file."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from itertools import chain
from string import ascii_uppercase

from generator.arguments import BarCount
from generator.display import Displayed
from generator.music.bar import Bar
from generator.music.chords import without_comment
from generator.music.form import MARK_TEXTS
from generator.music.key import Key
from generator.music.markings import PRIVATE
from generator.music.metre import Metre
from generator.music.shape import ANY_METRE, Shape
from generator.music.slots import Slot, TuneView
from generator.music.tune import Mark, Tune
from generator.remarks import COMMAND, Kind, Remark

_SHORT_LABEL = re.compile(r"[A-Za-z]\d?'?|\d{1,3}[a-z]?")


def pulse_length(metre: Metre) -> float:
    """The quarter notes in the beat that a tempo counts: 1, or 1.5 in 6/8 and the like."""
    return 1.5 if metre.lower == 8 and metre.upper % 3 == 0 else 1


@dataclass(frozen=True)
class Origin:
    """Where a whole tune came from, so that its bars can be replaced there."""

    data: bytes = field(repr=False)
    format: str
    """`ABC`, `MIDI` or `MusicXML`."""
    entry: int
    """The tune's index among the file's tunes."""
    part: int
    """The melody's index among all of the tune's parts."""
    shift: Fraction
    """What to add to a time that the format's reader gives, to get the tune's."""
    metre: Metre | None = None
    downbeat: Fraction | None = None
    """`metre` and `downbeat` are the user's corrections to the bar lines, if any."""
    titles: tuple[str, ...] = ()
    """The title of each tune in the file, which `--tune` chooses among. Some may be empty."""
    tracks: tuple[str, ...] = ()
    """The labels that `--track` chooses among, such as `2 (Bass)`."""
    track: int = 1
    """The track that was taken as the melody, from 1."""
    key: Key | None = None
    """The user's correction to the key, if any."""

    @property
    def is_corrected(self) -> bool:
        return (self.key, self.metre, self.downbeat) != (None, None, None)


@dataclass(frozen=True)
class Passage(Displayed):
    tune: Tune
    """The chosen bars and their pick-ups, exactly as written."""
    remarks: tuple[Remark, ...] = ()
    """What was chosen or assumed in reading."""
    extras: frozenset[str] = field(default=frozenset(), kw_only=True)
    """Plain words for what the file holds and the tune does not, such as "dynamics"."""
    origin: Origin | None = field(default=None, kw_only=True, compare=False, repr=False)
    """None unless this is a whole tune from a file."""
    title_names_a_track: bool = field(default=False, kw_only=True, compare=False, repr=False)

    @property
    def changes(self) -> tuple[str, ...]:
        """The remarks, as sentences."""
        return tuple(COMMAND.sentences(self.remarks))

    @cached_property
    def view(self) -> TuneView:
        """The tune as a model that takes every metre sees it."""
        return TuneView(self.tune, ANY_METRE)

    @property
    def bars(self) -> tuple[Bar, ...]:
        """The numbered bars that ticks can hold, silent ones included, each in its context."""
        return tuple(self._bars_by_number.values())

    @property
    def numbers(self) -> tuple[int, ...]:
        """The written number of each of `bars`."""
        return tuple(self._bars_by_number)

    @cached_property
    def _bars_by_number(self) -> dict[int, Bar]:
        bars = {}
        for group in self.view.groups:
            if group.start >= 0 and (isinstance(group, Slot) or group.is_silent):
                slot = group if isinstance(group, Slot) else self.view.slot(group.written)
                bars[group.number] = slot.request.as_bar()
        return bars

    @property
    def title(self) -> str:
        return self.tune.title

    @property
    def tempo(self) -> float | None:
        """Pulses a minute, when the file gives a speed."""
        quarters = self.tune.tempo
        return quarters and round(quarters / pulse_length(self.tune.first_bar.metre), 2)

    def __repr__(self) -> str:
        return repr(self.tune).replace("Tune", type(self).__name__, 1)


def published(passage: Passage) -> Passage:
    """The passage as a site may publish it, with no text from its file but title and composer."""
    tune = passage.tune
    tracks = (each._replace(name=f"Backing {n}") for n, each in enumerate(tune.backing, 1))
    labels = _short_labels([mark.text for mark in tune.marks if mark.kind in ("part", "heading")])
    tune = replace(
        tune,
        title="" if passage.title_names_a_track else tune.title,
        words=(),
        more_words=(),
        backing=tuple(tracks),
        chords=tuple(map(without_comment, tune.chords)),
        marks=tuple(mark._replace(text=_public_text(mark, labels)) for mark in tune.marks),
        order=tuple(labels[label] for label in tune.order if label in labels),
        markings=tuple(each for each in tune.markings if each.kind not in PRIVATE),
    )
    quoting = (Kind.TRACK_CHOSEN, Kind.UNKNOWN_CHORDS, Kind.OTHER_TUNE)
    return Passage(tune, tuple(each for each in passage.remarks if each.kind not in quoting))


def _short_labels(texts: list[str]) -> dict[str, str]:
    """For each text, itself if it is as short as `A` or `12`, and otherwise an unused label."""
    labels = {text: text for text in texts if _SHORT_LABEL.fullmatch(text)}
    spare = chain(ascii_uppercase, map(str, range(1, len(texts) + 1)))
    unused = (label for label in spare if label not in labels)
    others = [text for text in dict.fromkeys(texts) if text not in labels]
    return labels | dict(zip(others, unused, strict=False))


def _public_text(mark: Mark, labels: dict[str, str]) -> str:
    """A part's or heading's short label, or the usual words for a jump."""
    if mark.kind in ("part", "heading"):
        return labels[mark.text]
    words = MARK_TEXTS.get(mark.kind, "")
    goals = [goal for goal in ("Fine", "Coda") if goal.lower() in mark.text.lower()]
    return f"{words} al {goals[0]}" if goals and mark.kind in ("da capo", "dal segno") else words


def with_whole_slots(
    passage: Passage, bars: BarCount, shape: Shape, read: Callable[..., Passage]
) -> Passage:
    """The passage, read again with more bars if the file can complete its last slot.

    Only a model that takes several bars at a time needs this. `read(bars=...)` reads the file.
    """
    before = TuneView(passage.tune, shape).groups
    count = shape.at_a_time(before[-1].metre)
    if bars == "all" or not (lacking := count - len(before[-1].written)):
        return passage
    longer = read(bars=bars + lacking)
    after = TuneView(longer.tune, shape).groups
    added = [bar.number for bar in after[-1].written[count - lacking :]]
    if len(after) > len(before) or not added:
        return passage
    group = "a pair" if count == 2 else f"a group of {count}"
    remark = Kind.GROUP_COMPLETED.remark(added, group=group)
    return replace(longer, remarks=(*longer.remarks, remark))
