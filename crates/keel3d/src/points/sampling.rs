//! Farthest point sampling.

use super::{Point, Rows, distance_squared, samples};
use crate::context::Size;
use crate::parallel::for_each_chunk;
use crate::{Array, Context, Error, Result};

/// Starts at the first point. The lower row wins a tie, and a point that is not finite is never the farthest.
fn sample(points: &[Point], first_row: usize, chosen: &mut [i32]) {
    let is_finite = |point: &Point| point.iter().all(|at| at.is_finite());
    let mut nearest: Vec<f32> =
        points.iter().map(|point| if is_finite(point) { f32::INFINITY } else { -1.0 }).collect();
    let mut latest = 0;
    for slot in chosen {
        *slot = (first_row + latest) as i32;
        let from = points[latest];
        // The bits of floats from 0 up are in their order, and an integer maximum becomes SIMD.
        let mut farthest = i32::MIN;
        for (nearest, point) in nearest.iter_mut().zip(points) {
            let distance = distance_squared(point, &from);
            *nearest = if distance < *nearest { distance } else { *nearest };
            farthest = farthest.max(nearest.to_bits() as i32);
        }
        latest = nearest.iter().position(|nearest| nearest.to_bits() as i32 == farthest).unwrap_or(0);
    }
}

/// Picks `wanted[i]` points of sample `i`, and returns their rows in the stack as int32.
pub fn farthest_points(context: &Context, points: &Array, counts: &Array, wanted: &Array) -> Result<Array> {
    let points = Rows::<3>::of(context, "points", points)?;
    let inputs = samples(context, "counts", counts, Size::Any("batch"), Some(points.len()))?;
    let outputs = samples(context, "wanted", wanted, Size::Is(inputs.len()), None)?;
    if let Some(empty) = inputs.iter().zip(&outputs).position(|(from, to)| from.is_empty() && !to.is_empty()) {
        return Err(Error::value("points", "at least one point to choose from", format!("none in sample {empty}")));
    }
    context.host_array(&[outputs.last().map_or(0, |last| last.end)], |mut rest: &mut [i32]| {
        let mut parts: Vec<_> = outputs.iter().filter_map(|range| rest.split_off_mut(..range.len())).collect();
        for_each_chunk(context.threads(), &mut parts, 1, |(): &mut (), row, part| {
            sample(&points[inputs[row].clone()], inputs[row].start, part[0]);
        });
        Ok(())
    })
}
