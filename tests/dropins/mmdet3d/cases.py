"""A call of each function that is more than another name for one of mmcv's or OpenPCDet's."""

import torch
from contract.case import Case

from dropins.mmcv import cases as mmcv
from dropins.mmcv.cases import B, C, K, M, N, arguments_of, ints, zeros
from dropins.mmdet3d.checkouts import FORKS

OLD = FORKS["old"]


def call(function, known):
    return function(*arguments_of(function, known).values())


def voxels(draw):
    return dict(mmcv.hard_voxels(draw), voxel_size=[1, 0.5, 2], bounds=[0, 0, 0, 2, 2, 2])


def rectangles(draw, count):
    centres, sizes, angles = mmcv.rectangles(draw, count).split(2, 1)
    return torch.cat([centres - sizes / 2, centres + sizes / 2, angles], 1)


def overlaps(draw):
    return dict(a=rectangles(draw, M), b=rectangles(draw, K), out=zeros(draw, M, K))


def suppression(draw):
    return dict(boxes=rectangles(draw, N), keep=torch.zeros(N, dtype=torch.int64), thresh=0.2, device_id=None)


def indices(draw, shape, count=N):
    cells = torch.cartesian_prod(torch.arange(B), *map(torch.arange, shape))
    return cells[draw.rng.permutation(len(cells))[:count]].int().to(draw.device)


def window(draw):
    sizes = dict(ksize=[3, 1, 3], stride=[2, 1, 2], padding=[1, 0, 1], dilation=[1, 1, 1], out_padding=[0, 0, 0])
    grid = dict(indices=indices(draw, (5, 4, 6)), batch_size=B, out_shape=[3, 4, 3], spatial_shape=[5, 4, 6])
    return dict(grid, **sizes, subm=0, transpose=0)


def layer(draw):
    given = dict(window(draw), subm=1, out_shape=[5, 4, 6])
    _, pairs, counts = call(OLD["spconv"].get_indice_pairs_3d, given)
    features = draw.normal(N, C)
    known = dict(given, features=features, filters=draw.normal(3, 1, 3, C, C), grad=draw.normal(N, C), inverse=0)
    out = OLD["spconv"].indice_maxpool_fp32(features, pairs, counts, N)
    return dict(known, indice_pairs=pairs, indice_pair_num=counts, num_activate_out=N, out=out)


def case(folder, name, inputs, outputs="", accepts=()):
    function = getattr(OLD[folder], name)
    return Case(
        function,
        lambda draw: arguments_of(function, inputs(draw)),
        outputs=tuple(outputs.split()),
        fixed_shape=False,
        positional=True,
        accepts=accepts,
    )


CASES = [
    case("voxel", "hard_voxelize", voxels, "voxels coors counts"),
    case("voxel", "dynamic_voxelize", lambda draw: dict(voxels(draw), coors=ints(draw, N, 3)), "coors"),
    case("iou3d", "boxes_overlap_bev_gpu", overlaps, "out"),
    case("iou3d", "boxes_iou_bev_gpu", overlaps, "out"),
    case("iou3d", "nms_gpu", suppression, "keep"),
    case("iou3d", "nms_normal_gpu", suppression, "keep"),
    case("roiaware_pool3d", "points_in_boxes_gpu", mmcv.in_boxes(B, out=(B, N)), "out"),
    case("roiaware_pool3d", "points_in_boxes_batch", mmcv.in_boxes(B, out=(B, N, K)), "out"),
    case("roiaware_pool3d", "points_in_boxes_cpu", mmcv.in_boxes(out=(K, N)), "out"),
    case("roiaware_pool3d", "forward", mmcv.in_cells, "argmax cells pooled"),
    case("ball_query", "ball_query_wrapper", mmcv.search, "idx"),
    case("furthest_point_sample", "furthest_point_sampling_wrapper", mmcv.sampling, "idx"),
    case("furthest_point_sample", "furthest_point_sampling_with_dist_wrapper", mmcv.sampling, "idx"),
    case("knn", "knn_wrapper", mmcv.search, "idx dist2"),
    # These are mmcv's too.
    case("spconv", "get_indice_pairs_3d", window),
    case("spconv", "indice_conv_fp32", layer),
    case("spconv", "indice_conv_backward_fp32", layer, accepts=("features: float64",)),
    case("spconv", "indice_maxpool_fp32", layer),
    case("spconv", "indice_maxpool_backward_fp32", layer, accepts=("features: float64",)),
]
