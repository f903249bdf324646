//! The modules that `keel3d run` serves.

const MODULES: &[&str] = &[
    "bev_pool_ext",
    "cumm",
    "essential_matrix",
    "ingroup_inds_cuda",
    "iou3d_nms_cuda",
    "pointnet2_batch_cuda",
    "pointnet2_stack_cuda",
    "roiaware_pool3d_cuda",
    "roipoint_pool3d_cuda",
    "rotate_iou",
    "spconv",
    "tinycudann",
    "tinycudann_bindings",
    "voxel_pooling_ext",
    "voxel_pooling_inference_ext",
    "voxel_pooling_train_ext",
];

/// Lines of a fix, if any part of `text`, a path or a dotted name, is such a module.
pub(crate) fn advice(text: &str) -> Vec<String> {
    let mut words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let line =
        |module| format!("# Or build nothing: keel3d has a drop-in for {module}. Put `keel3d run` before your command");
    words.find(|word| MODULES.contains(word)).map(line).into_iter().collect()
}
