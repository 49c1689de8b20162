"""MIDI that is written afresh, as mido and pretty_midi read it."""

import io
import subprocess
import sys
from dataclasses import replace
from fractions import Fraction
from itertools import accumulate
from pathlib import Path

import mido
import pytest
from hypothesis import HealthCheck, Phase, given, settings

from generator import (
    Bar,
    Key,
    LatentPadsError,
    Metre,
    read_tune,
    save_midi,
    to_pretty_midi,
    write_tune,
)
from generator.formats.reader import read_bytes
from generator.formats.writer import hand_over
from generator.music.passage import Passage
from generator.music.tune import Backing, Mark, Staff, Syllable
from generator.remarks import COMMAND
from tests.formats.tunes import heard, tunes
from tests.formats.writing import abc, midi, run

REEL = abc('|:DE|"D"F2AF "G"G2-GB|(3ABc d2 ^g=g=c2|1 "A7"e6:|2 "D"d8|]', unit="1/8", key="Dmix")


def tune_of(music, **header):
    return read_bytes(abc(music, **header).encode(), "tune.abc").tune


def as_midi(tune, **options):
    return hand_over(Passage(tune), [("", tune)], ".mid", **options)[0]


def back(tune):
    return read_bytes(as_midi(tune), "out.mid").tune


def messages(data, track):
    """Each with its time in quarter notes."""
    file = mido.MidiFile(file=io.BytesIO(data), charset="utf-8")
    ticks = accumulate(message.time for message in file.tracks[track])
    times = (Fraction(tick, file.ticks_per_beat) for tick in ticks)
    return list(zip(times, file.tracks[track], strict=True))


def struck(data, track=1):
    return [(time, each.note) for time, each in messages(data, track) if each.type == "note_on"]


@settings(max_examples=50, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
@given(tunes())
def test_midi_reads_back_as_the_same_tune_here_and_in_pretty_midi(tune):
    again = back(tune)
    assert (again.title, again.tempo, again.bars) == (tune.title, tune.tempo, tune.bars)
    assert (heard(again), again.chords, again.backing) == (heard(tune), tune.chords, ())
    notes = sorted(to_pretty_midi(tune).instruments[0].notes, key=lambda each: each.start)
    found = [((n.start - notes[0].start) * 1.6, n.duration * 1.6, n.pitch) for n in notes]
    assert [pytest.approx(each, abs=0.011) for each in found] == [
        (start - tune.notes[0].start, length, pitch) for start, length, pitch in heard(tune)
    ]


def test_midi_has_the_metre_the_key_and_the_chords_on_a_sequencers_bar_lines():
    jig = tune_of('D|"Gb"GAB dBG|"Db7"A6|', metre="6/8", unit="1/8", key="Gb", header="Q:3/8=110\n")
    data = as_midi(jig)
    said = {message.type: message for _, message in messages(data, 0)}
    assert (said["time_signature"].numerator, said["time_signature"].denominator) == (6, 8)
    assert (said["key_signature"].key, said["set_tempo"].tempo) == ("Gb", mido.bpm2tempo(165))
    assert struck(data)[:3] == [(2.5, 61), (3, 66), (3.5, 68)]
    assert {(time, pitch % 12) for time, pitch in struck(data, 2)} == {
        *((3, each) for each in (6, 10, 1)),
        *((6, each) for each in (1, 5, 8, 11)),
    }


@pytest.mark.parametrize(
    ("music", "order"),
    [
        ("|:C4|D4|1 E4:|2 F4|]", "CDECDF"),
        ("|:C4|1,2 D4:|3 E4|F4|]", "CDCDCEF"),
    ],
)
def test_the_repeats_are_played_unless_each_bar_is_wanted_once(music, order):
    def letters(**options):
        return "".join(
            "C.D.EF"[pitch - 60] for _, pitch in struck(as_midi(tune_of(music), **options))
        )

    assert (letters(), letters(repeats=False)) == (order, "CDEF")


def test_a_jump_is_played():
    marks = Mark(Fraction(8), "fine"), Mark(Fraction(16), "da capo")
    data = as_midi(replace(tune_of("C4|D4|E4|F4|"), marks=marks))
    assert struck(data) == list(zip(range(0, 24, 4), [60, 62, 64, 65, 60, 62], strict=True))


def test_tempo_changes_are_played_and_read_back_and_a_new_tempo_scales_them():
    tune = tune_of("ABcd|e2A2|[Q:1/4=180]edcB|A2E2|]", header="Q:1/4=60\n")
    assert mido.MidiFile(file=io.BytesIO(as_midi(tune))).length == pytest.approx(8 + 8 / 3, 1e-4)
    assert (back(tune).tempo, back(tune).tempo_changes) == (60, ((8, 180),))
    assert to_pretty_midi(tune, tempo=30).get_end_time() == pytest.approx(16 + 16 / 3, 1e-4)


def test_swing_delays_the_second_of_two_eighths_and_no_other_note():
    tune = replace(tune_of('G|cA (3GEG A/B/c z"F"c|', unit="1/8"), swing=Fraction(2, 3))
    data = as_midi(replace(tune, words=(Syllable(Fraction(1, 2), "la"),)))
    assert [time * 12 - 48 for time, _ in struck(data)] == [-4, 0, 8, 12, 16, 20, 24, 27, 30, 44]
    assert struck(data, 2)[0][0] == struck(data)[-1][0]
    assert [time for time, each in messages(data, 1) if each.type == "lyrics"] == [
        4 + Fraction(2, 3)
    ]
    assert "Swing" in [each.text for _, each in messages(data, 0) if each.type == "text"]


def test_every_verse_the_composer_and_the_instrument_read_back():
    words = [(0, "Mor", 1, True), (0, "Été", 2), (1, "ning", 1), (2, "is here", 1), (3.5, "日", 3)]
    tune = replace(
        tune_of("C,D,E,F,|"),
        words=tuple(Syllable(Fraction(start), *rest) for start, *rest in words),
        more_words=("4. And so to bed,", "", "5. Amen"),
        composer="Antonín Dvořák",
        program=33,
        staff=Staff("bass", -12),
    )
    assert replace(back(tune), notes=tune.notes, tempo=None) == tune
    sung = [(time, each.text) for time, each in messages(as_midi(tune), 1) if each.type == "lyrics"]
    assert sung == [(0, "\ufeff"), (0, "Mor"), (1, "ning "), (2, "is here ")]


def test_a_chord_track_that_was_edited_counts_for_more_than_its_symbols():
    file = mido.MidiFile(file=io.BytesIO(as_midi(tune_of('"C"cdef|'))))
    for message in file.tracks[2]:
        if getattr(message, "note", None) == 52:
            message.note = 51
    file.save(file=(edited := io.BytesIO()))
    tune = read_bytes(edited.getvalue(), "edited.mid").tune
    assert (tune.chords, {note.pitch for note in tune.backing[0].notes}) == ((), {36, 48, 51, 55})


@pytest.mark.parametrize(("programs", "lost"), [(range(14), 0), ([1, 2] * 9, 0), (range(17), 3)])
def test_no_track_takes_the_melodys_channel_or_changes_anothers_instrument(programs, lost):
    tune = replace(tune_of("cdef|"), program=73)
    tracks = [Backing("", program, False, tune.notes) for program in programs]
    tune = replace(tune, backing=(Backing("", 0, True, tune.notes), *tracks))
    data, told = hand_over(Passage(tune), [("", tune)], ".mid")
    changes = [
        each for each in mido.MidiFile(file=io.BytesIO(data)) if each.type == "program_change"
    ]
    assert [(each.channel, each.program) for each in changes[:2]] == [(0, 73), (9, 0)]
    assert not {0, 9} & {each.channel for each in changes[2:]}
    assert len({(each.channel, each.program) for each in changes}) == len(
        {e.channel for e in changes}
    )
    assert (
        sum(each.program != want for each, want in zip(changes[2:], programs, strict=True)) == lost
    )
    named = ["Written afresh, without the instruments that found no channel."] if lost else []
    assert COMMAND.sentences(told) == named


def test_one_line_names_what_a_new_file_lacks(tmp_path, capsys):
    events = [(0, b"\xb0\x40\x7f"), (1, b"\xe0\0\x50"), (4, b"\x90\x48\x20"), (5, b"\x80\x48\0")]
    passage = read_bytes(midi(run([72, 74, 76, 77]) + events), "played.mid")
    assert hand_over(passage, [("", passage.tune)], ".mid")[1] == []
    write_tune(passage, tmp_path / "out.abc")
    assert capsys.readouterr().err == (
        "Written afresh, without pedals and other controllers, pitch bends and velocities.\n"
    )


def test_reading_and_writing_load_nothing_that_a_page_lacks():
    program = f"""
import sys
from generator.formats.reader import read_bytes
from generator.formats.writer import hand_over
passage = read_bytes({midi(run([72, 74, 76, 77]))!r}, "a.mid")
for suffix in (".mid", ".abc", ".musicxml"):
    hand_over(passage, [("", passage.tune)], suffix, transpose=2)
print(*{{"mido", "pretty_midi", "music21", "torch", "tqdm", "filelock"}} & {{*sys.modules}})
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == []


def test_a_pretty_midi_goes_out_and_comes_back(read):
    tune = read(REEL, bars="all").tune
    back = read_tune(to_pretty_midi(tune, repeats=False), bars="all").tune
    assert (heard(back), back.bars) == (heard(tune), tune.bars)


def test_bars_are_saved_in_their_own_metre_and_key_at_a_tempo_in_beats(tmp_path):
    jig = Bar.from_notes([(0, 1, 62), (1, 6, 66), (8, 10, 69)], Metre(6, 8), Key(2))
    save_midi([jig, jig], tmp_path / "jig", tempo=110)
    back = read_tune(tmp_path / "jig", bars="all")
    assert (back.bars, back.bars[0].key, back.tempo) == ((jig, jig), Key(2), 110)
    assert heard(back.tune)[1] == (Fraction(1, 4), Fraction(5, 4), 66)
    assert mido.MidiFile(tmp_path / "jig").length == pytest.approx(4 * 60 / 110)


def test_saved_bars_read_back_with_a_silent_one_in_its_place(tmp_path):
    phrase = tuple(map(Bar.from_notes, [[(0, 8, 60), (8, 24, 64)], [], [(0, 24, 67)]]))
    save_midi(phrase, tmp_path / "phrase.mid")
    back = read_tune(tmp_path / "phrase.mid", bars=3)
    assert (back.bars, back.tempo) == (phrase, 120)


@pytest.mark.parametrize(
    ("music", "file", "options", "message"),
    [
        ([], "a.mid", {}, "no bars"),
        (Bar.from_notes([(0, 6, 60)]), "a.mp3", {}, r"\.mid, \.musicxml or \.abc"),
        (Bar.from_notes([(0, 6, 60)]), "a.mid", {"tempo": 0}, "from 20 to 400"),
        (Bar.from_notes([(0, 6, 60)]), "nowhere/a.abc", {}, "Could not write"),
        ("C D E", "a.mid", {}, "music must be"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(tmp_path, music, file, options, message):
    with pytest.raises(LatentPadsError, match=message):
        write_tune(music, tmp_path / file, **options)
    assert not list(tmp_path.iterdir())


def test_a_score_that_is_marked_swing_is_played_two_to_one():
    tune = read_tune(Path(__file__).parent / "sheets" / "swing.musicxml").tune
    assert [time * 3 for time, _ in struck(as_midi(tune))] == [0, 2, 3, 5, 6, 8, 9]


@pytest.mark.parametrize("music", ["zG|c4|d2|]", "z/G/|c4|d2z|]", "C4|D3|]"])
def test_a_short_first_or_last_bar_reads_back_with_its_rests(music):
    tune = tune_of(music)
    assert (back(tune).bars, heard(back(tune))) == (tune.bars, heard(tune))


@pytest.mark.parametrize(
    ("texts", "tag", "encoding"),
    [
        (["Hal", "le", "[lu]", "{jah}\\"], [], "ascii"),
        (["É", "té", "à", "Noël"], ["{@LATIN}"], "cp1252"),
        (["あ", "さ", "の", "表"], ["{@JP}"], "cp932"),
        (["Łą", "ka", "żół", "ta"], ["\ufeff"], "utf-8"),
    ],
)
def test_words_are_written_with_spaces_escapes_and_a_declared_encoding(texts, tag, encoding):
    words = tuple(Syllable(Fraction(i), text, hyphen=i < 3) for i, text in enumerate(texts))
    tune = replace(tune_of("cdef|"), words=words, title=texts[0] * 2)
    track = mido.MidiFile(file=io.BytesIO(as_midi(tune)), charset=encoding).tracks[1]
    escaped = texts if tag else ["Hal", "le", r"\[lu\]", r"\{jah\}\\"]
    assert [each.text for each in track if each.type == "lyrics"] == [
        *tag,
        *escaped[:3],
        escaped[3] + " ",
    ]
    assert (back(tune).words, back(tune).title) == (words, tune.title)


@pytest.mark.parametrize("swing", [Fraction(3, 5), Fraction(2, 3)])
def test_swing_reads_back_as_swing_and_triplets_as_triplets(swing):
    straight = tune_of("G|cA (3GEG A/B/c zc|(3:2:2c2A (3:2:2c2A (3:2:2c2A (3:2:2c2A|", unit="1/8")
    assert (heard(back(straight)), back(straight).swing) == (heard(straight), None)
    tune = replace(tune_of("G|cA (3GEG A/B/c zc|c3G- G4|", unit="1/8"), swing=swing)
    assert (heard(back(tune)), back(tune).swing) == (heard(tune), swing)
