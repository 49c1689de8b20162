import pytest
import torch
from torch import nn

from generator.models import layers
from generator.models.layers import GRU, GRUCell, Linear, tanh

needs_onednn = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="no oneDNN")


@pytest.fixture
def onednn_rows(monkeypatch):
    """Turns oneDNN on whatever the processor, and lists the rows of each product that it gets."""
    rows, convert = [], torch.Tensor.to_mkldnn
    monkeypatch.setattr(layers, "_USE_ONEDNN", True)
    monkeypatch.setattr(torch.Tensor, "to_mkldnn", lambda x: rows.append(len(x)) or convert(x))
    return rows


@needs_onednn
@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("steps", [(), (4,)])
@pytest.mark.parametrize(("rows", "padded"), [(249, []), (250, [250]), (777, [1000])])
def test_a_large_product_goes_through_onednn_unchanged(rows, padded, steps, bias, onednn_rows):
    torch.manual_seed(0)
    layer, inputs = Linear(60, 50, bias=bias), 3 * torch.randn(rows, *steps, 60)
    with torch.inference_mode():
        expected = inputs.double() @ layer.weight.double().T + (layer.bias if bias else 0)
        torch.testing.assert_close(layer(inputs), expected.float())
    assert onednn_rows == padded


@pytest.mark.parametrize("onednn", [False, pytest.param(True, marks=needs_onednn)])
@pytest.mark.parametrize("rows", [1, 250, 777])
def test_in_inference_each_gru_gives_what_torchs_own_does(rows, onednn, monkeypatch):
    monkeypatch.setattr(layers, "_USE_ONEDNN", onednn)
    torch.manual_seed(0)
    steps, state = 3 * torch.randn(rows, 4, 40), torch.randn(rows, 50)
    cases = [
        (GRUCell(40, 50), nn.GRUCell(40, 50), [steps[:, 1], state]),
        (GRU(40, 50), nn.GRU(40, 50, batch_first=True), [steps, state[None]]),
    ]
    for ours, theirs, inputs in cases:
        ours.load_state_dict(theirs.state_dict())
        with torch.inference_mode():
            torch.testing.assert_close(ours(*inputs), theirs(*inputs))


def test_in_inference_tanh_is_torchs_even_where_it_saturates():
    values = torch.linspace(-10, 10, 1001) ** 3
    with torch.inference_mode():
        torch.testing.assert_close(tanh(values), values.tanh())
