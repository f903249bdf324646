//! Launches max pooling; see `pool.cu`.

use crate::gpu::{Kernel, Param, Queue};
use crate::sparse::Ties;
use crate::sparse::map::Table;
use crate::{Array, Result};

const MAX_POOL: Kernel = Kernel("sparse/pool", c"max_pool");
const MAX_POOL_GRAD: Kernel = Kernel("sparse/pool", c"max_pool_grad");

#[repr(C)]
struct TableView {
    neighbours: usize,
    taps: u32,
    mirrored: u32,
}

impl Param for TableView {}

fn view(table: &Table) -> TableView {
    TableView { neighbours: table.neighbours.address(), taps: table.taps() as u32, mirrored: table.mirrored.into() }
}

pub fn max_pool(queue: &Queue, features: &Array, table: &Table, floor: f32) -> Result<Array> {
    let (features, dtype, channels) = (queue.contiguous(features)?, features.dtype(), features.shape()[1]);
    let out = queue.empty(dtype, &[table.rows(), channels])?;
    let params: &[&dyn Param] =
        &[&features.address(), &(dtype as i32), &(channels as u32), &view(table), &floor, &out.len(), &out.address()];
    // SAFETY: the table's entries are rows of `features`, and each thread writes one element of `out`.
    unsafe { queue.for_each(MAX_POOL, out.len(), params) }?;
    Ok(out)
}

pub fn max_pool_grad(
    queue: &Queue,
    [features, out, grad]: [&Array; 3],
    [table, reversed]: [&Table; 2],
    ties: Ties,
) -> Result<Array> {
    let (features, out, grad) = (queue.contiguous(features)?, queue.contiguous(out)?, queue.contiguous(grad)?);
    let result = queue.empty(features.dtype(), features.shape())?;
    let params: &[&dyn Param] = &[
        &features.address(),
        &out.address(),
        &grad.address(),
        &(features.dtype() as i32),
        &(features.shape()[1] as u32),
        &view(table),
        &view(reversed),
        &u32::from(ties == Ties::Every),
        &result.len(),
        &result.address(),
    ];
    // SAFETY: each table's entries are rows of the other side, and each thread writes one element of `result`.
    unsafe { queue.for_each(MAX_POOL_GRAD, result.len(), params) }?;
    Ok(result)
}
