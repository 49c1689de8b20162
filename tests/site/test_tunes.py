"""Whole tunes: as written on screen and in downloads, and varied all at once."""

import wave
from dataclasses import replace
from fractions import Fraction
from io import BytesIO

import numpy as np
import pretty_midi
import pytest
from PIL import Image

from generator.formats.reader import read_bytes, read_tune
from generator.music.bar import Bar, tick_times
from generator.music.chords import accompaniment
from generator.music.metre import COMMON_TIME, Metre
from generator.music.shape import FOUR_BEATS
from generator.music.slots import Slot, replace_bars
from tests.site import made_up
from tests.site.in_node import midi_file
from tests.site.listening import RATE, pitch_at, spectrum
from tests.site.made_up import OTHER_SOURCE, SILENCE, SOURCE, variation
from tests.site.visitor import midi_tracks
from tests.slots import groups, slots

JIG_TIME = Metre(6, 8)
SILENT_LEAD = Fraction(3)  # The pick-up's bar, which MIDI fills out with silence.


def timed(notes):
    return sorted((note.start + SILENT_LEAD, note.end + SILENT_LEAD, note.pitch) for note in notes)


def no_grids(bars):
    return [made_up.model("lsr", [None] * len(bars))]


def samples(content):
    with wave.open(BytesIO(content)) as file:
        assert file.getframerate() == RATE
        return np.frombuffer(file.readframes(file.getnframes()), "<i2") / 32768


def test_a_bar_is_drawn_as_written_and_one_that_a_model_cannot_take_says_why(visit, jig_site):
    visitor = visit(site=jig_site)
    starts = np.array([0, 1, 2, 3, 5, 5.25, 5.5]) / 6
    expected = [*zip(starts, [*starts[1:], 1], [62, 66, 69, 74, 76, 78, 76], strict=True)]
    for name in ("input", "output"):
        np.testing.assert_allclose(visitor.notes(f"[data-roll={name}]")[0], expected, atol=0.002)
    lines = "roll => roll.drawn.fillRect.filter(rectangle => rectangle[2] === 1).length"
    assert visitor.page.locator("[data-roll=input]").evaluate(lines) == 2
    assert visitor.text("[data-says=setting]") == "6/8, D mixolydian · D"
    visitor.choose_bar(8)
    assert visitor.page.locator("[data-roll=input]").evaluate(lines) == 3

    visitor.choose_bar(5)
    visitor.drag(0, 1, 1)
    assert visitor.text(".verdict") == "Stays as written. It is longer than a bar of 6/8."
    assert len(visitor.notes("[data-roll=output]")[0]) == 7
    assert visitor.page.is_disabled("#keep")
    visitor.choose_bar(0)
    visitor.choose("Paper")
    assert visitor.text(".verdict") == "Stays as written. This model knows only bars of 4/4."
    visitor.choose("Steered")
    visitor.drag_to((2, 6, 1, 9))
    assert visitor.roll(metre=JIG_TIME) == variation(2, 6, 1, 9, JIG_TIME)


def test_an_unvaried_tune_downloads_exactly_as_written(jig, jig_site, tmp_path):
    content = midi_file(jig_site)
    (chords,) = accompaniment(jig)
    assert midi_tracks(content) == {"Melody": timed(jig.notes), "Chords": timed(chords.notes)}
    midi = pretty_midi.PrettyMIDI(BytesIO(content))
    metres = [f"{each.numerator}/{each.denominator}" for each in midi.time_signature_changes]
    assert metres == ["6/8", "7/8", "6/8", "1/8", "6/8", "3/4", "6/8"]
    assert [
        pretty_midi.key_number_to_key_name(each.key_number) for each in midi.key_signature_changes
    ] == ["G Major"]
    assert 60 / midi.tick_to_time(midi.resolution) == pytest.approx(1.5 * 120, abs=0.01)

    (tmp_path / "saved.mid").write_bytes(content)
    # MIDI fills out the short last bar, as it does the pick-up.
    assert read_tune(tmp_path / "saved.mid", bars="all").tune.bars[:-1] == jig.bars[:-1]
    assert [*midi_tracks(midi_file(jig_site, "#v=3&chords=0&end"))] == ["Melody"]


def test_a_download_plays_the_form_and_the_changes_of_tempo(tmp_path):
    abc = b"X:1\nM:2/4\nL:1/4\nQ:1/4=60\nK:C\nG|:CD|[Q:1/4=120]E:|F|G[Q:1/4=30]A|]\n"
    site = made_up.write_site(tmp_path, read_bytes(abc, "a.abc").tune, tempo=60, grids=no_grids)
    (melody,) = pretty_midi.PrettyMIDI(BytesIO(midi_file(site))).instruments
    assert [note.pitch for note in melody.notes] == [67, 60, 62, 64, 60, 62, 64, 65, 67, 69]
    assert [note.start for note in melody.notes] == [1, 2, 3, 4, 4.5, 5.5, 6.5, 7, 7.5, 8]
    assert melody.notes[-1].end == 10


def test_variations_go_into_the_tune_as_in_python_and_a_tie_survives_unless_replaced(jig, tmp_path):
    places = groups(jig)
    keeps_tie, breaks_tie = (
        Bar.from_notes([(0, 4, pitch), (4, 12, 62)], JIG_TIME) for pitch in (72, 71)
    )
    cells = np.array([keeps_tie.ticks, breaks_tie.ticks] * 8).reshape(2, 2, 2, 2, -1)
    grids = [
        made_up.grid(slot.bar, steps=2, cells=cells)
        if isinstance(slot, Slot) and slot.metre == JIG_TIME
        else None
        for slot in places
    ]
    site = made_up.write_site(tmp_path, jig, [made_up.model("lsr", grids)])
    counts = []
    for level, bar in enumerate((keeps_tie, breaks_tie), 1):
        # The last bar is short, so its variation is cut.
        melody = midi_tracks(midi_file(site, f"#v=1&at=,,1.1.1.{level},,,,,,,1.1.1.1"))["Melody"]
        assert melody == timed(replace_bars(jig, {places[2]: bar, places[9]: keeps_tie}).notes)
        counts.append(len(melody))
    assert counts[1] == counts[0] + 1


def test_a_four_beat_model_takes_a_jig_in_pairs_and_the_page_says_so(visit, jig, tmp_path):
    visitor = visit("#v=1&at=3.7.4.10", made_up.write_site(tmp_path, jig, metres=[COMMON_TIME]))
    assert "takes these two as a pair" in visitor.text(".copy")
    varied = replace_bars(jig, {slots(jig, FOUR_BEATS)[0]: variation(2, 6, 3, 9)})
    visitor.reload()
    content = visitor.download("phrase")
    assert midi_tracks(content)["Melody"] == timed(varied.notes)
    assert pretty_midi.PrettyMIDI(BytesIO(content)).time_signature_changes[0].numerator == 6


def test_backing_tracks_are_heard_and_kept(visit, tmp_path):
    tune = replace(made_up.tune_of([SOURCE, SILENCE, OTHER_SOURCE]), backing=made_up.BACKING)
    visitor = visit(site=made_up.write_site(tmp_path, tune))
    content = visitor.download("phrase")
    tracks = pretty_midi.PrettyMIDI(BytesIO(content)).instruments
    assert [(each.program, each.is_drum) for each in tracks] == [(0, False), (32, False), (0, True)]
    assert midi_tracks(content)["Backing 1"] == [(0, 8, 45)]
    assert midi_tracks(visitor.download("output"))["Backing 1"] == [(0, 4, 45)]
    audio = samples(visitor.download("phrase", "wav"))
    assert pitch_at(audio, 2.2) == 45
    assert spectrum(audio, 2.98)[8000:].sum() > 20 * spectrum(audio, 2.5)[8000:].sum()


def test_sound_and_pictures_are_saved_from_disk_with_the_settings_on_screen(visit, made_up_tune):
    visitor = visit("#v=1&at=3.7.2.10&tempo=80&sound=fiddle", made_up_tune)
    for what, bars in (("output", [visitor.roll()]), ("phrase", visitor.phrase())):
        audio = samples(visitor.download(what, "wav"))
        assert len(audio) / RATE == pytest.approx(3 * len(bars), abs=0.01)
        for index, bar in enumerate(bars):
            for note in bar.notes:
                for tick, inward in ((note.start, 0), (note.end, -0.1)):
                    time = 3 * index + 0.75 * float(tick_times(COMMON_TIME)[tick]) + inward
                    assert pitch_at(audio, time) == note.pitch
    # Only the made-up fiddle has a strong third harmonic.
    assert spectrum(audio, 0.1)[3 * 247] > 0.3 * spectrum(audio, 0.1)[247]

    picture = np.array(Image.open(BytesIO(visitor.download("output", "png"))).convert("L"))
    height, width = np.array(picture.shape) / 2
    inked = [
        (beat, pitch)
        for beat in range(4)
        for pitch in range(55, 85)
        if picture[
            round(2 * (height - 8 - (pitch - 54.5) / 30 * (height - 20))),
            round(2 * (26 + (beat + 0.8) / 4 * (width - 36))),
        ]
        < 120
    ]
    assert inked == [(0, 59), (1, 71), (2, 68), (3, 68)]
