//! A frame on a device.

use std::sync::Arc;

use kernbind_runtime::{Buffer, Device, Queue};
use kernbind_types::FrameLayout;

use crate::{HostFrame, Result, Timing};

/// One picture of a video, with a buffer for each plane. Clones share the buffers.
///
/// Its memory is used for another frame only once every clone of its buffers is gone. Writing to
/// a plane that a decoder still predicts from is safe: the runtime copies it first.
#[derive(Clone, Debug)]
pub struct Frame {
    /// How the samples lie.
    pub layout: FrameLayout,
    /// The buffers of the layout's planes.
    pub planes: Vec<Buffer>,
    /// When it is shown.
    pub timing: Timing,
    /// Closed captions that travel inside the video stream.
    pub(crate) captions: Option<Arc<[u8]>>,
}

impl Frame {
    /// A frame of these planes.
    pub fn new(layout: FrameLayout, planes: Vec<Buffer>, timing: Timing) -> Self {
        Self {
            layout,
            planes,
            timing,
            captions: None,
        }
    }

    /// A frame with unspecified contents, in memory that the device keeps for reuse.
    pub fn allocate(device: &Device, layout: FrameLayout, timing: Timing) -> Result<Self> {
        let planes = layout
            .planes()
            .into_iter()
            .map(|plane| device.allocate(plane.bytes()));
        Ok(Self::new(
            layout,
            planes.collect::<std::result::Result<_, _>>()?,
            timing,
        ))
    }

    /// The frame that takes this one's place in the video, with other pixels.
    #[must_use]
    pub fn with_planes(&self, layout: FrameLayout, planes: Vec<Buffer>) -> Self {
        Self {
            captions: self.captions.clone(),
            ..Self::new(layout, planes, self.timing)
        }
    }

    /// Waits for the work that writes the frame, and brings it to the host.
    pub fn download(&self, queue: &Queue) -> Result<HostFrame> {
        let planes = self.planes.iter().map(|plane| queue.download(plane));
        Ok(HostFrame {
            layout: self.layout,
            planes: planes.collect::<std::result::Result<_, _>>()?,
        })
    }
}
