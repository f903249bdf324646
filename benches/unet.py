"""A U-Net of MinkUNet34's shape, through either library's layers. Usage: unet.py spconv|minkowski|blocks

`blocks` is MinkowskiEngine with its own BasicBlock, as MinkUNet has it. `minkowski` builds each from single layers.
"""

import sys

import numpy as np
import torch
from timing import DEVICE, SCANS, report
from torch import nn

if sys.argv[1] == "spconv":
    import spconv.pytorch as spconv

    Module, Sequential = spconv.SparseModule, spconv.SparseSequential

    def tensor(features, cells, shape):
        return spconv.SparseConvTensor(features, cells, shape[1:], shape[0])

    def conv(kind, inputs, outputs, size, level):
        options = dict(bias=False, indice_key=f"{size}-{level}")
        if kind == "down":
            return spconv.SparseConv3d(inputs, outputs, size, 2, **options)
        return (spconv.SubMConv3d if kind == "same" else spconv.SparseInverseConv3d)(inputs, outputs, size, **options)

    def replaced(x, features):
        return x.replace_feature(features)

    def norm_and_relu(channels):
        return nn.BatchNorm1d(channels), nn.ReLU()

else:
    import MinkowskiEngine as ME
    from MinkowskiEngine.modules.resnet_block import BasicBlock

    Module, Sequential = nn.Module, nn.Sequential

    def tensor(features, cells, shape):
        return ME.SparseTensor(features, cells)

    def conv(kind, inputs, outputs, size, level):
        layer = ME.MinkowskiConvolutionTranspose if kind == "up" else ME.MinkowskiConvolution
        return layer(inputs, outputs, size, 1 if kind == "same" else 2, dimension=3)

    def replaced(x, features):
        return ME.SparseTensor(
            features, coordinate_map_key=x.coordinate_map_key, coordinate_manager=x.coordinate_manager
        )

    def norm_and_relu(channels):
        return ME.MinkowskiBatchNorm(channels), ME.MinkowskiReLU()


def unit(kind, inputs, outputs, size, level):
    return Sequential(conv(kind, inputs, outputs, size, level), *norm_and_relu(outputs))


class Residual(Module):
    def __init__(self, inputs, outputs, level):
        super().__init__()
        self.first, self.second = unit("same", inputs, outputs, 3, level), conv("same", outputs, outputs, 3, level)
        self.norm = nn.BatchNorm1d(outputs)
        self.shortcut = nn.Identity() if inputs == outputs else nn.Linear(inputs, outputs, bias=False)

    def forward(self, x):
        out = self.second(self.first(x))
        return replaced(out, (self.norm(out.features) + self.shortcut(x.features)).relu())


def block(inputs, outputs, level):
    if sys.argv[1] != "blocks":
        return Residual(inputs, outputs, level)
    shortcut = None if inputs == outputs else conv("same", inputs, outputs, 1, level)
    return BasicBlock(inputs, outputs, downsample=shortcut, dimension=3)


class Level(Module):
    """Goes down, through any deeper levels, and up again."""

    WIDTHS, UP_WIDTHS, DEPTHS = (32, 32, 64, 128, 256), (96, 96, 128, 256, 256), (2, 3, 4, 6)

    def __init__(self, level):
        super().__init__()
        (own, wider), (out, below) = self.WIDTHS[level : level + 2], self.UP_WIDTHS[level : level + 2]
        self.below = Sequential(
            unit("down", own, wider, 2, level),
            *(block(wider, wider, level + 1) for _ in range(self.DEPTHS[level])),
            *([Level(level + 1)] if level < 3 else []),
            unit("up", below, out, 2, level),
        )
        self.joined = Sequential(block(out + own, out, level), block(out, out, level))

    def forward(self, x):
        out = self.below(x)
        return self.joined(replaced(out, torch.cat([out.features, x.features], 1)))


def cells_of(scan, batch):
    """Each sample is the scan turned a little further, in cells of 5 cm."""
    turns = [np.exp(0.4j * sample) * (scan[:, 0] + 1j * scan[:, 1]) for sample in range(batch)]
    samples = [
        np.c_[np.full(len(scan), place), np.c_[xy.real, xy.imag, scan[:, 2]] // 0.05] for place, xy in enumerate(turns)
    ]
    cells = np.concatenate(samples).astype(np.int32)
    cells = cells[np.sort(np.unique(cells, axis=0, return_index=True)[1])] - cells.min(0)
    return torch.tensor(cells, device=DEVICE), [batch, *(cells[:, 1:].max(0) + 96).tolist()]


def case(name, cells, shape, dtype, trains):
    net = Sequential(unit("same", 6, 32, 5, 0), Level(0)).to(DEVICE, torch.float if trains else dtype).train(trains)
    # Each library draws its first weights in its own way.
    torch.manual_seed(0)
    for weight in (weight for weight in net.parameters() if weight.ndim > 1):
        nn.init.normal_(weight, std=0.02)
    features = torch.randn(len(cells), 6, device=DEVICE, dtype=torch.float if trains else dtype)

    def step():
        with torch.set_grad_enabled(trains), torch.autocast(DEVICE, enabled=trains and dtype == torch.half):
            out = net(tensor(features, cells.clone(), shape)).features
        if trains:
            net.zero_grad()
            out.float().square().mean().backward()
        return out

    report(name, step)


room, street = np.fromfile(SCANS / "scannet_0000_00.bin", np.float32).reshape(-1, 6), np.load(SCANS / "waymo.npz")["pc"]
for name, scan, batch in [("infer_room_b1", room, 1), ("train_room_b8", room, 8), ("train_street_b2", street, 2)]:
    cells, shape = cells_of(scan, batch)
    for label, dtype in [("fp16", torch.half), ("fp32", torch.float)][DEVICE == "cpu" :]:
        case(f"unet_{name}_{label}", cells, shape, dtype, name.startswith("train"))
