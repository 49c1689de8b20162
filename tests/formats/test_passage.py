"""Choosing bars, and keeping them as written. The tunes are ABC, which is shortest to write."""

from fractions import Fraction

import pretty_midi
import pytest

from generator.errors import LatentPadsError
from generator.formats.reader import read_tune
from tests.formats.writing import abc, layout, melody, metre, midi, note, onsets, pitches, run, told


def test_plain_bar_reports_no_change(read):
    tune = read(abc("C z D2|"))
    assert (tune.bars[0].notes, told(tune), tune.tempo) == ([(0, 6, 60), (12, 24, 62)], "", None)


def test_short_bars_count_one_by_one_and_the_pick_up_comes_before_zero(read):
    passage = read(abc("G/|C D-|D E|F2|G2|", "2/4"), bars=2)
    assert melody(passage) == [(-0.5, 0.5, 67), (0, 1, 60), (1, 2, 62), (3, 1, 64)]
    assert passage.numbers == (1, 2)


def test_tie_is_cut_only_at_the_ends_of_the_passage(read):
    assert melody(read(abc("C4-|C2 D2-|D4|"), bar=2)) == [(0, 2, 60), (2, 2, 62)]


def test_pick_up_that_rests_pad_to_a_bar_has_a_number_only_when_asked_for(read):
    text = abc("z2 z z/ G/|C4|D4|")
    assert layout(read(text)) == [(0, -1, 1), (2, 0, 4)]
    assert layout(read(text, bar=1)) == [(1, 0, 4)]


def test_silent_bar_keeps_its_place(read):
    tune = read(abc("C4-|C2 D2|Z2|E4|"), bars=5)
    assert pitches(tune) == [[60], [60, 62], [], [], [64]]
    assert "Bars 3, 4 stay as written" in told(tune)


def test_bar_split_by_a_repeat_sign_is_one_bar(read):
    tune = read(abc("G|C4|D3:|\n|:E|F4|G3:|"), bars=4)
    assert pitches(tune) == [[60], [62, 64], [65], [67]]
    assert layout(tune) == [(0, -1, 1), (1, 0, 4), (2, 4, 4), (3, 8, 4), (4, 12, 3)]


def test_run_takes_the_last_ending_unless_it_starts_in_the_first(read):
    text = abc('"C"C4|1 "G"D4:|2 "Am"E4||F4|')
    passage = read(text, bars=3)
    assert melody(passage) == [(0, 4, 60), (4, 4, 64), (8, 4, 65)]
    assert (passage.numbers, passage.tune.chords[1][:2]) == ((1, 3, 4), (4, "Am"))
    assert "First endings" in told(passage)
    assert pitches(read(text, bar=2)) == [[62]]
    assert read(text, bars="all").numbers == (1, 2, 3, 4)


def test_ending_that_starts_inside_a_bar_keeps_the_first_part_of_that_bar(read):
    passage = read(abc("C4|D2 [1 E2:|[2 F2||G4|"), bars=3)
    assert pitches(passage) == [[60], [62, 65], [67]]
    assert [length for _, _, length in layout(passage)] == [4, 4, 4]


def test_pick_up_after_a_full_bar_is_kept_and_has_no_number(read):
    text = abc("C4:|G|D4|")
    assert layout(read(text, bars=2)) == [(1, 0, 4), (0, 4, 1), (2, 5, 4)]
    assert melody(read(text, bar=2)) == [(-1, 1, 67), (0, 4, 62)]
    assert melody(read(text)) == [(0, 4, 60)]


@pytest.mark.parametrize(
    ("music", "reason"),
    [
        ("C4 D|[M:4/4]", "longer than a bar of 4/4"),
        ("[M:11/8] C11/2|[M:4/4]", "does not take bars of 11/8"),
        ("c d D,, e|", "spans more than"),
    ],
)
def test_bar_that_no_model_can_take_stays_and_says_why_but_is_not_the_only_one(read, music, reason):
    text = abc(f"{music} E4|F4|")
    assert [bar.number for bar in read(text, bars=2).tune.bars] == [1, 2]
    assert "Bar 1 stays as written" in told(read(text, bars=2))
    assert reason in told(read(text, bar=1))
    assert read(text).numbers == (2,)


def test_tune_with_no_bar_for_a_model_still_opens(read):
    assert melody(read(abc("C11|D11|", "11/4"), bars=2)) == [(0, 11, 60), (11, 11, 62)]


def test_metre_and_key_change_from_bar_to_bar(read):
    bars = read(abc("C3|[M:7/8] [K:Gm] E7/2|", "3/4"), bars="all").tune.bars
    assert [f"{bar.metre} {bar.key}" for bar in bars] == ["3/4 C major", "7/8 G minor"]


def test_few_notes_are_padded_to_a_bar(read):
    assert onsets(read(abc("CD"))) == [(0, 60), (6, 62)]


def test_bass_line_keeps_its_pitch_and_the_move_is_reported(read):
    tune = read(abc("C,,2 G,,2|"))
    assert pitches(tune) == [[36, 43]]
    assert "up 24 semitones" in told(tune)


def test_run_stops_at_the_end_of_the_tune_and_says_so(read):
    tune = read(abc("C4|D4|z4|"), bars=8)
    assert tune.numbers == (1, 2)
    assert "after 2 of the 8" in told(tune)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bar": 4}, "no bar 4. The tune has bars 1 to 3"),
        ({"bar": 0}, "bar must be"),
        ({"bar": 2}, "no notes in bar 2. Try --bar 3"),
        ({"bars": 0}, "from 1 up or 'all'"),
        ({"track": 2}, "no track 2"),
        ({"tune": 2}, "only tune 1"),
        ({"metre": "waltz"}, "not a metre"),
        ({"key": "H"}, "not a key"),
        ({"downbeat": 13}, "past the end"),
    ],
)
def test_choice_that_does_not_exist_is_answered_with_what_does(read, options, message):
    with pytest.raises(LatentPadsError, match=message):
        read(abc("G|C4|z4|D4|"), **options)


def test_given_key_overrules_the_signature_and_changes_no_note(read):
    passage = read(abc("F4|", key="G"), key="Dmix")
    assert (str(passage.bars[0].key), pitches(passage)) == ("D mixolydian", [[66]])


def test_given_metre_keeps_the_bar_lines_that_suit_it_and_redraws_others(read):
    jig = read(abc("G/|C3|D3|", "3/4"), bars="all", metre="6/8")
    assert (str(jig.bars[0].metre), layout(jig)) == ("6/8", [(0, -0.5, 0.5), (1, 0, 3), (2, 3, 3)])
    waltz = read(abc("G|CDEF|GABc|"), bars="all", metre="3/4")
    assert layout(waltz) == [(0, -1, 1), (1, 0, 3), (2, 3, 3), (3, 6, 2)]


def test_given_downbeat_moves_the_bar_lines_of_a_score(read):
    passage = read(abc("CDEF|GABc|"), bars="all", downbeat=1.5)
    assert layout(passage) == [(0, -1.5, 1.5), (1, 0, 4), (2, 4, 2.5)]
    assert melody(passage)[1] == (Fraction(-1, 2), 1, 62)


@pytest.mark.parametrize(("music", "found"), [("CDE FGA|B3 c3|", "6/8"), ("C2D2E2|F4G2|", "3/4")])
def test_score_with_no_metre_takes_that_of_its_bars(read, music, found):
    passage = read(abc(music, "none", "1/8"), bars=2)
    assert str(passage.bars[0].metre) == found
    assert f"read as {found}; --metre" in told(passage)


F_MAJOR = [65, 62, 62, 65, 70, 69, 67, 64, 65, 69, 72, 70, 69, 67, 64, 65]


def test_bar_of_a_file_with_no_key_gets_the_key_of_its_tune(read):
    passage = read(midi(metre(4, 4) + run(F_MAJOR)))
    assert (pitches(passage), str(passage.bars[0].key)) == ([[65, 62, 62, 65]], "F major")
    assert "F major; --key" in told(passage)


def test_song_with_no_key_that_goes_up_a_semitone_has_two(read):
    song = F_MAJOR * 3 + [pitch + 1 for pitch in F_MAJOR * 3]
    keys = [str(bar.key) for bar in read(midi(metre(4, 4) + run(song)), bars="all").bars]
    assert keys == ["F major"] * 12 + ["F# major"] * 12


def test_other_tracks_are_the_backing_and_a_whole_tune_keeps_its_introduction(read):
    song = midi(metre(4, 4) + run(F_MAJOR, start=4), run([(41, 48)] * 6, step=4, channel=1))
    whole, first = read(song, bars="all"), read(song, bars=1)
    assert [bar.start for bar in whole.tune.bars] == [-4, 0, 4, 8, 12, 16]
    assert whole.numbers[0] == whole.tune.first_bar.number == 2
    assert len(whole.tune.backing[0].notes) == 12
    assert [each[:3] for each in first.tune.backing[0].notes] == [(0, 4, 41), (0, 4, 48)]


def test_backing_is_cut_to_the_passage(read):
    song = midi(metre(4, 4) + run(F_MAJOR), note(0, 16, 41, channel=1))
    assert read(song, bar=2).tune.backing[0].notes[0][:3] == (0, 4, 41)


def test_pretty_midi_is_read_as_its_file_would_be():
    music = pretty_midi.PrettyMIDI(initial_tempo=120)
    music.instruments.append(pretty_midi.Instrument(0))
    music.instruments[0].notes = [
        pretty_midi.Note(80, 60 + n, n / 2, n / 2 + 0.5) for n in range(4)
    ]
    assert melody(read_tune(music)) == [(0, 1, 60), (1, 1, 61), (2, 1, 62), (3, 1, 63)]


@pytest.mark.parametrize("title", ["", "Untitled", "Music21 Fragment", "for Ann v2.mxl"])
def test_untitled_tune_gives_away_no_file_name(read, title):
    passage = read(f"X:1\nT:{title}\nK:C\nC8|", "for Ann v2.abc")
    assert passage.title == ""
    assert "Ann" not in repr(passage)


@pytest.mark.parametrize("title", ["1812", "Master", "Track 9"])
def test_a_scores_title_is_kept_even_if_a_sequencer_might_call_a_track_that(read, title):
    assert read(f"X:1\nT:{title}\nK:C\nC8|").title == title


def test_whole_tune_keeps_the_chords_and_repeats_before_and_after_its_melody(read):
    text = abc('z4|"G"z4|:z4|"C"C4|z4:|"F"z4|z4|]')
    tune = read(text, bars="all").tune
    assert [bar.start for bar in tune.bars] == [-8, -4, 0, 4, 8]
    assert [chord[:2] for chord in tune.chords] == [(-8, "G"), (0, "C"), (8, "F")]
    assert tune.signs == ((-4, "|:"), (8, ":|"))
    assert layout(read(text)) == [(4, 0, 4)]


def test_rests_that_pad_a_pick_up_are_kept_where_they_are_repeated(read):
    passage = read(abc("|:z3 G|C4|D4:|"), bars="all")
    assert layout(passage) == [(0, -4, 4), (2, 0, 4), (3, 4, 4)]
    assert passage.tune.signs == ((-4, "|:"), (8, ":|"))


def test_pick_up_after_an_introduction_is_not_varied(read):
    tune = metre(4, 4) + note(7, 8, 72) + run(F_MAJOR, start=8)
    whole = read(midi(tune, run([(41, 48)] * 4, step=4, channel=1)), bars="all")
    assert layout(whole)[:3] == [(1, -8, 4), (0, -4, 4), (3, 0, 4)]
    assert melody(whole)[0] == (-1, 1, 72)
    assert next(slot.number for slot in whole.view.slots) == 3
