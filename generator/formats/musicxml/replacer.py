"""Put a take's bars in the MusicXML file that the tune came from, and leave the rest as it is.

A varied measure gets new notes for the melody's voice, which take over what hung on the old ones.
The measure beside it changes only to lose its end of a tie or a beam.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple
from xml.etree.ElementTree import Element

from generator.errors import Unreadable
from generator.formats.musicxml.editing import Splicer, Timeline
from generator.formats.musicxml.elements import (
    Placed,
    add,
    add_slur,
    add_tie,
    is_tied,
    missing_accidentals,
    notations,
    notes_of,
    put_in_order,
)
from generator.formats.musicxml.reader import (
    FileHead,
    FileMeasure,
    FileVoice,
    Run,
    parse,
    staff_of,
    tied_together,
    unzipped,
)
from generator.formats.notation import Difference, lay_out
from generator.formats.score import FileBar
from generator.formats.text import decode, edited
from generator.music.key import Key
from generator.music.passage import Origin
from generator.music.slots import sounding
from generator.music.tune import Tune, WrittenBar, WrittenNote, event_at, start_of

# Marks that run from one note to another.
_LINES = ("slur", "glissando", "slide", "wavy-line", "hammer-on", "pull-off")
# Those that show a note's length are made afresh.
_NOT_MARKS = ("tied", "tuplet")
_OF_THE_HEAD = ("notehead", "notehead-text", "play", "listen", "footnote")
_LOOKS = ("color", "print-object", "dynamics", "end-dynamics", "pizzicato", "id")
_MOST_SLURS_AT_ONCE = 6


# In elements and quarter notes. The work grows with the square of a measure's length.
_LONGEST_MEASURE = 1000


def replace(origin: Origin, written: Tune, varied: Tune) -> bytes:
    """The MusicXML file, unzipped, with the varied notes in place of the written ones."""
    data = unzipped(origin.data)
    if written.notes == varied.notes:
        return data
    text = decode(data)
    document = parse(text)
    splicer = Splicer(text, document.root)
    editor = _Editor(document.voices[origin.part], Difference(written, varied, origin.shift))
    editor.edit()
    return edited(data, splicer.edits(editor.children, editor.altered))


class Heir(NamedTuple):
    """The new notes that stand where an old one stood."""

    first: Placed
    last: Placed
    stays: bool
    """The old note is still there, as `first`."""


def heir_of(old: Placed, new: Sequence[Placed]) -> Heir:
    """The new notes in an old note's place. It stays if its pitch is still struck or held then."""
    for note in new:
        if note.pitch == old.pitch and note.start <= old.start < note.end:
            struck = note.start == old.start and not is_tied(note.element, "stop")
            if struck or is_tied(old.element, "stop"):
                return Heir(note, note, stays=True)
    heard = [note for note in new if note.pitch is not None] or new
    first = next((note for note in heard if note.end > old.start), heard[-1])
    last = next((note for note in reversed(heard) if note.start < old.end), heard[0])
    return Heir(first, last, stays=False)


def hand_on_head(old: Element, new: Element) -> None:
    """Copy to the new note what belongs to one head, such as its colour, shape and fingering."""
    new.attrib |= {name: value for name, value in old.items() if name in _LOOKS}
    same_name = old.findtext("pitch/step") == new.findtext("pitch/step")
    tags = (*_OF_THE_HEAD, "accidental") if same_name else _OF_THE_HEAD
    new.extend(each for each in old if each.tag in tags and new.find(each.tag) is None)
    _hand_on(old.findall("notations/technical"), new)


def hand_on_marks(old: Element, new: Element) -> None:
    """Copy to the new note what belongs to a whole chord, such as ornaments and articulations."""
    marks = old.iterfind("notations/*")
    _hand_on([each for each in marks if each.tag not in (*_NOT_MARKS, "technical")], new)


def _hand_on(marks: list[Element], new: Element) -> None:
    """Copy these children of `<notations>` to the new note, without any slurs or other lines."""
    for mark in marks:
        if mark.tag in _LINES:
            continue
        inner = [each for each in mark if each.tag not in _LINES]
        if inner or not len(mark):
            kept = Element(mark.tag, mark.attrib)
            kept.text, kept[:] = mark.text, inner
            notations(new).append(kept)


class _End(NamedTuple):
    """One end of a slur or other line."""

    note: Element
    holder: Element
    """The `<notations>`, or the group within it that holds this kind of line."""
    line: Element


def hand_on_lines(
    notes: Sequence[Element],
    heirs: Mapping[Element, Heir],
    melismas: Sequence[tuple[Placed, Placed]],
    slurs_in_use: set[str],
) -> None:
    """Move the ends of slurs and other lines to the new notes, and slur each of the melismas.

    A slur survives while it has two notes to join. Another line needs both of its own, unless it
    reaches into a bar that must not change.
    """
    unslurred = {first.element: (first, last) for first, last in melismas}
    for start, stop in _lines(notes):
        opener, closer = (heirs.get(end.note) if end else None for end in (start, stop))
        is_slur = any(end and end.line.tag == "slur" for end in (start, stop))
        if opener and closer and not _survives(opener, closer, is_slur):
            continue
        if is_slur and opener and (melisma := unslurred.get(opener.first.element)):
            if closer and closer.last.start < melisma[1].start:
                continue  # The melisma has outgrown it.
            del unslurred[opener.first.element]
        if start and opener:
            _attach(start, opener.first.element)
        if stop and closer:
            _attach(stop, closer.last.element)
    levels = range(1, _MOST_SLURS_AT_ONCE + 1)
    level = next((each for each in levels if str(each) not in slurs_in_use), levels[-1])
    for first, last in unslurred.values():
        add_slur(first.element, last.element, level)


def _survives(opener: Heir, closer: Heir, is_slur: bool) -> bool:
    """Whether a line is kept, given the heirs of the notes at its two ends."""
    if not is_slur:
        return opener.stays and closer.stays
    since, until = opener.first, closer.last
    is_grace = not (since.length and until.length)
    return since.start < until.start or (is_grace and opener.stays and closer.stays)


def _lines(notes: Sequence[Element]) -> Iterator[tuple[_End | None, _End | None]]:
    """The two ends of each line. One that lies in another voice, or nowhere, is None."""
    begun: dict[tuple[str, str], _End] = {}

    def name(end: _End) -> tuple[str, str]:
        return end.line.tag, end.line.get("number", "1")

    for note in notes:
        ends = [
            _End(note, holder, line)
            for group in note.iterfind("notations")
            for holder in (group, *group)
            for line in holder
            if line.tag in _LINES and line.get("type") in ("start", "stop")
        ]
        # A note may end one line and begin the next, or have both ends of one.
        ends.sort(key=lambda end: (end.line.get("type") == "stop") != (name(end) in begun))
        for end in ends:
            start = begun.pop(name(end), None)
            if end.line.get("type") == "stop":
                yield start, end
                continue
            begun[name(end)] = end
            if start:
                yield start, None
    yield from ((start, None) for start in begun.values())


def _attach(end: _End, note: Element) -> None:
    """Copy one end of a line to a new note, without the curve that was drawn for the old notes."""
    if note is end.note:
        return
    holder = notations(note)
    if end.holder.tag != "notations":
        group = holder.find(end.holder.tag)
        holder = add(holder, end.holder.tag) if group is None else group
    drawn = ("bezier", "default", "relative")
    line = Element(end.line.tag, {k: v for k, v in end.line.items() if not k.startswith(drawn)})
    line.text = end.line.text
    holder.append(line)


class _Editor:
    """Edits one voice's measures. Times are the file's, and a `Placed` has its printed pitch."""

    def __init__(self, voice: FileVoice, difference: Difference) -> None:
        self.voice, self.reader, self.difference = voice, voice.reader, difference
        taken = {run.voice for run in self.reader.runs}
        self.spare_voices = [n for n in range(2, len(taken) + 4) if str(n) not in taken]
        self.children: dict[Element, list[Element]] = {}
        """What each measure that changes is to hold."""
        self.altered: set[Element] = set()
        self.heirs: dict[Element, Heir] = {}
        self.cut_ties: set[tuple[Fraction, int]] = set()
        """The bar line and pitch of each tie whose first note is gone."""

    def edit(self) -> None:
        runs = defaultdict(list)
        for run in self.voice.runs:
            runs[run.bar].append(run)
        melody: list[Placed] = []
        for index, measure in enumerate(self.reader.measures):
            if self.difference.changes(measure.bar):
                melody += self._rewrite(measure, runs[index])
            else:
                self._retie(measure, runs[index])
        notes = [element for run in self.voice.runs for element in run.elements]
        self._unbeam_across(notes)
        all_slurs = (slur for each in self.reader.measures for slur in each.element.iter("slur"))
        in_use = {slur.get("number", "1") for slur in all_slurs}
        heard = [note for note in melody if note.pitch is not None]
        hand_on_lines(notes, self.heirs, list(self.difference.to_slur(heard)), in_use)
        for measure in self.reader.measures:
            if not self.altered.isdisjoint(measure.element):
                self.children.setdefault(measure.element, list(measure.element))
        for note in (each for each in self.altered if each.tag == "note"):
            note[:] = [each for each in note if each.tag != "notations" or len(each)]
            put_in_order(note)

    def _rewrite(self, measure: FileMeasure, runs: list[Run]) -> list[Placed]:
        """Give a measure new notes, and return the melody's. Lower chord notes get a new voice."""
        if len(measure.events) + measure.bar.length > _LONGEST_MEASURE:
            raise Unreadable("one of its measures is too long")
        heads = {head.element: head for run in runs for head in run.heads}
        own = {element for run in runs for element in run.elements}
        old = [
            Placed(element, start, length, _printed(heads.get(element), measure))
            for element, start, length, _ in measure.events
            if element in own
        ]
        graces = [note for note in old if not note.length]
        silent = [note for note in old if note.length and _is_unsounded(note)]
        old = [note for note in old if note.length and note not in silent]
        under = [head for head in heads.values() if not self._is_melody(head)]

        timeline = Timeline(measure, own)
        sung = [note for note in old + graces if note.element.find("lyric") is not None]
        cuts = timeline.cuts + [n.start for n in sung if n.element.find("lyric/text") is not None]
        notes = sounding(self.difference.new, measure.bar.start, measure.bar.end)
        in_the_way = any(sounding(notes, each.start, each.end) for each in silent)
        gaps = _gaps(measure.bar, [] if in_the_way else silent)
        melody = [n for gap in gaps for n in self._laid_out(measure, gap, notes, cuts)]
        lower = self._lower_voice(measure, under)
        self._assign_voices(measure, melody, lower, old)

        beneath = {head.element for head in under}
        self._inherit([note for note in old if note.element not in beneath], melody, measure.bar)
        tied_on = melody and is_tied(melody[-1].element, "start")
        self.cut_ties |= {
            (measure.bar.end, head.note.pitch)
            for head in heads.values()
            if head.tied and head.note.end == measure.bar.end and head.element not in beneath
            if not (tied_on and melody[-1].pitch == _printed(head, measure))
        }
        self._inherit_under([note for note in old if note.element in beneath], lower, old)
        kept = [note for note in graces if self._keeps_grace(note, old, melody)]
        for note in sung:
            if note not in kept:
                event_at(melody, note.start).element.extend(note.element.iterfind("lyric"))
        if in_the_way:
            for note in silent:
                _set_voice(note.element, self.spare_voices[1])
            self.altered |= {note.element for note in silent}
        line = sorted([*kept, *melody, *([] if in_the_way else silent)], key=start_of)
        extra = [*lower, *(silent if in_the_way else [])]
        self._add_accidentals(measure, [*line, *extra], own)
        self.children[measure.element] = timeline.children(
            line, extra, self._stacked(measure, melody)
        )
        self.altered |= timeline.altered | {note.element for note in melody + lower}
        return melody

    def _is_melody(self, head: FileHead) -> bool:
        held = sounding(self.difference.old, head.note.start, head.note.end)[:1]
        return any(note.pitch == head.note.pitch and note.start <= head.note.start for note in held)

    def _has_cut_tie(self, head: FileHead) -> bool:
        return (head.note.start, head.note.pitch) in self.cut_ties and is_tied(head.element, "stop")

    def _laid_out(
        self,
        measure: FileMeasure,
        stretch: tuple[Fraction, Fraction],
        notes: Sequence[WrittenNote],
        cuts: Sequence[Fraction] = (),
    ) -> list[Placed]:
        """The `<note>` elements for these notes within a stretch of the measure."""
        own = measure.bar
        bar = event_at(self.difference.bars, own.start)
        if not (bar.start <= own.start and own.end <= bar.end and bar.metre == own.metre):
            bar = WrittenBar(1, own.start, own.length, own.metre, bar.key)
        printed = [self.difference.printed(n, bar.key, measure.transposition) for n in notes]
        return notes_of(lay_out(bar, *stretch, printed, cuts))

    def _lower_voice(self, measure: FileMeasure, heads: list[FileHead]) -> list[Placed]:
        """The `<note>` elements of a new voice that holds these lower heads of chords."""
        bar, reaching = measure.bar, []
        for head in heads:
            tied_in = is_tied(head.element, "stop") and not self._has_cut_tie(head)
            before = 1 if head.note.start == bar.start and tied_in else 0
            after = 1 if head.note.end == bar.end and head.tied else 0
            start, length = head.note.start - before, head.note.length + before + after
            reaching.append(head._replace(note=head.note._replace(start=start, length=length)))
        notes = tied_together(reaching)
        return self._laid_out(measure, (bar.start, bar.end), notes) if notes else []

    def _assign_voices(
        self, measure: FileMeasure, melody: list[Placed], lower: list[Placed], old: list[Placed]
    ) -> None:
        """Give the new notes their voice, staff and instrument, and stems where voices meet."""
        own = {note.element for note in old}
        others = (note for note in measure.element.iterfind("note[pitch]") if note not in own)
        is_shared = any(staff_of(n) == self.voice.staff and n.find("grace") is None for n in others)
        stems = Counter(stem.text for note in own for stem in note.iterfind("stem"))
        usual = max(sorted(stems, key=str), key=stems.__getitem__, default=None)
        stem = "up" if lower else usual if is_shared or usual == "none" else None
        struck = [note for note in old if note.pitch is not None]
        anywhere = next(head.element for run in self.voice.runs for head in run.heads)
        for note in melody + lower:
            earlier = (each.element for each in reversed(struck) if each.start <= note.start)
            model = next(earlier, struck[0].element if struck else anywhere)
            for tag in ("instrument", "voice", "staff"):
                for each in model.iterfind(tag):
                    add(note.element, tag, each.text, **each.attrib)
        for note in melody:
            if lower and note.element.find("voice") is None:
                add(note.element, "voice", 1)
            if stem and note.pitch is not None:
                add(note.element, "stem", stem)
        for note in lower:
            _set_voice(note.element, self.spare_voices[0])
            if note.pitch is None:
                note.element.set("print-object", "no")
            else:
                add(note.element, "stem", "down")

    def _inherit(self, old: list[Placed], melody: list[Placed], bar: FileBar) -> None:
        """Find each old note's heir and, if the note stays, copy its marks and its loose ties."""
        for note in old:
            self.heirs[note.element] = heir = heir_of(note, melody)
            if not heir.stays:
                continue
            new = heir.first
            hand_on_head(note.element, new.element)
            hand_on_marks(note.element, new.element)
            # A tie into a second ending, or back to a repeat, has its other end elsewhere.
            ends = [("stop", bar.start, note.start), ("start", bar.end, min(note.end, new.end))]
            for kind, bar_line, time in ends:
                is_loose = is_tied(note.element, kind) and not is_tied(new.element, kind)
                if time == bar_line and is_loose and not self.difference.held_over(time)[0]:
                    add_tie(new.element, kind)

    def _inherit_under(self, under: list[Placed], lower: list[Placed], old: list[Placed]) -> None:
        """Copy the marks of lower chord notes. Marks of the whole chord go to the melody."""
        tops = {note.start: self.heirs[note.element] for note in old if note.element in self.heirs}
        for note in under:
            own = heir_of(note, lower)
            self.heirs[note.element] = heir = tops.get(note.start, own)
            if own.stays:
                hand_on_head(note.element, own.first.element)
            if heir.stays:
                hand_on_marks(note.element, heir.first.element)

    def _keeps_grace(self, grace: Placed, old: list[Placed], melody: list[Placed]) -> bool:
        """Whether a grace note stays, as it does if the note that it leads to stays."""
        led_to = [self.heirs[note.element] for note in old if note.start == grace.start]
        stays = not led_to or any(heir.stays and heir.first.start == grace.start for heir in led_to)
        stays &= grace.start in (*map(start_of, melody), melody[-1].end)
        instead = led_to[0] if led_to else heir_of(grace, melody)
        self.heirs[grace.element] = (
            Heir(grace, grace, True) if stays else instead._replace(stays=False)
        )
        return stays

    def _stacked(self, measure: FileMeasure, melody: list[Placed]) -> dict[Element, Fraction]:
        """The times of chord symbols that shared a note which is now another length."""
        ends, times = {note.start: note.end for note in melody}, self.reader.chord_times
        return {
            element: times[element]
            for element, start, _, _ in measure.events
            if times.get(element, start) != start
            and element.find("offset") is None
            and ends.get(start) != self.reader.note_ends.get(start)
        }

    def _add_accidentals(self, measure: FileMeasure, new: list[Placed], gone: set[Element]) -> None:
        """Print the accidentals that are now needed, in any voice on the new notes' staves."""
        timed = [(note.start, note.element) for note in new]
        timed += [
            (event.start, event.element) for event in measure.events if event.element not in gone
        ]
        timed.sort(key=lambda pair: pair[0])
        for staff in {staff_of(note.element) for note in new}:
            notes = [each for _, each in timed if staff_of(each) == staff]
            for note, accidental in missing_accidentals(notes, measure.key or Key(0)):
                add(note, "accidental", accidental)
                self.altered.add(note)

    def _retie(self, measure: FileMeasure, runs: list[Run]) -> None:
        """Add or remove an unvaried measure's end of a tie over either of its bar lines."""
        heads = [head for run in runs for head in run.heads]
        # The melody may have been tied into a note that lies under a chord.
        ends = {
            (head.element, "stop") for head in heads if self.cut_ties and self._has_cut_tie(head)
        }
        for kind, time, index in (("stop", measure.bar.start, 0), ("start", measure.bar.end, -1)):
            was, now = self.difference.held_over(time)
            if was != now:
                ends.add((list(filter(self._is_melody, heads))[index].element, kind))
        for note, kind in ends:
            wanted = {each for each in ("stop", "start") if is_tied(note, each)} ^ {kind}
            for parent in (note, *note.iterfind("notations")):
                parent[:] = [each for each in parent if each.tag not in ("tie", "tied")]
            for each in sorted(wanted, reverse=True):
                add_tie(note, each)
            self.altered.add(note)
            if kind == "stop":
                for _, accidental in missing_accidentals([note], measure.key or Key(0)):
                    add(note, "accidental", accidental)

    def _unbeam_across(self, notes: list[Element]) -> None:
        """Take unvaried notes off any beam that crosses into a varied measure."""
        beamed: list[Element] = []
        for note in notes:
            if note.find("grace") is not None or not (kind := note.findtext("beam")):
                continue
            beamed = [note] if kind == "begin" else [*beamed, note]
            if kind == "end" and any(each in self.heirs for each in beamed):
                for kept in (each for each in beamed if each not in self.heirs):
                    kept[:] = [each for each in kept if each.tag != "beam"]
                    self.altered.add(kept)


def _printed(head: FileHead | None, measure: FileMeasure) -> int | None:
    """The head's pitch as it is printed, or None for no head."""
    return head.note.pitch - measure.transposition.semitones if head else None


def _is_unsounded(note: Placed) -> bool:
    """Whether it is a slash, a cue or a spoken word, all of which are read as rests."""
    is_rest = note.element.find("rest") is not None and note.element.find("cue") is None
    return note.pitch is None and not is_rest


def _gaps(bar: FileBar, kept: list[Placed]) -> Iterator[tuple[Fraction, Fraction]]:
    """The stretches of the bar that the `kept` notes leave free."""
    now = bar.start
    for start, end in [*sorted((note.start, note.end) for note in kept), (bar.end, bar.end)]:
        if now < start:
            yield now, start
        now = max(now, end)


def _set_voice(note: Element, voice: int) -> None:
    note[:] = [each for each in note if each.tag != "voice"]
    add(note, "voice", voice)
