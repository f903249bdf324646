//! Groups of features, and their gradient.

use crate::array::reserved;
use crate::parallel::for_each_row;
use crate::points::Groups;
use crate::{Array, Context, Result, Target};

const GROUPS_IN_A_TASK: usize = 16;

/// Each slot's row in the stack.
fn rows_of_stack(Groups { groups, of_features }: &Groups) -> Result<Vec<usize>> {
    let (local, slots, mut rows) =
        (groups.rows.to_host::<i32>()?, groups.rows.shape()[1], reserved(groups.rows.len())?);
    for sample in 0..of_features.len() {
        let (own, range) = (of_features.rows(sample), groups.samples.rows(sample));
        for &row in &local[range.start * slots..range.end * slots] {
            rows.push(own.clone().nth(row as usize).ok_or_else(|| Groups::no_such_row(row))?);
        }
    }
    Ok(rows)
}

pub fn gather_groups(context: &Context, groups: &Groups, features: &Array, out: &mut Target) -> Result<()> {
    let (rows, channels, slots) = (rows_of_stack(groups)?, features.shape()[1], groups.groups.rows.shape()[1]);
    let features = features.to_host::<f32>()?;
    for_each_row(context.threads(), out.host_values(), slots, channels * GROUPS_IN_A_TASK, |line, out| {
        let (rows, channel) = (&rows[line / channels * slots..], line % channels);
        out.iter_mut().zip(rows).for_each(|(out, row)| *out = features[row * channels + channel]);
    });
    Ok(())
}

pub fn add_groups_back(groups: &Groups, grad: &Array, out: &mut Target) -> Result<()> {
    let (rows, channels, slots) = (rows_of_stack(groups)?, grad.shape()[1], grad.shape()[2]);
    let sums = out.host_values::<f32>();
    for (line, grad) in grad.to_host::<f32>()?.chunks(slots.max(1)).enumerate() {
        let (rows, channel) = (&rows[line / channels * slots..], line % channels);
        grad.iter().zip(rows).for_each(|(grad, row)| sums[row * channels + channel] += grad);
    }
    Ok(())
}
