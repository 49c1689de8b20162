"""The page's own audio, rendered offline."""

import numpy as np
import pytest

from generator.analysis.grid import ModelGrids
from generator.music.bar import Bar
from tests.site import made_up
from tests.site.listening import (
    OFFLINE_AUDIO,
    RATE,
    onsets_after_silence,
    pitch_at,
    play_until,
    recording,
    schedule,
    spectrum,
)
from tests.site.made_up import OTHER_SOURCE, SILENCE, SOURCE, variation


def assert_plays(audio, notes):
    assert [pitch_at(audio, time) for time, _ in notes] == [pitch for _, pitch in notes]


def test_onsets_are_within_5_ms_across_loop_boundaries(visit, tmp_path):
    # Sixteenths and triplets, each followed by a rest so that its start can be found.
    starts = (3, 7, 10, 14, 17, 20, 23)
    detached = Bar.from_notes((tick, tick + 1, 56 + tick) for tick in starts)
    grid = made_up.grid(steps=2, cells=np.broadcast_to(detached.array, (2, 2, 2, 2, 24)))
    site = made_up.write_site(tmp_path, [ModelGrids("lsr", made_up.space(), (grid,))])
    visitor = visit("#v=1&at=1.1.1.1&tempo=133", site, script=OFFLINE_AUDIO)
    visitor.press("Play the output")
    audio = recording(visitor, 5.5)
    notes = schedule([detached] * 3, 133)
    np.testing.assert_allclose(onsets_after_silence(audio), [time for time, _ in notes], atol=0.005)
    assert_plays(audio, notes)


def test_the_loop_has_no_gap_and_long_notes_outlast_their_sample(visit):
    visitor = visit("#v=1&tempo=90", script=OFFLINE_AUDIO)
    visitor.press("Play the input")
    audio = recording(visitor, 3.2)[round(0.06 * RATE) :]
    peaks = np.abs(audio[: len(audio) // 220 * 220]).reshape(-1, 220).max(1)
    assert peaks.min() > 0.5 * np.median(peaks) > 0


def test_a_move_changes_the_very_next_note(visit):
    visitor = visit("#v=1&at=1.7.3.2", script=OFFLINE_AUDIO)
    visitor.press("Play the output")
    play_until(visitor, 1.02)  # The third beat is 30 ms away, and has been booked.
    visitor.page.locator(".surface").last.press("ArrowUp")
    audio = recording(visitor, 2.4)
    before, after = (schedule([variation(0, 6, 2, jump)] * 2, 120) for jump in (1, 2))
    assert before[2] != after[2]
    assert_plays(audio, before[:2] + after[2:5])


def test_a_change_of_tempo_carries_on_from_the_same_beat(visit):
    visitor = visit(script=OFFLINE_AUDIO)
    visitor.press("Play the input")
    play_until(visitor, 0.54)
    visitor.page.get_by_label("Tempo").press("End")
    audio = recording(visitor, 1.6)
    assert_plays(audio, [(0.4, 60), (0.6, 64), (0.82, 67), (1.07, 64), (1.32, 60)])


def test_input_and_output_play_in_turn_with_the_playhead_on_the_one_heard(visit):
    visitor = visit("#v=1&at=3.7.2.10&tempo=240", script=OFFLINE_AUDIO)
    visitor.press("in turn")
    for time, roll in ((0.55, "input"), (1.55, "output")):
        play_until(visitor, time)
        staff = visitor.page.locator(f"[data-roll={roll}] .staff").bounding_box()
        visitor.page.wait_for_selector(f"[data-roll={roll}] .playhead")
        playhead = visitor.page.locator(".playhead:visible").bounding_box()
        assert (playhead["x"] - staff["x"]) / staff["width"] == pytest.approx(0.5, abs=0.02)
    assert_plays(recording(visitor, 3), schedule([SOURCE, variation(2, 6, 1, 9), SOURCE], 240))


def test_a_tune_plays_through_its_silent_bar(visit, made_up_tune):
    visitor = visit("#v=1&tempo=240", made_up_tune, script=OFFLINE_AUDIO)
    visitor.press("Play the phrase")
    audio = recording(visitor, 3)
    assert_plays(audio, schedule([SOURCE, SILENCE, OTHER_SOURCE], 240))
    assert not audio[round(1.1 * RATE) : round(2.0 * RATE)].any()


def test_instrument_volume_and_stop_are_heard(visit):
    visitor = visit("#v=1&tempo=40&volume=100", script=OFFLINE_AUDIO)
    visitor.press("Play the input")
    play_until(visitor, 0.3)
    visitor.page.get_by_label("Volume").fill("50")
    visitor.choose("Fiddle")
    play_until(visitor, 1.8)
    visitor.press("Play the input")
    audio = recording(visitor, 2.2)
    piano, quieter, fiddle = (spectrum(audio, time) for time in (0.1, 0.8, 1.6))
    assert quieter[262] / piano[262] == pytest.approx(0.25, abs=0.02)
    # Only the made-up fiddle has a third harmonic.
    assert piano[3 * 262] / piano[262] < 0.1 < fiddle[3 * 330] / fiddle[330]
    assert not audio[round(1.85 * RATE) :].any()


def test_a_drag_starts_the_sound_unless_the_visitor_stopped_it(visit):
    visitor = visit()
    playing = visitor.page.locator("[data-hear][aria-pressed=true]")
    visitor.drag(0, 1, 1)
    # The live clock runs: the playhead gets to the second note.
    visitor.page.wait_for_selector("[data-roll=output] .note:nth-child(2).sounding")
    visitor.page.keyboard.press("Space")
    visitor.drag(0, 2, 2)
    assert playing.count() == 0
    visitor.press("Play the input")
    visitor.drag(0, 3, 3)
    assert playing.get_attribute("data-hear") == "output"
