"""A traced graph is right on new inputs, or tracing raises a RuntimeError that names keel3d."""

import importlib.util
import io

import pytest
import torch
from helpers import HAS_CUSTOM_OPS

from contract.catalogue import EVERYTHING, IN_TRAINING, each, each_family
from contract.job import Job, assert_same

pytestmark = pytest.mark.filterwarnings("ignore")


class Model(torch.nn.Module):
    def __init__(self, job):
        super().__init__()
        self.function = job.as_function()
        self.layer = job.function

    def forward(self, *tensors):
        return tuple(self.function(*tensors))


def jit_trace(model, tensors):
    return torch.jit.trace(model, tensors, check_trace=False)


def make_fx(model, tensors, **options):
    from torch.fx.experimental import proxy_tensor

    return proxy_tensor.make_fx(lambda *tensors: model(*tensors), **options)(*tensors)


def export(model, tensors):
    return torch.export.export(model, tensors, strict=False).module()


def vmap(model, tensors):
    def on_both(*others):
        return [out[1] for out in torch.func.vmap(model)(*map(torch.stack, zip(tensors, others)))]

    return on_both


def onnx(model, tensors):
    from onnx import load_from_string
    from onnx.reference import ReferenceEvaluator

    file = io.BytesIO()
    names = [f"input_{place}" for place in range(len(tensors))]
    torch.onnx.export(model.eval(), tensors, file, input_names=names, verbose=False)
    graph = ReferenceEvaluator(load_from_string(file.getvalue()))
    return lambda *others: [*map(torch.tensor, graph.run(None, {n: x.cpu().numpy() for n, x in zip(names, others)}))]


def tracer(function, is_there):
    return pytest.param(function, marks=pytest.mark.skipif(not is_there, reason="not in this torch"))


def is_our_refusal(error):
    """Some tracers wrap what they catch."""
    if error is None:
        return False
    return (isinstance(error, RuntimeError) and "keel3d" in without_paths(error)) or is_our_refusal(error.__cause__)


def without_paths(error):
    """Their messages may quote a stack, and so our files."""
    return " ".join(word for word in str(error).split() if "/" not in word and "\\" not in word)


def is_traced_rightly(trace, case, device):
    """False if it was refused."""
    job = Job(case, device)
    old, new = tuple(job.tensors.values()), tuple(Job(case, device, seed=1).tensors.values())
    wanted = job.as_function()(*new)
    with pytest.raises(AssertionError):
        assert_same(job.as_function()(*old), wanted, case.tolerance)
    try:
        got = trace(Model(job), old)(*new)
    except Exception as error:
        if not is_our_refusal(error):
            raise
        return False
    assert_same(list(got), wanted, case.tolerance)
    return True


def can_be_traced(case):
    return case.tensors and bool(Job(case, "cpu").tensors)


@each(EVERYTHING, can_be_traced)
@pytest.mark.parametrize(
    "trace", [tracer(jit_trace, hasattr(torch.jit, "trace")), tracer(vmap, hasattr(torch, "func"))]
)
@pytest.mark.parametrize("has_grad", [True, False], ids=["grad", "no_grad"])
def test_tracers_that_take_no_custom_op(device, case, trace, has_grad):
    with torch.set_grad_enabled(has_grad):
        is_traced_rightly(trace, case, device)


@each(EVERYTHING, can_be_traced)
@pytest.mark.parametrize("trace", [tracer(make_fx, hasattr(torch, "func")), tracer(export, HAS_CUSTOM_OPS)])
def test_tracers_that_take_every_op_of_fixed_shape(device, case, trace):
    with torch.no_grad():
        assert is_traced_rightly(trace, case, device) or not (case.fixed_shape and HAS_CUSTOM_OPS)


@pytest.mark.skipif(not hasattr(torch, "func"), reason="needs torch 2.0")
@each(IN_TRAINING, lambda case: case.gradients)
def test_make_fx_through_the_backward_pass(device, case):
    job = Job(case, device)

    def step(*tensors):
        return job.changed(dict(zip(job.tensors, tensors))).learning().step()

    new = list(Job(case, device, seed=1).tensors.values())
    try:
        got = make_fx(step, tuple(job.tensors.values()))(*new)
    except RuntimeError as error:
        if not is_our_refusal(error):
            raise
    else:
        assert_same(got, step(*new), case.tolerance)


@pytest.mark.large
@pytest.mark.skipif(not importlib.util.find_spec("onnx"), reason="needs onnx")
@each_family(filter(can_be_traced, EVERYTHING))
def test_onnx_export(device, cases):
    """It takes a second to start. Under it is jit.trace or torch.export, which get every case."""
    is_traced_rightly(onnx, cases[0], device)
