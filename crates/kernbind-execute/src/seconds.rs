//! Where the time of a run goes.

use std::time::Instant;

use serde::Serialize;

/// The time that each part of a run took. Some parts overlap, so they need not add up to the total.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Seconds {
    /// Starting the device.
    pub start: f64,
    /// Reading or decoding the inputs.
    pub read: f64,
    /// Planning, and compiling or loading the programs.
    pub compile: f64,
    /// Making buffers, and copying inputs to the device.
    pub upload: f64,
    /// Running the kernels.
    pub compute: f64,
    /// Copying outputs to the host.
    pub download: f64,
    /// Encoding and writing the outputs.
    pub write: f64,
    /// The whole run.
    pub total: f64,
}

impl Seconds {
    /// Adds the times of the parts of `other`.
    #[doc(hidden)]
    pub fn add(&mut self, other: Self) {
        self.start += other.start;
        self.read += other.read;
        self.compile += other.compile;
        self.upload += other.upload;
        self.compute += other.compute;
        self.download += other.download;
        self.write += other.write;
    }
}

/// Runs `work`, and adds the time that it took to `seconds`.
pub fn timed<T>(seconds: &mut f64, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = work();
    *seconds += start.elapsed().as_secs_f64();
    result
}
