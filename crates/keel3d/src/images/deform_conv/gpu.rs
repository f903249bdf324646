use crate::images::deform_columns::gpu::{Packed, Taps};
use crate::images::deform_columns::{Sampling, Sizes};
use crate::runtime::gpu::{BLOCK, Floats, Ptr, Queue, kernels};
use crate::{Array, Result, Target};

kernels! {
    "images/deform_conv":
    fn deform_conv(taps: Taps, weights: Ptr<Floats>, run: u32, outputs: u32, out: Ptr<Floats>);
}

/// As in `kernels.cu`.
const OUTPUTS: usize = 128;
const PIXELS: usize = 64;

pub(super) fn convolve(
    queue: &Queue,
    module: &str,
    sampling: &Sampling,
    sizes: Sizes,
    weights: &Array,
    run: usize,
    out: &Target,
) -> Result<()> {
    let (packed, weights) = (Packed::new(queue, sampling, sizes)?, queue.aligned(weights)?);
    let (groups, in_group) = (sizes.groups, weights.shape()[1]);
    let blocks = sizes.pixels().div_ceil(PIXELS) * groups * in_group.div_ceil(OUTPUTS);
    let (launch, outputs) = (queue.blocks(blocks, BLOCK).of_variant(module), (groups * in_group) as u32);
    // SAFETY: the shapes were checked against each other, and tiles are clipped to them. Runs are whole chunks, so
    // each chunk of the image and of the weights is aligned.
    unsafe { kernel::deform_conv(launch, packed.taps(), weights.ptr(), run as u32, outputs, out.array().ptr()) }
}
