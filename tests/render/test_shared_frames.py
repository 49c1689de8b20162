from itertools import compress

import numpy as np
import pytest

from generator import Bar
from generator.music.bar import HOLD, REST, distinct
from generator.render.audio import mp3_frames
from generator.render.instruments import INSTRUMENTS, open_bank
from generator.render.mixer import Mixer
from generator.render.shared_frames import SharedFrames, encode_pieces, moments_of
from tests.hearing import decode_mp3, signal_to_noise
from tests.render.settings import setting_of

PIANO = open_bank(INSTRUMENTS["piano"])


def near(bar, count):
    """Bars that each differ from an earlier one by a note, a hold or a rest, and the bar itself."""
    random, bars = np.random.default_rng(0), [bar.array]
    while len(bars) < count:
        ticks = bars[random.integers(len(bars))].copy()
        ticks[random.integers(len(ticks))] = random.choice([REST, HOLD, 60, 67, 76])
        if ticks[0] != HOLD and not ((ticks[:-1] == REST) & (ticks[1:] == HOLD)).any():
            bars.append(ticks)
    return distinct(np.array(bars))[0]


@pytest.mark.parametrize(
    ("metre", "music", "index", "tempo"),
    [
        ("4/4", '"D"DFAd "G"B2z2|', 0, 120),
        ("6/8", "CDE G3|", 0, 400),
        ("2/4", "(7:4:7C/D/E/F/G/A/B/ c2|c4|", 0, 71.3),
        ("4/4", "C2|C8|D2E2F2|]", 1, 150),
    ],
    ids=["chords", "fast", "off the ticks", "short bar"],
)
def test_a_spliced_file_is_as_long_and_as_clean_as_one_encoded_alone(
    tmp_path, metre, music, index, tempo
):
    slot, setting = setting_of(tmp_path, metre, music, index=index, tempo=tempo)
    bars, mixer, moments = (
        near(slot.bar, 40),
        setting.mixer(PIANO),
        moments_of(setting, setting.metre),
    )
    melodies = (setting.melody(Bar.from_array(bar, setting.metre)) for bar in bars)
    sounds = [mixer(setting.played(notes)) for notes in melodies]
    shared = SharedFrames(setting, setting.metre, bars)
    wanted = [list(compress(moments, row)) for row in shared.new]
    shared.add(encode_pieces(zip(sounds, wanted, strict=True)))
    assert shared.new.mean() < 0.8

    for row, sound in enumerate(sounds):
        spliced = decode_mp3(shared.file(row))
        assert len(spliced) == pytest.approx(len(sound), abs=576)
        alone = decode_mp3(b"".join(mp3_frames(sound, reservoir=False)))
        loss = np.subtract(signal_to_noise(sound, alone), signal_to_noise(sound, spliced))
        assert (loss < [1, 3]).all(), row


def test_notes_that_pile_up_do_not_clip_or_turn_the_rest_down():
    soft = Mixer(PIANO, [], 2)([(1, 2, 60)])
    piled = Mixer(PIANO, [], 2)([(0, 0.5, 50)] * 5 + [(1, 2, 60)])
    assert 0.9 < np.abs(piled).max() < 0.96
    assert np.array_equal(piled[22050:], soft[22050:])
