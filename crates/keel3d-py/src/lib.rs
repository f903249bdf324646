//! `keel3d._core`: converts between Python objects and the ops' types. `redirect` also reroutes calls for `--cpu`.

mod arrays;
mod boxes;
mod doctor;
mod error;
mod fields;
mod gpu;
mod images;
mod kitti;
mod losses;
mod points;
mod pooling;
mod pose;
mod rays;
mod redirect;
mod session;
mod sparse;
mod splatting;

#[pyo3::pymodule]
mod _core {
    #[pymodule_export]
    use crate::boxes::{bev_overlaps_into, box_overlaps, nms};
    #[pymodule_export]
    use crate::doctor::{diagnose, doctor};
    #[pymodule_export]
    use crate::error::GpuError;
    #[pymodule_export]
    use crate::fields::{
        basis_encode, field_forward, grid_gather, grid_input_grad, grid_levels, grid_scatter, mlp_backward,
        mlp_forward, mlp_is_fused, uniform_draws,
    };
    #[pymodule_export]
    use crate::gpu::{declared_kernels, embedded_ptx, gpu_info, launched_kernels, packed};
    #[pymodule_export]
    use crate::images::{
        attend, attention_grads, deform_columns, deform_columns_grads, deform_conv, deform_conv_is_fused, roi_align,
        roi_align_grad,
    };
    #[pymodule_export]
    use crate::kitti::{kitti_curves, kitti_labels};
    #[pymodule_export]
    use crate::losses::{focal_loss, ssim, ssim_grad};
    #[pymodule_export]
    use crate::points::{
        add_groups_back, ball_query, farthest_by_distance, farthest_points, first_box, first_in_cells, first_maxima,
        gather_groups, k_nearest, list_neighbours, nearest_both_ways, nearest_listed, points_in_boxes, pool_cells,
        read_counts, scatter, sort_into_cells, spread, three_nearest, voxel_groups, voxel_query,
    };
    #[pymodule_export]
    use crate::pooling::{lift_splat, lift_splat_grads, pool, pool_grad, pooling_plan};
    #[pymodule_export]
    use crate::pose::{five_point, plain_ransac, refine_essential, relative_poses};
    #[pymodule_export]
    use crate::rays::{cumprod, cumprod_grad, cumsum, intersect_boxes, march};
    #[pymodule_export]
    use crate::redirect::redirect;
    #[pymodule_export]
    use crate::session::thread_count;
    #[pymodule_export]
    use crate::sparse::{
        Map, Voxelizer, conv, conv_features_grad, conv_weight_grad, first_rows, map_between, max_pool, max_pool_grad,
        strided_map, submanifold_map,
    };
    #[pymodule_export]
    use crate::splatting::{adam_step, blend, blend_grads, harmonics, harmonics_grads, project, project_grads};

    #[pymodule_export]
    #[allow(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
