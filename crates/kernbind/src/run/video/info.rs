//! A video's facts, for programs.

use std::path::Path;

use super::describe::probe;
use crate::Result;

/// What a video's header and first frame say.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct VideoInfo {
    /// The width and height, upright.
    pub size: [usize; 2],
    /// The usual frames in a second.
    pub fps: f64,
    /// The number of frames, as far as the header tells.
    pub frames: Option<u64>,
    /// The length, as far as the header tells.
    pub seconds: Option<f64>,
    /// The compression format, such as `h264`.
    pub codec: String,
    /// FFmpeg's name for the pixel format, such as `yuv420p`.
    pub pixel_format: String,
}

impl VideoInfo {
    /// Looks at the video at `path`.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let info = probe(path.as_ref())?;
        Ok(Self {
            size: info.layout.format.upright_size(),
            fps: info.frame_rate.value(),
            frames: info.expected_frames,
            seconds: info.seconds,
            codec: info.codec,
            pixel_format: info.pixel_format,
        })
    }
}
