//! Points, with the bounds of each run of them. Scans and voxel grids keep neighbours together, so a search skips most runs.

use std::borrow::Cow;
use std::ops::Range;

use crate::{Array, Result};

pub type Point = [f32; 3];

const RUN: usize = 32;

/// The kernels round in the same order, so both devices agree at a threshold.
pub fn distance_squared(a: &Point, b: &Point) -> f32 {
    let [x, y, z] = [0, 1, 2].map(|axis| a[axis] - b[axis]);
    x * x + y * y + z * z
}

pub struct Bounds {
    pub low: Point,
    pub high: Point,
}

impl Bounds {
    pub fn of<'a>(points: impl Iterator<Item = &'a Point>) -> Self {
        points.fold(Self { low: [f32::INFINITY; 3], high: [f32::NEG_INFINITY; 3] }, |Self { low, high }, point| Self {
            low: [0, 1, 2].map(|axis| low[axis].min(point[axis])),
            high: [0, 1, 2].map(|axis| high[axis].max(point[axis])),
        })
    }

    /// Never more than that of a point inside, even after rounding.
    pub fn distance_squared(&self, from: &Point) -> f32 {
        distance_squared(&[0, 1, 2].map(|axis| from[axis].max(self.low[axis]).min(self.high[axis])), from)
    }
}

pub struct Cloud<'a> {
    values: Cow<'a, [f32]>,
    runs: Vec<Bounds>,
}

impl<'a> Cloud<'a> {
    pub fn new(points: &'a Array) -> Result<Self> {
        let values = points.to_host::<f32>()?;
        Ok(Self { runs: values.as_chunks().0.chunks(RUN).map(|run| Bounds::of(run.iter())).collect(), values })
    }

    /// Those of `rows` whose run is at a squared distance from `centre` that `is_near`, in order.
    pub fn candidates(
        &self,
        rows: Range<usize>,
        centre: Point,
        is_near: impl Fn(f32) -> bool,
    ) -> impl Iterator<Item = (usize, &Point)> {
        let (points, runs) = (self.values.as_chunks().0, rows.start / RUN..rows.end.div_ceil(RUN));
        runs.filter(move |&run| is_near(self.runs[run].distance_squared(&centre)))
            .flat_map(move |run| rows.start.max(run * RUN)..rows.end.min((run + 1) * RUN))
            .map(move |row| (row, &points[row]))
    }
}
