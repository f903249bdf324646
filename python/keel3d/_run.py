"""`keel3d run`: becomes the user's program, with the drop-ins named in its environment."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
import sys
import sysconfig

from .compat import _hook

# The statuses that a shell gives.
_CANNOT_EXECUTE = 126
_NOT_FOUND = 127


def _is_program(path: str) -> bool:
    """Whether the system can start the file itself."""
    if not (os.path.isfile(path) and os.access(path, os.X_OK)):
        return False
    try:
        with open(path, "rb") as file:
            return file.read(4).startswith((b"#!", b"\x7fELF", b"MZ", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"))
    except OSError:
        return True


def _command(program: list[str]) -> list[str] | None:
    name = program[0]
    if name.startswith("-") or name.endswith(".py"):
        return [sys.executable, *program]
    if not os.path.dirname(name):
        # Our own environment comes last, for when it has not been activated.
        found = shutil.which(name) or shutil.which(name, path=sysconfig.get_path("scripts"))
        if found:
            return [found, *program[1:]]
    if _is_program(name):
        return [os.path.abspath(name), *program[1:]]
    if name.endswith(".sh") and os.path.isfile(name):
        return [shutil.which("bash") or "/bin/sh", *program]
    # Python also runs folders, zip files and scripts with no suffix.
    return [sys.executable, *program] if os.path.exists(name) else None


def _run_and_wait(command: list[str]) -> int:
    """Windows cannot replace a process. Its console sends Ctrl-C to the child too, which decides what to do."""
    with subprocess.Popen(command) as child:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        return child.wait()


def run(program: list[str], drop_ins: list[str], on_cpu: bool) -> int:
    """Returns only if the program cannot be started, or on Windows."""
    command = _command(program)
    if command is None:
        print(f"keel3d run: {program[0]}: no such script or command", file=sys.stderr)
        return _NOT_FOUND
    if on_cpu:
        _hook.put_children_on_cpu()
    _hook.pass_to_children(drop_ins)
    _hook.announce(drop_ins)
    try:
        if os.name == "nt":
            return _run_and_wait(command)
        # Python ignores these two, and the program would inherit that.
        for number in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        os.execv(command[0], command)
    except OSError as error:
        print(f"keel3d run: {program[0]}: {error.strerror}", file=sys.stderr)
        return _CANNOT_EXECUTE
