//! Searches in point clouds.

use keel3d::points::{self, Groups, Numbering, VoxelQuery};
use keel3d::{Array, Context};
use pyo3::prelude::*;

use crate::arrays::{Arg, Object, object, target, view};
use crate::session::run;

/// Rows, and how many each sample has.
type Stacked<'py> = (Bound<'py, PyAny>, Vec<i64>);

fn numbering(in_sample: bool) -> Numbering {
    if in_sample { Numbering::InSample } else { Numbering::InStack }
}

/// Runs an op on points and on a second stack.
fn run_with<T: Send>(
    (points, counts): &Stacked,
    argument: &'static str,
    (others, other_counts): &Stacked,
    op: impl FnOnce(&Context, points::Stacked, points::Stacked) -> keel3d::Result<T> + Send,
) -> PyResult<T> {
    let others: Array = view(argument, others)?;
    run("points", points, |context, points| op(context, (&points, counts), (&others, other_counts)))
}

#[pyfunction]
fn farthest_points(py: Python, points: Stacked, wanted: Vec<i64>, in_sample: bool) -> PyResult<Object> {
    let (points, counts) = points;
    let op =
        |context: &Context, points| points::farthest_points(context, (&points, &counts), &wanted, numbering(in_sample));
    Ok(object(py, &run("points", &points, op)?))
}

#[pyfunction]
fn ball_query(
    py: Python,
    points: Stacked,
    centres: Stacked,
    radius: f32,
    count: usize,
    in_sample: bool,
) -> PyResult<Object> {
    let rows = run_with(&points, "centres", &centres, |context, points, centres| {
        points::ball_query(context, points, centres, radius, count, numbering(in_sample))
    })?;
    Ok(object(py, &rows))
}

#[pyfunction]
fn three_nearest(py: Python, points: Stacked, centres: Stacked, in_sample: bool) -> PyResult<[Object; 2]> {
    let found = run_with(&points, "centres", &centres, |context, points, centres| {
        points::three_nearest(context, points, centres, numbering(in_sample))
    })?;
    Ok(found.map(|array| object(py, &array)))
}

#[pyfunction]
fn voxel_query(
    points: Arg,
    centres: Arg,
    cells: Arg,
    grid: Arg,
    reach: [u32; 3],
    radius: f32,
    count: usize,
) -> PyResult<Object> {
    let (centres, cells, grid) = (&view("centres", centres)?, &view("cells", cells)?, &view("grid", grid)?);
    let rows = run("points", points, |context, points| {
        VoxelQuery { points: &points, centres, cells, grid, reach }.run(context, radius, count)
    })?;
    Ok(object(points.py(), &rows))
}

#[pyfunction]
fn points_in_boxes(points: Arg, boxes: Arg, margin: f32) -> PyResult<Object> {
    let boxes = view("boxes", boxes)?;
    let flags = run("points", points, |context, points| points::points_in_boxes(context, &points, &boxes, margin))?;
    Ok(object(points.py(), &flags))
}

#[pyfunction]
fn first_box(py: Python, points: Stacked, boxes: Stacked, margin: f32, in_sample: bool) -> PyResult<Object> {
    let rows = run_with(&points, "boxes", &boxes, |context, points, boxes| {
        points::first_box(context, points, boxes, margin, numbering(in_sample))
    })?;
    Ok(object(py, &rows))
}

#[pyfunction]
fn sort_into_cells(
    py: Python,
    points: Stacked,
    boxes: Stacked,
    margin: f32,
    grid: [u32; 3],
    capacity: usize,
) -> PyResult<Object> {
    let lists = run_with(&points, "boxes", &boxes, |context, points, boxes| {
        points::sort_into_cells(context, points, boxes, margin, grid, capacity)
    })?;
    Ok(object(py, &lists))
}

#[pyfunction]
fn pool_cells(features: Arg, lists: Arg, takes_maximum: bool) -> PyResult<[Object; 2]> {
    let lists = view("lists", lists)?;
    let pooled =
        run("features", features, |context, features| points::pool_cells(context, &features, &lists, takes_maximum))?;
    Ok(pooled.map(|array| object(features.py(), &array)))
}

#[pyfunction]
fn gather_groups(features: Stacked, rows: Stacked, out: Arg) -> PyResult<()> {
    let ((features, counts), (rows, row_counts)) = (features, rows);
    let (total, features, mut out) = (features.len()?, view("features", &features)?, target("out", out)?);
    run("idx", &rows, |context, rows| {
        Groups::new(context, (&rows, &row_counts), &counts, total)?.gather(context, &features, &mut out)
    })
}

#[pyfunction]
fn add_groups_back(out: Stacked, rows: Stacked, grad: Arg) -> PyResult<()> {
    let ((out, counts), (rows, row_counts)) = (out, rows);
    let (total, grad, mut out) = (out.len()?, view("grad", grad)?, target("out", &out)?);
    run("idx", &rows, |context, rows| {
        Groups::new(context, (&rows, &row_counts), &counts, total)?.add_back(context, &grad, &mut out)
    })
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(farthest_points, module)?)?;
    module.add_function(wrap_pyfunction!(ball_query, module)?)?;
    module.add_function(wrap_pyfunction!(three_nearest, module)?)?;
    module.add_function(wrap_pyfunction!(voxel_query, module)?)?;
    module.add_function(wrap_pyfunction!(points_in_boxes, module)?)?;
    module.add_function(wrap_pyfunction!(gather_groups, module)?)?;
    module.add_function(wrap_pyfunction!(add_groups_back, module)?)?;
    module.add_function(wrap_pyfunction!(first_box, module)?)?;
    module.add_function(wrap_pyfunction!(sort_into_cells, module)?)?;
    module.add_function(wrap_pyfunction!(pool_cells, module)?)
}
