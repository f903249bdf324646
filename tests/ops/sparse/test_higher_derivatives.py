"""Gradient penalties, and their gradients in turn, against dense torch in float64."""

import numpy as np
import pytest
import torch
from helpers import assert_close, dense_conv, double, gather, random_indices, scatter
from keel3d import sparse
from torch.nn import functional

SHAPE = (5, 7)


def derivatives(out, leaves, orders):
    """The gradients of a loss, then those of their squared norm, and so on."""
    loss = out.sin().sum()
    found = []
    for _ in range(orders):
        grads = torch.autograd.grad(loss, leaves, create_graph=True)
        loss = sum(grad.square().mean() for grad in grads)
        found.extend(grads)
    return found


def assert_same_derivatives(got, wanted, leaves, oracle_leaves):
    for ours, theirs in zip(derivatives(got, leaves, 3), derivatives(wanted, oracle_leaves, 3)):
        assert_close(ours, theirs, 2e-4)


def leaves_of(device, *shapes):
    return [(torch.randn(shape) / 2).to(device).requires_grad_() for shape in shapes]


@pytest.fixture
def sites(device):
    return sparse.Sites(random_indices(np.random.default_rng(0), SHAPE, 2, 40, device), SHAPE, 2)


@pytest.mark.parametrize("kind", ["submanifold", "strided", "transposed", "reversed"])
def test_conv(device, sites, kind):
    kernel_map = {
        "submanifold": lambda: sparse.submanifold_map(sites, 3),
        "strided": lambda: sparse.strided_map(sites, 3, 2, 1),
        "transposed": lambda: sparse.transposed_map(sites, 3, 2, 1),
        "reversed": lambda: sparse.strided_map(sites, 3, 2, 1).reversed(),
    }[kind]()
    source = kernel_map.input
    leaves = leaves_of(device, (len(source), 3), (5, 3, 3, 3), (5,))
    features, weight, bias = oracle = [double(leaf) for leaf in leaves]
    window = {"stride": 1 if kind == "submanifold" else 2, "padding": 1}
    dense = scatter(features, source.indices, source.spatial_shape, 2)
    dense = dense_conv(dense, weight, transposed=kind in ("transposed", "reversed"), **window)
    got = sparse.conv(leaves[0], leaves[1], kernel_map, leaves[2])
    assert_same_derivatives(got, gather(dense, kernel_map.output.indices) + bias, leaves, oracle)


def test_a_penalty_on_the_gradient_of_a_plain_sum(device, sites):
    """Here the incoming gradient is a constant, and only the saved inputs link the penalty to the weight."""
    leaves = leaves_of(device, (40, 3), (5, 3, 3, 3))
    oracle = [double(leaf) for leaf in leaves]

    def penalty_grad(out, features, weight):
        (slope,) = torch.autograd.grad(out.sum(), features, create_graph=True)
        return torch.autograd.grad(slope.square().sum(), weight)[0]

    got = sparse.conv(*leaves, sparse.submanifold_map(sites, 3))
    wanted = gather(dense_conv(scatter(oracle[0], sites.indices, SHAPE, 2), oracle[1], padding=1), sites.indices)
    assert_close(penalty_grad(got, *leaves), penalty_grad(wanted, *oracle))


@pytest.mark.parametrize("ties", [False, True])
def test_max_pool(device, sites, ties):
    kernel_map = sparse.strided_map(sites, 3, 2, 1)
    features = (torch.randint(-2, 2, (40, 4)) / 2 if ties else torch.randn(40, 4)).to(device).requires_grad_()
    oracle = double(features)
    lifted = scatter(oracle + 100, sites.indices, SHAPE, 2)  # so that empty cells never win
    wanted = gather(functional.max_pool2d(lifted, 3, 2, 1), kernel_map.output.indices) - 100
    assert_same_derivatives(sparse.max_pool(features, kernel_map), wanted, [features], [oracle])


def test_max_pool_past_the_rows_that_one_digit_numbers(device):
    rows = 2**16 + 6
    indices = functional.pad(torch.arange(rows, dtype=torch.int32, device=device)[:, None], (1, 0))
    (features,) = leaves_of(device, (rows, 1))
    oracle = double(features)
    got = sparse.max_pool(features, sparse.strided_map(sparse.Sites(indices, [rows], 1), 2, 2))
    wanted = oracle.view(-1, 2).max(1, keepdim=True)[0]
    assert_close(derivatives(got, [features], 2)[1], derivatives(wanted, [oracle], 2)[1], 1e-5)


def test_to_dense(device, sites):
    (features,) = leaves_of(device, (40, 3))
    oracle = double(features)
    wanted = scatter(oracle, sites.indices, SHAPE, 2)
    assert_same_derivatives(sparse.to_dense(features, sites), wanted, [features], [oracle])


def test_duplicate_rows(device, sites):
    doubled = sparse.Sites(torch.cat([sites.indices, sites.indices[:5]]), SHAPE, 2)
    leaves = leaves_of(device, (45, 3), (5, 3, 3, 3))
    features, weight = oracle = [double(leaf) for leaf in leaves]
    wanted = gather(dense_conv(scatter(features[:40], sites.indices, SHAPE, 2), weight, padding=1), doubled.indices)
    assert_same_derivatives(sparse.conv(*leaves, sparse.submanifold_map(doubled, 3)), wanted, leaves, oracle)
