//! Launches. The callers have checked types, shapes and devices.

use super::{Frustums, Places, Plan};
use crate::gpu::{BLOCK, Kernel, Pairs, Param, Queue};
use crate::{Array, DType, Result, Target};

const POOL: Kernel = Kernel("pooling/scattered", c"pool");
const LIFT_SPLAT: Kernel = Kernel("pooling/scattered", c"lift_splat");
const NOTE_CELLS: Kernel = Kernel("pooling/scattered", c"note_cells");
const CELL_KEYS: Kernel = Kernel("pooling/planned", c"cell_keys");
const FIND_STARTS: Kernel = Kernel("pooling/planned", c"find_starts");
const POOL_IN_ORDER: Kernel = Kernel("pooling/planned", c"pool");
const LIFT_SPLAT_IN_ORDER: Kernel = Kernel("pooling/planned", c"lift_splat");
const POOL_GRAD: Kernel = Kernel("pooling/gradients", c"pool_grad");
const DEPTH_GRAD: Kernel = Kernel("pooling/gradients", c"depth_grad");
const CONTEXT_GRAD: Kernel = Kernel("pooling/gradients", c"context_grad");
// As in `scattered.cu` and `gradients.cu`.
const CHUNK: usize = 512;
const TILE_ROWS: usize = 16;
const TILE_DEPTHS: usize = 64;
const TEAM: usize = 8;

// A kernel reads a view's first fields. The last keeps their memory alive.

#[repr(C)]
struct PlacesView {
    cells: usize,
    grid: [u32; 3],
    in_sample: u32,
    total: u32,
    memory: Array,
}

#[repr(C)]
struct FrustumsView {
    addresses: [usize; 2],
    dtypes: [DType; 2],
    /// Depths, pixels, width and channels.
    sizes: [u32; 4],
    memory: [Array; 2],
}

#[repr(C)]
struct PlanView {
    addresses: [usize; 2],
    points: u32,
    cells: u32,
    memory: [Array; 2],
}

impl Param for PlacesView {}
impl Param for FrustumsView {}
impl Param for PlanView {}

impl Places<'_> {
    fn view(&self, queue: &Queue) -> Result<PlacesView> {
        let (memory, grid) = (queue.contiguous(self.cells)?, self.grid.map(|size| size as u32));
        Ok(PlacesView {
            cells: memory.address(),
            grid,
            in_sample: self.points as u32,
            total: self.total() as u32,
            memory,
        })
    }
}

impl Frustums<'_> {
    fn view(&self, queue: &Queue, has_channels_last: bool) -> Result<FrustumsView> {
        let context = if has_channels_last { &self.context.swap_axes(1, 2) } else { self.context };
        let (memory, [_, depths, pixels, channels]) =
            ([queue.contiguous(self.depth)?, queue.contiguous(context)?], self.sizes());
        Ok(FrustumsView {
            addresses: memory.each_ref().map(Array::address),
            dtypes: memory.each_ref().map(Array::dtype),
            sizes: [depths, pixels, self.width, channels].map(|size| size as u32),
            memory,
        })
    }
}

impl Plan {
    fn view(&self, queue: &Queue) -> Result<PlanView> {
        let memory = [queue.contiguous(&self.order)?, queue.contiguous(&self.starts)?];
        let (points, cells) = (self.order.len() as u32, self.starts.len() as u32 - 1);
        Ok(PlanView { addresses: memory.each_ref().map(Array::address), points, cells, memory })
    }
}

pub(super) fn plan(queue: &Queue, places: &Places) -> Result<Plan> {
    let (view, count, cells) = (places.view(queue)?, places.total(), places.cell_count() as u32);
    let (order, starts) = (queue.empty(DType::I32, &[count])?, queue.empty(DType::I32, &[cells as usize + 1])?);
    let (_scratch, [keys, values]) = queue.scratch([8 * count, 4 * count])?;
    // SAFETY: the pairs and `order` have an item for each point, and `starts` one for each thread.
    unsafe {
        queue.for_each(CELL_KEYS, count, &[&view, &cells, &keys, &values])?;
        queue.sort(Pairs { keys, values }, count.into(), u32::BITS - cells.leading_zeros(), order.address())?;
        queue.for_each(FIND_STARTS, starts.len(), &[&view, &cells, &order, &starts])?;
    }
    Ok(Plan { order, starts })
}

pub(super) fn pool(queue: &Queue, places: &Places, features: &Array, out: &Target) -> Result<()> {
    let (features, channels) = (queue.contiguous(features)?, features.shape()[2] as u32);
    let params: &[&dyn Param] = &[&places.view(queue)?, &features, &features.dtype(), &channels, out.array()];
    // SAFETY: each point has a row of features, and only cells inside the grid are written.
    unsafe { queue.launch(POOL, places.total().div_ceil(CHUNK), BLOCK, params) }
}

pub(super) fn lift_splat(queue: &Queue, places: &Places, frustums: &Frustums, out: &Target) -> Result<()> {
    let ([images, depths, pixels, _], width) = (frustums.sizes(), frustums.width);
    let blocks = images * depths.div_ceil(TILE_DEPTHS) * (pixels / width).div_ceil(TILE_ROWS) * width;
    // SAFETY: tiles are clipped to the images, whose points have cells, and only cells inside the grid are written.
    unsafe {
        queue.launch(LIFT_SPLAT, blocks, BLOCK, &[&places.view(queue)?, &frustums.view(queue, false)?, out.array()])
    }
}

pub(super) fn pool_in_order(queue: &Queue, plan: &Plan, features: &Array, out: &Target) -> Result<()> {
    let (plan, features, channels) = (plan.view(queue)?, queue.contiguous(features)?, features.shape()[2] as u32);
    // SAFETY: the kernel clamps what the plan holds, and each warp writes one cell.
    unsafe {
        queue.warp_for_each(
            POOL_IN_ORDER,
            plan.cells as usize,
            &[&plan, &features, &features.dtype(), &channels, out.array()],
        )
    }
}

pub(super) fn lift_splat_in_order(queue: &Queue, plan: &Plan, frustums: &Frustums, out: &Target) -> Result<()> {
    let (plan, frustums) = (plan.view(queue)?, frustums.view(queue, true)?);
    // SAFETY: the kernel clamps what the plan holds, and each warp writes one cell.
    unsafe { queue.warp_for_each(LIFT_SPLAT_IN_ORDER, plan.cells as usize, &[&plan, &frustums, out.array()]) }
}

pub(super) fn note_cells(queue: &Queue, places: &Places, out: &Target) -> Result<()> {
    // SAFETY: `out` has a row for each point.
    unsafe { queue.for_each(NOTE_CELLS, places.total(), &[&places.view(queue)?, out.array()]) }
}

pub(super) fn pool_grad(queue: &Queue, places: &Places, grad: &Array) -> Result<Array> {
    let (grad, channels) = (queue.contiguous(grad)?, grad.shape()[1]);
    let out = queue.empty(grad.dtype(), &[places.batch, places.points, channels])?;
    // SAFETY: `grad` has a row for each cell, and each warp writes one row of `out`.
    unsafe {
        queue.warp_for_each(
            POOL_GRAD,
            places.total(),
            &[&places.view(queue)?, &grad, &grad.dtype(), &(channels as u32), &out],
        )
    }?;
    Ok(out)
}

pub(super) fn lift_splat_grads(
    queue: &Queue,
    places: &Places,
    frustums: &Frustums,
    grad: &Array,
) -> Result<[Array; 2]> {
    let [images, depths, pixels, channels] = frustums.sizes();
    let of_depth = queue.empty(frustums.depth.dtype(), &[images, depths, pixels])?;
    let of_context = queue.empty(frustums.context.dtype(), &[images, pixels, channels])?;
    let (places, frustums, grad) = (places.view(queue)?, frustums.view(queue, true)?, queue.contiguous(grad)?);
    // SAFETY: `grad` has a row for each cell. A team writes one point's element, and a warp one pixel's row.
    unsafe {
        queue.for_each(DEPTH_GRAD, TEAM * of_depth.len(), &[&places, &frustums, &grad, &of_depth])?;
        queue.warp_for_each(
            CONTEXT_GRAD,
            images * pixels,
            &[&places, &frustums, &grad, &(images * pixels), &of_context],
        )?;
    }
    Ok([of_depth, of_context])
}
