//! Sampling, searches, grouping and pooling in point clouds.

use keel3d::points::{self, Groups, Listed, Neighbourhood, Numbering, Reduce, Slots, VoxelQuery};
use keel3d::{Array, Context, Error};
use pyo3::prelude::*;

use crate::arrays::{Arg, Object, object, object_if_any, target, view};
use crate::error::to_python;
use crate::session::run;

/// Rows, and how many each sample has.
type Stacked<'py> = (Bound<'py, PyAny>, Vec<i64>);

/// The radius, whether it is a ball's, the grid, whether its far faces spill, and the most points.
type Around = (f32, bool, [u32; 3], bool, u32);

fn neighbourhood((radius, is_ball, grid, spills, most): Around) -> keel3d::Result<Neighbourhood> {
    Neighbourhood::new(radius, is_ball, grid, spills, most)
}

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
pub fn read_counts(lists: Vec<Bound<PyAny>>) -> PyResult<Vec<Vec<i32>>> {
    let Some((first, rest)) = lists.split_first() else { return Ok(Vec::new()) };
    let rest = rest.iter().map(|counts| view("counts", counts)).collect::<PyResult<Vec<_>>>()?;
    run("counts", first, |context, first| points::read_counts(context, &[vec![first], rest].concat()))
}

#[pyfunction]
pub fn farthest_points(py: Python, points: Stacked, wanted: Vec<i64>, hole: f32, in_sample: bool) -> PyResult<Object> {
    let (points, counts) = points;
    let op = |context: &Context, points| {
        points::farthest_points(context, (&points, &counts), &wanted, hole, numbering(in_sample))
    };
    Ok(object(py, &run("points", &points, op)?))
}

#[pyfunction]
pub fn farthest_by_distance(distances: Arg, count: usize) -> PyResult<Object> {
    let rows =
        run("distances", distances, |context, distances| points::farthest_by_distance(context, &distances, count))?;
    Ok(object(distances.py(), &rows))
}

#[pyfunction]
pub fn ball_query(
    py: Python,
    points: Stacked,
    centres: Stacked,
    radii: [f32; 2],
    count: usize,
    in_sample: bool,
    out: Option<Arg>,
) -> PyResult<Object> {
    let mut out = out.map(|out| target("out", out)).transpose()?;
    let rows = run_with(&points, "centres", &centres, |context, points, centres| {
        points::ball_query(context, points, centres, radii, Slots { count, out: out.as_mut() }, numbering(in_sample))
    })?;
    Ok(object(py, &rows))
}

#[pyfunction]
pub fn three_nearest(py: Python, points: Stacked, centres: Stacked, in_sample: bool) -> PyResult<[Object; 2]> {
    let found = run_with(&points, "centres", &centres, |context, points, centres| {
        points::three_nearest(context, points, centres, numbering(in_sample))
    })?;
    Ok(found.map(|array| object(py, &array)))
}

#[pyfunction]
pub fn k_nearest(
    py: Python,
    points: Stacked,
    centres: Stacked,
    count: usize,
    in_sample: bool,
) -> PyResult<[Object; 2]> {
    let found = run_with(&points, "centres", &centres, |context, points, centres| {
        points::k_nearest(context, points, centres, count, numbering(in_sample))
    })?;
    Ok(found.map(|array| object(py, &array)))
}

#[pyfunction]
pub fn nearest_both_ways(a: Arg, b: Arg, batch: usize) -> PyResult<[[Object; 2]; 2]> {
    let b = view("b", b)?;
    let found = run("a", a, |context, a| points::nearest_both_ways(context, [&a, &b], batch))?;
    Ok(found.map(|way| way.map(|array| object(a.py(), &array))))
}

#[pyfunction]
pub fn list_neighbours(py: Python, points: Stacked, centres: Stacked, around: Around) -> PyResult<[Object; 2]> {
    let lists = run_with(&points, "centres", &centres, |context, points, centres| {
        points::list_neighbours(context, points, centres, neighbourhood(around)?)
    })?;
    Ok(lists.map(|array| object(py, &array)))
}

#[pyfunction]
pub fn first_in_cells(py: Python, points: Stacked, centres: Stacked, around: Around) -> PyResult<Object> {
    let rows = run_with(&points, "centres", &centres, |context, points, centres| {
        points::first_in_cells(context, points, centres, neighbourhood(around)?)
    })?;
    Ok(object(py, &rows))
}

#[pyfunction]
pub fn nearest_listed(points: Arg, centres: Arg, rows: Arg, spans: Arg) -> PyResult<[Object; 2]> {
    let (centres, rows, spans) = (&view("centres", centres)?, &view("rows", rows)?, &view("spans", spans)?);
    let found = run("points", points, |context, points| {
        points::nearest_listed(context, &Listed { points: &points, centres, rows, spans })
    })?;
    Ok(found.map(|array| object(points.py(), &array)))
}

#[pyfunction]
pub fn voxel_query(
    points: Arg,
    centres: Arg,
    cells: Arg,
    grid: Arg,
    reach: [u32; 3],
    radius: f32,
    slots: (usize, Option<Bound<PyAny>>),
) -> PyResult<Object> {
    let (count, out) = slots;
    let mut out = out.map(|out| target("out", &out)).transpose()?;
    let centres = &view("centres", centres)?;
    let cells = &view("cells", cells)?;
    let grid = &view("grid", grid)?;
    let rows = run("points", points, |context, points| {
        let query = VoxelQuery { points: &points, centres, cells, grid, reach };
        points::voxel_query(context, &query, radius, Slots { count, out: out.as_mut() })
    })?;
    Ok(object(points.py(), &rows))
}

#[pyfunction]
pub fn points_in_boxes(points: Arg, boxes: Arg, margin: f32) -> PyResult<Object> {
    let boxes = view("boxes", boxes)?;
    let flags = run("points", points, |context, points| points::points_in_boxes(context, &points, &boxes, margin))?;
    Ok(object(points.py(), &flags))
}

#[pyfunction]
pub fn first_box(py: Python, points: Stacked, boxes: Stacked, margin: f32, in_sample: bool) -> PyResult<Object> {
    let rows = run_with(&points, "boxes", &boxes, |context, points, boxes| {
        points::first_box(context, points, boxes, margin, numbering(in_sample))
    })?;
    Ok(object(py, &rows))
}

#[pyfunction]
pub fn sort_into_cells(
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
pub fn pool_cells(features: Arg, lists: Arg, takes_maximum: bool) -> PyResult<[Object; 2]> {
    let lists = view("lists", lists)?;
    let pooled =
        run("features", features, |context, features| points::pool_cells(context, &features, &lists, takes_maximum))?;
    Ok(pooled.map(|array| object(features.py(), &array)))
}

#[pyfunction]
pub fn gather_groups(features: Stacked, rows: Stacked, out: Arg) -> PyResult<()> {
    let (features, counts) = features;
    let (rows, row_counts) = rows;
    let features = view("features", &features)?;
    let mut out = target("out", out)?;
    run("rows", &rows, |context, rows| {
        points::gather_groups(context, (&features, &counts), (&rows, &row_counts), &mut out)
    })
}

#[pyfunction]
pub fn add_groups_back(out: Stacked, rows: Stacked, grad: Arg) -> PyResult<()> {
    let (out, counts) = out;
    let (rows, row_counts) = rows;
    let grad = view("grad", grad)?;
    let mut out = target("out", &out)?;
    run("rows", &rows, |context, rows| points::add_groups_back(context, &grad, (&rows, &row_counts), &counts, &mut out))
}

/// Without a `count`, the groups are given by their starts.
#[pyfunction]
pub fn scatter(
    features: Arg,
    groups: Arg,
    count: Option<usize>,
    reduce: &str,
    wants_winners: bool,
) -> PyResult<(Object, Option<Object>)> {
    let reduce = match reduce {
        "sum" => Reduce::Sum,
        "mean" => Reduce::Mean,
        "max" => Reduce::Max,
        "largest" => Reduce::Largest,
        "least" => Reduce::Least,
        _ => return Err(to_python(Error::value("reduce", "sum, mean, max, largest or least", reduce))),
    };
    let given = view(if count.is_some() { "groups" } else { "starts" }, groups)?;
    let groups = count.map_or(Groups::Starts(&given), |count| Groups::Numbers(&given, count));
    let (out, winners) = run("features", features, |context, features| {
        points::scatter(context, &features, groups, reduce, wants_winners)
    })?;
    Ok((object(features.py(), &out), object_if_any(features.py(), winners)))
}

#[pyfunction]
pub fn first_maxima(features: Arg, groups: Arg, maxima: Arg) -> PyResult<Object> {
    let (groups, maxima) = (view("groups", groups)?, view("maxima", maxima)?);
    let rows =
        run("features", features, |context, features| points::first_maxima(context, &features, &groups, &maxima))?;
    Ok(object(features.py(), &rows))
}

#[pyfunction]
pub fn spread(values: Arg, groups: Arg, winners: Option<Arg>, out: Arg) -> PyResult<()> {
    let (groups, mut out) = (view("groups", groups)?, target("out", out)?);
    let winners = winners.map(|winners| view("winners", winners)).transpose()?;
    run("values", values, |context, values| points::spread(context, &values, &groups, winners.as_ref(), &mut out))
}

#[pyfunction]
pub fn voxel_groups(coords: Arg) -> PyResult<[Object; 3]> {
    let found = run("coords", coords, |context, coords| points::voxel_groups(context, &coords))?;
    Ok(found.map(|array| object(coords.py(), &array)))
}
