//! Fits an MLP into shared memory, and launches `mlp.cu`.

use keel3d_cuda::Gpu;

use super::grid::GridView;
use super::variants::{FIXED_SHAPES, FIXED_TIER, FUSED_GRID, FixedShape, mlp_module};
use crate::fields::{Activation, Grid, Mlp, Points};
use crate::gpu::{BLOCK, Kernel, Param, Queue, WARP};
use crate::{Array, DType, Result, Target};

/// As in `mlp.cuh`.
const STEP: usize = 16;
const MOST_LAYERS: u32 = 64;
const WIDEST: u32 = 1024;
/// What the driver keeps of a multiprocessor's shared memory for each block.
const RESERVED_BYTES: usize = 1024;
/// The warps that a multiprocessor has registers for, by the kernels' launch bounds.
const RESIDENT_WARPS: usize = 24;

#[repr(C)]
struct Rows {
    values: usize,
    dtype: DType,
    width: u32,
    count: u32,
    scale: f32,
}

impl Param for Rows {}
impl Param for Mlp {}

fn rows(array: &Array, scale: f32) -> Rows {
    Rows {
        values: array.address(),
        dtype: array.dtype(),
        width: array.shape()[1] as u32,
        count: array.shape()[0] as u32,
        scale,
    }
}

#[derive(Clone, Copy)]
struct Blocks {
    warps: usize,
    bytes: usize,
}

impl Blocks {
    /// As many warps as fit, if that is enough to be worth it.
    fn fitting(gpu: &Gpu, fixed_bytes: usize, warp_bytes: usize) -> Option<Self> {
        let choices = [8, 4].map(|warps| Self { warps, bytes: fixed_bytes + warps * warp_bytes });
        choices.into_iter().find(|blocks| blocks.bytes <= gpu.shared_bytes as usize)
    }

    /// Blocks stay, and take tile after tile, since each must first load the weights.
    fn count(&self, queue: &Queue, rows: usize) -> usize {
        let gpu = queue.stream.gpu();
        let resident = (gpu.shared_bytes as usize + RESERVED_BYTES) / (self.bytes + RESERVED_BYTES);
        rows.div_ceil(self.warps * STEP).min(gpu.multiprocessors as usize * resident.min(RESIDENT_WARPS / self.warps))
    }

    /// # Safety
    /// As for [`Queue::launch`].
    unsafe fn launch(&self, queue: &Queue, kernel: Kernel, rows: usize, params: &[&dyn Param]) -> Result<()> {
        // SAFETY: the caller vouches for the parameters.
        unsafe {
            queue.launch_sharing(kernel, self.count(queue, rows), (self.warps * WARP) as u32, self.bytes as u32, params)
        }
    }
}

pub struct Layout {
    mlp: Mlp,
    dtype: DType,
    element: &'static str,
    fixed: Option<FixedShape>,
    forward: Blocks,
    backward: Blocks,
    /// Of the padded matrices.
    squares: usize,
    /// Whether shared memory has room for the weights' gradient too.
    has_room: bool,
}

impl Layout {
    pub fn of(gpu: &Gpu, tier: u32, mlp: &Mlp, dtype: DType) -> Option<Self> {
        let element = match dtype {
            DType::F16 if tier >= 75 => "F16",
            DType::BF16 if tier >= 80 => "BF16",
            _ => return None,
        };
        if mlp.hidden_layers >= MOST_LAYERS
            || [mlp.inputs, mlp.width, mlp.kept].iter().any(|size| !(1..=WIDEST).contains(size))
        {
            return None;
        }
        let used = Mlp { outputs: mlp.kept, ..*mlp };
        let matrices = || used.matrices().map(|sizes| sizes.map(|size| size.next_multiple_of(STEP)));
        let row_bytes = |columns: usize| 2 * (columns + 8);
        let stages = || {
            matrices().map(|[_, columns]| row_bytes(columns)).chain(matrices().last().map(|[rows, _]| row_bytes(rows)))
        };
        let weight_bytes: usize = matrices().map(|[rows, columns]| rows * row_bytes(columns)).sum();
        let (weights, warp_bytes) =
            (matrices().map(|[rows, columns]| rows * columns).sum::<usize>(), STEP * stages().sum::<usize>());
        let roomy = Blocks::fitting(gpu, weight_bytes + 4 * weights, warp_bytes);
        let room = |parity| stages().skip(parity).step_by(2).max().unwrap_or(0);
        let shape = [mlp.inputs.next_multiple_of(16), mlp.width, mlp.hidden_layers, mlp.kept.next_multiple_of(16)]
            .map(|size| size as usize);
        let may_be_fixed = dtype == DType::F16 && tier >= FIXED_TIER && mlp.activation == Activation::Relu;
        let fills_a_block = roomy.is_some_and(|blocks| blocks.warps * WARP == BLOCK as usize);
        Some(Self {
            mlp: *mlp,
            dtype,
            element,
            fixed: (may_be_fixed && fills_a_block && FIXED_SHAPES.contains(&shape)).then_some(shape),
            forward: Blocks::fitting(gpu, weight_bytes, STEP * (room(0) + room(1)))?,
            backward: roomy.or_else(|| Blocks::fitting(gpu, weight_bytes, warp_bytes))?,
            squares: weights / (STEP * STEP),
            has_room: roomy.is_some(),
        })
    }

    fn module(&self, source: &str) -> String {
        mlp_module(source, self.element, self.fixed)
    }

    /// Whether one kernel serves this MLP after `grid`.
    pub fn takes(&self, grid: &Grid, table: &Array) -> bool {
        self.fixed.is_some() && [grid.dims, grid.features] == FUSED_GRID && table.dtype() == self.dtype
    }

    /// The output, and the features if they are asked for.
    pub fn forward_after(
        &self,
        queue: &Queue,
        grid: &Grid,
        [x, table, weights]: [&Array; 3],
        keeps_features: bool,
    ) -> Result<(Array, Option<Array>)> {
        let count = x.shape()[0];
        let out = queue.empty(self.dtype, &[count, self.mlp.kept as usize])?;
        let features = keeps_features.then(|| queue.empty(self.dtype, &[count, grid.width()])).transpose()?;
        let params: &[&dyn Param] = &[
            &self.mlp,
            &queue.contiguous(weights)?,
            &GridView::of(queue, grid, Points::at(x), grid.width())?,
            &queue.aligned(table)?,
            &Rows { values: features.as_ref().map_or(0, Array::address), width: self.mlp.given, ..rows(&out, 1.0) },
            &rows(&out, 1.0),
        ];
        // SAFETY: as in `forward`. The grid has the kernel's shape and type, and a column for each given input.
        unsafe { self.forward.launch(queue, Kernel(&self.module("field"), c"field"), count, params) }?;
        Ok((out, features))
    }

    pub fn forward(&self, queue: &Queue, x: &Array, weights: &Array) -> Result<Array> {
        let (x, weights, count) = (queue.aligned(x)?, queue.contiguous(weights)?, x.shape()[0]);
        let out = queue.empty(self.dtype, &[count, self.mlp.kept as usize])?;
        // SAFETY: shared memory has the size that the kernel lays out, and rows are clipped to their arrays.
        unsafe {
            self.forward.launch(
                queue,
                Kernel(&self.module("mlp"), c"forward"),
                count,
                &[&self.mlp, &weights, &rows(&x, 1.0), &rows(&out, 1.0)],
            )
        }?;
        Ok(out)
    }

    pub fn backward(
        &self,
        queue: &Queue,
        [x, weights, grad]: [&Array; 3],
        scale: f32,
        x_scale: Option<f32>,
        out: &Target,
    ) -> Result<Option<Array>> {
        let (x, weights, grad, count) =
            (queue.aligned(x)?, queue.contiguous(weights)?, queue.aligned(grad)?, x.shape()[0]);
        let (blocks, elements) = (self.backward.count(queue, count), self.squares * STEP * STEP);
        let partials = queue.empty(DType::F32, &[blocks, elements])?;
        let x_grad = x_scale.map(|_| queue.empty(x.dtype(), x.shape())).transpose()?;
        let params: &[&dyn Param] = &[
            &self.mlp,
            &weights,
            &rows(&x, 1.0),
            &rows(&grad, scale),
            &Rows { values: x_grad.as_ref().map_or(0, Array::address), ..rows(&x, x_scale.unwrap_or(1.0)) },
            &(self.squares as u32),
            &u32::from(self.has_room),
            &partials,
        ];
        // SAFETY: as in `forward`. Each block has its row of `partials`, and each of their elements at most one weight.
        unsafe {
            self.backward.launch(queue, Kernel(&self.module("mlp"), c"backward"), count, params)?;
            let params: &[&dyn Param] = &[&self.mlp, &partials, &(blocks as u32), &scale.recip(), out.array()];
            queue.launch(Kernel(&self.module("mlp"), c"sum_partials"), elements / WARP, BLOCK, params)?;
        }
        Ok(x_grad)
    }
}
