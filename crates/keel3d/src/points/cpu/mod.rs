//! Searches on the CPU. The callers have checked types, shapes and devices.

mod cloud;
mod grouping;
mod in_boxes;
mod neighbours;
mod sampling;

pub(super) use grouping::{add_groups_back, gather_groups};
pub(super) use in_boxes::{first_box, points_in_boxes, pool_cells, sort_into_cells};
pub(super) use neighbours::{ball_query, three_nearest, voxel_query};
pub(super) use sampling::farthest_points;
