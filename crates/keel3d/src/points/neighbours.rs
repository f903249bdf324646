//! The points near each of a set of centres.

use std::ops::Range;

use super::{Point, Rows, distance_squared, samples};
use crate::context::Size;
use crate::parallel::for_each_chunk;
use crate::{Array, Context, DType, Error, Result};

const CENTRES_IN_A_TASK: usize = 64;

/// Makes `[centres, width]` int32, a row at a time.
fn for_each_centre(
    context: &Context,
    centres: usize,
    width: usize,
    fill: impl Fn(usize, &mut [i32]) + Sync,
) -> Result<Array> {
    context.host_array(&[centres, width], |out: &mut [i32]| {
        for_each_chunk(context.threads(), out, width.saturating_mul(CENTRES_IN_A_TASK), |(): &mut (), task, rows| {
            rows.chunks_mut(width).zip(task * CENTRES_IN_A_TASK..).for_each(|(row, centre)| fill(centre, row));
        });
        Ok(())
    })
}

/// Takes the first hits, and repeats the very first in the spare slots. With none, all are -1.
fn fill_with(row: &mut [i32], hits: impl Iterator<Item = usize>) {
    let filled = row.iter_mut().zip(hits).map(|(slot, hit)| *slot = hit as i32).count();
    let spare = if filled == 0 { -1 } else { row[0] };
    row[filled..].fill(spare);
}

/// Points, and centres that each look only in their own sample.
struct Stacks<'a> {
    points: Rows<'a, 3>,
    centres: Rows<'a, 3>,
    of_points: Vec<Range<usize>>,
    of_centres: Vec<Range<usize>>,
}

impl<'a> Stacks<'a> {
    fn of(context: &Context, points: [&'a Array; 2], centres: [&'a Array; 2]) -> Result<Self> {
        let (counts, centre_counts) = (points[1], centres[1]);
        let (points, centres) = (Rows::of(context, "points", points[0])?, Rows::of(context, "centres", centres[0])?);
        let of_points = samples(context, "counts", counts, Size::Any("batch"), Some(points.len()))?;
        let of_centres =
            samples(context, "centre_counts", centre_counts, Size::Is(of_points.len()), Some(centres.len()))?;
        Ok(Self { points, centres, of_points, of_centres })
    }

    /// The first row of a centre's sample, and its squared distance to each point there.
    fn distances(&self, centre: usize) -> (usize, impl Iterator<Item = f32>) {
        let rows = self.of_points[self.of_centres.partition_point(|rows| rows.end <= centre)].clone();
        let from: Point = self.centres[centre];
        (rows.start, self.points[rows].iter().map(move |point| distance_squared(point, &from)))
    }
}

/// The first `count` points of the same sample that are nearer than `radius`, numbered within the sample.
///
/// `points` and `centres` are each an array and its counts.
pub fn ball_query(
    context: &Context,
    points: [&Array; 2],
    centres: [&Array; 2],
    radius: f32,
    count: usize,
) -> Result<Array> {
    let stacks = Stacks::of(context, points, centres)?;
    for_each_centre(context, stacks.centres.len(), count, |centre, row| {
        let within = stacks.distances(centre).1.enumerate().filter(|&(_, distance)| distance < radius * radius);
        fill_with(row, within.map(|(point, _)| point));
    })
}

/// The squared distances and stack rows of the three nearest points. The lower row wins a tie.
///
/// A neighbour that does not exist is at infinity, in the sample's first row.
pub fn three_nearest(context: &Context, points: [&Array; 2], centres: [&Array; 2]) -> Result<[Array; 2]> {
    let stacks = Stacks::of(context, points, centres)?;
    let mut best = crate::array::filled([(f32::INFINITY, 0); 3], stacks.centres.len())?;
    for_each_chunk(context.threads(), &mut best, CENTRES_IN_A_TASK, |(): &mut (), task, best| {
        for (best, centre) in best.iter_mut().zip(task * CENTRES_IN_A_TASK..) {
            let (first, distances) = stacks.distances(centre);
            best.fill((f32::INFINITY, first as i32));
            for (distance, row) in distances.zip(first..) {
                if distance < best[2].0 {
                    let place = best.partition_point(|other| other.0 <= distance);
                    best[place..].rotate_right(1);
                    best[place] = (distance, row as i32);
                }
            }
        }
    });
    let (distances, rows): (Vec<f32>, Vec<i32>) = best.iter().flatten().copied().unzip();
    Ok([context.host_copy(&[best.len(), 3], &distances)?, context.host_copy(&[best.len(), 3], &rows)?])
}

/// The first `count` points within `radius`, among those of the cells within `reach` of each centre's own.
///
/// `centres` is their positions, and their cells as `[rows, 4]` sample, z, y, x. `grid` is `[batch, z, y, x]`, and
/// holds a row of `points`, or -1.
pub fn voxel_query(
    context: &Context,
    points: &Array,
    [centres, cells]: [&Array; 2],
    grid: &Array,
    reach: [u32; 3],
    radius: f32,
    count: usize,
) -> Result<Array> {
    let (points, centres) = (Rows::<3>::of(context, "points", points)?, Rows::<3>::of(context, "centres", centres)?);
    context.check("cells", cells, &[DType::I32], [Size::Is(centres.len()), Size::Is(4)])?;
    let [batch, depth, height, width] =
        context.check("grid", grid, &[DType::I32], ["batch", "z", "y", "x"].map(Size::Any))?;
    let (cells, grid) = (cells.to_host::<i32>()?, grid.to_host::<i32>()?);
    let cells = cells.as_chunks::<4>().0;
    if let Some(cell) = cells.iter().find(|cell| cell[0] as usize >= batch) {
        return Err(Error::value("cells", format!("samples from 0 to below {batch}"), cell[0]));
    }
    if let Some(row) = grid.iter().max().filter(|&&row| row >= points.len() as i32) {
        return Err(Error::value("grid", format!("rows below {}", points.len()), row));
    }
    for_each_centre(context, centres.len(), count, |centre, row| {
        let around = |axis: usize, size: usize| {
            let (at, reach) = (i64::from(cells[centre][axis + 1]), i64::from(reach[axis]));
            (at - reach).max(0) as usize..(at + reach + 1).clamp(0, size as i64) as usize
        };
        let first_plane = cells[centre][0] as usize * depth;
        let lines =
            around(0, depth).flat_map(|z| around(1, height).map(move |y| ((first_plane + z) * height + y) * width));
        let occupants = lines.flat_map(|line| around(2, width).map(move |x| line + x));
        let occupants = occupants.filter_map(|cell| usize::try_from(grid[cell]).ok());
        fill_with(
            row,
            occupants.filter(|&point| distance_squared(&points[point], &centres[centre]) <= radius * radius),
        );
    })
}
