//! Eight numbers that are computed alike, one for each of eight problems. The compiler makes SIMD of the loops.

use std::ops::{Add, Div, Mul, Neg, Sub};

pub(super) const LANES: usize = 8;

#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct Lanes(pub [f64; LANES]);

pub(super) const ZERO: Lanes = Lanes::all(0.0);
pub(super) const ONE: Lanes = Lanes::all(1.0);

/// `array::from_fn`, but sure to be inlined, and so compiled for the caller's instruction set.
#[inline(always)]
pub(super) fn each<const N: usize>(mut make: impl FnMut(usize) -> Lanes) -> [Lanes; N] {
    let mut all = [ZERO; N];
    for (place, one) in all.iter_mut().enumerate() {
        *one = make(place);
    }
    all
}

impl Lanes {
    #[inline(always)]
    pub const fn all(value: f64) -> Self {
        Self([value; LANES])
    }

    #[inline(always)]
    pub fn of(mut make: impl FnMut(usize) -> f64) -> Self {
        let mut lanes = ZERO;
        for (lane, value) in lanes.0.iter_mut().enumerate() {
            *value = make(lane);
        }
        lanes
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        Self::of(|lane| self.0[lane].abs())
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        Self::of(|lane| self.0[lane].sqrt())
    }

    /// `below` in the lanes where this is less than 0, and `otherwise` in the rest.
    #[inline(always)]
    pub fn if_negative(self, below: Self, otherwise: Self) -> Self {
        Self::of(|lane| if self.0[lane] < 0.0 { below.0[lane] } else { otherwise.0[lane] })
    }
}

macro_rules! operators {
    ($($name:ident $method:ident),*) => { $(
        impl $name for Lanes {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self::of(|lane| self.0[lane].$method(other.0[lane]))
            }
        }
    )* };
}
operators!(Add add, Sub sub, Mul mul, Div div);

impl Neg for Lanes {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self::of(|lane| -self.0[lane])
    }
}
