"""Tells what is watching torch's ops. The core works through pointers, so none of them can see what it does."""

from __future__ import annotations

import functools
import sys
from types import SimpleNamespace
from typing import Any, Callable

FORWARD_MODE = "forward-mode AD"
WHAT_WORKS = (
    "Plain calls, backward passes and torch.compile work. Ops whose output sizes do not depend on the data also work "
    "with fullgraph=True, torch.export and make_fx, from torch 2.4"
)
# Other dispatch modes, such as a FLOP counter, compute with real values and keep no graph.
_RECORDING_MODES = {"ProxyTorchDispatchMode", "FakeTensorMode", "FunctionalTensorMode"}


def refusal(name: str, tracer: str) -> RuntimeError:
    return RuntimeError(f"keel3d cannot run {name} under {tracer}. {WHAT_WORKS}")


def refuse_proxy(argument: str, value: object) -> None:
    """torch.fx passes stand-ins that are not tensors."""
    fx = sys.modules.get("torch.fx")
    if fx is not None and isinstance(value, fx.Proxy):
        raise refusal(f"an op on {argument}", "torch.fx's symbolic tracing") from None


def is_compiling() -> bool:
    """Only on a torch whose compiler can take our ops. An older one breaks its graph at each."""
    if "torch._dynamo" not in sys.modules:
        return False
    torch = sys.modules["torch"]
    return hasattr(torch.library, "register_fake") and torch.compiler.is_compiling()


class _Probes:
    """torch has no public way to ask these. A release that lacks a probe also lacks what it looks for."""

    def __init__(self, torch: Any) -> None:
        native = torch._C
        self.is_jit_tracing = getattr(native, "_is_tracing", native._get_tracing_state)
        self.mode_count = getattr(native, "_len_torch_dispatch_stack", int)
        self.mode_at: Any = getattr(native, "_get_dispatch_stack_at", None)
        self.is_transforming = getattr(native, "_are_functorch_transforms_active", bool)
        self.is_batching_grads = _key_probe(native, "VmapMode")
        self.is_before_dispatch = _key_probe(native, "PreDispatch")
        self.is_natively_fake = _key_probe(native, "Fake")
        # Those two are slow to ask, and this flag is up whenever either holds.
        modes = sys.modules.get("torch.utils._python_dispatch")
        has_flag = hasattr(modes, "_is_in_torch_dispatch_mode")
        self.modes: Any = modes if has_flag else SimpleNamespace(_is_in_torch_dispatch_mode=True)
        self.forward_ad = torch.autograd.forward_ad
        # Any release can keep a graph, but an older one, such as 2.1, cannot say whether it does.
        self.keeps_graph = getattr(getattr(native, "_autograd", None), "_get_current_graph_task_keep_graph", None)


def _key_probe(native: Any, name: str) -> Callable[[], bool]:
    """Whether a dispatch key is on for this thread."""
    try:
        probe = functools.partial(
            native._dispatch_tls_is_dispatch_key_included, getattr(native.DispatchKey, name, name)
        )
        probe()
    except (AttributeError, RuntimeError, TypeError):
        return bool
    return probe


_probes: _Probes | None = None


def _find_probes() -> _Probes | None:
    global _probes
    torch = sys.modules.get("torch")
    # Another thread may still be importing it.
    if hasattr(torch, "autograd"):
        _probes = _Probes(torch)
    return _probes


def is_watched() -> bool:
    """Whether a compiler, tracer, transform, dispatch mode or forward-mode AD is at work. Every op asks this."""
    if "torch._dynamo" in sys.modules and is_compiling():
        return True
    probes = _probes or _find_probes()
    return probes is not None and bool(
        probes.is_jit_tracing()
        or probes.mode_count()
        or probes.is_transforming()
        or (probes.modes._is_in_torch_dispatch_mode and (probes.is_before_dispatch() or probes.is_natively_fake()))
        or probes.forward_ad._current_level >= 0
    )


def is_last_backward() -> bool:
    """Whether the backward pass that is running is known to free its graph."""
    probes = _probes or _find_probes()
    return probes is not None and probes.keeps_graph is not None and not is_watched() and not probes.keeps_graph()


def hostile_tracer() -> str | None:
    """The name of what is at work, if it cannot take even a registered op."""
    probes = _probes or _find_probes()
    if probes is None:
        return None
    if probes.is_jit_tracing():
        return "torch.jit.trace or ONNX export"
    if probes.is_batching_grads():
        return "vectorize=True or is_grads_batched=True"
    return "torch.func's transforms (vmap, grad, jvp and the like)" if probes.is_transforming() else None


def recording_tracer() -> str | None:
    """The name of what is at work, if it can take nothing but registered ops."""
    probes = _probes or _find_probes()
    if probes is None:
        return None
    kinds = {kind.__name__ for place in range(probes.mode_count()) for kind in type(probes.mode_at(place)).__mro__}
    is_recording = kinds & _RECORDING_MODES or probes.is_before_dispatch() or probes.is_natively_fake()
    return "torch.export, ONNX export, make_fx or FakeTensorMode" if is_recording else None


def has_tangent(value: object) -> bool:
    """Whether forward-mode AD follows this tensor, or one in this list or tuple."""
    probes = _probes or _find_probes()
    if probes is None or probes.forward_ad._current_level < 0:
        return False
    if isinstance(value, (list, tuple)):
        return any(map(has_tangent, value))
    return isinstance(value, sys.modules["torch"].Tensor) and probes.forward_ad.unpack_dual(value)[1] is not None
