import numpy as np
import pytest
from music21.common.pathTools import getCorpusFilePath

from generator.corpus.collection import read_corpus
from generator.corpus.split import BarSequence, CorpusTune, split_tunes, usable_bars
from generator.music.context import Requests
from generator.music.metre import COMMON_TIME, Metre
from generator.music.shape import FOUR_BEATS, Shape
from generator.music.similarity import occurs_in_any_key

CUT_TIME, JIG = Metre(2, 2), Metre(6, 8)


@pytest.fixture(scope="module")
def jigs():
    return read_corpus(getCorpusFilePath() / "oneills1850" / "0900-0950.abc", jobs=1).tunes


def test_tunes_get_the_hashes_that_version_1_checkpoints_were_trained_by(jigs):
    assert [round(tune.split_hash, 4) for tune in jigs[:8]] == [
        0.1155,
        0.8608,
        0.2796,
        0.8317,
        0.4486,
        0.5221,
        0.9513,
        0.5818,
    ]


def test_no_held_out_bar_is_a_training_bar_for_any_model(jigs):
    for metre in (JIG, COMMON_TIME):
        training, *held_out = (part[metre].ticks for part in split_tunes(jigs, Shape((metre,))))
        assert len(training) > 5 * max(map(len, held_out)) > 0
        assert not occurs_in_any_key(np.concatenate(held_out), training).any()


def test_four_beat_model_gets_only_bars_of_four_beats(jigs):
    assert list(usable_bars(jigs, FOUR_BEATS)) == [COMMON_TIME]
    assert JIG in usable_bars(jigs)


def test_bar_seen_in_cut_time_or_another_key_is_not_unseen():
    def tune(metre, split_hash, *leaps):
        ticks = np.array([[low, *[-1] * 11, high, *[-1] * 11] for low, high in leaps])
        position = np.arange(len(leaps))
        return CorpusTune(
            {
                metre: BarSequence(
                    Requests.from_ticks(ticks, metre), 0 * position, position, 0 * position
                )
            },
            split_hash,
        )

    tunes = [tune(CUT_TIME, 0.5, (60, 62)), tune(COMMON_TIME, 0.05, (65, 67), (65, 72))]
    split = split_tunes(tunes, hold_some_out=False)
    assert split.test[COMMON_TIME].ticks[:, ::12].tolist() == [[65, 72]]
    assert split.validation == {}
