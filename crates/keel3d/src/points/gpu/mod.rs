//! Launches. The callers have checked types, shapes and devices.

use super::{Groups, Numbering, Samples, Stack, VoxelQuery};
use crate::gpu::{Kernel, Pairs, Param, Queue, WARP};
use crate::{Array, DType, Result};

const BOUND_RUNS: Kernel = Kernel("points/neighbours", c"bound_runs");
const BOUND_SPANS: Kernel = Kernel("points/neighbours", c"bound_spans");
const BALL_QUERY: Kernel = Kernel("points/neighbours", c"ball_query");
const THREE_NEAREST: Kernel = Kernel("points/neighbours", c"three_nearest");
const VOXEL_QUERY: Kernel = Kernel("points/neighbours", c"voxel_query");
const MAKE_FRAMES: Kernel = Kernel("points/in_boxes", c"make_frames");
const POINTS_IN_BOXES: Kernel = Kernel("points/in_boxes", c"points_in_boxes");
const FIRST_BOX: Kernel = Kernel("points/in_boxes", c"first_box");
const SORT_INTO_CELLS: Kernel = Kernel("points/in_boxes", c"sort_into_cells");
const POOL_CELLS: Kernel = Kernel("points/in_boxes", c"pool_cells");
const MOVE_GROUPS: Kernel = Kernel("points/grouping", c"move_groups");
const CURVE_KEYS: Kernel = Kernel("points/sampling", c"curve_keys");
const FARTHEST_POINTS: Kernel = Kernel("points/sampling", c"farthest_points");
// As in `cloud.cuh` and `sampling.cu`.
const BOUNDS_BYTES: usize = 24;
const SAMPLING_THREADS: u32 = 512;
const CURVE_BITS: u32 = 27;

// A kernel reads a view's first fields. The last keeps their memory alive.

#[repr(C)]
struct SamplesView {
    starts: usize,
    count: u32,
    total: u32,
    memory: Option<Array>,
}

#[repr(C)]
struct CloudView {
    points: usize,
    runs: usize,
    spans: usize,
    samples: SamplesView,
    memory: [Array; 2],
}

#[repr(C)]
struct Window {
    shape: [u32; 4],
    reach: [u32; 3],
}

impl Param for SamplesView {}
impl Param for CloudView {}
impl Param for Window {}
impl Param for Numbering {}

fn view(queue: &Queue, samples: &Samples) -> Result<SamplesView> {
    let is_even = samples.sizes().all(|size| size * samples.len() == samples.total());
    let memory = (!is_even).then(|| queue.upload(samples.starts())).transpose()?;
    let starts = memory.as_ref().map_or(0, Array::address);
    Ok(SamplesView { starts, count: samples.len() as u32, total: samples.total() as u32, memory })
}

fn cloud(queue: &Queue, stack: &Stack) -> Result<CloudView> {
    let (points, count) = (queue.contiguous(stack.rows)?, stack.samples.total());
    let run_count = count.div_ceil(WARP);
    let (bounds, [runs, spans]) =
        queue.scratch([run_count, run_count.div_ceil(WARP)].map(|count| count * BOUNDS_BYTES))?;
    // SAFETY: each launch writes bounds for each warp that has an item.
    unsafe {
        queue.for_each(BOUND_RUNS, count, &[&points, &(count as u32), &runs])?;
        queue.for_each(BOUND_SPANS, run_count, &[&runs, &(run_count as u32), &spans])?;
    }
    Ok(CloudView {
        points: points.address(),
        runs,
        spans,
        samples: view(queue, &stack.samples)?,
        memory: [points, bounds],
    })
}

fn frames(queue: &Queue, boxes: &Array) -> Result<Array> {
    let (boxes, count) = (queue.contiguous(boxes)?, boxes.shape()[0]);
    let frames = queue.empty(DType::F32, &[count, 8])?;
    // SAFETY: both have a row for each thread.
    unsafe { queue.for_each(MAKE_FRAMES, count, &[&boxes, &(count as u32), &frames]) }?;
    Ok(frames)
}

/// Each sample's rows of row-major points, along a Z-order curve.
fn order_samples(queue: &Queue, points: &Array, samples: &SamplesView) -> Result<Array> {
    let (batch, count) = (samples.count as usize, samples.total as usize);
    let ((_scratch, [keys, values]), order) =
        (queue.scratch([8 * count, 4 * count])?, queue.empty(DType::I32, &[count])?);
    // SAFETY: each array has an item for each point.
    unsafe {
        queue.launch(CURVE_KEYS, batch, SAMPLING_THREADS, &[points, samples, &keys, &values])?;
        queue.sort(
            Pairs { keys, values },
            count.into(),
            CURVE_BITS + batch.next_power_of_two().trailing_zeros(),
            order.address(),
        )?;
    }
    Ok(order)
}

/// The rows of `[n, 3]` float32 points that the queue made, with neighbours together.
pub(crate) fn curve_order(queue: &Queue, points: &Array) -> Result<Array> {
    order_samples(queue, points, &SamplesView { starts: 0, count: 1, total: points.shape()[0] as u32, memory: None })
}

pub(super) fn farthest_points(queue: &Queue, stack: &Stack, wanted: &Samples, numbering: Numbering) -> Result<Array> {
    let (points, samples) = (queue.contiguous(stack.rows)?, view(queue, &stack.samples)?);
    let (order, out) = (order_samples(queue, &points, &samples)?, queue.empty(DType::I32, &[wanted.total()])?);
    let members = queue.empty(DType::F32, &[order.len(), 4])?;
    let params: &[&dyn Param] = &[&points, &samples, &order, &view(queue, wanted)?, &numbering, &members, &out];
    // SAFETY: `order` keeps each sample's rows in its own range, and a sample from which something is wanted has a point.
    unsafe { queue.launch(FARTHEST_POINTS, wanted.len(), SAMPLING_THREADS, params) }?;
    Ok(out)
}

/// What a kernel noted of bad input, in words that started as zeros. A graph that is being captured cannot wait for it.
fn noted<const N: usize>(queue: &Queue, faults: &Array) -> Result<[Option<i32>; N]> {
    if queue.stream.is_capturing()? {
        return Ok([None; N]);
    }
    // SAFETY: the range is the array.
    let words = unsafe { queue.stream.read(faults.address(), 8 * faults.len()) }?.wait()?;
    Ok(std::array::from_fn(|word| (words[word] > 0).then_some(words[word] as i32)))
}

/// Both arrays are row-major.
pub(super) fn move_groups(
    queue: &Queue,
    groups: &Groups,
    features: &Array,
    grouped: &Array,
    goes_back: bool,
) -> Result<()> {
    let (rows, fault) = (queue.contiguous(groups.groups.rows)?, queue.filled(DType::I64, &[1], 0)?);
    let params: &[&dyn Param] = &[
        &rows,
        &view(queue, &groups.groups.samples)?,
        &(rows.shape()[1] as u32),
        &view(queue, &groups.of_features)?,
        &(features.shape()[1] as u32),
        &u32::from(goes_back),
        features,
        grouped,
        &fault,
    ];
    // SAFETY: the kernel checks each row against its sample, and each thread has one slot of `grouped`.
    unsafe { queue.for_each(MOVE_GROUPS, rows.len(), params) }?;
    let [row] = noted(queue, &fault)?;
    row.map_or(Ok(()), |row| Err(Groups::no_such_row(row)))
}

pub(super) fn ball_query(
    queue: &Queue,
    points: &Stack,
    centres: &Stack,
    limit: f32,
    count: usize,
    numbering: Numbering,
) -> Result<Array> {
    let (rows, of_centres) = (centres.samples.total(), view(queue, &centres.samples)?);
    let (centres, out) = (queue.contiguous(centres.rows)?, queue.empty(DType::I32, &[rows, count])?);
    let params: &[&dyn Param] =
        &[&cloud(queue, points)?, &centres, &of_centres, &limit, &(count as u32), &numbering, &out];
    // SAFETY: both sides have the same samples, whose rows exist, and each warp writes one row of `out`.
    unsafe { queue.warp_for_each(BALL_QUERY, rows, params) }?;
    Ok(out)
}

pub(super) fn three_nearest(
    queue: &Queue,
    points: &Stack,
    centres: &Stack,
    numbering: Numbering,
) -> Result<[Array; 2]> {
    let (rows, of_centres) = (centres.samples.total(), view(queue, &centres.samples)?);
    let (distances, found) = (queue.empty(DType::F32, &[rows, 3])?, queue.empty(DType::I32, &[rows, 3])?);
    let params: &[&dyn Param] =
        &[&cloud(queue, points)?, &queue.contiguous(centres.rows)?, &of_centres, &numbering, &distances, &found];
    // SAFETY: both sides have the same samples, whose rows exist, and each thread writes one row of each output.
    unsafe { queue.for_each(THREE_NEAREST, rows, params) }?;
    Ok([distances, found])
}

pub(super) fn voxel_query(queue: &Queue, query: &VoxelQuery, limit: f32, count: usize) -> Result<Array> {
    let rows = query.centres.shape()[0];
    let (out, faults) = (queue.empty(DType::I32, &[rows, count])?, queue.filled(DType::I64, &[2], 0)?);
    let params: &[&dyn Param] = &[
        &queue.contiguous(query.points)?,
        &(query.points.shape()[0] as u32),
        &queue.contiguous(query.centres)?,
        &queue.contiguous(query.cells)?,
        &(rows as u32),
        &queue.contiguous(query.grid)?,
        &Window { shape: [0, 1, 2, 3].map(|axis| query.grid.shape()[axis] as u32), reach: query.reach },
        &limit,
        &(count as u32),
        &out,
        &faults,
    ];
    // SAFETY: the kernel clips each window to the grid, and checks each sample and row before it uses them.
    unsafe { queue.warp_for_each(VOXEL_QUERY, rows, params) }?;
    match noted(queue, &faults)? {
        [Some(sample), _] => Err(query.no_such_sample(sample)),
        [_, Some(row)] => Err(query.no_such_row(row)),
        _ => Ok(out),
    }
}

pub(super) fn points_in_boxes(queue: &Queue, points: &Array, boxes: &Array, margin: f32) -> Result<Array> {
    let (points, count) = (queue.contiguous(points)?, points.shape()[0]);
    let flags = queue.empty(DType::I32, &[boxes.shape()[0], count])?;
    let params: &[&dyn Param] = &[&points, &(count as u32), &frames(queue, boxes)?, &margin, &flags.len(), &flags];
    // SAFETY: each thread takes one pair of a box and a point.
    unsafe { queue.for_each(POINTS_IN_BOXES, flags.len(), params) }?;
    Ok(flags)
}

pub(super) fn first_box(
    queue: &Queue,
    points: &Stack,
    boxes: &Stack,
    margin: f32,
    numbering: Numbering,
) -> Result<Array> {
    let (of_points, of_boxes) = (view(queue, &points.samples)?, view(queue, &boxes.samples)?);
    let (out, frames) = (queue.empty(DType::I32, &[points.samples.total()])?, frames(queue, boxes.rows)?);
    let params: &[&dyn Param] =
        &[&queue.contiguous(points.rows)?, &of_points, &frames, &of_boxes, &margin, &numbering, &out];
    // SAFETY: both sides have the same samples, whose rows exist, and each thread writes one element.
    unsafe { queue.for_each(FIRST_BOX, out.len(), params) }?;
    Ok(out)
}

pub(super) fn sort_into_cells(
    queue: &Queue,
    points: &Stack,
    boxes: &Stack,
    margin: f32,
    shape: [usize; 5],
) -> Result<Array> {
    let (lists, [_, grid @ .., width]) = (queue.filled(DType::I32, &shape, 0)?, shape.map(|size| size as u32));
    let (frames, of_boxes) = (frames(queue, boxes.rows)?, view(queue, &boxes.samples)?);
    let params: &[&dyn Param] = &[&cloud(queue, points)?, &frames, &of_boxes, &margin, &grid, &(width - 1), &lists];
    // SAFETY: both sides have the same samples, cells are clamped to the grid, and a list stops at its capacity.
    unsafe { queue.warp_for_each(SORT_INTO_CELLS, shape[0], params) }?;
    Ok(lists)
}

pub(super) fn pool_cells(queue: &Queue, features: &Array, lists: &Array, takes_maximum: bool) -> Result<[Array; 2]> {
    let shape = [lists.shape()[0], features.shape()[1]];
    let (pooled, sources) = (queue.empty(DType::F32, &shape)?, queue.empty(DType::I32, &shape)?);
    let params: &[&dyn Param] = &[
        &queue.contiguous(features)?,
        &(features.shape()[0] as u32),
        &(shape[1] as u32),
        &queue.contiguous(lists)?,
        &(lists.shape()[1] as u32),
        &u32::from(takes_maximum),
        &pooled.len(),
        &pooled,
        &sources,
    ];
    // SAFETY: the kernel checks each list's count and rows, and each thread writes one element of each output.
    unsafe { queue.for_each(POOL_CELLS, pooled.len(), params) }?;
    Ok([pooled, sources])
}
