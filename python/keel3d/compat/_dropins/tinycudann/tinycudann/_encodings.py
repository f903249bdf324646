"""Upstream's encodings: what a config means, its share of the flat parameters, and how each pads its output."""

from __future__ import annotations

import functools
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from keel3d.compat._dropins._errors import rename
from keel3d.fields._internal import (
    INTERPOLATIONS,
    LARGEST_SIZES,
    STORAGES,
    GridSettings,
    basis_width,
    encode,
    look_up,
    readable,
)

from ._config import Config, ConfigError

# The basis, the key of its size, and that key's default.
_BASES = {
    "Frequency": ("frequency", "n_frequencies", 12),
    "TriangleWave": ("triangle_wave", "n_frequencies", 12),
    "OneBlob": ("one_blob", "n_bins", 16),
    "SphericalHarmonics": ("harmonics", "degree", 4),
}
_GRIDS = {"HashGrid": "hash", "Grid": "hash", "DenseGrid": "dense", "TiledGrid": "tiled"}
_MOST_LEVELS = 128
_TYPES = (*_GRIDS, *_BASES, "Identity", "Empty", "Composite", "NRC", "OneBlobFrequency")
# Upstream's names for the arguments that a grid's errors name.
_GRID_KEYS = {
    "inputs": "n_input_dims",
    "levels": "n_levels",
    "features": "n_features_per_level",
    "growth": "per_level_scale",
}


class Encoder:
    """By itself, the encoding with no outputs."""

    width = 0
    n_params = 0
    # Its output starts at a multiple of this.
    alignment = 1

    def encode(self, x: Tensor, params: Tensor, dtype: torch.dtype, padding: int) -> Tensor:
        return _padded(x[:, :0].to(dtype), 0, padding, 1.0)

    def grids(self) -> list[GridEncoder]:
        """In the order of their parameters."""
        return []


def _padded(values: Tensor, before: int, after: int, value: float) -> Tensor:
    return functional.pad(values, (before, after), value=value) if before + after else values


class IdentityEncoder(Encoder):
    def __init__(self, dims: int, config: Config) -> None:
        self.width = dims
        self.scale = config.number("scale", 1)
        self.offset = config.number("offset", 0)

    def encode(self, x: Tensor, params: Tensor, dtype: torch.dtype, padding: int) -> Tensor:
        return _padded((readable("x", x).float() * self.scale + self.offset).to(dtype), 0, padding, 1.0)


class _BasisEncoder(Encoder):
    def __init__(self, dims: int, config: Config, name: str) -> None:
        self.basis, key, default = _BASES[name]
        self.size = config.integer(key, default, 0 if key == "n_frequencies" else 1, LARGEST_SIZES[self.basis])
        if self.basis == "harmonics" and dims != 3:
            raise ConfigError(f"n_input_dims: expected 3 for SphericalHarmonics, got {dims}")
        self.width = basis_width(self.basis, self.size, dims)

    def encode(self, x: Tensor, params: Tensor, dtype: torch.dtype, padding: int) -> Tensor:
        before = padding if self.basis == "harmonics" else 0
        return _padded(encode(x, self.basis, self.size, dtype), before, padding - before, 1.0)


def _level_count(config: Config, features: int) -> int:
    key = next((key for key in ("n_features", "n_grid_features") if key in config), None)
    if key is None:
        return config.integer("n_levels", 16, 1, _MOST_LEVELS)
    levels, rest = divmod(config.integer(key, 0, 1, _MOST_LEVELS * features), features)
    if rest or "n_levels" in config:
        raise ConfigError(f"{key}: expected a multiple of {features}, and no n_levels, got {dict(config.values)}")
    return levels


def _grid_settings(dims: int, config: Config, name: str, growth_ulps: int) -> GridSettings:
    config.choice("hash", "CoherentPrime", ["CoherentPrime"])
    features = config.integer("n_features_per_level", 2, 1, 8)
    levels = _level_count(config, features)
    base = config.integer("base_resolution", 16)
    storage = config.choice("type", _GRIDS[name], STORAGES)
    growth = 2.0
    if storage == "dense" and levels > 1:
        growth = float((torch.tensor(256 / base, dtype=torch.float32, device="cpu").log() / (levels - 1)).exp())
    return GridSettings(
        dims=dims,
        levels=levels,
        features=features,
        log2_size=config.integer("log2_hashmap_size", 19, 0, 30),
        base_resolution=base,
        growth=config.number("per_level_scale", growth),
        storage=storage,
        interpolation=config.choice("interpolation", "Linear", INTERPOLATIONS),
        growth_ulps=growth_ulps,
    )


class GridEncoder(Encoder):
    def __init__(self, dims: int, config: Config, name: str, growth_ulps: int) -> None:
        self.grid = _grid_settings(dims, config, name, growth_ulps)
        try:
            self.sizes = self.grid.level_sizes()
        except ValueError as error:
            rename(error, _GRID_KEYS)
            raise ConfigError(f"{error}, for {dims} inputs and {dict(config.values)}") from None
        self.width = self.grid.width
        self.alignment = self.grid.features
        self.n_params = sum(self.sizes) * self.grid.features

    def encode(self, x: Tensor, params: Tensor, dtype: torch.dtype, padding: int) -> Tensor:
        return _padded(look_up(x, params, self.grid, dtype), 0, padding, 0.0)

    def grids(self) -> list[GridEncoder]:
        return [self]


def _input_ranges(dims: int, members: list[Config]) -> list[range]:
    sizes = [member.integer("n_dims_to_encode", 0, 0) if "n_dims_to_encode" in member else None for member in members]
    has_starts = any("dims_to_encode_begin" in member for member in members)
    rest = dims - sum(filter(None, sizes))
    if sizes.count(None) > (not has_starts):
        raise ConfigError(f"n_dims_to_encode: expected in each member{'' if has_starts else ' but one'}, got {sizes}")
    ranges = []
    end = 0
    for member, size in zip(members, sizes):
        start = member.integer("dims_to_encode_begin", end, 0)
        end = start + (max(rest, 0) if size is None else size)
        if end > dims:
            raise ConfigError(f"n_dims_to_encode: expected members within {dims} inputs, got one that ends at {end}")
        ranges.append(range(start, end))
    return ranges


class _CompositeEncoder(Encoder):
    def __init__(self, dims: int, config: Config, growth_ulps: int) -> None:
        nested = config.values.get("nested")
        if nested is None or isinstance(nested, (str, dict)) or not hasattr(nested, "__iter__"):
            raise ConfigError(f"nested: expected a list of encodings, got {nested!r}")
        configs = [Config("nested", member) for member in nested]
        self.reduction = config.choice("reduction", "Concatenation", ["Concatenation", "Sum", "Product"])
        # Members with no inputs are dropped.
        used = [(inputs, member) for inputs, member in zip(_input_ranges(dims, configs), configs) if inputs]
        kept = [parse(len(inputs), member.values, growth_ulps) for inputs, member in used] or [Encoder()]
        self.members = kept
        self.ranges = [inputs for inputs, _ in used] or [range(0)]
        self.n_params = sum(member.n_params for member in kept)
        self.alignment = max(member.alignment for member in kept)
        if self.reduction == "Concatenation":
            self.paddings = []
            for member, following in zip(kept, [*kept[1:], Encoder()]):
                self.paddings.append(-(self.width + member.width) % following.alignment)
                self.width += member.width + self.paddings[-1]
        else:
            self.paddings = [-member.width % self.alignment for member in kept]
            widths = [member.width + padding for member, padding in zip(kept, self.paddings)]
            if len(set(widths)) > 1:
                raise ConfigError(f"nested: expected equal widths for {self.reduction}, got {widths}")
            self.width = widths[0]

    def encode(self, x: Tensor, params: Tensor, dtype: torch.dtype, padding: int) -> Tensor:
        is_joined = self.reduction == "Concatenation"
        parts = []
        shares = params.split([member.n_params for member in self.members])
        for member, inputs, share, own_padding in zip(self.members, self.ranges, shares, self.paddings):
            more = padding if member is self.members[-1] or not is_joined else 0
            parts.append(member.encode(x[:, inputs.start : inputs.stop], share, dtype, own_padding + more))
        if is_joined:
            return torch.cat(parts, 1)
        return functools.reduce(torch.add if self.reduction == "Sum" else torch.mul, parts)

    def grids(self) -> list[GridEncoder]:
        return [grid for member in self.members for grid in member.grids()]


def parse(dims: int, values: Any, growth_ulps: int) -> Encoder:
    config = Config("encoding_config", values)
    name = config.choice("otype", "OneBlob", _TYPES)
    if name in _GRIDS:
        return GridEncoder(dims, config, name, growth_ulps)
    if name in _BASES:
        return _BasisEncoder(dims, config, name)
    if name in ("Identity", "Empty"):
        return IdentityEncoder(dims, config) if name == "Identity" else Encoder()
    if name != "Composite":
        waves = {"otype": "TriangleWave", "n_dims_to_encode": 3, "n_frequencies": config.integer("n_frequencies", 12)}
        blobs = {"otype": "OneBlob", "n_dims_to_encode": 5, "n_bins": config.integer("n_bins", 4)}
        config = Config("encoding_config", {"nested": [waves, blobs, {"otype": "Identity"}]})
    return _CompositeEncoder(dims, config, growth_ulps)
