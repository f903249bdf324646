use super::{Attention, AttentionGrads, Sizes};
use crate::runtime::gpu::{BLOCK, Launch, Param, Ptr, Queue, Reals, WARP, kernels, room};
use crate::{Array, DType, Result};

kernels! {
    "images/attention":
    fn check_levels(sampler: Sampler, fault: Ptr<u64>);
    fn attend(sampler: Sampler, out: Ptr<Reals>);
    fn attention_grads(
        sampler: Sampler,
        grad: Ptr<Reals>,
        value_grad: Ptr<Reals>,
        places_grad: Ptr<Reals>,
        weights_grad: Ptr<Reals>,
    );
}

/// As in `kernels.cu`.
const QUERIES_IN_A_BLOCK: usize = 32;

#[derive(Clone, Copy)]
#[repr(C)]
struct Sampler<'a> {
    value: Ptr<'a, Reals>,
    places: Ptr<'a, Reals>,
    weights: Ptr<'a, Reals>,
    shapes: Ptr<'a, i64>,
    starts: Ptr<'a, i64>,
    rows: u32,
    heads: u32,
    channels: u32,
    queries: u32,
    levels: u32,
    points: u32,
    lanes: u32,
    is_vectorised: u32,
    dtype: DType,
}

impl Param for Sampler<'_> {}

/// Packs the arrays and checks the levels, while what `launch` queues runs.
fn run(
    queue: &Queue,
    attention: &Attention,
    sizes: Sizes,
    launch: impl FnOnce(Launch, Sampler) -> Result<()>,
) -> Result<()> {
    let (value, places) = (queue.aligned(attention.value)?, queue.aligned(attention.places)?);
    let weights = queue.contiguous(attention.weights)?;
    let (shapes, starts) = (queue.contiguous(attention.shapes)?, queue.contiguous(attention.starts)?);
    let in_vector = value.dtype().in_vector();
    let is_vectorised = sizes.channels.is_multiple_of(in_vector);
    let loads = if is_vectorised { sizes.channels / in_vector } else { sizes.channels };
    let sampler = Sampler {
        value: value.ptr(),
        places: places.ptr(),
        weights: weights.ptr(),
        shapes: shapes.ptr(),
        starts: starts.ptr(),
        rows: sizes.rows as u32,
        heads: sizes.heads as u32,
        channels: sizes.channels as u32,
        queries: sizes.queries as u32,
        levels: sizes.levels as u32,
        points: sizes.points as u32,
        lanes: loads.next_power_of_two().min(WARP) as u32,
        is_vectorised: is_vectorised.into(),
        dtype: value.dtype(),
    };
    let fault = queue.scratch(room(1).zeroed())?;
    // SAFETY: there is a shape and a start for each level.
    unsafe { kernel::check_levels(queue.threads(sizes.levels), sampler, fault.ptr()) }?;
    let blocks = (sizes.batch * sizes.heads).saturating_mul(sizes.queries.div_ceil(QUERIES_IN_A_BLOCK));
    let ([level], ()) = queue.read_faults_before(&fault, || launch(queue.blocks(blocks, BLOCK), sampler))?;
    level.map_or(Ok(()), |level| Err(sizes.no_such_level(level as usize)))
}

pub(super) fn attend(queue: &Queue, attention: &Attention, sizes: Sizes) -> Result<Array> {
    let out = queue.empty(attention.value.dtype(), &sizes.out_shape())?;
    // SAFETY: the shapes were checked against each other, and the kernel reads no row of a level that does not fit.
    run(queue, attention, sizes, |launch, sampler| unsafe { kernel::attend(launch, sampler, out.ptr()) })?;
    Ok(out)
}

pub(super) fn grads(
    queue: &Queue,
    attention: &Attention,
    sizes: Sizes,
    grad: &Array,
    out: &AttentionGrads,
) -> Result<()> {
    let grad = queue.aligned(grad)?;
    let value = out.value.as_ref().map_or(Ptr::NULL, |value| value.array().ptr());
    // SAFETY: as for `attend`, and each gradient is shaped as its input.
    run(queue, attention, sizes, |launch, sampler| unsafe {
        kernel::attention_grads(launch, sampler, grad.ptr(), value, out.places.array().ptr(), out.weights.array().ptr())
    })
}
