//! Host data and file formats. Nothing here knows about devices.
//!
//! A file is read into a [`Document`], which holds [`Field`]s of [`Array`]s and whatever else is
//! needed to write the file back whole. Replace or add fields, then [`write()`] it in any format.
//!
//! ```no_run
//! use kernbind_data::{ReadOptions, WriteOptions, read, write};
//! use kernbind_types::Scalar;
//!
//! let mut document = read("in.png".as_ref(), &ReadOptions::default())?;
//! let picture = &document.fields[0];
//! let mut pixels = picture.numbers_as(Scalar::F32)?;
//! for value in pixels.as_mut_slice::<f32>()? {
//!     *value = 1.0 - *value;
//! }
//! document.set(picture.with_values(pixels)?);
//! let warnings = write("out.png".as_ref(), &document, &WriteOptions::default())?;
//! # Ok::<(), kernbind_data::Error>(())
//! ```

#![forbid(unsafe_code)]

mod array;
mod depth;
mod describe;
mod directory;
mod document;
mod error;
mod exif;
mod field;
mod format;
mod formats;
mod grid;
mod limits;
mod mesh;
mod number;
mod parallel;
mod pending;
mod picture;
mod preview;
mod range;
mod read;
mod sequence;
mod strided;
mod text;
mod topology;
mod values;
mod write;
mod writing;

pub use array::Array;
pub use depth::Depth;
pub use describe::describe;
pub use document::Document;
pub use error::{Error, ErrorKind, Result};
pub use field::{Class, Field, Source};
pub use format::Format;
pub use grid::{Grid, Transform};
pub use number::Number;
pub use pending::PendingFile;
pub use preview::{contact_sheet, preview, preview_sized};
pub use range::Range;
pub use read::{ReadOptions, read, read_bytes};
pub use sequence::Sequence;
pub use topology::Topology;
pub use values::Values;
pub use write::{Prepared, WriteOptions, check_output, prepare, write, write_bytes};
