//! The points inside rotated boxes.

use std::ops::Range;

use super::cloud::{Cloud, Point};
use crate::array::filled;
use crate::parallel::for_each_row;
use crate::points::{Numbering, Stack};
use crate::{Array, Context, Result};

const POINTS_IN_A_TASK: usize = 1024;

struct Frame {
    centre: Point,
    size: Point,
    cos: f32,
    sin: f32,
    margin: f32,
}

impl Frame {
    fn all(boxes: &Array, margin: f32) -> Result<Vec<Self>> {
        let frame = |&[x, y, z, dx, dy, dz, heading]: &[f32; 7]| {
            // Rounded from float64, these are the same on every device.
            let (sin, cos) = f64::from(heading).sin_cos();
            Self { centre: [x, y, z], size: [dx, dy, dz], cos: cos as f32, sin: sin as f32, margin }
        };
        Ok(boxes.to_host()?.as_chunks().0.iter().map(frame).collect())
    }

    /// The point in the box's own frame, if it is inside.
    fn place_of(&self, point: &Point) -> Option<Point> {
        let ([east, north, up], [dx, dy, dz]) = ([0, 1, 2].map(|axis| point[axis] - self.centre[axis]), self.size);
        let (along, across) = (east * self.cos + north * self.sin, north * self.cos - east * self.sin);
        let is_inside =
            (along.abs() < dx / 2.0 + self.margin) & (across.abs() < dy / 2.0 + self.margin) & (up.abs() <= dz / 2.0);
        is_inside.then_some([along, across, up])
    }

    fn members(&self, cloud: &Cloud, rows: Range<usize>) -> impl Iterator<Item = (usize, Point)> {
        let reach: f32 = self.size.iter().map(|size| 1.01 * (size.abs() / 2.0 + self.margin).powi(2)).sum();
        let candidates = cloud.candidates(rows, self.centre, move |least| least <= reach);
        candidates.filter_map(|(row, point)| Some((row, self.place_of(point)?)))
    }
}

pub fn points_in_boxes(context: &Context, points: &Array, boxes: &Array, margin: f32) -> Result<Array> {
    let (cloud, frames, count) = (Cloud::new(points)?, Frame::all(boxes, margin)?, points.shape()[0]);
    context.host_array(&[frames.len(), count], |out: &mut [i32]| {
        for_each_row(context.threads(), out, count, 1, |row, flags| {
            flags.fill(0);
            frames[row].members(&cloud, 0..count).for_each(|(point, _)| flags[point] = 1);
        });
        Ok(())
    })
}

pub(in crate::points) fn first_box(
    context: &Context,
    points: &Stack,
    boxes: &Stack,
    margin: f32,
    numbering: Numbering,
) -> Result<Array> {
    let (positions, frames) = (points.rows.to_host()?, Frame::all(boxes.rows, margin)?);
    context.host_array(&[points.samples.total()], |out: &mut [i32]| {
        for_each_row(context.threads(), out, 1, POINTS_IN_A_TASK, |point, out| {
            let (mut rows, position) =
                (boxes.samples.rows(points.samples.sample_of(point)), &positions.as_chunks().0[point]);
            let origin = numbering.origin(rows.start);
            out[0] = rows.find(|&row| frames[row].place_of(position).is_some()).map_or(-1, |row| (row - origin) as i32);
        });
        Ok(())
    })
}

pub(in crate::points) fn sort_into_cells(
    context: &Context,
    points: &Stack,
    boxes: &Stack,
    margin: f32,
    shape: [usize; 5],
) -> Result<Array> {
    let (cloud, frames, [_, grid @ .., width]) = (Cloud::new(points.rows)?, Frame::all(boxes.rows, margin)?, shape);
    context.host_array(&shape, |out: &mut [i32]| {
        for_each_row(context.threads(), out, shape[1..].iter().product(), 1, |row, lists| {
            lists.fill(0);
            for (point, local) in frames[row].members(&cloud, points.samples.rows(boxes.samples.sample_of(row))) {
                let [x, y, z] = [0, 1, 2].map(|axis| {
                    let size = frames[row].size[axis];
                    (((local[axis] + size / 2.0) / (size / grid[axis] as f32)) as usize).min(grid[axis] - 1)
                });
                let list = &mut lists[((x * grid[1] + y) * grid[2] + z) * width..][..width];
                if (list[0] as usize) + 1 < width {
                    list[0] += 1;
                    list[list[0] as usize] = point as i32;
                }
            }
        });
        Ok(())
    })
}

pub fn pool_cells(context: &Context, features: &Array, lists: &Array, takes_maximum: bool) -> Result<[Array; 2]> {
    let (points, width, shape @ [cells, channels]) =
        (features.shape()[0], lists.shape()[1], [lists.shape()[0], features.shape()[1]]);
    let (features, lists) = (features.to_host::<f32>()?, lists.to_host::<i32>()?);
    let mut sources = filled(-1, cells * channels)?;
    let pooled = context.host_array(&shape, |pooled: &mut [f32]| {
        pooled.fill(0.0);
        for (cell, list) in lists.chunks(width).enumerate() {
            let members = &list[1..][..(list[0] as usize).min(width - 1)];
            for &point in members.iter().filter(|&&point| (point as usize) < points) {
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
    Ok([pooled, context.host_copy(&shape, &sources)?])
}
