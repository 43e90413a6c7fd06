//! FFmpeg frames to and from device buffers.
//!
//! A [`Reader`] decodes a video ahead of its caller, in hardware where the device has some, and
//! gives [`Frame`]s that kernels read where they lie. A [`Writer`] encodes frames, and carries over
//! all else that the input had.
//!
//! ```no_run
//! use kernbind_runtime::Device;
//! use kernbind_video::{Destination, ReadOptions, Reader, Source, WriteOptions, Writer};
//!
//! let mut options = ReadOptions::default();
//! options.writers = 1;
//! let mut reader = Reader::open(&Source::File("in.mov".into()), &Device::select("auto")?, &options)?;
//! let (info, origin) = (reader.info().clone(), reader.take_origin());
//! let (output, encoding) = (Destination::File("out.mp4".into()), WriteOptions::default());
//! let mut writer = Writer::create(&output, reader.device(), info.layout, info.frame_rate, origin, &encoding)?;
//! while let Some(frame) = reader.read()? {
//!     writer.write(frame)?;
//! }
//! writer.finish()?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod describe;
mod display_matrix;
mod error;
mod ffmpeg;
mod frame;
mod hardware;
mod hdr;
mod host_frame;
mod logo;
mod origin;
mod pixel_format;
mod read;
mod source;
mod tags;
mod threads;
mod time;
mod write;

pub use describe::describe;
pub use error::{Error, ErrorKind, Result};
pub use frame::Frame;
pub use host_frame::HostFrame;
pub use logo::{Layer, Logo, Overlay, Patch, Placement, Position, Rectangle};
pub use origin::Origin;
pub use read::{Decoder, ReadOptions, Reader, VideoInfo, read_in_turn};
pub use source::{Source, is_video};
pub use time::{Ratio, Timing};
pub use write::{Destination, Ladder, Samples, WriteOptions, Writer, has_video_extension};
