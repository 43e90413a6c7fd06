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
mod channels;
mod densify;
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
mod integers;
mod lazy;
mod limits;
mod meaning;
mod medium;
mod mesh;
mod number;
mod outlet;
mod parallel;
mod pending;
mod picture;
mod range;
mod read;
mod removal;
pub mod resource;
mod sequence;
mod series;
mod sparse;
mod sparsify;
mod spool;
mod stack;
mod strided;
mod text;
mod topology;
mod triangles;
mod values;
mod window;
mod write;
mod writing;

pub use array::Array;
pub use channels::ChannelFit;
pub use depth::Depth;
pub use describe::describe;
pub use document::Document;
pub use error::{Error, ErrorKind, Result};
pub use field::{Class, Field, Source};
pub use format::Format;
pub use grid::{Grid, Transform};
pub use lazy::{ChunkCache, Lazy};
pub use meaning::Meaning;
pub use mesh::Mesh;
pub use number::{Number, full_scale};
pub use outlet::Outlet;
pub use pending::{NewFolders, PendingFile, folder_of, is_folder};
pub use picture::{grid_of, is_premultiplied};
pub use range::{Range, alpha_channel, automatic_range, source_mask};
pub use read::{ReadOptions, open, read, read_bytes};
pub use sequence::Sequence;
pub use series::{FramePosition, NumberedFrame, NumberedReader, Series};
pub use sparse::{Sparse, Tile};
pub use spool::Spool;
pub use stack::{Axis, Stack, Volumes};
pub use topology::Topology;
pub use values::Values;
pub use window::Window;
pub use write::{Prepared, WriteOptions, check_output, prepare, write, write_bytes};
