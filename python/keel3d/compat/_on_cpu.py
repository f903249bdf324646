"""`keel3d run --cpu`: sends to the CPU what a program asks of CUDA by name."""

from __future__ import annotations

import functools
from typing import Any, Callable

import torch

_TYPES = ("BFloat16", "Bool", "Byte", "Char", "Double", "Float", "Half", "Int", "Long", "Short")
_FACTORIES = (
    *("arange", "as_tensor", "eye", "linspace", "randint", "randperm", "tensor"),
    *(name + like for name in ("empty", "full", "ones", "rand", "randn", "zeros") for like in ("", "_like")),
)
_METHODS = ("new_empty", "new_full", "new_ones", "new_tensor", "new_zeros")


def _is_cuda(device: object) -> bool:
    return str(device).split(":")[0] == "cuda" if isinstance(device, (str, torch.device)) else type(device) is int


def _with_device_mapped(function: Callable[..., Any], takes_it_first: bool = False) -> Callable[..., Any]:
    @functools.wraps(function)
    def on_cpu(*arguments: Any, **options: Any) -> Any:
        if _is_cuda(options.get("device")):
            options["device"] = "cpu"
        if takes_it_first and len(arguments) > 1 and _is_cuda(arguments[1]):
            arguments = (arguments[0], "cpu", *arguments[2:])
        return function(*arguments, **options)

    return on_cpu


def _returning(result: Callable[..., Any]) -> Callable[..., Any]:
    """A new function each time: torch.compile tells torch's functions apart by their identity."""
    return lambda *arguments, **options: result(*arguments[:1])


def _nothing(*arguments: Any) -> None:
    return None


def patch_torch() -> None:
    # TorchScript knows torch's functions by their identity, and cannot compile a wrapper.
    register = getattr(getattr(getattr(torch, "jit", None), "_builtins", None), "_register_builtin", _nothing)
    for name in _FACTORIES:
        setattr(torch, name, _with_device_mapped(getattr(torch, name)))
        register(getattr(torch, name), f"aten::{name}")
    for name in _METHODS:
        setattr(torch.Tensor, name, _with_device_mapped(getattr(torch.Tensor, name)))
    replacements = [
        *((owner, "to", _with_device_mapped(owner.to, True)) for owner in (torch.Tensor, torch.nn.Module)),
        *((owner, "cuda", _returning(lambda self: self)) for owner in (torch.Tensor, torch.nn.Module)),
        (torch.Tensor, "pin_memory", _returning(lambda self: self)),
        *((torch.cuda, f"{kind}Tensor", getattr(torch, f"{kind}Tensor")) for kind in _TYPES),
        *((torch.cuda, name, _returning(_nothing)) for name in ("set_device", "synchronize")),
        (torch.cuda, "current_device", lambda: 0),
    ]
    for owner, name, replacement in replacements:
        setattr(owner, name, replacement)
    # Storage is read into host memory first, so to leave it there is to load it on the CPU.
    torch.serialization.register_package(1, _nothing, lambda storage, place: storage if _is_cuda(place) else None)
