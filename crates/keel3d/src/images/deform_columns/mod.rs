//! What a deformable convolution multiplies by its weights: the image, sampled at each moved tap of each output pixel.
//!
//! Sampling is bilinear, with zeros outside. A tap that is a whole pixel or more outside, or nowhere, has no gradient.

mod cpu;
pub(super) mod gpu;

use crate::runtime::context::Size::{Any, Is};
use crate::{Array, Context, DType, Error, Result, Target};

/// Each along y, and then x.
#[derive(Clone, Copy)]
#[repr(C)]
#[allow(missing_docs)]
pub struct Window {
    pub kernel: [u32; 2],
    pub stride: [u32; 2],
    pub padding: [u32; 2],
    pub dilation: [u32; 2],
}

/// The arrays have one type. On the CPU it is float32 or float64.
pub struct Sampling<'a> {
    /// `[batch, height, width, channels]`.
    pub image: &'a Array,
    /// `[batch, offset groups * taps * 2, out height, out width]`, in pixels, y before x.
    pub offsets: &'a Array,
    /// `[batch, offset groups * taps, out height, out width]`. It scales each sample.
    pub mask: Option<&'a Array>,
    /// Where the taps are before they move.
    pub window: Window,
    /// The convolution's. Each has columns of its own.
    pub groups: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Sizes {
    pub batch: usize,
    image: [usize; 2],
    pub out: [usize; 2],
    pub channels: usize,
    taps: usize,
    pub groups: usize,
    pub offset_groups: usize,
}

impl Sizes {
    pub fn of(context: &Context, sampling: &Sampling) -> Result<Self> {
        let &Sampling { image, offsets, mask, window, groups } = sampling;
        let wanted = ["batch", "height", "width", "channels"].map(Any);
        let [batch, height, width, channels] = context.check("input", image, context.reals(), wanted)?;
        let wanted = [Is(batch), Any("offset groups * taps * 2"), Any("out height"), Any("out width")];
        let [_, planes, rows, columns] = context.check("offset", offsets, &[image.dtype()], wanted)?;
        if let Some(mask) = mask {
            context.check("mask", mask, &[image.dtype()], [batch, planes / 2, rows, columns].map(Is))?;
        }
        let taps = window.kernel[0] as usize * window.kernel[1] as usize;
        let offset_groups = (planes / 2).checked_div(taps).unwrap_or(0);
        if offset_groups == 0 || offset_groups * taps * 2 != planes || channels % offset_groups != 0 {
            let expected = format!("2 * {taps} channels for each of some groups that divide {channels}");
            return Err(Error::value("offset", expected, planes));
        }
        if channels == 0 || groups == 0 || channels % groups != 0 {
            return Err(Error::value("input", format!("a positive multiple of {groups} channels"), channels));
        }
        Ok(Self { batch, image: [height, width], out: [rows, columns], channels, taps, groups, offset_groups })
    }

    /// Of the output, over the whole batch.
    pub fn pixels(&self) -> usize {
        self.batch * self.out[0] * self.out[1]
    }

    pub fn columns_shape(&self) -> [usize; 3] {
        [self.groups, self.pixels(), self.taps * (self.channels / self.groups)]
    }

    fn slopes_shape(&self) -> [usize; 5] {
        [self.batch, self.out[0], self.out[1], self.offset_groups * self.taps, 3]
    }
}

/// `[groups, batch * out height * out width, taps * channels of a group]`, of the image's type.
pub fn deform_columns(context: &Context, sampling: &Sampling) -> Result<Array> {
    let sizes = Sizes::of(context, sampling)?;
    match (context.gpu(), sampling.image.dtype()) {
        (Some(queue), _) => gpu::columns(queue, sampling, sizes),
        (None, DType::F64) => cpu::columns::<f64>(context, sampling, sizes),
        (None, _) => cpu::columns::<f32>(context, sampling, sizes),
    }
}

/// The gradient in the image, if it is wanted, and the slopes. They are float64 for float64, and otherwise float32.
///
/// The slopes are `[batch, out height, out width, offset groups * taps, 3]`: the gradients in y, x and the mask.
/// With `wants_columns`, the columns replace their gradient, since the slopes read the same pixels.
pub fn deform_columns_grads(
    context: &Context,
    sampling: &Sampling,
    grad: &mut Target,
    wants_image: bool,
    wants_columns: bool,
) -> Result<(Option<Array>, Array)> {
    let sizes = Sizes::of(context, sampling)?;
    let (dtype, inputs) =
        (sampling.image.dtype(), [sampling.image, sampling.offsets, sampling.mask.unwrap_or(sampling.image)]);
    context.check_target("grad", grad, dtype, sizes.columns_shape().map(Is), &inputs)?;
    match (context.gpu(), dtype) {
        (Some(queue), _) => gpu::grads(queue, sampling, sizes, grad, wants_image, wants_columns),
        (None, DType::F64) => cpu::grads::<f64>(context, sampling, sizes, grad, wants_image, wants_columns),
        (None, _) => cpu::grads::<f32>(context, sampling, sizes, grad, wants_image, wants_columns),
    }
}
