//! Encodings and MLPs. Settings arrive as objects with named attributes, and choices as their names.

use keel3d::fields::{
    self, Activation, Basis, GradScales, GridSettings, Interpolation, Mlp, MultiresGrid, Network, Points, Storage,
};
use keel3d::{Array, Error};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;

use crate::arrays::{self, Arg, Object, object, object_if_any, target, view};
use crate::error::to_python;
use crate::session::run;

const BASES: &[(&str, Basis)] = &[
    ("frequency", Basis::Frequency),
    ("triangle_wave", Basis::TriangleWave),
    ("one_blob", Basis::OneBlob),
    ("harmonics", Basis::Harmonics),
];
const STORAGES: &[(&str, Storage)] = &[("hash", Storage::Hash), ("dense", Storage::Dense), ("tiled", Storage::Tiled)];
const INTERPOLATIONS: &[(&str, Interpolation)] = &[
    ("linear", Interpolation::Linear),
    ("smoothstep", Interpolation::Smoothstep),
    ("nearest", Interpolation::Nearest),
];
const ACTIVATIONS: &[(&str, Activation)] = &[
    ("none", Activation::None),
    ("relu", Activation::Relu),
    ("leaky_relu", Activation::LeakyRelu),
    ("sigmoid", Activation::Sigmoid),
    ("softplus", Activation::Softplus),
    ("squareplus", Activation::Squareplus),
    ("tanh", Activation::Tanh),
    ("exponential", Activation::Exponential),
];

fn choice<T: Copy>(argument: &'static str, name: &str, choices: &[(&str, T)]) -> PyResult<T> {
    let found = choices.iter().find(|(known, _)| *known == name).map(|&(_, value)| value);
    found.ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|&(known, _)| known).collect();
        to_python(Error::value(argument, format!("one of {}", names.join(", ")), format!("{name:?}")))
    })
}

/// Python's `GridSettings`.
#[derive(FromPyObject)]
pub struct GridArg {
    dims: usize,
    levels: usize,
    features: usize,
    log2_size: u32,
    base_resolution: u32,
    growth: f32,
    storage: PyBackedStr,
    interpolation: PyBackedStr,
    growth_ulps: i32,
}

impl GridArg {
    fn checked(self) -> PyResult<MultiresGrid> {
        let settings = GridSettings {
            dims: self.dims,
            levels: self.levels,
            features: self.features,
            log2_size: self.log2_size,
            base_resolution: self.base_resolution,
            growth: self.growth,
            storage: choice("storage", &self.storage, STORAGES)?,
            interpolation: choice("interpolation", &self.interpolation, INTERPOLATIONS)?,
            growth_ulps: self.growth_ulps,
        };
        MultiresGrid::new(&settings).map_err(to_python)
    }
}

/// Python's `MlpSettings`.
#[derive(FromPyObject)]
pub struct MlpArg {
    given: u32,
    inputs: u32,
    width: u32,
    hidden_layers: u32,
    outputs: u32,
    kept: u32,
    activation: PyBackedStr,
    output_activation: PyBackedStr,
    padding: f32,
}

impl MlpArg {
    fn checked(self) -> PyResult<Mlp> {
        Ok(Mlp {
            given: self.given,
            inputs: self.inputs,
            width: self.width,
            hidden_layers: self.hidden_layers,
            outputs: self.outputs,
            kept: self.kept,
            activation: choice("activation", &self.activation, ACTIVATIONS)?,
            output_activation: choice("output_activation", &self.output_activation, ACTIVATIONS)?,
            padding: self.padding,
        })
    }
}

/// Becomes a dict.
#[derive(IntoPyObject)]
pub struct GridLevel {
    scale: f32,
    resolution: u32,
    size: u32,
}

fn view_direction(direction: Option<Arg>) -> PyResult<Option<Array>> {
    direction.map(|direction| view("direction", direction)).transpose()
}

fn points<'a>(x: &'a Array, direction: &'a Option<Array>) -> Points<'a> {
    Points { x, direction: direction.as_ref() }
}

#[pyfunction]
pub fn basis_encode(x: Arg, basis: PyBackedStr, size: u16, orders: [u8; 3], dtype: Arg) -> PyResult<Object> {
    let basis = choice("basis", &basis, BASES)?;
    let dtype = arrays::dtype("dtype", dtype)?;
    let out = run("x", x, |context, x| fields::encode(context, &x, basis, size, orders, dtype))?;
    Ok(object(x.py(), &out))
}

#[pyfunction]
pub fn grid_levels(grid: GridArg) -> PyResult<Vec<GridLevel>> {
    let described = |&fields::Level { scale, resolution, size, .. }| GridLevel { scale, resolution, size };
    Ok(grid.checked()?.levels().iter().map(described).collect())
}

#[pyfunction]
pub fn grid_gather(x: Arg, direction: Option<Arg>, table: Arg, grid: GridArg, dtype: Arg) -> PyResult<Object> {
    let grid = grid.checked()?;
    let direction = view_direction(direction)?;
    let table = view("table", table)?;
    let dtype = arrays::dtype("dtype", dtype)?;
    let out = run("x", x, |context, x| fields::grid_gather(context, &grid, points(&x, &direction), &table, dtype))?;
    Ok(object(x.py(), &out))
}

#[pyfunction]
pub fn grid_scatter(x: Arg, direction: Option<Arg>, grad: Arg, grid: GridArg, scale: f32, out: Arg) -> PyResult<()> {
    let grid = grid.checked()?;
    let direction = view_direction(direction)?;
    let grad = view("grad", grad)?;
    let mut out = target("out", out)?;
    run("x", x, |context, x| fields::grid_scatter(context, &grid, points(&x, &direction), &grad, scale, &mut out))
}

#[pyfunction]
pub fn grid_input_grad(
    x: Arg,
    direction: Option<Arg>,
    table: Arg,
    grad: Arg,
    grid: GridArg,
    scale: f32,
) -> PyResult<Object> {
    let grid = grid.checked()?;
    let direction = view_direction(direction)?;
    let table = view("table", table)?;
    let grad = view("grad", grad)?;
    let out = run("x", x, |context, x| {
        fields::grid_input_grad(context, &grid, points(&x, &direction), &table, &grad, scale)
    })?;
    Ok(object(x.py(), &out))
}

#[pyfunction]
pub fn mlp_is_fused(ordinal: usize, mlp: MlpArg, dtype: Arg) -> PyResult<bool> {
    fields::mlp_is_fused(ordinal, &mlp.checked()?, arrays::dtype("dtype", dtype)?).map_err(to_python)
}

#[pyfunction]
pub fn mlp_forward(x: Arg, weights: Arg, mlp: MlpArg, dtype: Arg) -> PyResult<Object> {
    let network = Network { mlp: mlp.checked()?, weights: &view("weights", weights)? };
    let dtype = arrays::dtype("dtype", dtype)?;
    let out = run("x", x, |context, x| fields::mlp_forward(context, network, &x, dtype))?;
    Ok(object(x.py(), &out))
}

#[pyfunction]
pub fn mlp_backward(
    x: Arg,
    weights: Arg,
    grad: Arg,
    mlp: MlpArg,
    scale: f32,
    x_scale: Option<f32>,
    spare: u32,
) -> PyResult<(Object, Option<Object>)> {
    let network = Network { mlp: mlp.checked()?, weights: &view("weights", weights)? };
    let grad = view("grad", grad)?;
    let scales = GradScales { loss: scale, x: x_scale };
    let (out, grad_x) = run("x", x, |context, x| fields::mlp_backward(context, network, &x, &grad, scales, spare))?;
    Ok((object(x.py(), &out), object_if_any(x.py(), grad_x)))
}

#[pyfunction]
pub fn field_forward(
    x: Arg,
    table: Arg,
    weights: Arg,
    grid: GridArg,
    mlp: MlpArg,
    dtype: Arg,
    keeps_features: bool,
) -> PyResult<(Object, Option<Object>)> {
    let grid = grid.checked()?;
    let network = Network { mlp: mlp.checked()?, weights: &view("weights", weights)? };
    let table = view("table", table)?;
    let dtype = arrays::dtype("dtype", dtype)?;
    let (out, features) =
        run("x", x, |context, x| fields::field_forward(context, &grid, network, &x, &table, dtype, keeps_features))?;
    Ok((object(x.py(), &out), object_if_any(x.py(), features)))
}

/// `like` is any host array of the library that the result should be in.
#[pyfunction]
pub fn uniform_draws(like: Arg, seed: u64, skipped: u64, count: usize) -> PyResult<Object> {
    let out = run("like", like, |context, _| fields::uniform_draws(context, seed, skipped, count))?;
    Ok(object(like.py(), &out))
}
