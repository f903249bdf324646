//! Searches in point clouds, on the CPU. They serve the drop-ins, and are not yet a stable interface.
//!
//! Samples are stacked: one `[rows, 3]` array, and an int32 array of each sample's number of rows.

mod in_boxes;
mod neighbours;
mod sampling;

use std::borrow::Cow;
use std::ops::Range;

pub use in_boxes::{points_in_boxes, pool_cells, sort_into_cells};
pub use neighbours::{ball_query, three_nearest, voxel_query};
pub use sampling::farthest_points;

use crate::context::Size;
use crate::{Array, Context, DType, Error, Result};

type Point = [f32; 3];

fn distance_squared(a: &Point, b: &Point) -> f32 {
    let [x, y, z] = [0, 1, 2].map(|axis| a[axis] - b[axis]);
    x * x + y * y + z * z
}

/// The values of a `[rows, WIDTH]` float32 array.
struct Rows<'a, const WIDTH: usize>(Cow<'a, [f32]>);

impl<'a, const WIDTH: usize> Rows<'a, WIDTH> {
    fn of(context: &Context, argument: &'static str, array: &'a Array) -> Result<Self> {
        context.refuse_gpu(argument)?;
        context.check(argument, array, &[DType::F32], [Size::Any("rows"), Size::Is(WIDTH)])?;
        Ok(Self(array.to_host()?))
    }
}

impl<const WIDTH: usize> std::ops::Deref for Rows<'_, WIDTH> {
    type Target = [[f32; WIDTH]];

    fn deref(&self) -> &Self::Target {
        self.0.as_chunks().0
    }
}

/// Each sample's rows. If `rows` is given, the counts must add up to it.
fn samples(
    context: &Context,
    argument: &'static str,
    counts: &Array,
    batch: Size,
    rows: Option<usize>,
) -> Result<Vec<Range<usize>>> {
    context.check(argument, counts, &[DType::I32], [batch])?;
    let (mut ranges, mut end) = (Vec::new(), 0);
    for &count in counts.to_host::<i32>()?.iter() {
        let count = usize::try_from(count).map_err(|_| Error::value(argument, "counts from 0 up", count))?;
        ranges.push(end..end + count);
        end += count;
    }
    match rows {
        Some(rows) if rows != end => Err(Error::value(argument, format!("counts that add up to {rows}"), end)),
        _ => Ok(ranges),
    }
}
