"""Chooses how an op reaches the core: directly, which is fastest, or as one of torch's ops while it traces."""

from __future__ import annotations

import functools
import sys
from typing import Any, Callable, TypeVar, cast

from . import _core

_Function = TypeVar("_Function", bound=Callable[..., Any])


def _is_traced() -> bool:
    if "torch._dynamo" not in sys.modules:
        return False
    torch = sys.modules["torch"]
    # Before torch 2.3, only the compiler itself could be asked.
    asked = torch.compiler if hasattr(getattr(torch, "compiler", None), "is_compiling") else torch._dynamo
    return bool(asked.is_compiling())


def is_compiling() -> bool:
    """Only on a torch whose compiler can take our ops. An older one breaks its graph at each."""
    return _is_traced() and hasattr(sys.modules["torch"].library, "register_fake")


def core() -> Any:
    """For ops whose output shapes do not depend on the data."""
    if is_compiling():
        from . import _compiled

        return _compiled
    return _core


def outside_graphs(function: _Function) -> _Function:
    """For ops whose output shapes depend on the data. torch's own decorator would import its compiler, which is slow."""

    @functools.wraps(function)
    def call(*arguments: Any, **options: Any) -> Any:
        return (sys.modules["torch"]._dynamo.disable(function) if _is_traced() else function)(*arguments, **options)

    return cast(_Function, call)
