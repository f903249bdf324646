"""Inputs, oracles that share no code with keel3d, and the running of child processes."""

import contextlib
import functools
import itertools
import os
import socket
import subprocess
import sys
from pathlib import Path
from unittest import mock

import keel3d.compat
import numpy as np
import pytest
import torch
from torch.nn import functional

# Half types round only the result, since the oracle gets the same rounded operands.
TOLERANCE = {torch.float32: 2e-6, torch.float16: 6e-4, torch.bfloat16: 5e-3}
HAS_CUSTOM_OPS = hasattr(getattr(torch, "library", None), "register_fake")
NEEDS_CUSTOM_OPS = pytest.mark.skipif(not HAS_CUSTOM_OPS, reason="needs torch 2.4")


def assert_close(got, wanted, tolerance=None, *, zeros=False):
    tolerance = tolerance or TOLERANCE[got.dtype]
    got, wanted = got.detach().cpu().double(), torch.as_tensor(wanted).detach().cpu().double()
    assert got.shape == wanted.shape
    assert zeros or not wanted.numel() or wanted.any(), "zeros prove little; pass zeros=True if they are meant"
    assert (got - wanted).norm() <= tolerance * wanted.norm()
    # One wrong element among many would hide in the norm.
    assert not got.numel() or (got - wanted).abs().max() <= 8 * tolerance * wanted.abs().max()


def random_indices(rng, shape, batch_size, count, device="cpu"):
    """Distinct cells in no order."""
    cells = batch_size * int(np.prod(shape))
    chosen = rng.choice(cells, min(count, cells), replace=False)
    return torch.tensor(np.stack(np.unravel_index(chosen, (batch_size, *shape)), 1), dtype=torch.int32, device=device)


def double(tensor):
    """A leaf for the oracle."""
    return tensor.detach().cpu().double().requires_grad_()


def scatter(features, indices, shape, batch_size):
    """[batch, channels, *shape]."""
    dense = features.new_zeros(batch_size, *shape, features.shape[1])
    return dense.index_put(tuple(indices.cpu().long().T), features).movedim(-1, 1)


def gather(dense, indices):
    return dense.movedim(1, -1)[tuple(indices.cpu().long().T)]


def dense_conv(dense, weight, transposed=False, **window):
    """Takes [out, *kernel, in] weights."""
    axes = dense.ndim - 2
    if transposed:
        return getattr(functional, f"conv_transpose{axes}d")(dense, weight.movedim(-1, 0), **window)
    return getattr(functional, f"conv{axes}d")(dense, weight.movedim(-1, 1), **window)


def looked_up_conv(features, weight, indices, out_indices, stride, padding):
    """A convolution by binary search of the coordinates, for grids too large to make dense."""

    def keys(rows):
        rows = rows.long() + 16
        return sum(rows[:, axis] * 2 ** (60 // rows.shape[1] * axis) for axis in range(rows.shape[1]))

    known, row_of = keys(indices).sort()
    out = features.new_zeros(len(out_indices), len(weight))
    for tap in itertools.product(*map(range, weight.shape[1:-1])):
        wanted = out_indices.clone()
        wanted[:, 1:] = wanted[:, 1:] * stride - padding + wanted.new_tensor(tap)
        place = torch.searchsorted(known, keys(wanted)).clamp(max=len(known) - 1)
        rows = (known[place] == keys(wanted)).nonzero()[:, 0]
        out = out.index_add(0, rows, features[row_of[place[rows]]] @ weight[(slice(None), *tap)].T)
    return out


def assert_same_with_gradients(got, wanted, leaves, oracle_leaves, tolerance=None):
    assert_close(got, wanted, tolerance)
    # A bias's gradient sums these: a mean of zero would leave only rounding, and a large one overflow float16.
    grad = (torch.randn(got.shape) + 0.25).to(got)
    grads = torch.autograd.grad(got, leaves, grad)
    is_empty = not all(tensor.numel() for tensor in (got, *leaves))
    for ours, theirs in zip(grads, torch.autograd.grad(wanted, oracle_leaves, grad.to(wanted))):
        assert_close(ours, theirs, tolerance, zeros=is_empty)


@contextlib.contextmanager
def deterministic():
    torch.use_deterministic_algorithms(True)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(False)


def load_whole(file):
    return torch.load(file, **({"weights_only": False} if hasattr(torch.serialization, "add_safe_globals") else {}))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def two_processes():
    """torchrun's flags. An older torch's `--standalone` takes a fixed port, which other test runs would share."""
    return "--nproc_per_node=2", f"--master_port={free_port()}"


_FIRST_ENVIRONMENT = dict(os.environ)


@functools.lru_cache(maxsize=None)
def _hook():
    """The finders and variables that `install` adds. It cannot be undone, so they are taken out again by hand."""
    finders = list(sys.meta_path)
    with mock.patch.dict(os.environ):
        before = dict(os.environ)
        keel3d.compat.install()
        variables = dict(os.environ.items() - before.items())
    added = [finder for finder in sys.meta_path if finder not in finders]
    sys.meta_path[:] = finders
    return added, variables


@contextlib.contextmanager
def serving_dropins():
    """Turns the hook on, here and in child processes. What was imported meanwhile stays."""
    finders, variables = _hook()
    absent = [finder for finder in finders if finder not in sys.meta_path]
    sys.meta_path[:0] = absent
    try:
        with mock.patch.dict(os.environ, variables):
            yield
    finally:
        sys.meta_path[:] = [finder for finder in sys.meta_path if finder not in absent]


def plain_environment(**variables):
    """The environment without the drop-ins that a test turned on."""
    environment = {name: value for name, value in os.environ.items() if name not in ("_KEEL3D_DROP_INS", "PYTHONPATH")}
    path = [str(entry) for entry in [variables.pop("PYTHONPATH", ""), _FIRST_ENVIRONMENT.get("PYTHONPATH")] if entry]
    return {
        **environment,
        **({"PYTHONPATH": os.pathsep.join(path)} if path else {}),
        **{k: str(v) for k, v in variables.items()},
    }


def variables_for(device):
    """For a program that takes a GPU if it sees one."""
    return {"CUDA_VISIBLE_DEVICES": ""} if device == "cpu" else {}


def python(*arguments, cwd=None, input=None, **variables):
    command = [sys.executable, *map(str, arguments)]
    environment = plain_environment(**variables)
    return subprocess.run(command, cwd=cwd, env=environment, input=input, capture_output=True, text=True, timeout=180)


def output_of(*arguments, **options):
    done = python(*arguments, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def build_driver(folder, name="libcuda.so.1", **changes):
    """A stand-in for the driver's library. A code may be any C expression, such as `sleep(60)`."""
    healthy = dict(VERSION=12040, VERSION_CODE=0, INIT_CODE=0, MODULE_CODE=0, LAUNCH_CODE=0, GPUS=1, ARCH=86)
    defines = [f"-D{key}={value}" for key, value in {**healthy, **changes}.items()]
    source = Path(__file__).with_name("stand_in_driver.c")
    subprocess.run(["cc", "-shared", "-fPIC", *defines, source, "-o", folder / name], check=True)
