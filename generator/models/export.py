"""A model as one ONNX graph, which a live site runs in the browser.

Bars are (B, T), padded with rests, and `metre` (1,) indexes `METRES`.

This uses torch's tracing exporter. It is deprecated, but works up to torch 2.16 at least, and a
torch without it would lose only `--live`. With torch 2.13, the exporter that replaces it took 56 s
over the steered network where this takes 2, and it failed on MeasureVAE's GRU.
"""

import warnings
from collections.abc import Callable, Sequence
from copy import deepcopy
from io import BytesIO
from typing import Any, ClassVar

import numpy as np
import onnx
import torch
from onnx import GraphProto, NodeProto, TensorProto, helper, numpy_helper
from torch import Tensor, nn

from generator.analysis.grid import CONTROLS, Axes
from generator.errors import LatentPadsError
from generator.models.layers import MARKS
from generator.models.model import Model
from generator.models.torch_network import TorchNetwork
from generator.models.tune_network import TuneNetwork
from generator.music.attributes import ATTRIBUTES, BUILT_IN_NAMES, Notes
from generator.music.bar import METRES, REST, shifts_into_range, tick_count
from generator.music.context import ABSENT, Context, Contexts
from generator.music.metre import Metre
from generator.music.similarity import best_scales
from generator.takes.tokens import RELATIONS, Tokens
from generator.words import cause

OWN_LEVEL = -1

_OPSET = 17


def check_exportable(models: Sequence[Model]) -> None:
    """Raise unless every model is a checkpoint's, and the first one's attributes are built in."""
    for model in models:
        _torch_network(model)
    for name in models[0].space.controls:
        if name not in BUILT_IN_NAMES:
            raise LatentPadsError(
                f"--live cannot export the attribute '{name}', as a browser cannot run Python. "
                "Use built-in attributes, or build without --live."
            )


def export(model: Model, attributes: Sequence[str], steps: int) -> bytes:
    """The bytes of the ONNX graph that `GridModule` describes."""
    network = deepcopy(_torch_network(model)).cpu()
    try:
        return _traced(GridModule(model, network, attributes, steps).eval())
    except Exception as error:  # torch and onnx raise many kinds
        raise LatentPadsError(
            f"--live could not export the model '{model.name}' with torch {torch.__version__} "
            f"({cause(error)}). Install Latent Pads again, or build without --live."
        ) from error


def export_tune_model(network: TuneNetwork) -> bytes:
    """The bytes of the ONNX graph of `TuneNetwork.read_on`."""
    return _traced(TuneModule(network).eval())


class TuneModule(nn.Module):
    INPUTS = ("tokens", "relations", "memory")
    OUTPUTS = ("lengths", "pitches", "new_memory")
    VARYING: ClassVar = {"tokens": [1], "relations": [0, 1], "memory": [0, 1]}
    VARYING |= {name: [0] for name in OUTPUTS}

    def __init__(self, network: TuneNetwork) -> None:
        super().__init__()
        self.network = network

    def example(self) -> tuple[Tensor, ...]:
        """Arguments to trace it with: two old tokens and three new ones, in four bars."""
        tokens = torch.zeros(len(Tokens._fields), 5, dtype=torch.int32)
        width = (self.network.config.layers + 1) * self.network.config.width
        return tokens, torch.zeros(3, 4, RELATIONS), torch.zeros(2, width)

    def forward(self, tokens: Tensor, relations: Tensor, memory: Tensor) -> tuple[Tensor, ...]:
        return self.network.read_on(tokens, relations, memory)


class GridModule(nn.Module):
    """Encodes one bar and decodes the cells asked for. Its integers are int32, for JavaScript.

    In: `bar` (1, T), at its written pitch and padded with rests to `width`; `metre` (1,), an index
    into `METRES`; `context` (1, 5 + T), its `Context.row` padded with zeros; `cells` (B, 4), levels
    from 0, or `OWN_LEVEL` to leave a control where the bar has it.

    Out: `bars` (B, T); `numerators` and `denominators` (1 + B, 4), the attributes of the input and
    then of each of those bars; the input's `position` (4,); the `shift` (1,) that brought it within
    the model's pitches; and whether it `fits` (1,) within them.
    """

    INPUTS = ("bar", "metre", "context", "cells")
    OUTPUTS = ("bars", "numerators", "denominators", "position", "shift", "fits")
    VARYING: ClassVar = {"cells": [0], "bars": [0], "numerators": [0], "denominators": [0]}

    def __init__(
        self, model: Model, network: TorchNetwork, attributes: Sequence[str], steps: int
    ) -> None:
        super().__init__()
        self.network, self.attributes, self.steps = network, attributes, steps
        space = model.space
        self.widest = max(space.axes, key=tick_count)
        self.width = tick_count(self.widest)
        # A metre that the model does not take is never asked for, so any row will do for it.
        own = [space.metre_for(metre) or next(iter(space.axes)) for metre in METRES]
        self.own_metres = torch.tensor([METRES.index(metre) for metre in own])

        def by_metre(part: Callable[[Axes], Any]) -> Tensor:
            rows = [torch.tensor(np.array(part(space.axes[metre]), np.float32)) for metre in own]
            return nn.utils.rnn.pad_sequence(rows, batch_first=True)

        self.moves = by_metre(lambda axes: axes.directions.moves.T)  # (metres, d, 4)
        self.readouts = by_metre(lambda axes: axes.directions.readout)  # (metres, d, 4)
        self.offsets = by_metre(lambda axes: axes.directions.offset)  # (metres, 4)
        self.levels = by_metre(lambda axes: axes.latent_levels(steps).T)  # (metres, steps, 4)
        self.limits = by_metre(lambda axes: axes.latent_limits.T)  # (metres, 2, 4)

    def example(self) -> tuple[Tensor, ...]:
        """Arguments to trace it with."""
        context = Context.none(self.widest).row()
        given = [[REST] * self.width], [0], [context], [[OWN_LEVEL] * CONTROLS] * 3
        return tuple(torch.tensor(each, dtype=torch.int32) for each in given)

    def forward(
        self, bar: Tensor, metre: Tensor, context: Tensor, cells: Tensor
    ) -> tuple[Tensor, ...]:
        bar, metre, cells = (each.long() for each in (bar, metre, cells))
        known, contexts = self.network.shape.pitches, Contexts.from_rows(context.long())
        shift, fits = shifts_into_range(bar.float(), known, torch)
        shift = shift.long()
        scale = torch.where(contexts.scale == ABSENT, best_scales(bar, torch), contexts.scale)
        contexts = contexts._replace(scale=scale).transposed(shift)
        moved = torch.where(bar >= 0, (bar + shift).clamp(known[0], known[-1]), bar)
        own_metre = self.own_metres[metre]
        latent = self.network.encode_tensors(moved, own_metre, contexts)  # (1, d)

        moves, readout, offset, levels, (low, high) = (
            table.index_select(0, metre)[0]
            for table in (self.moves, self.readouts, self.offsets, self.levels, self.limits)
        )
        own = latent @ readout + offset  # (1, 4)
        wanted = torch.where(cells == OWN_LEVEL, own, levels.gather(0, cells.clamp(min=0)))
        first_row = torch.zeros_like(cells[:, 0])  # repeats the one input for every cell
        bars = self.network.decode_tensors(
            latent + (wanted - own) @ moves.T, own_metre[first_row], contexts.take(first_row)
        )
        bars = torch.where(bars >= 0, bars - shift, bars)
        bars = torch.where(torch.arange(self.width) < contexts.heard, bars, REST)

        ratios = TensorNotes(torch.cat([bar, bars]), metre).ratios(self.attributes)
        position = (own[0] - low) / (high - low) * (self.steps - 1)
        return bars.int(), *ratios, position, shift.int(), fits.int()


class TensorNotes(Notes):
    """`Notes` for torch tensors, so that the attributes' formulas can be traced into a graph."""

    library = torch

    def __init__(self, bars: Tensor, metre: Tensor) -> None:
        super().__init__(bars.float(), metre)
        struck, width = self.struck.float(), int(bars.shape[1])
        self.count = struck.sum(1)
        # Note k is scattered to column k + 1, and every other tick to column 0, which is dropped.
        columns = (struck.cumsum(1) * struck).long()
        in_turn = torch.cat([struck[:, :1], struck], 1).scatter(1, columns, self.bars)[:, 1:]
        last = (self.count[:, None] - 1).clamp(min=0)
        self.pitches = in_turn.gather(1, torch.arange(width).float().minimum(last).long())

    def by_tick(self, of_metre: Callable[[Metre], Any]) -> Tensor:
        """(1, T): `of_metre`'s value at each tick, looked up in a table of every metre."""
        table = np.zeros((len(METRES), max(map(tick_count, METRES))), np.float32)
        for row, metre in zip(table, METRES, strict=True):
            row[: tick_count(metre)] = of_metre(metre)
        return torch.tensor(table[:, : int(self.bars.shape[1])])[self.metre]

    def ratios(self, names: Sequence[str]) -> tuple[Tensor, Tensor]:
        """The numerators and the denominators of built-in attributes, (B, len(names)) each."""
        ratios = [ratio(self) for name in names if (ratio := ATTRIBUTES[name].ratio)]
        zeros = torch.zeros_like(self.count)  # a constant denominator needs a row for each bar
        above, below = ([part + zeros for part in side] for side in zip(*ratios, strict=True))
        return torch.stack(above, 1), torch.stack(below, 1)


def _torch_network(model: Model) -> TorchNetwork:
    """The model's network, which must be one of ours."""
    if not isinstance(model.network, TorchNetwork):
        raise LatentPadsError(
            f"--live cannot export the model '{model.name}', as a browser cannot run its Python "
            "encode and decode. Use a checkpoint, or build without --live."
        )
    return model.network


def _traced(module: GridModule | TuneModule) -> bytes:
    file = BytesIO()
    # The tracer warns that it is deprecated, and of every size that it fixes.
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            module,
            module.example(),
            file,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=_OPSET,
            input_names=module.INPUTS,
            output_names=module.OUTPUTS,
            dynamic_axes=module.VARYING,
        )
    exported = onnx.load_from_string(file.getvalue())
    exported.opset_import.sort(key=lambda each: each.domain)
    del exported.opset_import[1:], exported.graph.value_info[:]
    _marks_to_loops(exported.graph)
    _store_weights_as_half(exported.graph)
    return exported.SerializeToString()


def _marks_to_loops(graph: GraphProto) -> None:
    """Turn each step that `repeat` marked into a Loop. The part of the step that does not depend on
    its state stays outside, and runs once."""
    nodes: list[NodeProto] = []
    body: list[NodeProto] = []
    varying: set[str] = set()
    for node in graph.node:
        if node.domain == MARKS and node.op_type == "Start":
            start, body, varying = node, [], set(node.output)
        elif node.domain == MARKS:
            nodes.append(_loop(start, body, node))
        elif varying.intersection(node.input):
            body.append(node)
            varying.update(node.output)
        else:
            nodes.append(node)
    _set_nodes(graph, nodes)


def _loop(start: NodeProto, body: list[NodeProto], end: NodeProto) -> NodeProto:
    """An ONNX Loop node that runs `body` on the state between the marks `start` and `end`."""
    (count, *first_state), (index, *state) = start.input, start.output
    going = f"{index}/going"
    copies = [
        helper.make_node("Identity", [name], [f"{index}/next/{k}"])
        for k, name in enumerate([going, *end.input])
    ]
    inputs = [
        helper.make_tensor_value_info(index, TensorProto.INT64, []),
        helper.make_tensor_value_info(going, TensorProto.BOOL, []),
        *map(helper.make_empty_tensor_value_info, state),
    ]
    outputs = [helper.make_empty_tensor_value_info(copy.output[0]) for copy in copies]
    step = helper.make_graph([*body, *copies], "step", inputs, outputs)
    return helper.make_node("Loop", [count, "", *first_state], end.output, body=step)


def _store_weights_as_half(graph: GraphProto) -> None:
    """Store as float16 each weight that loses nothing by it. The runtime widens it on loading."""
    casts = []
    for weight in graph.initializer:
        values = numpy_helper.to_array(weight)
        if values.dtype == np.float32 and np.abs(values).max() <= np.finfo(np.float16).max:
            half, name = values.astype(np.float16), weight.name
            if np.array_equal(half, values):
                weight.CopyFrom(numpy_helper.from_array(half, f"{name}/half"))
                casts.append(helper.make_node("Cast", [weight.name], [name], to=TensorProto.FLOAT))
    _set_nodes(graph, [*casts, *graph.node])


def _set_nodes(graph: GraphProto, nodes: list[NodeProto]) -> None:
    copies = deepcopy(nodes)
    del graph.node[:]
    graph.node.extend(copies)
