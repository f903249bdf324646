//! Relative pose. Matches arrive as the bytes of float64 rows, and `place` is any array on the device to use.

use keel3d::pose::{self, Estimate, Match, Matrix, Options, Pair, PlainOptions};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::arrays::{Arg, float64_rows};
use crate::session::run;

/// R, t, E, a byte for each match, and success.
type Found = (Matrix, [f64; 3], Matrix, Vec<u8>, bool);

fn matches_in(bytes: &[u8]) -> Vec<Match> {
    float64_rows(bytes).collect()
}

fn found(Estimate { rotation, translation, essential, inliers, success }: Estimate) -> Found {
    (rotation, translation, essential, inliers.into_iter().map(u8::from).collect(), success)
}

#[pyfunction]
fn relative_poses(
    place: Arg,
    pairs: Vec<(PyBackedBytes, [f64; 4])>,
    seed: u64,
    confidence: f64,
    max_samples: usize,
) -> PyResult<Vec<Found>> {
    let matches: Vec<_> = pairs.iter().map(|(bytes, _)| matches_in(bytes)).collect();
    let pairs: Vec<_> =
        matches.iter().zip(&pairs).map(|(matches, &(_, thresholds))| Pair { matches, thresholds }).collect();
    let options = Options { seed, confidence, max_samples };
    Ok(run("x1", place, |context, _| pose::relative_poses(context, &pairs, options))?.into_iter().map(found).collect())
}

#[pyfunction]
fn five_point(matches: [Match; 5]) -> Vec<Matrix> {
    pose::five_point(&matches)
}

#[pyfunction]
fn plain_ransac(
    place: Arg,
    matches: &[u8],
    rows: [usize; 2],
    rounds: u16,
    threshold: f64,
    checks_depths: bool,
) -> PyResult<Found> {
    let [rows_to_select, rows_to_score] = rows;
    let options = PlainOptions { rows_to_select, rows_to_score, rounds, threshold, checks_depths };
    run("x1", place, |context, _| pose::plain_ransac(context, matches_in(matches), options)).map(found)
}

#[pyfunction]
fn refine_essential(py: Python, matches: &[u8], start: Matrix, delta: f64, alpha: f64, most_steps: usize) -> Matrix {
    py.detach(|| pose::refine_essential(&matches_in(matches), &start, delta, alpha, most_steps))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(relative_poses, module)?)?;
    module.add_function(wrap_pyfunction!(five_point, module)?)?;
    module.add_function(wrap_pyfunction!(plain_ransac, module)?)?;
    module.add_function(wrap_pyfunction!(refine_essential, module)?)
}
