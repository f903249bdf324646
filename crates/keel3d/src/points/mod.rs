//! Searches in point clouds. The stable interface is Python's.
//!
//! Samples are stacked in one array, and a list gives each one's number of rows. A search stays within its sample.

mod ball_query;
mod cloud;
mod curve;
mod farthest_by_distance;
mod farthest_points;
mod grouping;
mod in_boxes;
mod index;
mod k_nearest;
mod nearest_listed;
mod neighbourhoods;
mod pool_cells;
mod samples;
mod scatter;
mod slots;
mod stack;
mod voxel_groups;
mod voxel_query;

pub use ball_query::ball_query;
pub(crate) use curve::gpu::curve_order;
pub use farthest_by_distance::farthest_by_distance;
pub use farthest_points::farthest_points;
pub use grouping::{add_groups_back, gather_groups};
pub use in_boxes::{first_box, points_in_boxes, sort_into_cells};
pub use k_nearest::{k_nearest, nearest_both_ways, three_nearest};
pub use nearest_listed::{Listed, nearest_listed};
pub use neighbourhoods::{Neighbourhood, first_in_cells, list_neighbours};
pub use pool_cells::pool_cells;
pub use scatter::{Groups, Reduce, first_maxima, scatter, spread};
pub use slots::Slots;
pub use stack::{Numbering, Stacked, read_counts};
pub use voxel_groups::voxel_groups;
pub use voxel_query::{VoxelQuery, voxel_query};
