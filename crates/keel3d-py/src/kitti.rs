//! KITTI evaluation.

use keel3d::kitti::{self, Kind, Label, Object};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::arrays::float64_rows;
use crate::error::to_python;
use crate::session::thread_count;

/// `alpha` for a detector that gives no orientation.
const NO_ALPHA: f64 = -10.0;

/// The objects of each frame.
#[pyclass(module = "keel3d._core")]
#[derive(Default)]
struct KittiFrames(Vec<Vec<Object>>);

#[pymethods]
impl KittiFrames {
    /// `table` is float64 rows of `Object`'s numbers, in the order of its fields.
    #[new]
    #[pyo3(signature = (counts = Vec::new(), names = Vec::new(), table = &[][..]))]
    fn new(counts: Vec<usize>, names: Vec<String>, table: &[u8]) -> Self {
        let mut objects = names.iter().zip(float64_rows(table)).map(|(name, row)| {
            let [truncated, occluded, alpha, left, top, right, bottom, l, h, w, x, y, z, rotation_y, score] = row;
            let (label, bbox) = (Label::named(name), [left, top, right, bottom]);
            Object {
                label,
                truncated,
                occluded,
                alpha,
                bbox,
                dimensions: [l, h, w],
                location: [x, y, z],
                rotation_y,
                score,
            }
        });
        Self(counts.into_iter().map(|count| objects.by_ref().take(count).collect()).collect())
    }

    /// Adds a frame from a label file's bytes.
    fn add_file(&mut self, name: &str, bytes: &[u8], has_scores: bool) -> PyResult<()> {
        let objects = kitti::parse_labels(bytes, if has_scores { Kind::Detections } else { Kind::Truth });
        self.0.push(objects.map_err(|(line, why)| PyValueError::new_err(format!("{name}:{line}: {why}")))?);
        Ok(())
    }

    /// Whether the first object gives an orientation.
    fn has_orientation(&self) -> bool {
        self.0.iter().flatten().next().is_some_and(|object| object.alpha != NO_ALPHA)
    }
}

/// For each class, difficulty and set of thresholds: the three precision curves, then the orientation's.
#[pyfunction]
fn kitti_curves(py: Python, truth: &KittiFrames, found: &KittiFrames, classes: Vec<usize>) -> PyResult<Vec<f64>> {
    let threads = thread_count(py)?;
    let all = py.detach(|| kitti::evaluate(&truth.0, &found.0, &classes, threads)).map_err(to_python)?;
    Ok(all.iter().flat_map(|curves| curves.precision.into_iter().chain([curves.orientation])).flatten().collect())
}

#[pyfunction]
fn kitti_classes() -> Vec<(&'static str, [[f64; 3]; 2])> {
    kitti::CLASSES.into_iter().enumerate().map(|(class, name)| (name, kitti::thresholds(class))).collect()
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<KittiFrames>()?;
    module.add_function(wrap_pyfunction!(kitti_curves, module)?)?;
    module.add_function(wrap_pyfunction!(kitti_classes, module)?)
}
