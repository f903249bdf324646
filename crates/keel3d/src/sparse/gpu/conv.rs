//! Launches the GEMM kernels; see `conv.cu` and `weight_grad.cu`.

use std::ffi::CStr;
use std::ops::Range;

use keel3d_cuda::Launch;

use super::order::similar_rows_together;
use super::plan::{ConvPlan, variant_for};
use super::variants::{Gemm, Variant};
use crate::gpu::{self, BLOCK, Param, Queue};
use crate::sparse::map::Table;
use crate::sparse::{Epilogue, Precision};
use crate::{Array, Context, DType, Result};

fn launch_of(variant: &Variant, kernel: &'static CStr, blocks: usize) -> Result<Launch> {
    let module = gpu::module(&variant.name(), variant.tier)?;
    Ok(Launch {
        module,
        kernel,
        blocks: gpu::block_count(blocks)?,
        threads: variant.threads(),
        shared_bytes: variant.shared_bytes(),
    })
}

/// The number of 16-byte chunks along the last axis of an array from `Queue::chunked`.
fn row_chunks(array: &Array) -> u32 {
    (array.shape()[array.shape().len() - 1] * array.dtype().size() / 16) as u32
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
struct EpilogueView {
    bias: usize,
    norm: [usize; 4],
    norm_type: i32,
    epsilon: f32,
    relu: u32,
}

impl EpilogueView {
    /// The addresses hold while the returned arrays live.
    fn new(queue: &Queue, epilogue: Epilogue) -> Result<(Self, Vec<Array>)> {
        let (mut view, mut arrays) = (Self { relu: epilogue.relu.into(), ..Self::default() }, Vec::new());
        let mut address_of = |array: &Array| {
            let packed = queue.contiguous(array)?;
            arrays.push(packed.clone());
            Result::Ok(packed.address())
        };
        view.bias = epilogue.bias.map_or(Ok(0), &mut address_of)?;
        if let Some(norm) = epilogue.norm {
            (view.norm_type, view.epsilon) = (norm.arrays[0].dtype() as i32, norm.epsilon);
            for (address, array) in view.norm.iter_mut().zip(norm.arrays) {
                *address = address_of(array)?;
            }
        }
        Ok((view, arrays))
    }
}

#[repr(C)]
struct ConvProblem {
    features: usize,
    weights: usize,
    neighbours: usize,
    order: usize,
    out: usize,
    rows: u32,
    channels: u32,
    in_channels: u32,
    taps: u32,
    row_chunks: u32,
    weight_chunks: u32,
    mirrored: u32,
    first_tap: u32,
    end_tap: u32,
    epilogue: EpilogueView,
}

impl Param for ConvProblem {}

pub fn conv(
    context: &Context,
    queue: &Queue,
    features: &Array,
    weight: &Array,
    epilogue: Epilogue,
    table: &Table,
    precision: Precision,
) -> Result<Array> {
    let (rows, channels, in_channels) = (table.rows(), weight.shape()[0], weight.shape()[2]);
    let ConvPlan { variant, blocks, launches, ordered } = ConvPlan::new(queue, table, weight, precision);
    let order_for = |taps: &Range<usize>| similar_rows_together(queue, table, taps.clone());
    let orders = match ordered {
        true => table.orders[launches.len() - 1].get_or_make(context, || launches.iter().map(order_for).collect())?,
        false => Vec::new(),
    };

    let weight = if variant.tensor_cores { weight } else { &weight.swap_axes(0, 1).swap_axes(1, 2) };
    let (features, weight) = (queue.chunked(features)?, queue.chunked(weight)?);
    let (epilogue, _arrays) = EpilogueView::new(queue, epilogue)?;
    let out = queue.empty(features.dtype(), &[rows, channels])?;
    let launch = launch_of(&variant, c"conv", blocks)?;
    for (index, taps) in launches.into_iter().enumerate() {
        let problem = ConvProblem {
            features: features.address(),
            weights: weight.address(),
            neighbours: table.neighbours.address(),
            order: orders.get(index).map_or(0, Array::address),
            out: out.address(),
            rows: rows as u32,
            channels: channels as u32,
            in_channels: in_channels as u32,
            taps: table.taps() as u32,
            row_chunks: row_chunks(&features),
            weight_chunks: row_chunks(&weight),
            mirrored: table.mirrored.into(),
            first_tap: taps.start as u32,
            end_tap: taps.end as u32,
            epilogue: if taps.end == table.taps() { epilogue } else { EpilogueView::default() },
        };
        // SAFETY: the arrays have the shapes that `Problem` states, and the table's entries are rows of `features`.
        unsafe { queue.stream.launch(&launch, &[&problem]) }?;
    }
    Ok(out)
}

#[repr(C)]
struct WeightGradProblem {
    grad: usize,
    features: usize,
    neighbours: usize,
    partials: usize,
    rows: u32,
    taps: u32,
    out_channels: u32,
    in_channels: u32,
    grad_chunks: u32,
    feature_chunks: u32,
    shares: u32,
    mirrored: u32,
}

impl Param for WeightGradProblem {}

/// Taps differ fivefold in their number of pairs, so it takes many blocks to even out the load.
const BLOCKS_PER_MULTIPROCESSOR: usize = 16;
const MIN_SHARE_ROWS: usize = 1024;

pub fn weight_grad(queue: &Queue, grad: &Array, features: &Array, table: &Table) -> Result<Array> {
    let (rows, taps, out_channels, in_channels) = (table.rows(), table.taps(), grad.shape()[1], features.shape()[1]);
    let variant = variant_for(queue, Gemm::WeightGrad, grad.dtype(), Precision::Full, out_channels.min(in_channels));
    let tiles =
        taps * out_channels.div_ceil(variant.tile.rows as usize) * in_channels.div_ceil(variant.tile.columns as usize);
    let wanted_blocks = BLOCKS_PER_MULTIPROCESSOR * queue.stream.gpu().multiprocessors as usize;
    let shares = wanted_blocks.div_ceil(tiles).min(rows.div_ceil(MIN_SHARE_ROWS)).max(1);
    let partial_count = shares as u32 * variant.depth_warps();

    let (grad, features) = (queue.chunked(grad)?, queue.chunked(features)?);
    let out = queue.empty(grad.dtype(), &[out_channels, taps, in_channels])?;
    let partials = queue.empty(DType::F32, &[partial_count as usize, out.len()])?;
    let problem = WeightGradProblem {
        grad: grad.address(),
        features: features.address(),
        neighbours: table.neighbours.address(),
        partials: partials.address(),
        rows: rows as u32,
        taps: taps as u32,
        out_channels: out_channels as u32,
        in_channels: in_channels as u32,
        grad_chunks: row_chunks(&grad),
        feature_chunks: row_chunks(&features),
        shares: shares as u32,
        mirrored: table.mirrored.into(),
    };
    let add = launch_of(&variant, c"add_partials", out.len().div_ceil(BLOCK as usize))?;
    // SAFETY: the arrays have the shapes that `Problem` states, the table's entries are rows of `features`, and the
    // first kernel writes every partial sum that the second reads.
    unsafe {
        queue.stream.launch(&launch_of(&variant, c"weight_grad", tiles * shares)?, &[&problem])?;
        queue.stream.launch(
            &Launch { threads: BLOCK, shared_bytes: 0, ..add },
            &[&partials.address(), &partial_count, &out.len(), &out.address()],
        )?;
    }
    Ok(out)
}
