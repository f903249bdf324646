use super::{Padding, VoxelGrid, Voxelizer, Voxels};
use crate::runtime::gpu::{Buffer, MAX_SEGMENTS, Param, Ptr, Queue, kernels, room};
use crate::{Array, DType, Result, Target};

kernels! {
    "sparse/voxelize":
    fn claim_cells(points: Points, cells: Cells);
    fn count_voxels(cells: Cells, count: u32, segment_sums: Ptr<u32>, total: Ptr<u64>);
    fn number_voxels(cells: Cells, count: u32, segment_sums: Ptr<u32>, voxel_opened: Ptr<u32>);
    fn assign_points(cells: Cells, voxel_opened: Ptr<u32>, count: u32, voxels: u32, voxel_of_point: Ptr<i64>);
    fn find_starts(order: Ptr<u32>, voxel_of_point: Ptr<u32>, count: u32, starts: Ptr<u32>);
    fn fill_voxels(
        points: Points,
        order: Ptr<u32>,
        starts: Ptr<u32>,
        voxel_count: u32,
        max_points: u32,
        pad_with_mean: u32,
        voxels: Ptr<f32>,
        coords: Ptr<i32>,
        counts: Ptr<i32>,
    );
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Points<'a> {
    values: Ptr<'a, f32>,
    count: u32,
    features: u32,
    grid: VoxelGrid,
}

impl Param for Points<'_> {}

impl<'a> Points<'a> {
    fn new(voxelizer: &Voxelizer, points: &'a Array) -> Self {
        let [count, features] = [0, 1].map(|axis| points.shape()[axis] as u32);
        Self { values: points.ptr(), count, features, grid: voxelizer.space }
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Cells<'a> {
    table: Ptr<'a, u32>,
    slot_of_point: Ptr<'a, u32>,
    capacity: u32,
}

impl Param for Cells<'_> {}

/// How many voxels are kept, and each point's. A dropped point has their number, or -1 in `voxel_of_point`.
fn number(
    queue: &Queue,
    points: Points,
    max_voxels: usize,
    voxel_of_point: Option<&Array>,
) -> Result<(usize, Buffer<u32>)> {
    let (count, len) = (points.count, points.count as usize);
    let own = queue.scratch(room(len))?;
    let (total, table, segment_sums, voxel_opened) =
        queue.scratch((room(1).zeroed(), room(2 * len + 1).zeroed(), room(MAX_SEGMENTS), room(len)))?;
    let cells = Cells { table: table.ptr(), slot_of_point: own.ptr(), capacity: table.len() as u32 };
    // SAFETY: each point has at least three features and a slot's number, and the table has slots to spare.
    let [occupied, ..] = unsafe {
        kernel::claim_cells(queue.threads(len), points, cells)?;
        kernel::count_voxels(queue.segments(len), cells, count, segment_sums.ptr(), total.ptr())?;
        let pending = queue.read_counters(&total)?;
        kernel::number_voxels(queue.segments(len), cells, count, segment_sums.ptr(), voxel_opened.ptr())?;
        pending.wait()?
    };
    let (kept, wide) = (max_voxels.min(occupied as usize), voxel_of_point.map_or(Ptr::NULL, Array::ptr));
    // SAFETY: each thread writes only its own point's entries.
    unsafe { kernel::assign_points(queue.threads(len), cells, voxel_opened.ptr(), count, kept as u32, wide) }?;
    Ok((kept, own))
}

/// The points in the order of their voxels.
struct Sorted<'a> {
    queue: &'a Queue<'a>,
    voxelizer: &'a Voxelizer,
    points: Array,
    voxels: usize,
    order: Buffer<u32>,
    starts: Buffer<u32>,
}

impl<'a> Sorted<'a> {
    /// Any `voxel_of_point` must be row-major, with an entry for each point.
    fn new(
        queue: &'a Queue<'a>,
        voxelizer: &'a Voxelizer,
        points: &Array,
        voxel_of_point: Option<&Array>,
    ) -> Result<Self> {
        queue.refuse_capture("the number of voxels")?;
        let points = queue.contiguous(points)?;
        let (voxels, own) = number(queue, Points::new(voxelizer, &points), voxelizer.max_voxels, voxel_of_point)?;
        let order = queue.order_of(&own, usize::BITS - voxels.leading_zeros())?;
        let (starts, len) = (queue.scratch(room(voxels + 2))?, order.len());
        // SAFETY: there is a start for each voxel, for the dropped points and for the end.
        unsafe { kernel::find_starts(queue.threads(len), order.ptr(), own.ptr(), len as u32, starts.ptr()) }?;
        Ok(Self { queue, voxelizer, points, voxels, order, starts })
    }

    /// # Safety
    /// The arrays must be writable, row-major, and shaped as those of `Voxels` or longer.
    unsafe fn fill(&self, padding: Padding, [voxels, coords, counts]: [&Array; 3]) -> Result<()> {
        let points = Points::new(self.voxelizer, &self.points);
        // SAFETY: each kept voxel has a point, and so a start and an end. The caller vouches for the outputs.
        unsafe {
            kernel::fill_voxels(
                self.queue.threads(self.voxels * points.features as usize),
                points,
                self.order.ptr(),
                self.starts.ptr(),
                self.voxels as u32,
                self.voxelizer.max_points as u32,
                (padding == Padding::Mean).into(),
                voxels.ptr(),
                coords.ptr(),
                counts.ptr(),
            )
        }
    }
}

pub fn voxelize(queue: &Queue, voxelizer: &Voxelizer, points: &Array, padding: Padding) -> Result<Voxels> {
    let voxel_of_point = queue.empty(DType::I64, &points.shape()[..1])?;
    let sorted = Sorted::new(queue, voxelizer, points, Some(&voxel_of_point))?;
    let voxels = Voxels {
        points: queue.empty(DType::F32, &[sorted.voxels, voxelizer.max_points, points.shape()[1]])?,
        coords: queue.empty(DType::I32, &[sorted.voxels, 3])?,
        counts: queue.empty(DType::I32, &[sorted.voxels])?,
        voxel_of_point,
    };
    // SAFETY: they were just made so.
    unsafe { sorted.fill(padding, [&voxels.points, &voxels.coords, &voxels.counts]) }?;
    Ok(voxels)
}

pub fn write(queue: &Queue, voxelizer: &Voxelizer, points: &Array, out: &[Target; 3]) -> Result<usize> {
    let sorted = Sorted::new(queue, voxelizer, points, None)?;
    // SAFETY: the targets were checked, and have a row for as many voxels as can be kept.
    unsafe { sorted.fill(Padding::Zeros, out.each_ref().map(Target::array)) }?;
    Ok(sorted.voxels)
}
