//! Launches. The callers have checked types, shapes and devices.

use super::Measure;
use crate::gpu::{BLOCK, Kernel, Pairs, Param, Queue, WARP};
use crate::points::curve_order;
use crate::{Array, DType, Result};

const PAIRWISE: Kernel = Kernel("boxes/overlaps", c"pairwise");
const ALIGNED: Kernel = Kernel("boxes/overlaps", c"aligned");
const SCORE_KEYS: Kernel = Kernel("boxes/nms", c"score_keys");
const FIND_RIVALS: Kernel = Kernel("boxes/nms", c"find_rivals");
const SWEEP: Kernel = Kernel("boxes/nms", c"sweep");
const REMOVE_LATER: Kernel = Kernel("boxes/nms", c"remove_later");
const FIND_CIRCLES: Kernel = Kernel("boxes/nms", c"find_circles");
const LIST_ROWS: Kernel = Kernel("boxes/nms", c"list_rows");
// As in `solid.cuh` and `nms.cu`.
const TILE: usize = 64;
const BAND: usize = 10240;
const GROUP: u32 = 1024;

#[derive(Clone, Copy)]
#[repr(C)]
struct Boxes {
    values: usize,
    /// The address of the rows to take, or 0 for all in turn.
    order: usize,
    dtype: DType,
    count: u32,
}

impl Param for Boxes {}
impl Param for Measure {}

fn view(boxes: &Array) -> Boxes {
    Boxes { values: boxes.address(), order: 0, dtype: boxes.dtype(), count: boxes.shape()[0] as u32 }
}

pub(super) fn pairwise(queue: &Queue, a: &Array, b: &Array, measure: Measure) -> Result<Array> {
    let (a, b, shape) = (queue.contiguous(a)?, queue.contiguous(b)?, [a.shape()[0], b.shape()[0]]);
    let (out, tiles) = (queue.empty(DType::F32, &shape)?, shape[0].div_ceil(TILE) * shape[1].div_ceil(TILE));
    // SAFETY: each block reads and writes only the part of its tile that is within the counts.
    unsafe { queue.launch(PAIRWISE, tiles, BLOCK, &[&view(&a), &view(&b), &measure, &out]) }?;
    Ok(out)
}

pub(super) fn aligned(queue: &Queue, a: &Array, b: &Array, measure: Measure) -> Result<Array> {
    let (a, b, out) = (queue.contiguous(a)?, queue.contiguous(b)?, queue.empty(DType::F32, &a.shape()[..1])?);
    // SAFETY: all three have a row for each thread.
    unsafe { queue.for_each(ALIGNED, out.len(), &[&view(&a), &view(&b), &measure, &out]) }?;
    Ok(out)
}

/// Rows from the best score down.
fn by_score(queue: &Queue, scores: &Array) -> Result<Array> {
    let (scores, count) = (queue.contiguous(scores)?, scores.len());
    let (_scratch, [keys, values]) = queue.scratch([8 * count, 4 * count])?;
    let order = queue.empty(DType::I32, &[count])?;
    // SAFETY: each array has room for `count` items.
    unsafe {
        queue.for_each(SCORE_KEYS, count, &[&scores, &scores.dtype(), &(count as u32), &keys, &values])?;
        queue.sort(Pairs { keys, values }, count.into(), 32, order.address())?;
    }
    Ok(order)
}

/// The boxes' circles, and their places with neighbours together.
fn layout_of(queue: &Queue, boxes: Boxes) -> Result<[Array; 2]> {
    let count = boxes.count as usize;
    let (circles, centres) = (queue.empty(DType::F32, &[count, 4])?, queue.empty(DType::F32, &[count, 3])?);
    // SAFETY: all three have a row for each thread.
    unsafe { queue.for_each(FIND_CIRCLES, count, &[&boxes, &circles, &centres]) }?;
    Ok([circles, curve_order(queue, &centres)?])
}

pub(super) fn nms(queue: &Queue, boxes: &Array, scores: Option<&Array>, threshold: f64) -> Result<Array> {
    queue.refuse_capture("the number of boxes that are kept")?;
    let (boxes, count) = (queue.contiguous(boxes)?, boxes.shape()[0]);
    let order = scores.map(|scores| by_score(queue, scores)).transpose()?;
    let boxes = Boxes { order: order.as_ref().map_or(0, Array::address), ..view(&boxes) };
    let (bands, widest) = (count.div_ceil(BAND), count.min(BAND).next_multiple_of(TILE));
    // `totals` is how many were kept before each band, and after the last.
    let (_scratch, [removed, totals, rivals, kept]) =
        queue.scratch([4 * count.div_ceil(WARP), 4 * (bands + 1), widest * widest / 8, 4 * count])?;
    let layout = (bands > 1).then(|| layout_of(queue, boxes)).transpose()?;
    // Rounding must not take an IoU over 1.
    let threshold = if threshold >= 1.0 { f64::INFINITY } else { threshold };
    // SAFETY: the pieces have the sizes that `nms.cu` describes, and `kept` gets at most one entry for each box.
    let kept_count = unsafe {
        queue.stream.fill(removed, 0, rivals - removed)?;
        for band in 0..bands {
            let (begin, end) = (band * BAND, count.min((band + 1) * BAND));
            let (range, tiles, total) = ([begin as u32, end as u32], (end - begin).div_ceil(TILE), totals + 4 * band);
            queue.launch(FIND_RIVALS, tiles * tiles, BLOCK, &[&boxes, &range, &threshold, &removed, &rivals])?;
            queue.launch(SWEEP, 1, GROUP, &[&range, &rivals, &removed, &kept, &total])?;
            if let Some([circles, along_curve]) = layout.as_ref().filter(|_| end < count) {
                let params: &[&dyn Param] =
                    &[&boxes, circles, along_curve, &range[1], &kept, &total, &threshold, &removed];
                queue.launch(REMOVE_LATER, count.div_ceil(TILE), BLOCK, params)?;
            }
        }
        queue.stream.read(totals + 4 * bands, 4)?.wait()?[0] as u32
    };
    let rows = queue.empty(DType::I64, &[kept_count as usize])?;
    // SAFETY: both have `kept_count` entries.
    unsafe { queue.for_each(LIST_ROWS, rows.len(), &[&boxes, &kept, &kept_count, &rows]) }?;
    Ok(rows)
}
