"""torch.compile takes an op of fixed shape in one graph, and runs any other between two."""

from functools import partial

import pytest
import torch
from helpers import NEEDS_CUSTOM_OPS
from keel3d import points

from contract.catalogue import DROP_INS, IN_TRAINING, each, each_family
from contract.isolation import assert_all_pass
from contract.job import Job, assert_same, loss_of

pytestmark = [pytest.mark.large, NEEDS_CUSTOM_OPS]
FIXED_SHAPE = [case for case in IN_TRAINING if case.fixed_shape]
OTHER_DROP_INS = [cases[0] for cases in DROP_INS.values() if cases[0] not in IN_TRAINING]


@pytest.fixture(autouse=True)
def new_compiler():
    torch.compiler.reset()


def assert_compiles_whole(cases, device, backend):
    jobs = [Job(case, device).learning() for case in cases]
    functions = [job.as_function() for job in jobs]

    @torch.compile(fullgraph=True, backend=backend)
    def compiled(inputs):
        return [function(*tensors) for function, tensors in zip(functions, inputs)]

    def compare(job, got):
        assert_same(got, job.step(), 2 * job.case.tolerance)

    for seed in (0, 1):
        jobs = [job.changed(Job(job.case, device, seed).tensors).learning() for job in jobs]
        outputs = compiled([list(job.tensors.values()) for job in jobs])
        leaves = [leaf for job in jobs for leaf in job.leaves]
        grads = iter(torch.autograd.grad(sum(map(loss_of, outputs)), leaves) if leaves else [])
        steps = [[*got, *(next(grads) for _ in job.leaves)] for job, got in zip(jobs, outputs)]
        assert_all_pass({job.case.name: partial(compare, job, got) for job, got in zip(jobs, steps)}, apart=False)


@each_family(FIXED_SHAPE)
def test_compiled_whole(device, cases):
    assert_compiles_whole(cases, device, "inductor" if device == "cuda" else "aot_eager")


def test_compiled_to_cpu_code():
    """Each kernel takes the C++ compiler seconds, so this has only a few cases."""
    names = ["iou_bev", "Field-grid", "ball_query", "roi_aware_pool-max", "Plan-lift_splat", "conv", "max_pool"]
    by_name = {case.name: case for case in FIXED_SHAPE}
    assert_compiles_whole([by_name[name] for name in names], "cpu", "inductor")


def assert_compiles_in_pieces(case, device):
    plain = Job(case, device)
    compiled = plain.changed({})
    compiled.function = torch.compile(plain.function, backend="aot_eager")
    for seed in (0, 1):
        inputs = Job(case, device, seed).tensors
        assert_same(compiled.changed(inputs).learning().step(), plain.changed(inputs).learning().step(), case.tolerance)


@each_family(case for case in IN_TRAINING + OTHER_DROP_INS if not case.fixed_shape)
@pytest.mark.filterwarnings("ignore:.*keel3d._core", "ignore:.*not a leaf Tensor")
def test_compiled_in_pieces(device, cases):
    assert_all_pass({case.name: partial(assert_compiles_in_pieces, case, device) for case in cases}, apart=False)


def calls_of_our_ops(job):
    """The first call of each, in a forward and a backward pass."""
    from torch.utils._python_dispatch import TorchDispatchMode
    from torch.utils._pytree import tree_map_only

    calls = {}

    class Recorder(TorchDispatchMode):
        def __torch_dispatch__(self, op, types, arguments=(), options=None):
            if op.namespace == "keel3d" and op not in calls:
                calls[op] = tree_map_only(torch.Tensor, torch.Tensor.detach, arguments)
            return op(*arguments, **(options or {}))

    with Recorder():
        outputs = job.step()
    return calls, outputs


@each(FIXED_SHAPE)
def test_schemas_and_fakes(device, case):
    job = Job(case, device).learning()
    calls, outputs = calls_of_our_ops(job)
    assert_same(outputs, job.step(), case.tolerance)
    for op, arguments in calls.items():
        torch.library.opcheck(op, arguments, test_utils=("test_schema", "test_faketensor"))


@pytest.mark.parametrize("row", [-2, 4])
def test_compiled_grouping_refuses_rows_that_are_not_there(device, row):
    group = torch.compile(points.group, fullgraph=True, backend="aot_eager")
    features = torch.arange(1.0, 5.0, device=device)[:, None]
    assert group(features, torch.tensor([3, -1], device=device)).tolist() == [[4], [0]]
    with pytest.raises(ValueError, match=f"rows: expected values from -1 to 3, got {row}"):
        group(features, torch.tensor([3, row], device=device))
