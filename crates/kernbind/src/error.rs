//! What can go wrong: a kind for programs to act on, and a message for people.

use std::fmt;
use std::path::Path;

/// The result of anything in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure, with a message that names the cause and the fix.
#[derive(Clone)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// The broad cause of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The call is wrong: an unknown step or parameter, or settings that do not go together.
    Usage,
    /// A kernel does not parse or compile.
    Kernel,
    /// The data does not fit the kernel's bindings.
    Binding,
    /// A file cannot be read or written.
    File,
    /// The device is missing, is full, or failed.
    Device,
    /// A checked run found a stray access, or a value that is not finite.
    Check,
    /// The run's [`Cancel`](crate::Cancel) flag was raised.
    Cancelled,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl ToString) -> Self {
        Self {
            kind,
            message: message.to_string(),
        }
    }

    pub(crate) fn usage(message: impl ToString) -> Self {
        Self::new(ErrorKind::Usage, message)
    }

    pub(crate) fn binding(message: impl ToString) -> Self {
        Self::new(ErrorKind::Binding, message)
    }

    pub(crate) fn file(path: &Path, message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::File, format!("{}: {message}", path.display()))
    }

    /// The broad cause.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

/// Shows the message as it is, since `main` and `unwrap` print errors this way.
impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:?}: {self}", self.kind)
    }
}

impl std::error::Error for Error {}

#[doc(hidden)]
impl From<kernbind_lang::Error> for Error {
    fn from(error: kernbind_lang::Error) -> Self {
        Self::new(ErrorKind::Kernel, error)
    }
}

#[doc(hidden)]
impl From<kernbind_data::Error> for Error {
    fn from(error: kernbind_data::Error) -> Self {
        let kind = match error.kind() {
            kernbind_data::ErrorKind::Usage => ErrorKind::Usage,
            _ if error.path().is_some() => ErrorKind::File,
            _ => ErrorKind::Binding,
        };
        Self::new(kind, error)
    }
}

#[doc(hidden)]
impl From<kernbind_plan::Error> for Error {
    fn from(error: kernbind_plan::Error) -> Self {
        match error {
            kernbind_plan::Error::Kernel(error) => error.into(),
            kernbind_plan::Error::Data(error) => error.into(),
            kernbind_plan::Error::Binding(message) => Self::binding(message),
            kernbind_plan::Error::NoRoom(message) => Self::new(ErrorKind::Device, message),
        }
    }
}

#[doc(hidden)]
impl From<kernbind_execute::Error> for Error {
    fn from(error: kernbind_execute::Error) -> Self {
        use kernbind_execute::Error::{Cancelled, Check, Device, Plan, Runtime};
        match error {
            Plan(error) => error.into(),
            Runtime(error) => error.into(),
            Device(_) => Self::new(ErrorKind::Device, error),
            Check(_) => Self::new(ErrorKind::Check, error),
            Cancelled => Self::new(ErrorKind::Cancelled, error),
        }
    }
}

#[doc(hidden)]
impl From<kernbind_run::Error> for Error {
    fn from(error: kernbind_run::Error) -> Self {
        use kernbind_run::Error::{Caller, Data, Execute, File, Runtime, Usage};
        match error {
            Execute(error) => error.into(),
            Runtime(error) => error.into(),
            Data(error) => error.into(),
            #[cfg(feature = "video")]
            kernbind_run::Error::Video(error) => error.into(),
            Usage(message) => Self::usage(message),
            File(message) => Self::new(ErrorKind::File, message),
            Caller(error) => error.downcast().map_or_else(Self::usage, |own| *own),
        }
    }
}

#[doc(hidden)]
impl From<Error> for kernbind_run::Error {
    fn from(error: Error) -> Self {
        Self::Caller(error.into())
    }
}

#[cfg(feature = "video")]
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

#[doc(hidden)]
impl From<kernbind_runtime::Error> for Error {
    fn from(error: kernbind_runtime::Error) -> Self {
        match error.kind() {
            kernbind_runtime::ErrorKind::Fault => Self::new(
                ErrorKind::Device,
                format!(
                    "a kernel crashed the device: {error}\nIt probably went past the end of its data. `kernbind dispatch` has no bounds guards; `kernbind show` names any that a run lacks."
                ),
            ),
            _ => Self::new(ErrorKind::Device, error),
        }
    }
}

#[doc(hidden)]
impl From<kernbind_types::OutOfMemory> for Error {
    fn from(error: kernbind_types::OutOfMemory) -> Self {
        Self::new(ErrorKind::Device, error)
    }
}

/// The end of a message about an unknown `word`: the nearest of `known`, or else all of them.
pub(crate) fn suggestion<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let mut known: Vec<&str> = known.into_iter().collect();
    known.sort_unstable();
    known.dedup();
    match kernbind_types::text::nearest(word, known.iter().copied()) {
        Some(nearest) => format!("did you mean {}?", kernbind_lang::listing([nearest])),
        None if known.is_empty() => "there are none".to_owned(),
        None => format!("choose from {}", kernbind_lang::listing(known)),
    }
}
