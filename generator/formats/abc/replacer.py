"""Put varied bars in place of the written ones, in the text of an ABC file.

Each typed note of a varied bar gives way to the new notes that start while it sounded, so whatever
stands between the notes stays where it is. Outside those bars only three things can change: a tie
over their bar lines, an accidental that leaned on it, and the signs in a `w:` line that pass over
their notes. Of a tunebook, the file's header and the one tune are kept.
"""

import dataclasses
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate, chain, groupby, pairwise
from operator import attrgetter

from generator.errors import Unreadable
from generator.formats.abc.reader import (
    Accidentals,
    Reading,
    Singable,
    Typed,
    TypedHead,
    Voice,
    read_note,
)
from generator.formats.abc.syntax import (
    NOTE,
    Token,
    belongs_to_its_note,
    marking_name,
    tokens,
    tune_texts,
    uncoloured,
    with_key,
)
from generator.formats.abc.writer import (
    ACCIDENTALS,
    Spelling,
    explicit_signs,
    key_text,
    length_text,
    symbol_text,
    tuplet_sign,
    unspaced,
)
from generator.formats.melody import top_line
from generator.formats.notation import Difference, Head, Symbol, corrections, lay_out
from generator.formats.text import Edit, edited
from generator.music.arranging import Transposition
from generator.music.key import natural_pitch
from generator.music.markings import KIND_BY_NAME, note_at, survives
from generator.music.passage import Origin
from generator.music.slots import sounding
from generator.music.tune import Tune, WrittenBar, WrittenNote, event_at, index_at, start_of

_RHYTHM = ("tie", "dot", "tuplet")
_Slur = list[tuple[Token, Typed]]
"""The bracket and the note at each end of a slur. An unmatched bracket has one end."""


def replace(origin: Origin, written: Tune, varied: Tune) -> bytes:
    """The ABC file with the varied notes in place of the written ones."""
    data = uncoloured(origin.data)
    tunes = tune_texts(data)
    text = tunes[origin.entry]
    data = edited(data, [Edit(tunes[0].start, text.start), Edit(text.end, len(text.book))])
    if origin.is_corrected:
        data = _corrected(data, origin, written)
    if [note[:3] for note in written.notes] == [note[:3] for note in varied.notes]:
        return data
    text = tune_texts(data)[0]
    reading = Reading(text)
    if "symbol lines" in reading.score.extras:
        raise Unreadable("its s: lines would no longer fit the notes")
    voices, difference = list(reading.voices.values()), Difference(written, varied, origin.shift)
    changes = {
        index: difference if index == origin.part else difference.for_doubling(line)
        for index, voice in enumerate(voices)
        if not voice.part.drums and (line := top_line(voice.part.notes)[0])
    }
    editors = {i: _Editor(text.book, voices[i], each) for i, each in changes.items() if each}
    repeats = [time for time, signs in explicit_signs(written).items() if "|:" in signs]
    edits = (each.edits({time - origin.shift for time in repeats}) for each in editors.values())
    result = edited(data, chain(*edits))
    # A tuplet or a `>` may reach over a bar line, and words may belong to either of two lines.
    parts = Reading(tune_texts(result)[0]).score.parts
    for index, editor in editors.items():
        notes = [note[:3] for note in top_line(parts[index].notes)[0]]
        is_right = notes == [note[:3] for note in editor.difference.new]
        if not is_right or parts[index].words != editor.voice.part.words:
            raise Unreadable("its notes are typed in a way that cannot be changed bar by bar")
    return result


def _corrected(data: bytes, origin: Origin, written: Tune) -> bytes:
    """The tune with the user's key and metre in its fields, and the accidentals that it needs."""
    text, bar = tune_texts(data)[0], written.first_bar
    reading, edits = Reading(text), []
    new_key, new_metre = corrections(origin, written, reading.score.parts[origin.part])
    fields = [token for token in tokens(text) if token.kind in ("K", "M")]
    if new_metre and fields[0].kind == "K":
        line = text.book.rfind("\n", 0, fields[0].start) + 1
        line_end = "\r\n" if b"\r" in data else "\n"
        edits.append(Edit(line, line, f"M:{bar.metre}{line_end}"))
    for field in (each for each in fields if (new_key if each.kind == "K" else new_metre)):
        value = with_key(field.text, key_text(bar)) if field.kind == "K" else str(bar.metre)
        is_inline = field.end - field.start > len(field.text)
        edits.append(
            Edit(field.start, field.end, f"[{field.kind}:{value}]" if is_inline else value)
        )
    for voice in reading.voices.values() if new_key else ():
        for typed in voice.typed:
            typed.staff = dataclasses.replace(typed.staff, signature=bar.key_signature)
        edits += _Editor(text.book, voice, Difference(written, written, origin.shift)).notes()
    result = edited(data, edits)
    parts = Reading(tune_texts(result)[0]).score.parts
    was, now = (
        [(p.notes, p.under, p.markings) for p in each] for each in (reading.score.parts, parts)
    )
    if was != now or any(corrections(origin, written, parts[origin.part])):
        raise Unreadable("another key or metre would change how its notes are read")
    return result


@dataclass
class _NewSymbol:
    """A note or rest of a varied bar. Its `host` is the typed note whose text it replaces."""

    symbol: Symbol
    host: Typed
    tuplet: str
    in_tuplet: bool
    ends_beam: bool
    spaced: bool = False
    opens: int = 0
    closes: int = 0
    """How many slurs start on this symbol, and how many end on it."""

    @property
    def start(self) -> Fraction:
        return self.symbol.start


class _Editor:
    """Works out the edits to one voice's text. All times are the file's."""

    def __init__(self, book: str, voice: Voice, difference: Difference) -> None:
        self.book, self.voice, self.difference = book, voice, difference
        self.sung = {each.start for each in voice.part.words}
        under = top_line(voice.part.notes)[1]
        self.octaves, self.under = difference.lower_notes(under)
        """The lower notes that double the new melody, and are typed in chords with it."""
        self.under_reach = list(accumulate((note.end for note in self.under), max))
        self.types_dots = any(t.kind == "dot" for typed in voice.typed for t in typed.markings)
        self.types_bare_halves = not any(re.search(r"\D/2", t.token.text) for t in voice.typed)
        changed = set(filter(difference.changes, difference.bars))

        def varies(typed: Typed) -> bool:
            return not changed.isdisjoint(self._bars_in(typed.start, typed.end))

        runs = groupby(voice.typed, lambda typed: (typed.bar, varies(typed)))
        self.stretches = [list(run) for (_, is_varied), run in runs if is_varied]
        """The runs of typed notes that are replaced. None crosses a bar line."""
        self.laid_out = [self._lay_out(stretch) for stretch in self.stretches]
        self.stretch_of = {
            typed.start: index for index, stretch in enumerate(self.stretches) for typed in stretch
        }
        self.hosted: dict[Fraction, list[_NewSymbol]] = {start: [] for start in self.stretch_of}
        for new in (new for run in self.laid_out for new in run):
            self.hosted[new.host.start].append(new)

    def edits(self, repeat_starts: set[Fraction]) -> Iterator[Edit]:
        if any(self._under_in(stretch) for stretch in self.stretches):
            yield from self._open_repeats(repeat_starts)
        yield from self._move_slurs()
        for stretch in self.stretches:
            yield from self._clear(stretch)
        yield from self.notes()
        yield from self._refit_words()

    def _bars_in(self, start: Fraction, end: Fraction) -> list[WrittenBar]:
        bars = self.difference.bars
        near = bars[index_at(bars, start) : bisect_left(bars, end, key=start_of)]
        return [bar for bar in near if bar.end > start]

    def _stays(self, typed: Typed) -> bool:
        """Whether the variation keeps this note: the same pitch from the same onset, or a rest."""
        bar = self._bars_in(typed.start, typed.end)[0]
        heard = (
            note_at(notes, typed.start) for notes in (self.difference.old, self.difference.new)
        )
        old, new = (note and (max(note.start, bar.start), note.pitch) for note in heard)
        return old == new

    def _keeps(self, token: Token, typed: Typed) -> bool:
        """Whether a marking stays on its note. An ornament goes if the note is made shorter."""
        if KIND_BY_NAME.get(marking_name(token)) == "ornament":
            return survives("ornament", typed.start, self.difference.old, self.difference.new)
        return self._stays(typed)

    def _under_in(self, stretch: list[Typed]) -> list[WrittenNote]:
        """The notes under the melody that sound in a stretch."""
        first = bisect_right(self.under_reach, stretch[0].start)
        return self.under[first : bisect_left(self.under, stretch[-1].end, key=start_of)]

    def _open_repeats(self, starts: set[Fraction]) -> Iterator[Edit]:
        """Type each `|:` that is only implied, since abc2midi misses those in a tune with `&`."""
        for before, typed in pairwise(self.voice.typed):
            gap = self.book[before.token.end : typed.token.start]
            if typed.start in starts and not re.search(r"\|:|::", gap):
                position = min(token.start for token in (typed.token, *typed.markings))
                yield Edit(position, position, ":" if self.book[position - 1] == "|" else "|:")

    def _has_fixture(self, before: Typed, typed: Typed) -> bool:
        """Whether something between two notes must stay: a chord symbol, a field or a line end."""
        start = before.token.end
        gap = list(self.book[start : typed.token.start])
        for token in (*before.markings, *typed.markings):
            if not _is_fixture(token) and start <= token.start < typed.token.start:
                gap[token.start - start : token.end - start] = " " * (token.end - token.start)
        return bool("".join(gap).strip(" \t`")) or any(map(_is_fixture, typed.markings))

    def _lay_out(self, stretch: list[Typed]) -> list[_NewSymbol]:
        """The new symbols for a stretch, split wherever something typed must keep its time."""
        start, end = stretch[0].start, stretch[-1].end
        cuts = {
            typed.start
            for before, typed in pairwise(stretch)
            if self._has_fixture(before, typed)
            or typed.start in self.sung
            or _is_slash(before)
            or _is_slash(typed)
            or (any(map(belongs_to_its_note, typed.markings)) and self._stays(typed))
        }
        found: list[_NewSymbol] = []
        bars = self._bars_in(start, end)
        for bar in bars:
            since = start if bar is bars[0] else bar.start
            until = end if bar is bars[-1] else bar.end
            melody = sounding(self.difference.new, since, until)
            octaves = [each for note in melody for each in self.octaves.get(note.start, ())]
            notes = self._as_typed([*melody, *octaves], bar, stretch[0])
            measure = lay_out(bar, since, until, notes, cuts)
            beam_ends = {run[-1].start for run in unspaced(measure)}
            for group in measure.groups:
                for symbol in group.symbols:
                    host = event_at(stretch, symbol.start)
                    sign = tuplet_sign(group) if symbol is group.symbols[0] else ""
                    found.append(
                        _NewSymbol(symbol, host, sign, group.actual > 1, symbol.start in beam_ends)
                    )
        has_space = {
            typed.start
            for before, typed in pairwise(stretch)
            if self._has_fixture(before, typed)
            and re.search(r"\s", self.book[before.token.end : typed.token.start])
        }
        for new, after in pairwise(found):
            new.spaced = new.ends_beam and after.start not in has_space
        return found

    def _as_typed(
        self, notes: Sequence[WrittenNote], bar: WrittenBar, like: Typed
    ) -> list[WrittenNote]:
        """Sounding notes at the pitch at which they are typed, under the settings of `like`."""
        semitones, fifths = like.staff.transposition
        way = Transposition(semitones + 12 * like.staff.octaves, fifths)
        return [self.difference.printed(note, bar.key, way) for note in notes]

    def _move_slurs(self) -> Iterator[Edit]:
        """Delete the slur brackets in varied bars, and give those that survive to new symbols.

        A slur survives if both its notes do, or if it reaches outside the varied bars.
        """
        touching: list[list[_Slur]] = [[] for _ in self.stretches]
        for slur in _slurs(self.voice.typed):
            inside = [(token, typed) for token, typed in slur if typed.start in self.hosted]
            yield from (Edit(token.start, token.end) for token, _ in inside)
            if len(inside) < len(slur) or all(self._stays(typed) for _, typed in inside):
                for index in {self.stretch_of[typed.start] for _, typed in inside}:
                    touching[index].append(slur)
        for index, (run, slurs) in enumerate(zip(self.laid_out, touching, strict=True)):
            notes = [new for new in run if new.symbol.heads]
            for first, last in self.difference.to_slur(notes):
                reaches = [(slur[0][1].start, slur[-1][1].start) for slur in slurs]
                if not any(start <= first.start and last.start <= end for start, end in reaches):
                    first.opens, last.closes = first.opens + 1, last.closes + 1
                    slurs[:] = (
                        slur
                        for slur, (start, end) in zip(list(slurs), reaches, strict=True)
                        if start < first.start or end > last.start
                    )
            for token, typed in chain(*slurs):
                if self.stretch_of.get(typed.start) == index:
                    new = event_at(notes or run, typed.start)
                    if token.text == ")":
                        new.closes += 1
                    else:
                        new.opens += 1

    def _clear(self, stretch: list[Typed]) -> Iterator[Edit]:
        """Edits that delete the old ties, tuplets and spaces, and the marks of notes that go."""
        for typed in stretch:
            for token in typed.markings:
                if token.kind in _RHYTHM or (
                    belongs_to_its_note(token) and not self._keeps(token, typed)
                ):
                    yield Edit(token.start, token.end)
        for before, typed in pairwise(stretch):
            if not self._has_fixture(before, typed):
                spaces = re.compile(r"[ \t]+").finditer(
                    self.book, before.token.end, typed.token.start
                )
                yield from (Edit(*match.span()) for match in spaces)

    def notes(self) -> Iterator[Edit]:
        """The edits to every note, in order, since an accidental or tie affects later notes."""
        every = self.voice.typed
        following = dict(zip((typed.start for typed in every), every[1:], strict=False))
        tied: set[int] = set()
        for number, group in groupby(every, attrgetter("bar")):
            typist, bar = _Typist(tied), list(group)
            for typed in bar:
                after = following.get(typed.start)
                yield from self._mend_graces(typed, typist)
                if typed.start not in self.hosted:
                    yield from self._mend_unvaried(typed, after, typist)
                    continue
                if typed is self.stretches[self.stretch_of[typed.start]][0]:
                    news = self.laid_out[self.stretch_of[typed.start]]
                    lengths = dict(zip(map(start_of, news), self._lengths(news), strict=True))
                yield from self._rewrite(typed, typist, lengths)
            tied = typist.tied
            end = self.voice.bar_ends.get(number, bar[-1].token.end)
            for index in sorted({self.stretch_of[t.start] for t in bar if t.start in self.hosted}):
                if text := self._overlay(self.stretches[index], bar[0].start, typist):
                    yield Edit(
                        end, end, text.lstrip() if self.book[end - 1] == " " else text.rstrip()
                    )

    def _lengths(self, run: list[_NewSymbol]) -> list[tuple[str, str]]:
        """Each symbol's length as text and any `>` after it, in the style of the typed notes."""
        values, dots = [new.symbol.value for new in run], [""] * len(run)
        for index, (one, other) in enumerate(pairwise(run)):
            pair = (one.symbol.value, other.symbol.value)
            if (
                self.types_dots
                and max(pair) == 3 * min(pair) < 1
                and not (one.ends_beam or one.in_tuplet or one.symbol.heads[0].tied_on)
                and not (index and dots[index - 1])
                and one.host.staff.unit == other.host.staff.unit
            ):
                values[index : index + 2] = [2 * min(pair)] * 2
                dots[index] = ">" if pair[0] > pair[1] else "<"
        texts = (
            length_text(v / (new.host.staff.unit or 1)) for v, new in zip(values, run, strict=True)
        )
        half = "/" if self.types_bare_halves else "/2"
        return [
            (half if text == "/2" else text, dot) for text, dot in zip(texts, dots, strict=True)
        ]

    def _rewrite(
        self, typed: Typed, typist: "_Typist", lengths: dict[Fraction, tuple[str, str]]
    ) -> Iterator[Edit]:
        """Edits that replace one typed note with the new symbols that start while it sounded."""
        token, news, text = typed.token, self.hosted[typed.start], ""
        if token.kind == "bar_rest" and token.text[1:] not in ("", "1"):
            raise Unreadable("a varied bar is part of a rest of several bars")
        kept = [
            each
            for each in typed.markings
            if _is_fixture(each) or (belongs_to_its_note(each) and self._keeps(each, typed))
        ]
        for new in news:
            opening, (length, dot) = new.tuplet + "(" * new.opens, lengths[new.start]
            if new.start == typed.start:
                # A staccato dot before a bracket would make it a dotted slur.
                own = [each.start for each in kept if belongs_to_its_note(each)]
                position = min([token.start, *own])
                yield Edit(position, position, opening)
                opening = "".join(self.book[t.start : t.end] for t in kept if t.start > token.start)
            if _is_slash(typed) and not new.symbol.heads:
                body = re.sub(r"[\d/]*$", length, token.text, count=1)
                typist.tied = set()
            else:
                body = typist.type(new.symbol.heads, typed, length)
            text += opening + body + ")" * new.closes + dot + (" " if new.spaced else "")
        yield Edit(token.start, token.end, text)

    def _overlay(self, stretch: list[Typed], bar_start: Fraction, typist: "_Typist") -> str:
        """The text, from `&` on, of a second line with the lower notes of the stretch's chords."""
        start, end, staff = stretch[0].start, stretch[-1].end, stretch[0].staff
        if not (notes := self._under_in(stretch)):
            return ""
        bar, unit = self._bars_in(start, end)[0], staff.unit or 1
        bar = bar._replace(length=end - bar.start)
        measure = lay_out(bar, start, end, self._as_typed(notes, bar, stretch[0]))
        spelling = typist.spelling  # Programs differ on whether its accidentals reach this line.
        text = f"x{length_text((start - bar_start) / unit)} " if start > bar_start else ""
        for group in measure.groups:
            text += tuplet_sign(group)
            for _, value, heads in group.symbols:
                letters = [spelling.typed(head, staff.signature, carries=False) for head in heads]
                text += symbol_text(letters, heads, length_text(value / unit)).replace("z", "x")
            text += " "
        return f" & {text}"

    def _mend_unvaried(
        self, typed: Typed, after: Typed | None, typist: "_Typist"
    ) -> Iterator[Edit]:
        """Edits that give an unvaried note a tie or accidental that it now needs, or drop a tie."""
        token = typed.token
        ties = [each for each in typed.markings if each.kind == "tie"]
        was, now = self.difference.held_over(typed.end)
        meets_varied = after is not None and after.start in self.hosted
        loses_tie = not now and (was or meets_varied)
        text = typist.retype(typed)
        if loses_tie:
            yield from (Edit(each.start, each.end) for each in ties)
            text = text.replace("-", "")
        if text != token.text:
            yield Edit(token.start, token.end, text)
        gains_tie = now and not was and not ties
        if gains_tie:
            yield Edit(token.end, token.end, "-")
        whole = bool(ties) or gains_tie
        typist.tied = {h.natural for h in typed.heads if (whole or h.tied) and not loses_tie}

    def _mend_graces(self, typed: Typed, typist: "_Typist") -> Iterator[Edit]:
        """Edits that give a note's grace notes any accidental that they now need."""
        staff = typed.staff
        for token in (each for each in typed.markings if each.kind == "grace"):
            if typed.start in self.hosted and not self._stays(typed):
                continue
            matches = (match for match in re.finditer(NOTE, token.text) if match[2] not in "xz")
            for match, grace in zip(matches, self.voice.graces[token], strict=True):
                head, position = read_note(match[0])[0][0], token.start + match.start()
                sharps = (
                    grace.pitch - staff.transposition.semitones - 12 * staff.octaves - head.natural
                )
                if head.alteration is None and typist.accidentals.implied(head, staff) != sharps:
                    yield Edit(position, position, ACCIDENTALS[sharps])

    def _refit_words(self) -> Iterator[Edit]:
        """The edits to `w:` lines that keep each syllable at its time."""
        notes = []
        for typed in self.voice.typed:
            if typed.start in self.hosted:
                symbols = [(new.start, bool(new.symbol.heads)) for new in self.hosted[typed.start]]
            else:
                symbols = [(typed.start, bool(typed.heads))]
            notes += [
                Singable(time, typed.bar) for time, head in symbols if head or _is_slash(typed)
            ]
        for verse in self.voice.lyrics.verses:
            first, last = (bisect_left(notes, (time,)) for time in (verse.start, verse.end))
            if notes[first:last] != verse.notes:
                yield from verse.refitted(notes[first:last])


class _Typist:
    """Types one bar's notes, following accidentals and ties as a reader of the new text will."""

    def __init__(self, tied: set[int]) -> None:
        self.tied = tied
        self.accidentals, self.spelling = Accidentals(), Spelling()

    def type(self, heads: Sequence[Head], host: Typed, length: str) -> str:
        staff = host.staff
        letters = [self.spelling.typed(h, staff.signature, staff.carry != "not") for h in heads]
        text = symbol_text(letters, heads, length)
        for head in read_note(text)[0]:
            self.accidentals.remember(head, staff)
        self.tied = {natural_pitch(head.letter, head.octave) for head in heads if head.tied_on}
        return text

    def retype(self, typed: Typed) -> str:
        """An unvaried note's text, with any accidental that it now needs to keep its pitch."""
        heads = zip(read_note(typed.token.text)[0], typed.heads, strict=False)

        def mended(match: re.Match[str]) -> str:
            pair = None if match[2] in "xz" else next(heads, None)
            return self._accidental_needed(*pair, typed) + match[0] if pair else match[0]

        return re.sub(NOTE, mended, typed.token.text)

    def _accidental_needed(self, head: TypedHead, meant: TypedHead, typed: Typed) -> str:
        alteration = meant.alteration or 0
        if head.alteration is None and (
            head.natural in self.tied or self.accidentals.implied(head, typed.staff) == alteration
        ):
            return ""
        self.accidentals.remember(meant, typed.staff)
        self.spelling.mark(head.letter, head.natural // 12 - 1, alteration)
        return ACCIDENTALS[alteration] if head.alteration is None else ""


def _is_fixture(token: Token) -> bool:
    """Whether a token marks a time and not a note, as a chord symbol or a dynamic does."""
    return token.kind in ("text", "decoration") and not belongs_to_its_note(token)


def _is_slash(typed: Typed) -> bool:
    return (
        not typed.heads and typed.token.kind != "bar_rest" and bool(read_note(typed.token.text)[0])
    )


def _slurs(every: list[Typed]) -> Iterator[_Slur]:
    opened: _Slur = []
    for typed in every:
        for token in typed.markings:
            if token.kind == "slur" and token.text != ")":
                opened.append((token, typed))
            elif token.kind == "slur":
                yield [*([opened.pop()] if opened else []), (token, typed)]
    yield from ([each] for each in opened)
