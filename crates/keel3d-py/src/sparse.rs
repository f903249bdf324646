//! The sparse family.

use keel3d::sparse::{self, Epilogue, Grid, KernelMap, MaxPool, Norm, Padding, Precision, Sites, Ties, Window};
use pyo3::prelude::*;

use crate::arrays::{Arg, Object, object, object_if_any, target, view, view_flattened, view_if_any};
use crate::error::to_python;
use crate::session::run;

/// A batch size and a spatial shape.
type GridArg = (i64, Vec<i64>);

#[pyclass(frozen, module = "keel3d._core")]
pub struct Map(KernelMap);

#[pymethods]
impl Map {
    fn reversed(&self) -> Self {
        Self(self.0.reversed())
    }
}

#[pyfunction]
pub fn first_rows(indices: Arg, grid: GridArg) -> PyResult<Option<Object>> {
    let rows = run("indices", indices, |context, indices| {
        sparse::first_rows(context, &Sites::new(indices, Grid::new(grid.0, &grid.1)?))
    })?;
    Ok(object_if_any(indices.py(), rows))
}

#[pyfunction]
pub fn submanifold_map(
    indices: Arg,
    grid: GridArg,
    kernel_size: Vec<i64>,
    dilation: Vec<i64>,
    is_checked: bool,
) -> PyResult<(Map, Option<Object>)> {
    let built = run("indices", indices, |context, indices| {
        let sites = Sites::new(indices, Grid::new(grid.0, &grid.1)?);
        sparse::submanifold_map(
            context,
            &if is_checked { sites.assume_checked() } else { sites },
            &kernel_size,
            &dilation,
        )
    })?;
    Ok((Map(built.map), object_if_any(indices.py(), built.first_rows)))
}

/// `window` is the kernel size, stride, padding and dilation.
#[pyfunction]
pub fn strided_map(
    indices: Arg,
    grid: GridArg,
    window: [Vec<i64>; 4],
    transposed: bool,
    output_shape: Option<Vec<i64>>,
) -> PyResult<(Map, Object, Vec<i32>)> {
    let built = run("indices", indices, |context, indices| {
        let grid = Grid::new(grid.0, &grid.1)?;
        let window = Window::new(&grid, &window[0], &window[1], &window[2], &window[3])?;
        let window = if transposed { window.transposed() } else { window };
        sparse::strided_map(context, &Sites::new(indices, grid), &window, output_shape.as_deref())
    })?;
    Ok((Map(built.map), object(indices.py(), built.output.indices()), built.output.grid().shape().to_vec()))
}

/// `window` is the kernel size, stride, a padding of either sign, and dilation.
#[pyfunction]
pub fn map_between(
    indices: Arg,
    grid: GridArg,
    output: Arg,
    output_grid: GridArg,
    window: [Vec<i64>; 4],
) -> PyResult<Map> {
    let output = view("output", output)?;
    run("indices", indices, |context, indices| {
        let input = Sites::new(indices, Grid::new(grid.0, &grid.1)?);
        let output = Sites::new(output, Grid::new(output_grid.0, &output_grid.1)?);
        sparse::map_between(context, &input, &output, window.each_ref().map(Vec::as_slice)).map(Map)
    })
}

fn precision(tf32: bool) -> Precision {
    if tf32 { Precision::AllowTf32 } else { Precision::Full }
}

/// `norm` is a batch norm's mean, variance, scale and shift, and its epsilon.
#[pyfunction]
#[pyo3(signature = (features, weight, bias, map, tf32, norm=None, relu=false, residual=None))]
#[allow(clippy::too_many_arguments, reason = "a tuple of them would take longer to pass")]
pub fn conv(
    features: Arg,
    weight: Arg,
    bias: Option<Arg>,
    map: &Map,
    tf32: bool,
    norm: Option<([Bound<PyAny>; 4], f32)>,
    relu: bool,
    residual: Option<Bound<PyAny>>,
) -> PyResult<Object> {
    let weight = view_flattened("weight", weight, [1, 1])?;
    let bias = bias.map(|bias| view("bias", bias)).transpose()?;
    let norm = match norm {
        Some(([a, b, c, d], epsilon)) => {
            Some(([view("norm", &a)?, view("norm", &b)?, view("norm", &c)?, view("norm", &d)?], epsilon))
        }
        None => None,
    };
    let residual = view_if_any("residual", &residual)?;
    let mut epilogue = Epilogue::default();
    epilogue.bias = bias.as_ref();
    epilogue.norm = norm.as_ref().map(|(arrays, epsilon)| Norm { arrays, epsilon: *epsilon });
    epilogue.residual = residual.as_ref();
    epilogue.relu = relu;
    let out = run("features", features, |context, features| {
        sparse::conv(context, &features, &weight, epilogue, &map.0, precision(tf32))
    })?;
    Ok(object(features.py(), &out))
}

#[pyfunction]
pub fn conv_features_grad(grad: Arg, weight: Arg, map: &Map, tf32: bool) -> PyResult<Object> {
    let weight = view_flattened("weight", weight, [1, 1])?;
    let out = run("grad", grad, |context, grad| {
        sparse::conv_features_grad(context, &grad, &weight, &map.0, precision(tf32))
    })?;
    Ok(object(grad.py(), &out))
}

#[pyfunction]
pub fn conv_weight_grad(grad: Arg, features: Arg, map: &Map) -> PyResult<Object> {
    let features = view("features", features)?;
    let out = run("grad", grad, |context, grad| sparse::conv_weight_grad(context, &grad, &features, &map.0))?;
    Ok(object(grad.py(), &out))
}

/// A floor, and whether every tie gets the gradient.
fn pool_rule((floor, every_tie): (f32, bool)) -> MaxPool {
    MaxPool { floor, ties: if every_tie { Ties::Every } else { Ties::First } }
}

#[pyfunction]
pub fn max_pool(features: Arg, map: &Map, rule: (f32, bool)) -> PyResult<Object> {
    let out = run("features", features, |context, features| pool_rule(rule).forward(context, &features, &map.0))?;
    Ok(object(features.py(), &out))
}

#[pyfunction]
pub fn max_pool_grad(grad: Arg, features: Arg, out: Arg, map: &Map, rule: (f32, bool)) -> PyResult<Object> {
    let features = view("features", features)?;
    let out = view("out", out)?;
    let result = run("grad", grad, |context, grad| pool_rule(rule).backward(context, &features, &out, &grad, &map.0))?;
    Ok(object(grad.py(), &result))
}

#[pyclass(frozen, module = "keel3d._core")]
pub struct Voxelizer(sparse::Voxelizer);

#[pymethods]
impl Voxelizer {
    #[new]
    fn new(voxel_size: Vec<f32>, bounds: Vec<f32>, max_points: i64, max_voxels: i64) -> PyResult<Self> {
        sparse::Voxelizer::new(&voxel_size, &bounds, max_points, max_voxels).map(Self).map_err(to_python)
    }

    #[getter]
    fn shape(&self) -> Vec<i32> {
        self.0.shape().to_vec()
    }

    fn run(&self, points: Arg, pad_with_mean: bool) -> PyResult<[Object; 4]> {
        let padding = if pad_with_mean { Padding::Mean } else { Padding::Zeros };
        let voxels = run("points", points, |context, points| self.0.run(context, &points, padding))?;
        Ok([voxels.points, voxels.coords, voxels.counts, voxels.voxel_of_point]
            .map(|array| object(points.py(), &array)))
    }

    fn write(&self, points: Arg, voxels: Arg, coords: Arg, counts: Arg) -> PyResult<usize> {
        let mut out = [target("voxels", voxels)?, target("coords", coords)?, target("counts", counts)?];
        run("points", points, |context, points| self.0.write(context, &points, &mut out))
    }
}
