"""A MIDI file's take is that file with other melody notes, as mido reads both."""

import io
import math
import shutil
from dataclasses import replace
from itertools import accumulate, pairwise
from pathlib import Path
from random import Random

import mido
import pretty_midi
import pytest

from generator import Bar, Key
from generator.formats.reader import read_bytes
from generator.formats.writer import arranged, hand_over
from generator.music.arranging import at_tempo
from generator.music.passage import Passage
from generator.music.slots import replace_bars
from generator.render.instruments import play_midi
from tests.browser import require
from tests.formats.test_midi_bar_lines import file as song_file
from tests.formats.test_midi_bar_lines import song
from tests.formats.tunes import heard
from tests.formats.writing import abc, metre, midi, name, note, run, tempo
from tests.hearing import between, pitch_of, spectral_likeness
from tests.slots import slots

SAMPLES, SHEETS, DETAILS = (
    Path(__file__).parent / each for each in ("samples", "sheets", "details")
)
RHYTHMS = [[1, 1, 2], [1.5, 0.5, 1, 1], [0.5, 0.5, 1, 3], [2, 1], [4]]


def performance(random, late):
    """Eight or more bars with ties, loose timing, a pedal, words, a bass and changes of tempo."""
    times = [*accumulate((n for _ in range(9) for n in random.choice(RHYTHMS)), initial=4)]
    melody = [*name("Lead"), (0, b"\xc2\x49"), (0, b"\xf0\x03\x7e\x7f\xf7")]
    for start, end in pairwise(times):
        on, pitch = start + late + random.uniform(-0.03, 0.03), random.randrange(67, 79)
        melody += [
            (on, b"\xff\x05\x03la "),
            (on, bytes([0x92, pitch, random.randrange(40, 110)])),
            (on + 0.1, bytes([0xB2, 64, random.randrange(128)])),
            (end + late - random.uniform(0.04, 0.08), bytes([0x82, pitch, random.randrange(128)])),
        ]
    bass = run([(36, 43), (41, 48)] * 5, step=4, start=4 + late, channel=3)
    return midi(metre(4, 4) + tempo(90) + tempo(70, 20), bass, melody)


def take(passage, tune, **options):
    data, told = hand_over(passage, [("", tune)], ".mid", **options)
    assert told == []
    return data


def tracks(data):
    """For each: its notes as (start, end, pitch, channel, both velocities), and all else."""
    file, found = mido.MidiFile(file=io.BytesIO(data)), []
    for track in file.tracks:
        notes, others, held = [], [], {}
        for tick, each in zip(accumulate(each.time for each in track), track, strict=True):
            time = tick / file.ticks_per_beat
            if each.type == "note_on":
                assert each.note not in held
                held[each.note] = time, each.velocity
            elif each.type == "note_off":
                start, force = held.pop(each.note)
                notes.append((start, time, each.note, each.channel, force, each.velocity))
            elif each.type != "end_of_track":
                others.append((time, each.copy(time=0)))
        assert not held
        found.append((sorted(notes), others))
    return found


@pytest.mark.parametrize("seed", range(30))
def test_replacing_any_bars_leaves_everything_else_as_it_was(seed):
    random = Random(seed)
    late = random.choice([0, 0, 0.4])
    data = performance(random, late)
    passage = read_bytes(data, "a.mid", downbeat=4 + late)
    places = slots(passage.tune)
    variations = {}
    for slot in random.sample(places, random.randint(1, len(places))):
        ticks = [*sorted(random.sample(range(0, 24, 3), random.randint(1, 8))), 24]
        notes = [(*span, random.randrange(70, 74)) for span in pairwise(ticks)]
        variations[slot] = Bar.from_notes(notes)
    varied = replace_bars(passage.tune, variations)
    edited = take(passage, varied)

    # The corrected downbeat moves a late performance onto the grid.
    late, unvaried = 0.5 if late else 0, take(passage, passage.tune)
    (*others, (old, old_rest)), (*new_others, (new, new_rest)) = tracks(unvaried), tracks(edited)
    assert [each for _, each in old_rest] == [each for _, each in tracks(data)[-1][1]]
    assert (new_others, new_rest) == (others, old_rest)
    assert [each[2:4] for each in new] == [(each.pitch, 2) for each in varied.notes]
    played = dict(zip(heard(passage.tune), old, strict=True))
    for written, found in zip(varied.notes, new, strict=True):
        if written[:3] in played:
            assert found == played[written[:3]]
        elif not any(written.start < slot.end and slot.start < written.end for slot in variations):
            # What is left of a tie keeps the end that lay in its own bar.
            assert any(each[2] == found[2] and {*each[:2]} & {*found[:2]} for each in old)
        assert found[0] - 4 - late == pytest.approx(float(written.start), abs=0.035)
        assert found[1] - 4 - late == pytest.approx(
            float(written.end), abs=0.1 + written.length / 10
        )
    # A note that starts where an old one did is struck when that one was, and as hard.
    strikes = {start: (each[0], each[4]) for (start, *_), each in played.items()}
    for written, found in zip(varied.notes, new, strict=True):
        assert strikes.get(written.start, (found[0], found[4])) == (found[0], found[4])


@pytest.mark.parametrize(
    "sample", ["running_status", "riff_wrapper", "trailing_junk", "unterminated_note", "humanised"]
)
def test_an_odd_file_comes_back_as_it_was_or_with_its_new_bar(sample):
    passage = read_bytes(data := (SAMPLES / f"{sample}.mid").read_bytes(), "a.mid")
    assert take(passage, passage.tune) == data
    bar = Bar.from_notes([(0, 6, 79), (6, 12, 77), (12, 24, 76)])
    varied = replace_bars(passage.tune, {passage.view.slots[0]: bar})
    assert mido.MidiFile(file=io.BytesIO(edited := take(passage, varied))).length > 1
    assert heard(read_bytes(edited, "b.mid").tune) == heard(varied)


def test_the_left_hand_stays_and_an_ornament_goes_with_its_note():
    right = note(0, 0.06, 74) + note(0.06, 4, 72) + note(4, 4.06, 77) + note(4.06, 8, 76)
    passage = read_bytes(midi(right, run([48, 43], step=4, channel=1)), "a.mid")
    varied = replace_bars(passage.tune, {passage.view.slots[0]: Bar.from_notes([(0, 24, 79)])})
    assert [each[2] for each in tracks(take(passage, varied))[0][0]] == [79, 77, 76]
    passage = read_bytes(midi(run([72, 74, 76, 77]) + run([48, 43], step=2)), "a.mid")
    varied = replace_bars(passage.tune, {passage.view.slots[0]: Bar.from_notes([(0, 24, 79)])})
    assert {each[2] for each in tracks(take(passage, varied))[0][0]} == {79, 48, 43}


def test_only_the_chosen_song_of_several_changes():
    data = midi(run([60, 62, 64, 65]), run([72, 74, 76, 77]), kind=2)
    passage = read_bytes(data, "a.mid", tune=2)
    edited = take(passage, passage.tune, transpose=2)
    assert [notes[0][2] for notes, _ in tracks(edited)] == [60, 74]


def test_a_new_tempo_instrument_and_key_keep_the_playing():
    data = performance(Random(0), 0)
    passage = read_bytes(data, "a.mid")
    edited = take(passage, replace(at_tempo(passage.tune, 45), program=40), transpose=-3)
    before, after = tracks(data), tracks(edited)
    for (old, _), (new, _) in zip(before, after, strict=True):
        assert new == [(start, end, pitch - 3, *rest) for start, end, pitch, *rest in old]
    tempos = [(time, mido.tempo2bpm(each.tempo)) for time, each in after[0][1][1:]]
    assert tempos == [(0, pytest.approx(45, 1e-4)), (20, pytest.approx(35, 1e-4))]
    assert [(e.channel, e.program) for _, e in after[2][1] if e.type == "program_change"] == [
        (2, 40)
    ]


def test_transposing_moves_the_key_and_the_chords_but_not_the_drums():
    written = read_bytes(abc('"Em"EFGA|"D/F#"d4|', key="Edor").encode(), "a.abc")
    passage = read_bytes(take(written, written.tune), "a.mid")
    tune = read_bytes(take(passage, passage.tune, transpose=Key.parse("G")), "b.mid").tune
    assert (str(tune.first_bar.key), tune.notes[0].pitch) == ("G dorian", 67)
    assert [chord.text for chord in tune.chords] == ["Gm", "F/A"]

    unchosen = [(0, b"\xff\x59\x02\0\0")]
    scale = run([63, 65, 67, 68, 70, 72, 74, 75])
    passage = read_bytes(midi(unchosen, scale, run([36] * 8, channel=9)), "a.mid")
    (_, said), _, (drums, _) = tracks(take(passage, passage.tune, transpose=2))
    assert (said[0][1].key, drums[0][2]) == ("F", 36)


def test_a_file_that_uses_all_sixteen_channels_keeps_them():
    passage = read_bytes(data := (SHEETS / "sixteen_channels.mid").read_bytes(), "a.mid")
    varied = replace_bars(passage.tune, {passage.view.slots[1]: Bar.from_notes([(0, 24, 79)])})
    edited = take(passage, varied)
    assert [each[4] for each in tracks(edited)[0][0]] == [60, 65, 70, 75, 80]
    assert tracks(edited)[1:] == tracks(data)[1:]
    for file in (edited, take(Passage(varied), varied)):
        said = [each for _, others in tracks(file) for _, each in others if not each.is_meta]
        assert len({each.channel for each in said}) == len(said) == 16
        assert said[0].program == 73


def detail(sample):
    return read_bytes((DETAILS / f"{sample}.mid").read_bytes(), "a.mid")


def with_first_bar(passage, notes):
    """The varied tune and its file. The notes are on ticks."""
    varied = replace_bars(passage.tune, {passage.view.slots[0]: Bar.from_notes(notes)})
    return varied, take(passage, varied)


def synthesised(data):
    require(shutil.which("fluidsynth"), "Install FluidSynth.")
    return play_midi(data, Path(pretty_midi.__file__).with_name("TimGM6mb.sf2"))


def test_new_notes_swing_as_the_old_ones_do():
    eighths = [(tick, tick + 3, 79 - tick // 3) for tick in range(0, 24, 3)]
    varied, edited = with_first_bar(detail("light_swing"), eighths)
    assert [round(each[0] % 1 * 480) for each in tracks(edited)[0][0][:8]] == [0, 288] * 4
    assert read_bytes(edited, "b.mid").tune == varied


def test_an_old_bend_detunes_no_new_note_and_still_bends_its_own():
    varied, edited = with_first_bar(detail("bent_notes"), [(0, 9, 72), (9, 15, 71), (15, 24, 69)])
    assert heard(read_bytes(edited, "b.mid").tune) == heard(varied)
    sound, seconds = synthesised(edited), 60 / varied.tempo
    starts = [(beat + 0.15) * seconds for beat in (1.5, 2, 2.5, 6)]
    assert [pitch_of(between(sound, at, at + 0.1)) for at in starts] == [71, 71, 69, 74]


def test_a_bend_that_another_note_needs_stays():
    bent = [(0, b"\xe0\x7f\x7f"), (0, b"\xc0\x28")]
    passage = read_bytes(midi(bent + run([72, 74, 76, 77]) + run([48, 43], step=2)), "a.mid")
    varied, edited = with_first_bar(passage, [(0, 12, 81), (12, 24, 83)])
    instruments = pretty_midi.PrettyMIDI(io.BytesIO(edited)).instruments
    old, new = sorted(instruments, key=lambda each: each.notes[0].pitch)
    assert ([each.pitch for each in new.notes], new.pitch_bends, new.program) == ([81, 83], [], 40)
    assert [each.pitch for each in old.pitch_bends] == [8191]
    assert read_bytes(edited, "b.mid").tune == varied


def test_no_new_note_cuts_a_held_one_short():
    passage = detail("held_under_note")
    varied, edited = with_first_bar(passage, [(0, 6, 72), (6, 12, 71), (12, 24, 76)])
    tracks_played = pretty_midi.PrettyMIDI(io.BytesIO(edited)).instruments
    found = [(n.start, n.end) for each in tracks_played for n in each.notes if n.pitch == 71]
    assert (0, pytest.approx(2, abs=0.01)) in found
    assert (0.5, pytest.approx(1, abs=0.01)) in found
    again = read_bytes(edited, "b.mid").tune
    assert (heard(again), again.backing) == (heard(varied), varied.backing)


def test_a_note_that_was_held_too_long_hides_no_new_one():
    passage = read_bytes(midi(note(0, 2.9, 72) + note(2, 4, 79)), "a.mid")
    varied, edited = with_first_bar(passage, [(0, 12, 72), (12, 15, 69), (15, 24, 67)])
    assert heard(read_bytes(edited, "b.mid").tune) == heard(varied)


def test_a_track_that_doubles_the_melody_follows_it():
    passage = read_bytes(midi(run([72, 74, 76, 77]), run([60, 62, 64, 65], channel=1)), "a.mid")
    edited = with_first_bar(passage, [(0, 12, 79), (12, 24, 76)])[1]
    assert [[each[2] for each in notes] for notes, _ in tracks(edited)] == [[79, 76], [67, 64]]


def test_an_instrument_is_heard_after_a_reset():
    passage = detail("reset_first")
    edited = take(passage, replace(passage.tune, program=73))
    flute, piano = (
        midi([(0, bytes([0xC0, program])), *run([62, 66, 69, 71], start=4)]) for program in (73, 0)
    )
    ours, flute, piano = (between(synthesised(each), 2, 4) for each in (edited, flute, piano))
    assert spectral_likeness(ours, flute) > 0.99 > spectral_likeness(ours, piano)
    assert read_bytes(edited, "b.mid").tune.program == 73


def test_a_kit_on_another_channel_is_not_transposed():
    passage = detail("tags_and_kit")
    (melody, _), (kit, _) = tracks(take(passage, passage.tune, transpose=2))
    assert (melody[0][2], {each[2] for each in kit}) == (64, {36, 38})


CLOCKS = {
    "on the grid": lambda time: time + 1,
    "off it": lambda time: time + 1.37,
    "with no click": lambda time: 1 + 1.17 * (time + 0.2 * math.sin(time / 5)),
}


@pytest.mark.parametrize("clock", CLOCKS.values(), ids=CLOCKS)
@pytest.mark.parametrize(
    "correction",
    [
        {"key": "Ddor"},
        {"metre": "3/4"},
        {"downbeat": 6},
        {"metre": "2/2", "key": "F#m", "downbeat": 1},
    ],
    ids=str,
)
def test_a_correction_reaches_the_file_which_sounds_the_same(clock, correction):
    transpose = 2 if "key" in correction else None
    data = song_file(metre(4, 4) + tempo(120), *song(bars=16), clock=clock)
    if "downbeat" in correction:
        correction = correction | {"downbeat": round(clock(correction["downbeat"]), 2)}
    passage = read_bytes(data, "a.mid", **correction)
    edited = take(passage, passage.tune, transpose=transpose)
    shown, again = arranged([("", passage.tune)], transpose), read_bytes(edited, "b.mid").tune
    assert (again.bars, heard(again), again.backing) == (shown.bars, heard(shown), shown.backing)

    old, new = (pretty_midi.PrettyMIDI(io.BytesIO(each)) for each in (data, edited))
    assert new.get_onsets() - new.get_onsets()[0] == pytest.approx(
        old.get_onsets() - old.get_onsets()[0], abs=0.01
    )
    assert len(new.key_signature_changes) == 1
    if correction.keys() != {"key"}:  # A sequencer shows the same bar lines.
        first = next(index for index, each in enumerate(shown.notes) if each.start == 0)
        assert abs(new.get_downbeats() - new.instruments[0].notes[first].start).min() < 0.03
        assert new.time_signature_changes[-1].numerator == shown.first_bar.metre.upper
