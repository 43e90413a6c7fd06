//! What can go wrong: a kind for programs to act on, and a message for people.

use std::fmt;
use std::sync::Arc;

/// The result of a call to the runtime.
pub type Result<T> = std::result::Result<T, Error>;

/// A failure, with a message that names its cause.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    message: Arc<str>,
}

/// The kinds of failure that a caller may want to tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The device asked for does not exist.
    NoDevice,
    /// A board file or plug-in is wrong.
    Board,
    /// The compiler refused the source; see [`Error::build_log`].
    Build,
    /// The compiler refused the options.
    BuildOptions,
    /// The bytes are not a program for this device.
    Binary,
    /// The program has no such kernel, or the kernel no such compute unit.
    NoKernel,
    /// This driver cannot do it, though another may; see [`Device::opencl_twin`](crate::Device::opencl_twin).
    Unsupported,
    /// There are too many or too few arguments.
    ArgumentCount,
    /// An argument is of the wrong kind for its parameter.
    ArgumentKind,
    /// A scalar or local argument has the wrong size.
    ArgumentSize,
    /// A buffer does not start where a kernel needs it to.
    Misaligned,
    /// A range has no dimensions or more than three, or its ids overflow.
    Range,
    /// The work-group size does not suit the range, the kernel or the device.
    GroupSize,
    /// One side of the work-group is above the device's limit.
    GroupSide,
    /// The launch needs more local memory or registers than the device has.
    Resources,
    /// A region reaches outside its buffer, or a pitch or pattern does not fit it.
    OutOfBounds,
    /// The source and the destination of a copy overlap.
    Overlap,
    /// The object belongs to another device.
    WrongDevice,
    /// The host, the device or a bank has no room.
    OutOfMemory,
    /// No compute unit reaches a bank that the buffer may live in.
    Unreachable,
    /// The work did not run, because an event that it waited for failed.
    Cancelled,
    /// The device failed while running work, as after a kernel's stray access.
    Fault,
    /// The vendor's library failed in some other way.
    Driver,
}

impl Error {
    /// Makes an error, for layers above the runtime that fail a [`UserEvent`](crate::UserEvent).
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let message = message.into().into();
        Self { kind, message }
    }

    /// What kind of failure this is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The compiler's own words, if a build failed. Positions refer to the source as it was given.
    pub fn build_log(&self) -> Option<&str> {
        (self.kind == ErrorKind::Build).then_some(&self.message)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.kind == ErrorKind::Build {
            writeln!(formatter, "the program does not compile:")?;
        }
        formatter.write_str(self.message.trim_end())
    }
}

impl std::error::Error for Error {}

impl From<kernbind_types::OutOfMemory> for Error {
    fn from(error: kernbind_types::OutOfMemory) -> Self {
        Self::new(ErrorKind::OutOfMemory, error.to_string())
    }
}

/// Makes an [`Error`] of the named kind from a format string.
macro_rules! error {
    ($kind:ident, $($format:tt)+) => {
        $crate::Error::new($crate::ErrorKind::$kind, format!($($format)+))
    };
}

/// Returns an [`Error`] of the named kind.
macro_rules! fail {
    ($($arguments:tt)+) => {
        return Err($crate::error::error!($($arguments)+))
    };
}

pub(crate) use {error, fail};
