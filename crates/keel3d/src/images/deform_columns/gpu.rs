use super::{Sampling, Sizes, Window};
use crate::runtime::gpu::{Launch, Param, Ptr, Queue, Reals, WARP, kernels};
use crate::{Array, DType, Result, Target};

kernels! {
    "images/deform_columns":
    fn deform_columns(taps: Taps, teams: Teams, is_vectorised: u32, columns: Ptr<Reals>);
    fn deform_columns_grads(
        taps: Taps,
        teams: Teams,
        grad: Ptr<Reals>,
        wants_columns: u32,
        image_grad: Ptr<Reals>,
        slopes: Ptr<Reals>,
    );
}

/// So many lanes read a whole line of the cache.
const LANES_TO_READ: usize = 8;
/// With more vectors than this for each lane, a wider team writes faster.
const VECTORS_OF_A_LANE: usize = 4;
/// More taps for a team would leave too few teams.
const MOST_TURNS: usize = 4;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Taps<'a> {
    image: Ptr<'a, Reals>,
    offsets: Ptr<'a, Reals>,
    mask: Ptr<'a, Reals>,
    pixels: usize,
    window: Window,
    size: [u32; 2],
    out_size: [u32; 2],
    channels: u32,
    group_channels: u32,
    offset_groups: u32,
    dtype: DType,
}

impl Param for Taps<'_> {}

#[derive(Clone, Copy)]
#[repr(C)]
struct Teams {
    lanes: u32,
    turns: u32,
}

impl Param for Teams {}

impl Teams {
    /// With about that many lanes, if a warp has them.
    fn of(lanes: usize) -> Self {
        let lanes = lanes.next_power_of_two().min(WARP);
        Self { lanes: lanes as u32, turns: lanes.min(MOST_TURNS) as u32 }
    }

    fn launch<'q>(self, queue: &'q Queue, sizes: Sizes) -> Launch<'q> {
        let taps = sizes.pixels() * sizes.offset_groups * sizes.taps;
        queue.threads(taps.div_ceil(self.turns as usize) * self.lanes as usize)
    }
}

/// Row-major copies, where they are needed.
pub struct Packed {
    image: Array,
    offsets: Array,
    mask: Option<Array>,
    window: Window,
    sizes: Sizes,
}

impl Packed {
    pub(in crate::images) fn new(queue: &Queue, sampling: &Sampling, sizes: Sizes) -> Result<Self> {
        Ok(Self {
            // As matrices, an image that has its channels first is transposed quickly.
            image: queue.aligned(sampling.image.flattened(1..3).as_ref().unwrap_or(sampling.image))?,
            offsets: queue.contiguous(sampling.offsets)?,
            mask: queue.contiguous_if_any(sampling.mask)?,
            window: sampling.window,
            sizes,
        })
    }

    pub fn taps(&self) -> Taps<'_> {
        let Sizes { image, out, channels, groups, offset_groups, .. } = self.sizes;
        Taps {
            image: self.image.ptr(),
            offsets: self.offsets.ptr(),
            mask: Ptr::of(&self.mask),
            pixels: self.sizes.pixels(),
            window: self.window,
            size: image.map(|size| size as u32),
            out_size: out.map(|size| size as u32),
            channels: channels as u32,
            group_channels: (channels / groups) as u32,
            offset_groups: offset_groups as u32,
            dtype: self.image.dtype(),
        }
    }
}

pub(super) fn columns(queue: &Queue, sampling: &Sampling, sizes: Sizes) -> Result<Array> {
    let dtype = sampling.image.dtype();
    let columns = queue.empty(dtype, &sizes.columns_shape())?;
    let packed = Packed::new(queue, sampling, sizes)?;
    let in_vector = dtype.in_vector();
    let is_vectorised =
        [sizes.groups, sizes.offset_groups].iter().all(|groups| (sizes.channels / groups).is_multiple_of(in_vector));
    let vectors = sizes.channels / sizes.offset_groups / if is_vectorised { in_vector } else { 1 };
    let teams = Teams::of(vectors.min(LANES_TO_READ).max(vectors / VECTORS_OF_A_LANE));
    let launch = teams.launch(queue, sizes);
    // SAFETY: the shapes were checked against each other, each tap writes its own channels of `columns`, and only
    // pixels inside the image are read. A vector is aligned, and lies within one group of either kind.
    unsafe { kernel::deform_columns(launch, packed.taps(), teams, is_vectorised.into(), columns.ptr()) }?;
    Ok(columns)
}

pub(super) fn grads(
    queue: &Queue,
    sampling: &Sampling,
    sizes: Sizes,
    grad: &Target,
    wants_image: bool,
    wants_columns: bool,
) -> Result<(Option<Array>, Array)> {
    let wide = sampling.image.dtype().widened();
    let image_grad = wants_image.then(|| queue.filled(wide, sampling.image.shape(), 0)).transpose()?;
    let slopes = queue.empty(wide, &sizes.slopes_shape())?;
    let packed = Packed::new(queue, sampling, sizes)?;
    // Neighbouring lanes take neighbouring channels, so that their atomics share sectors.
    let teams = Teams::of(sizes.channels / sizes.offset_groups);
    let (launch, grad, sums) = (teams.launch(queue, sizes), grad.array().ptr(), Ptr::of(&image_grad));
    // SAFETY: `grad` is shaped as the columns and `sums` as the image, whose outside is never touched. Each tap has
    // three slopes, and its own elements of `grad`.
    unsafe {
        kernel::deform_columns_grads(launch, packed.taps(), teams, grad, wants_columns.into(), sums, slopes.ptr())
    }?;
    Ok((image_grad, slopes))
}
