//! Files that hold a series of frames: numbered files, an array with one more axis, or a table.

mod ahead;
mod array;
mod numbered_reader;
mod numbered_writer;
mod table;

use std::path::{Path, PathBuf};

use self::array::ArrayStack;
pub use self::numbered_reader::{NumberedFrame, NumberedReader};
use self::numbered_writer::NumberedWriter;
use self::table::Table;
use crate::{Document, Format, Prepared, Result, Sequence, WriteOptions, prepare};

/// Where a frame stands in its series.
#[derive(Clone, Copy, Debug, Default)]
pub struct FramePosition {
    /// Its position from 0.
    pub index: u64,
    /// The number in the name of its file.
    pub number: usize,
    /// When it is shown.
    pub seconds: f64,
}

/// An output that keeps every frame.
pub struct Series {
    path: PathBuf,
    options: WriteOptions,
    kind: Kind,
}

enum Kind {
    Numbered(NumberedWriter),
    Array(ArrayStack),
    Table(Table),
}

impl Series {
    /// Starts the series that `path` names, unless such a file has room for only one frame.
    pub fn create(path: &Path, options: &WriteOptions) -> Result<Option<Self>> {
        let kind = match (Sequence::parse(path), Format::from_path(path)?) {
            (Some(names), _) => Kind::Numbered(NumberedWriter::new(names)),
            (None, Format::Npy) => Kind::Array(ArrayStack::create(path)?),
            (None, Format::Csv | Format::Json) => Kind::Table(Table::default()),
            (None, _) => return Ok(None),
        };
        Ok(Some(Self {
            path: path.to_owned(),
            options: options.clone(),
            kind,
        }))
    }

    /// Adds the next frame.
    pub fn add(&mut self, position: FramePosition, frame: Document) -> Result<()> {
        match &mut self.kind {
            Kind::Numbered(files) => files.add(position.number, frame, self.options.clone()),
            Kind::Array(stack) => stack.add(&frame, &self.options),
            Kind::Table(table) => table.add(position, &frame),
        }
    }

    /// Completes the files, under no name yet.
    pub fn finish(self) -> Result<Prepared> {
        match self.kind {
            Kind::Numbered(files) => files.finish(),
            Kind::Array(stack) => stack.finish(),
            Kind::Table(table) => prepare(&self.path, &table.finish()?, &self.options),
        }
    }
}
