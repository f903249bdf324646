use std::ops::{Range, RangeInclusive};

use super::epilogue::{EpilogueView, add_parts};
use super::order::similar_rows_together;
use super::plan::{ConvPlan, Tiling};
use super::{Epilogue, Precision};
use crate::runtime::gpu::{Floats, Param, Ptr, Queue, kernels};
use crate::sparse::map::Table;
use crate::tiers::HOPPER;
use crate::{Array, Context, DType, Result};

kernels! {
    "sparse/conv":
    fn conv(problem: Problem);
}

/// A tile has eight warps, each of which one part finishes.
const CLUSTERED_PARTS: RangeInclusive<usize> = 2..=8;

/// The number of 16-byte chunks along the last axis of an array from `Queue::chunked`.
pub fn row_chunks(array: &Array) -> u32 {
    (array.shape()[array.shape().len() - 1] * array.dtype().size() / 16) as u32
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Problem<'a> {
    features: Ptr<'a, Floats>,
    weights: Ptr<'a, Floats>,
    neighbours: Ptr<'a, i32>,
    order: Ptr<'a, i32>,
    out: Ptr<'a, Floats>,
    partials: Ptr<'a, f32>,
    parts: u32,
    rows: u32,
    channels: u32,
    in_channels: u32,
    taps: u32,
    row_chunks: u32,
    weight_chunks: u32,
    mirrored: u32,
    first_tap: u32,
    end_tap: u32,
    epilogue: EpilogueView<'a>,
}

impl Param for Problem<'_> {}

pub fn conv(
    context: &Context,
    queue: &Queue,
    features: &Array,
    weight: &Array,
    epilogue: Epilogue,
    table: &Table,
    precision: Precision,
) -> Result<Array> {
    let rows = table.rows();
    let channels = weight.shape()[0];
    let in_channels = weight.shape()[2];
    let ConvPlan { tiling: Tiling { variant, tiles, parts }, launches, ordered } =
        ConvPlan::new(&queue.card, table, weight, precision);
    let order_for = |taps: &Range<usize>| similar_rows_together(queue, table, taps.clone());
    let orders = match ordered {
        true => table.orders[launches.len() - 1].get_or_make(context, || launches.iter().map(order_for).collect())?,
        false => Vec::new(),
    };

    let weight = if variant.tensor_cores { weight } else { &weight.swap_axes(0, 1).swap_axes(1, 2) };
    let features = queue.chunked(features)?;
    let weight = queue.chunked(weight)?;
    let packed = EpilogueView::pack(queue, epilogue)?;
    let epilogue = EpilogueView::new(epilogue, &packed, features.dtype());
    let out = queue.empty(features.dtype(), &[rows, channels])?;
    let module = variant.name();
    let launch = queue.blocks(tiles * parts, variant.threads()).with_shared(variant.shared_bytes()).of_variant(&module);
    let may_cluster = variant.tier == HOPPER && CLUSTERED_PARTS.contains(&parts);
    let clustered = if may_cluster { launch.in_clusters(parts, &kernel::conv::DECLARED)? } else { None };
    let needs_partials = parts > 1 && clustered.is_none();
    let partials = needs_partials.then(|| queue.empty(DType::F32, &[parts, out.len()])).transpose()?;
    for (index, taps) in launches.into_iter().enumerate() {
        let problem = Problem {
            features: features.ptr(),
            weights: weight.ptr(),
            neighbours: table.neighbours.ptr(),
            order: orders.get(index).map_or(Ptr::NULL, Array::ptr),
            out: out.ptr(),
            partials: Ptr::of(&partials),
            parts: parts as u32,
            rows: rows as u32,
            channels: channels as u32,
            in_channels: in_channels as u32,
            taps: table.taps() as u32,
            row_chunks: row_chunks(&features),
            weight_chunks: row_chunks(&weight),
            mirrored: table.mirrored.into(),
            first_tap: taps.start as u32,
            end_tap: taps.end as u32,
            epilogue: if taps.end == table.taps() { epilogue } else { EpilogueView::nothing(out.dtype()) },
        };
        // SAFETY: the arrays have the shapes that `Problem` states, and the table's entries are rows of `features`.
        unsafe { kernel::conv(clustered.unwrap_or(launch), problem) }?;
    }
    if let Some(partials) = &partials {
        // SAFETY: the epilogue was checked against the output's shape and type.
        unsafe { add_parts(queue, partials, epilogue, &out) }?;
    }
    Ok(out)
}
