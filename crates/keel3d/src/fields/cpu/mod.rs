//! Encodings on the CPU. The callers have checked types, shapes and devices.

mod basis;
mod corners;
mod grid;

pub(super) use basis::encode;
pub(super) use grid::{gather, scatter, slopes};
