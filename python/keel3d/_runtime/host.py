"""Copies arguments into NumPy, for the ops that prepare them on the host. NumPy is imported at the first call."""

from __future__ import annotations

import sys
from typing import Any

from .arguments import check_size, shown
from .tracing import is_watched


def is_tensor(value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def check_memory(argument: str, tensor: Any) -> None:
    """torch itself reads past the end of a storage that was freed or shrunk."""
    try:
        if hasattr(tensor, "untyped_storage"):  # 2.0
            storage = tensor.untyped_storage()
            elements = storage.nbytes() // tensor.element_size()
        else:
            storage = tensor.storage()
            elements = storage.size()
        if tensor.is_contiguous():
            reach = tensor.numel() - 1
        else:
            reach = sum((size - 1) * step for size, step in zip(tensor.shape, tensor.stride()))
    except RuntimeError:
        raise TypeError(f"{argument}: expected a dense tensor, got one that is sparse, nested or wrapped") from None
    # To ask for a device's type takes several times as long.
    if storage.device == sys.modules["torch"].device("meta"):
        raise ValueError(f"{argument}: expected a tensor that holds values, got a meta or fake one")
    if tensor.storage_offset() + reach >= elements and tensor.numel():
        raise ValueError(f"{argument}: expected a tensor that holds values, got one whose storage was freed")


def check_before_reshape(argument: str, tensor: Any) -> None:
    """What is not contiguous may be copied before the core can check it."""
    torch = sys.modules["torch"]
    if tensor.layout == torch.strided and tensor.is_contiguous():
        return
    # Tracers and subclasses have their own idea of memory.
    if not is_watched() and type(tensor) in (torch.Tensor, torch.nn.Parameter):
        check_memory(argument, tensor)
        check_size(argument, tensor.shape)


def _from_tensor(argument: str, tensor: Any) -> Any:
    check_memory(argument, tensor)
    check_size(argument, tensor.shape)
    if tensor.is_complex() or tensor.is_quantized:
        raise TypeError(f"{argument}: expected real numbers, got {tensor.dtype}")
    tensor = tensor.detach().cpu()
    torch = sys.modules["torch"]
    if tensor.is_floating_point() and tensor.dtype not in (torch.float16, torch.float32, torch.float64):
        tensor = tensor.float()
    if hasattr(tensor, "resolve_neg"):  # 1.10
        tensor = tensor.resolve_neg()
    try:
        return tensor.numpy()
    except (RuntimeError, TypeError) as error:
        raise TypeError(f"{argument}: expected a tensor that NumPy can read, got {type(tensor).__name__}") from error


def to_numpy(argument: str, value: Any) -> Any:
    """Takes nested lists, arrays, and tensors on any device. The result may share their memory."""
    import numpy as np

    if is_tensor(value):
        return _from_tensor(argument, value)
    if isinstance(value, (list, tuple)) and value and is_tensor(value[0]):
        value = [to_numpy(argument, row) for row in value]
    if isinstance(value, np.ndarray) and type(value) is not np.ndarray and np.ma.is_masked(value):
        raise ValueError(f"{argument}: expected an array with all its values, got one with masked values")
    try:
        array = np.asarray(value)
    except (ValueError, TypeError, RuntimeError) as error:
        raise ValueError(f"{argument}: expected an array, or rows of one length, got {shown(value)}") from error
    check_size(argument, array.shape)
    return array


def reals(argument: str, value: Any, *shape: int | str) -> Any:
    """A float64 copy of that shape, in which a name stands for any size."""
    array = to_numpy(argument, value)
    if array.dtype.kind not in "iuf":
        got = array.dtype if hasattr(value, "dtype") else shown(value)
        raise TypeError(f"{argument}: expected real numbers, got {got}")
    if array.ndim != len(shape) or any(
        size != wanted for size, wanted in zip(array.shape, shape) if isinstance(wanted, int)
    ):
        raise ValueError(f"{argument}: expected shape [{', '.join(map(str, shape))}], got {list(array.shape)}")
    return array.astype("float64")


def like(model: Any, array: Any) -> Any:
    """The NumPy array, as a tensor on the device of `model` if that is a tensor."""
    return sys.modules["torch"].from_numpy(array).to(model.device) if is_tensor(model) else array
