"""What trimesh has moved."""

from __future__ import annotations

from .._records import Shim
from ._tools import restore

SHIMS = [
    Shim(
        "trimesh-io",
        "`trimesh.io` is `trimesh.exchange`, under its old name",
        follows="trimesh",
        is_needed=lambda trimesh: "exchange" in vars(trimesh) and "io" not in vars(trimesh),
        apply=lambda trimesh, used: restore(trimesh, {"io": trimesh.exchange}, used),
    )
]
