//! Launches the voxeliser; see `voxelize.cu`.

use super::index::Index;
use crate::gpu::{Kernel, MAX_SEGMENTS, Pairs, Param, Queue};
use crate::sparse::{Padding, Voxelizer, Voxels};
use crate::{Array, DType, Result};

const LOCATE_POINTS: Kernel = Kernel("sparse/voxelize", c"locate_points");
const COUNT_VOXELS: Kernel = Kernel("sparse/voxelize", c"count_voxels");
const NUMBER_VOXELS: Kernel = Kernel("sparse/voxelize", c"number_voxels");
const ASSIGN_POINTS: Kernel = Kernel("sparse/voxelize", c"assign_points");
const FIND_STARTS: Kernel = Kernel("sparse/voxelize", c"find_starts");
const FILL_VOXELS: Kernel = Kernel("sparse/voxelize", c"fill_voxels");

pub fn voxelize(queue: &Queue, voxelizer: &Voxelizer, points: &Array, padding: Padding) -> Result<Voxels> {
    queue.refuse_capture("the number of voxels")?;
    let (points, len, features) = (queue.contiguous(points)?, points.shape()[0], points.shape()[1]);
    let (count, feature_count) = (len as u32, features as u32);
    let sites = queue.empty(DType::I32, &[len, 4])?;
    // SAFETY: each point has at least three features, and a row of `sites`.
    unsafe {
        queue.for_each(
            LOCATE_POINTS,
            len,
            &[&points.address(), &count, &feature_count, &voxelizer.space, &sites.address()],
        )
    }?;
    let first_points = Index::new(queue, &sites, voxelizer.grid)?.link()?.first_rows(None)?;

    let (_memory, [total, segment_sums, voxel_opened, keys, values, sorted_points, starts]) =
        queue.scratch([8, 4 * MAX_SEGMENTS, 4 * len, 8 * len, 4 * len, 4 * len, 4 * len])?;
    // SAFETY: each piece has the size that its kernel needs.
    let [occupied, ..] = unsafe {
        queue.stream.fill(total, 0, 8)?;
        queue.for_each_segment(COUNT_VOXELS, len, &[&first_points.address(), &count, &segment_sums, &total])?;
        let pending = queue.stream.read(total, 8)?;
        queue.for_each_segment(NUMBER_VOXELS, len, &[&first_points.address(), &count, &segment_sums, &voxel_opened])?;
        pending.wait()?
    };

    let kept = voxelizer.max_voxels.min(occupied as usize);
    let voxels = Voxels {
        points: queue.empty(DType::F32, &[kept, voxelizer.max_points, features])?,
        coords: queue.empty(DType::I32, &[kept, 3])?,
        counts: queue.empty(DType::I32, &[kept])?,
        voxel_of_point: queue.empty(DType::I64, &[len])?,
    };
    let (voxel_count, voxel_of_point) = (kept as u32, voxels.voxel_of_point.address());
    let fill: &[&dyn Param] = &[
        &points.address(),
        &count,
        &feature_count,
        &sites.address(),
        &sorted_points,
        &voxel_of_point,
        &starts,
        &voxel_count,
        &(voxelizer.max_points as u32),
        &u32::from(padding == Padding::Mean),
        &voxels.points.address(),
        &voxels.coords.address(),
        &voxels.counts.address(),
    ];
    // SAFETY: there are no more voxels than points, and each kept voxel has a point and therefore a start.
    unsafe {
        queue.for_each(
            ASSIGN_POINTS,
            len,
            &[&first_points.address(), &voxel_opened, &count, &voxel_count, &voxel_of_point, &keys, &values],
        )?;
        queue.sort(Pairs { keys, values }, len.into(), u32::BITS - voxel_count.leading_zeros(), sorted_points)?;
        queue.for_each(FIND_STARTS, len, &[&sorted_points, &voxel_of_point, &count, &starts])?;
        queue.for_each(FILL_VOXELS, kept * features, fill)?;
    }
    Ok(voxels)
}
