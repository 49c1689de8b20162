import json
import shutil
import signal
import time

import numpy as np
import pytest
import torch

from generator import LatentPadsError, evaluate, load_checkpoint, measure, train
from generator.corpus.collection import read_corpus
from generator.corpus.split import split_tunes, usable_bars
from generator.models.survey import drop_seen, reproduction
from generator.music.bar import transpose
from generator.music.context import Requests
from generator.music.metre import COMMON_TIME, Metre
from generator.music.shape import FOUR_BEATS
from generator.music.similarity import occurs_in_any_key
from generator.training.loop import Run
from tests.running import cells, contents, finish, run, start
from tests.strategies import bar_of

STEPS = 6
BAR = bar_of((0, 62), (6, 66), (12, 69))


@pytest.fixture(scope="module")
def trained(small_corpus, tmp_path_factory):
    path = tmp_path_factory.mktemp("trained") / "mine.pt"
    train(path, corpus=small_corpus, steps=STEPS, device="cpu")
    return path


def test_a_small_corpus_starts_from_the_bundled_model(trained):
    findings = load_checkpoint(trained).findings
    assert (
        findings.origin.warm_start
        and findings.origin.tunes == 30
        and findings.reproduction.token_accuracy > 0.95
    )


def test_a_short_run_leaves_the_model_no_worse(trained, model, small_corpus):
    held_out = split_tunes(read_corpus(small_corpus).tunes).test
    before, after = (reproduction(each, held_out) for each in (model, load_checkpoint(trained)))
    assert after["bar_accuracy"].value >= before["bar_accuracy"].value > 0.9


def wreck(share):
    """Training that ends by shaking the weights."""

    def fit(run):
        torch.manual_seed(0)
        for weight in run.objective.network.parameters():
            weight.data += share * weight.std() * torch.randn_like(weight)

    return fit


def test_a_run_that_goes_too_far_is_taken_part_of_the_way_back(
    small_corpus, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr(Run, "fit", wreck(0.15))
    model = train(tmp_path / "m.pt", corpus=small_corpus, recipe="plain")
    assert "of its change is kept" in capsys.readouterr().err
    start = load_checkpoint("plain.pt")
    bars = split_tunes(read_corpus(small_corpus).tunes, FOUR_BEATS).validation
    after, before = (reproduction(each, bars)["bar_accuracy"].value for each in (model, start))
    assert after >= before


def test_a_worse_model_is_never_saved(small_corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(Run, "fit", wreck(20))
    (tmp_path / "m.pt").write_bytes(b"an earlier model")
    with pytest.raises(LatentPadsError, match=r"Nothing was saved.* reproduces 0%"):
        train(tmp_path / "m.pt", corpus=small_corpus, recipe="paper", overwrite=True)
    assert contents(tmp_path) == {"m.pt": b"an earlier model"}


def test_bars_that_the_starting_model_learned_are_not_unseen(small_corpus):
    new = split_tunes(read_corpus(small_corpus).tunes).test[COMMON_TIME]
    old = split_tunes(read_corpus("oneills1850").tunes).training[Metre(2, 2)].take(slice(40))
    ticks = np.concatenate([transpose(old.ticks, 1), new.ticks])
    both = {COMMON_TIME: Requests.from_ticks(ticks, COMMON_TIME, np.zeros(len(ticks), int))}
    assert (drop_seen(both, [None, "oneills1850"])[COMMON_TIME].ticks == new.ticks).all()


def test_the_grid_limits_are_percentiles_of_the_training_bars(trained, small_corpus):
    values = measure(split_tunes(read_corpus(small_corpus).tunes).training[COMMON_TIME].ticks)
    expected = np.percentile(values, [0.2, 99.8], axis=0).T
    expected[1:3] = expected[1:3].round()
    expected[2, 0] = 2
    axes = load_checkpoint(trained).space.at(COMMON_TIME)
    assert axes.attribute_limits == pytest.approx(expected)
    assert axes.pad_density.sum((1, 2)).tolist() == [len(values)] * 2


def test_a_checkpoint_holds_nothing_of_a_private_corpus(trained):
    assert b"secret" not in trained.read_bytes().lower()
    content = torch.load(trained)
    stored = "latent_size latent_limits attribute_limits whole snapped pad_density cells counts"
    assert list(content["axes"]["4/4"]) == stored.split()
    assert json.loads(content["findings"])["collection"] is None


def test_evaluating_on_the_training_folder_uses_only_its_held_out_tunes(trained, small_corpus):
    unseen = evaluate(trained, corpus=small_corpus, inputs=1)["unseen_bars"]
    assert unseen == load_checkpoint(trained).findings.reproduction.test_bars < 100


def test_a_tune_that_was_trained_on_is_never_scored_as_unseen(trained, small_corpus):
    training = split_tunes(read_corpus(small_corpus).tunes).training[COMMON_TIME].ticks
    seen = next(
        file
        for file in sorted(small_corpus.iterdir())
        if occurs_in_any_key(
            usable_bars(read_corpus(file).tunes)[COMMON_TIME].ticks, training
        ).all()
    )
    with pytest.raises(LatentPadsError, match="no bar that is sure to be new"):
        evaluate(trained, corpus=seen)


@pytest.mark.parametrize("recipe", ["paper", "plain"])
def test_training_from_scratch_lowers_the_loss(recipe, small_corpus, tmp_path):
    model = train(
        tmp_path / "m.pt", corpus=small_corpus, recipe=recipe, steps=20, start_from="scratch"
    )
    losses = [loss for _, loss in model.findings.origin.curves["reconstruction"]]
    assert losses[-1] < 0.95 * losses[0]


def test_another_seed_gives_another_model(trained, small_corpus, tmp_path):
    other = train(tmp_path / "other.pt", corpus=small_corpus, steps=STEPS, seed=1, device="cpu")
    assert other.findings.origin.curves != load_checkpoint(trained).findings.origin.curves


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


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        ({"resume": True}, "nothing to resume"),
        ({"recipe": "best"}, "no recipe 'best'"),
        ({"recipe": "plain", "gamma": 1}, "gamma is for the recipe paper, not plain"),
        ({"start_from": "lsr.pt", "beta": 1}, "beta is for the recipe paper or plain, not steered"),
        ({"recipe": "paper", "delta": -1}, "delta must be"),
        ({"recipe": "steered", "start_from": "paper.pt"}, "Use --recipe paper or plain"),
    ],
)
def test_options_that_cannot_work_are_refused_before_the_corpus_is_read(options, fault, tmp_path):
    with pytest.raises(LatentPadsError, match=fault):
        train(tmp_path / "m.pt", corpus=tmp_path / "missing", **options)


@pytest.fixture
def waltzes(tmp_path):
    """Twenty tunes in 3/4, with one syncopated bar among them."""
    random, tunes = np.random.default_rng(0), []
    for number, notes in enumerate(random.choice(list("DEFGABcde"), (20, 8, 3, 2))):
        beats = [[random.choice(["{}2", "{}{}"]).format(*beat) for beat in bar] for bar in notes]
        body = "|".join(map(" ".join, beats)) + "|DE2FG2" * (number == 3)
        tunes.append(f"X:{number}\nM:3/4\nL:1/8\nK:D\n{body}|]\n")
    (tmp_path / "waltzes.abc").write_text("\n".join(tunes))
    return tmp_path / "waltzes.abc"


def test_a_control_that_hardly_varies_is_refused_by_name(waltzes, tmp_path):
    with pytest.raises(LatentPadsError, match="'syncopation' hardly varies"):
        train(
            tmp_path / "m.pt", corpus=waltzes, controls=["range", "syncopation", "jump", "density"]
        )


def test_a_corpus_with_no_common_time_trains_a_model_that_takes_its_metre(waltzes, tmp_path):
    with pytest.raises(LatentPadsError, match="0 such bars in metres that the model takes"):
        train(tmp_path / "m.pt", corpus=waltzes, recipe="paper")
    model = train(tmp_path / "m.pt", corpus=waltzes, steps=2)
    assert model.decode(model.encode(BAR)) == BAR and model.findings.probing.metre == "3/4"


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
    assert b"Variety" in site["report.html"]
    assert not any(b"secret" in content.lower() for content in site.values())
