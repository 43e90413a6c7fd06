//! Frames as sources and sinks.

mod ahead;
mod batches;
mod describe;
mod files;
mod frame_loop;
mod info;
mod inputs;
mod numbered;
mod outputs;
mod stack;

use std::path::Path;

use kernbind_data::{Format, Sequence};

pub use self::batches::{Batch, BatchOptions, Batches};
pub(crate) use self::describe::describe;
pub use self::info::VideoInfo;
use crate::options::video::{Decoder, FrameRange, Progress};
use crate::{Error, ErrorKind, Job};

/// Whether `path` is read or written as a video: `-`, a pipe, or a name with a container's extension.
pub(crate) fn is_video(path: &Path) -> bool {
    let is_pipe = || {
        path.metadata()
            .is_ok_and(|found| !found.is_file() && !found.is_dir())
    };
    Format::from_path(path).is_err()
        && (path == Path::new("-") || kernbind_video::has_video_extension(path) || is_pipe())
}

/// The pattern in the name of an input that is numbered files.
fn numbered_input(path: &Path) -> Option<Sequence> {
    Sequence::parse(path).filter(|_| !path.exists())
}

impl Job {
    /// Whether the job runs once for each of some frames.
    pub(crate) fn has_frames(&self) -> bool {
        self.video.frames.is_some()
            || self
                .inputs
                .iter()
                .chain(&self.outputs)
                .any(|file| is_video(&file.path))
            || self
                .inputs
                .iter()
                .any(|input| numbered_input(&input.path).is_some())
    }
}

#[doc(hidden)]
impl From<kernbind_video::Error> for Error {
    fn from(error: kernbind_video::Error) -> Self {
        let kind = match error.kind() {
            kernbind_video::ErrorKind::Usage => ErrorKind::Usage,
            kernbind_video::ErrorKind::Cancelled => ErrorKind::Cancelled,
            _ => ErrorKind::File,
        };
        Self::new(kind, error)
    }
}
