//! The first points within a radius of each centre.
//!
//! Scans and voxel grids keep neighbours together, and are searched as they are. Shuffled points are indexed first.

mod cpu;
mod gpu;

use super::stack::{Numbering, Stack, Stacked, check_slots, squared_radius};
use crate::runtime::gpu::Param;
use crate::{Array, Context, Result};

/// Pairs of a centre and a run of points are tried. If one in `SCATTERED` is near, the points are in no useful order.
/// As in `kernels.cu`.
const PROBES: usize = 1024;
const SCATTERED: usize = 8;
/// A search through the index is repeated for each warp of slots.
const MOST_SLOTS_BY_INDEX: usize = 256;

/// Squared radii, and what each centre gets.
#[derive(Clone, Copy)]
#[repr(C)]
struct Ball {
    inner: f32,
    limit: f32,
    width: u32,
    numbering: Numbering,
}

impl Param for Ball {}

/// Whether trying every pair could take longer than a sort does, if that takes as long as `pairs`.
fn may_index(points: &Stack, centres: &Stack, ball: Ball, pairs: usize) -> bool {
    let largest = points.samples.largest();
    largest > 4096 && ball.width as usize <= MOST_SLOTS_BY_INDEX && centres.samples.total() * largest > pairs
}

/// `[centres, count]` int32: the first points nearer than `radius`. The very first fills spare slots; with none, -1 does.
///
/// Points nearer than `inner_radius` are passed over, but for any at the centre itself.
pub fn ball_query(
    context: &Context,
    points: Stacked,
    centres: Stacked,
    [inner_radius, radius]: [f32; 2],
    count: usize,
    numbering: Numbering,
) -> Result<Array> {
    let points = Stack::points(context, points)?;
    let centres = points.centres(context, centres)?;
    let (inner, limit) = (squared_radius("inner_radius", inner_radius)?, squared_radius("radius", radius)?);
    check_slots("count", count)?;
    let ball = Ball { inner, limit, width: count as u32, numbering };
    match context.gpu() {
        Some(queue) => gpu::ball_query(queue, &points, &centres, ball),
        None => cpu::ball_query(context, &points, &centres, ball),
    }
}
