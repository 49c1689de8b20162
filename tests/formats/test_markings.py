"""Markings, doubled lines, signatures, bar numbers and corrections, through every way out."""

import json
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import mido
import music21
import pytest

from generator.formats.reader import read_bytes
from generator.formats.writer import hand_over
from generator.music.arranging import concatenate_takes, transposed
from generator.music.form import playing_order, unfolded
from generator.music.markings import KIND_BY_NAME
from generator.music.passage import Passage, published
from generator.music.shape import ANY_METRE, FOUR_BEATS
from generator.music.slots import TuneView, replace_notes
from generator.music.tune import WrittenNote
from generator.remarks import COMMAND, Kind
from generator.site.document import rebuilt, tune_data
from tests.browser import require
from tests.formats.tunes import heard
from tests.formats.writing import abc, musicxml, xml_notes

DETAILS = Path(__file__).with_name("details")
SCORES = pytest.mark.parametrize("suffix", [".abc", ".musicxml"])
MARKED = abc(
    '|: !mf!~D2 {/g}(.F"^rit."A) | !<(!{^c=c}d c !<)!"^2 "B !breath!A |\n'
    '%%text A verse\n"_fz"T^G2 Hz ({A}G | {B}A) u!2!B H!trill!d2 :|',
    key="D",
)


def read(source, **options):
    if isinstance(source, str):
        source = (DETAILS / source).read_bytes() if "\n" not in source else source.encode()
    return read_bytes(source, "tune", **options)


def written(passage, suffix, tune=None, **options):
    """In place if it can be. Nothing may be left out."""
    content, remarks = hand_over(passage, [("", tune or passage.tune)], suffix, **options)
    assert remarks == []
    return content


def afresh(tune, suffix):
    return written(Passage(tune), suffix)


def with_bars(tune, **melodies):
    """`bar2="C D E2"` gives bar 2 these notes, typed in C major and in quarter notes."""
    slots = {f"bar{slot.number}": slot for slot in TuneView(tune, ANY_METRE).slots}
    return replace_notes(
        tune,
        {
            slots[name]: [
                WrittenNote(slots[name].start + note.start, note.length, note.pitch)
                for note in read(abc(f"{music}|", metre=str(slots[name].metre))).tune.notes
            ]
            for name, music in melodies.items()
        },
    )


def named(tune, *kinds):
    return [(each.time, each.name) for each in tune.markings if each.kind in kinds]


def by_abc2midi(content, folder):
    """The pitches that it plays in each track, and the quarter notes that the tune lasts."""
    require(shutil.which("abc2midi") is not None, "abc2midi")
    (folder / "in.abc").write_bytes(content)
    subprocess.run(["abc2midi", "in.abc", "-o", "out.mid"], cwd=folder, capture_output=True)
    song = mido.MidiFile(folder / "out.mid")
    pitches = [[e.note for e in track if e.type == "note_on"] for track in song.tracks]
    length = max(sum(event.time for event in track) for track in song.tracks)
    return [each for each in pitches if each], round(length / song.ticks_per_beat)


def test_every_kind_is_read_at_its_time():
    tune = read(MARKED).tune
    assert named(tune, "ornament") == [(0, "roll"), (8, "trill"), (14, "trill")]
    assert named(tune, "articulation") == [(2, "staccato"), (13, "upbow"), (13, "2")]
    assert named(tune, "dynamic") == [(0, "mf"), (4, "crescendo"), (8, "fz")]
    assert named(tune, "fermata", "breath") == [(7, "breath"), (10, "fermata"), (14, "fermata")]
    assert named(tune, "words", "text") == [(3, "rit."), (6, "2"), (8, "A verse")]
    graces = [(each.time, each.name, each.pitch) for each in tune.markings if each.kind == "grace"]
    assert graces == [(2, "/G", 79), (4, "C#", 73), (4, "C", 72), (11, "A", 69), (12, "B", 71)]
    spans = [(m.time, m.length) for m in tune.markings if m.name in ("slur", "crescendo")]
    assert spans == [(2, 2), (4, 3), (11, 2)]
    assert [note.pitch for note in tune.notes[3:5]] == [
        74,
        73,
    ]  # A grace's accidental ends with it.


@SCORES
@pytest.mark.parametrize("arrange", [lambda t: t, lambda t: transposed(t, 3), unfolded])
def test_markings_are_written_afresh(suffix, arrange):
    tune = arrange(read(MARKED).tune)
    back = read(afresh(tune, suffix)).tune
    assert (heard(back), sorted(back.markings)) == (heard(tune), sorted(tune.markings))


@SCORES
def test_every_named_marking_is_written(suffix):
    names = set(KIND_BY_NAME) - {"slur", "crescendo", "diminuendo"}
    typed = ("/" * int(name[4]) if name[:4] == "trem" else name for name in sorted(names))
    tune = read(abc("".join(f"!{name}!C4|" for name in typed))).tune
    assert [each.name for each in read(afresh(tune, suffix)).tune.markings] == sorted(names)


def test_music21_finds_the_markings_in_musicxml():
    score = music21.converter.parseData(afresh(read(MARKED).tune, ".musicxml"), format="musicxml")
    notes = score.flatten().notesAndRests
    assert [n.nameWithOctave for n in notes if n.duration.isGrace] == [
        "G5",
        "C#5",
        "C5",
        "A4",
        "B4",
    ]
    expressions = [(n.offset, each.name) for n in notes for each in n.expressions]
    assert {(0, "turn"), (8, "trill"), (10, "fermata")} <= set(expressions)
    assert [(d.offset, d.value) for d in score.flatten()["Dynamic"]] == [(0, "mf"), (8, "fz")]


def test_transposing_repeating_and_cutting_move_the_markings():
    tune = read(MARKED).tune
    assert named(transposed(tune, 2), "grace")[:3] == [(2, "/A"), (4, "D#"), (4, "D")]
    for twice in (unfolded(tune), concatenate_takes([("a", tune), ("b", tune)])):
        assert [time for time, _ in named(twice, "ornament")] == [0, 8, 14, 16, 24, 30]
    assert named(read(MARKED, bar=3, bars=1).tune, "ornament") == [(0, "trill")]


def test_midi_names_the_markings_that_it_leaves_out():
    passage = read("ornaments.abc")
    (sentence,) = COMMAND.sentences(hand_over(passage, [("", passage.tune)], ".mid")[1])
    assert "articulations, dynamics, grace notes, ornaments and slurs" in sentence


@SCORES
@pytest.mark.parametrize("in_place", [True, False])
def test_in_a_take_a_mark_stays_with_its_note_and_a_dynamic_with_its_time(suffix, in_place):
    passage = read(afresh(read(abc("~C2 .D {F}E|~G2 !f!.A HB|c4|")).tune, suffix))
    take = with_bars(passage.tune, bar1="C2 D/E/ F", bar2="G F E D")
    back = read(written(passage, suffix, take) if in_place else afresh(take, suffix)).tune
    expected = [(0, "roll"), (2, "staccato"), (6, "f"), (7, "fermata")]
    assert [(each.time, each.name) for each in back.markings] == expected


def test_dynamics_that_hang_on_notes_keep_their_times():
    passage = read("dynamics_on_notes.musicxml")
    take = with_bars(passage.tune, bar1="G4", bar2="G2 A2", bar3="c d e f")
    back = read(written(passage, ".musicxml", take)).tune
    assert (heard(back), named(back, "dynamic")) == (heard(take), [(0, "p"), (7, "f"), (11, "mf")])


@SCORES
def test_every_melisma_of_a_varied_bar_has_a_slur(suffix):
    passage = read("melisma_slurs.abc")
    take = with_bars(passage.tune, bar1="D E/G/ B A", bar2="A/G/ ^F/E/ D2")
    slurs = named(read(written(passage, suffix, take)).tune, "slur")
    assert [time for time, _ in slurs] == [1, 4, 5, 9, 13]


def test_the_page_keeps_markings_and_signatures_and_opens_a_document_without_them():
    passage = read(MARKED.replace("K:D", "K:D ^g").replace("M:4/4", "M:1+3/4"))
    document = json.loads(json.dumps(tune_data(passage, ANY_METRE, private=True)))
    document["bars"] = [bar | {"played": True} for bar in document["bars"]]
    tune = rebuilt(document)[0]
    assert (tune.bars, sorted(tune.markings)) == (passage.tune.bars, sorted(passage.tune.markings))
    assert "rit." not in json.dumps(tune_data(passage, ANY_METRE))
    del document["notation"]["markings"], document["notation"]["texts"]
    assert heard(rebuilt(document)[0]) == heard(tune)


def test_tablature_follows_a_take_with_a_string_and_fret_for_each_note():
    passage = read("staff_and_tab.musicxml")
    take = with_bars(passage.tune, bar1="C E/F/ A G", bar3="G, A, B, D")
    content = written(passage, ".musicxml", take)
    back = read(content).tune
    assert heard(back) == heard(back.backing[0]) == heard(take.backing[0]) == heard(take)
    strings = {"1": 64, "2": 59, "3": 55, "4": 50, "5": 45, "6": 40}
    tab = ElementTree.fromstring(content).iterfind(".//note[staff='2']")
    played = [strings[note.findtext(".//string")] + int(note.findtext(".//fret")) for note in tab]
    assert played == [note.pitch for note in take.notes]


@SCORES
@pytest.mark.parametrize(
    "source",
    [
        "melody_in_octaves.musicxml",
        abc("[Cc][Dd][Ee]2|[Gg]4|[Ff]2[Dd]2|"),
        abc("V:1\ncde2|g4|f2d2|\nV:2\nCDE2|G4|F2D2|"),
    ],
    ids=["musicxml", "chords", "voices"],
)
def test_a_lower_octave_follows_a_take(source, suffix):
    passage = read(source)
    take = with_bars(passage.tune, bar1="c (3d/e/f/ a g")
    back = read(written(passage, suffix, take)).tune
    assert heard(back) == heard(take)
    assert heard(back.backing[0]) == [(*note[:2], note.pitch - 12) for note in take.notes]


def test_a_part_that_only_meets_the_melody_stays():
    tune = read(abc("V:1\ncde2|g2e2|f2d2|\nV:2\nCDE2|E2C2|D2B,2|")).tune
    assert with_bars(tune, bar1="c4").backing == tune.backing


def test_abc2midi_plays_the_repeats_of_a_take_that_has_an_overlay(tmp_path):
    passage = read("overlay_repeat.abc")
    content = written(passage, ".abc", with_bars(passage.tune, bar7="^f/g/a/ e/d/^c/"))
    assert b"&" in content
    assert by_abc2midi(content, tmp_path)[1] == 48


def test_abc2midi_plays_the_notes_after_a_per_cent_sign(tmp_path):
    content = written(read("percent_mark.musicxml"), ".abc", transpose=2)
    assert by_abc2midi(content, tmp_path)[0][0] == [62, 66, 69, 66, 64, 67, 71, 67]


@pytest.mark.parametrize(
    ("after", "bars"),
    [
        ("G4|A4|", 4),
        ("K:G\n\nG4|\n\n\nA4|", 4),
        ("V:1\nG4|", 3),
        ("From a fiddler in Cadd | Dec 1903", 2),
        ("A bad egg.\n\nT:Not this one\nM:3/4", 2),
    ],
)
def test_music_after_a_blank_line_is_the_same_tune_and_prose_is_not(after, bars):
    tune = read(abc(f"C4|D4|\n\n{after}\n\nW:A verse\n\nX:2\nK:C\nB4|")).tune
    assert (len(tune.bars), len(tune.notes), tune.more_words) == (bars, bars, ("A verse",))


def test_a_number_that_could_mean_two_tunes_names_both():
    (sentence,) = read("book_from_two.abc", tune=3).changes
    assert "X:4 Four" in sentence and "For X:3 Three, give --tune 2" in sentence
    assert read("book_from_two.abc", tune=4).changes == ()


@SCORES
def test_text_and_unusual_signatures_survive_transposing(suffix):
    verse, freygish, aksak = (
        read(written(read(f"{name}.abc"), suffix, transpose=2)).tune
        for name in ("text_verse", "freygish_signature", "nine_eight_aksak")
    )
    assert verse.more_words == ("2. The second verse goes here",)
    assert {k: v for k, v in freygish.first_bar.key_signature.items() if v} == {"G": 1}
    assert aksak.first_bar.time_signature == "2+2+2+3/8"
    assert b"K:Ephr ^g\n" in written(read("freygish_signature.abc"), ".abc", transpose=2)


def test_groups_that_cut_across_the_beats_stay_as_written():
    reasons = [COMMAND.clause(group.reason) for group in read("nine_eight_aksak.abc").view.groups]
    assert reasons == ["the model does not take bars of 2+2+2+3/8"] * 4
    assert len(read(abc("A2Bcd3|", metre="2+2+3/8", unit="1/8")).view.slots) == 1


@pytest.mark.parametrize("shape", [ANY_METRE, FOUR_BEATS])
def test_four_eight_is_varied_as_two_four(shape):
    text = (DETAILS / "four_eight.abc").read_text()
    one, other = (TuneView(read(each).tune, shape) for each in (text, text.replace("4/8", "2/4")))
    assert one.slots
    assert [(s.request, s.times) for s in one.slots] == [(s.request, s.times) for s in other.slots]


@pytest.mark.parametrize(
    ("stated", "numbers"),
    [
        ("1 2 3 4 5", [0, 2, 3, 4, 5]),
        ("0 1 2 3 4", [0, 1, 2, 3, 4]),
        ("0 1 2 X1 3", [0, 1, 2, 0, 3]),
        ("16 17 18 25 26", [0, 17, 18, 25, 26]),
        ("0 0 0 0 0", [0, 1, 2, 3, 4]),
        ("0 1 2 1 2", [0, 1, 2, 3, 4]),
    ],
)
def test_bars_have_the_scores_numbers(stated, numbers):
    text = musicxml([xml_notes("G4"), *[xml_notes("C5 D5 E5 F5")] * 4])
    for number in stated.split():
        text = text.replace("<measure>", f'<measure number="{number}">', 1)
    tune = read(text.encode()).tune
    for each in (tune, read(afresh(tune, ".musicxml")).tune):
        assert [bar.number for bar in each.bars] == numbers
    assert read(text.encode(), bar=numbers[2], bars=1).numbers == (numbers[2],)


@SCORES
@pytest.mark.parametrize(
    ("correction", "is_in_place"),
    [
        ({"key": "Bm"}, True),
        ({"key": "F"}, True),
        ({"metre": "3/4"}, True),
        ({"metre": "3/4", "key": "Amix", "downbeat": 0.5}, True),
        ({"metre": "2/4"}, False),
        ({"downbeat": 2}, False),
    ],
)
def test_a_correction_is_in_the_file_of_its_own_format(suffix, correction, is_in_place):
    tune = read(abc("V:1\nA|~d3 fBc|[K:A]g2f e2B|d6|\nV:2\nz|F6|G6|F6|", "6/8", "1/8", "D")).tune
    passage = read(afresh(tune, suffix), **correction)
    content, remarks = hand_over(passage, [("", passage.tune)], suffix)
    back = read(content).tune
    assert (back.bars, heard(back)) == (passage.tune.bars, heard(passage.tune))
    assert (back.markings, back.backing[0].notes) == (
        passage.tune.markings,
        passage.tune.backing[0].notes,
    )
    assert [each.kind for each in remarks] == ([] if is_in_place else [Kind.NOT_IN_PLACE])


def test_a_corrected_abc_file_changes_only_its_fields_and_accidentals():
    source = "X:7\r\nL:1/4\r\nK:G clef=bass % low\r\nF2 {f}~c | {B}B3 |\r\n"
    content = written(read(source, key="F", metre="3/4"), ".abc")
    assert content == b"X:7\r\nL:1/4\r\nM:3/4\r\nK:F clef=bass % low\r\n^F2 {f}~c | {=B}=B3 |\r\n"


def test_what_is_published_has_short_labels_and_the_same_form():
    music = 'P:Anna\n"G(Em)"C4|"Am (ask Anna)"D4 !fine!|\nP:B\n"Anna7"E4 "^D.C. al Fine, Anna"|'
    passage = read(abc(music))
    tune = published(passage).tune
    assert [mark.text for mark in tune.marks] == ["A", "Fine", "B", "D.C. al Fine"]
    assert [chord.text for chord in tune.chords] == ["G(Em)", "Am", "?"]
    assert playing_order(tune) == playing_order(passage.tune) == [(0, 12), (0, 8)]
    assert "Anna" not in json.dumps(tune_data(published(passage), ANY_METRE))
    assert b"SECRET" not in afresh(published(read("private.musicxml")).tune, ".musicxml")
