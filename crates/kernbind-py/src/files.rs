//! Work that reads its own files: whole jobs, and videos in batches.

use std::fmt::Display;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};

use kernbind::video::{self, BatchOptions, VideoInfo};
use kernbind::{Job, NamedPath, StepSource, internal};
use pyo3::prelude::*;

use crate::call::{SIGNAL_PERIOD, exception, is_interrupted, on_device};
use crate::data::Data;
use crate::steps::Steps;

/// A value that is spelled as on the command line.
pub fn parse<T: FromStr<Err: Display>>(py: Python<'_>, text: Option<&str>) -> PyResult<Option<T>> {
    text.map(str::parse)
        .transpose()
        .map_err(|error| exception(py, "UsageError", error))
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Reading {
    device: Option<String>,
    frames: Option<String>,
    decoder: Option<String>,
    ignore_damage: bool,
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Writing {
    each: bool,
    preview: Option<PathBuf>,
    depth: Option<String>,
    range: Option<String>,
    codec: Option<String>,
    crf: Option<f32>,
    encoder_options: Vec<(String, String)>,
}

type Files = Vec<(Option<String>, PathBuf)>;

/// Runs a job, and returns its statistics as JSON.
#[pyfunction]
pub fn run_files(
    py: Python<'_>,
    steps: &Steps,
    inputs: Files,
    outputs: Files,
    reading: Reading,
    writing: Writing,
) -> PyResult<String> {
    let named = |files: Files| {
        files
            .into_iter()
            .map(|(name, path)| NamedPath { name, path })
            .collect()
    };
    let mut job = Job::new();
    job.steps
        .push(StepSource::Pipeline(Box::new(steps.pipeline.clone())));
    job.settings = steps.pipeline.settings.clone();
    (job.inputs, job.outputs, job.device) = (named(inputs), named(outputs), reading.device);
    (job.each, job.preview) = (writing.each, writing.preview);
    (job.depth, job.range) = (
        parse(py, writing.depth.as_deref())?,
        parse(py, writing.range.as_deref())?,
    );
    job.video.frames = parse(py, reading.frames.as_deref())?;
    job.video.decoder = parse(py, reading.decoder.as_deref())?;
    job.video.ignore_damage = reading.ignore_damage;
    (job.video.codec, job.video.crf, job.video.encoder_options) =
        (writing.codec, writing.crf, writing.encoder_options);
    // A job may wait on a pipe or on other threads, so this thread does nothing but look for signals.
    let stats = on_device(py, |_| {
        std::thread::scope(|scope| {
            let (alive, ended) = mpsc::channel::<()>();
            let worker = scope.spawn(|| (job.run(), drop(alive)).0);
            while ended.recv_timeout(SIGNAL_PERIOD) == Err(RecvTimeoutError::Timeout) {
                if is_interrupted() {
                    job.cancel.raise();
                }
            }
            worker
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    })?;
    Ok(serde_json::json!(stats).to_string())
}

/// A video's upright size, frame rate, frames, seconds, codec and pixel format.
type Facts = ([usize; 2], f64, Option<u64>, Option<f64>, String, String);

#[pyfunction]
pub fn probe(py: Python<'_>, path: PathBuf) -> PyResult<Facts> {
    let info = on_device(py, |_| VideoInfo::read(&path))?;
    Ok((
        info.size,
        info.fps,
        info.frames,
        info.seconds,
        info.codec,
        info.pixel_format,
    ))
}

/// A batch, and each frame's time, number and video.
type Batch = (Data, Vec<f64>, Vec<u64>, Vec<usize>);

#[pyclass(frozen, module = "kernbind._native")]
pub struct Batches(Mutex<Option<video::Batches>>);

#[pymethods]
impl Batches {
    #[new]
    fn new(
        py: Python<'_>,
        steps: &Steps,
        paths: Vec<PathBuf>,
        size: usize,
        every: u64,
        reading: Reading,
    ) -> PyResult<Self> {
        let mut options = BatchOptions::default();
        (options.batch, options.every, options.ignore_damage) =
            (size, every, reading.ignore_damage);
        options.frames = parse(py, reading.frames.as_deref())?.unwrap_or_default();
        options.decoder = parse(py, reading.decoder.as_deref())?.unwrap_or_default();
        let batches = on_device(py, |_| {
            let device = internal::device_for(reading.device.as_deref(), &[])?;
            video::Batches::open(paths, &steps.pipeline, &device, &options)
        })?;
        Ok(Self(Mutex::new(Some(batches))))
    }

    fn next(&self, py: Python<'_>) -> PyResult<Option<Batch>> {
        let batch = on_device(py, |cancel| {
            let mut batches = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            batches
                .as_mut()
                .map_or(Ok(None), |batches| internal::next_batch(batches, cancel))
        })?;
        Ok(batch.map(|batch| (batch.data.into(), batch.times, batch.frames, batch.videos)))
    }

    /// Stops the decoders, and waits for that.
    fn close(&self, py: Python<'_>) -> PyResult<()> {
        on_device(py, |_| {
            drop(self.0.lock().unwrap_or_else(PoisonError::into_inner).take());
            Ok(())
        })
    }
}
