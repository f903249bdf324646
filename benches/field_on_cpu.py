"""A training step of nerfacto's field on the CPU, beside the same field in plain torch."""

import itertools

import torch
from keel3d import fields
from timing import report

POINTS, PRIMES = 2**14, torch.tensor([1, 2654435761, 805459861])
CORNERS = torch.tensor(list(itertools.product((0, 1), repeat=3)))
field = fields.Field(fields.HashGrid(3, growth=1.3819), fields.MLP(32, 16))
sizes = torch.tensor([len(table) for table in field.encoding.level_tables()])[:, None]
scales = 16 * 1.3819 ** torch.arange(16)[:, None] - 1
strides = (scales.ceil().long() + 1)[..., None] ** torch.arange(3)


def in_torch(x):
    """All levels and corners in one lookup, which is the fastest plain form."""
    place = x[:, None] * scales + 0.5
    (a, b, c), u = (place.long()[:, :, None] + CORNERS).unbind(3), place.frac()[:, :, None]
    hashed, dense = a ^ b * PRIMES[1] ^ c * PRIMES[2], a + b * strides[..., 1] + c * strides[..., 2]
    entries = torch.where(sizes == 2**19, hashed, dense) % sizes + sizes.cumsum(0) - sizes
    values = field.encoding.table.index_select(0, entries.flatten()).view(*entries.shape, 2)
    features = (values * torch.where(CORNERS > 0, u, 1 - u).prod(3, keepdim=True)).sum(2).flatten(1)
    return (features @ field.mlp.weights[0].T).relu() @ field.mlp.weights[1].T


start, end = torch.rand(2, POINTS // 64, 1, 3)
x, upstream = (start + (end - start) * torch.linspace(0, 1, 64)[:, None]).view(-1, 3), torch.randn(POINTS, 16)
assert (in_torch(x) - field(x)).norm() < 1e-2 * field(x).norm()
for name, model in (("torch", in_torch), ("keel3d", field)):
    report(f"field_train_2^14_{name}", lambda: (field.zero_grad(), model(x).backward(upstream)))
