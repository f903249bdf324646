//! Encodings and MLPs. Settings arrive as plain tuples, with each choice as its place in a list.

use keel3d::fields::{self, Activation, Basis, Grid, GridSettings, Interpolation, Mlp, Points, Storage};
use keel3d::{Array, Error};
use pyo3::prelude::*;

use crate::arrays::{self, Arg, Object, object, target, view};
use crate::error::to_python;
use crate::session::run;

type GridTuple = (usize, usize, usize, u32, u32, f32, usize, usize, i32);
type MlpTuple = (u32, u32, u32, u32, u32, u32, usize, usize, f32);

fn choice<T: Copy>(argument: &'static str, choices: &[T], place: usize) -> PyResult<T> {
    choices
        .get(place)
        .copied()
        .ok_or_else(|| to_python(Error::value(argument, format!("one of {} choices", choices.len()), place)))
}

fn grid_of(
    (dims, levels, features, log2_size, base_resolution, growth, storage, interpolation, nudge): GridTuple,
) -> PyResult<Grid> {
    let storage = choice("storage", &[Storage::Hash, Storage::Dense, Storage::Tiled], storage)?;
    let interpolation = choice(
        "interpolation",
        &[Interpolation::Linear, Interpolation::Smoothstep, Interpolation::Nearest],
        interpolation,
    )?;
    Grid::new(&GridSettings {
        dims,
        levels,
        features,
        log2_size,
        base_resolution,
        growth,
        storage,
        interpolation,
        nudge,
    })
    .map_err(to_python)
}

fn mlp_of((given, inputs, width, hidden_layers, outputs, kept, hidden, last, padding): MlpTuple) -> PyResult<Mlp> {
    use Activation::*;
    let activation =
        |place| choice("activation", &[None, Relu, LeakyRelu, Sigmoid, Softplus, Squareplus, Tanh, Exponential], place);
    Ok(Mlp {
        given,
        inputs,
        width,
        hidden_layers,
        outputs,
        kept,
        activation: activation(hidden)?,
        output_activation: activation(last)?,
        padding,
    })
}

fn view_direction(direction: Option<Arg>) -> PyResult<Option<Array>> {
    direction.map(|direction| view("direction", direction)).transpose()
}

fn points<'a>(x: &'a Array, direction: &'a Option<Array>) -> Points<'a> {
    Points { x, direction: direction.as_ref() }
}

#[pyfunction]
fn encode(x: Arg, basis: usize, size: u16, orders: [u8; 3], dtype: Arg) -> PyResult<Object> {
    let basis = choice("basis", &[Basis::Frequency, Basis::TriangleWave, Basis::OneBlob, Basis::Harmonics], basis)?;
    let dtype = arrays::dtype("dtype", dtype)?;
    Ok(object(x.py(), &run("x", x, |context, x| basis.encode(context, &x, size, orders, dtype))?))
}

#[pyfunction]
fn grid_sizes(grid: GridTuple) -> PyResult<Vec<usize>> {
    Ok(grid_of(grid)?.sizes().collect())
}

#[pyfunction]
fn grid_gather(x: Arg, direction: Option<Arg>, table: Arg, grid: GridTuple, dtype: Arg) -> PyResult<Object> {
    let (grid, direction, table, dtype) =
        (grid_of(grid)?, view_direction(direction)?, view("table", table)?, arrays::dtype("dtype", dtype)?);
    Ok(object(x.py(), &run("x", x, |context, x| grid.gather(context, points(&x, &direction), &table, dtype))?))
}

#[pyfunction]
fn grid_scatter(x: Arg, direction: Option<Arg>, grad: Arg, grid: GridTuple, scale: f32, out: Arg) -> PyResult<()> {
    let (grid, direction, grad, mut out) =
        (grid_of(grid)?, view_direction(direction)?, view("grad", grad)?, target("out", out)?);
    run("x", x, |context, x| grid.scatter(context, points(&x, &direction), &grad, scale, &mut out))
}

#[pyfunction]
fn grid_slopes(x: Arg, direction: Option<Arg>, table: Arg, grad: Arg, grid: GridTuple, scale: f32) -> PyResult<Object> {
    let (grid, direction, table, grad) =
        (grid_of(grid)?, view_direction(direction)?, view("table", table)?, view("grad", grad)?);
    Ok(object(x.py(), &run("x", x, |context, x| grid.slopes(context, points(&x, &direction), &table, &grad, scale))?))
}

#[pyfunction]
fn mlp_is_fused(ordinal: usize, mlp: MlpTuple, dtype: Arg) -> PyResult<bool> {
    mlp_of(mlp)?.is_fused(ordinal, arrays::dtype("dtype", dtype)?).map_err(to_python)
}

#[pyfunction]
fn mlp_forward(x: Arg, weights: Arg, mlp: MlpTuple, dtype: Arg) -> PyResult<Object> {
    let (mlp, weights, dtype) = (mlp_of(mlp)?, view("weights", weights)?, arrays::dtype("dtype", dtype)?);
    Ok(object(x.py(), &run("x", x, |context, x| mlp.forward(context, &x, &weights, dtype))?))
}

#[pyfunction]
fn field_forward(
    x: Arg,
    table: Arg,
    weights: Arg,
    grid: GridTuple,
    mlp: MlpTuple,
    dtype: Arg,
    keeps_features: bool,
) -> PyResult<(Object, Option<Object>)> {
    let (grid, mlp, dtype) = (grid_of(grid)?, mlp_of(mlp)?, arrays::dtype("dtype", dtype)?);
    let (table, weights) = (view("table", table)?, view("weights", weights)?);
    let (out, features) =
        run("x", x, |context, x| mlp.forward_after(context, &grid, [&x, &table, &weights], dtype, keeps_features))?;
    Ok((object(x.py(), &out), features.map(|array| object(x.py(), &array))))
}

#[pyfunction]
fn mlp_backward(
    x: Arg,
    weights: Arg,
    grad: Arg,
    mlp: MlpTuple,
    scale: f32,
    x_scale: Option<f32>,
    out: Arg,
) -> PyResult<Option<Object>> {
    let (mlp, weights, grad, mut out) =
        (mlp_of(mlp)?, view("weights", weights)?, view("grad", grad)?, target("out", out)?);
    let x_grad = run("x", x, |context, x| mlp.backward(context, [&x, &weights, &grad], scale, x_scale, &mut out))?;
    Ok(x_grad.map(|array| object(x.py(), &array)))
}

/// `place` is any host array of the library that the result should be in.
#[pyfunction]
fn uniform_draws(place: Arg, seed: u64, skipped: usize, count: usize) -> PyResult<Object> {
    Ok(object(place.py(), &run("place", place, |context, _| fields::uniform_draws(context, seed, skipped, count))?))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(encode, module)?)?;
    module.add_function(wrap_pyfunction!(grid_sizes, module)?)?;
    module.add_function(wrap_pyfunction!(grid_gather, module)?)?;
    module.add_function(wrap_pyfunction!(grid_scatter, module)?)?;
    module.add_function(wrap_pyfunction!(grid_slopes, module)?)?;
    module.add_function(wrap_pyfunction!(mlp_is_fused, module)?)?;
    module.add_function(wrap_pyfunction!(mlp_forward, module)?)?;
    module.add_function(wrap_pyfunction!(field_forward, module)?)?;
    module.add_function(wrap_pyfunction!(mlp_backward, module)?)?;
    module.add_function(wrap_pyfunction!(uniform_draws, module)?)
}
