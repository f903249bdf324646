//! Gathers rows of features into `[groups, channels, slots]`, as PointNet++'s layers want them, and adds gradients back.

use super::{Samples, Stack, Stacked, cpu, gpu};
use crate::context::Size::{Any, Is};
use crate::{Array, Context, DType, Error, Result, Target};

/// `[groups, slots]` rows, each within its own sample of the features.
pub struct Groups<'a> {
    pub(super) groups: Stack<'a>,
    pub(super) of_features: Samples,
}

impl<'a> Groups<'a> {
    /// `counts` divides `features` rows into samples.
    pub fn new(context: &Context, (rows, group_counts): Stacked<'a>, counts: &[i64], features: usize) -> Result<Self> {
        let [groups, _] = context.check("idx", rows, &[DType::I32], ["groups", "slots"].map(Any))?;
        let groups = Stack { rows, samples: Samples::new("idx_cnt", group_counts, Some(groups))? };
        Ok(Self { of_features: groups.matching("feat_cnt", counts, Some(features))?, groups })
    }

    pub(super) fn no_such_row(row: i32) -> Error {
        Error::value("idx", "rows of the points' own sample", row)
    }

    fn grouped_shape(&self, channels: usize) -> [usize; 3] {
        [self.groups.rows.shape()[0], channels, self.groups.rows.shape()[1]]
    }

    /// Writes the groups of `[rows, channels]` features.
    pub fn gather(&self, context: &Context, features: &Array, out: &mut Target) -> Result<()> {
        let [_, channels] =
            context.check("features", features, &[DType::F32], [Is(self.of_features.total()), Any("channels")])?;
        context.check_target(
            "out",
            out,
            DType::F32,
            self.grouped_shape(channels).map(Is),
            &[features, self.groups.rows],
        )?;
        match context.gpu() {
            Some(queue) => gpu::move_groups(queue, self, &queue.contiguous(features)?, out.array(), false),
            None => cpu::gather_groups(context, self, features, out),
        }
    }

    /// Adds the groups' gradient to that of the features. A GPU adds in no fixed order.
    pub fn add_back(&self, context: &Context, grad: &Array, out: &mut Target) -> Result<()> {
        let wanted = [Is(self.of_features.total()), Any("channels")];
        let [_, channels] = context.check_target("out", out, DType::F32, wanted, &[grad, self.groups.rows])?;
        context.check("grad", grad, &[DType::F32], self.grouped_shape(channels).map(Is))?;
        match context.gpu() {
            Some(queue) => gpu::move_groups(queue, self, out.array(), &queue.contiguous(grad)?, true),
            None => cpu::add_groups_back(self, grad, out),
        }
    }
}
