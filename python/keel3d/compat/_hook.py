"""The import hook that serves the drop-ins.

Child processes load this file by its path as they start, so it imports only light parts of the standard library.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import TracebackType
    from typing import Iterable

# Each drop-in, and the top-level modules that it serves. spconv and cumm work only with each other's kind.
DROP_INS = {"spconv": ("spconv", "cumm")}

_VARIABLE = "_KEEL3D_DROP_INS"
_FOLDER = os.path.dirname(os.path.abspath(__file__))


class _DropInFinder:
    def __init__(self, drop_ins: list[str]) -> None:
        self.keel3d_drop_ins = drop_ins
        self._modules = _modules_of(drop_ins)

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name in self._modules:
            return PathFinder.find_spec(name, [os.path.join(_FOLDER, "_dropins")])
        # The drop-ins need the keel3d that they came with, which a child's Python may not have installed.
        if name == "keel3d":
            return PathFinder.find_spec(name, [os.path.dirname(os.path.dirname(_FOLDER))])
        return None


def _modules_of(drop_ins: list[str]) -> list[str]:
    return [module for name in drop_ins for module in DROP_INS[name]]


def _known(argument: str, names: Iterable[str]) -> list[str]:
    listed = [names] if isinstance(names, str) else list(names)
    for name in listed:
        if name not in DROP_INS:
            raise ValueError(f"{argument}: expected names among {', '.join(DROP_INS)}, got {name!r}")
    return listed


def choose(only: Iterable[str] | None, skip: Iterable[str] | None) -> list[str]:
    wanted, skipped = _known("only", DROP_INS if only is None else only), _known("skip", skip or ())
    return [name for name in DROP_INS if name in wanted and name not in skipped]


def active() -> list[str]:
    """Asks the finders themselves, since this file may be loaded twice: by its path, and as part of keel3d."""
    return [name for finder in sys.meta_path for name in getattr(finder, "keel3d_drop_ins", ())]


def activate(drop_ins: list[str]) -> list[str]:
    """Returns the originals that were already imported. They are forgotten, with any remains of a failed import."""
    modules = _modules_of(drop_ins)
    imported = [module for module in modules if sys.modules.get(module)]
    for name in [name for name in sys.modules if name.partition(".")[0] in modules]:
        del sys.modules[name]
    sys.meta_path.insert(0, _DropInFinder(drop_ins))
    return imported


def _follow_tracebacks_with_a_diagnosis() -> None:
    print_traceback = sys.excepthook

    def hook(kind: type[BaseException], error: BaseException, frames: TracebackType | None) -> None:
        print_traceback(kind, error, frames)
        if isinstance(error, Exception) and not isinstance(error, MemoryError):
            try:
                from keel3d._doctor import after_failure

                after_failure(error)
            except Exception:
                # The program's own error is what matters, and it has been told.
                return

    sys.excepthook = hook


def activate_inherited() -> None:
    if _VARIABLE in os.environ:
        activate([name for name in os.environ[_VARIABLE].split(",") if name in DROP_INS])
        _follow_tracebacks_with_a_diagnosis()


def pass_to_children(drop_ins: list[str]) -> None:
    """Makes every Python started from here run `_startup/sitecustomize.py`."""
    os.environ[_VARIABLE] = ",".join(drop_ins)
    startup, inherited = os.path.join(_FOLDER, "_startup"), os.environ.get("PYTHONPATH")
    others = [entry for entry in inherited.split(os.pathsep) if entry != startup] if inherited else []
    os.environ["PYTHONPATH"] = os.pathsep.join([startup, *others])


def announce(drop_ins: list[str]) -> None:
    if sys.stderr is not None:
        print(f"keel3d: replacing {', '.join(_modules_of(drop_ins)) or 'nothing'}", file=sys.stderr, flush=True)
