//! Launches `grid.cu`.

use std::ffi::CStr;

use super::variants::grid_module;
use crate::fields::grid::{Grid, Interpolation, Level, MOST_LEVELS, Points};
use crate::gpu::{BLOCK, Kernel, Param, Queue};
use crate::{Array, DType, Result, Target};

/// Output columns in a group of levels, so that nerfacto's tables take 16 MB of L2 at a time.
fn group_width(table: DType) -> usize {
    32 / table.size()
}

/// A kernel reads the fields up to the levels.
#[repr(C)]
pub(super) struct GridView {
    x: usize,
    direction: usize,
    points: u32,
    level_count: u32,
    /// Output columns in a group of levels: 8 or 16.
    group_width: u32,
    interpolation: Interpolation,
    levels: [Level; MOST_LEVELS],
    module: String,
    memory: (Array, Option<Array>),
}

impl Param for GridView {}

impl GridView {
    pub(super) fn of(queue: &Queue, grid: &Grid, Points { x, direction }: Points, group_width: usize) -> Result<Self> {
        let memory = (queue.contiguous(x)?, direction.map(|direction| queue.contiguous(direction)).transpose()?);
        let mut levels = [Level::default(); MOST_LEVELS];
        levels[..grid.levels.len()].copy_from_slice(&grid.levels);
        Ok(Self {
            x: memory.0.address(),
            direction: memory.1.as_ref().map_or(0, Array::address),
            points: x.shape()[0] as u32,
            level_count: grid.levels.len() as u32,
            group_width: group_width as u32,
            interpolation: grid.interpolation,
            levels,
            module: grid_module([grid.dims, grid.features], direction.is_some()),
            memory,
        })
    }

    fn kernel(&self, name: &'static CStr) -> Kernel<'_> {
        Kernel(&self.module, name)
    }
}

pub fn gather(queue: &Queue, grid: &Grid, points: Points, table: &Array, dtype: DType) -> Result<Array> {
    let group_width = group_width(table.dtype());
    let (view, table) = (GridView::of(queue, grid, points, group_width)?, queue.aligned(table)?);
    let out = queue.empty(dtype, &[points.count(), grid.width()])?;
    let blocks = points.count().div_ceil(BLOCK as usize / 2) * grid.width().div_ceil(group_width);
    // SAFETY: an entry is reduced to its level's size whatever x holds, and tiles are clipped to the output.
    unsafe { queue.launch(view.kernel(c"gather"), blocks, BLOCK, &[&view, &table, &table.dtype(), &dtype, &out]) }?;
    Ok(out)
}

pub fn scatter(queue: &Queue, grid: &Grid, points: Points, grad: &Array, scale: f32, out: &Target) -> Result<()> {
    let group_width = group_width(DType::F32);
    let (view, grad) = (GridView::of(queue, grid, points, group_width)?, queue.contiguous(grad)?);
    let blocks = points.count().div_ceil(BLOCK as usize) * grid.width().div_ceil(group_width);
    // SAFETY: an entry is reduced to its level's size whatever x holds, and tiles are clipped to the gradient.
    unsafe { queue.launch(view.kernel(c"scatter"), blocks, BLOCK, &[&view, &grad, &grad.dtype(), &scale, out.array()]) }
}

pub fn slopes(queue: &Queue, grid: &Grid, points: Points, table: &Array, grad: &Array, scale: f32) -> Result<Array> {
    let group_width = group_width(table.dtype());
    let (view, out) = (GridView::of(queue, grid, points, group_width)?, queue.empty(DType::F32, points.x.shape())?);
    let (table, grad) = (queue.aligned(table)?, queue.contiguous(grad)?);
    for first_column in (0..grid.width() as u32).step_by(group_width) {
        let params: &[&dyn Param] = &[&view, &first_column, &table, &table.dtype(), &grad, &grad.dtype(), &scale, &out];
        // SAFETY: an entry is reduced to its level's size whatever x holds, and a pair of lanes writes one row.
        unsafe { queue.for_each(view.kernel(c"add_slopes"), 2 * points.count(), params) }?;
    }
    Ok(out)
}
