//! Searches in point clouds. The stable interface is Python's.
//!
//! Samples are stacked in one array, and a list gives each one's number of rows. A search stays within its sample.

mod cpu;
mod gpu;
mod grouping;
mod samples;

pub(crate) use gpu::curve_order;
pub use grouping::Groups;
use samples::Samples;

use crate::context::Size::{Any, Is};
use crate::{Array, Context, DType, Error, Result};

/// Float32 rows, and how many of them each sample has.
pub type Stacked<'a> = (&'a Array, &'a [i64]);

/// What the rows in a result count from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
#[allow(missing_docs)]
pub enum Numbering {
    InStack,
    InSample,
}

impl Numbering {
    fn origin(self, first_of_sample: usize) -> usize {
        if self == Self::InSample { first_of_sample } else { 0 }
    }
}

/// Checked rows.
struct Stack<'a> {
    rows: &'a Array,
    samples: Samples,
}

fn check_rows(context: &Context, argument: &'static str, rows: &Array, width: usize) -> Result<usize> {
    Ok(context.check(argument, rows, &[DType::F32], [Any("rows"), Is(width)])?[0])
}

impl<'a> Stack<'a> {
    fn points(context: &Context, (rows, counts): Stacked<'a>) -> Result<Self> {
        Ok(Self { rows, samples: Samples::new("counts", counts, Some(check_rows(context, "points", rows, 3)?))? })
    }

    /// The samples of a list that must have as many as this stack.
    fn matching(&self, argument: &'static str, counts: &[i64], rows: Option<usize>) -> Result<Samples> {
        if counts.len() != self.samples.len() {
            return Err(Error::value(argument, format!("{} samples", self.samples.len()), counts.len()));
        }
        Samples::new(argument, counts, rows)
    }

    fn centres(&self, context: &Context, (rows, counts): Stacked<'a>) -> Result<Self> {
        Ok(Self {
            rows,
            samples: self.matching("centre_counts", counts, Some(check_rows(context, "centres", rows, 3)?))?,
        })
    }

    fn boxes(&self, context: &Context, (rows, counts): Stacked<'a>) -> Result<Self> {
        Ok(Self { rows, samples: self.matching("box_counts", counts, Some(check_rows(context, "boxes", rows, 7)?))? })
    }
}

fn squared(radius: f32) -> Result<f32> {
    if radius >= 0.0 { Ok(radius * radius) } else { Err(Error::value("radius", "a number from 0 up", radius)) }
}

fn check_slots(argument: &'static str, count: usize) -> Result<()> {
    if count < i32::MAX as usize { Ok(()) } else { Err(Error::value(argument, "a number below 2^31 - 1", count)) }
}

/// Picks `wanted[i]` points of sample `i`, each the farthest from those before it, and returns their int32 rows.
///
/// It starts at the sample's first point. The lower row wins a tie, and a point that is not finite is never the farthest.
pub fn farthest_points(context: &Context, points: Stacked, wanted: &[i64], numbering: Numbering) -> Result<Array> {
    let points = Stack::points(context, points)?;
    let wanted = points.matching("count", wanted, None)?;
    if let Some(empty) = points.samples.sizes().zip(wanted.sizes()).position(|(from, to)| from == 0 && to > 0) {
        return Err(Error::value("points", "at least one point to choose from", format!("none in sample {empty}")));
    }
    match context.gpu() {
        Some(queue) => gpu::farthest_points(queue, &points, &wanted, numbering),
        None => cpu::farthest_points(context, &points, &wanted, numbering),
    }
}

/// `[centres, count]` int32: the first points nearer than `radius`. The very first fills spare slots; with none, -1 does.
pub fn ball_query(
    context: &Context,
    points: Stacked,
    centres: Stacked,
    radius: f32,
    count: usize,
    numbering: Numbering,
) -> Result<Array> {
    let points = Stack::points(context, points)?;
    let (centres, limit) = (points.centres(context, centres)?, squared(radius)?);
    check_slots("count", count)?;
    match context.gpu() {
        Some(queue) => gpu::ball_query(queue, &points, &centres, limit, count, numbering),
        None => cpu::ball_query(context, &points, &centres, limit, count, numbering),
    }
}

/// The squared distances and rows of the three nearest points. The lower row wins a tie.
///
/// A neighbour that does not exist is at infinity, in the sample's first row.
pub fn three_nearest(context: &Context, points: Stacked, centres: Stacked, numbering: Numbering) -> Result<[Array; 2]> {
    let points = Stack::points(context, points)?;
    let centres = points.centres(context, centres)?;
    match context.gpu() {
        Some(queue) => gpu::three_nearest(queue, &points, &centres, numbering),
        None => cpu::three_nearest(context, &points, &centres, numbering),
    }
}

/// A search of the cells around each centre's own.
pub struct VoxelQuery<'a> {
    /// `[rows, 3]`.
    pub points: &'a Array,
    /// `[centres, 3]`.
    pub centres: &'a Array,
    /// `[centres, 4]`: sample, z, y, x.
    pub cells: &'a Array,
    /// `[batch, z, y, x]`: a row of `points`, or -1.
    pub grid: &'a Array,
    /// How many cells to go each way along z, y and x.
    pub reach: [u32; 3],
}

impl VoxelQuery<'_> {
    /// As [`ball_query`], in the order of the cells, and taking points at exactly `radius` too.
    pub fn run(&self, context: &Context, radius: f32, count: usize) -> Result<Array> {
        check_rows(context, "points", self.points, 3)?;
        context.check(
            "cells",
            self.cells,
            &[DType::I32],
            [Is(check_rows(context, "centres", self.centres, 3)?), Is(4)],
        )?;
        context.check("grid", self.grid, &[DType::I32], ["batch", "z", "y", "x"].map(Any))?;
        check_slots("count", count)?;
        match context.gpu() {
            Some(queue) => gpu::voxel_query(queue, self, squared(radius)?, count),
            None => cpu::voxel_query(context, self, squared(radius)?, count),
        }
    }

    fn no_such_sample(&self, sample: i32) -> Error {
        Error::value("cells", format!("samples from 0 to below {}", self.grid.shape()[0]), sample)
    }

    fn no_such_row(&self, row: i32) -> Error {
        Error::value("grid", format!("rows below {}", self.points.shape()[0]), row)
    }
}

/// `[boxes, points]` int32: 1 where the box holds the point. `margin` widens the sides, not the top.
pub fn points_in_boxes(context: &Context, points: &Array, boxes: &Array, margin: f32) -> Result<Array> {
    check_rows(context, "points", points, 3)?;
    check_rows(context, "boxes", boxes, 7)?;
    match context.gpu() {
        Some(queue) => gpu::points_in_boxes(queue, points, boxes, margin),
        None => cpu::points_in_boxes(context, points, boxes, margin),
    }
}

/// `[points]` int32: the first box that holds each point, or -1.
pub fn first_box(
    context: &Context,
    points: Stacked,
    boxes: Stacked,
    margin: f32,
    numbering: Numbering,
) -> Result<Array> {
    let points = Stack::points(context, points)?;
    let boxes = points.boxes(context, boxes)?;
    match context.gpu() {
        Some(queue) => gpu::first_box(queue, &points, &boxes, margin, numbering),
        None => cpu::first_box(context, &points, &boxes, margin, numbering),
    }
}

/// Cuts each box into a grid of cells. Returns `[boxes, x, y, z, 1 + capacity]` int32: a count, then the first points'
/// rows in the stack.
pub fn sort_into_cells(
    context: &Context,
    points: Stacked,
    boxes: Stacked,
    margin: f32,
    grid: [u32; 3],
    capacity: usize,
) -> Result<Array> {
    let points = Stack::points(context, points)?;
    let (boxes, [x, y, z]) = (points.boxes(context, boxes)?, grid.map(|size| size as usize));
    if !(1..=i32::MAX as usize).contains(&x.saturating_mul(y).saturating_mul(z)) {
        return Err(Error::value(
            "grid",
            "at least one cell along each axis, and under 2^31 in all",
            format!("{grid:?}"),
        ));
    }
    check_slots("max_points", capacity)?;
    let shape = [boxes.samples.total(), x, y, z, 1 + capacity];
    match context.gpu() {
        Some(queue) => gpu::sort_into_cells(queue, &points, &boxes, margin, shape),
        None => cpu::sort_into_cells(context, &points, &boxes, margin, shape),
    }
}

/// The mean or the maximum of the features that each of [`sort_into_cells`]'s lists names, and each maximum's point.
///
/// An empty list gives 0 and -1. The first of equal maxima wins. Entries that name no point are passed over.
pub fn pool_cells(context: &Context, features: &Array, lists: &Array, takes_maximum: bool) -> Result<[Array; 2]> {
    context.check("features", features, &[DType::F32], ["points", "channels"].map(Any))?;
    if context.check("lists", lists, &[DType::I32], ["cells", "1 + capacity"].map(Any))?[1] == 0 {
        return Err(Error::value("lists", "room for a count", "none"));
    }
    match context.gpu() {
        Some(queue) => gpu::pool_cells(queue, features, lists, takes_maximum),
        None => cpu::pool_cells(context, features, lists, takes_maximum),
    }
}
