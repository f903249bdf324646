//! Overlaps and non-maximum suppression of rotated boxes, on the CPU.
//!
//! A box is `x, y, z, dx, dy, dz, heading`: its centre, its size with `dx` along the heading, and the heading in
//! radians from +x towards +y.

mod nms;
mod rectangle;

pub use nms::nms;
pub(crate) use rectangle::{Rectangle, ratio_to_union};

use crate::array::reserved;
use crate::context::Size;
use crate::parallel::for_each_chunk;
use crate::{Array, Context, DType, Result};

const PAIRS_IN_A_TASK: usize = 16 << 10;

/// What is measured of two boxes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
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

struct Solid {
    base: Rectangle,
    z: f64,
    half_height: f64,
}

impl Solid {
    fn volume(&self) -> f64 {
        2.0 * self.half_height * self.base.area()
    }

    fn shared_volume(&self, other: &Self) -> f64 {
        let overlap = self.half_height + other.half_height - (self.z - other.z).abs();
        let height = overlap.min(2.0 * self.half_height.min(other.half_height)).max(0.0);
        if overlap.is_finite() { height * self.base.intersection(&other.base) } else { f64::NAN }
    }

    fn measure(&self, other: &Self, measure: Measure) -> f32 {
        (match measure {
            Measure::Area => self.base.intersection(&other.base),
            Measure::IouBev => self.base.iou(&other.base),
            Measure::Volume => self.shared_volume(other),
            Measure::Iou3d => ratio_to_union(self.shared_volume(other), self.volume(), other.volume()),
        }) as f32
    }
}

fn solids(context: &Context, argument: &'static str, boxes: &Array, rows: Size) -> Result<Vec<Solid>> {
    context.refuse_gpu(argument)?;
    let [count, _] = context.check(argument, boxes, DType::FLOATS, [rows, Size::Is(7)])?;
    let mut solids = reserved(count)?;
    solids.extend(boxes.to_f32()?.as_chunks::<7>().0.iter().map(|row| {
        let [x, y, z, dx, dy, dz, heading] = row.map(f64::from);
        Solid { base: Rectangle::new([x, y], [dx, dy], heading), z, half_height: dz.abs() / 2.0 }
    }));
    Ok(solids)
}

/// `[n, 7]` and `[m, 7]` boxes give `[n, m]` float32. A box that is not finite gives NaN.
pub fn pairwise(context: &Context, a: &Array, b: &Array, measure: Measure) -> Result<Array> {
    let (a, b) = (solids(context, "a", a, Size::Any("n"))?, solids(context, "b", b, Size::Any("m"))?);
    context.host_array(&[a.len(), b.len()], |out: &mut [f32]| {
        let rows_in_a_task = PAIRS_IN_A_TASK.div_ceil(b.len().max(1));
        for_each_chunk(context.threads(), out, rows_in_a_task * b.len(), |(): &mut (), task, out| {
            for (row, a) in out.chunks_mut(b.len()).zip(&a[task * rows_in_a_task..]) {
                row.iter_mut().zip(&b).for_each(|(out, b)| *out = a.measure(b, measure));
            }
        });
        Ok(())
    })
}

/// Two `[n, 7]` arrays give `[n]` float32, row against row.
pub fn aligned(context: &Context, a: &Array, b: &Array, measure: Measure) -> Result<Array> {
    let a = solids(context, "a", a, Size::Any("n"))?;
    let b = solids(context, "b", b, Size::Is(a.len()))?;
    context.host_array(&[a.len()], |out: &mut [f32]| {
        for_each_chunk(context.threads(), out, PAIRS_IN_A_TASK, |(): &mut (), task, out| {
            let pairs = a.iter().zip(&b).skip(task * PAIRS_IN_A_TASK);
            out.iter_mut().zip(pairs).for_each(|(out, (a, b))| *out = a.measure(b, measure));
        });
        Ok(())
    })
}
