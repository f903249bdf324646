use std::borrow::Cow;
use std::ops::Range;

use nalgebra::convert;

use super::{Sampling, Sizes, Window};
use crate::images::corners::{Corner, corners};
use crate::runtime::real::{Real, add_scaled, dot};
use crate::runtime::workers::rows_in_a_task;
use crate::{Array, Context, Result, Target};

const PIXELS_IN_A_TASK: usize = 64;

/// Channels that share both a tap's place and a row of the columns.
struct Run {
    channels: Range<usize>,
    /// Which of the pixel's offsets moves them: the offset group times the taps, plus the tap.
    slot: usize,
    /// Where they start in their group's row.
    start: usize,
}

struct Sampler<'a, T: Real> {
    image: Cow<'a, [T]>,
    offsets: Cow<'a, [T]>,
    mask: Option<Cow<'a, [T]>>,
    window: Window,
    sizes: Sizes,
}

impl<'a, T: Real> Sampler<'a, T> {
    fn new(sampling: &Sampling<'a>, sizes: Sizes) -> Result<Self> {
        Ok(Self {
            image: sampling.image.to_host()?,
            offsets: sampling.offsets.to_host()?,
            mask: sampling.mask.map(Array::to_host).transpose()?,
            window: sampling.window,
            sizes,
        })
    }

    fn out_area(&self) -> usize {
        self.sizes.out[0] * self.sizes.out[1]
    }

    fn image_len(&self) -> usize {
        self.sizes.image[0] * self.sizes.image[1] * self.sizes.channels
    }

    /// The runs of one group's row.
    fn runs(&self, group: usize) -> impl Iterator<Item = Run> + use<T> {
        let Sizes { channels, taps, groups, offset_groups, .. } = self.sizes;
        let (in_group, in_offset_group) = (channels / groups, channels / offset_groups);
        let (first, end) = (group * in_group, (group + 1) * in_group);
        (first / in_offset_group..end.div_ceil(in_offset_group)).flat_map(move |offset_group| {
            let channels = first.max(offset_group * in_offset_group)..end.min((offset_group + 1) * in_offset_group);
            (0..taps).map(move |tap| Run {
                channels: channels.clone(),
                slot: offset_group * taps + tap,
                start: tap * in_group + channels.start - first,
            })
        })
    }

    /// The mask's value for a slot of an output pixel, and the corners that are inside the image.
    #[inline(always)]
    fn tap(&self, pixel: usize, slot: usize) -> (f64, impl Iterator<Item = Corner> + use<T>) {
        let Sizes { image, out, taps, offset_groups, .. } = self.sizes;
        let Window { kernel, stride, padding, dilation } = self.window;
        let area = self.out_area();
        let (plane, place) = (pixel / area * offset_groups * taps + slot, pixel % area);
        let at = [place / out[1], place % out[1]];
        let tap = [slot % taps / kernel[1] as usize, slot % taps % kernel[1] as usize];
        let moved = [0, 1].map(|axis| {
            let rest = at[axis] as f64 * f64::from(stride[axis]) + tap[axis] as f64 * f64::from(dilation[axis]);
            rest - f64::from(padding[axis]) + self.offsets[(2 * plane + axis) * area + place].into()
        });
        (self.mask.as_ref().map_or(1.0, |mask| mask[plane * area + place].into()), corners(moved, image))
    }

    /// A run's channels at a corner, in the image of an output pixel.
    fn values(&self, pixel: usize, corner: &Corner, run: &Run) -> &[T] {
        let start = pixel / self.out_area() * self.image_len() + corner.pixel * self.sizes.channels;
        &self.image[start..][run.channels.clone()]
    }

    /// Calls `visit` on each of an output pixel's runs, with its part of the columns' gradient.
    fn for_each_run(&self, pixel: usize, grad: &[T], mut visit: impl FnMut(Run, &[T])) {
        let [groups, pixels, width] = self.sizes.columns_shape();
        for group in 0..groups {
            for run in self.runs(group) {
                let part = &grad[(group * pixels + pixel) * width + run.start..][..run.channels.len()];
                visit(run, part);
            }
        }
    }
}

fn sample<T: Real>(context: &Context, sampler: &Sampler<T>, columns: &mut [T]) -> Result<()> {
    let [_, pixels, width] = sampler.sizes.columns_shape();
    context.workers().for_each_row(columns, width, rows_in_a_task(PIXELS_IN_A_TASK, width), |index, row| {
        let pixel = index % pixels;
        row.fill(T::zero());
        for run in sampler.runs(index / pixels) {
            let (scale, corners) = sampler.tap(pixel, run.slot);
            for corner in corners {
                add_scaled(&mut row[run.start..], scale * corner.weights[2], sampler.values(pixel, &corner, &run));
            }
        }
    })
}

pub(super) fn columns<T: Real>(context: &Context, sampling: &Sampling, sizes: Sizes) -> Result<Array> {
    let sampler = Sampler::<T>::new(sampling, sizes)?;
    context.host_array(&sizes.columns_shape(), |columns| sample(context, &sampler, columns))
}

/// A thread takes a whole image, since any tap may reach any of its pixels.
fn image_grad<T: Real>(context: &Context, sampler: &Sampler<T>, grad: &[T], images: &mut [T]) -> Result<()> {
    let (workers, area) = (context.workers(), sampler.out_area());
    workers.for_each_chunk(images, sampler.image_len(), |(): &mut (), sample, image| {
        image.fill(T::zero());
        for pixel in sample * area..(sample + 1) * area {
            workers.check()?;
            sampler.for_each_run(pixel, grad, |run, grad| {
                let (scale, corners) = sampler.tap(pixel, run.slot);
                for corner in corners {
                    let start = corner.pixel * sampler.sizes.channels + run.channels.start;
                    add_scaled(&mut image[start..], scale * corner.weights[2], grad);
                }
            });
        }
        Ok(())
    })
}

fn slopes<T: Real>(context: &Context, sampler: &Sampler<T>, grad: &[T], slopes: &mut [T]) -> Result<()> {
    let Sizes { channels, taps, offset_groups, .. } = sampler.sizes;
    let pixels_in_a_task = rows_in_a_task(PIXELS_IN_A_TASK, channels * taps);
    context.workers().for_each_row(slopes, offset_groups * taps * 3, pixels_in_a_task, |pixel, slopes| {
        slopes.fill(T::zero());
        sampler.for_each_run(pixel, grad, |run, grad| {
            let (scale, corners) = sampler.tap(pixel, run.slot);
            for corner in corners {
                let product = dot(grad, sampler.values(pixel, &corner, &run));
                for (which, factor) in [scale, scale, 1.0].into_iter().enumerate() {
                    slopes[3 * run.slot + which] += convert::<f64, T>(factor * corner.weights[which] * product);
                }
            }
        });
    })
}

pub(super) fn grads<T: Real>(
    context: &Context,
    sampling: &Sampling,
    sizes: Sizes,
    grad: &mut Target,
    wants_image: bool,
    wants_columns: bool,
) -> Result<(Option<Array>, Array)> {
    let sampler = Sampler::<T>::new(sampling, sizes)?;
    let grad = grad.host_values();
    let of_image = || context.host_array(sampling.image.shape(), |out| image_grad(context, &sampler, grad, out));
    let of_image = wants_image.then(of_image).transpose()?;
    let slopes = context.host_array(&sizes.slopes_shape(), |out| slopes(context, &sampler, grad, out))?;
    if wants_columns {
        sample(context, &sampler, grad)?;
    }
    Ok((of_image, slopes))
}
