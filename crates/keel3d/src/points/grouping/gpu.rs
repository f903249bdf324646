use super::Groups;
use crate::points::samples::SamplesView;
use crate::runtime::gpu::{Ptr, Queue, kernels};
use crate::{Array, Result};

kernels! {
    "points/grouping":
    fn move_groups(
        rows: Ptr<u32>,
        of_groups: SamplesView,
        slots: u32,
        of_features: SamplesView,
        channels: u32,
        goes_back: u32,
        features: Ptr<f32>,
        grouped: Ptr<f32>,
        fault: Ptr<u64>,
    );
}

/// Both arrays are row-major.
pub(super) fn move_groups(
    queue: &Queue,
    groups: &Groups,
    features: &Array,
    grouped: &Array,
    goes_back: bool,
) -> Result<()> {
    let rows = queue.contiguous(groups.groups.rows)?;
    // SAFETY: the kernel checks each row against its sample, and each thread has one slot of `grouped`.
    let fault = queue.report(|fault| unsafe {
        kernel::move_groups(
            queue.threads(rows.len()),
            rows.ptr(),
            groups.groups.samples.on_gpu(queue)?.view(),
            rows.shape()[1] as u32,
            groups.of_features.on_gpu(queue)?.view(),
            features.shape()[1] as u32,
            goes_back.into(),
            features.ptr(),
            grouped.ptr(),
            fault,
        )
    })?;
    let [row] = fault.wait()?;
    row.map_or(Ok(()), |row| Err(Groups::no_such_row(row)))
}
