//! The points near each of a set of centres.

use std::cell::Cell;

use super::cloud::{Cloud, Point, distance_squared};
use crate::array::filled;
use crate::parallel::for_each_row;
use crate::points::{Numbering, Stack, VoxelQuery};
use crate::{Array, Context, Result};

const CENTRES_IN_A_TASK: usize = 64;

/// `[centres, width]` int32: each centre's first hits, with the very first again in the spare slots, or else -1.
fn first_hits<Hits: Iterator<Item = usize>>(
    context: &Context,
    centres: &[Point],
    width: usize,
    hits: impl Fn(usize, Point) -> Hits + Sync,
) -> Result<Array> {
    context.host_array(&[centres.len(), width], |out: &mut [i32]| {
        for_each_row(context.threads(), out, width, CENTRES_IN_A_TASK, |centre, row| {
            let filled =
                row.iter_mut().zip(hits(centre, centres[centre])).map(|(slot, hit)| *slot = hit as i32).count();
            let spare = if filled == 0 { -1 } else { row[0] };
            row[filled..].fill(spare);
        });
        Ok(())
    })
}

pub(in crate::points) fn ball_query(
    context: &Context,
    points: &Stack,
    centres: &Stack,
    limit: f32,
    count: usize,
    numbering: Numbering,
) -> Result<Array> {
    let cloud = Cloud::new(points.rows)?;
    first_hits(context, centres.rows.to_host()?.as_chunks().0, count, |centre, from| {
        let rows = points.samples.rows(centres.samples.sample_of(centre));
        let (origin, candidates) =
            (numbering.origin(rows.start), cloud.candidates(rows, from, move |least| least < limit));
        candidates.filter(move |(_, point)| distance_squared(point, &from) < limit).map(move |(row, _)| row - origin)
    })
}

pub(in crate::points) fn three_nearest(
    context: &Context,
    points: &Stack,
    centres: &Stack,
    numbering: Numbering,
) -> Result<[Array; 2]> {
    let (cloud, positions) = (Cloud::new(points.rows)?, centres.rows.to_host()?);
    let (positions, shape) = (positions.as_chunks().0, [centres.samples.total(), 3]);
    let mut best = filled((0.0, 0), 3 * positions.len())?;
    for_each_row(context.threads(), &mut best, 3, CENTRES_IN_A_TASK, |centre, best| {
        let (rows, third) = (points.samples.rows(centres.samples.sample_of(centre)), Cell::new(f32::INFINITY));
        let origin = numbering.origin(rows.start);
        best.fill((f32::INFINITY, (rows.start - origin) as i32));
        for (row, point) in cloud.candidates(rows, positions[centre], |least| least < third.get()) {
            let distance = distance_squared(point, &positions[centre]);
            if distance < third.get() {
                let place = best.partition_point(|other| other.0 <= distance);
                best[place..].rotate_right(1);
                best[place] = (distance, (row - origin) as i32);
                third.set(best[2].0);
            }
        }
    });
    let (distances, rows): (Vec<f32>, Vec<i32>) = best.into_iter().unzip();
    Ok([context.host_copy(&shape, &distances)?, context.host_copy(&shape, &rows)?])
}

pub fn voxel_query(context: &Context, query: &VoxelQuery, limit: f32, count: usize) -> Result<Array> {
    let (points, cells, grid) = (query.points.to_host()?, query.cells.to_host::<i32>()?, query.grid.to_host::<i32>()?);
    let (points, cells, grid) = (points.as_chunks().0, cells.as_chunks::<4>().0, &*grid);
    let [batch, depth, height, width] = [0, 1, 2, 3].map(|axis| query.grid.shape()[axis]);
    if let Some(cell) = cells.iter().find(|cell| cell[0] as usize >= batch) {
        return Err(query.no_such_sample(cell[0]));
    }
    if let Some(&row) = grid.iter().max().filter(|&&row| row >= points.len() as i32) {
        return Err(query.no_such_row(row));
    }
    first_hits(context, query.centres.to_host()?.as_chunks().0, count, |centre, from| {
        let around = move |axis: usize, size: usize| {
            let (at, reach) = (i64::from(cells[centre][axis + 1]), i64::from(query.reach[axis]));
            (at - reach).max(0) as usize..(at + reach + 1).clamp(0, size as i64) as usize
        };
        let first_plane = cells[centre][0] as usize * depth;
        let lines = around(0, depth)
            .flat_map(move |z| around(1, height).map(move |y| ((first_plane + z) * height + y) * width));
        let occupants = lines.flat_map(move |line| around(2, width).map(move |x| grid[line + x]));
        let occupants = occupants.filter_map(|row| usize::try_from(row).ok());
        occupants.filter(move |&point| distance_squared(&points[point], &from) <= limit)
    })
}
