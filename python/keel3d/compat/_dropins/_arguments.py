"""Checks for the drop-ins of C++ extensions, whose callers pass sizes and allocate the outputs."""

from __future__ import annotations

import functools
import inspect
from typing import Any, Callable, Sequence, TypeVar, cast

import torch
from torch import Tensor

from keel3d._runtime.arguments import integer
from keel3d._runtime.host import check_before_reshape, check_memory
from keel3d._runtime.op import untraceable, with_own_code
from keel3d._runtime.torch_versions import check_tensor
from keel3d._runtime.tracing import is_watched
from keel3d.compat._dropins._errors import rename

_Function = TypeVar("_Function", bound=Callable[..., Any])


def extension(**names: str) -> Callable[[_Function], _Function]:
    """For each function of such a drop-in. No graph can hold it, and it checks as `traceable_extension` does."""
    return lambda function: untraceable(traceable_extension(**names)(function))


def traceable_extension(**names: str) -> Callable[[_Function], _Function]:
    """For one that calls only ops which a graph can hold. Its errors name its own arguments.

    Those annotated `Tensor` must be tensors, and the ops that it calls check the rest. Where an op has another name
    for an argument, `names` maps that one to the function's.
    """

    def decorate(function: _Function) -> _Function:
        signature = inspect.signature(function)
        parameters = enumerate(signature.parameters.values())
        tensors = [(place, parameter.name) for place, parameter in parameters if parameter.annotation == "Tensor"]
        listed = tuple(signature.parameters)

        @functools.wraps(function)
        def call(*arguments: Any, **options: Any) -> Any:
            # `bind` takes longer than a small kernel, so it is spared where the options are the rest, in order.
            if options and tuple(options) == listed[len(arguments) :]:
                arguments += tuple(options.values())
            elif options or len(arguments) != len(listed):
                bound = signature.bind(*arguments, **options)
                bound.apply_defaults()
                arguments = bound.args
            for place, name in tensors:
                tensor = arguments[place]
                if not (isinstance(tensor, Tensor) and tensor.layout is torch.strided and tensor.is_contiguous()):
                    check_tensor(name, tensor)
                    check_before_reshape(name, tensor)
            try:
                return function(*arguments)
            except (TypeError, ValueError) as error:
                rename(error, names)
                raise

        return cast(_Function, with_own_code(call, function.__name__))

    return decorate


def checked_shape(argument: str, tensor: Tensor, *wanted: int | str) -> torch.Size:
    """A name in `wanted` stands for any size."""
    shape = tensor.shape
    if shape == wanted:
        return shape
    if len(shape) == len(wanted):
        for size, own in zip(wanted, shape):
            if size != own and not isinstance(size, str):
                break
        else:
            return shape
    raise ValueError(f"{argument}: expected shape [{', '.join(map(str, wanted))}], got {list(shape)}")


def check_sizes(arguments: str, given: tuple[Any, ...], found: tuple[int, ...]) -> None:
    """The sizes that a caller passes, named in one string, must be those that its tensors have."""
    try:
        if given == found:
            return
    except (ValueError, RuntimeError):  # an array in the place of a size
        pass
    for argument, size, wanted in zip(arguments.split(), given, found):
        if integer(argument, size) != wanted:
            raise ValueError(f"{argument}: expected {wanted}, as the tensors have, got {size}")


def check_device(argument: str, tensor: Tensor, like: Tensor) -> None:
    if tensor.device != like.device:
        raise ValueError(f"{argument}: expected a tensor on {like.device}, got one on {tensor.device}")


def check_type(argument: str, tensor: Tensor, *dtypes: torch.dtype) -> None:
    """For a tensor that torch will read or write, and the core may never see."""
    if not is_watched():
        check_memory(argument, tensor)
    if tensor.dtype not in dtypes:
        expected = " or ".join(dict.fromkeys(map(str, dtypes)))
        raise TypeError(f"{argument}: expected {expected}, got {tensor.dtype}".replace("torch.", ""))


def check_floats(argument: str, tensor: Tensor) -> None:
    check_type(argument, tensor, torch.float32, torch.float64, torch.float16, torch.bfloat16)


def check_input(argument: str, tensor: Tensor, shape: Sequence[int | str], like: Tensor, dtype: torch.dtype) -> None:
    """It must have that shape and type, and the device of `like`."""
    checked_shape(argument, tensor, *shape)
    check_type(argument, tensor, dtype)
    check_device(argument, tensor, like)


def check_output(argument: str, out: Tensor, shape: Sequence[int], like: Tensor, *dtypes: torch.dtype) -> None:
    """It must have that shape, the device of `like`, and one of these types or, if none is given, that of `like`."""
    dtypes = dtypes or (like.dtype,)
    if out.dtype in dtypes and out.device == like.device and out.shape == shape and out.is_contiguous():
        if not is_watched():
            check_memory(argument, out)
        return
    check_type(argument, out, *dtypes)
    check_device(argument, out, like)
    checked_shape(argument, out, *shape)
    if out.numel() and any(size > 1 and not step for size, step in zip(shape, out.stride())):
        raise ValueError(f"{argument}: expected memory for each element, got strides {list(out.stride())}")


def writable(out: Tensor) -> Tensor:
    """An extension writes behind autograd's back."""
    return out.detach() if out.requires_grad else out


def write(argument: str, out: Tensor, values: Tensor, *dtypes: torch.dtype) -> None:
    check_output(argument, out, values.shape, values, *dtypes)
    writable(out).copy_(values)
