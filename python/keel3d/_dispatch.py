"""Chooses how an op reaches the core: directly, which is fastest, or as one of torch's ops while it traces."""

from __future__ import annotations

import functools
import sys
from typing import Any, Callable, TypeVar, cast

from . import _core

_Function = TypeVar("_Function", bound=Callable[..., Any])


def is_compiling() -> bool:
    """Only on a torch whose compiler can take our ops. An older one breaks its graph at each."""
    torch = sys.modules.get("torch")
    return (
        torch is not None
        and hasattr(getattr(torch, "library", None), "register_fake")
        and torch.compiler.is_compiling()
    )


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
        compiler = sys.modules.get("torch._dynamo")
        # Before torch 2.3, only the compiler itself could be asked.
        if compiler is not None and (is_compiling() or getattr(compiler, "is_compiling", bool)()):
            return compiler.disable(function)(*arguments, **options)
        return function(*arguments, **options)

    return cast(_Function, call)
