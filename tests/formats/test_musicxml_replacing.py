import random
import re
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree
from zipfile import ZipFile

import music21
import pytest
from music21.common.pathTools import getCorpusFilePath

from generator.errors import Unreadable
from generator.formats.musicxml import replacer as replacing
from generator.formats.reader import read_bytes
from generator.music.bar import Bar
from generator.music.slots import replace_bars
from generator.music.tune import WrittenNote
from tests.formats.engraving import engraved, faults, pitch_name, timed, xml_chord, xml_direction
from tests.formats.tunes import unslurred
from tests.formats.writing import musicxml

SHEETS = Path(__file__).parent / "sheets"
TYPES = {1: "eighth", 2: "quarter", 4: "half", 8: "whole"}
BACK = "<backup><duration>8</duration></backup>"
TIE, TIED = (
    f'<tie type="{k}"/><notations><tied type="{k}"/></notations>' for k in ("start", "stop")
)


def notes(names, duration=2, extra="", before=""):
    """With their types, and named like `F#4`."""
    found = ""
    for name in names.split():
        alter = "<alter>1</alter>" * ("#" in name)
        head = f"<pitch><step>{name[0]}</step>{alter}<octave>{name[-1]}</octave></pitch>"
        length = f"<duration>{duration}</duration>" * ("grace" not in before)
        found += f"<note>{before}{head}{length}<type>{TYPES[duration]}</type>{extra}</note>"
    return found


def marked(*marks):
    return f"<notations>{''.join(marks)}</notations>"


def sung(text, verse=1):
    return f'<lyric number="{verse}"><text>{text}</text></lyric>'


def slur(kind):
    return marked(f'<slur type="{kind}"/>')


def varied(source, melody, **options):
    """The file with this melody, typed as `pitch:quarters`, and what is read back from it."""
    data = source.encode() if isinstance(source, str) else source
    passage, new, now = read_bytes(data, "in.musicxml", **options), [], Fraction(0)
    for pitch, length in (each.split(":") for each in melody.split()):
        new += [WrittenNote(now, Fraction(length), int(pitch))] if pitch != "r" else []
        now += Fraction(length)
    out = replacing.replace(passage.origin, passage.tune, replace(passage.tune, notes=tuple(new)))
    back = read_bytes(out, "out.musicxml", **options).tune
    assert [note[:3] for note in back.notes] == [note[:3] for note in new]
    assert (back.chords, back.words) == (passage.tune.chords, passage.tune.words)
    assert faults(out) == []
    return out


def holding(data, path):
    """The measure, time and name of each note or other child that holds such an element."""
    return [
        (measure, start, pitch_name(element) if element.tag == "note" else element.tag)
        for measure, start, _, element in timed(ElementTree.fromstring(data).find("part"))
        if element.find(path) is not None
    ]


def slurs(data):
    ends = (holding(data, f".//slur[@type='{kind}']") for kind in ("start", "stop"))
    return [(start[:2], stop[:2]) for start, stop in zip(*ends, strict=True)]


def measures(data):
    return re.findall(rb"(?s)<measure[\s>].*?</measure>", data.replace(b"\0", b""))


@pytest.mark.parametrize("path", sorted(SHEETS.glob("*.m[ux]*")), ids=lambda path: path.stem)
def test_with_no_varied_bar_the_file_comes_back_as_it_was(path):
    passage = read_bytes(path.read_bytes(), path.name)
    inner = ZipFile(path).read("Ann's air.xml") if path.suffix == ".mxl" else path.read_bytes()
    assert replacing.replace(passage.origin, passage.tune, passage.tune) == inner


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_all_outside_the_varied_notes_stays_as_it_was_typed(encoding):
    opening = f'<?xml version="1.0" encoding="{encoding}"?>\r\n'
    opening += "<!DOCTYPE score-partwise [<!-- > -->]>\r\n"
    odd = "<print  new-system = 'yes' /><!-- <note> Café -->" + xml_direction(
        "<words>a>&#233;</words>"
    )
    note = "<!-- gone -->" + notes("D5", 8, sung("é&#945;"))
    text = opening + musicxml([notes("C5", 8), odd + note, notes("E5", 8)])
    out = varied(text.encode(encoding), "72:4 77:4 76:4").decode(encoding)
    before, after = text.split(note)
    assert "<!-- gone -->" in out
    assert out.replace("<!-- gone -->", "").startswith(before)
    assert out.endswith(f"{sung('é&#945;')}</note>{after}")


def test_chords_directions_and_syllables_keep_their_places():
    wedge = xml_direction('<wedge type="crescendo"/>')
    faster = '<direction><direction-type><words/></direction-type><sound tempo="99"/></direction>'
    bar = xml_chord("C") + notes("C5", 2, sung("One") + sung("Un", 2)) + wedge + notes("D5")
    bar += xml_chord("G") + notes("E5") + faster + notes("F5", 2, sung("two"))
    source = musicxml([bar])
    out = varied(source, "72:1/3 71:1/3 72:7/3 79:1")
    for path in ("root", ".//wedge", "sound", "lyric", "lyric[@number='2']"):
        assert [each[:2] for each in holding(out, path)] == [e[:2] for e in holding(source, path)]
    score = music21.converter.parseData(out, format="musicxml").flatten()
    assert [(each.offset, each.figure) for each in score["ChordSymbol"]] == [(0, "C"), (2, "G")]


def test_stacked_chords_keep_their_beats_when_their_note_is_divided():
    out = varied((SHEETS / "stacked_chords.musicxml").read_bytes(), "65:4 67:1 69:1 70:2 65:4")
    assert [each[:2] for each in holding(out, "root")] == [(0, 0), (1, 0), (1, 2), (2, 0)]


def test_added_notes_slur_to_their_syllable():
    bar = notes("C5", 2, sung("One")) + notes("D5", 1, slur("start") + sung("two"))
    bar += notes("E5", 1, slur("stop")) + notes("F5", 4, sung("three"))
    source = musicxml([bar])
    out = varied(source, "72:1/2 71:1/2 74:1/2 76:1/4 74:1/4 77:2")
    assert slurs(out) == [((0, 0), (0, 0.5)), ((0, 1), (0, 1.75))]
    assert slurs(varied(source, "72:1 74:1 77:2")) == []


def test_a_mark_stays_if_its_note_does():
    grace = notes("B4", 1, slur("start"), before="<grace/>")
    dot, trill = (
        marked("<articulations><staccato/></articulations>"),
        "<ornaments><trill-mark/></ornaments>",
    )
    bar = grace + notes("C5", 2, slur("stop") + dot) + notes("D5", 2, dot)
    bar += (
        grace + notes("E5", 2, slur("stop") + marked(trill)) + notes("F5", 2, marked("<fermata/>"))
    )
    out = varied(musicxml([bar]), "72:1/2 71:1/2 76:1 74:1 77:1")
    assert holding(out, ".//staccato") == [(0, 0, "C5")]
    assert holding(out, ".//fermata") == [(0, 3, "F5")]
    assert (holding(out, ".//trill-mark"), holding(out, "grace")) == ([], [(0, 0, "B4")])
    assert slurs(out) == [((0, 0), (0, 0))]


def test_a_slur_into_a_varied_bar_keeps_both_its_ends():
    source = musicxml(
        [notes("C5", 8, slur("start")), notes("D5", 4, slur("stop")) + notes("E5", 4)]
    )
    out = varied(source, "72:4 r:1 77:1 76:2")
    assert (slurs(out), measures(out)[0]) == ([((0, 0), (1, 1))], measures(source.encode())[0])


def test_a_broken_tie_leaves_a_struck_note_with_its_accidental():
    sharp = "<accidental>sharp</accidental>"
    source = musicxml([notes("C5", 4) + notes("F#5", 4, sharp + TIE), notes("F#5", 8, TIED)])
    assert holding(varied(source, "72:2 79:2 78:4"), "accidental") == [(1, 0, "F#5")]
    assert measures(varied(source, "74:2 78:6"))[1] == measures(source.encode())[1]


def test_a_beam_over_the_bar_line_is_not_left_with_one_end():
    rest = notes("C5", 4) + notes("C5") + notes("C5", 1)
    bars = [rest + notes("D5", 1, "<beam>begin</beam>"), notes("E5", 1, "<beam>end</beam>") + rest]
    assert holding(varied(musicxml(bars), "72:2 72:1 72:1/2 74:1/2 76:4"), "beam") == []


def test_another_voice_keeps_its_notes_and_gains_the_accidental_that_it_now_needs():
    upper = notes("A4 B4", 4, "<voice>1</voice><stem>up</stem>")
    lower = notes("D4 F4", 4, "<voice>2</voice><stem>down</stem>")
    source = musicxml([upper + BACK + lower] * 2)
    out = varied(source, "69:1/3 66:2/3 69:1 71:2 69:2 71:2", track=1)
    assert holding(out, "accidental") == [(0, Fraction(1, 3), "F#4"), (0, 2, "F4")]
    assert len(holding(out, "stem[.='up']")) == 6
    assert measures(out)[1] == measures(source.encode())[1]
    lows = [(0, 2, 62), (2, 2, 65), (4, 2, 62), (6, 2, 65)]
    assert [n for n in engraved(out)[1] if n[2] < 66] == [pytest.approx(n, abs=0.02) for n in lows]
    score = music21.converter.parseData(out, format="musicxml")
    assert [bar.quarterLength for bar in score["Measure"]] == [4, 4]
    assert varied(out, "69:1/5 67:4/5 69:1 71:2 69:2 71:2", track=1).count(b"<divisions>") == 2


def test_notes_under_the_melody_stay_and_a_chords_words_go_with_the_melody():
    chord = notes("C4", 4, marked("<fermata/>") + sung("Ah")) + notes("G4", 4, before="<chord/>")
    out = varied(musicxml([chord + notes("A4", 4)]), "67:1 65:1 69:2", track=1)
    assert holding(out, "lyric") == holding(out, ".//fermata") == [(0, 0, "G4")]
    assert read_bytes(out, "out.musicxml", track=1).tune.backing[0].notes == ((0, 2, 60, "C"),)


def test_slashes_in_a_varied_bar_stay():
    source = musicxml([notes("C5", 4) + notes("B4 B4", 2, "<notehead>slash</notehead>")])
    for melody in ("72:1 74:1", "72:1 74:2"):
        assert holding(varied(source, melody), "notehead") == [(0, 2, "B4"), (0, 3, "B4")]


def test_a_transposing_part_is_varied_as_it_is_written():
    clarinet = "<key><fifths>2</fifths></key><transpose><chromatic>-2</chromatic></transpose>"
    out = varied(musicxml([f"<attributes>{clarinet}</attributes>" + notes("D5", 8)]), "72:2 76:2")
    assert [name for *_, name in holding(out, "pitch")] == ["D5", "F#5"]
    assert holding(out, "accidental") == []


def test_a_timewise_score_with_a_namespace_and_an_empty_measure_is_varied():
    first = "<attributes><divisions>2</divisions></attributes>" + notes("C5", 8)
    parts = (f'<part id="P">{first}</part>', '<part id="P"/>', f'<part id="P">{first}</part>')
    bars = "".join(f"<measure>{part}</measure>" for part in parts)
    out = varied(f'<score-timewise xmlns="urn:x">{bars}</score-timewise>', "74:4 76:4 72:4")
    assert out.endswith(f"<measure>{parts[2]}</measure></score-timewise>".encode())


def test_a_tune_with_no_bar_lines_is_left_to_be_written_afresh():
    with pytest.raises(Unreadable, match="too long"):
        varied(musicxml([notes("C5 " * 1200)]), "74:1")


def at_random(slot, dice):
    """Notes that keep some of the written starts and pitches, with triplets and rests."""
    ticks, written = len(slot.tick_times) - 1, {n.start: n.pitch for n in slot.bar.notes}
    starts = {0, *dice.sample(range(ticks), 2), *(t for t in written if dice.random() < 0.7)}
    near = slot.bar.notes[0].pitch
    made = [
        (start, end, dice.choice([written.get(start, near), near + dice.randint(-3, 4)]))
        for start, end in pairwise([*sorted(starts), ticks])
        if not start or dice.random() < 0.9
    ]
    return Bar.from_notes(made, slot.bar.metre, slot.bar.key)


@pytest.mark.parametrize(
    ("name", "count"), [("leadSheet/fosterBrownHair.mxl", 3), ("bach/bwv66.6.mxl", 6)]
)
def test_replacing_any_bars_leaves_the_others_as_they_were(name, count):
    path = getCorpusFilePath() / name
    passage = read_bytes(path.read_bytes(), path.name)
    tune, origin = passage.tune, passage.origin
    source = replacing.replace(origin, tune, tune)
    slots, known = passage.view.slots, set(faults(source))
    for dice in map(random.Random, range(count)):
        chosen = dice.sample(slots, dice.randint(1, len(slots)))
        take = replace_bars(tune, {slot: at_random(slot, dice) for slot in chosen})
        out = replacing.replace(origin, tune, take)
        back = read_bytes(out, "out.musicxml", track=origin.track).tune
        assert [note[:3] for note in back.notes] == [note[:3] for note in take.notes]
        assert unslurred(replace(back, notes=tune.notes, bars=tune.bars)) == unslurred(tune)
        assert set(faults(out)) <= known
        assert (out[:500], out[-30:]) == (source[:500], source[-30:])
        changed = [
            old for old, new in zip(measures(source), measures(out), strict=True) if old != new
        ]
        numbers = {
            int(re.search(rb'number="(\d+)', old)[1]) for old in changed if b"<tie " not in old
        }
        assert numbers <= {slot.number for slot in chosen}
        assert len(changed) <= len(chosen) + sum(b"<tie " in old for old in changed)


@pytest.mark.parametrize("tops", [(74, 72, 72), (72, 74, 72), (72, 72, 74), (74, 72, 74)])
def test_a_note_under_the_melody_is_still_held_through_varied_and_unvaried_bars(tops):
    both = '<tie type="stop"/><tie type="start"/>' + marked(
        '<tied type="stop"/><tied type="start"/>'
    )
    top = notes("C5", 8, before="<chord/>")
    source = musicxml([notes("E4", 8, tie) + top for tie in (TIE, both, TIED)])
    out = varied(source, " ".join(f"{pitch}:4" for pitch in tops), track=1)
    backing = read_bytes(out, "out.musicxml", track=1).tune.backing
    assert [note[:3] for track in backing for note in track.notes] == [(0, 12, 64)]
    assert [n for n in engraved(out)[1] if n[2] == 64] == [pytest.approx((0, 12, 64), abs=0.02)]


@pytest.mark.parametrize("top", [72, 74])
def test_a_tie_from_the_melody_into_a_chords_lower_note_goes_with_its_first_note(top):
    chord = notes("F#4", 8, TIED) + notes("C5", 8, before="<chord/>")
    first = notes("F#4", 8, "<accidental>sharp</accidental>" + TIE)
    out = varied(musicxml([first, chord]), f"67:4 {top}:4", track=1)
    assert (holding(out, "tie"), holding(out, "accidental")) == ([], [(1, 0, "F#4")])
