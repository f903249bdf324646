"""OpenPCDet's compiled modules, against recordings of the originals and against brute force."""

import importlib
import json
from pathlib import Path

import numpy as np
import pytest
import torch

RECORDED = np.load(Path(__file__).parents[1] / "recorded/extension_calls.npz")
CALLS = [
    (row, call) for row, call in enumerate(json.loads(str(RECORDED["meta"]))) if call["module"].startswith("pcdet")
]


def module(name):
    return importlib.import_module(name.rpartition(".")[2])


def ints(*values):
    return torch.tensor(values, dtype=torch.int32)


@pytest.mark.parametrize(("row", "call"), CALLS, ids=[f"{row}-{call['function']}" for row, call in CALLS])
def test_recordings(row, call):
    arguments = [
        torch.tensor(RECORDED[f"{row}/in{j}"]) if isinstance(a, dict) else a for j, a in enumerate(call["args"])
    ]
    returned = getattr(module(call["module"]), call["function"])(*arguments)
    pairs = [(arguments[j], RECORDED[f"{row}/out{j}"]) for j in call["outputs"]]
    if "nms_" in call["function"]:
        assert returned == call["returned"]
        pairs = [(ours[:returned], theirs[:returned]) for ours, theirs in pairs]
    elif f"{row}/returned" in RECORDED:
        pairs.append((returned, RECORDED[f"{row}/returned"]))
    assert pairs
    for ours, theirs in pairs:
        # Upstream's areas are not exact; test_boxes.py holds ours tightly.
        np.testing.assert_allclose(ours, theirs, rtol=1e-6, atol=1e-2 if "_bev_" in call["function"] else 1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_searches_on_a_lattice_full_of_ties(seed):
    torch.manual_seed(seed)
    ops, counts, centre_counts = module("pointnet2_stack_cuda"), ints(40, 2, 0, 70), ints(70, 3, 0, 9)
    points, centres = (torch.randint(0, 6, (int(n.sum()), 3)).float() for n in (counts, centre_counts))
    near, distances, nearest = torch.zeros(82, 5).int(), torch.zeros(82, 3), torch.zeros(82, 3).int()
    ops.ball_query_wrapper(4, 82, 2.0, 5, centres, centre_counts, points, counts, near)
    ops.three_nn_wrapper(centres, centre_counts, points, counts, distances, nearest)
    starts = counts.cumsum(0) - counts
    for centre, sample in enumerate(torch.arange(4).repeat_interleave(centre_counts.long())):
        squares = (points[starts[sample] :][: counts[sample]] - centres[centre]).square().sum(1)
        hits = (squares < 4).nonzero().flatten().tolist()
        assert near[centre].tolist() == ((hits + hits[:1] * 5)[:5] if hits else [-1, 0, 0, 0, 0])
        best = [*sorted(zip(squares.tolist(), range(starts[sample], 112))), (np.inf, starts[sample])][:3]
        assert list(zip(distances[centre].tolist(), nearest[centre].tolist())) == best

    chosen, wanted = torch.zeros(55).int(), ints(30, 5, 0, 20)
    ops.stack_farthest_point_sampling_wrapper(points, None, counts, chosen, wanted)
    for cloud, start, rows in zip(points.split(counts.tolist()), starts, chosen.split(wanted.tolist())):
        picks = [0] * bool(len(rows))
        while len(picks) < len(rows):
            picks.append(int(np.argmax((cloud[:, None] - cloud[picks]).square().sum(2).amin(1).numpy())))
        assert (rows - start).tolist() == picks


def test_more_than_256_cells_along_an_axis():
    cells, pooled = torch.zeros(1, 300, 1, 1, 3).int(), torch.zeros(1, 300, 1, 1, 1)
    box, point = torch.tensor([[150.0, 0, 0, 300, 1, 1, 0]]), torch.tensor([[299.5, 0, 0]])
    module("roiaware_pool3d_cuda").forward(box, point, torch.tensor([[-2.0]]), pooled.int(), cells, pooled, 0)
    assert pooled.flatten().tolist() == [0] * 299 + [-2]


def test_members_are_numbered_within_their_groups():
    out = torch.zeros(6, dtype=torch.long)
    module("ingroup_inds_cuda").forward(torch.tensor([5, 2, 5, 5, 9, 2]), out)
    assert out.tolist() == [0, 0, 1, 2, 0, 1]


def test_bad_input_is_refused():
    ops, points, out = module("pointnet2_stack_cuda"), torch.rand(4, 3), torch.zeros(4, 2).int()
    with pytest.raises(ValueError, match="counts: expected counts that add up to 4, got 9"):
        ops.ball_query_wrapper(1, 4, 1.0, 2, points, ints(4), points, ints(9), out)
    with pytest.raises(ValueError, match="idx: expected rows of the points' own sample, got 2"):
        ops.group_points_wrapper(2, 4, 3, 2, points, ints(2, 2), out + 2, ints(2, 2), torch.zeros(4, 3, 2))
    with pytest.raises(ValueError, match="grid: expected rows below 4, got 7"):
        ops.voxel_query_wrapper(
            4, 1, 1, 1, 2, 1.0, 1, 1, 1, points, points, torch.zeros(4, 4).int(), ints([[[7]]]), out
        )
    with pytest.raises(ValueError, match="expected at least one point"):
        ops.farthest_point_sampling_wrapper(1, 0, 2, torch.zeros(1, 0, 3), None, out[:1])
    with pytest.raises(NotImplementedError, match="PV-RCNN"):
        ops.vector_pool_wrapper()
    points[1] = np.nan
    ops.farthest_point_sampling_wrapper(1, 4, 3, points[None], None, chosen := torch.zeros(1, 3).int())
    assert sorted(chosen[0].tolist()) == [0, 2, 3]
