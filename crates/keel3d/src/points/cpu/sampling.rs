//! Farthest point sampling. Points go in buckets along a Z-order curve, and a pick updates only those that it can reach.

use super::cloud::{Bounds, Point, distance_squared};
use crate::parallel::for_each_chunk;
use crate::points::{Numbering, Samples, Stack};
use crate::{Array, Context, Result};

const AXIS_BITS: u32 = 9;

/// The farther point has the greater key, and then the lower row.
fn key(distance: f32, row: u32) -> u64 {
    u64::from(distance.to_bits()) << 32 | u64::from(!row)
}

struct Bucket<'a> {
    bounds: Bounds,
    /// A point, its row, and its squared distance from the nearest pick.
    members: &'a mut [(Point, u32, f32)],
    farthest: u64,
}

impl Bucket<'_> {
    fn update(&mut self, pick: &Point) {
        if self.bounds.distance_squared(pick) < f32::from_bits((self.farthest >> 32) as u32) {
            let keys = self.members.iter_mut().map(|(point, row, nearest)| {
                *nearest = nearest.min(distance_squared(point, pick));
                key(*nearest, *row)
            });
            self.farthest = keys.max().unwrap_or(0);
        }
    }
}

fn sample(points: &[Point], first_row: usize, chosen: &mut [i32]) {
    let finite = points.iter().zip(0..).filter(|(point, _)| point.iter().all(|at| at.is_finite()));
    let mut members: Vec<_> = finite.map(|(&point, row)| (point, row, f32::INFINITY)).collect();
    let Bounds { low, high } = Bounds::of(members.iter().map(|member| &member.0));
    let scale = ((1 << AXIS_BITS) - 1) as f32 / (0..3).map(|axis| high[axis] - low[axis]).fold(0.0, f32::max);
    members.sort_by_cached_key(|(point, ..)| {
        let cell = [0, 1, 2].map(|axis| ((point[axis] - low[axis]) * scale) as u32);
        (0..3 * AXIS_BITS).fold(0, |code, bit| code | (cell[bit as usize % 3] >> (bit / 3) & 1) << bit)
    });
    // This balances the look at every bucket against the work in the few that change.
    let size = (members.len().isqrt() / 2).max(16);
    let buckets = members.chunks_mut(size).map(|members| Bucket {
        bounds: Bounds::of(members.iter().map(|member| &member.0)),
        farthest: members.iter().map(|&(_, row, nearest)| key(nearest, row)).max().unwrap_or(0),
        members,
    });
    let (mut buckets, mut latest) = (buckets.collect::<Vec<_>>(), 0);
    for slot in chosen {
        *slot = (first_row + latest) as i32;
        buckets.iter_mut().for_each(|bucket| bucket.update(&points[latest]));
        latest = buckets.iter().map(|bucket| bucket.farthest).max().map_or(0, |key| !(key as u32) as usize);
    }
}

pub(in crate::points) fn farthest_points(
    context: &Context,
    stack: &Stack,
    wanted: &Samples,
    numbering: Numbering,
) -> Result<Array> {
    let points = stack.rows.to_host()?;
    context.host_array(&[wanted.total()], |mut rest: &mut [i32]| {
        let mut parts: Vec<_> = wanted.sizes().filter_map(|size| rest.split_off_mut(..size)).collect();
        for_each_chunk(context.threads(), &mut parts, 1, |(): &mut (), index, part| {
            let rows = stack.samples.rows(index);
            sample(&points.as_chunks().0[rows.clone()], rows.start - numbering.origin(rows.start), part[0]);
        });
        Ok(())
    })
}
