"""Edit a measure's elements in time order, and write the edits back into the file's own text."""

import re
from collections.abc import Iterator, Mapping, Sequence, Set
from fractions import Fraction
from math import lcm
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from generator.errors import Unreadable
from generator.formats.musicxml.elements import Placed, add, divisions_for, finish, number
from generator.formats.musicxml.reader import Event, FileMeasure
from generator.formats.text import Edit

# A direction with one of these is played, and not every program plays it where an offset says.
_PLAYED = ("sound", "metronome", "segno", "coda", "rehearsal")
# What follows `<offset>` among the children of a direction or a harmony.
_AFTER_OFFSET = ("footnote", "level", "voice", "staff", "sound", "listening")


_COMMENT = r"<!--.*?-->"
# The text has been parsed already, so it is known to be well-formed.
_MARKUP = re.compile(
    rf"""{_COMMENT} | <!\[CDATA\[.*?\]\]> | <\?.*?\?>
    | <!(?:[^>\["']++|"[^"]*"|'[^']*'|\[.*?\])*+>
    | (?P<tag><(?:[^>"']++|"[^"]*"|'[^']*')*+>)""",
    re.VERBOSE | re.DOTALL,
)


class Timeline:
    """A measure's children without the `replaced` notes, ready to be merged with new notes."""

    def __init__(self, measure: FileMeasure, replaced: Set[Element]) -> None:
        self.measure = measure
        self.altered: set[Element] = set()
        self.offsets = {
            event.element: number(event.element, "offset") / event.divisions
            for event in measure.events
        }
        self.before: list[Event] = []
        self.among: list[Event] = []
        """Whatever stood among the replaced notes, and is no note itself."""
        self.after: list[Event] = []
        self.closing = [event.element for event in measure.events if _is_right_bar_line(event)]
        others = self.before
        for layer in _layers(measure.events):
            is_replaced = any(event.element in replaced for event in layer)
            others = self.after if is_replaced else others
            for event in layer:
                if event.element in replaced or _is_right_bar_line(event):
                    continue
                if not is_replaced or event.element.tag == "note":
                    others.append(event)
                elif event.element.tag != "forward":
                    self.among.append(event)

    @property
    def cuts(self) -> list[Fraction]:
        """The times at which a new note must start, because an element there takes no offset."""
        return [event.start for event in self.among if not _takes_offset(event.element)]

    def children(
        self, line: Sequence[Placed], extra: Sequence[Placed], stacked: Mapping[Element, Fraction]
    ) -> list[Element]:
        """The measure's new children: `line` where the old notes were, and `extra` voices last.

        `stacked` has the time of each chord symbol that was placed by the length of an old note.
        """
        hung = [self._attached(event, line, stacked.get(event.element)) for event in self.among]
        merged: list[Event | Placed] = [*hung, *line]
        merged.sort(key=lambda each: each.start)
        items = [*self.before, *merged, *self.after, *extra]
        times = [time - self.measure.bar.start for each in items for time in (each.start, each.end)]
        own = [event.divisions for event in self.measure.events if event.length]
        divisions = lcm(
            divisions_for([*times, *self.offsets.values()]),
            *(each.numerator for each in own or self.measure.divisions[1:]),
        )
        children = list(self._with_durations(items, divisions))
        self._state_divisions(children, divisions)
        return children + self.closing

    def _attached(self, event: Event, line: Sequence[Placed], time: Fraction | None) -> Event:
        """The event moved to the start of its new note, with an offset that keeps its time."""
        if not _takes_offset(event.element) or event.start >= self.measure.bar.end:
            return event
        anchor = event.start if time is None else time
        start = max((note.start for note in line if note.start <= anchor), default=event.start)
        if time is None:
            time = event.start + self.offsets[event.element]
        self.offsets[event.element] = time - start
        return event._replace(start=start)

    def _with_durations(self, items: Sequence[Event | Placed], divisions: int) -> Iterator[Element]:
        """The elements, with durations in these divisions, and `<backup>`s and `<forward>`s."""
        now, bar = self.measure.bar.start, self.measure.bar
        for item in items:
            element = item.element
            if element.find("chord") is None:
                yield from _move((item.start - now) * divisions)
                now = item.end
            if element not in self.offsets:
                finish(element, item.length * divisions)
            else:
                if element.tag in ("note", "forward"):
                    self._set(element, "duration", item.length * divisions)
                elif isinstance(item, Event):  # A figured bass has one, and takes no time.
                    lasts = number(element, "duration") / item.divisions
                    self._set(element, "duration", lasts * divisions)
                self._set(element, "offset", self.offsets[element] * divisions)
            yield element
        if self.closing and now < bar.end:
            yield from _move((bar.end - now) * divisions)

    def _set(self, element: Element, tag: str, value: Fraction) -> None:
        """Give the element's child `tag` this value, adding the child if need be."""
        if number(element, tag) == value:
            return
        if (child := element.find(tag)) is None:
            later = [index for index, each in enumerate(element) if each.tag in _AFTER_OFFSET]
            element.insert(min(later, default=len(element)), child := Element(tag))
        child.text = str(round(value))
        self.altered.add(element)

    def _state_divisions(self, children: list[Element], divisions: int) -> None:
        """State these divisions for this measure only, so that no other has to change."""
        before, after = self.measure.divisions
        opening = next(index for index, child in enumerate(children) if child.tag == "note")
        stating = [child for child in children if child.find("divisions") is not None]
        is_stated = any(children.index(child) < opening for child in stating)
        for child in stating:
            self._set(child, "divisions", Fraction(divisions))
            if len(child) == 1 and children.index(child) > opening:
                children.remove(child)
        if before != divisions and not is_stated:
            children.insert(0, _divisions(Fraction(divisions)))
        if after != divisions:
            children.append(_divisions(after))


def _layers(events: Sequence[Event]) -> Iterator[list[Event]]:
    """The runs of events between one `<backup>` and the next."""
    layer: list[Event] = []
    for event in events:
        if event.element.tag == "backup":
            yield layer
            layer = []
        else:
            layer.append(event)
    yield layer


def _is_right_bar_line(event: Event) -> bool:
    return event.element.tag == "barline" and event.element.get("location", "right") == "right"


def _takes_offset(element: Element) -> bool:
    is_played = any(each.tag in _PLAYED for each in element.iter())
    return element.tag == "harmony" or (element.tag == "direction" and not is_played)


def _move(duration: Fraction) -> Iterator[Element]:
    """A `<forward>` or `<backup>` by this duration, or nothing for 0."""
    if duration:
        add(move := Element("forward" if duration > 0 else "backup"), "duration", abs(duration))
        yield move


def _divisions(count: Fraction) -> Element:
    add(attributes := Element("attributes"), "divisions", f"{float(count):.12g}")
    return attributes


class Splicer:
    """Turns changes to a tree into edits of its text. Make it before the tree is changed."""

    def __init__(self, text: str, root: Element) -> None:
        self.text, self.letters = text, set(text)
        spans, elements = _spans(text), list(root.iter())
        if len(spans) != len(elements):
            raise Unreadable("it defines elements as entities")
        self.spans = dict(zip(elements, spans, strict=True))

    def edits(self, children: Mapping[Element, list[Element]], altered: Set[Element]) -> list[Edit]:
        """Edits that give each parent its new children. Unaltered children keep their text."""
        return [
            Edit(*self.spans[parent], "".join(self._refilled(parent, own, altered)))
            for parent, own in children.items()
        ]

    def _refilled(
        self, parent: Element, children: list[Element], altered: Set[Element]
    ) -> Iterator[str]:
        """The pieces of the parent's text, with these children in place of its own."""
        start, end = self.spans[parent]
        opening = next(_MARKUP.finditer(self.text, start))
        if opening.end() == end:
            yield opening[0].removesuffix("/>") + ">"
            yield from (self._serialised(child, "", "") for child in children)
            yield f"</{parent.tag}>"
            return
        gaps, done = {}, opening.end()  # Space and comments, before each child.
        for child in parent:
            gaps[child], done = self.text[done : self.spans[child][0]], self.spans[child][1]
        margin = _margin(next(iter(gaps.values()), ""))
        step = margin.removeprefix(_margin(self.text[max(0, start - 80) : start])).strip("\r\n")
        yield opening[0]
        for gone in (child for child in parent if child not in children):
            yield from (margin + each for each in re.findall(_COMMENT, gaps[gone], re.DOTALL))
        for child in children:
            yield gaps.get(child, margin)
            is_kept = child in gaps and child not in altered
            yield (
                self.text[slice(*self.spans[child])]
                if is_kept
                else self._serialised(child, margin, step)
            )
        yield self.text[done:end]

    def _serialised(self, element: Element, margin: str, step: str) -> str:
        """The element as indented text. Letters that the file's encoding may lack are escaped."""
        element.tail = None
        _indent(element, margin, step)
        letters = ElementTree.tostring(element, "unicode")
        return "".join(c if c.isascii() or c in self.letters else f"&#{ord(c)};" for c in letters)


def _spans(text: str) -> list[tuple[int, int]]:
    """The start and end offset of each element in the text, in document order."""
    spans: list[tuple[int, int]] = []
    unclosed: list[int] = []
    for match in _MARKUP.finditer(text):
        if not (tag := match["tag"]):
            continue
        if tag.startswith("</"):
            index = unclosed.pop()
            spans[index] = spans[index][0], match.end()
        else:
            if not tag.endswith("/>"):
                unclosed.append(len(spans))
            spans.append(match.span())
    return spans


def _margin(before: str) -> str:
    """The line end and indent with which this text ends, if it does."""
    found = re.search(r"\r?\n[ \t]*\Z", before)
    return found[0] if found else ""


def _indent(parent: Element, margin: str, step: str) -> None:
    for child in parent:
        parent.text = child.tail = margin + step
        _indent(child, margin + step, step)
    if len(parent):
        parent[-1].tail = margin
