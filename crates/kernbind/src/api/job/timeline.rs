//! What the leading input says of a job's frames.

use kernbind_runtime::{Counters, Device};

use super::Job;
use crate::device::counters;

pub(super) struct Timeline {
    /// What messages call the leading input.
    pub name: String,
    pub expected_frames: Option<u64>,
    /// The time of the first frame.
    pub first_seconds: f64,
    /// Whether nothing says when to stop.
    pub is_endless: bool,
    /// Whether the leading input is a pipe or device.
    pub is_live: bool,
    /// The depth that comes nearest to a leading video's.
    pub depth: Option<kernbind_data::Depth>,
    #[cfg(feature = "video")]
    pub rate: kernbind_video::Ratio,
    /// The sound and tags of a leading video, once for each video output.
    #[cfg(feature = "video")]
    pub origins: Vec<kernbind_video::Origin>,
    /// The device that was asked for, and what it had done before any input was opened.
    pub baseline: (Device, Counters),
}

impl Timeline {
    /// All that `device` has done for the job.
    pub fn counted_on(&self, device: &Device, shaders: bool) -> Counters {
        match &self.baseline {
            (asked, before) if asked == device => counters(device, shaders) - *before,
            _ => counters(device, shaders),
        }
    }
}

impl Job {
    /// Tells the progress handler how far a job with frames has come.
    #[cfg_attr(not(feature = "video"), expect(unused_variables))]
    pub(super) fn report(&self, timeline: Option<&Timeline>, frames: u64, ended: bool) {
        #[cfg(feature = "video")]
        if let Some((handler, timeline)) = self.video.progress.as_ref().zip(timeline) {
            handler.0(crate::video::Progress {
                name: &timeline.name,
                expected_frames: timeline.expected_frames,
                is_live: timeline.is_live,
                frames,
                ended,
            });
        }
    }
}
