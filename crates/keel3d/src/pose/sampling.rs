//! Seeded draws.

use super::Match;
use super::five_point::Samples;

/// SplitMix64. Its sequence is part of the results, so it is not left to a library that may change.
pub(super) struct Random(pub u64);

impl Random {
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((u128::from(mixed ^ mixed >> 31) * limit as u128) >> 64) as usize
    }

    pub fn shuffle(&mut self, matches: &mut [Match]) {
        (1..matches.len()).for_each(|last| matches.swap(last, self.below(last + 1)));
    }

    pub fn samples_of(&mut self, matches: &[Match]) -> Samples {
        std::array::from_fn(|_| self.five_of(matches))
    }

    /// Five different rows, of at least five (Floyd's method).
    fn five_of(&mut self, matches: &[Match]) -> [Match; 5] {
        let mut rows = [usize::MAX; 5];
        for (slot, last) in (matches.len() - 5..matches.len()).enumerate() {
            let row = self.below(last + 1);
            rows[slot] = if rows.contains(&row) { last } else { row };
        }
        rows.map(|row| matches[row])
    }
}
