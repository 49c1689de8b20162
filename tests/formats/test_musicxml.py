import io
import zipfile
from fractions import Fraction
from pathlib import Path

import pytest
from music21 import converter
from music21.common.pathTools import getCorpusFilePath

from generator.errors import LatentPadsError
from generator.formats.melody import choose_part
from generator.formats.musicxml import reader
from generator.formats.reader import read_tune
from generator.formats.score import Barring
from generator.music.form import playing_order
from generator.music.key import Key
from tests.formats.engraving import xml_chord, xml_direction
from tests.formats.writing import melody, musicxml, onsets, pitches, told, xml_notes

SCALE = xml_notes("C5 D5 E5 F5")
PITCHES = [72, 74, 76, 77]
BACK = "<backup><duration>8</duration></backup>"


@pytest.mark.parametrize("name", ["bwv66.6.mxl", "bwv1.6.mxl", "bwv269.mxl"])
def test_chorale_melody_is_the_soprano_as_music21_reads_it(name):
    path = getCorpusFilePath() / "bach" / name
    score = converter.parse(path, forceSource=True, storePickle=False)
    soprano = next(part for part in score.parts if part.partName == "Soprano")
    expected = [
        (note.offset, note.quarterLength, note.pitch.midi, note.name.replace("-", "b"))
        for note in soprano.stripTies().flatten().notes
    ]
    assert (
        choose_part(reader.read(path.read_bytes())[0].parse(Barring()), None)[0].notes == expected
    )


def test_short_first_measure_is_a_pick_up_even_when_not_marked(read):
    tune = read(musicxml([xml_notes("G4"), SCALE]))
    assert (pitches(tune), tune.numbers) == ([PITCHES], (1,))


def test_lower_voice_does_not_fill_the_melodys_rests(read):
    upper = xml_notes("C5 r E5 r", extra="<voice>1</voice>")
    lower = xml_notes("E4 F4 G4 A4", extra="<voice>2</voice>")
    assert onsets(read(musicxml([upper + BACK + lower]))) == [(0, 72), (12, 76)]


def test_each_staff_is_a_track(read):
    text = musicxml([SCALE + BACK + xml_notes("C3", 8, "<staff>2</staff>")])
    assert [pitches(read(text)), pitches(read(text, track=2))] == [[PITCHES], [[48]]]


def test_part_with_lyrics_beats_a_higher_one(read):
    sung = xml_notes("C4 D4", 4, "<lyric><text>la</text></lyric>")
    assert pitches(read(musicxml([SCALE], [sung], names=["Flute", "Ann"]))) == [[60, 62]]


def test_chord_gives_its_top_note_and_cues_and_symbols_give_none(read):
    symbol = "<harmony><root><root-step>B</root-step></root></harmony>"
    chord = xml_notes("C4") + xml_notes("G4", extra="<chord/>")
    gap = "<forward><duration>2</duration></forward>"
    text = musicxml([symbol + chord + xml_notes("B5", extra="<cue/>") + gap + xml_notes("D4")])
    assert onsets(read(text)) == [(0, 67), (18, 62)]


def test_transposing_instrument_is_read_as_it_sounds(read):
    tenor_sax = "<transpose><chromatic>-2</chromatic><octave-change>-1</octave-change></transpose>"
    tune = read(musicxml([f"<attributes>{tenor_sax}</attributes>{SCALE}"]))
    assert pitches(tune) == [[58, 60, 62, 63]]
    assert "-14 semitones" in told(tune)
    assert [note.spelling for note in tune.tune.notes] == ["Bb", "C", "D", "Eb"]


def test_drum_part_is_no_melody(read):
    clef = "<attributes><clef><sign>percussion</sign></clef></attributes>"
    with pytest.raises(LatentPadsError, match="drums"):
        read(musicxml([clef + "<note><unpitched/><duration>8</duration></note>"]))


def test_empty_measure_is_a_bar_of_rest(read):
    assert read(musicxml(["", SCALE])).numbers == (2,)


def test_first_ending_is_passed_over(read):
    start = '<barline location="left"><ending type="start"/></barline>'
    repeat = '<barline><ending type="stop"/><repeat direction="backward"/></barline>'
    text = musicxml([SCALE, start + xml_notes("G4", 8) + repeat, start + xml_notes("C5", 8)])
    assert pitches(read(text, bars=2)) == [PITCHES, [72]]


@pytest.mark.parametrize(
    "mark",
    [
        '<direction><sound tempo="150"/></direction>',
        "<direction><direction-type><metronome><beat-unit>quarter</beat-unit><beat-unit-dot/>"
        "<per-minute>c. 100</per-minute></metronome></direction-type></direction>",
    ],
)
def test_tempo_comes_from_playback_or_the_printed_mark(read, mark):
    assert read(musicxml([mark + xml_notes("C5", 12)], time=(12, 8))).tempo == 100


def test_timewise_score_is_read(read):
    part = f"<attributes><divisions>2</divisions></attributes>{SCALE}"
    text = f'<score-timewise><measure><part id="P1">{part}</part></measure></score-timewise>'
    assert pitches(read(text)) == [PITCHES]


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, contents in files.items():
            archive.writestr(name, contents)
    return data.getvalue()


def test_archive_with_no_index_is_read(read):
    assert pitches(read(zipped({"a/tune.xml": musicxml([SCALE])}), "tune.mxl")) == [PITCHES]


def test_musescores_own_format_is_told_to_export(read):
    index = '<container><rootfile full-path="tune.mscx"/></container>'
    with pytest.raises(LatentPadsError, match="Export"):
        read(zipped({"META-INF/container.xml": index, "tune.mscx": "<museScore/>"}), "tune.mscz")


def test_archive_that_unzips_too_large_is_refused(read):
    with pytest.raises(LatentPadsError, match=r"unzipped.*20 MB"):
        read(zipped({"tune.xml": " " * 20_000_001}), "tune.mxl")


def test_voice_that_crosses_staves_keeps_its_notes(read):
    def on(staff, voice, names):
        return xml_notes(names, extra=f"<voice>{voice}</voice><staff>{staff}</staff>")

    for lower_voice in (5, 1):  # Some programs number each staff's voices from 1.
        bar = on(2, 1, "A3") + on(1, 1, "C5 D5 E5") + BACK + on(2, lower_voice, "C3 C3 C3 C3")
        assert pitches(read(musicxml([bar]))) == [[57, 72, 74, 76]]
        assert pitches(read(musicxml([bar]), track=2)) == [[48] * 4]


def test_entities_of_the_dtd_are_letters(read):
    work = "<work><work-title>Caf&eacute; &amp; Dvo&rcaron;&aacute;k &lt;3</work-title></work>"
    text = musicxml([SCALE]).replace("<part-list>", work + "<part-list>")
    assert read(text).title == "Café & Dvořák <3"


def test_tuplet_with_rounded_durations_is_exact(read):
    tuplet = "<type>eighth</type><time-modification><actual-notes>3</actual-notes>"
    tuplet += "<normal-notes>2</normal-notes></time-modification>"
    bar = "<attributes><divisions>256</divisions></attributes>" + xml_notes("C5 D5", 85, tuplet)
    bar += xml_notes("E5", 86, tuplet) + xml_notes("F5", 768)
    third = Fraction(1, 3)
    expected = [(0, third, 72), (third, third, 74), (2 * third, third, 76), (1, 3, 77)]
    assert melody(read(musicxml([bar]))) == expected


def key(fifths, mode=""):
    mode = mode and f"<mode>{mode}</mode>"
    return f"<attributes><key><fifths>{fifths}</fifths>{mode}</key></attributes>"


def test_keys_come_from_the_signatures(read):
    text = musicxml([key(-1, "dorian") + SCALE, SCALE, key(3, "minor") + SCALE])
    keys = [str(bar.key) for bar in read(text, bars=3).tune.bars]
    assert keys == ["G dorian", "G dorian", "F# minor"]


@pytest.mark.parametrize(
    ("notes", "name"), [("A4 C5 E5 A4", "A minor"), ("C5 E5 G4 C5", "C major"), ("D5", "C major")]
)
def test_signature_with_no_mode_is_minor_only_if_the_notes_plainly_are(read, notes, name):
    assert str(read(musicxml([key(0) + xml_notes(notes)])).tune.first_bar.key) == name


@pytest.mark.parametrize(
    ("inside", "text"),
    [
        ("<kind>major</kind>", "Bb"),
        ('<kind text="-7">minor-seventh</kind><bass><bass-step>F</bass-step></bass>', "Bb-7/F"),
        ('<kind text="">half-diminished</kind>', "Bbm7b5"),
        (
            "<kind>dominant</kind><degree><degree-value>9</degree-value>"
            "<degree-alter>-1</degree-alter><degree-type>add</degree-type></degree>",
            "Bb7b9",
        ),
        ("<kind>none</kind>", "N.C."),
    ],
)
def test_harmony_is_a_chord_symbol_at_its_offset(read, inside, text):
    root = "<root><root-step>B</root-step><root-alter>-1</root-alter></root>"
    symbol = f"<harmony>{root}{inside}<offset>4</offset></harmony>"
    (chord,) = read(musicxml([symbol + xml_notes("D5", 8)])).tune.chords
    assert chord[:2] == (2, text)


def test_part_that_rests_for_a_whole_bar_during_the_pick_up_stays_in_step(read):
    symbol = "<harmony><root><root-step>C</root-step></root><kind>major</kind></harmony>"
    text = musicxml([xml_notes("r", 8), symbol + xml_notes("C3", 8)], [xml_notes("G4"), SCALE])
    assert read(text, track=2).tune.chords[0][:2] == (0, "C")
    assert read(text, track=1).numbers == (1,)


def test_piano_voice_of_aloha_oe_keeps_the_chord_that_starts_on_the_lower_staff():
    passage = read_tune(getCorpusFilePath() / "liliuokalani" / "aloha_oe.mxl", track=6, bar=14)
    assert onsets(passage) == [(0, 62), (6, 67), (12, 71), (18, 67), (21, 62)]


def sheet(name):
    return read_tune(Path(__file__).parent / "sheets" / name, bars="all")


def sounds(chord):
    return {Key(0).spell(pitch) for pitch in chord.pitches}


def bars_played(tune):
    return [bar.number for a, b in playing_order(tune) for bar in tune.bars if a <= bar.start < b]


def test_archive_whose_index_is_not_well_formed_is_read():
    assert [note.pitch for note in sheet("apostrophe.mxl").tune.notes] == [60, 64, 67, 65, 62, 60]


@pytest.mark.parametrize(
    ("name", "listed"),
    [
        ("Tom & Sal.xml", "Tom & Sal.xml"),
        ("Tom & Sal.xml", "Tom &amp; Sal.xml"),
        ("score.xml", "./score.xml"),
        ("Étude", "Étude"),
    ],
)
def test_archive_gives_the_score_that_its_index_names(read, name, listed):
    files = {
        "a part.xml": musicxml([xml_notes("C4", 8)]),
        name: musicxml([SCALE]),
        "META-INF/container.xml": f'<container><rootfile full-path="{listed}"/></container>',
    }
    assert pitches(read(zipped(files), "tune.mxl")) == [PITCHES]


def test_added_degrees_are_counted_from_a_dominant_chord():
    chords = sheet("altered_chords.musicxml").tune.chords
    names = ["G7b5", "D7sus4", "E7#9b13", "AmMaj7", "F69", "Bm7b5", "C5", "G9sus2"]
    assert [chord.text for chord in chords] == names
    assert (sounds(chords[1]), sounds(chords[-1])) == ({*"DGAC"}, {*"GADF"})


def test_inversion_names_a_bass():
    chords = sheet("slash_and_inversion.musicxml").tune.chords
    assert [chord.text for chord in chords] == ["Dm/F", "G7b9/B", "C/G", "Bb/C"]


def test_stacked_chords_share_their_note(read):
    chords = sheet("stacked_chords.musicxml").tune.chords
    assert [chord[:2] for chord in chords] == [(0, "F"), (4, "Gm7"), (6, "C7"), (8, "F")]
    stack = "".join(map(xml_chord, "CG"))
    bars = [stack + xml_notes("C5", 6), stack + xml_notes("C5 D5 E5") + xml_chord("D")]
    chords = read(musicxml([*bars, stack + xml_notes("C5", 6)], time=(3, 4)), bars=3).tune.chords
    assert [chord.start for chord in chords] == [0, 2, 3, 3.5, 6, 7, 8]


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ('<kind text="7b9">dominant</kind>', "C7b9"),
        ('<kind text="7" use-symbols="yes">major-seventh</kind>', "Cmaj7"),
        ('<kind text="Œ„Š7">major-seventh</kind>', "Cmaj7"),
        ('<kind text="7 (hold)">dominant</kind>', "C7 (hold)"),
        ("<kind>Neapolitan</kind>", "C Neapolitan"),
    ],
)
def test_a_chords_printed_text_is_kept_unless_it_misleads(read, kind, text):
    assert read(musicxml([xml_chord("C", kind) + SCALE])).tune.chords[0].text == text


def test_rhythm_slashes_are_not_melody(read):
    passage = sheet("rhythm_slashes.musicxml")
    assert pitches(passage) == [[64, 67, 72], [], [64, 62, 60]]
    assert (passage.tune.chords[1][:2], passage.extras) == ((4, "F"), {"rhythm slashes"})
    style = '<attributes><measure-style><slash type="{}"/></measure-style></attributes>'.format
    text = musicxml([SCALE, style("start") + SCALE, style("stop") + SCALE])
    assert pitches(read(text, bars="all")) == [PITCHES, [], PITCHES]


def test_clef_transposition_and_swing_are_read():
    bass = sheet("bass_guitar.musicxml").tune
    assert [note.pitch for note in bass.notes] == [28, 31, 33, 35, 38, 35, 28]
    assert (bass.staff, sheet("swing.musicxml").tune.swing) == (("bass", -12), Fraction(2, 3))


def test_dal_segno_al_coda_is_played():
    assert bars_played(sheet("dal_segno_coda.musicxml").tune) == [1, 2, 3, 4, 2, 3, 5]


def words(text):
    return xml_direction(f"<words>{text}</words>")


SEGNO, CODA = xml_direction("<segno/>"), xml_direction("<coda/>")
TO_CODA = [1, 2, 3, 4, 2, 3, 5]


@pytest.mark.parametrize(
    ("before", "after", "order"),
    [
        ({}, {2: words("Fine"), 5: words("D.C. al Fine")}, [1, 2, 3, 4, 5, 1, 2]),
        ({2: words("FINE"), 5: words("Da Capo")}, {}, [1, 2, 3, 4, 5, 1, 2]),
        ({}, {2: '<sound fine="yes"/>', 5: '<sound dacapo="yes"/>'}, [1, 2, 3, 4, 5, 1, 2]),
        ({}, {5: '<sound dacapo="no"/>', 2: words("rit. al fine")}, [1, 2, 3, 4, 5]),
        ({2: SEGNO, 5: CODA}, {3: CODA, 4: words("D.S. al Coda")}, TO_CODA),
        ({2: SEGNO, 5: CODA, 3: words("2nd time to Coda"), 4: words("D.S.")}, {}, TO_CODA),
        (
            {
                2: words("\ue047"),
                5: words("Coda"),
                3: xml_direction("<words>To</words>", "<coda/>"),
            },
            {4: xml_direction("<words>D.S. al</words>", "<coda/>")},
            TO_CODA,
        ),
        (
            {2: '<barline location="left" segno="a"/>', 5: '<sound coda="b"/>'},
            {3: '<sound tocoda="b"/>', 4: '<sound dalsegno="a"/>'},
            TO_CODA,
        ),
    ],
)
def test_jumps_are_read_from_sounds_words_and_signs(read, before, after, order):
    bars = [before.get(bar, "") + SCALE + after.get(bar, "") for bar in range(1, 6)]
    assert bars_played(read(musicxml(bars, bars), bars="all").tune) == order


def test_fine_before_a_pick_up_ends_the_tune_there(read):
    middle = words("Fine") + xml_notes("C5", 6) + xml_notes("G4")
    text = musicxml([xml_notes("G4"), middle, words("D.C.") + xml_notes("D5", 6)])
    assert playing_order(read(text, bars="all").tune) == [(-1, 7), (-1, 3)]


def test_repeat_counts_and_endings_in_another_part_are_played(read):
    ending = '<barline location="left"><ending type="start" number="{}"/></barline>'.format
    repeat = '<barline><repeat direction="backward" times="3"/></barline>'
    assert bars_played(read(musicxml([SCALE + repeat, SCALE]), bars="all").tune) == [1, 1, 1, 2]
    top, plain = [SCALE, ending(1) + SCALE + repeat, ending(2) + SCALE], [SCALE] * 3
    plain[1] += repeat
    assert bars_played(read(musicxml(top, plain), track=2, bars="all").tune) == [1, 2, 1, 3]


def test_words_credits_instrument_and_tempo_changes_are_read_and_the_rest_is_named(read):
    lyric = '<lyric number="{}"><syllabic>{}</syllabic><text>{}</text>{}</lyric>'.format
    first = lyric(1, "begin", "Lau", "") + lyric("part1verse2", "single", "O", "")
    second = (
        lyric(1, "end", "rie", "<elision/><text>in</text>") + "<notations><fermata/></notations>"
    )
    faster = (
        '<direction><direction-type><dynamics/></direction-type><sound tempo="90"/></direction>'
    )
    bar = '<sound tempo="60"/>' + xml_notes("C5", 4, first) + faster + xml_notes("D5", 4, second)
    credits = '<creator type="composer">Ann</creator><creator type="lyricist">Bo</creator>'
    text = musicxml([words("Sadly") + bar])
    text = text.replace("<part-list>", f"<identification>{credits}</identification><part-list>")
    oboe = "<midi-instrument><midi-program>69</midi-program></midi-instrument>"
    passage = read(text.replace("</part-name>", f"</part-name>{oboe}"), bars="all")
    tune = passage.tune
    assert tune.words == ((0, "Lau", 1, True), (0, "O", 2, False), (2, "rie‿in", 1, False))
    assert (tune.composer, tune.program, tune.tempo, tune.tempo_changes) == (
        "Ann",
        68,
        60,
        ((2, 90),),
    )
    assert passage.extras == {"the other credits"}
    assert {each.kind for each in tune.markings} == {"fermata", "words"}
