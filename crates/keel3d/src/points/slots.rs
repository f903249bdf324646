//! Where a search within a radius puts each centre's rows.

use super::stack::check_slots;
use crate::runtime::context::Size::Is;
use crate::runtime::gpu::{Param, Ptr, Queue};
use crate::{Array, Context, DType, Result, Target};

/// `[centres, count]` int32. A centre's first row fills its spare slots.
pub struct Slots<'a> {
    /// For each centre.
    pub count: usize,
    /// Takes the place of a new array. A centre with no rows gets -1 in every slot of a new one. Here it does in the
    /// first, with zeros in the rest, as PointNet++'s layers want.
    pub out: Option<&'a mut Target>,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct SlotsView<'a> {
    out: Ptr<'a, i32>,
    pub width: u32,
    after_none: i32,
}

impl Param for SlotsView<'_> {}

impl Slots<'_> {
    pub(super) fn check(&self, context: &Context, centres: usize, inputs: &[&Array]) -> Result<()> {
        check_slots("count", self.count)?;
        if let Some(out) = &self.out {
            context.check_target("out", out, DType::I32, [centres, self.count].map(Is), inputs)?;
        }
        Ok(())
    }

    /// Has `search` queue the kernels that fill them.
    pub(super) fn on_gpu(
        self,
        queue: &Queue,
        centres: usize,
        search: impl FnOnce(SlotsView) -> Result<()>,
    ) -> Result<Array> {
        let (out, after_none) = match self.out {
            Some(out) => (out.array().clone(), 0),
            None => (queue.empty(DType::I32, &[centres, self.count])?, -1),
        };
        search(SlotsView { out: out.ptr(), width: self.count as u32, after_none })?;
        Ok(out)
    }

    /// Takes the new array of a search on the CPU.
    pub(super) fn filled_from(self, rows: Array) -> Result<Array> {
        let Some(out) = self.out else { return Ok(rows) };
        for (place, (slot, &row)) in out.host_values().iter_mut().zip(&*rows.to_host::<i32>()?).enumerate() {
            *slot = if place % self.count == 0 { row } else { row.max(0) };
        }
        Ok(out.array().clone())
    }
}
