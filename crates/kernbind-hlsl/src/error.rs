//! Why there is no shader.

use std::fmt;
use std::ops::Range;

use kernbind_types::text::Diagnostic;

/// A failure, with a message that names its cause and its cure.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// Slang cannot be loaded.
    NoCompiler(String),
    /// It is not clear which function to run.
    Entry(String),
    /// The source is wrong, or uses what is not supported.
    Source(String),
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::NoCompiler(message) | Self::Entry(message) | Self::Source(message)) = self;
        formatter.write_str(message)
    }
}

impl std::error::Error for Error {}

/// Something to say about a stretch of the joined source, before it is rendered.
pub(crate) type Problem = Diagnostic<Range<usize>>;
