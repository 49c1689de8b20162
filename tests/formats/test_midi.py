import shutil
import subprocess
import sys
from fractions import Fraction
from itertools import accumulate, pairwise
from pathlib import Path
from random import Random

import mido
import pretty_midi
import pytest

from benchmarks import played_rhythm
from generator import LatentPadsError, read_tune
from generator.formats.midi.events import chunks
from generator.formats.midi.recording import record
from generator.formats.reader import read_bytes
from generator.music.bar import Bar
from tests.browser import require
from tests.formats.writing import abc, metre, midi, name, note, onsets, pitches, run, tempo, told

SAMPLES = Path(__file__).parent / "samples"
DETAILS = Path(__file__).parent / "details"
MELODY = [72, 74, 76, 77]
TIMES = [beat + part for beat in range(4) for part in (0, 1 / 4, 1 / 3, 1 / 2, 2 / 3, 3 / 4)] + [4]


def any_bar(random):
    starts = sorted(random.sample(range(24), random.randint(1, random.choice([4, 12, 24]))))
    lowest = random.randint(21, 79)
    return Bar.from_notes(
        (start, random.randint(start + 1, limit), lowest + random.randint(0, 29))
        for start, limit in zip(starts, [*starts[1:], 24], strict=True)
    )


def test_any_bar_survives_jittered_timing():
    random = Random(0)

    def played(tick):
        # The closest ticks are 40 480ths of a beat apart, so 19 is the most that can be undone.
        return 4 * silent_bars + TIMES[tick] + random.randint(-19, 19) / 480

    for _ in range(150):
        bar, silent_bars = any_bar(random), random.randint(0, 2)
        events = [e for on, off, pitch in bar.notes for e in note(played(on), played(off), pitch)]
        tune = read_bytes(midi(events), "a.mid", bars=1)
        assert (tune.bars, tune.numbers) == ((bar,), (silent_bars + 1,))


@pytest.mark.parametrize(
    "other",
    [
        run([36, 43, 36, 43], channel=1),
        run([(72, 76, 79)], step=4, channel=1),
        run([48, 55, 60, 55] * 4, step=0.25, channel=1),
        run([81] * 8, step=0.5, channel=9),
    ],
    ids=["bass", "high chords", "arpeggio", "drums"],
)
def test_melody_is_found_behind_another_track_or_channel(read, other):
    assert pitches(read(midi(other, run(MELODY)))) == [MELODY]
    assert pitches(read(midi(other + run(MELODY, channel=2), kind=0))) == [MELODY]


def test_track_named_as_the_melody_beats_a_higher_one(read):
    tenor = [pitch - 24 for pitch in MELODY]
    assert pitches(read(midi(run(MELODY), name("Lead vocal") + run(tenor)))) == [tenor]


def test_high_part_that_seldom_plays_is_not_the_melody(read):
    assert pitches(read(midi(note(0, 1, 96), run(MELODY * 16)))) == [MELODY]


def test_right_hand_in_chords_beats_a_single_bass_line(read):
    right = run([(pitch - 8, pitch - 5, pitch) for pitch in MELODY])
    tune = read(midi(run([43, 48, 43, 48]), right))
    assert pitches(tune) == [MELODY]
    assert "highest" in told(tune)


def test_accompaniment_under_held_notes_is_left_out(read):
    tune = read(midi(run([76, 74], step=2) + run([48, 55, 52, 55] * 2, step=0.5)))
    assert tune.bars[0].notes == [(0, 12, 76), (12, 24, 74)]


def test_spread_chord_gives_its_top_note(read):
    assert onsets(read(midi(note(1, 2, 60) + note(1.03, 2, 64) + note(1.06, 2, 67)))) == [(6, 67)]


def test_grace_note_gives_way_to_its_main_note(read):
    assert onsets(read(midi(note(0, 0.06, 74) + note(0.06, 4, 72)))) == [(0, 72)]


def test_notes_that_rotate_through_channels_are_one_line(read):
    events = [e for beat, pitch in enumerate(MELODY) for e in note(beat, beat + 1, pitch, beat + 1)]
    assert pitches(read(midi(events))) == [MELODY]


def test_lost_note_off_does_not_hide_the_notes_below_it(read):
    assert pitches(read(midi(note(0, 1, 79)[:1] + run([72, 74, 79], start=1)))) == [
        [79, 72, 74, 79]
    ]


@pytest.mark.parametrize("event", [b"\xff\x08\x01a", b"\xff\x60\x00", b"\xff\x54\x05\xff\0\0\0\0"])
def test_unusual_meta_event_keeps_its_time(read, event):
    assert onsets(read(midi([(1, event), *note(2, 3, 60)]))) == [(12, 60)]


def test_other_chunks_between_tracks_are_passed_over(read):
    data = midi(tempo(90), run(MELODY))
    place = data.rindex(b"MTrk")
    assert pitches(read(data[:place] + b"XFIH\0\0\0\2hi\0" + data[place:])) == [MELODY]


def test_each_track_of_a_type_two_file_is_a_tune(read):
    assert pitches(read(midi(run(MELODY), note(0, 4, 60), kind=2), tune=2)) == [[60]]


def test_bar_that_is_mostly_rest_before_the_tune_is_a_pick_up(read):
    data = midi(run([67, *MELODY], start=3))
    assert (pitches(read(data)), read(data).numbers) == ([MELODY], (2,))
    assert read(data).tune.notes[0][:3] == (-1, 1, 67)
    assert onsets(read(data, bar=1)) == [(18, 67)]


def test_pick_up_in_two_four_is_not_taken_for_half_a_bar(read):
    assert pitches(read(midi(metre(2, 4) + metre(4, 4, 2) + run([67, 69, *MELODY])))) == [MELODY]


def test_short_bars_exported_as_metres_of_their_own_are_mended(read):
    metres = metre(1, 4) + metre(4, 4, 1) + metre(3, 4, 5) + metre(1, 4, 8)
    metres += metre(4, 4, 9) + metre(3, 4, 13)
    tune = read(midi(metres, run([67, *MELODY * 3, 72, 74, 76])), bars=4)
    assert pitches(tune) == [MELODY, MELODY, MELODY, MELODY[:3]]


def test_jig_plays_at_its_own_speed_from_the_chosen_bar(read):
    tune = read(midi(metre(6, 8) + tempo(60) + tempo(150, 3), run([60] * 6, step=0.5, start=3)))
    assert (tune.tempo, [tick for tick, _ in onsets(tune)]) == (100, [0, 2, 4, 6, 8, 10])


def test_title_is_the_sequence_name_unless_that_is_a_placeholder(read):
    assert read(midi(name("Été\n"), run(MELODY))).title == "Été"
    assert read(midi(name("Tempo Track"), run(MELODY)), "air.mid").title == ""


def test_wrong_track_is_answered_with_those_that_exist(read):
    data = midi(tempo(90), run([36], channel=9), name("Flute") + run(MELODY))
    with pytest.raises(LatentPadsError, match=r"no track 3.*1 \(drums\), 2 \(Flute\)"):
        read(data, track=3)
    with pytest.raises(LatentPadsError, match="track 1 is drums"):
        read(data, track=1)


@pytest.mark.parametrize(
    ("time", "music"),
    [
        ("4/4", "GA|B2dB c2ec|B2dB A2GA|BGAF G4|"),
        ("4/4", "B2dB c2ec|B2dB A2GA|BGAF G4|"),
        ("4/4", "!p!GA|[B2G2]dB c2ec|B2dB A2GA|BGAF G4|"),
        ("4/4", "G|z2dB c2ec|B2dB A2GA|BGAF G4|"),
        ("4/4", "B2dB c2ec|B2dB A4||ga|b2gb a2fa|"),
        ("2/2", '(3DEF|"G"G2BG dGBG|"C"c2ec BdB2|"G"G8|'),
        ("6/8", "D|GAB dBG|cec BdB|GAB dBG|AFD G3|"),
        ("2/4", "G/|c/>d/e/>f/ g/>a/g/>f/|ed cB|cd ef|c4|"),
    ],
)
def test_midi_from_abc2midi_has_the_bars_of_its_abc(read, tmp_path, time, music):
    program = require(shutil.which("abc2midi"), "Install abcmidi.")
    written = read(abc(music, time, "1/8", "G"), "tune.abc", bars=3)
    subprocess.run([program, "tune.abc", "-o", "played.mid"], cwd=tmp_path, check=True)
    played = read((tmp_path / "played.mid").read_bytes(), bars=3)
    assert played.numbers == written.numbers
    for index in range(len(written.bars)):
        assert onsets(played, index) == onsets(written, index)


def test_accents_move_no_bar_line_in_another_programs_file(read):
    backbeat = [
        (time, event[:2] + bytes([105]) if event[0] == 0x90 and time % 4 == 1 else event)
        for time, event in run(MELODY * 3)
    ]
    assert pitches(read(midi(backbeat), bars=3)) == [MELODY] * 3


@pytest.mark.parametrize("pulses", [-1, 0, 1])
def test_a_thirty_second_note_before_the_beat_is_kept(read, pulses):
    starts = [0, 0.875 + pulses / 480, 1, 2, 4]
    events = [e for i, pitch in enumerate(MELODY) for e in note(*starts[i : i + 2], pitch)]
    assert onsets(read(midi(events))) == list(zip([0, 5, 6, 12], MELODY, strict=True))


def written(passage):
    return [(each.start, each.length) for each in passage.tune.notes]


def in_a_row(lengths, gate=1.0):
    starts = accumulate(lengths, initial=0)
    return [(start, start + length * gate) for start, length in zip(starts, lengths, strict=False)]


def played(times):
    return midi(metre(4, 4), [e for i, t in enumerate(times) for e in note(*t, MELODY[i % 4])])


def exactly(lengths):
    return list(zip(accumulate(lengths, initial=0), lengths, strict=False))


@pytest.mark.parametrize("parts", [3, 5, 6, 7, 8, 11, 12, 16])
def test_any_even_division_of_a_beat_is_exact(read, parts):
    lengths = [1, *[Fraction(1, parts)] * parts, 2]
    assert written(read(played(in_a_row(lengths)))) == exactly(lengths)


def test_a_beat_that_mixes_dots_and_triplets_is_exact(read):
    sixth = Fraction(1, 6)
    lengths = [*[sixth] * 36, Fraction(3, 8), Fraction(1, 8), sixth, sixth, sixth, 1]
    assert written(read(played(in_a_row(lengths)), bars=2)) == exactly(lengths)


@pytest.mark.parametrize("gate", [0.8, 0.9, 0.948, 1.1])
def test_a_programs_short_or_long_gate_is_no_rest_and_no_chord(read, gate):
    lengths = [1, Fraction(1, 2), Fraction(1, 2), 2, 3, 1, 2, 1, 1]
    assert written(read(played(in_a_row(lengths, gate)), bars=3)) == exactly(lengths)


def test_a_written_rest_is_kept(read):
    times = [(0, 0.75), (1, 1.75), (2, 2.75), (3, 3.75)]
    assert written(read(played(times))) == [(beat, Fraction(3, 4)) for beat in range(4)]


@pytest.mark.parametrize("seed", range(5))
def test_loose_playing_keeps_its_triplets_and_gains_none(read, seed):
    sixteenth, third, random = Fraction(1, 4), Fraction(1, 3), Random(seed)
    lengths = ([1, *[sixteenth] * 4, 3 * sixteenth, sixteenth, 1] * 3 + [third] * 6 + [2]) * 2
    times = [
        (start + random.uniform(-0.05, 0.05), end - random.uniform(0, 0.06))
        for start, end in in_a_row(lengths)
    ]
    assert written(read(played(times), bars="all")) == exactly(lengths)


def key(sharps, minor=False, time=0):
    return [(time, b"\xff\x59\x02" + bytes([sharps % 256, minor]))]


def test_key_signatures_are_followed(read):
    tune = read(midi(key(-3, minor=True) + key(2, time=4), run(MELODY * 2)), bars=2).tune
    assert [str(bar.key) for bar in tune.bars] == ["C minor", "D major"]


def test_c_major_is_believed_only_if_the_notes_agree(read):
    scale = [60, 62, 64, 65, 67, 69, 71, 72]
    assert str(read(midi(key(0), run(scale))).tune.first_bar.key) == "C major"
    moved = read(midi(key(0), run([pitch + 3 for pitch in scale])), bars=2)
    assert str(moved.tune.first_bar.key) == "Eb major"
    assert "C major, does not fit" in told(moved)


def test_other_tracks_are_the_backing_with_their_instruments(read):
    bass = [(0, bytes([0xC1, 33])), *name("Bass"), *run([36, 43], step=2, channel=1)]
    tune = read(midi(run(MELODY), bass, run([35, 38] * 2, channel=9))).tune
    assert [(each.program, each.drums, len(each.notes)) for each in tune.backing] == [
        (33, False, 2),
        (0, True, 4),
    ]
    assert (tune.backing[0].name, tune.backing[0].notes[1][:3]) == ("Bass", (2, 2, 43))


def test_a_pretty_midi_is_read_like_its_file():
    music = pretty_midi.PrettyMIDI(initial_tempo=90)
    music.instruments.append(pretty_midi.Instrument(0))
    for start, pitch in enumerate(MELODY):
        music.instruments[0].notes.append(
            pretty_midi.Note(90, pitch, start / 1.5, (start + 1) / 1.5)
        )
    passage = read_tune(music)
    assert (onsets(passage), passage.tempo) == (list(zip([0, 6, 12, 18], MELODY, strict=True)), 90)


def test_reading_leaves_mido_as_it_was():
    program = f"""
from mido.midifiles import meta
before = dict(meta._META_SPECS), dict(meta._META_SPEC_BY_TYPE)
import generator
generator.read_tune({str(SAMPLES / "clean_type0.mid")!r})
assert (meta._META_SPECS, meta._META_SPEC_BY_TYPE) == before
"""
    subprocess.run([sys.executable, "-c", program], check=True, cwd=SAMPLES.parents[2])


@pytest.mark.parametrize("sample", ["running_status", "sysex_first", "tempo_change", "drums_first"])
def test_events_are_those_that_mido_finds(sample):
    path = SAMPLES / f"{sample}.mid"
    file, struck = mido.MidiFile(path), []
    for track in file.tracks:
        for tick, message in zip(accumulate(each.time for each in track), track, strict=True):
            if message.type == "note_on" and message.velocity:
                struck.append((tick / file.ticks_per_beat, message.note, message.velocity))
    _, resolution, (tracks,) = chunks(data := path.read_bytes())
    voices = record([data[track] for track in tracks], resolution).voices
    assert sorted(struck) == sorted((s.start, *s[2:4]) for v in voices for s in v.strokes)


def test_damaged_bytes_are_read_or_refused_in_one_line(read):
    data, random = (SAMPLES / "melody_over_chords.mid").read_bytes(), Random(0)
    refusals = []
    for _ in range(60):
        place = random.randrange(8, len(data))
        try:
            read(data[:place] + random.randbytes(2) + data[place + 2 :], "a.mid", bars="all")
        except LatentPadsError as error:
            refusals.append(str(error))
    assert 0 < len(refusals) < 60
    assert not any("\n" in each for each in refusals)


def texts(kind, words, start=0):
    return [(start + i, bytes([0xFF, kind, len(word)]) + word) for i, word in enumerate(words)]


@pytest.mark.parametrize(
    "words",
    [
        texts(5, [b"Mor-", b"ning", b"caf\xc3\xa9", b"here"]),
        texts(5, [b"Mor", b"ning ", b"caf\xe9 ", b"here\r"]),
        texts(1, [b"@KMIDI KARAOKE FILE"]) + texts(1, [b"\\Mor", b"ning", b" caf\xe9", b"/here"]),
    ],
    ids=["hyphens", "spaces", "karaoke"],
)
def test_words_go_to_the_track_that_sings_them(read, words):
    tenor = [pitch - 24 for pitch in MELODY]
    passage = read(midi(run(MELODY * 4, step=0.25), run(tenor, channel=1), words))
    assert pitches(passage) == [tenor]
    assert [(each.start, each.text, each.hyphen) for each in passage.tune.words] == [
        (0, "Mor", True),
        (1, "ning", False),
        (2, "café", False),
        (3, "here", False),
    ]


def sung(passage):
    return "".join(each.text + ("-" if each.hyphen else " ") for each in passage.tune.words)


def test_tags_and_line_breaks_are_not_sung():
    passage = read_tune(DETAILS / "tags_and_kit.mid", bars="all")
    assert (passage.title, sung(passage)) == ("My Song", "Twin-kle, twin-kle lit-tle star oh ")


def test_japanese_is_read_whether_or_not_it_is_declared(read):
    passage = read_tune(DETAILS / "shift_jis_words.mid", bars=1)
    assert (passage.title, sung(passage)) == ("朝の歌", "あ さ の ひ か ")
    words = [each.encode("cp932") for each in ("{@JP}表[おも", "て]", "の\\r")] + [b"{@Latin}\xe9"]
    assert sung(read(midi(run(MELODY) + texts(5, words)))) == "表 の é "


@pytest.mark.parametrize("sample", ["early_release", "light_swing", "pedal_holds"])
def test_playing_reads_as_the_simplest_rhythm(sample):
    tune = (passage := read_tune(DETAILS / f"{sample}.mid", bars="all")).tune
    half = Fraction(1, 2)
    assert written(passage)[:5] == exactly([1, half, half, 1, 1])
    assert all(one.end == other.start for one, other in pairwise(tune.notes))
    assert all(each.length == 4 for track in tune.backing for each in track.notes)
    assert tune.swing == (Fraction(3, 5) if sample == "light_swing" else None)


@pytest.mark.parametrize("way", played_rhythm.WAYS)
def test_a_score_that_is_played_with_seeded_faults_comes_back(read, way):
    music = "G|c2de g2e2|fedc d2z2|(3ABc d2 e3d|c/d/e/f/ ge c2zG|" + "A2Bc d3c|Bcde f4|" * 3 + "c8|"
    tune = read(abc(music, unit="1/8"), bars="all").tune
    files = [played_rhythm.played(tune, played_rhythm.WAYS[way], Random(n)) for n in range(10)]
    backs = [read_bytes(data, "a.mid").tune for data in files]
    bars = [right for back in backs for right in played_rhythm.exact_bars(tune, back)]
    assert sum(bars) >= len(bars) * (1 if way == "exact" else 0.95)


def test_exact_pairs_of_two_to_one_swing_unless_the_file_also_has_triplets(read):
    third = Fraction(1, 3)
    pairs = [2 * third, third] * 7
    assert read(played(in_a_row([*pairs, 1])), bars=2).tune.swing == 2 * third
    lengths = [*pairs, third, third, third]
    assert written(read(played(in_a_row(lengths)), bars=2)) == exactly(lengths)


def test_a_passage_that_is_steadily_early_gains_no_tuplets(read):
    lengths = [Fraction(1, 2), Fraction(1, 4), Fraction(1, 4)] * 32
    times = [(start - 0.05 * (8 < start < 12), end) for start, end in in_a_row(lengths)]
    assert written(read(played(times), bars="all")) == exactly(lengths)


def test_the_pedal_holds_a_note_until_it_lifts_but_never_over_the_next(read):
    pedal = [(0.1, b"\xb0\x40\x7f"), (2.98, b"\xb0\x40\0")]
    notes = note(0, 0.2, 76) + note(1, 1.2, 72) + note(4, 8, 74)
    assert written(read(midi(pedal, notes), bars=2)) == [(0, 1), (1, 2), (4, 4)]


def bend(time, share):
    return [(time, bytes([0xE0, 0, min(round(64 + 64 * share), 127)]))]


def test_a_note_has_the_pitch_at_which_it_mostly_sounds(read):
    assert pitches(read_tune(DETAILS / "bent_notes.mid")) == [[72, 74, 76, 79, 76]]
    octave = [(0, b"\xb0\x65\0"), (0, b"\xb0\x64\0"), (0, b"\xb0\x06\x0c")]
    scoop, fall = bend(0, -0.25) + bend(0.2, 0), bend(1.1, -0.25) + bend(2, 0.02)
    reset = [*bend(2.9, 1), (3, b"\xb0\x79\0")]
    assert pitches(read(midi(octave + scoop + fall + reset, run(MELODY)))) == [[72, 71, 76, 77]]


def sysex(text):
    return [(0, bytes([0xF0, len(data := bytes.fromhex(text + "f7"))]) + data)]


GS_RESET = sysex("41 10 42 12 40 00 7f 00 41")


@pytest.mark.parametrize(
    ("setup", "channel", "drums"),
    [
        ([(0, b"\xb1\0\x7f"), (0, b"\xc1\0")], 1, True),
        ([(0, b"\xb1\0\x78"), (0, b"\xc1\0")], 1, True),
        ([*GS_RESET, (0, b"\xb1\0\x7f"), (0, b"\xc1\0")], 1, False),
        (GS_RESET + sysex("41 10 42 12 40 1a 15 02 0f"), 10, True),
        (GS_RESET + sysex("41 10 42 12 40 10 15 00 1b"), 9, False),
        (sysex("43 10 4c 08 03 07 01"), 3, True),
        ([(0, b"\xb9\0\0"), (0, b"\xc9\0")], 9, True),
    ],
    ids=["XG bank", "GM2 bank", "GS sound", "GS part", "GS 10", "XG part", "bank 0 on 10"],
)
def test_a_kit_is_known_on_any_channel(read, setup, channel, drums):
    tune = read(midi(setup, run(MELODY), run([36, 38] * 2, channel=channel))).tune
    assert [each.drums for each in tune.backing] == [drums]


def test_the_instrument_is_the_one_that_would_be_heard(read):
    flute = [(0, b"\xc0\x49")]
    setups = [GS_RESET + flute, flute + GS_RESET]
    assert [read(midi(setup, run(MELODY))).tune.program for setup in setups] == [73, 0]
