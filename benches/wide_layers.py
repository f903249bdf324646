"""One float16 submanifold layer, as wide as those of 3D transformers and generators, on a sphere. Its map is reused.

With `--flexgemm` it goes through FlexGEMM's interface, in place of spconv's.
"""

import sys

import torch
from timing import DEVICE, report_both


def sphere(resolution):
    """The cells within 1.25 of its surface, on the inside."""
    cells = torch.cartesian_prod(*[torch.arange(resolution, dtype=torch.int16, device=DEVICE)] * 3)
    depth = resolution / 2 - (cells - (resolution - 1) / 2).square_().sum(1).sqrt_()
    return torch.nn.functional.pad(cells[(depth >= 0) & (depth <= 1.25)].int(), (1, 0))


def with_spconv(features, weight, indices, resolution):
    import spconv.pytorch as spconv

    layer = spconv.SubMConv3d(len(weight), len(weight), 3, bias=False, indice_key="reused")
    layer.weight = weight
    mapped = layer(spconv.SparseConvTensor(features, indices, [resolution] * 3, 1)).replace_feature(features)
    return lambda *_: layer(mapped).features


def with_flexgemm(features, weight, indices, resolution):
    from flex_gemm.ops.spconv import sparse_submanifold_conv3d

    # Its backward pass fails without a bias.
    bias = weight.new_zeros(len(weight))
    arguments = features, indices, torch.Size([1, len(weight), *[resolution] * 3]), weight, bias
    _, neighbours = sparse_submanifold_conv3d(*arguments)
    return lambda *_: sparse_submanifold_conv3d(*arguments, neighbours)[0]


def case(resolution, channels):
    indices = sphere(resolution)
    features = torch.randn(len(indices), channels, device=DEVICE, dtype=torch.half, requires_grad=True)
    weight = torch.nn.Parameter(0.01 * torch.randn(channels, 3, 3, 3, channels, device=DEVICE, dtype=torch.half))
    forward = (with_flexgemm if "--flexgemm" in sys.argv else with_spconv)(features, weight, indices, resolution)
    report_both(f"shell_r{resolution}_c{channels}", forward, features, weight)


for sizes in [(16, 1024), (32, 1024), (64, 512), (256, 256), (512, 128)]:
    case(*sizes)
