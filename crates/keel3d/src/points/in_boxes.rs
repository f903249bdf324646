//! The points inside rotated boxes.

use super::{Point, Rows};
use crate::context::Size;
use crate::parallel::for_each_chunk;
use crate::{Array, Context, DType, Error, Result};

/// The points inside a box, each with its place in the box's own frame. `margin` widens the sides, not the top.
fn inside<'a>(one: &[f32; 7], points: &'a [Point], margin: f32) -> impl Iterator<Item = (usize, Point)> + use<'a> {
    let [x, y, z, dx, dy, dz, heading] = *one;
    let (sin, cos) = heading.sin_cos();
    points.iter().enumerate().filter_map(move |(row, point)| {
        let (east, north) = (point[0] - x, point[1] - y);
        let local = [east * cos + north * sin, north * cos - east * sin, point[2] - z];
        let is_inside =
            (local[0].abs() < dx / 2.0 + margin) & (local[1].abs() < dy / 2.0 + margin) & (local[2].abs() <= dz / 2.0);
        is_inside.then_some((row, local))
    })
}

/// `[boxes, points]` int32: 1 where the box holds the point.
pub fn points_in_boxes(context: &Context, points: &Array, boxes: &Array, margin: f32) -> Result<Array> {
    let (points, boxes) = (Rows::<3>::of(context, "points", points)?, Rows::<7>::of(context, "boxes", boxes)?);
    context.host_array(&[boxes.len(), points.len()], |out: &mut [i32]| {
        for_each_chunk(context.threads(), out, points.len(), |(): &mut (), row, flags| {
            flags.fill(0);
            inside(&boxes[row], &points, margin).for_each(|(point, _)| flags[point] = 1);
        });
        Ok(())
    })
}

/// Cuts each box into a grid of cells. Returns `[boxes, x, y, z, 1 + capacity]` int32: a count, then the first points.
pub fn sort_into_cells(
    context: &Context,
    points: &Array,
    boxes: &Array,
    margin: f32,
    grid: [usize; 3],
    capacity: usize,
) -> Result<Array> {
    let (points, boxes) = (Rows::<3>::of(context, "points", points)?, Rows::<7>::of(context, "boxes", boxes)?);
    if grid.contains(&0) {
        return Err(Error::value("grid", "at least one cell along each axis", format!("{grid:?}")));
    }
    let width = capacity.saturating_add(1);
    context.host_array(&[boxes.len(), grid[0], grid[1], grid[2], width], |out: &mut [i32]| {
        for_each_chunk(context.threads(), out, out.len() / boxes.len().max(1), |(): &mut (), row, lists| {
            lists.fill(0);
            for (point, local) in inside(&boxes[row], &points, margin) {
                let [x, y, z] = [0, 1, 2].map(|axis| {
                    let size = boxes[row][3 + axis];
                    (((local[axis] + size / 2.0) / (size / grid[axis] as f32)) as usize).min(grid[axis] - 1)
                });
                let list = &mut lists[((x * grid[1] + y) * grid[2] + z) * width..][..width];
                if (list[0] as usize) < capacity {
                    list[0] += 1;
                    list[list[0] as usize] = point as i32;
                }
            }
        });
        Ok(())
    })
}

/// The mean or the maximum of the features that each row of `lists` names, and the point of each maximum.
///
/// An empty list gives 0 and -1. The first of equal maxima wins.
pub fn pool_cells(context: &Context, features: &Array, lists: &Array, takes_maximum: bool) -> Result<[Array; 2]> {
    context.refuse_gpu("features")?;
    let [points, channels] =
        context.check("features", features, &[DType::F32], ["points", "channels"].map(Size::Any))?;
    let [cells, width] = context.check("lists", lists, &[DType::I32], ["cells", "1 + capacity"].map(Size::Any))?;
    let (features, lists) = (features.to_host::<f32>()?, lists.to_host::<i32>()?);
    let mut sources = crate::array::filled(-1, cells.saturating_mul(channels))?;
    let pooled = context.host_array(&[cells, channels], |pooled: &mut [f32]| {
        pooled.fill(0.0);
        for (cell, list) in lists.chunks(width.max(1)).enumerate() {
            let members = list[1..]
                .get(..list[0] as usize)
                .filter(|members| members.iter().all(|&point| (point as usize) < points));
            let members = members.ok_or_else(|| {
                Error::value("lists", format!("a count, then rows below {points}"), format!("others in list {cell}"))
            })?;
            for &point in members {
                let outputs = pooled[cell * channels..].iter_mut().zip(&mut sources[cell * channels..]);
                for ((pooled, source), &value) in outputs.zip(&features[point as usize * channels..][..channels]) {
                    if !takes_maximum {
                        *pooled += value / members.len() as f32;
                    } else if *source < 0 || value > *pooled {
                        (*pooled, *source) = (value, point);
                    }
                }
            }
        }
        Ok(())
    })?;
    Ok([pooled, context.host_copy(&[cells, channels], &sources)?])
}
