//! Encodings and MLPs for neural fields. The stable interface is Python's.

mod basis;
mod cpu;
mod gpu;
mod grid;
mod mlp;
mod random;

pub use basis::Basis;
pub use grid::{Grid, GridSettings, Interpolation, Points, Storage};
pub use mlp::{Activation, Mlp};
pub use random::uniform_draws;
