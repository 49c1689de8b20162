"""The bars that a user chose from a file."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property

from generator.arguments import BarCount
from generator.display import Displayed
from generator.music.bar import Bar
from generator.music.key import Key
from generator.music.metre import Metre
from generator.music.shape import ANY_METRE, Shape
from generator.music.slots import Slot, TuneView
from generator.music.tune import Tune
from generator.remarks import COMMAND, Kind, Remark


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
        """The numbered bars that ticks can hold, silent ones included."""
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
                bars[group.number] = slot.bar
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
    """The passage without what a site must not publish: its words, track names and file."""
    tracks = (each._replace(name=f"Backing {n}") for n, each in enumerate(passage.tune.backing, 1))
    title = "" if passage.title_names_a_track else passage.title
    tune = replace(passage.tune, title=title, words=(), more_words=(), backing=tuple(tracks))
    remarks = (each for each in passage.remarks if each.kind is not Kind.TRACK_CHOSEN)
    return Passage(tune, tuple(remarks))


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
