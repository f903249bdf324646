"""`mmcv._ext`'s deformable convolutions, called as mmcv's wrappers call them."""

import pytest
import torch
from contract.case import Draw
from helpers import assert_close, double, output_of
from keel3d.compat._dropins.mmcv import _ext
from keel3d.images import _parts
from ops.images import reference
from ops.images.cases import WINDOW

from dropins.mmcv.convolutions import CONVOLUTIONS


@pytest.mark.parametrize("case", CONVOLUTIONS, ids=lambda case: case.name)
@pytest.mark.parametrize("is_in_slices", [False, True])
def test_each_output(device, monkeypatch, case, is_in_slices):
    if is_in_slices:
        monkeypatch.setattr(_parts, "_FEW_COLUMNS", {"cuda": 1, "cpu": 1})
    # The cases share their values, and the last has them all.
    known = CONVOLUTIONS[-1].inputs(Draw(device))
    names = ["input", "offset", "weight", *["bias", "mask"] * case.name.startswith("modulated")]
    exact = {name: double(known[name]) for name in names}
    wanted = {"output": reference.deform_conv2d(**exact, **WINDOW)}
    grads = torch.autograd.grad(wanted["output"], list(exact.values()), known["grad_output"].cpu().double())
    wanted.update({f"grad_{name}": grad for name, grad in zip(names, grads)})

    arguments = case.inputs(Draw(device))
    for name in names:
        arguments.get(name, known[name]).requires_grad_()
    case.op(**arguments)
    for name in case.outputs:
        assert_close(arguments[name], wanted[name])


@pytest.mark.parametrize("dtype", [torch.float16, torch.float32], ids=str)
@pytest.mark.large
def test_a_modulated_layer_holds_less_than_the_columns_of_one_sample(gpu, dtype):
    shapes = [(4, 128, 96, 96), (128, 128, 3, 3), (4, 18, 96, 96), (4, 9, 96, 96)]
    input, weight, offset, mask = (torch.randn(shape, device=gpu, dtype=dtype) for shape in shapes)
    grads = [torch.empty_like(tensor) for tensor in (input, weight, offset, mask)]
    out, none, sizes = torch.empty_like(input), input.new_empty(0), (3, 3, 1, 1, 1, 1, 1, 1, 1, 1, False)
    given = input, weight, none, none, offset, mask

    def step():
        _ext.modulated_deform_conv_forward(*given, out, none, *sizes)
        _ext.modulated_deform_conv_backward(*given, none, *grads[:2], none, *grads[2:], out, *sizes)

    step()  # cuBLAS takes its workspace
    before = torch.cuda.memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    step()
    assert torch.cuda.max_memory_allocated() - before < 9 * input[0].numel() * input.element_size()


PROGRAM = """
import importlib.util, mmcv._ext as ext
assert importlib.util.find_spec("mmcv._ext") and hasattr(ext, "a_function_of_a_later_release")
assert not hasattr(ext, "__wrapped__") and ext.get_compiler_version().startswith("keel3d")
try:
    ext.carafe_forward()
except NotImplementedError as error:
    print(error)
"""


def test_any_other_function_exists_and_raises_when_called(tmp_path):
    (tmp_path / "mmcv").mkdir()
    (tmp_path / "mmcv/__init__.py").touch()
    (tmp_path / "program.py").write_text(PROGRAM)
    assert "mmcv._ext.carafe_forward is not in keel3d" in output_of("-m", "keel3d", "run", tmp_path / "program.py")
