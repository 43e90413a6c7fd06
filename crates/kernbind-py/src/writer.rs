//! A video that is written from tensors.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use kernbind::internal::{self, Timing};
use pyo3::prelude::*;

use crate::call::{exception, on_device, on_host};
use crate::dlpack::with_inputs;
use crate::options::Words;

/// It holds nothing once it is closed, or has failed.
#[pyclass(frozen, module = "kernbind._native")]
pub struct VideoWriter(Mutex<Option<internal::VideoWriter>>);

impl VideoWriter {
    fn take(&self) -> Option<internal::VideoWriter> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take()
    }
}

#[pymethods]
impl VideoWriter {
    #[new]
    fn new(
        py: Python<'_>,
        path: PathBuf,
        like: Option<PathBuf>,
        fps: f64,
        options: Words,
    ) -> PyResult<Self> {
        let (timing, options) = (
            like.map_or(Timing::Rate(fps), Timing::Like),
            options.parse(py)?,
        );
        let writer = on_host(py, |_| internal::VideoWriter::new(path, timing, options))?;
        Ok(Self(Mutex::new(Some(writer))))
    }

    fn write(&self, py: Python<'_>, batch: Bound<'_, PyAny>, device: Option<&str>) -> PyResult<()> {
        let closed = || {
            exception(
                py,
                "UsageError",
                "this video is closed, has failed, or is being written by another thread",
            )
        };
        let mut writer = self.take().ok_or_else(closed)?;
        let writer = with_inputs(py, &[batch], true, move |batches, cancel| {
            writer.write(
                &batches[0],
                &internal::device_for(device, &batches)?,
                cancel,
            )?;
            Ok(writer)
        })?;
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(writer);
        Ok(())
    }

    /// Says whether it was still open.
    fn close(&self, py: Python<'_>, keep: bool) -> PyResult<bool> {
        let Some(writer) = self.take() else {
            return Ok(false);
        };
        on_device(py, move |_| if keep { writer.finish() } else { Ok(()) }).map(|()| true)
    }
}
