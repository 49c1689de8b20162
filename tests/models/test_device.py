import pytest
import torch

from generator import LatentPadsError, train
from generator.models.torch_network import choose_device


@pytest.fixture
def gpu_without_kernels(monkeypatch):
    ones = torch.ones

    def fails_on_cuda(*size, device=None, **options):
        if device == "cuda":
            raise RuntimeError("CUDA error: no kernel image is available\nFor debugging...")
        return ones(*size, device=device, **options)

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", fails_on_cuda)


def test_a_gpu_that_torch_cannot_use_is_passed_over_or_named(gpu_without_kernels, capsys):
    assert choose_device("auto").type == "cpu"
    assert "no kernel image is available), so this runs on the CPU" in capsys.readouterr().err
    with pytest.raises(LatentPadsError, match=r"^[^\n]*no kernel image[^\n]*Use --device cpu.$"):
        choose_device("cuda")


def test_training_on_the_cpu_never_tries_the_gpu(monkeypatch, tmp_path):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr("generator.models.torch_network._cuda_fault", pytest.fail)
    (tmp_path / "one.abc").write_text("X:1\nM:4/4\nL:1/4\nK:C\nCDEF|\n")
    for start in ("lsr.pt", "auto"):
        with pytest.raises(LatentPadsError, match="Too little music"):
            train(tmp_path / "m.pt", corpus=tmp_path / "one.abc", start_from=start, device="cpu")
