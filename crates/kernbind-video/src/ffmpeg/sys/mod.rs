//! FFmpeg's C interface, for whichever version the system has.
//!
//! Nothing is linked, and no headers are needed to build. A test holds every number here against the
//! headers of an FFmpeg. To take a new major version, add it to [`MAJORS`], and a column to `fields`.

#![allow(clippy::upper_case_acronyms, reason = "these are FFmpeg's own names")]

mod constants;
mod fields;
mod functions;
#[cfg(test)]
mod headers;
mod library;
mod structs;

pub use constants::*;
pub use fields::*;
pub use functions::*;
pub use library::*;
pub use structs::*;

const _: () = assert!(
    size_of::<usize>() == 8,
    "the offsets are those of 64-bit systems"
);
