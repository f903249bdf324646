//! The CPU path. The callers have checked types, shapes and devices.

mod conv;
mod index;
mod map;
mod multiply;
mod pool;
mod voxelize;
mod weight_grad;

pub(super) use conv::conv;
pub(super) use map::{first_rows, reverse_table, strided_table, submanifold_table};
pub(super) use pool::{max_pool, max_pool_grad};
pub(super) use voxelize::voxelize;
pub(super) use weight_grad::weight_grad;

/// Rows that a thread takes at a time.
const CHUNK_ROWS: usize = 256;
