"""Where the bar lines of a MIDI file go, on music whose bars are known."""

import math
import re
from fractions import Fraction
from itertools import accumulate, pairwise
from random import Random

import music21
import pytest

from generator import LatentPadsError, read_tune
from tests.formats.writing import metre, midi, note, run, tempo, told

CHORDS = [(48, 52, 55), (45, 48, 52), (41, 45, 48), (43, 47, 50)]
RHYTHMS = {
    4: [[1.5, 0.5, 1, 1], [2, 1, 0.5, 0.5], [1, 0.5, 0.5, 2], [1, 1, 1.5, 0.5], [3, 1]],
    3: [[2, 1], [1, 1, 1], [3], [1.5, 0.5, 1], [2, 0.5, 0.5]],
    "jig": [[1, 0.5, 1, 0.5], [0.5] * 6, [1.5, 1, 0.5], [1.5, 1.5], [1.5, 0.5, 0.5, 0.5]],
}
LILYPOND = [(0, b"\xff\x01\x0cGNU LilyPond")]


def song(kind=4, bars=12, seed=0):
    """A melody and block chords, as lists of (start, end, pitch)."""
    random, melody, chords = Random(seed), [], []
    length = sum(RHYTHMS[kind][0])
    for bar in range(bars):
        chord, rhythm = CHORDS[bar % 4], random.choice(RHYTHMS[kind])
        times = list(accumulate([length] if bar == bars - 1 else rhythm, initial=bar * length))
        melody += [(a, b, random.choice(chord) + 24) for a, b in pairwise(times)]
        chords += [(times[0], times[-1], pitch) for pitch in chord]
    return melody, chords


def file(marks, *voices, clock=lambda time: time):
    tracks = [
        [e for start, end, pitch in voice for e in note(clock(start), clock(end), pitch, channel)]
        for channel, voice in enumerate(voices)
    ]
    return midi(marks, *tracks)


def starts(passage):
    return [each.start for each in passage.tune.notes]


def own(voice):
    return [start for start, _, _ in voice]


@pytest.mark.parametrize("late", [0.07, 0.25, 1 / 3, 0.5, 0.81, 1.5, 1.58, 2.4, 3.66])
@pytest.mark.parametrize("stated", [(4, 4), (1, 4)])
def test_music_that_lies_off_its_grid_gets_its_own_bars(read, late, stated):
    melody, chords = song()
    passage = read(file(metre(*stated), melody, chords, clock=lambda t: t + late), bars="all")
    assert starts(passage) == own(melody)
    assert [each.start for each in passage.tune.backing[0].notes] == own(chords)
    if late > 0.1:
        assert f"the first full bar starts {late:.2f}".rstrip("0").rstrip(".") in told(passage)


@pytest.mark.parametrize(("kind", "found"), [(4, "4/4"), (3, "3/4"), ("jig", "6/8")])
@pytest.mark.parametrize("marks", [[], metre(1, 4)], ids=["none", "placeholder"])
def test_a_metre_that_is_not_stated_is_found_and_named(read, kind, found, marks):
    melody, chords = song(kind)
    passage = read(file(marks, melody, chords), bars="all")
    assert (str(passage.tune.first_bar.metre), starts(passage)) == (found, own(melody))
    assert f"the notes suggest {found}" in told(passage)


def test_a_waltz_in_a_sequencers_default_metre_is_trusted_but_doubted(read):
    data = file(metre(4, 4), *song(3, bars=16))
    assert str(read(data).tune.first_bar.metre) == "4/4"
    assert "--metre 3/4" in told(read(data))
    settled = read(data, metre="3/4", bars="all")
    assert (len(settled.bars), "--metre" in told(settled)) == (16, False)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("kind", "named"), [(3, "--metre 3/4"), ("jig", "--metre 6/8"), (4, None)])
def test_the_doubt_is_named_for_a_lone_melody_too(read, kind, named, seed):
    said = told(read(file(metre(4, 4), song(kind, bars=16, seed=seed)[0])))
    assert named in said if named else "--metre" not in said


@pytest.mark.parametrize("seed", range(4))
def test_a_syncopated_melody_on_its_grid_is_left_alone(read, seed):
    def anticipated(time):
        return time - 0.25 * (time % 4 == 0)

    melody = song(bars=16, seed=seed)[0]
    passage = read(file(metre(4, 4), melody, clock=lambda t: anticipated(t) + 4), bars="all")
    assert starts(passage) == list(map(anticipated, own(melody)))


def test_music_a_whole_beat_late_fits_its_grid_so_it_is_only_doubted(read):
    passage = read(file(metre(4, 4), *song(), clock=lambda time: time + 1))
    assert starts(passage)[0] == 1
    assert "in doubt: --downbeat 1 " in told(passage)


@pytest.mark.parametrize(("stretch", "sway"), [(1.31, 0), (1.17, 0.04), (1, 0.05)])
def test_playing_with_no_click_is_followed(read, stretch, sway):
    melody, chords = song(bars=24)
    random = Random(1)

    def clock(time):
        return 0.6 + stretch * (time + 5 * sway * math.sin(time / 5)) + random.uniform(-0.02, 0.02)

    passage = read(file(metre(4, 4) + tempo(120), melody, chords, clock=clock), bars="all")
    assert starts(passage) == own(melody)
    assert passage.tempo == pytest.approx(120 / stretch, rel=0.02)


def test_a_bar_of_two_beats_in_mid_song_shifts_the_bars_after_it(read):
    melody, chords = (
        [*first, (48, 50, pitch), *((a + 50, b + 50, each) for a, b, each in second)]
        for first, second, pitch in zip(song(), song(seed=1), (74, 50), strict=True)
    )
    passage = read(file(metre(1, 4), melody, chords, clock=lambda t: t + 0.4), bars="all")
    assert [bar.length for bar in passage.tune.bars] == [4] * 12 + [2] + [4] * 12


@pytest.mark.parametrize("beats", [1, 2, 3])
def test_a_padded_pick_up_ends_where_the_chords_enter(read, beats):
    melody, chords = song(bars=4)
    lead = [(beat, beat + 1, 67) for beat in range(-beats, 0)]
    passage = read(file(metre(4, 4), lead + melody, chords, clock=lambda t: t + 4), bars="all")
    assert starts(passage) == own(lead + melody)


def test_a_half_bar_alone_is_a_pick_up_in_doubt_and_the_option_named_settles_it(read):
    data = midi(metre(4, 4), run([67, 71, 72, 74, 76, 77], start=2))
    assert starts(read(data))[0] == -2
    assert "--downbeat 0 " in told(read(data))
    assert starts(read(data, downbeat=0)) == [2, 3]


def test_a_melody_that_enters_halfway_through_a_bar_of_chords_has_no_pick_up(read):
    melody, chords = song(bars=4)
    late = [(2, 4, 72), *(each for each in melody if each[0] >= 4)]
    assert starts(read(file(metre(4, 4), late, chords), bars="all")) == own(late)


@pytest.mark.parametrize(("kind", "stated"), [(4, (4, 4)), (3, (3, 4)), ("jig", (6, 8))])
@pytest.mark.parametrize("pick_up", [0, 0.5, 1])
def test_lilypond_starts_a_pick_up_at_time_zero(read, kind, stated, pick_up):
    melody = [(-pick_up, 0, 67)] * bool(pick_up) + song(kind, bars=8)[0]
    data = file(LILYPOND + metre(*stated), melody, clock=lambda time: time + pick_up)
    assert starts(read(data, bars="all")) == own(melody)


def test_a_change_of_metre_gives_away_a_pick_up_at_time_zero(read):
    data = midi(LILYPOND + metre(4, 4) + metre(3, 4, 9), run([72] * 12))
    assert [bar.length for bar in read(data, bars="all").tune.bars] == [1, 4, 4, 3]


@pytest.mark.parametrize("work", ["bach/bwv269", "bach/bwv347"])
def test_midi_from_music21_has_the_bars_of_its_score(tmp_path, work):
    path = music21.corpus.getWork(work)
    music21.converter.parse(path, forceSource=True).write("midi", tmp_path / "a.mid")
    played, score = (read_tune(each, bars=2, track=1) for each in (tmp_path / "a.mid", path))
    assert starts(score)[0] < 0
    assert starts(played) == starts(score)


def test_weak_evidence_names_another_downbeat_that_can_be_given(read):
    data = file(metre(1, 4), [(beat, beat + 1, 72) for beat in range(16)], clock=lambda t: t + 0.4)
    time = float(re.search(r"in doubt: --downbeat ([\d.]+)", told(read(data)))[1])
    settled = read(data, downbeat=time, bars="all")
    assert starts(settled)[0] == round(0.4 - time) != starts(read(data, bars="all"))[0]
    assert "--downbeat" not in told(settled)


@pytest.mark.parametrize("downbeat", [0, 1, 1.5, 4, 6])
def test_the_users_downbeat_overrules_a_file_that_fits(read, downbeat):
    melody, chords = song()
    passage = read(file(metre(4, 4), melody, chords), downbeat=downbeat, bars="all")
    assert starts(passage) == [start - Fraction(downbeat) for start in own(melody)]


def test_the_users_downbeat_keeps_later_changes_of_metre(read):
    data = midi(metre(4, 4) + metre(3, 4, 9), run([72] * 15))
    bars = read(data, downbeat=1, bars="all").tune.bars
    assert [bar.length for bar in bars] == [1, 4, 4, 3, 3]


def test_a_downbeat_after_the_last_note_is_refused(read):
    with pytest.raises(LatentPadsError, match="the downbeat is after the last note"):
        read(midi(run([72] * 8)), downbeat=1e9)


def test_changes_of_metre_that_the_notes_do_not_follow_are_named(read):
    data = file(metre(4, 4) + metre(3, 4, 40), *song(), clock=lambda time: time + 0.4)
    assert "its changes of metre were not used" in told(read(data))
