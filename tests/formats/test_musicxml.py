import io
import zipfile

import pytest
from music21 import converter
from music21.common.pathTools import getCorpusFilePath

from generator.errors import LatentPadsError
from generator.formats import musicxml as reader
from generator.formats.melody import choose_part
from tests.formats.writing import musicxml, onsets, pitches, told, xml_notes

SCALE = xml_notes("C5 D5 E5 F5")
PITCHES = [72, 74, 76, 77]
BACK = "<backup><duration>8</duration></backup>"


@pytest.mark.parametrize("name", ["bwv66.6.mxl", "bwv1.6.mxl", "bwv269.mxl"])
def test_chorale_melody_is_the_soprano_as_music21_reads_it(name):
    path = getCorpusFilePath() / "bach" / name
    score = converter.parse(path, forceSource=True, storePickle=False)
    soprano = next(part for part in score.parts if part.partName == "Soprano")
    expected = [
        (note.offset, note.offset + note.quarterLength, note.pitch.midi)
        for note in soprano.stripTies().flatten().notes
    ]
    assert choose_part(reader.read(path.read_bytes())[0].parse(), None)[0].sounds == expected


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
