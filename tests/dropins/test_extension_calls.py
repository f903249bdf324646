"""Recorded calls into OpenPCDet's and BEVDepth's compiled modules: as they were, and with one argument spoilt."""

import importlib
import inspect

import numpy as np
import pytest
import torch
from helpers import NEEDS_CUSTOM_OPS

from dropins.recorded_calls import CALLS, RECORDED


def is_traceable(record):
    name = f"{record['module'].rpartition('.')[2]}.{record['function']}"
    parts = ("_bev_", ".farthest_point_", "batch_cuda.ball_query", "voxel_query", "boxes_gpu", "roipoint")
    return any(part in name for part in parts)


class Call:
    def __init__(self, row, record, device):
        self.row = row
        self.record = record
        self.function = getattr(importlib.import_module(record["module"].rpartition(".")[2]), record["function"])
        self.names = list(inspect.signature(self.function).parameters)
        self.arguments = [
            torch.tensor(RECORDED[f"{row}/in{place}"], device=device if value["tensor"] == "cuda" else "cpu")
            if isinstance(value, dict)
            else value
            for place, value in enumerate(record["args"])
        ]
        self.tensors = [place for place, value in enumerate(self.arguments) if torch.is_tensor(value)]
        self.outputs = record["outputs"]

    def changed(self, place, value):
        """Copies of the arguments, with one replaced."""
        arguments = [old.clone() if torch.is_tensor(old) else old for old in self.arguments]
        arguments[place] = value
        return arguments

    def assert_as_recorded(self, arguments):
        returned = self.function(*arguments)
        pairs = [(arguments[place], RECORDED[f"{self.row}/out{place}"]) for place in self.outputs]
        if "nms_" in self.record["function"]:
            assert returned == self.record["returned"]
            pairs = [(ours[:returned], theirs[:returned]) for ours, theirs in pairs]
        elif f"{self.row}/returned" in RECORDED:
            pairs.append((returned, RECORDED[f"{self.row}/returned"]))
        assert pairs
        # Upstream's areas are not exact; test_boxes.py holds ours tightly.
        tolerance = 1e-2 if "_bev_" in self.record["function"] else 1e-5
        for ours, theirs in pairs:
            np.testing.assert_allclose(ours.tolist(), theirs, rtol=1e-6, atol=tolerance)

    def assert_refused(self, place, value, names=None):
        """The error names the argument, and nothing has been written."""
        arguments = self.changed(place, value)
        with pytest.raises((TypeError, ValueError), match=f"^({'|'.join(names or [self.names[place]])}): expected "):
            self.function(*arguments)
        for other in set(self.outputs) - {place}:
            np.testing.assert_array_equal(arguments[other].cpu(), self.arguments[other].cpu())


@pytest.fixture(params=list(enumerate(CALLS)), ids=lambda call: f"{call[0]}-{call[1]['function']}")
def call(request, device):
    return Call(*request.param, device)


def test_recordings(call):
    call.assert_as_recorded(call.arguments)


def test_outputs_that_need_gradients_are_written_all_the_same(call):
    for place in call.outputs:
        call.arguments[place].requires_grad_(call.arguments[place].is_floating_point())
    call.assert_as_recorded(call.arguments)


def test_what_is_no_argument_at_all_is_named(call):
    for place in range(len(call.arguments)):
        for value in (None, "text", 1j, [[1.5]]):
            call.assert_refused(place, value)


def test_tensors_of_the_wrong_kind_are_named(call):
    for place in call.tensors:
        tensor = call.arguments[place]
        for value in (tensor.to(torch.complex64), tensor.bool(), tensor.to_sparse(), tensor[None, None, ..., None]):
            call.assert_refused(place, value)
        # Which of two tensors is on the wrong device, or has the wrong size, is a matter of opinion.
        call.assert_refused(place, tensor.to("meta"), call.names)
        call.assert_refused(place, tensor.flatten()[0], call.names)


@pytest.mark.skipif(not hasattr(torch.Tensor, "untyped_storage"), reason="needs torch 2.0")
def test_freed_storage_is_named(call):
    for place in call.tensors:
        for tensor in (call.arguments[place].clone(), torch.stack([call.arguments[place]] * 2, -1)[..., 0]):
            tensor.untyped_storage().resize_(0)
            call.assert_refused(place, tensor)


def test_outputs_of_the_wrong_shape_type_or_device_are_named(call):
    for place in call.outputs:
        out = call.arguments[place]
        wrong_types = [out.double(), out.half(), out.short(), out.int() if out.is_floating_point() else out.float()]
        for value in (*wrong_types, out.cpu().numpy(), out.to("meta"), out[None], out.flatten()[0].expand(out.shape)):
            call.assert_refused(place, value)
        if out.is_cuda:
            call.assert_refused(place, out.cpu())
        if out.shape != out.shape[::-1]:
            call.assert_refused(place, out.reshape(out.shape[::-1]), call.names)


def test_sizes_must_be_those_of_the_tensors(call):
    for place, name in enumerate(call.names):
        if type(call.arguments[place]) is int:
            call.assert_refused(place, 1.5)
            call.assert_refused(place, -1)
            if name in ("N", "M", "C", "n", "m", "nsample", "cams"):
                call.assert_refused(place, call.arguments[place] + 1, call.names)


@pytest.mark.skipif(not hasattr(torch, "_neg_view"), reason="needs torch 1.10")
def test_negated_views_are_right_or_refused(call):
    for place in call.tensors:
        try:
            call.assert_as_recorded(call.changed(place, torch._neg_view(-call.arguments[place])))
        except (TypeError, ValueError) as error:
            assert place in call.outputs and str(error).startswith(f"{call.names[place]}: expected ")


@NEEDS_CUSTOM_OPS
def test_tracing_is_right_or_refused(call):
    from torch.fx.experimental.proxy_tensor import make_fx

    function = call.function

    def with_tensors(*tensors):
        given = dict(zip(call.tensors, tensors))
        return function(*(given.get(place, value) for place, value in enumerate(call.arguments)))

    def traced(tracer):
        graph = tracer(with_tensors)
        call.function = lambda *arguments: graph(*(arguments[place] for place in call.tensors))
        call.assert_as_recorded(call.changed(0, call.arguments[0]))

    zeros = [torch.zeros_like(call.arguments[place]) for place in call.tensors]
    if not is_traceable(call.record):
        with pytest.raises(RuntimeError, match=f"keel3d cannot run {function.__name__}"):
            make_fx(with_tensors)(*zeros)
        return
    traced(lambda function: make_fx(function)(*zeros))
    torch.compiler.reset()
    traced(lambda function: torch.compile(function, fullgraph=True, backend="eager"))
