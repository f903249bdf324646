//! Sums the features of points into a bird's-eye view. The stable interface is Python's.
//!
//! `cells` is `[batch, points, 3]` int32: each point's x, y and z. A point outside the grid is dropped, and z does
//! nothing else. Sums are float32, `[batch, y, x, channels]`, and are added to what the output holds.

mod cpu;
mod gpu;

use crate::array::checked_len;
use crate::context::Size::{Any, Is};
use crate::{Array, Context, DType, Error, Result, Target};

/// Points, and the grid that they fall in.
pub struct Places<'a> {
    cells: &'a Array,
    grid: [usize; 3],
    batch: usize,
    /// In each sample.
    points: usize,
}

/// The points of each cell, in order. Sums that follow it repeat bit for bit.
pub struct Plan {
    /// Rows of the flattened points, cell after cell.
    pub order: Array,
    /// Where each cell begins in `order`, and where the last ends.
    pub starts: Array,
}

/// Each point's features, as the product of its depth's weight and its pixel's context.
pub struct Frustums<'a> {
    /// `[images, depths, pixels]`. A sample's images are adjacent, and the points are in this order.
    pub depth: &'a Array,
    /// `[images, channels, pixels]`.
    pub context: &'a Array,
    /// Pixels in a row of an image.
    pub width: usize,
}

impl<'a> Places<'a> {
    /// `grid` is the number of cells along x, y and z.
    pub fn new(context: &Context, cells: &'a Array, grid: [usize; 3]) -> Result<Self> {
        let [batch, points, _] = context.check("cells", cells, &[DType::I32], [Any("batch"), Any("points"), Is(3)])?;
        let fits = |shape: &[usize]| checked_len(shape).is_some_and(|len| len < i32::MAX as usize);
        if !fits(&[batch, points]) {
            return Err(Error::value("cells", "fewer than 2^31 points", format!("shape {:?}", cells.shape())));
        }
        if grid.contains(&0) || !fits(&[batch.max(1), grid[0], grid[1]]) || !fits(&grid[2..]) {
            return Err(Error::value(
                "shape",
                "sizes from 1 up, for under 2^31 cells in the batch",
                format!("{grid:?}"),
            ));
        }
        Ok(Self { cells, grid, batch, points })
    }

    fn total(&self) -> usize {
        self.batch * self.points
    }

    fn cell_count(&self) -> usize {
        self.batch * self.grid[1] * self.grid[0]
    }

    fn check_sums(
        &self,
        context: &Context,
        out: &Target,
        channels: usize,
        plan: Option<&Plan>,
        inputs: &[&Array],
    ) -> Result<()> {
        let mut inputs = [inputs, &[self.cells]].concat();
        if let Some(Plan { order, starts }) = plan {
            context.check("plan", order, &[DType::I32], [Is(self.total())])?;
            context.check("plan", starts, &[DType::I32], [Is(self.cell_count() + 1)])?;
            inputs.extend([order, starts]);
        }
        context.check_target(
            "out",
            out,
            DType::F32,
            [self.batch, self.grid[1], self.grid[0], channels].map(Is),
            &inputs,
        )?;
        Ok(())
    }

    /// Returns the number of channels.
    fn check_frustums(&self, context: &Context, frustums: &Frustums) -> Result<usize> {
        let shape @ [images, depths, pixels] =
            context.check("depth", frustums.depth, DType::FLOATS, ["images", "depths", "pixels"].map(Any))?;
        let is_whole = images.is_multiple_of(self.batch) && pixels.is_multiple_of(frustums.width);
        if !is_whole || checked_len(&[images, depths, pixels]) != Some(self.total()) {
            let expected = format!("whole images with a value for each of {} x {} points", self.batch, self.points);
            return Err(Error::value("depth", expected, format!("{shape:?} images, depths and pixels")));
        }
        Ok(context.check("context", frustums.context, DType::FLOATS, [Is(images), Any("channels"), Is(pixels)])?[1])
    }

    /// Sorts the points by cell.
    pub fn plan(&self, context: &Context) -> Result<Plan> {
        match context.gpu() {
            Some(queue) => gpu::plan(queue, self),
            None => cpu::plan(context, self),
        }
    }

    /// Adds `[batch, points, channels]` features to their cells.
    pub fn pool(&self, context: &Context, features: &Array, plan: Option<&Plan>, out: &mut Target) -> Result<()> {
        let [.., channels] =
            context.check("features", features, DType::FLOATS, [Is(self.batch), Is(self.points), Any("channels")])?;
        self.check_sums(context, out, channels, plan, &[features])?;
        match (context.gpu(), plan) {
            (Some(queue), Some(plan)) => gpu::pool_in_order(queue, plan, features, out),
            (Some(queue), None) => gpu::pool(queue, self, features, out),
            (None, _) => cpu::pool(context, self, features, plan, out),
        }
    }

    /// As [`Self::pool`], without ever storing the points' features.
    pub fn lift_splat(
        &self,
        context: &Context,
        frustums: &Frustums,
        plan: Option<&Plan>,
        out: &mut Target,
    ) -> Result<()> {
        self.check_sums(
            context,
            out,
            self.check_frustums(context, frustums)?,
            plan,
            &[frustums.depth, frustums.context],
        )?;
        match (context.gpu(), plan) {
            _ if frustums.depth.len() == 0 => Ok(()),
            (Some(queue), Some(plan)) => gpu::lift_splat_in_order(queue, plan, frustums, out),
            (Some(queue), None) => gpu::lift_splat(queue, self, frustums, out),
            (None, _) => cpu::lift_splat(context, self, frustums, plan, out),
        }
    }

    /// Writes the sample, y and x of each point inside the grid to its row of `out`, which is shaped as the cells are.
    pub fn note_cells(&self, context: &Context, out: &mut Target) -> Result<()> {
        context.check_target("pos_memo", out, DType::I32, [self.batch, self.points, 3].map(Is), &[self.cells])?;
        match context.gpu() {
            Some(queue) => gpu::note_cells(queue, self, out),
            None => cpu::note_cells(self, out),
        }
    }

    /// The gradient in [`Self::pool`]'s features, from `[cells, channels]` of their type.
    pub fn pool_grad(&self, context: &Context, grad: &Array) -> Result<Array> {
        context.check("grad", grad, DType::FLOATS, [Is(self.cell_count()), Any("channels")])?;
        match context.gpu() {
            Some(queue) => gpu::pool_grad(queue, self, grad),
            None => cpu::pool_grad(context, self, grad),
        }
    }

    /// The gradients in the depth and in the context, the latter as `[images, pixels, channels]`.
    pub fn lift_splat_grads(&self, context: &Context, frustums: &Frustums, grad: &Array) -> Result<[Array; 2]> {
        context.check(
            "grad",
            grad,
            &[DType::F32],
            [self.cell_count(), self.check_frustums(context, frustums)?].map(Is),
        )?;
        match context.gpu() {
            Some(queue) => gpu::lift_splat_grads(queue, self, frustums, grad),
            None => cpu::lift_splat_grads(context, self, frustums, grad),
        }
    }
}

impl Frustums<'_> {
    /// Images, depths, pixels and channels.
    fn sizes(&self) -> [usize; 4] {
        [self.depth.shape()[0], self.depth.shape()[1], self.depth.shape()[2], self.context.shape()[1]]
    }
}
