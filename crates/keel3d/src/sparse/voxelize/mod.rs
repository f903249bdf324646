//! Groups points into voxels, with the same result on every device.

mod cpu;
mod gpu;

use super::Grid;
use crate::runtime::context::Size::{Any, Is};
use crate::{Array, Context, DType, Error, Result, Target};

/// What fills the slots of a voxel that has too few points.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Padding {
    /// Zeros.
    Zeros,
    /// The mean of its points.
    Mean,
}

/// What [`Voxelizer::run`] returns. Voxels are numbered in the order of their first points.
#[non_exhaustive]
pub struct Voxels {
    /// `[voxels, max_points, features]` float32: each voxel's first points, in input order.
    pub points: Array,
    /// `[voxels, 3]` int32: z, y, x.
    pub coords: Array,
    /// `[voxels]` int32: how many slots hold a point.
    pub counts: Array,
    /// `[points]` int64: each point's voxel, or -1 if it has none.
    pub voxel_of_point: Array,
}

/// The cells in space, along x, y and z.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
struct VoxelGrid {
    low: [f32; 3],
    voxel_size: [f32; 3],
    cells: [f32; 3],
}

impl VoxelGrid {
    /// Float32 with a true division: checkpoints were trained on cells found this way.
    pub fn cell(&self, axis: usize, position: f32) -> Option<i32> {
        let cell = (position - self.low[axis]) / self.voxel_size[axis];
        (cell >= 0.0 && cell < self.cells[axis]).then_some(cell as i32)
    }
}

/// A grid over a box in space, with limits on what is kept.
#[derive(Clone, Copy, Debug)]
pub struct Voxelizer {
    space: VoxelGrid,
    grid: Grid,
    max_points: usize,
    max_voxels: usize,
}

impl Voxelizer {
    /// `voxel_size` is x, y, z; `bounds` is the low corner and then the high one.
    pub fn new(voxel_size: &[f32], bounds: &[f32], max_points: i64, max_voxels: i64) -> Result<Self> {
        let positive = |sizes: &[f32; 3]| sizes.iter().all(|size| size.is_finite() && *size > 0.0);
        let Some(voxel_size) = voxel_size.try_into().ok().filter(positive) else {
            return Err(Error::value("voxel_size", "three positive, finite sizes", format!("{voxel_size:?}")));
        };
        let bad_bounds = || {
            let expected = "the low x, y, z and then the high x, y, z, from one voxel to 2^31 voxels apart";
            Error::value("bounds", expected, format!("{bounds:?}"))
        };
        let &[x, y, z, _, _, _] = bounds else { return Err(bad_bounds()) };
        let cells: [f32; 3] =
            std::array::from_fn(|axis| ((bounds[axis + 3] - bounds[axis]) / voxel_size[axis]).round());
        let grid = Grid::new(1, &[cells[2], cells[1], cells[0]].map(|cells| cells as i64)).map_err(|_| bad_bounds())?;
        if !(1..=i32::MAX.into()).contains(&max_points) {
            return Err(Error::value("max_points", "an integer from 1 to 2^31 - 1", max_points));
        }
        let max_voxels =
            usize::try_from(max_voxels).map_err(|_| Error::value("max_voxels", "0 or more", max_voxels))?;
        Ok(Self {
            space: VoxelGrid { low: [x, y, z], voxel_size, cells },
            grid,
            max_points: max_points as usize,
            max_voxels,
        })
    }

    /// The number of cells along z, y and x.
    pub fn shape(&self) -> &[i32] {
        self.grid.shape()
    }

    /// Takes `[points, features]` float32 that start with x, y, z. Points outside the grid, NaN included, are dropped,
    /// and so are those that would open a voxel past the limit.
    pub fn run(&self, context: &Context, points: &Array, padding: Padding) -> Result<Voxels> {
        check_points(context, points)?;
        match context.gpu() {
            Some(queue) => gpu::voxelize(queue, self, points, padding),
            None => cpu::voxelize(context, self, points, padding),
        }
    }

    /// Writes the points, coordinates and counts to the first of `max_voxels` rows, and returns how many those are.
    #[doc(hidden)]
    pub fn write(&self, context: &Context, points: &Array, out: &mut [Target; 3]) -> Result<usize> {
        let (rows, features) = (Is(self.max_voxels), check_points(context, points)?);
        let [voxels, coords, counts] = &*out;
        context.check_target("voxels", voxels, DType::F32, [rows, Is(self.max_points), Is(features)], &[points])?;
        context.check_target("coords", coords, DType::I32, [rows, Is(3)], &[points, voxels.array()])?;
        context.check_target("counts", counts, DType::I32, [rows], &[points, voxels.array(), coords.array()])?;
        match context.gpu() {
            Some(queue) => gpu::write(queue, self, points, out),
            None => cpu::write(context, self, points, out),
        }
    }
}

/// The number of features.
fn check_points(context: &Context, points: &Array) -> Result<usize> {
    let shape = context.check("points", points, &[DType::F32], [Any("points"), Any("features")])?;
    if shape[1] < 3 {
        return Err(Error::value("points", "at least the three columns x, y, z", format!("shape {shape:?}")));
    }
    Ok(shape[1])
}
