"""Both hands on one MIDI channel."""

import pytest

from tests.formats.writing import melody, metre, midi, note, run

TUNE = [(0, 2, 72), (3, 1, 76), (4, 1, 74), (5, 1, 71), (8.5, 1.5, 67), (10, 2, 69), (12, 2, 72)]
RIGHT = [event for start, length, pitch in TUNE for event in note(start, start + length, pitch)]
LEFT = {
    "Alberti bass": run([48, 55, 52, 55] * 8, step=0.5),
    "held chords": run([(48, 52, 55), (47, 55, 59), (48, 53, 57), (48, 52, 55)], step=4),
    "oom-pah": run([36, (52, 55, 60), 43, (52, 55, 60)] * 4),
    "walking bass": run([48, 50, 52, 53, 55, 53, 52, 50] * 2),
    "octaves": run([(36, 48), (43, 55)] * 4, step=2),
    "off the beat": run([(52, 55)] * 8, step=2, start=0.75),
}


@pytest.mark.parametrize("style", LEFT)
def test_left_hand_does_not_show_through_rests_and_is_kept_as_backing(read, style):
    passage = read(midi(metre(4, 4) + RIGHT + LEFT[style]), bars="all", downbeat=0)
    assert melody(passage) == TUNE
    assert len(passage.tune.backing[0].notes) == len(LEFT[style]) // 2


def test_left_hands_introduction_is_no_melody(read):
    late = [(time + 8, event) for time, event in RIGHT]
    passage = read(midi(metre(4, 4) + late + run([48, 55, 52, 55] * 12, step=0.5)), bars="all")
    assert (melody(passage), passage.numbers[0]) == (TUNE, 3)


@pytest.mark.parametrize("below", [(), (3,), (12,), (4, 9)])
def test_one_hand_that_ranges_widely_keeps_every_note(read, below):
    line = [84, 83, 81, 79, 84, 81, 79, 76, 79, 81, 60, 57, 55, 79, 83, 84]
    chords = [(pitch, *(pitch - step for step in below)) for pitch in line]
    assert [each[2] for each in melody(read(midi(metre(4, 4) + run(chords)), bars="all"))] == line
