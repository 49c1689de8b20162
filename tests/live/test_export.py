"""The exported graph, run by onnxruntime, against NumPy's formulas and the model itself."""

from functools import cache

import numpy as np
import onnx
import onnxruntime
import pytest
import torch

from generator import load_checkpoint
from generator.corpus.augmentation import with_random_context
from generator.errors import LatentPadsError
from generator.models import export as tensor_music
from generator.models.export import export
from generator.music.attributes import BUILT_IN_NAMES, measure
from generator.music.bar import HOLD, METRES, REST, Bar, shifts_into_range, tick_count
from generator.music.context import Request, Requests
from generator.music.key import Key
from generator.music.similarity import best_scales
from tests.strategies import bars_at

OTHER_ATTRIBUTES = ("syncopation", "register", "contour", "rests")
BUILT_IN = ("complexity", "range", "density", "jump", *OTHER_ATTRIBUTES)
WIDEST = max(map(tick_count, METRES))


def random_bars(metre, count, seed=0, span=20):
    """From silent to full, at any height."""
    random = np.random.default_rng([seed, METRES.index(metre)])
    shape = count, tick_count(metre)
    pitches = random.integers(0, 128 - span, (count, 1)) + random.integers(0, span + 1, shape)
    between = np.where(random.random(shape) < 0.2, REST, HOLD)
    bars = np.where(random.random(shape) < np.linspace(0, 1, count)[:, None] ** 2, pitches, between)
    for tick in range(shape[1]):
        silent = bars[:, tick - 1] == REST if tick else True
        bars[silent & (bars[:, tick] == HOLD), tick] = REST
    return bars


def padded(bars):
    return np.pad(bars, ((0, 0), (0, WIDEST - bars.shape[1])), constant_values=REST)


@pytest.mark.parametrize("metre", METRES, ids=str)
def test_every_built_in_attribute_has_its_equal_in_torch(metre):
    assert set(BUILT_IN) == BUILT_IN_NAMES
    bars = random_bars(metre, 200)
    notes = tensor_music.TensorNotes(
        torch.tensor(padded(bars)), torch.tensor([METRES.index(metre)])
    )
    above, below = (part.double().numpy() for part in notes.ratios(BUILT_IN))
    assert (above / below == measure(bars, BUILT_IN, metre)).all()


@pytest.mark.parametrize("span", [4, 25, 29, 33])
def test_tensors_get_the_shift_and_scale_that_arrays_do(span):
    bars, known = random_bars(METRES[0], 150, span=span), range(55, 85)
    shifts, fits = shifts_into_range(torch.tensor(bars).float(), known, torch)
    assert (best_scales(torch.tensor(bars), torch).numpy() == best_scales(bars)).all()
    assert np.array_equal([shifts.numpy(), fits.numpy()], shifts_into_range(bars, known))
    # Against a search of every shift that keeps the model's pitches within MIDI's, best first.
    in_order = sorted(range(84 - 127, 56), key=lambda shift: (shift % 12 != 0, abs(shift)))
    for bar, shift, fit in zip(bars, shifts, fits, strict=True):
        pitches = bar[bar >= 0].tolist()
        fitting = [each for each in in_order if all(pitch + each in known for pitch in pitches)]
        assert fitting[:1] == ([shift] if fit else [])


@cache
def exported():
    model = load_checkpoint("lsr.pt", device="cpu")
    return model, export(model, OTHER_ATTRIBUTES, steps=7)


def test_one_graph_gives_the_models_cells_in_every_metre_and_key():
    model, graph = exported()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph, options)
    width = session.get_inputs()[0].shape[1]
    cells, equal = np.random.default_rng(0).integers(0, 7, (80, 4)), []
    for metre in model.shape.metres:
        index = METRES.index(metre)
        key = Key(index - 6) if index % 3 else None
        bar = Bar.from_array(random_bars(metre, 3, span=12)[1], metre, key)
        given = {"bar": padded(bar.array[None])[:, :width], "metre": [index], "cells": cells}
        request = Request.of(bar)
        if index % 4:
            placed = with_random_context(Requests.of([request]), np.random.default_rng(index))
            request = placed.with_context(before=bar.array.max(keepdims=True)).as_list()[0]
            bar, given["bar"] = request.bar, padded(placed.ticks)[:, :width]
        given["context"] = [request.context.row() + [0] * (width - tick_count(metre))]
        inputs = {name: np.array(value, np.int32) for name, value in given.items()}
        bars, above, below, position, shift, fits = session.run(None, inputs)

        latent, bars = model.encode(request), bars[:, : tick_count(metre)].astype(np.int64)
        equal += list((bars == bars_at(model, latent, cells, 7)).all(1))
        values = measure(np.vstack([bar.array, bars]), OTHER_ATTRIBUTES, metre)
        assert above.astype(float) / below == pytest.approx(values, abs=1e-9)
        assert position == pytest.approx(latent.position * 6 / 9, abs=1e-3)
        assert (shift[0], fits[0]) == (latent.shift, 1)
    assert np.mean(equal) >= 0.999


def test_the_note_loop_is_a_loop_and_no_path_of_this_machine_is_published():
    graph = exported()[1]
    assert [node.op_type for node in onnx.load_from_string(graph).graph.node].count("Loop") == 1
    assert b"generator" not in graph
    assert b"site-packages" not in graph


def test_a_failed_export_gets_one_line(model, monkeypatch):
    def fail(*_, **__):
        raise RuntimeError("Unsupported operator.\nA page of its graph")

    monkeypatch.setattr(torch.onnx, "export", fail)
    with pytest.raises(LatentPadsError, match=r"^--live .* 'lsr' .*\(Unsupported operator\).*\.$"):
        export(model, OTHER_ATTRIBUTES, steps=7)
