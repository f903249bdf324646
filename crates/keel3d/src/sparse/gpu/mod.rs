//! Launches. The callers have checked types, shapes and devices.

mod conv;
mod index;
mod map;
mod order;
mod plan;
mod pool;
mod variants;
mod voxelize;

pub(super) use conv::{conv, weight_grad};
pub(super) use map::{first_rows, reverse_table, strided_table, submanifold_table};
pub(super) use pool::{max_pool, max_pool_grad};
pub(super) use voxelize::voxelize;

use super::voxelize::VoxelGrid;
use super::{Grid, Window};
use crate::gpu::Param;

impl Param for Grid {}
impl Param for Window {}
impl Param for VoxelGrid {}
