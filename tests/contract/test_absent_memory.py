"""A tensor may have a shape and no memory behind it. That is an exception, or the right answer, and never a crash."""

from functools import partial

import pytest
import torch

from contract.catalogue import EVERYTHING, each_family
from contract.isolation import assert_all_pass
from contract.job import Job, assert_same

HAS_SUBCLASSES = hasattr(torch, "func")


def shrunk(tensor, share):
    """As FSDP frees a parameter."""
    storage = tensor.untyped_storage() if hasattr(tensor, "untyped_storage") else tensor.storage()
    storage.resize_(int(storage.size() * share))
    return tensor


KINDS = {
    "meta": lambda tensor: torch.empty(tensor.shape, dtype=tensor.dtype, device="meta"),
    "freed": lambda tensor: shrunk(tensor.clone(), 0),
    "shrunken": lambda tensor: shrunk(tensor.clone(), 0.5),
}

if HAS_SUBCLASSES:
    from torch._subclasses.fake_tensor import FakeTensor, FakeTensorMode
    from torch.utils._pytree import tree_map_only

    class Wrapper(torch.Tensor):
        """Its values are in another tensor, as a DTensor's are."""

        __torch_function__ = torch._C._disabled_torch_function_impl

        def __new__(cls, inner):
            made = cls._make_wrapper_subclass(cls, inner.shape, inner.stride(), dtype=inner.dtype, device=inner.device)
            made.held = inner
            return made

        @classmethod
        def __torch_dispatch__(cls, op, types, arguments=(), options=None):
            arguments, options = tree_map_only(cls, lambda wrapper: wrapper.held, (arguments, options or {}))
            return tree_map_only(torch.Tensor, cls, op(*arguments, **options))

    FAKE_MODE = FakeTensorMode(allow_non_fake_inputs=True)
    KINDS.update(fake=FAKE_MODE.from_tensor, wrapped=lambda tensor: Wrapper(tensor.clone()))


@pytest.fixture(scope="module", autouse=True)
def imports_done():
    """torch imports much at the first op on such a tensor, and each child would do so again."""
    for kind in ["meta", "fake"] * HAS_SUBCLASSES:
        tensor = KINDS[kind](torch.ones(2, 2))
        torch.cat([tensor + 1, tensor @ tensor]).index_select(0, tensor[0].long())


def has_no_values(tensor):
    return tensor.device.type == "meta" or (HAS_SUBCLASSES and isinstance(tensor, FakeTensor))


def assert_refused_or_right(run, usual, tolerance):
    try:
        outputs = run()
    # RuntimeError is torch's own refusal, where one of its ops meets the tensor first.
    except (TypeError, ValueError, RuntimeError):
        return
    for out, wanted in zip(outputs, usual):
        if has_no_values(out):
            assert out.shape == wanted.shape
        else:
            assert_same([vars(out).get("held", out)], [wanted], tolerance)


def with_arguments(job, names, kind):
    changes = {name: KINDS[kind](job.arguments[name]) for name in names}
    # An input may be handed on unread.
    valid = {id(changes[name]): job.arguments[name] for name in names if name not in job.case.outputs}
    return [valid.get(id(out), out) for out in job.changed(changes).run()]


def with_a_parameter_freed(case, device, place):
    job = Job(case, device)
    shrunk(job.parameters[place].data, 0)
    return job.run()


def checks_of(case, device):
    job = Job(case, device)
    names = [name for name, value in job.arguments.items() if isinstance(value, torch.Tensor)]
    runs = {}
    for chosen in [*([name] for name in names), *[names] * (len(names) > 1)]:
        runs.update({f"{', '.join(chosen)}: {kind}": partial(with_arguments, job, chosen, kind) for kind in KINDS})
    for place in range(len(job.parameters)):
        runs[f"parameter {place}: freed"] = partial(with_a_parameter_freed, case, device, place)
    usual = job.changed({}).run()
    return {
        f"{case.name}: {label}": partial(assert_refused_or_right, run, usual, case.tolerance)
        for label, run in runs.items()
    }


@each_family(case for case in EVERYTHING if case.tensors)
@pytest.mark.filterwarnings("ignore")
def test_memory_that_is_not_there(device, cases):
    checks = {label: check for case in cases for label, check in checks_of(case, device).items()}
    if device != "cpu":
        # A stray read would end the GPU's context, and every later test. The same code guards both devices.
        checks = {label: check for label, check in checks.items() if not label.endswith(("freed", "shrunken"))}
    assert_all_pass(checks, apart=device == "cpu")
