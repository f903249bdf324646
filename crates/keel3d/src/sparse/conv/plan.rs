//! Chooses how to run a GEMM. The limits are where each way began to pay on an H100. They depend on nothing but sizes
//! and the device, so that results repeat.

use std::ops::{Range, RangeInclusive};

use super::order::MAX_ORDERED_TAPS;
use super::variants::{self, Gemm, Operand, PORTABLE_COLUMNS, Tile, Variant};
use crate::runtime::gpu::Card;
use crate::sparse::Precision;
use crate::sparse::map::Table;
use crate::tiers::HOPPER;
use crate::{Array, DType};

/// Depths are counted in steps of this many bytes of a row.
const STEP_BYTES: usize = 128;
/// With fewer, a tile has nearly every tap in any order.
const LEAST_ORDERED_ROWS: usize = 8192;
/// Channels that fill three tiles of 32, and leave much of two tiles of 64 empty.
const MUCH_PADDED: RangeInclusive<usize> = 65..=96;
/// The partial sums of the weights' gradient, for each multiprocessor.
const SCRATCH_VALUES_APIECE: usize = 1 << 17;

/// The variants that the card has the shared memory for, from narrow to wide.
fn usable(card: &Card, gemm: Gemm, dtype: DType, precision: Precision) -> impl Iterator<Item = Variant> {
    let operand = match (dtype, precision) {
        (DType::F16, _) => Operand::F16,
        (DType::BF16, _) => Operand::BF16,
        (_, Precision::AllowTf32) => Operand::TF32,
        (_, Precision::Full) => Operand::F32,
    };
    variants::choices(gemm, operand, card.tier).filter(|variant| card.room_for(variant.shared_bytes() as usize) > 0)
}

/// The first that covers `channels` or is the widest that every GPU of the tier can run, and then any wider one.
fn usual_and_wider(variants: impl Iterator<Item = Variant>, channels: usize) -> (Variant, Option<Variant>) {
    let wanted = channels.min(PORTABLE_COLUMNS as usize) as u32;
    let (mut usual, mut wider) = (None::<Variant>, None);
    for variant in variants {
        if variant.tile.columns > PORTABLE_COLUMNS {
            wider = Some(variant);
        } else if usual.is_none_or(|narrower| narrower.tile.columns < wanted) {
            usual = Some(variant);
        }
    }
    (usual.expect("every GPU can run its tier's narrowest tile"), wider)
}

/// The blocks that the whole card runs at once.
fn slots(card: &Card, variant: &Variant) -> usize {
    card.multiprocessors * card.room_for(variant.shared_bytes() as usize).min(variant.tile.resident as usize)
}

/// A variant, and how its blocks cover a convolution.
#[derive(Clone, Copy)]
pub struct Tiling {
    pub variant: Variant,
    pub tiles: usize,
    /// The blocks that share out each tile's depth.
    pub parts: usize,
}

impl Tiling {
    fn new(card: &Card, variant: Variant, rows: usize, channels: usize, steps: usize) -> Self {
        let tiles = rows.div_ceil(variant.tile.rows as usize) * channels.div_ceil(variant.tile.columns as usize);
        let wanted_blocks = if variant.tensor_cores { card.multiprocessors } else { slots(card, &variant) * 3 / 2 };
        // A shorter depth would save less time than the host takes to launch the second kernel.
        let may_split = steps >= 100 && channels.is_multiple_of(8);
        let parts = if may_split { (wanted_blocks / tiles.max(1)).clamp(1, steps / 8) } else { 1 };
        Self { variant, tiles, parts }
    }

    /// In steps of the busiest multiprocessor. A block's start and end take about ten.
    fn duration(&self, card: &Card, steps: usize) -> usize {
        (self.tiles * self.parts).div_ceil(card.multiprocessors) * (steps / self.parts + 10)
    }

    fn best(card: &Card, rows: usize, weight: &Array, precision: Precision) -> Self {
        let channels = weight.shape()[0];
        let steps = weight.len() / channels * weight.dtype().size() / STEP_BYTES;
        let variants = || usable(card, Gemm::Conv, weight.dtype(), precision);
        let (usual, wider) = usual_and_wider(variants(), channels);
        let usual = Self::new(card, usual, rows, channels, steps);
        // Plain multiplies cost nearly the same for each column of a narrower tile, so padding or too few blocks lose more.
        let is_wasteful = MUCH_PADDED.contains(&channels) || usual.parts == 1 && usual.tiles < 2 * card.multiprocessors;
        if is_wasteful && !usual.variant.tensor_cores {
            return Self::new(card, usual_and_wider(variants(), channels.min(32)).0, rows, channels, steps);
        }
        let wider = wider.filter(|wider| channels.is_multiple_of(wider.tile.columns as usize));
        // A step of twice the width takes 1.75 times as long.
        wider
            .map(|wider| Self::new(card, wider, rows, channels, steps))
            .filter(|wider| 7 * wider.duration(card, steps) < 4 * usual.duration(card, steps))
            .unwrap_or(usual)
    }
}

pub struct ConvPlan {
    pub tiling: Tiling,
    /// The taps of each launch: all of them, or each half.
    pub launches: Vec<Range<usize>>,
    /// Whether the rows are first ordered by their live taps.
    pub ordered: bool,
}

impl ConvPlan {
    pub fn new(card: &Card, table: &Table, weight: &Array, precision: Precision) -> Self {
        let (rows, taps) = (table.rows(), table.taps());
        let tiling @ Tiling { variant, .. } = Tiling::best(card, rows, weight, precision);
        let (least_per_row, least_in_all) =
            if variant.tensor_cores { (27 * 64 * 64, 1 << 34) } else { (27 * 16 * 32, 1 << 31) };
        let ordered = (2..=MAX_ORDERED_TAPS).contains(&taps)
            && rows >= LEAST_ORDERED_ROWS
            && weight.len() >= least_per_row
            && weight.len().saturating_mul(rows) >= least_in_all;
        // Rows agree far better on half of the taps than on all, but the output must then hold a float32 partial sum.
        let is_heavy = tiling.parts == 1 && weight.len() >= taps * 128 * 128;
        let halved = ordered && is_heavy && taps > 16 && variant.operand == Operand::F32;
        let launch_taps = if halved { taps.div_ceil(2) } else { taps };
        let launches = (0..taps).step_by(launch_taps).map(|first| first..taps.min(first + launch_taps)).collect();
        Self { tiling, launches, ordered }
    }
}

pub struct WeightGradPlan {
    pub variant: Variant,
    pub tiles: usize,
    /// The blocks that share out each tile's rows.
    pub shares: usize,
}

impl WeightGradPlan {
    pub fn new(card: &Card, table: &Table, dtype: DType, out_channels: usize, in_channels: usize) -> Self {
        let variants = || usable(card, Gemm::WeightGrad, dtype, Precision::Full);
        let (usual, wider) = usual_and_wider(variants(), out_channels.min(in_channels));
        let is_wasteful = [out_channels, in_channels].iter().all(|channels| MUCH_PADDED.contains(channels));
        let usual = if is_wasteful && !usual.tensor_cores { usual_and_wider(variants(), 32).0 } else { usual };
        let is_large = table.rows() >= 2048 && usual.tile.rows == PORTABLE_COLUMNS;
        let variant =
            wider.filter(|wider| is_large && in_channels.is_multiple_of(wider.tile.columns as usize)).unwrap_or(usual);
        let Tile { rows, columns, .. } = variant.tile;
        let tiles = table.taps() * out_channels.div_ceil(rows as usize) * in_channels.div_ceil(columns as usize);
        // Taps differ fivefold in their number of pairs, so it takes many blocks to even out the load. But shares go
        // through scratch space, which few rows are not worth if the tiles alone more than fill the card. Many rows
        // need shares in any case, as a longer sum has a larger rounding error.
        let blocks_apiece = 16.min(SCRATCH_VALUES_APIECE / (rows * columns) as usize);
        let is_filled = table.rows() <= 1 << 14 && 2 * tiles >= 3 * slots(card, &variant);
        let shares = if is_filled { 1 } else { (blocks_apiece * card.multiprocessors).div_ceil(tiles) };
        let least_rows = if variant.tier == HOPPER { 2048 } else { 1024 };
        Self { variant, tiles, shares: shares.min(table.rows().div_ceil(least_rows)).max(1) }
    }
}
