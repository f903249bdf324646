"""`mmcv._ext`, of mmcv 1.x and mmcv-lite 2.x."""

from __future__ import annotations

from keel3d import __version__
from keel3d.compat._dropins.mmcv import _boxes, _roi_align
from keel3d.compat._dropins.mmcv._attention import ms_deform_attn_backward, ms_deform_attn_forward  # noqa: F401
from keel3d.compat._dropins.mmcv._boxes import (  # noqa: F401
    box_iou_rotated,
    diff_iou_rotated_sort_vertices_forward,
    iou3d_nms3d_forward,
    iou3d_nms3d_normal_forward,
    nms,
    nms_rotated,
)
from keel3d.compat._dropins.mmcv._deform_conv import (  # noqa: F401
    deform_conv_backward_input,
    deform_conv_backward_parameters,
    deform_conv_forward,
    modulated_deform_conv_backward,
    modulated_deform_conv_forward,
)
from keel3d.compat._dropins.mmcv._focal_loss import (  # noqa: F401
    sigmoid_focal_loss_backward,
    sigmoid_focal_loss_forward,
)
from keel3d.compat._dropins.mmcv._grouping import (  # noqa: F401
    gather_points_backward,
    gather_points_forward,
    group_points_backward,
    group_points_forward,
    stack_group_points_backward,
    stack_group_points_forward,
    three_interpolate_backward,
    three_interpolate_forward,
)
from keel3d.compat._dropins.mmcv._in_boxes import (  # noqa: F401
    points_in_boxes_all_forward,
    points_in_boxes_cpu_forward,
    points_in_boxes_part_forward,
    roiaware_pool3d_backward,
    roiaware_pool3d_forward,
    roipoint_pool3d_forward,
)
from keel3d.compat._dropins.mmcv._searches import (  # noqa: F401
    ball_query_forward,
    furthest_point_sampling_forward,
    furthest_point_sampling_with_dist_forward,
    knn_forward,
    stack_ball_query_forward,
    three_nn_forward,
)
from keel3d.compat._dropins.mmcv._sparse import (  # noqa: F401
    get_indice_pairs_2d_forward,
    get_indice_pairs_3d_forward,
    get_indice_pairs_4d_forward,
    indice_conv_backward,
    indice_conv_forward,
    indice_maxpool_backward,
    indice_maxpool_forward,
)
from keel3d.compat._dropins.mmcv._voxels import (  # noqa: F401
    dynamic_point_to_voxel_backward,
    dynamic_point_to_voxel_forward,
    dynamic_voxelize_forward,
    hard_voxelize_forward,
)

# A build of the user's own does more: it pools by the maximum too, and the overlap had other boxes up to 1.5.0.
__fallbacks__ = {
    function.__name__: function
    for function in (
        _boxes.iou3d_boxes_overlap_bev_forward,
        _roi_align.roi_align_backward,
        _roi_align.roi_align_forward,
    )
}


class _AnyFunction:
    def __contains__(self, name: str) -> bool:
        return not name.startswith("_")


# `mmcv.ops` checks at import for about a hundred, which differ from release to release.
__lacking__ = _AnyFunction()


def get_compiler_version() -> str:
    return f"keel3d {__version__}"


def get_compiling_cuda_version() -> str:
    """That of the compiler which made keel3d's portable kernels. Only reports of the environment ask."""
    return "11.8"
