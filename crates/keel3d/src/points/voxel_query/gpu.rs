use super::VoxelQuery;
use crate::Result;
use crate::points::slots::SlotsView;
use crate::runtime::gpu::{Param, Ptr, Queue, kernels};

kernels! {
    "points/voxel_query":
    fn voxel_query(
        points: Ptr<f32>,
        point_count: u32,
        centres: Ptr<f32>,
        cells: Ptr<i32>,
        centre_count: u32,
        grid: Ptr<i32>,
        window: Window,
        limit: f32,
        slots: SlotsView,
        faults: Ptr<u64>,
    );
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Window {
    shape: [u32; 4],
    reach: [u32; 3],
}

impl Param for Window {}

pub(super) fn voxel_query(queue: &Queue, query: &VoxelQuery, limit: f32, slots: SlotsView) -> Result<()> {
    let rows = query.centres.shape()[0];
    // SAFETY: the kernel clips each window to the grid, and checks each sample and row before it uses them.
    let faults = queue.report(|faults| unsafe {
        kernel::voxel_query(
            queue.warps(rows),
            queue.contiguous(query.points)?.ptr(),
            query.points.shape()[0] as u32,
            queue.contiguous(query.centres)?.ptr(),
            queue.contiguous(query.cells)?.ptr(),
            rows as u32,
            queue.contiguous(query.grid)?.ptr(),
            Window { shape: [0, 1, 2, 3].map(|axis| query.grid.shape()[axis] as u32), reach: query.reach },
            limit,
            slots,
            faults,
        )
    })?;
    match faults.wait()? {
        [Some(sample), _] => Err(query.no_such_sample(sample)),
        [_, Some(row)] => Err(query.no_such_row(row)),
        _ => Ok(()),
    }
}
