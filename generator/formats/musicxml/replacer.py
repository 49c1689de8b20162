"""Put a take's bars in the MusicXML file that the tune came from, and leave the rest as it is.

A varied measure gets new notes for the melody's voice, which take over what hung on the old ones.
The measure beside it changes only to lose its end of a tie or a beam.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import partial
from operator import itemgetter
from typing import NamedTuple
from xml.etree.ElementTree import Element

from generator.errors import Unreadable
from generator.formats.melody import top_line
from generator.formats.musicxml.editing import Splicer, Timeline
from generator.formats.musicxml.elements import (
    Placed,
    add,
    add_slur,
    add_tie,
    is_tied,
    key_element,
    missing_accidentals,
    notations,
    notes_of,
    number,
    put_in_order,
    time_element,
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
from generator.formats.notation import Difference, corrections, lay_out
from generator.formats.score import FileBar, Part
from generator.formats.text import decode, edited
from generator.music.markings import note_at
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
    if origin.is_corrected:
        data = _corrected(data, origin, written)
    if written.notes == varied.notes:
        return data
    difference = Difference(written, varied, origin.shift)
    data, parts = _edit_voice(data, difference, lambda voices: voices[origin.part])
    for index, part in enumerate(parts):
        line = top_line(part.notes)[0] if index != origin.part and not part.drums else []
        if doubling := difference.for_doubling(line):
            data, _ = _edit_voice(data, doubling, partial(_voice_with, part.notes))
    return data


def _corrected(data: bytes, origin: Origin, written: Tune) -> bytes:
    """The file with the user's key and metre in every part, and the accidentals that it needs."""
    text = decode(data)
    document = parse(text)
    splicer, bar = Splicer(text, document.root), written.first_bar
    new_key, new_metre = corrections(origin, written, document.score.parts[origin.part])
    children, altered = {}, set()
    for reader in document.readers:
        for measure in reader.measures:
            own = children[measure.element] = list(measure.element)
            if measure is reader.measures[0] and measure.element.find("attributes") is None:
                own.insert(0, Element("attributes"))
            back = measure.transposition.back
            names = tuple(map(back.name, bar.accidentals))
            printed = bar._replace(key=back.key(bar.key), accidentals=names)
            stated = [key_element(printed)] if new_key else []
            stated += [time_element(printed)] if new_metre else []
            for index, attributes in enumerate(each for each in own if each.tag == "attributes"):
                is_first = measure is reader.measures[0] and index == 0
                if _restate(attributes, stated, is_first):
                    altered.add(attributes)
            if new_key:
                timed = [(event.start, event.element) for event in measure.events]
                altered |= _print_accidentals(timed, printed.key_signature)
    for note in (each for each in altered if each.tag == "note"):
        put_in_order(note)
    changed = {parent: own for parent, own in children.items() if not altered.isdisjoint(own)}
    return edited(data, splicer.edits(changed, altered))


def _restate(attributes: Element, stated: list[Element], is_first: bool) -> bool:
    """Replace its `<key>` or `<time>` with those `stated`. Returns whether anything changed."""
    new = [each for each in stated if is_first or attributes.find(each.tag) is not None]
    kept = [child for child in attributes if all(child.tag != each.tag for each in new)]
    ranks = {
        tag: rank for rank, tag in enumerate(("footnote", "level", "divisions", "key", "time"))
    }
    attributes[:] = sorted(kept + new, key=lambda child: ranks.get(child.tag, len(ranks)))
    return bool(new)


def _print_accidentals(
    timed: list[tuple[Fraction, Element]], signature: dict[str, int]
) -> set[Element]:
    """Add the accidentals that a measure's (time, element) pairs need. Returns their notes."""
    in_order = [element for _, element in sorted(timed, key=itemgetter(0))]
    changed = set()
    for staff in set(map(staff_of, in_order)):
        notes = [each for each in in_order if staff_of(each) == staff]
        for note, accidental in missing_accidentals(notes, signature):
            add(note, "accidental", accidental)
            changed.add(note)
    return changed


def _edit_voice(
    data: bytes, difference: Difference, choose: Callable[[list[FileVoice]], FileVoice]
) -> tuple[bytes, list[Part]]:
    """The file with the difference made in the chosen voice, and the parts that it had before."""
    text = decode(data)
    document = parse(text)
    splicer, editor = Splicer(text, document.root), _Editor(choose(document.voices), difference)
    editor.edit()
    return edited(data, splicer.edits(editor.children, editor.altered)), document.score.parts


def _voice_with(notes: list[WrittenNote], voices: list[FileVoice]) -> FileVoice:
    """The voice that has these notes. Its index may have changed, if an edit has added a voice."""
    if found := [voice for voice in voices if voice.part.notes == notes]:
        return found[0]
    raise Unreadable("a voice that doubles the melody shares its notes")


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


def hand_on_marks(old: Placed, heir: Heir, melody: Sequence[Placed]) -> None:
    """Copy a chord's marks: a dynamic or fermata to its time, others to the note if it stays."""
    if not heir.stays:
        _hand_on(_marks_of_the_time(old.element), event_at(melody, old.start).element)
        return
    is_shorter = heir.first.length < old.length and not is_tied(heir.first.element, "start")
    lost = (*_NOT_MARKS, "technical", "ornaments") if is_shorter else (*_NOT_MARKS, "technical")
    marks = old.element.iterfind("notations/*")
    _hand_on([each for each in marks if each.tag not in lost], heir.first.element)


def _marks_of_the_time(note: Element) -> list[Element]:
    """The note's dynamics, fermatas and breath marks, as children for a `<notations>`."""
    marks = [each for each in note.iterfind("notations/*") if each.tag in ("dynamics", "fermata")]
    pauses = Element("articulations")
    pauses.extend(each for each in note.iter() if each.tag in ("breath-mark", "caesura"))
    return [*marks, pauses] if len(pauses) else marks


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
        self.octaves, others = difference.lower_notes(top_line(voice.part.notes)[1])
        """By their start, the lower notes that double the new melody, in chords with it."""
        self.apart: dict[int, list[WrittenNote]] = defaultdict(list)
        """The other lower notes, by their pitch."""
        for note in others:
            self.apart[note.pitch].append(note)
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
        cuts += [note.start for note in old if _marks_of_the_time(note.element)]
        notes = sounding(self.difference.new, measure.bar.start, measure.bar.end)
        in_the_way = any(sounding(notes, each.start, each.end) for each in silent)
        gaps = list(_gaps(measure.bar, [] if in_the_way else silent))
        melody = [n for gap in gaps for n in self._laid_out(measure, gap, notes, cuts)]
        doubled = [each for note in notes for each in self.octaves.get(note.start, ())]
        octaves = [n for gap in gaps for n in self._chord_heads(measure, gap, doubled, cuts)]
        lower = self._lower_voice(measure, [head for head in under if self._is_apart(head)])
        self._assign_voices(measure, melody + octaves, lower, old)

        beneath = {head.element for head in under}
        self._inherit([note for note in old if note.element not in beneath], melody, measure.bar)
        tied_on = melody and is_tied(melody[-1].element, "start")
        self.cut_ties |= {
            (measure.bar.end, head.note.pitch)
            for head in heads.values()
            if head.tied and head.note.end == measure.bar.end and head.element not in beneath
            if not (tied_on and melody[-1].pitch == _printed(head, measure))
        }
        self._inherit_under(
            [note for note in old if note.element in beneath], lower + octaves, old, melody
        )
        kept = [note for note in graces if self._keeps_grace(note, old, melody)]
        for note in sung:
            if note not in kept:
                event_at(melody, note.start).element.extend(note.element.iterfind("lyric"))
        if in_the_way:
            for note in silent:
                _set_voice(note.element, self.spare_voices[1])
            self.altered |= {note.element for note in silent}
        line = sorted([*kept, *melody, *octaves, *([] if in_the_way else silent)], key=start_of)
        extra = [*lower, *(silent if in_the_way else [])]
        if self.voice.staff in self.reader.tunings:
            self._add_frets(melody + octaves, old)
        self._add_accidentals(measure, [*line, *extra], own)
        self.children[measure.element] = timeline.children(
            line, extra, self._stacked(measure, melody)
        )
        self.altered |= timeline.altered | {note.element for note in melody + octaves + lower}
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

    def _chord_heads(
        self,
        measure: FileMeasure,
        stretch: tuple[Fraction, Fraction],
        notes: Sequence[WrittenNote],
        cuts: Sequence[Fraction],
    ) -> list[Placed]:
        """The `<note>` elements of notes in the melody's rhythm, as heads of its chords."""
        laid_out = self._laid_out(measure, stretch, notes, cuts) if notes else []
        heads = [each for each in laid_out if each.pitch is not None]
        for note in (head.element for head in heads):
            for parent in (note, *note.iterfind("notations")):
                parent[:] = [each for each in parent if each.tag not in ("beam", "tuplet", "chord")]
            add(note, "chord")
        return heads

    def _is_apart(self, head: FileHead) -> bool:
        """Whether a lower head keeps its own rhythm, and does not double the melody."""
        return not self.octaves or bool(note_at(self.apart[head.note.pitch], head.note.start))

    def _add_frets(self, new: list[Placed], old: list[Placed]) -> None:
        """Give each new note of a tablature the string and fret nearest to the old frets."""
        strings = dict(enumerate(self.reader.tunings[self.voice.staff], 1))
        frets = [number(n.element, "notations/technical/fret") for n in old if n.pitch is not None]
        hand = sum(frets) / max(len(frets), 1)
        for note in new:
            if note.pitch is None or note.element.find("notations/technical/fret") is not None:
                continue
            options = {n: note.pitch - pitch for n, pitch in strings.items() if note.pitch >= pitch}
            if not options:
                raise Unreadable("a new note is below the lowest string of its tablature")
            string = min(options, key=lambda n: abs(options[n] - hand))
            technical = add(notations(note.element), "technical")
            add(technical, "string", string)
            add(technical, "fret", options[string])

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
            hand_on_marks(note, heir, melody)
            if not heir.stays:
                continue
            new = heir.first
            hand_on_head(note.element, new.element)
            # A tie into a second ending, or back to a repeat, has its other end elsewhere.
            ends = [("stop", bar.start, note.start), ("start", bar.end, min(note.end, new.end))]
            for kind, bar_line, time in ends:
                is_loose = is_tied(note.element, kind) and not is_tied(new.element, kind)
                if time == bar_line and is_loose and not self.difference.held_over(time)[0]:
                    add_tie(new.element, kind)

    def _inherit_under(
        self, under: list[Placed], lower: list[Placed], old: list[Placed], melody: list[Placed]
    ) -> None:
        """Copy the marks of lower chord notes. Marks of the whole chord go to the melody."""
        tops = {note.start: self.heirs[note.element] for note in old if note.element in self.heirs}
        for note in under:
            own = heir_of(note, lower) if lower else Heir(note, note, stays=False)
            self.heirs[note.element] = heir = tops.get(note.start, own)
            if own.stays:
                hand_on_head(note.element, own.first.element)
            hand_on_marks(note, heir, melody)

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
        staves = {staff_of(note.element) for note in new}
        timed = [(time, element) for time, element in timed if staff_of(element) in staves]
        self.altered |= _print_accidentals(timed, measure.signature)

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
                for _, accidental in missing_accidentals([note], measure.signature):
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
