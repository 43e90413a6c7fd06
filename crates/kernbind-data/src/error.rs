//! What can go wrong with data and files.

use std::io;
use std::path::{Path, PathBuf};

use kernbind_types::OutOfMemory;

/// The result of anything in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure, with a message for the user that names the file, the cause and the fix.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}{message}", path.as_ref().map(|path| format!("{}: ", path.display())).unwrap_or_default())]
pub struct Error {
    kind: ErrorKind,
    path: Option<PathBuf>,
    message: String,
}

/// The broad cause of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The system refused to read or write.
    Io,
    /// The file breaks its format's rules, or is cut short.
    Damaged,
    /// The format, or the part of it that the file uses, is not supported.
    Unsupported,
    /// The data does not fit what was asked of it.
    Mismatch,
    /// The data exceeds a limit on sizes or counts, or the host's memory.
    TooLarge,
    /// The call is wrong, whatever the data.
    Usage,
}

impl Error {
    /// The broad cause.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The file concerned, if any.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    pub(crate) fn new(kind: ErrorKind, message: impl ToString) -> Self {
        Self {
            kind,
            path: None,
            message: message.to_string(),
        }
    }

    pub(crate) fn damaged(message: impl ToString) -> Self {
        Self::new(ErrorKind::Damaged, message)
    }

    pub(crate) fn unsupported(message: impl ToString) -> Self {
        Self::new(ErrorKind::Unsupported, message)
    }

    /// Data that does not fit what was asked of it.
    pub fn mismatch(message: impl ToString) -> Self {
        Self::new(ErrorKind::Mismatch, message)
    }

    pub(crate) fn too_large(message: impl ToString) -> Self {
        Self::new(ErrorKind::TooLarge, message)
    }

    pub(crate) fn usage(message: impl ToString) -> Self {
        Self::new(ErrorKind::Usage, message)
    }

    /// Names the file, unless one is named already.
    pub(crate) fn in_file(mut self, path: &Path) -> Self {
        self.path.get_or_insert_with(|| path.to_owned());
        self
    }

    /// Says where in the file the fault lies.
    pub(crate) fn at(mut self, place: impl std::fmt::Display) -> Self {
        self.message = format!("{place}: {}", self.message);
        self
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::UnexpectedEof => {
                Self::damaged("the file ends too early; it may have been cut short while copying")
            }
            io::ErrorKind::InvalidData => Self::damaged(format!("the file is damaged: {error}")),
            _ => Self::new(ErrorKind::Io, error),
        }
    }
}

impl From<OutOfMemory> for Error {
    fn from(error: OutOfMemory) -> Self {
        Self::too_large(error)
    }
}
