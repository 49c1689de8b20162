"""The page's own audio, rendered offline."""

import numpy as np
import pytest

from generator.music.bar import Bar
from tests.browser import served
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
    start,
)
from tests.site.made_up import OTHER_SOURCE, SILENCE, SOURCE, variation
from tests.site.visitor import midi_bars

PLAYHEADS = """Object.fromEntries([...document.querySelectorAll(".frame canvas")].flatMap(roll =>
  roll.drawn.fillRect.filter(rectangle => rectangle[4] === "#f0483e")
    .map(([x]) => [roll.dataset.roll, (x - 26) / (roll.clientWidth - 36)])))"""


def assert_plays(audio, notes):
    assert [pitch_at(audio, time) for time, _ in notes] == [pitch for _, pitch in notes]


def test_onsets_are_within_5_ms_across_loop_boundaries(visit, tmp_path):
    # Sixteenths and triplets, each followed by a rest so that its start can be found.
    starts = (3, 7, 10, 14, 17, 20, 23)
    detached = Bar.from_notes((tick, tick + 1, 56 + tick) for tick in starts)
    grid = made_up.constant_grid(SOURCE, detached, steps=2)
    site = made_up.write_site(tmp_path, grids=[made_up.model("lsr", [grid])])
    visitor = visit("#v=1&at=1.1.1.1&tempo=133", site, script=OFFLINE_AUDIO)
    start(visitor, "Play the output")
    audio = recording(visitor, 5.5)
    notes = schedule([detached] * 3, 133)
    np.testing.assert_allclose(onsets_after_silence(audio), [time for time, _ in notes], atol=0.005)
    assert_plays(audio, notes)


def test_the_loop_has_no_gap_and_long_notes_outlast_their_sample(visit):
    visitor = visit("#v=1&tempo=90", script=OFFLINE_AUDIO)
    start(visitor, "Play the input")
    audio = recording(visitor, 3.2)[round(0.06 * RATE) :]
    peaks = np.abs(audio[: len(audio) // 220 * 220]).reshape(-1, 220).max(1)
    assert peaks.min() > 0.5 * np.median(peaks) > 0


def test_a_move_changes_the_very_next_note(visit):
    visitor = visit("#v=1&at=1.7.3.2&linked=0", script=OFFLINE_AUDIO)
    start(visitor, "Play the output")
    play_until(visitor, 1.02)  # The third beat is 30 ms away, and has been booked.
    visitor.page.locator(".surface").last.press("ArrowUp")
    audio = recording(visitor, 2.4)
    before, after = (schedule([variation(0, 6, 2, jump)] * 2, 120) for jump in (1, 2))
    assert before[2] != after[2]
    assert_plays(audio, before[:2] + after[2:5])


def test_a_change_of_tempo_carries_on_from_the_same_beat(visit):
    visitor = visit(script=OFFLINE_AUDIO)
    start(visitor, "Play the input")
    play_until(visitor, 0.54)
    visitor.page.get_by_label("Tempo").press("End")
    audio = recording(visitor, 1.6)
    assert_plays(audio, [(0.4, 60), (0.6, 64), (0.82, 67), (1.07, 64), (1.32, 60)])


def test_input_and_output_play_in_turn_with_the_playhead_on_the_one_heard(visit):
    visitor = visit("#v=1&at=3.7.2.10&tempo=240", script=OFFLINE_AUDIO)
    start(visitor, "in turn")
    for time, roll in ((0.55, "input"), (1.55, "output")):
        play_until(visitor, time)
        visitor.page.evaluate("new Promise(requestAnimationFrame)")
        assert visitor.page.evaluate(PLAYHEADS) == {roll: pytest.approx(0.5, abs=0.02)}
    assert_plays(recording(visitor, 3), schedule([SOURCE, variation(2, 6, 1, 9), SOURCE], 240))


def test_a_tune_plays_through_its_silent_bar(visit, made_up_tune):
    visitor = visit("#v=1&tempo=240", made_up_tune, script=OFFLINE_AUDIO)
    start(visitor, "Play the tune")
    audio = recording(visitor, 3)
    assert_plays(audio, schedule([SOURCE, SILENCE, OTHER_SOURCE], 240))
    assert not audio[round(1.1 * RATE) : round(2.0 * RATE)].any()


def test_instrument_volume_and_stop_are_heard(visit):
    visitor = visit("#v=1&tempo=40&volume=100", script=OFFLINE_AUDIO)
    start(visitor, "Play the input")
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


def test_a_drag_loops_and_after_a_stop_it_is_still_heard_once(visit):
    visitor = visit("#v=1&tempo=240&linked=0", script=OFFLINE_AUDIO)
    visitor.await_sound()
    visitor.drag(0, 2, 6)
    play_until(visitor, 2.2)
    assert visitor.heard() == ["output"]
    visitor.page.keyboard.press("Space")
    play_until(visitor, 2.5)
    visitor.page.keyboard.press("ArrowUp")
    begun = visitor.page.evaluate("recorder.currentTime")
    audio = recording(visitor, 4.2)[round(begun * RATE) :]
    assert_plays(audio, schedule([variation(2, 7, 2, 3)], 240))
    assert not audio[round(1.1 * RATE) :].any()
    assert visitor.heard() == []


def test_after_another_model_is_played_the_sound_follows_the_pads_and_the_switch(visit):
    visitor = visit("#v=1&at=3.7.2.10&tempo=240&linked=0", script=OFFLINE_AUDIO)
    visitor.compared("plain")
    start(visitor, "Play Plain")
    play_until(visitor, 1.02)
    assert visitor.page.is_visible("#stop")
    visitor.page.locator(".surface").last.press("ArrowDown")
    assert visitor.heard() == ["output"]
    visitor.press("Play Plain")
    visitor.choose("Paper")
    begun = visitor.page.evaluate("recorder.currentTime")
    audio = recording(visitor, 2.1)
    assert_plays(audio, schedule([SOURCE], 240))
    assert_plays(audio[round(begun * RATE) :], schedule([visitor.roll()], 240))
    assert (visitor.roll(), visitor.heard()) == (variation(0, 9, 1, 8), ["output"])


def test_a_move_is_tried_in_its_place_while_the_tune_plays(visit, made_up_tune):
    visitor = visit("#v=1&tempo=240&bar=3", made_up_tune, script=OFFLINE_AUDIO)
    start(visitor, "Play the tune")
    visitor.drag_to((2, 6, 1, 9))
    tried = [SOURCE, SILENCE, variation(2, 6, 1, 9)]
    assert (visitor.phrase(), visitor.heard()) == (tried, ["phrase"])
    assert_plays(recording(visitor, 3), schedule(tried, 240))
    assert midi_bars(visitor.download("phrase"))[0] == [SOURCE, SILENCE, OTHER_SOURCE]
    visitor.press("Stop")
    assert visitor.phrase() == [SOURCE, SILENCE, OTHER_SOURCE]


def test_a_jig_plays_in_its_own_time_over_chords_that_can_be_muted(visit, jig_site):
    visitor = visit("#v=1&tempo=60&bar=2", jig_site, script=OFFLINE_AUDIO)
    start(visitor, "Play the input")
    play_until(visitor, 1.8)
    visitor.page.get_by_label("Chords").uncheck()
    audio = recording(visitor, 2.8)
    # Three eighths to a beat: c G E G2 c, and round again.
    assert_plays(
        audio,
        [(0.05 + eighth / 3, pitch) for eighth, pitch in enumerate([72, 67, 64, 67, 67, 72, 72])],
    )
    bass = [spectrum(audio, time, 0.2)[:200].max() for time in (0.1, 2.1)]
    assert bass[0] > 20 * bass[1]


def test_a_sound_that_stalls_or_fails_blocks_nothing(visit, made_up_site):
    with served(made_up_site) as url:
        visitor, stalled = visit("#v=1&at=3.7.2.10", url), []
        visitor.await_sound()
        visitor.page.route("**/sound.*", lambda route: stalled.append(route))
        with visitor.page.expect_request("**/sound.*"):
            visitor.page.get_by_label("Fiddle").click()
        visitor.page.get_by_role("radio", name="Plain").click()
        assert (visitor.settle().roll(), visitor.text("#sound-status")) == (
            SOURCE,
            "Loading Fiddle…",
        )
        stalled[0].abort()
        visitor.page.wait_for_selector("[data-notice=sound]")
        visitor.page.unroute("**/sound.*")
        visitor.choose("Piano")
        visitor.choose("Fiddle")
        assert visitor.notices() == []
    visitor.errors.clear()
