"""Remarks: what the user is told about a tune, as data, and the one place that words them.

Code that reads, varies or writes a tune makes `Remark`s. `COMMAND` words them for the command line
and for Python, and `PAGE` for a live page, which has form fields in place of options.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, unique
from itertools import groupby
from math import inf
from string import Formatter
from typing import Any, NamedTuple

from generator.words import listed, printable


class Template(Enum):
    """A kind of remark, whose value is its wording. `_Filler` describes the fields."""

    def remark(self, bars: Iterable[int] = (), **values: Hashable) -> "Remark":
        return Remark(self, tuple(bars), tuple(values.items()))


class Remark(NamedTuple):
    kind: Template
    bars: tuple[int, ...] = ()
    """The numbers of the bars that the remark is about."""
    values: tuple[tuple[str, Hashable], ...] = ()
    """The name and value of each of the template's other fields."""
    take: str = ""
    """In a set of takes, the heading of the take that the remark is about."""


@unique
class Kind(Template):
    """Remarks that are whole sentences."""

    # Choosing the music in a file.
    FIRST_TUNE = "The first of {count} tunes was read; {tune:option} picks another."
    OTHER_TUNE = (
        "Tune {asked} of the file was read, which is {chosen}. For {other}, give "
        "{tune:option} {position}."
    )
    TRACK_CHOSEN = (
        "Track {chosen} was taken as the melody; {track:option} picks another. "
        "The tracks with notes are {tracks:commas}."
    )
    LATER_START = "{Bars} is the first full bar that a model can take."
    ENDINGS_SKIPPED = "First endings were passed over; --bars all keeps them."
    TUNE_ENDS = "The tune ends after {found} of the {asked} bars asked for."
    GROUP_COMPLETED = "{Bars} {bars:was/were} read too, to complete {group}."

    # What was assumed in reading it.
    METRE_ASSUMED = (
        "The tune states no metre, so it was read as {found}; {metre:option} sets another."
    )
    KEY_ESTIMATED = "The key was estimated from the notes as {keys:and}; {key:option} sets another."
    TRANSPOSING_PART = "The part transposes, so it was read as it sounds: {semitones:+} semitones."
    LOWER_NOTES = (
        "In {bars}, the highest line is the melody, and the notes under it are kept as "
        "accompaniment."
    )
    UNKNOWN_CHORDS = (
        "No notes are known for the chord {symbols:symbol/symbols} {symbols:and}, so no chord is "
        "played there."
    )

    # What was found in a MIDI file's notes.
    BEAT_FOLLOWED = (
        "The notes keep no time with the file's beat, so the beat was followed from them, at "
        "about {tempo:.0f} quarter notes a minute. Check the rhythm."
    )
    NO_METRE = "The file states no metre, and the notes suggest {found}."
    PLACEHOLDER_METRE = (
        "The file states only a placeholder for a metre, and the notes suggest {found}."
    )
    METRE_OVERRULED = (
        "The file states 4/4, but its notes suggest {found}. It was read in {found}; "
        "{metre:option} 4/4 takes the other."
    )
    METRE_CHANGES_IGNORED = (
        "The notes lie off the file's bars, so its changes of metre were not used."
    )
    OTHER_METRES_FIT = (
        "The metre is in doubt: it was read as {found}, but {metre:choices} also fits the notes."
    )
    OTHER_METRES_FIT_BETTER = (
        "The metre is in doubt: it was read as {found}, but {metre:choices} better fits the notes."
    )
    DOWNBEAT_FOUND = (
        "The bar lines were found from the notes: the first full bar starts {time:g} quarter "
        "{time:note/notes} into the file."
    )
    OTHER_DOWNBEAT_FITS = (
        "The bar lines are in doubt: {downbeat:option} {time:g} also fits the notes."
    )
    PICK_UP_ASSUMED = (
        "The first bar opens with a rest, and was taken as a pick-up; {downbeat:option} {time:g} "
        "makes it a full bar."
    )
    KEY_SIGNATURE_IGNORED = (
        "The file's key signature, C major, does not fit its notes, and was passed over."
    )

    # How a model's view of a bar differs from the written bar.
    VARIED_IN_GROUPS = "The model takes {size}, so bars of {metre} are varied {together}."
    SNAPPED = "In {bars}, the model sees notes moved to its nearest tick."
    CROWDED = "In {bars}, the model does not see the notes that are too quick for its ticks."
    STEPPED = "In {bars}, the model sees notes fitted to its steps."
    PADDED = "In {bars}, the model sees rests added to fill its bar."
    TIED_IN = "In {bars}, the model sees the note that is tied in as struck again."
    SHIFTED = (
        "In {bars}, the melody is moved {direction} {semitones} {semitones:semitone/semitones} "
        "into the model's range ({lowest} to {highest}), and its variations are moved back."
    )

    # Takes.
    SEED_REPEATS = "--seed {seed} gives the take of --seed {same_as}."
    OUT_OF_RANGE = "{Bars} still {bars:has/have} written notes outside {range:option}."
    BY_TUNE_MODEL = "The tune model {verb} {bars}."
    NO_SILENT_BAR = "No bar is silent. Name the bars to write afresh with --only."
    WRITTEN_AGAIN = "In {bars}, the tune model wrote the notes that were there."
    NO_CLASH = "No bar clashes with a chord."
    STILL_CLASHES = "In {bars}, a note that must stay still clashes."

    # Options that can have no effect.
    NO_BAR_TO_VARY = (
        "{options:and} {options:changes/change} nothing here, since no bar was asked to vary."
    )
    NO_FILE_TO_WRITE = (
        "{options:and} {options:changes/change} nothing here, since no file is written."
    )
    CORPUS_UNUSED = "--corpus changes nothing here, since no control has to be found from tunes."
    DEVICE_UNUSED = "--device changes nothing here, since it applies only to a checkpoint's file."
    RENDER_ALL_UNUSED = "--render-all changes nothing here, since only one bar is varied."
    SCORE_KEEPS_REPEATS = "--no-repeats changes nothing here, since a score keeps its repeat signs."
    NOT_FOR_THESE_TAKES = "{options:and} {options:changes/change} nothing in a {kinds} take."
    SHARE_UNUSED = "--share changes nothing here, since --only and --move vary every bar they name."
    NO_REPEAT = "--on-repeat changes nothing here, since the tune has no repeat."

    # Writing.
    TEMPO_LIMITED = (
        "The tempo was changed from {asked:g} to {played:g}, the nearest that a site plays."
    )
    NOT_IN_PLACE = "The file itself could not be edited: {cause}."
    FORM_WRITTEN_OUT = (
        "The form is written out, since a D.C. or D.S. would leave its part of the set."
    )
    LEFT_OUT = "Written afresh, without {lost:and}."


@unique
class Reason(Template):
    """Why bars stay as written. Each is a clause that can follow "Bar 3 stays as written: "."""

    PICK_UP = "{bars:it/each} is a pick-up"
    SILENT = "the melody rests"
    UNKNOWN_METRE = "the model does not take bars of {metre}"
    TOO_LONG = "{bars:it/each} is longer than a bar of {metre}"
    TOO_WIDE = "{bars:it/each} spans more than the model's {semitones} semitones"

    STARTS_WITH_CLOSE = "{bars:it/each} starts with its closing note"
    LONG_NOTE = "{bars:it/each} holds a long note or a pause"
    OPENING = "the tune opens there, and --only does not name it"
    ECHO = "a change could not be carried to the bars that echo {bars:it/them}"
    OFF_TICKS = "the model's ticks cannot hold {bars:its/their} notes"
    WORDS_OFF_TICKS = "the model cannot keep the words in time"
    NO_SPARE_SYLLABLE = "{bars:it/each} has no note to spare from the words"
    SIMPLE_ALREADY = "{bars:it/each} is simple already"
    NO_CELL = "the model gave no other notes that keep the rules of this take"
    NO_CELL_FOR_MOVE = "no cell goes the way of --move"
    NO_DRAFT = "the tune model found no notes that keep the rules of this take"
    CLASH_KEPT = "the {bars:note that clashes/notes that clash} must stay"


@dataclass(frozen=True)
class Wording:
    """The wording of remarks for one interface: the command line, or the page."""

    option: Callable[[str], str]
    """Turns an option's name into what that reader sees, such as `--key`."""
    templates: Mapping[Template, str] = field(default_factory=dict)
    """Templates to use in place of a kind's own."""
    most_named: float = inf
    """Past this many bars that stay as written, they are counted and not named."""

    def sentences(self, remarks: Iterable[Remark]) -> list[str]:
        return [self.sentence(remark) for remark in remarks]

    def sentence(self, remark: Remark) -> str:
        text = self.clause(remark)
        if isinstance(remark.kind, Reason):
            verb = "stays" if len(remark.bars) == 1 else "stay"
            count = len(remark.bars)
            bars = named_bars(remark.bars) if count <= self.most_named else f"{count} bars"
            text = f"{bars.capitalize()} {verb} as written: {text}."
        return f"{remark.take}: {text}" if remark.take else text

    def alone(self, reason: Remark) -> str:
        """A reason as a sentence of its own, to show beside its bar."""
        clause = self.clause(reason)
        return f"{clause[0].upper()}{clause[1:]}."

    def clause(self, remark: Remark) -> str:
        """The remark's template, filled in."""
        template = self.templates.get(remark.kind, remark.kind.value)
        return printable(_Filler(remark, self.option).format(template))


COMMAND = Wording(lambda option: f"--{option}")
PAGE = Wording(
    lambda option: f"“{option.capitalize()}”",
    {
        Kind.SEED_REPEATS: "This take has come before.",
        Reason.OPENING: "the tune opens there",
        Kind.NO_SILENT_BAR: "No bar is silent.",
    },
    most_named=4,
)


def merged(remarks: Iterable[Remark]) -> list[Remark]:
    """The remarks in order, with those that differ only in their bars joined into one."""
    bars: dict[Remark, tuple[int, ...]] = {}
    for remark in remarks:
        topic = remark._replace(bars=())
        bars[topic] = bars.get(topic, ()) + remark.bars
    return [topic._replace(bars=numbers) for topic, numbers in bars.items()]


def unused_options(kind: Kind, **given: object) -> list[Remark]:
    """A remark that names the options whose values in `given` are true, if there are any."""
    options = tuple(f"--{name}" for name, value in given.items() if value)
    return [kind.remark(options=options)] if options else []


def named_bars(numbers: Sequence[int]) -> str:
    """Such as "bar 3", or "bars 1, 2, 5 to 8"."""
    parts = []
    for _, group in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        run = [str(number) for _, number in group]
        parts += [f"{run[0]} to {run[-1]}"] if len(run) > 2 else run
    return f"{'bars' if len(numbers) > 1 else 'bar'} {', '.join(parts)}"


class _Filler(Formatter):
    """Fills a template as `str.format` does, with these fields besides.

    {bars}, {Bars}    bars 1 to 3
    {x:was/were}      the first word if x is 1 or holds one item, and otherwise the second
    {x:and}           a, b and c
    {x:commas}        a, b, c
    {key:option}      --key
    {metre:choices}   --metre 3/4 or --metre 6/8, where `metre` holds those two
    """

    def __init__(self, remark: Remark, option: Callable[[str], str]) -> None:
        self._values: dict[str, Any] = {"bars": remark.bars, **dict(remark.values)}
        self._option = option

    def get_value(self, key: int | str, args: Any, kwargs: Any) -> Any:
        return key  # `format_field` needs the field's name, and looks its value up.

    def format_field(self, name: Any, style: str) -> str:
        if style == "option":
            return self._option(name)
        value = self._values[name.lower()]
        if "/" in style:
            one, several = style.split("/")
            return one if (len(value) if isinstance(value, tuple) else value) == 1 else several
        if name in ("bars", "Bars"):
            return named_bars(value) if name == "bars" else named_bars(value).capitalize()
        if style == "and":
            return listed(map(str, value))
        if style == "commas":
            return ", ".join(value)
        if style == "choices":
            return listed((f"{self._option(name)} {each}" for each in value), "or")
        return format(value, style)
