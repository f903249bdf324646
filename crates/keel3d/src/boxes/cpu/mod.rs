//! Boxes on the CPU. The callers have checked types, shapes and devices.

mod nms;

pub(super) use nms::nms;

use super::{Measure, Rectangle, ratio_to_union};
use crate::array::reserved;
use crate::parallel::for_each_chunk;
use crate::{Array, Context, Result};

const PAIRS_IN_A_TASK: usize = 16 << 10;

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

fn solids(boxes: &Array) -> Result<Vec<Solid>> {
    let mut solids = reserved(boxes.shape()[0])?;
    solids.extend(boxes.to_f32()?.as_chunks::<7>().0.iter().map(|row| {
        let [x, y, z, dx, dy, dz, heading] = row.map(f64::from);
        Solid { base: Rectangle::new([x, y], [dx, dy], heading), z, half_height: dz.abs() / 2.0 }
    }));
    Ok(solids)
}

pub(super) fn pairwise(context: &Context, a: &Array, b: &Array, measure: Measure) -> Result<Array> {
    let (a, b) = (solids(a)?, solids(b)?);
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

pub(super) fn aligned(context: &Context, a: &Array, b: &Array, measure: Measure) -> Result<Array> {
    let (a, b) = (solids(a)?, solids(b)?);
    context.host_array(&[a.len()], |out: &mut [f32]| {
        for_each_chunk(context.threads(), out, PAIRS_IN_A_TASK, |(): &mut (), task, out| {
            let pairs = a.iter().zip(&b).skip(task * PAIRS_IN_A_TASK);
            out.iter_mut().zip(pairs).for_each(|(out, (a, b))| *out = a.measure(b, measure));
        });
        Ok(())
    })
}
