use std::ops::RangeInclusive;

use crate::points::curve::gpu::{Grain, order_samples};
use crate::points::samples::{Samples, SamplesView};
use crate::points::stack::{Numbering, Stack};
use crate::runtime::gpu::{Ptr, Queue, kernels, room};
use crate::{Array, DType, Result};

kernels! {
    "points/farthest_points":
    fn farthest_of_few(
        points: Ptr<f32>,
        samples: SamplesView,
        wanted: SamplesView,
        hole: f32,
        numbering: Numbering,
        out: Ptr<i32>,
    );
    fn farthest_points(
        points: Ptr<f32>,
        samples: SamplesView,
        order: Ptr<u32>,
        wanted: SamplesView,
        hole: f32,
        numbering: Numbering,
        members: Ptr<Member>,
        out: Ptr<i32>,
    );
    "points/farthest_points/cluster":
    fn farthest_in_cluster(
        points: Ptr<f32>,
        samples: SamplesView,
        wanted: SamplesView,
        hole: f32,
        numbering: Numbering,
        out: Ptr<i32>,
    );
}

// As in `kernels.cu`.
const THREADS: u32 = 512;
const FEW: usize = 16 * THREADS as usize;
type Member = [u32; 4];
// As in `cluster.cu`. With fewer points, buckets take less time than a cluster's barrier.
const CLUSTER_BLOCKS: usize = 16;
const IN_A_CLUSTER: RangeInclusive<usize> = 1 << 15..=26 * CLUSTER_BLOCKS * THREADS as usize;

pub(super) fn farthest_points(
    queue: &Queue,
    stack: &Stack,
    wanted: &Samples,
    hole: f32,
    numbering: Numbering,
) -> Result<Array> {
    let (points, samples, slots) = (queue.contiguous(stack.rows)?, stack.samples.on_gpu(queue)?, wanted.on_gpu(queue)?);
    let (samples, slots, largest) = (samples.view(), slots.view(), stack.samples.largest());
    let (launch, out) = (queue.blocks(wanted.len(), THREADS), queue.empty(DType::I32, &[wanted.total()])?);
    if largest <= FEW {
        // SAFETY: a sample from which something is wanted has a point.
        unsafe { kernel::farthest_of_few(launch, points.ptr(), samples, slots, hole, numbering, out.ptr()) }?;
        return Ok(out);
    }
    if IN_A_CLUSTER.contains(&largest) {
        let wide = queue.blocks(wanted.len() * CLUSTER_BLOCKS, THREADS);
        if let Some(wide) = wide.in_clusters(CLUSTER_BLOCKS, &kernel::farthest_in_cluster::DECLARED)? {
            // SAFETY: as above.
            unsafe { kernel::farthest_in_cluster(wide, points.ptr(), samples, slots, hole, numbering, out.ptr()) }?;
            return Ok(out);
        }
    }
    // The picks take far longer than the sort, and nine times as long again if one far point leaves the rest in one cell.
    let order = order_samples(queue, &points, samples, Grain::Fine)?;
    let members = queue.scratch(room(order.len()))?;
    // SAFETY: as above, and `order` keeps each sample's rows in its own range.
    unsafe {
        kernel::farthest_points(
            launch,
            points.ptr(),
            samples,
            order.ptr(),
            slots,
            hole,
            numbering,
            members.ptr(),
            out.ptr(),
        )
    }?;
    Ok(out)
}
