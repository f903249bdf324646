//! Searches in point clouds.

use keel3d::{Array, points};
use pyo3::prelude::*;

use crate::arrays::{Arg, Object, object, view};
use crate::session::run;

/// Centres and what goes with them: their counts, or their cells.
type Centres<'py> = (Bound<'py, PyAny>, Bound<'py, PyAny>);

fn view_centres((centres, other): &Centres, name: &'static str) -> PyResult<[Array; 2]> {
    Ok([view("centres", centres)?, view(name, other)?])
}

#[pyfunction]
fn farthest_points(points: Arg, counts: Arg, wanted: Arg) -> PyResult<Object> {
    let (counts, wanted) = (view("counts", counts)?, view("wanted", wanted)?);
    let rows = run("points", points, |context, points| points::farthest_points(context, &points, &counts, &wanted))?;
    Ok(object(points.py(), &rows))
}

#[pyfunction]
fn ball_query(points: Arg, counts: Arg, centres: Centres, radius: f32, count: usize) -> PyResult<Object> {
    let (counts, centres) = (view("counts", counts)?, view_centres(&centres, "centre_counts")?);
    let rows = run("points", points, |context, points| {
        points::ball_query(context, [&points, &counts], centres.each_ref(), radius, count)
    })?;
    Ok(object(points.py(), &rows))
}

#[pyfunction]
fn three_nearest(points: Arg, counts: Arg, centres: Centres) -> PyResult<[Object; 2]> {
    let (counts, centres) = (view("counts", counts)?, view_centres(&centres, "centre_counts")?);
    let found = run("points", points, |context, points| {
        points::three_nearest(context, [&points, &counts], centres.each_ref())
    })?;
    Ok(found.map(|array| object(points.py(), &array)))
}

#[pyfunction]
fn voxel_query(
    points: Arg,
    centres: Centres,
    grid: Arg,
    reach: [u32; 3],
    radius: f32,
    count: usize,
) -> PyResult<Object> {
    let (centres, grid) = (view_centres(&centres, "cells")?, view("grid", grid)?);
    let rows = run("points", points, |context, points| {
        points::voxel_query(context, &points, centres.each_ref(), &grid, reach, radius, count)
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
fn sort_into_cells(points: Arg, boxes: Arg, margin: f32, grid: [usize; 3], capacity: usize) -> PyResult<Object> {
    let boxes = view("boxes", boxes)?;
    let lists = run("points", points, |context, points| {
        points::sort_into_cells(context, &points, &boxes, margin, grid, capacity)
    })?;
    Ok(object(points.py(), &lists))
}

#[pyfunction]
fn pool_cells(features: Arg, lists: Arg, takes_maximum: bool) -> PyResult<[Object; 2]> {
    let lists = view("lists", lists)?;
    let pooled =
        run("features", features, |context, features| points::pool_cells(context, &features, &lists, takes_maximum))?;
    Ok(pooled.map(|array| object(features.py(), &array)))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(farthest_points, module)?)?;
    module.add_function(wrap_pyfunction!(ball_query, module)?)?;
    module.add_function(wrap_pyfunction!(three_nearest, module)?)?;
    module.add_function(wrap_pyfunction!(voxel_query, module)?)?;
    module.add_function(wrap_pyfunction!(points_in_boxes, module)?)?;
    module.add_function(wrap_pyfunction!(sort_into_cells, module)?)?;
    module.add_function(wrap_pyfunction!(pool_cells, module)?)
}
