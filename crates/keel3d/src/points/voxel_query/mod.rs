//! The first points in the cells around each centre's own.

mod cpu;
mod gpu;

use super::Slots;
use super::stack::{check_float_rows, squared_radius};
use crate::runtime::context::Size::{Any, Is};
use crate::{Array, Context, DType, Error, Result};

/// Where [`voxel_query`] looks.
pub struct VoxelQuery<'a> {
    /// `[rows, 3]`.
    pub points: &'a Array,
    /// `[centres, 3]`.
    pub centres: &'a Array,
    /// `[centres, 4]`: sample, z, y, x.
    pub cells: &'a Array,
    /// `[batch, z, y, x]`: a row of `points`, or -1.
    pub grid: &'a Array,
    /// How many cells to go each way along z, y and x.
    pub reach: [u32; 3],
}

impl VoxelQuery<'_> {
    fn no_such_sample(&self, sample: i32) -> Error {
        Error::value("cells", format!("samples from 0 to below {}", self.grid.shape()[0]), sample)
    }

    fn no_such_row(&self, row: i32) -> Error {
        Error::value("grid", format!("rows below {}", self.points.shape()[0]), row)
    }
}

/// As [`super::ball_query`], in the order of the cells, and taking points at exactly `radius` too.
pub fn voxel_query(context: &Context, query: &VoxelQuery, radius: f32, slots: Slots) -> Result<Array> {
    check_float_rows(context, "points", query.points, 3)?;
    let centres = check_float_rows(context, "centres", query.centres, 3)?;
    context.check("cells", query.cells, &[DType::I32], [Is(centres), Is(4)])?;
    context.check("grid", query.grid, &[DType::I32], ["batch", "z", "y", "x"].map(Any))?;
    slots.check(context, centres, &[query.points, query.centres, query.cells, query.grid])?;
    // A point at infinity is within no radius.
    let limit = squared_radius("radius", radius)?.min(f32::MAX);
    match context.gpu() {
        Some(queue) => slots.on_gpu(queue, centres, |slots| gpu::voxel_query(queue, query, limit, slots)),
        None => {
            let rows = cpu::voxel_query(context, query, limit, slots.count)?;
            slots.filled_from(rows)
        }
    }
}
