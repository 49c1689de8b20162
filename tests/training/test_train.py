import json
import shutil
import signal
import time

import numpy as np
import pytest
import torch

from generator import LatentPadsError, evaluate, load_checkpoint, measure, train
from generator.corpus.collection import read_corpus
from generator.corpus.split import split_tunes
from generator.music.likeness import found_in
from tests.running import cells, contents, finish, run, start

STEPS = 12


@pytest.fixture(scope="module")
def trained(small_corpus, tmp_path_factory):
    path = tmp_path_factory.mktemp("trained") / "mine.pt"
    train(path, corpus=small_corpus, steps=STEPS, device="cpu")
    return path


def test_a_small_corpus_starts_from_the_bundled_model(trained):
    findings = load_checkpoint(trained).findings
    assert findings.warm_start and findings.tunes == 30 and findings.token_accuracy > 0.95


def test_the_grid_limits_are_percentiles_of_the_training_bars(trained, small_corpus):
    values = measure(split_tunes(read_corpus(small_corpus).tunes).training)
    expected = np.percentile(values, [0.2, 99.8], axis=0).T
    expected[2, 0] = 2
    space = load_checkpoint(trained).space
    assert space.attribute_limits == pytest.approx(expected)
    assert space.pad_density.sum((1, 2)).tolist() == [len(values)] * 2


def test_a_checkpoint_holds_nothing_of_a_private_corpus(trained):
    assert b"secret" not in trained.read_bytes().lower()
    content = torch.load(trained)
    shapes = [value.shape for value in content.values() if torch.is_tensor(value)]
    assert shapes == [(4, 2), (4, 2), (2, 10, 10), (10,) * 4]
    assert json.loads(content["findings"])["collection"] is None


def test_evaluating_on_the_training_folder_uses_only_its_held_out_tunes(trained, small_corpus):
    unseen = evaluate(trained, corpus=small_corpus, inputs=1)["unseen_bars"]
    assert unseen == load_checkpoint(trained).findings.test_bars < 100


def test_a_tune_that_was_trained_on_is_never_scored_as_unseen(trained, small_corpus):
    training = split_tunes(read_corpus(small_corpus).tunes).training
    tunes = sorted(small_corpus.iterdir())
    seen = next(file for file in tunes if found_in(read_corpus(file).tunes[0], training).all())
    with pytest.raises(LatentPadsError, match="no bar that is sure to be new"):
        evaluate(trained, corpus=seen)


@pytest.mark.parametrize("recipe", ["paper", "plain"])
def test_training_from_scratch_lowers_the_loss(recipe, small_corpus, tmp_path):
    model = train(
        tmp_path / "m.pt", corpus=small_corpus, recipe=recipe, steps=40, start_from="scratch"
    )
    losses = [loss for _, loss in model.findings.curves["reconstruction"]]
    assert losses[-1] < 0.9 * losses[0]


def test_another_seed_gives_another_model(trained, small_corpus, tmp_path):
    other = train(tmp_path / "other.pt", corpus=small_corpus, steps=STEPS, seed=1, device="cpu")
    assert other.findings.curves != load_checkpoint(trained).findings.curves


@pytest.mark.parametrize("fault", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_keeps_the_old_file_and_resumes_to_the_same_bytes(
    fault, trained, small_corpus, tmp_path
):
    out, state = tmp_path / "mine.pt", tmp_path / "mine.pt.resume"
    out.write_bytes(b"an earlier model")
    options = {"corpus": small_corpus, "steps": STEPS, "overwrite": True, "device": "cpu"}
    process = start(
        "train",
        "--corpus",
        small_corpus,
        "--steps",
        STEPS,
        "--overwrite",
        "--device",
        "cpu",
        "--out",
        out,
    )
    while not state.exists():
        assert process.poll() is None
        time.sleep(0.01)
    with pytest.raises(LatentPadsError, match="Another run"):
        process.send_signal(signal.SIGSTOP)
        train(out, resume=True, **options)
    process.send_signal(fault)
    process.send_signal(signal.SIGCONT)
    result = finish(process)
    assert result.returncode and "Traceback" not in result.stderr
    assert out.read_bytes() == b"an earlier model"

    with pytest.raises(LatentPadsError, match="Add --resume"):
        train(out, **options)
    with pytest.raises(LatentPadsError, match="another seed"):
        train(out, resume=True, seed=5, **options)
    train(out, resume=True, **options)
    assert contents(tmp_path) == {"mine.pt": trained.read_bytes()}


def test_a_checkpoint_is_never_overwritten_unasked(trained, small_corpus):
    before = trained.read_bytes()
    with pytest.raises(LatentPadsError, match="already exists"):
        train(trained, corpus=small_corpus, steps=1)
    assert trained.read_bytes() == before


def test_too_little_music_says_how_much_is_needed(small_corpus, tmp_path):
    shutil.copy(small_corpus / "secret-0.abc", tmp_path)
    with pytest.raises(LatentPadsError, match="at least 5 tunes, with 50 different bars"):
        train(tmp_path / "out" / "m.pt", corpus=tmp_path)
    assert not (tmp_path / "out").exists()


def test_a_users_own_control_reaches_the_site(small_corpus, tmp_path):
    (tmp_path / "mine.py").write_text(
        "from generator import attribute\n@attribute\ndef variety(bar):\n"
        "    'How many <different> pitches.'\n    return len({n.pitch for n in bar.notes})\n"
    )
    controls = ["variety", "syncopation", "register", "rests"]
    common = ["--attributes", "mine.py", "--steps", 2]
    options = ["--corpus", small_corpus, "--controls", ",".join(controls), "--out", "m.pt"]
    assert run("train", *common, *options, cwd=tmp_path).returncode == 0
    assert "--attributes" in run("build", "--checkpoint", "m.pt", cwd=tmp_path).stderr
    assert run("build", *common, "--checkpoint", "m.pt", cwd=tmp_path).returncode == 0

    rows, site = cells(tmp_path / "build"), contents(tmp_path / "build")
    assert list(rows[0])[2:6] == controls and {row["model"] for row in rows} == {"m"}
    assert b"How many &lt;different&gt; pitches." in site["index.html"]
    assert b"variety" in site["report.html"]
    assert not any(b"secret" in content.lower() for content in site.values())
