"""`keel3d demo`: a scan, through the voxeliser and SECOND's backbone, to a picture."""

from __future__ import annotations

import importlib.util
import sys

from .._core import GpuError
from .scans import ScanError, read_scan
from .street import street_scene

_FAILED = 1
_BAD_USAGE = 2


def _fail(message: object, status: int) -> int:
    print(f"keel3d demo: {message}", file=sys.stderr)
    return status


def main(path: str | None, columns: int | None, device: str | None) -> int:
    if importlib.util.find_spec("torch") is None:
        return _fail("torch is not installed. Run `pip install torch`", _FAILED)
    try:
        if columns is not None and (path is None or not path.lower().endswith(".bin")):
            raise ScanError(f"--columns: expected a .bin scan to go with it, got {path or 'none'}")
        points, origin = (street_scene(), "a generated street") if path is None else read_scan(path, columns)
    except ScanError as error:
        return _fail(error, _BAD_USAGE)
    print(f"scan      {len(points):,} points: {origin}", flush=True)

    from .tour import tour  # imports torch, which a bad file should not wait for

    try:
        return 0 if tour(points, device) else _fail("the sparse and dense results differ", _FAILED)
    except (GpuError, OSError, ValueError) as error:
        return _fail(error, _FAILED)
