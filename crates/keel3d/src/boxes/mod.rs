//! Overlaps and non-maximum suppression of rotated boxes.
//!
//! A box is `x, y, z, dx, dy, dz, heading`: its centre, its size with `dx` along the heading, and the heading in
//! radians from +x towards +y.

mod cpu;
mod gpu;
mod rectangle;

pub(crate) use rectangle::{Rectangle, ratio_to_union};

use crate::context::Size::{self, Any, Is};
use crate::{Array, Context, DType, Error, Result};

/// What is measured of two boxes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[repr(i32)]
pub enum Measure {
    /// The shared area, seen from above.
    Area,
    /// That area over the union's.
    IouBev,
    /// The shared volume.
    Volume,
    /// That volume over the union's.
    Iou3d,
}

fn check(context: &Context, argument: &'static str, boxes: &Array, rows: Size) -> Result<usize> {
    Ok(context.check(argument, boxes, DType::FLOATS, [rows, Is(7)])?[0])
}

/// `[n, 7]` and `[m, 7]` boxes give `[n, m]` float32. A box that is not finite gives NaN.
pub fn pairwise(context: &Context, a: &Array, b: &Array, measure: Measure) -> Result<Array> {
    check(context, "a", a, Any("n"))?;
    check(context, "b", b, Any("m"))?;
    match context.gpu() {
        Some(queue) => gpu::pairwise(queue, a, b, measure),
        None => cpu::pairwise(context, a, b, measure),
    }
}

/// Two `[n, 7]` arrays give `[n]` float32, row against row.
pub fn aligned(context: &Context, a: &Array, b: &Array, measure: Measure) -> Result<Array> {
    check(context, "b", b, Is(check(context, "a", a, Any("n"))?))?;
    match context.gpu() {
        Some(queue) => gpu::aligned(queue, a, b, measure),
        None => cpu::aligned(context, a, b, measure),
    }
}

/// The rows of `[n, 7]` boxes that survive, best first, as int64.
///
/// A kept box removes those after it whose IoU with it, seen from above, is over `threshold`. Without `scores`, the
/// boxes are taken in their own order. A box that is not finite overlaps nothing.
pub fn nms(context: &Context, boxes: &Array, scores: Option<&Array>, threshold: f64) -> Result<Array> {
    let count = check(context, "boxes", boxes, Any("n"))?;
    if threshold.is_nan() || threshold < 0.0 {
        return Err(Error::value("threshold", "a number from 0 up", threshold));
    }
    if let Some(scores) = scores {
        context.check("scores", scores, DType::FLOATS, [Is(count)])?;
    }
    match context.gpu() {
        Some(queue) => gpu::nms(queue, boxes, scores, threshold),
        None => cpu::nms(context, boxes, scores, threshold),
    }
}
