//! Stable radix sorts: of 32-bit values by 64-bit keys, and of row numbers by 32-bit keys.

use super::{Buffer, Param, Ptr, Queue, kernels, room};
use crate::Result;

kernels! {
    "runtime/gpu/sort":
    fn count_digits(keys: Ptr<u64>, items: Count, shift: u32, block_counts: Ptr<u32>);
    fn move_by_digit(
        keys: Ptr<u64>,
        values: Ptr<u32>,
        items: Count,
        shift: u32,
        block_counts: Ptr<u32>,
        moved_keys: Ptr<u64>,
        moved_values: Ptr<u32>,
    );
    fn count_rows(rows: Rows, shift: u32, block_counts: Ptr<u32>);
    fn move_rows(rows: Rows, shift: u32, block_counts: Ptr<u32>, moved: Ptr<u32>);
}

const DIGIT_BITS: u32 = 9;
const DIGITS: usize = 1 << DIGIT_BITS;
/// Every block reads every other's counts, so there are few.
const MAX_BLOCKS: usize = 128;
const MIN_BLOCK_ITEMS: usize = 1024;

/// Keys and their values, for a kernel to fill.
pub(crate) struct Pairs {
    pub keys: Buffer<u64>,
    pub values: Buffer<u32>,
}

impl Pairs {
    pub fn new(queue: &Queue, count: usize) -> Result<Self> {
        let (keys, values) = queue.scratch((room(count), room(count)))?;
        Ok(Self { keys, values })
    }
}

/// A number of items that the host may know only a bound of.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Count<'a> {
    pub at_most: usize,
    /// The true number. If this is null, the bound is the number.
    pub on_device: Ptr<'a, u64>,
}

impl Param for Count<'_> {}

impl From<usize> for Count<'_> {
    fn from(count: usize) -> Self {
        Self { at_most: count, on_device: Ptr::NULL }
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Rows<'a> {
    keys: Ptr<'a, u32>,
    order: Ptr<'a, u32>,
    count: u32,
}

impl Param for Rows<'_> {}

fn blocks_for(count: usize) -> usize {
    count.div_ceil(MIN_BLOCK_ITEMS).min(MAX_BLOCKS)
}

fn passes_for(key_bits: u32) -> u32 {
    key_bits.div_ceil(DIGIT_BITS).max(1)
}

impl Queue<'_> {
    /// The numbers of the keys, in the order of their low `key_bits` bits. The keys stay as they are, which takes less
    /// than half of the memory of `sort`. There must be fewer than 2^31.
    pub(crate) fn order_of(&self, keys: &Buffer<u32>, key_bits: u32) -> Result<Buffer<u32>> {
        let (count, blocks, passes) = (keys.len(), blocks_for(keys.len()), passes_for(key_bits));
        let order = self.scratch(room(count))?;
        let (spare, counts) = self.scratch((room(if passes > 1 { count } else { 0 }), room(DIGITS * blocks)))?;
        let launch = self.blocks(blocks, DIGITS as u32);
        let mut rows = Rows { keys: keys.ptr(), order: Ptr::NULL, count: count as u32 };
        for pass in 0..passes {
            let moved = if (passes - pass) % 2 == 1 { order.ptr() } else { spare.ptr() };
            // SAFETY: both sides have room for every key's number, and a pass is a permutation.
            unsafe {
                kernel::count_rows(launch, rows, pass * DIGIT_BITS, counts.ptr())?;
                kernel::move_rows(launch, rows, pass * DIGIT_BITS, counts.ptr(), moved)?;
            }
            rows.order = moved;
        }
        Ok(order)
    }

    /// Writes the values to `sorted` in the order of their keys' low `key_bits` bits.
    ///
    /// # Safety
    /// `pairs` and `sorted` must have room for `count.at_most` items, and `sorted` must be writable.
    pub(crate) unsafe fn sort(&self, pairs: Pairs, count: Count, key_bits: u32, sorted: Ptr<u32>) -> Result<()> {
        let blocks = blocks_for(count.at_most);
        let (keys, values, counts) = self.scratch((room(count.at_most), room(count.at_most), room(DIGITS * blocks)))?;
        let launch = self.blocks(blocks, DIGITS as u32);
        let mut from = pairs;
        let mut to = Pairs { keys, values };
        let passes = passes_for(key_bits);
        for pass in 0..passes {
            let shift = pass * DIGIT_BITS;
            let keys = from.keys.ptr();
            let moved = if pass + 1 == passes { sorted } else { to.values.ptr() };
            // SAFETY: both sides have room for `count` pairs, and a pass is a permutation.
            unsafe {
                kernel::count_digits(launch, keys, count, shift, counts.ptr())?;
                kernel::move_by_digit(
                    launch,
                    keys,
                    from.values.ptr(),
                    count,
                    shift,
                    counts.ptr(),
                    to.keys.ptr(),
                    moved,
                )?;
            }
            std::mem::swap(&mut from, &mut to);
        }
        Ok(())
    }
}
