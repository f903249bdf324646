//! A stable radix sort of 32-bit values by 64-bit keys.

use super::{Kernel, Param, Queue};
use crate::Result;

const COUNT_DIGITS: Kernel = Kernel("sort", c"count_digits");
const MOVE_BY_DIGIT: Kernel = Kernel("sort", c"move_by_digit");
const DIGIT_BITS: u32 = 9;
const DIGITS: usize = 1 << DIGIT_BITS;
/// Every block reads every other's counts, so there are few.
const MAX_BLOCKS: usize = 128;
const MIN_BLOCK_ITEMS: usize = 1024;

/// The device addresses of `u64` keys and their `u32` values.
#[derive(Clone, Copy)]
pub(crate) struct Pairs {
    pub keys: usize,
    pub values: usize,
}

/// A number of items that the host may know only a bound of.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Count {
    pub at_most: usize,
    /// The address of the true number, as a `u64`. With 0, the bound is the number.
    pub on_device: usize,
}

impl Param for Count {}

impl From<usize> for Count {
    fn from(count: usize) -> Self {
        Self { at_most: count, on_device: 0 }
    }
}

impl Queue<'_> {
    /// Writes the values to `sorted_values` in the order of their keys' low `key_bits` bits. Overwrites `pairs`.
    ///
    /// # Safety
    /// `pairs` and `sorted_values` must be writable, with room for `count.at_most` items.
    pub(crate) unsafe fn sort(&self, pairs: Pairs, count: Count, key_bits: u32, sorted_values: usize) -> Result<()> {
        let room = count.at_most;
        let blocks = room.div_ceil(MIN_BLOCK_ITEMS).min(MAX_BLOCKS);
        let (_scratch, [keys, values, counts]) = self.scratch([8 * room, 4 * room, 4 * DIGITS * blocks])?;
        let (mut from, mut to) = (pairs, Pairs { keys, values });
        let passes = key_bits.div_ceil(DIGIT_BITS).max(1);
        for pass in 0..passes {
            let shift = pass * DIGIT_BITS;
            if pass + 1 == passes {
                to.values = sorted_values;
            }
            // SAFETY: both sides have room for `count` pairs, and a pass is a permutation.
            unsafe {
                self.launch(COUNT_DIGITS, blocks, DIGITS as u32, &[&from.keys, &count, &shift, &counts])?;
                self.launch(
                    MOVE_BY_DIGIT,
                    blocks,
                    DIGITS as u32,
                    &[&from.keys, &from.values, &count, &shift, &counts, &to.keys, &to.values],
                )?;
            }
            (from, to) = (to, from);
        }
        Ok(())
    }
}
