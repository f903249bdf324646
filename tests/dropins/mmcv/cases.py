"""A call of each function, with its outputs allocated as mmcv's wrappers do."""

import inspect

import torch
from contract.case import Case
from keel3d.compat._dropins.mmcv import _boxes, _ext
from ops.images.cases import some_rois

from dropins.mmcv.convolutions import CONVOLUTIONS

FUNCTIONS = {**vars(_ext), **_ext.__fallbacks__, "nms_rotated": _boxes._nms_in_order}
B, N, M, C, K = 2, 40, 7, 5, 4


def zeros(draw, *shape, dtype=torch.float32):
    return torch.zeros(shape, dtype=dtype, device=draw.device)


def ints(draw, *shape):
    return zeros(draw, *shape, dtype=torch.int32)


def boxes(draw, *shape):
    return torch.cat(
        [draw.floats(*shape, 3, low=-1), draw.floats(*shape, 3, low=0.8, high=2), draw.normal(*shape, 1)], -1
    )


def rectangles(draw, count):
    return boxes(draw, count)[:, [0, 1, 3, 4, 6]]


def cloud(draw, *shape):
    return draw.floats(*shape, 3, low=-1)


def grid(draw):
    points = draw.floats(N, C, low=-0.2, high=2.2)
    return dict(points=points, voxel_size=torch.tensor([1, 0.5, 2]), bounds=torch.tensor([0.0, 0, 0, 2, 2, 2]), NDim=3)


def hard_voxels(draw):
    outputs = dict(voxels=zeros(draw, M, K, C), coors=ints(draw, M, 3), counts=ints(draw, M), voxel_num=torch.tensor(0))
    return dict(grid(draw), **outputs, max_points=K, max_voxels=M, deterministic=True)


def scattering(draw, reduce_type="mean"):
    coors = draw.integers(N, 3, low=-1, high=2)
    # Every seed then gives the same number of voxels.
    coors[-8:] = torch.cartesian_prod(*[torch.arange(2)] * 3)
    return dict(feats=draw.normal(N, C).round(), coors=coors, reduce_type=reduce_type)


def scattering_back(draw, reduce_type="mean"):
    given = scattering(draw, reduce_type)
    reduced, _, voxels, counts = FUNCTIONS["dynamic_point_to_voxel_forward"](**given)
    return dict(
        given,
        grad_feats=zeros(draw, N, C),
        grad=draw.normal(*reduced.shape),
        reduced=reduced,
        voxels=voxels,
        counts=counts,
    )


def overlaps(draw):
    return dict(
        boxes1=rectangles(draw, M), boxes2=rectangles(draw, K), ious=zeros(draw, M * K), mode_flag=1, aligned=False
    )


def upright(draw):
    low = draw.floats(N, 2, high=9)
    return dict(
        boxes=torch.cat([low, low + draw.floats(N, 2, high=6)], 1), scores=draw.normal(N), iou_threshold=0.2, offset=1
    )


def suppression(draw):
    outputs = dict(keep=zeros(draw, N, dtype=torch.int64), keep_num=zeros(draw, dtype=torch.int64))
    return dict(boxes=boxes(draw, N), **outputs, nms_overlap_thresh=0.2)


def polygons(draw):
    mask = draw.floats(B, M, 24) < 0.15
    return dict(vertices=draw.normal(B, M, 24, 2), mask=mask, num_valid=mask.sum(2).int())


def in_cells(draw):
    outputs = dict(argmax=ints(draw, K, 2, 2, 2, C), cells=ints(draw, K, 2, 2, 2, 9), pooled=zeros(draw, K, 2, 2, 2, C))
    return dict(rois=boxes(draw, K), pts=cloud(draw, N), features=draw.normal(N, C), **outputs, pool_method=0)


def in_cells_back(draw):
    given = in_cells(draw)
    _ext.roiaware_pool3d_forward(**given)
    return dict(given, grad_out=draw.normal(K, 2, 2, 2, C), grad_in=zeros(draw, N, C))


def in_rois(draw):
    outputs = dict(pooled=zeros(draw, B, K, M, 3 + C), is_empty=ints(draw, B, K))
    return dict(xyz=cloud(draw, B, N), boxes=boxes(draw, B, K), features=draw.normal(B, N, C), **outputs)


def sampling(draw):
    xyz = cloud(draw, B, N)
    dist = (xyz[:, None] - xyz[:, :, None]).square().sum(3)
    return dict(xyz=xyz, dist=dist, temp=zeros(draw, B, N) + 1e10, idx=ints(draw, B, M), b=B, n=N, m=M)


def search(draw):
    outputs = dict(idx=ints(draw, B, M, K), dist2=zeros(draw, B, M, K))
    return dict(
        xyz=cloud(draw, B, N),
        new_xyz=cloud(draw, B, M),
        **outputs,
        b=B,
        n=N,
        m=M,
        nsample=K,
        min_radius=0.3,
        max_radius=0.6,
    )


def counts(draw, *values):
    return draw.tensor(values).int()


def search_in_stack(draw):
    centres = dict(new_xyz=cloud(draw, M), new_cnt=counts(draw, 3, M - 3))
    return dict(
        centres, xyz=cloud(draw, N), cnt=counts(draw, 15, N - 15), idx=ints(draw, M, K), max_radius=0.6, nsample=K
    )


def nearest(draw):
    return dict(
        unknown=cloud(draw, B, M),
        known=cloud(draw, B, N),
        dist2=zeros(draw, B, M, 3),
        idx=ints(draw, B, M, 3),
        b=B,
        n=M,
        m=N,
    )


def grouping(draw, *slots):
    forward = dict(
        features=draw.normal(B, C, N), idx=draw.integers(B, M, *slots, high=N), out=zeros(draw, B, C, M, *slots)
    )
    return dict(
        forward, grad_out=draw.normal(B, C, M, *slots), grad=zeros(draw, B, C, N), b=B, c=C, n=N, npoints=M, nsample=K
    )


def grouping_in_stack(draw):
    forward = dict(features=draw.normal(N, C), idx=draw.integers(M, K, high=15), out=zeros(draw, M, C, K))
    sizes = dict(feat_cnt=counts(draw, 15, N - 15), idx_cnt=counts(draw, 3, M - 3), b=B, c=C, m=M, n=N, nsample=K)
    return dict(forward, grad_out=draw.normal(M, C, K), grad=zeros(draw, N, C), **sizes)


def interpolation(draw):
    return dict(grouping(draw), idx=draw.integers(B, M, 3, high=N), weight=draw.floats(B, M, 3), n=M, m=N)


def focal_loss(draw):
    given = dict(input=4 * draw.normal(N, C), target=draw.integers(N, high=C + 1).long(), weight=draw.floats(C + 1))
    return dict(given, output=zeros(draw, N, C), grad=zeros(draw, N, C), gamma=2.0, alpha=0.25)


def attention(draw):
    given = dict(
        value=draw.normal(B, 26, 3, C),
        where=draw.floats(B, M, 3, 2, K, 2, low=-0.2, high=1.2),
        weights=draw.floats(B, M, 3, 2, K),
    )
    grads = {f"grad_{name}": torch.zeros_like(tensor) for name, tensor in given.items()}
    levels = dict(shapes=draw.tensor([[4, 5], [3, 2]]), starts=draw.tensor([0, 20]))
    return dict(given, **grads, **levels, grad=draw.normal(B, M, 3 * C), im2col_step=64)


def regions(draw):
    bins = dict(output=zeros(draw, M, C, 3, 2), grad=draw.normal(M, C, 3, 2), aligned_height=3, aligned_width=2)
    image = dict(input=draw.normal(B, C, 9, 8), grad_input=zeros(draw, B, C, 9, 8), rois=some_rois(draw, M))
    settings = dict(spatial_scale=0.25, sampling_ratio=-1, pool_mode=1, aligned=False)
    return dict(bins, **image, **settings, argmax_y=None, argmax_x=None)


def in_boxes(*batch, out):
    return lambda draw: dict(boxes=boxes(draw, *batch, K), points=cloud(draw, *batch, N), out=ints(draw, *out))


def exact(tensor):
    return tensor.cpu().double().numpy()


def arguments_of(function, known):
    return {argument: known[argument] for argument in inspect.signature(function).parameters}


def case(name, inputs, outputs="", wide=""):
    """Those that are `wide` may be float64, and the others must then be too."""
    return Case(
        FUNCTIONS[name],
        lambda draw: arguments_of(FUNCTIONS[name], inputs(draw)),
        outputs=tuple(outputs.split()),
        fixed_shape=False,
        accepts=tuple(f"{argument}: float64" for argument in wide.split()),
    )


CASES = [
    *CONVOLUTIONS,
    case("hard_voxelize_forward", hard_voxels, "voxels coors counts voxel_num"),
    case("dynamic_voxelize_forward", lambda draw: dict(grid(draw), coors=ints(draw, N, 3)), "coors"),
    case("dynamic_point_to_voxel_forward", scattering),
    case("dynamic_point_to_voxel_backward", scattering_back, "grad_feats", "feats"),
    case("box_iou_rotated", overlaps, "ious"),
    case("nms", upright),
    case(
        "nms_rotated",
        lambda draw: dict(dets_sorted=rectangles(draw, N), order=draw.normal(N).argsort(), iou_threshold=0.2),
    ),
    case(
        "iou3d_boxes_overlap_bev_forward",
        lambda draw: dict(a=boxes(draw, C), b=boxes(draw, K), out=zeros(draw, C, K)),
        "out",
    ),
    case("iou3d_nms3d_forward", suppression, "keep keep_num"),
    case("iou3d_nms3d_normal_forward", suppression, "keep keep_num"),
    case("diff_iou_rotated_sort_vertices_forward", polygons),
    case("points_in_boxes_part_forward", in_boxes(B, out=(B, N)), "out"),
    case("points_in_boxes_all_forward", in_boxes(B, out=(B, N, K)), "out"),
    case("points_in_boxes_cpu_forward", in_boxes(out=(K, N)), "out"),
    case("roiaware_pool3d_forward", in_cells, "argmax cells pooled"),
    case("roiaware_pool3d_backward", in_cells_back, "grad_in"),
    case("roipoint_pool3d_forward", in_rois, "pooled is_empty"),
    case("furthest_point_sampling_forward", sampling, "idx"),
    case("furthest_point_sampling_with_dist_forward", sampling, "idx"),
    case("ball_query_forward", search, "idx"),
    case("stack_ball_query_forward", search_in_stack, "idx"),
    case("three_nn_forward", nearest, "dist2 idx"),
    case("knn_forward", search, "dist2 idx"),
    case("gather_points_forward", grouping, "out"),
    case("gather_points_backward", grouping, "grad"),
    case("group_points_forward", lambda draw: grouping(draw, K), "out"),
    case("group_points_backward", lambda draw: grouping(draw, K), "grad"),
    case("stack_group_points_forward", grouping_in_stack, "out"),
    case("stack_group_points_backward", grouping_in_stack, "grad"),
    case("three_interpolate_forward", interpolation, "out"),
    case("three_interpolate_backward", interpolation, "grad"),
    case("sigmoid_focal_loss_forward", focal_loss, "output", "input"),
    case("sigmoid_focal_loss_backward", focal_loss, "grad", "input"),
    case("roi_align_forward", regions, "output", "input"),
    case("roi_align_backward", regions, "grad_input", "grad"),
    case("ms_deform_attn_forward", attention),
    case("ms_deform_attn_backward", attention, "grad_value grad_where grad_weights", "value where weights"),
]
