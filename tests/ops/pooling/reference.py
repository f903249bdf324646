"""Pooling as products of dense matrices, in float64."""

import torch

SHAPE = (9, 7, 2)


def cells_of(device, *sizes):
    """Some are outside the grid on each side."""
    return torch.stack([torch.randint(-1, size + 1, sizes) for size in SHAPE], -1).int().to(device)


def dense_pool(features, cells, shape=SHAPE):
    assert features.shape[:-1] == cells.shape[:-1]
    x, y, z = (cells.cpu().flatten(1, -2)[..., axis, None] == torch.arange(size) for axis, size in enumerate(shape))
    chosen = (y[..., None] & x[..., None, :] & z.any(-1)[..., None, None]).double()
    return torch.einsum("bnyx,bnc->byxc", chosen, features.flatten(1, -2))


def dense_splat(depth, context, cells, shape=SHAPE):
    assert depth.shape[3:] == context.shape[3:]
    return dense_pool(torch.einsum("bkdhw,bkchw->bkdhwc", depth, context), cells, shape)
