"""Each of torch's tracers and transforms gives the right values for new input, or an error that names keel3d."""

import gc
import importlib.util
import io

import numpy as np
import pytest
import torch
import torch.fx
from helpers import HAS_CUSTOM_OPS, NEEDS_CUSTOM_OPS, assert_close, random_indices
from keel3d import sparse, voxelize
from keel3d._runtime.autograd import Function, last_derivative
from torch.autograd import forward_ad

pytestmark = pytest.mark.filterwarnings("ignore")
SHAPE = [6, 7]


def refused():
    return pytest.raises(RuntimeError, match=r"(?s)keel3d cannot run .*torch\.compile work")


class OnKnownSites(torch.nn.Module):
    """Every size follows from those of the input."""

    def __init__(self, device):
        super().__init__()
        self.indices = random_indices(np.random.default_rng(0), SHAPE, 1, 20, device)
        self.down = sparse.strided_map(sparse.Sites(self.indices, SHAPE, 1), 3, 2, 1)
        self.up = self.down.reversed()

    def example(self):
        return torch.randn(20, 3).to(self.indices.device), torch.randn(4, 3, 3, 3).to(self.indices.device)

    def forward(self, features, weight):
        return sparse.max_pool(sparse.conv(features, weight, self.down), self.up)


class BuildsItsMap(OnKnownSites):
    def forward(self, features, weight):
        return sparse.conv(features, weight, sparse.submanifold_map(sparse.Sites(self.indices, SHAPE, 1), 3))


class Densifies(OnKnownSites):
    def forward(self, features, weight):
        return sparse.to_dense(features, self.down.input)


class Voxelizes(OnKnownSites):
    def forward(self, features, weight):
        return voxelize(features, [1, 1, 1], [-2, -2, -2, 2, 2, 2], max_points=2).points


DATA_DEPENDENT = [BuildsItsMap, Densifies, Voxelizes]
EVERY_MODEL = pytest.mark.parametrize("kind", [OnKnownSites, *DATA_DEPENDENT])


def by_make_fx(**options):
    def trace(model, inputs):
        from torch.fx.experimental.proxy_tensor import make_fx

        return make_fx(lambda features, weight: model(features, weight), **options)(*inputs)

    return trace


GRAPH_MAKERS = {
    "make_fx": by_make_fx(),
    "make_fx fake": by_make_fx(tracing_mode="fake"),
    "make_fx symbolic": by_make_fx(tracing_mode="symbolic"),
    "make_fx pre_dispatch": by_make_fx(pre_dispatch=True),
    "export": lambda model, inputs: torch.export.export(model, inputs, strict=False).module(),
}


@NEEDS_CUSTOM_OPS
@pytest.mark.parametrize("maker", GRAPH_MAKERS)
@pytest.mark.parametrize("gradients", [False, True])
def test_graphs_hold_ops_of_known_sizes(device, maker, gradients):
    model = OnKnownSites(device)
    with torch.set_grad_enabled(gradients):
        graph = GRAPH_MAKERS[maker](model, model.example())
    inputs = model.example()
    assert torch.equal(graph(*inputs), model(*inputs))
    with refused():
        graph(*(tensor.requires_grad_() for tensor in inputs)).sum().backward()


@NEEDS_CUSTOM_OPS
def test_a_graph_holds_the_backward_pass_that_it_saw(device):
    model = OnKnownSites(device)

    def grads(*inputs):
        inputs = [tensor.detach().requires_grad_() for tensor in inputs]
        return torch.autograd.grad(model(*inputs).square().sum(), inputs)

    graph = by_make_fx()(grads, model.example())
    inputs = model.example()
    assert all(map(torch.equal, graph(*inputs), grads(*inputs)))


@NEEDS_CUSTOM_OPS
@pytest.mark.parametrize("maker", GRAPH_MAKERS)
@pytest.mark.parametrize("kind", DATA_DEPENDENT)
def test_graphs_refuse_sizes_that_depend_on_the_data(maker, kind):
    model = kind("cpu")
    with refused():
        GRAPH_MAKERS[maker](model, model.example())


@NEEDS_CUSTOM_OPS
def test_a_graph_without_its_map_says_so():
    model = OnKnownSites("cpu")
    inputs = model.example()
    graph = by_make_fx()(model, inputs)
    wanted = model(*inputs)
    del model
    gc.collect()
    assert torch.equal(graph(*inputs), wanted)
    graph._tensor_constant0 = graph._tensor_constant0 + 1000
    with pytest.raises(RuntimeError, match="keel3d cannot find the KernelMap"):
        graph(*inputs)


@NEEDS_CUSTOM_OPS
def test_fake_tensors():
    from torch._subclasses.fake_tensor import FakeTensorMode

    model = OnKnownSites("cpu")
    with FakeTensorMode():
        inputs = torch.empty(20, 3), torch.empty(4, 3, 3, 3)
        assert model(*inputs).shape == (20, 4)
        with refused():
            Voxelizes.forward(model, *inputs)


REFUSED = {"fx": lambda model, inputs: torch.fx.symbolic_trace(model)}
if hasattr(torch.jit, "trace"):
    REFUSED["jit.trace"] = torch.jit.trace
if importlib.util.find_spec("onnx"):
    REFUSED["onnx"] = lambda model, inputs: torch.onnx.export(model, inputs, io.BytesIO(), dynamo=False)
if hasattr(torch, "func"):
    REFUSED["vmap"] = lambda model, inputs: torch.func.vmap(model)(*(tensor[None] for tensor in inputs))
    REFUSED["grad"] = lambda model, inputs: torch.func.grad(lambda *inputs: model(*inputs).sum())(*inputs)
    REFUSED["jacrev"] = lambda model, inputs: torch.func.jacrev(model)(*inputs)
    REFUSED["jvp"] = lambda model, inputs: torch.func.jvp(model, inputs, inputs)
    REFUSED["functionalize"] = lambda model, inputs: torch.func.functionalize(model)(*inputs)


@EVERY_MODEL
@pytest.mark.parametrize("tracer", REFUSED)
@pytest.mark.parametrize("gradients", [False, True])
def test_other_tracers_are_refused(kind, tracer, gradients):
    model = kind("cpu")
    with refused(), torch.set_grad_enabled(gradients):
        REFUSED[tracer](model, model.example())


@pytest.mark.skipif(not importlib.util.find_spec("onnxscript"), reason="needs onnxscript")
def test_the_newer_onnx_exporter_is_refused():
    model = OnKnownSites("cpu").eval()
    with refused():
        torch.onnx.export(model, model.example(), dynamo=True)


@pytest.mark.parametrize("kind", [OnKnownSites, BuildsItsMap, Voxelizes])
@pytest.mark.parametrize("gradients", [False, True])
def test_no_tangent_is_dropped(kind, gradients):
    model = kind("cpu")
    inputs = model.example()
    with forward_ad.dual_level(), torch.set_grad_enabled(gradients):
        assert model(*inputs).any()
        with refused():
            model(forward_ad.make_dual(inputs[0], torch.ones_like(inputs[0])), inputs[1])


@NEEDS_CUSTOM_OPS
def test_no_tangent_is_dropped_in_a_graph():
    model = OnKnownSites("cpu")
    inputs = model.example()
    with refused():
        torch.func.jvp(by_make_fx()(model, inputs), inputs, inputs)
    with refused():
        torch.compile(lambda *inputs: torch.func.jvp(model, inputs, inputs), backend="aot_eager")(*inputs)


@NEEDS_CUSTOM_OPS
def test_batched_gradients_are_refused():
    model = OnKnownSites("cpu")
    with refused():
        torch.autograd.functional.jacobian(model, model.example(), vectorize=True)


def test_no_tangent_of_a_gradient_is_dropped():
    model = OnKnownSites("cpu")
    out = model(*(tensor.requires_grad_() for tensor in model.example()))
    with forward_ad.dual_level(), refused():
        out.backward(forward_ad.make_dual(torch.ones_like(out), torch.ones_like(out)))


@NEEDS_CUSTOM_OPS
@pytest.mark.parametrize("kind", [OnKnownSites, BuildsItsMap, Densifies])
@pytest.mark.parametrize("mode", ["count", "save all", "save none"])
def test_modes_that_only_look_change_nothing(device, kind, mode):
    from torch.utils import checkpoint
    from torch.utils.flop_counter import FlopCounterMode

    if mode != "count" and not hasattr(checkpoint, "create_selective_checkpoint_contexts"):
        pytest.skip("needs torch 2.5")

    model = kind(device)
    features, weight = model.example()
    wanted = torch.autograd.grad(model(features.requires_grad_(), weight).square().sum(), features)
    if mode == "count":
        with FlopCounterMode(display=False):
            got = torch.autograd.grad(model(features.clone(), weight).square().sum(), features)
    else:
        importlib.import_module("keel3d._runtime.library")
        saved = [torch.ops.aten.empty.memory_format, torch.ops.keel3d.sparse_conv.default] if mode == "save all" else []
        contexts = checkpoint.create_selective_checkpoint_contexts(saved)
        out = checkpoint.checkpoint(model, features, weight, use_reentrant=False, context_fn=lambda: contexts)
        got = torch.autograd.grad(out.square().sum(), features)
    assert torch.equal(got[0], wanted[0])


@pytest.mark.skipif(not hasattr(torch, "compiler"), reason="needs torch 2.1")
@pytest.mark.parametrize("kind", [OnKnownSites, BuildsItsMap])
def test_compiled(device, kind):
    model = kind(device)
    compiled = torch.compile(model, backend="aot_eager", fullgraph=kind is OnKnownSites and HAS_CUSTOM_OPS)
    for _ in range(2):
        inputs = [tensor.requires_grad_() for tensor in model.example()]
        wanted = torch.autograd.grad(model(*inputs).square().sum(), inputs)
        for ours, theirs in zip(torch.autograd.grad(compiled(*inputs).square().sum(), inputs), wanted):
            assert_close(ours, theirs)


class Product(Function):
    @staticmethod
    def forward(ctx, a, b):
        ctx.save_for_backward(a, b)
        return a * b

    @staticmethod
    def backward(ctx, grad):
        a, b = ctx.saved_tensors
        return last_derivative("no second derivative", lambda: (grad * b, None), grad, a, b)


def test_a_missing_second_derivative_raises_even_for_a_constant_gradient():
    a = torch.tensor(2.0, requires_grad=True)
    b = torch.tensor(3.0, requires_grad=True)
    assert torch.autograd.grad(Product.apply(a, b), a)[0] == 3
    (slope,) = torch.autograd.grad(Product.apply(a, b), a, create_graph=True)
    assert slope == 3
    with pytest.raises(RuntimeError, match="no second derivative"):
        torch.autograd.grad(slope + b, b)
