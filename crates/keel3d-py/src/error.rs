use keel3d::Error;
use pyo3::PyErr;
use pyo3::exceptions::{PyMemoryError, PyRuntimeError, PyTypeError, PyValueError};

pyo3::create_exception!(
    keel3d,
    GpuError,
    PyRuntimeError,
    "The GPU or its driver cannot be used. The message names the cause."
);

pub fn to_python(error: Error) -> PyErr {
    match error {
        Error::Value { .. } => PyValueError::new_err(error.to_string()),
        Error::DType { .. } => PyTypeError::new_err(error.to_string()),
        // The framework's own error goes back as it came, so that `except torch.cuda.OutOfMemoryError` works.
        Error::Allocation(cause) => match cause.downcast::<PyErr>() {
            Ok(original) => *original,
            Err(cause) => PyMemoryError::new_err(cause.to_string()),
        },
        _ => GpuError::new_err(error.to_string()),
    }
}
