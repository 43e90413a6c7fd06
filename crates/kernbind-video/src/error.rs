//! What can go wrong with a video.

use std::fmt::Display;

/// The result of reading or writing video.
pub type Result<T> = std::result::Result<T, Error>;

/// A failure, with a message that names its cause.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// The sorts of [`Error`] that a caller may want to tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The options asked for cannot be met, whatever the input.
    Usage,
    /// The input is cut off or damaged.
    Damaged,
    /// The cancel flag was raised.
    Cancelled,
    /// The reader of our standard output went away.
    Closed,
    /// FFmpeg could not get the memory that it needs.
    OutOfMemory,
    /// The system has no FFmpeg that can be used.
    NoLibrary,
    /// Anything else: a file, a codec or a device refused.
    Failed,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { kind, message }
    }

    pub(crate) fn failed(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Failed, message)
    }

    pub(crate) fn usage(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Usage, message)
    }

    pub(crate) fn damaged(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Damaged, message)
    }

    pub(crate) fn cancelled() -> Self {
        Self::new(ErrorKind::Cancelled, "interrupted")
    }

    /// Puts what was being done in front of the message.
    pub(crate) fn during(self, action: impl Display) -> Self {
        match self.kind {
            ErrorKind::Cancelled => self,
            kind => Self::new(kind, format!("{action}: {}", self.message)),
        }
    }

    /// Whether a demuxer's or decoder's failure says something of the input, and not of the host.
    pub(crate) fn blames_input(&self) -> bool {
        !matches!(
            self.kind,
            ErrorKind::Cancelled | ErrorKind::OutOfMemory | ErrorKind::NoLibrary
        )
    }

    /// What sort of failure this is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl From<kernbind_runtime::Error> for Error {
    fn from(error: kernbind_runtime::Error) -> Self {
        Self::failed(error.to_string())
    }
}

impl From<kernbind_data::Error> for Error {
    fn from(error: kernbind_data::Error) -> Self {
        Self::failed(error.to_string())
    }
}

impl From<kernbind_types::OutOfMemory> for Error {
    fn from(error: kernbind_types::OutOfMemory) -> Self {
        Self::failed(error.to_string())
    }
}

impl From<kernbind_types::Cancelled> for Error {
    fn from(_: kernbind_types::Cancelled) -> Self {
        Self::cancelled()
    }
}
