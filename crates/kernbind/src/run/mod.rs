//! The run loop.

#[cfg(feature = "video")]
pub(crate) mod video;
