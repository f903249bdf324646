//! Sampling images.

use keel3d::Context;
use keel3d::images::{self, Attention, AttentionGrads, Regions, Sampling, Window};
use pyo3::prelude::*;

use crate::arrays::{self, Arg, Object, object, object_if_any, target, view, view_if_any};
use crate::error::to_python;
use crate::session::run;

/// The image, the offsets, any mask, the window's kernel, stride, padding and dilation, and the groups.
type Given<'py> = (Bound<'py, PyAny>, Bound<'py, PyAny>, Option<Bound<'py, PyAny>>, [[u32; 2]; 4], usize);

fn run_on<T: Send>(given: Given, op: impl FnOnce(&Context, &Sampling) -> keel3d::Result<T> + Send) -> PyResult<T> {
    let (image, offsets, mask, [kernel, stride, padding, dilation], groups) = given;
    let offsets = view("offset", &offsets)?;
    let mask = view_if_any("mask", &mask)?;
    let window = Window { kernel, stride, padding, dilation };
    run("input", &image, |context, image| {
        op(context, &Sampling { image: &image, offsets: &offsets, mask: mask.as_ref(), window, groups })
    })
}

#[pyfunction]
pub fn deform_columns(py: Python, sampling: Given) -> PyResult<Object> {
    Ok(object(py, &run_on(sampling, images::deform_columns)?))
}

#[pyfunction]
pub fn deform_columns_grads(
    sampling: Given,
    grad: Arg,
    wants_image: bool,
    wants_columns: bool,
) -> PyResult<(Option<Object>, Object)> {
    let py = grad.py();
    let mut grad = target("grad", grad)?;
    let (image, slopes) = run_on(sampling, |context, sampling| {
        images::deform_columns_grads(context, sampling, &mut grad, wants_image, wants_columns)
    })?;
    Ok((object_if_any(py, image), object(py, &slopes)))
}

#[pyfunction]
pub fn deform_conv_is_fused(ordinal: usize, dtype: Arg, run: usize) -> PyResult<bool> {
    images::deform_conv_is_fused(ordinal, arrays::dtype("input", dtype)?, run).map_err(to_python)
}

#[pyfunction]
pub fn deform_conv(sampling: Given, weights: Arg, run: usize, out: Arg) -> PyResult<()> {
    let (weights, mut out) = (view("weight", weights)?, target("out", out)?);
    run_on(sampling, |context, sampling| images::deform_conv(context, sampling, &weights, run, &mut out))
}

/// The value, the levels' shapes and starts, the places and the weights.
type Attended<'py> = [Bound<'py, PyAny>; 5];

fn run_attention<T: Send>(
    [value, shapes, starts, places, weights]: &Attended,
    op: impl FnOnce(&Context, &Attention) -> keel3d::Result<T> + Send,
) -> PyResult<T> {
    let (shapes, starts) = (&view("shapes", shapes)?, &view("starts", starts)?);
    let (places, weights) = (&view("places", places)?, &view("weights", weights)?);
    run("value", value, |context, value| op(context, &Attention { value: &value, shapes, starts, places, weights }))
}

#[pyfunction]
pub fn attend(py: Python, attended: Attended) -> PyResult<Object> {
    Ok(object(py, &run_attention(&attended, images::attend)?))
}

#[pyfunction]
pub fn attention_grads(attended: Attended, grad: Arg, value: Option<Arg>, places: Arg, weights: Arg) -> PyResult<()> {
    let grad = view("grad", grad)?;
    let mut out = AttentionGrads {
        value: value.map(|value| target("grad_value", value)).transpose()?,
        places: target("grad_places", places)?,
        weights: target("grad_weights", weights)?,
    };
    run_attention(&attended, |context, attention| images::attention_grads(context, attention, &grad, &mut out))
}

/// The scale, the samples along each axis of a bin, and whether boxes are aligned.
type Binning = (f64, u32, bool);

#[pyfunction]
pub fn roi_align(input: Arg, rois: Arg, binning: Binning, out: Arg) -> PyResult<()> {
    let (scale, samples, aligned) = binning;
    let (regions, mut out) = (Regions { rois: &view("rois", rois)?, scale, samples, aligned }, target("out", out)?);
    run("input", input, |context, input| images::roi_align(context, &input, regions, &mut out))
}

#[pyfunction]
pub fn roi_align_grad(grad: Arg, rois: Arg, binning: Binning, out: Arg) -> PyResult<()> {
    let (scale, samples, aligned) = binning;
    let (regions, mut out) = (Regions { rois: &view("rois", rois)?, scale, samples, aligned }, target("out", out)?);
    run("grad", grad, |context, grad| images::roi_align_grad(context, &grad, regions, &mut out))
}
