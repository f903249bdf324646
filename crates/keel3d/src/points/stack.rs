//! Stacks of samples, and the checks that the searches share.

use super::samples::Samples;
use crate::runtime::context::Size::{Any, Is};
use crate::runtime::gpu::{Param, PtxType};
use crate::{Array, Context, DType, Error, Result};

/// Rows, and how many of them each sample has.
pub type Stacked<'a> = (&'a Array, &'a [i64]);

/// Brings lists of int32 counts to the host, where the searches are planned.
pub fn read_counts(context: &Context, lists: &[Array]) -> Result<Vec<Vec<i32>>> {
    for counts in lists {
        context.check("counts", counts, &[DType::I32], [Any("samples")])?;
    }
    let Some(queue) = context.gpu() else {
        return lists.iter().map(|counts| Ok(counts.to_host()?.into_owned())).collect();
    };
    queue.refuse_capture("the size of each sample")?;
    queue.download_arrays(lists)
}

/// What the rows in a result count from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
#[allow(missing_docs)]
pub enum Numbering {
    InStack,
    InSample,
}

impl Numbering {
    pub(super) fn origin(self, first_of_sample: usize) -> usize {
        if self == Self::InSample { first_of_sample } else { 0 }
    }
}

impl Param for Numbering {
    const PTX: PtxType = PtxType::Integer;
}

/// Checked rows.
pub(super) struct Stack<'a> {
    pub rows: &'a Array,
    pub samples: Samples,
}

/// Returns the number of rows.
pub(super) fn check_float_rows(context: &Context, argument: &'static str, rows: &Array, width: usize) -> Result<usize> {
    Ok(context.check(argument, rows, &[DType::F32], [Any("rows"), Is(width)])?[0])
}

impl<'a> Stack<'a> {
    pub(super) fn points(context: &Context, (rows, counts): Stacked<'a>) -> Result<Self> {
        Ok(Self { rows, samples: Samples::new("counts", counts, Some(check_float_rows(context, "points", rows, 3)?))? })
    }

    /// The samples of a list that must have as many as this stack.
    pub(super) fn matching(&self, argument: &'static str, counts: &[i64], rows: Option<usize>) -> Result<Samples> {
        if counts.len() != self.samples.len() {
            return Err(Error::value(argument, format!("{} samples", self.samples.len()), counts.len()));
        }
        Samples::new(argument, counts, rows)
    }

    pub(super) fn centres(&self, context: &Context, (rows, counts): Stacked<'a>) -> Result<Self> {
        Ok(Self {
            rows,
            samples: self.matching("centre_counts", counts, Some(check_float_rows(context, "centres", rows, 3)?))?,
        })
    }

    pub(super) fn boxes(&self, context: &Context, (rows, counts): Stacked<'a>) -> Result<Self> {
        Ok(Self {
            rows,
            samples: self.matching("box_counts", counts, Some(check_float_rows(context, "boxes", rows, 7)?))?,
        })
    }
}

pub(super) fn squared_radius(argument: &'static str, radius: f32) -> Result<f32> {
    if radius >= 0.0 { Ok(radius * radius) } else { Err(Error::value(argument, "a number from 0 up", radius)) }
}

pub(super) fn check_slots(argument: &'static str, count: usize) -> Result<()> {
    if count < i32::MAX as usize { Ok(()) } else { Err(Error::value(argument, "a number below 2^31 - 1", count)) }
}

pub(super) fn checked_grid(grid: [u32; 3]) -> Result<[usize; 3]> {
    let [x, y, z] = grid.map(|size| size as usize);
    if (1..=i32::MAX as usize).contains(&x.saturating_mul(y).saturating_mul(z)) {
        return Ok([x, y, z]);
    }
    Err(Error::value("grid", "at least one cell along each axis, and under 2^31 in all", format!("{grid:?}")))
}
