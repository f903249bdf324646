//! tiny-cuda-nn's initial values come from PCG32 (O'Neill, 2014), on sequence 1.

use crate::{Array, Context, Result};

const MULTIPLIER: u64 = 6364136223846793005;
const INCREMENT: u64 = 3;

/// `count` host floats in [0, 1), after the first `skipped`.
pub fn uniform_draws(context: &Context, seed: u64, skipped: usize, count: usize) -> Result<Array> {
    let step = |state: &u64| Some(state.wrapping_mul(MULTIPLIER).wrapping_add(INCREMENT));
    let states = std::iter::successors(step(&seed.wrapping_add(INCREMENT)), step).skip(skipped);
    context.host_array(&[count], |out: &mut [f32]| {
        for (out, state) in out.iter_mut().zip(states) {
            let bits = (((state >> 18 ^ state) >> 27) as u32).rotate_right((state >> 59) as u32);
            *out = (bits >> 9) as f32 / (1 << 23) as f32;
        }
        Ok(())
    })
}
