"""Makes sure that a derivative which an op lacks is an error, and never a silent zero."""

from __future__ import annotations

from typing import Any, Callable, TypeVar

import torch
from torch import Tensor

from . import tracing

_Grads = TypeVar("_Grads")


class Function(torch.autograd.Function):
    """The base of our autograd functions. It words the refusal of what they cannot do."""

    @classmethod
    def apply(cls, *arguments: Any) -> Any:
        if not tracing.is_watched():
            # torch's own method first looks for the transforms again, which takes as long as a small kernel.
            return super(torch.autograd.Function, cls).apply(*arguments)  # type: ignore[misc]
        if not tracing.is_compiling():
            tracer = tracing.hostile_tracer() or (tracing.has_tangent(arguments) and tracing.FORWARD_MODE)
            if tracer:
                raise tracing.refusal(cls.__name__.lstrip("_"), tracer)
        return super().apply(*arguments)


# Before 2.4 the compiler breaks its graph at our ops, goes on to trace `apply` itself, and fails at its `super`.
_frames: Any = getattr(getattr(torch._C, "_dynamo", None), "eval_frame", None)
if hasattr(_frames, "skip_code") and not hasattr(torch.library, "register_fake"):
    _frames.skip_code(Function.apply.__code__)


class _LastDerivative(Function):
    @staticmethod
    def forward(ctx: Any, message: str, compute: Callable[[], Any], *sources: Tensor | None) -> Any:
        ctx.message = message
        return compute()

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> None:
        raise NotImplementedError(ctx.message)


def last_derivative(message: str, compute: Callable[[], _Grads], *sources: Tensor | None) -> _Grads:
    """For a backward pass that cannot be differentiated: runs it, and raises `message` if that is ever tried.

    torch's `once_differentiable` looks only at the incoming gradient, and so drops a gradient penalty silently.

    Args:
        compute: Gives a tensor, or a tuple of tensors and Nones.
        sources: Every tensor that the result depends on: the incoming gradients, and the inputs that were saved.
    """
    if not torch.is_grad_enabled():
        return compute()
    grads: _Grads = _LastDerivative.apply(message, compute, *sources)
    return grads
