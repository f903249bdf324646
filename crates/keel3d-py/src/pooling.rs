//! Pooling into a bird's-eye view.

use keel3d::Context;
use keel3d::pooling::{Frustums, Places, Plan};
use pyo3::prelude::*;

use crate::arrays::{Arg, Object, object, target, view};
use crate::session::run;

type Grid = [usize; 3];
/// A plan's order and starts.
type Kept<'py> = Option<[Bound<'py, PyAny>; 2]>;

fn view_plan(plan: Kept) -> PyResult<Option<Plan>> {
    plan.map(|[order, starts]| Ok(Plan { order: view("plan", &order)?, starts: view("plan", &starts)? })).transpose()
}

fn run_on<T: Send>(
    cells: Arg,
    grid: Grid,
    op: impl FnOnce(&Context, Places) -> keel3d::Result<T> + Send,
) -> PyResult<T> {
    run("cells", cells, |context, cells| op(context, Places::new(context, &cells, grid)?))
}

#[pyfunction]
fn pooling_plan(cells: Arg, grid: Grid) -> PyResult<[Object; 2]> {
    let Plan { order, starts } = run_on(cells, grid, |context, places| places.plan(context))?;
    Ok([order, starts].map(|array| object(cells.py(), &array)))
}

#[pyfunction]
fn pool(features: Arg, cells: Arg, grid: Grid, plan: Kept, out: Arg, notes: Option<Arg>) -> PyResult<()> {
    let (features, plan, mut out) = (view("features", features)?, view_plan(plan)?, target("out", out)?);
    let notes = notes.map(|notes| target("pos_memo", notes)).transpose()?;
    run_on(cells, grid, |context, places| {
        places.pool(context, &features, plan.as_ref(), &mut out)?;
        notes.map_or(Ok(()), |mut notes| places.note_cells(context, &mut notes))
    })
}

#[pyfunction]
fn lift_splat(depth: Arg, context: Arg, width: usize, cells: Arg, grid: Grid, plan: Kept, out: Arg) -> PyResult<()> {
    let frustums = Frustums { depth: &view("depth", depth)?, context: &view("context", context)?, width };
    let (plan, mut out) = (view_plan(plan)?, target("out", out)?);
    run_on(cells, grid, |context, places| places.lift_splat(context, &frustums, plan.as_ref(), &mut out))
}

#[pyfunction]
fn pool_grad(grad: Arg, cells: Arg, grid: Grid) -> PyResult<Object> {
    let grad = view("grad", grad)?;
    Ok(object(cells.py(), &run_on(cells, grid, |context, places| places.pool_grad(context, &grad))?))
}

#[pyfunction]
fn lift_splat_grads(
    grad: Arg,
    depth: Arg,
    context: Arg,
    width: usize,
    cells: Arg,
    grid: Grid,
) -> PyResult<[Object; 2]> {
    let frustums = Frustums { depth: &view("depth", depth)?, context: &view("context", context)?, width };
    let grad = view("grad", grad)?;
    let grads = run_on(cells, grid, |context, places| places.lift_splat_grads(context, &frustums, &grad))?;
    Ok(grads.map(|array| object(cells.py(), &array)))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(pooling_plan, module)?)?;
    module.add_function(wrap_pyfunction!(pool, module)?)?;
    module.add_function(wrap_pyfunction!(lift_splat, module)?)?;
    module.add_function(wrap_pyfunction!(pool_grad, module)?)?;
    module.add_function(wrap_pyfunction!(lift_splat_grads, module)?)
}
