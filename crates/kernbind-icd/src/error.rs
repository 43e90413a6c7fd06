//! Errors: the specification's code, and the cause in words.

use std::fmt;

use kernbind_runtime::ErrorKind;
use opencl_sys::*;

pub(crate) type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug)]
pub(crate) struct Error {
    pub code: cl_int,
    /// The name of the code's constant.
    pub name: &'static str,
    pub message: String,
    /// Whether it goes to the log. The context's callback hears of every error.
    pub is_logged: bool,
}

/// Makes an [`Error`] from the name of a code and a format string.
macro_rules! error {
    ($code:ident, $($format:tt)+) => {
        $crate::error::Error {
            code: opencl_sys::$code,
            name: stringify!($code),
            message: format!($($format)+),
            is_logged: true,
        }
    };
}

/// Returns an [`Error`].
macro_rules! fail {
    ($($arguments:tt)+) => {
        return Err($crate::error::error!($($arguments)+))
    };
}

/// Returns an [`Error`] unless a condition holds.
macro_rules! ensure {
    ($condition:expr, $($arguments:tt)+) => {
        if !$condition {
            $crate::error::fail!($($arguments)+);
        }
    };
}

pub(crate) use {ensure, error, fail};

impl Error {
    /// Marks an error that correct programs provoke, to find out what the platform has.
    pub fn probing(self) -> Self {
        Self {
            is_logged: false,
            ..self
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", self.name, self.message)
    }
}

impl From<kernbind_runtime::Error> for Error {
    fn from(cause: kernbind_runtime::Error) -> Self {
        match cause.kind() {
            ErrorKind::NoDevice | ErrorKind::WrongDevice => error!(CL_INVALID_DEVICE, "{cause}"),
            ErrorKind::Board => error!(CL_INVALID_KERNEL_DEFINITION, "{cause}"),
            ErrorKind::Build => error!(CL_BUILD_PROGRAM_FAILURE, "{cause}"),
            ErrorKind::BuildOptions => error!(CL_INVALID_BUILD_OPTIONS, "{cause}"),
            ErrorKind::Binary => error!(CL_INVALID_BINARY, "{cause}"),
            ErrorKind::NoKernel => error!(CL_INVALID_KERNEL_NAME, "{cause}"),
            ErrorKind::Unsupported => error!(CL_INVALID_OPERATION, "{cause}"),
            ErrorKind::ArgumentCount => error!(CL_INVALID_ARG_INDEX, "{cause}"),
            ErrorKind::ArgumentKind => error!(CL_INVALID_ARG_VALUE, "{cause}"),
            ErrorKind::ArgumentSize => error!(CL_INVALID_ARG_SIZE, "{cause}"),
            ErrorKind::Misaligned => error!(CL_MISALIGNED_SUB_BUFFER_OFFSET, "{cause}"),
            ErrorKind::Range => error!(CL_INVALID_GLOBAL_OFFSET, "{cause}"),
            ErrorKind::GroupSize => error!(CL_INVALID_WORK_GROUP_SIZE, "{cause}"),
            ErrorKind::GroupSide => error!(CL_INVALID_WORK_ITEM_SIZE, "{cause}"),
            ErrorKind::OutOfBounds => error!(CL_INVALID_VALUE, "{cause}"),
            ErrorKind::Overlap => error!(CL_MEM_COPY_OVERLAP, "{cause}"),
            ErrorKind::OutOfMemory | ErrorKind::Unreachable => {
                error!(CL_MEM_OBJECT_ALLOCATION_FAILURE, "{cause}")
            }
            ErrorKind::Cancelled => error!(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, "{cause}"),
            _ => error!(CL_OUT_OF_RESOURCES, "{cause}"),
        }
    }
}

impl From<kernbind_types::OutOfMemory> for Error {
    fn from(cause: kernbind_types::OutOfMemory) -> Self {
        error!(CL_OUT_OF_HOST_MEMORY, "{cause}")
    }
}
