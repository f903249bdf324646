use super::VoxelQuery;
use crate::runtime::gpu::{Param, Ptr, Queue, kernels, room};
use crate::{Array, DType, Result};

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
        width: u32,
        out: Ptr<i32>,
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

pub fn voxel_query(queue: &Queue, query: &VoxelQuery, limit: f32, count: usize) -> Result<Array> {
    let rows = query.centres.shape()[0];
    let out = queue.empty(DType::I32, &[rows, count])?;
    let faults = queue.scratch(room(2).zeroed())?;
    // SAFETY: the kernel clips each window to the grid, and checks each sample and row before it uses them.
    unsafe {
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
            count as u32,
            out.ptr(),
            faults.ptr(),
        )
    }?;
    match queue.read_faults(&faults)? {
        [Some(sample), _] => Err(query.no_such_sample(sample)),
        [_, Some(row)] => Err(query.no_such_row(row)),
        _ => Ok(out),
    }
}
