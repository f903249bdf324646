//! The modules that `keel3d run` serves.

const MODULES: [&str; 4] = ["spconv", "cumm", "essential_matrix", "rotate_iou"];
/// These have no GPU kernels.
const CPU_MODULES: [&str; 7] = [
    "bev_pool_ext",
    "ingroup_inds_cuda",
    "iou3d_nms_cuda",
    "pointnet2_batch_cuda",
    "pointnet2_stack_cuda",
    "roiaware_pool3d_cuda",
    "roipoint_pool3d_cuda",
];

/// Lines of a fix, if any part of `text`, a path or a dotted name, is such a module.
pub(crate) fn advice(text: &str) -> Vec<String> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let mut offers = words.filter_map(|word| match word {
        _ if MODULES.contains(&word) => Some((word, "keel3d run")),
        _ if CPU_MODULES.contains(&word) => Some((word, "keel3d run --cpu")),
        _ => None,
    });
    let line = |(module, command)| {
        format!("# Or build nothing: keel3d has a drop-in for {module}. Put `{command}` before your command")
    };
    offers.next().map(line).into_iter().collect()
}
