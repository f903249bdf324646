//! A whole deformable convolution in one kernel, with no columns. Only for half types, on a GPU with tensor cores.

mod gpu;
mod variants;

use keel3d_cuda::Gpu;

use super::deform_columns::{Sampling, Sizes};
use crate::runtime::context::Size::{Any, Is};
use crate::runtime::gpu::Card;
use crate::{Array, Context, DType, Error, Result, Target};

/// The channels in 16 bytes.
const IN_CHUNK: usize = 8;
/// With fewer, most of each step of the kernel would be padding.
const SHORTEST_RUN: usize = 32;

/// The kernel's module, if it has one. `run` neighbouring channels at a time share both a group and an offset group.
fn module_for(card: &Card, dtype: DType, run: usize) -> Option<String> {
    let element = dtype.on_tensor_cores(card.tier)?;
    (run >= SHORTEST_RUN && run.is_multiple_of(IN_CHUNK)).then(|| variants::module(element))
}

/// Whether [`deform_conv`] takes this type and this `run` on that GPU.
pub fn deform_conv_is_fused(ordinal: usize, dtype: DType, run: usize) -> Result<bool> {
    Ok(module_for(&Card::of(Gpu::get(ordinal)?)?, dtype, run).is_some())
}

/// Writes `[batch, groups, outputs of a group, out height * out width]`.
///
/// The weights are `[groups, outputs of a group, taps * channels of a group]`. The channels come in runs of `run` that
/// share both a group and an offset group.
pub fn deform_conv(
    context: &Context,
    sampling: &Sampling,
    weights: &Array,
    run: usize,
    out: &mut Target,
) -> Result<()> {
    let (sizes, dtype) = (Sizes::of(context, sampling)?, sampling.image.dtype());
    let [groups, _, depth] = sizes.columns_shape();
    let [_, in_group, _] = context.check("weight", weights, &[dtype], [Is(groups), Any("outputs"), Is(depth)])?;
    let inputs = [weights, sampling.image, sampling.offsets, sampling.mask.unwrap_or(weights)];
    let shape = [sizes.batch, groups, in_group, sizes.out[0] * sizes.out[1]];
    context.check_target("out", out, dtype, shape.map(Is), &inputs)?;
    let fits = [groups, sizes.offset_groups].iter().all(|groups| (sizes.channels / groups).is_multiple_of(run));
    let queue = context.gpu().filter(|_| fits && groups * in_group <= i32::MAX as usize);
    let Some((queue, module)) = queue.and_then(|queue| Some((queue, module_for(&queue.card, dtype, run)?))) else {
        return Err(Error::value("input", "one that can be fused", format!("{} in runs of {run}", dtype.name())));
    };
    gpu::convolve(queue, &module, sampling, sizes, weights, run, out)
}
