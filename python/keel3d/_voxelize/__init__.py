"""Voxelisation, which `keel3d` itself exports. It stands apart from `sparse`, as it needs no torch.

Stored pickles name this module.
"""

from ._voxelize import Voxels, voxelize

__all__ = ["Voxels", "voxelize"]

# Pickles then name the public module, and survive changes to the private ones.
for _name in __all__:
    globals()[_name].__module__ = "keel3d"
