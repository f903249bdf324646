"""Hands the doctor's commands to the Rust core, and follows a failed import with its diagnosis."""

from __future__ import annotations

import os
import re
import signal
import sys
import traceback

from . import _core
from .compat import _hook

COMMANDS = {
    "doctor": "find out why extensions in an environment fail",
    "explain": "diagnose a log",
    "inspect": "say what a binary or wheel was built for, and whether it would run",
    "env": "print a report for a bug tracker",
}

_WANTS_GPU = (
    "Found no NVIDIA driver|No CUDA GPUs are available|not compiled with CUDA enabled"
    "|deserialize object on a CUDA device|type torch.cuda.\\w+ not available"
)

# The child that asks the driver loads the core by its path, so that nothing in the environment can get in its way.
_CHILD = """
import sys
del sys.path[0]
from importlib.machinery import ExtensionFileLoader, ModuleSpec
loader = ExtensionFileLoader("_core", sys.argv[1])
core = loader.create_module(ModuleSpec("_core", loader, origin=sys.argv[1]))
loader.exec_module(core)
sys.exit(core.doctor([], None, sys.argv[1:]))
"""


def _own_command() -> list[str]:
    return [sys.executable, "-S", "-B", "-c", _CHILD, _core.__file__]


def main(arguments: list[str]) -> int:
    # Python's own handler would wait for the core to return.
    handler = signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        return _core.doctor(_own_command(), sys.executable, ["keel3d", *arguments])
    finally:
        signal.signal(signal.SIGINT, handler)


def _what_failed(error: BaseException) -> list[str]:
    """The file or module that the error names, if it does."""
    for path in (getattr(error, "path", None), str(error).partition(": ")[0]):
        if isinstance(path, str) and re.search(r"\.so[.\d]*$", path) and os.path.isfile(path):
            return [path]
    if not (isinstance(error, ImportError) and error.name):
        return []
    member = re.match(r"cannot import name '(\w+)'.*__init__\.py", str(error))
    return [f"{error.name}.{member[1]}" if member else error.name]


def after_failure(error: BaseException) -> None:
    text = "".join(traceback.format_exception(type(error), error, error.__traceback__))
    start = (sys.path[0] if sys.path else "") or os.curdir
    diagnosis = _core.diagnose(
        _own_command(), sys.executable, text.encode(errors="replace"), _what_failed(error), start
    )
    if re.search(_WANTS_GPU, text) and not _hook.is_on_cpu():
        diagnosis += "To run it on the CPU instead, start it with `keel3d run --cpu`.\n"
    if diagnosis:
        print(f"\nkeel3d's diagnosis:\n\n{diagnosis}", end="", file=sys.stderr)
