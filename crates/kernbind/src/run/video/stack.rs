//! Files that collect something of every frame: an array with one more axis, a table, a contact sheet.

use std::io::{Seek, Write};
use std::path::Path;

use kernbind_data::{Array, Class, Document, Field, Format, PendingFile, WriteOptions};
use kernbind_types::Scalar;
use kernbind_video::Timing;

use crate::{Error, Result};

/// A `.npy` file that grows by a frame at a time, so that memory does not.
pub(super) struct ArrayStack {
    file: PendingFile,
    /// The header of one frame alone.
    header: String,
    count: u64,
}

/// The magic string, the version, and the header's length.
const PREAMBLE: usize = 10;

impl ArrayStack {
    pub fn create(path: &Path) -> Result<Self> {
        Ok(Self {
            file: PendingFile::create(path)?,
            header: String::new(),
            count: 0,
        })
    }

    /// Adds a frame, and returns the warnings.
    pub fn add(&mut self, document: &Document, options: &WriteOptions) -> Result<Vec<String>> {
        let (bytes, warnings) = kernbind_data::write_bytes(Format::Npy, document, options)?;
        let (header, numbers) =
            bytes[PREAMBLE..].split_at(u16::from_le_bytes([bytes[8], bytes[9]]).into());
        if self.count == 0 {
            self.header = String::from_utf8_lossy(header).into();
            self.write_header()
                .map_err(|error| Error::file(self.file.path(), error))?;
        }
        self.count += 1;
        self.file
            .write_all(numbers)
            .map_err(|error| Error::file(self.file.path(), error))?;
        Ok(warnings)
    }

    /// The header has 64 bytes more than a frame's, which holds any count and keeps the numbers aligned.
    fn write_header(&mut self) -> std::io::Result<()> {
        let width = self.header.len() + 63;
        let header = self
            .header
            .trim_end()
            .replace("'shape': (", &format!("'shape': ({}, ", self.count));
        self.file.write_all(b"\x93NUMPY\x01\x00")?;
        self.file.write_all(&(width as u16 + 1).to_le_bytes())?;
        writeln!(self.file, "{header:width$}")
    }

    pub fn finish(mut self) -> Result<PendingFile> {
        let written = self.file.rewind().and_then(|()| self.write_header());
        written.map_err(|error| Error::file(self.file.path(), error))?;
        Ok(self.file)
    }
}

/// A row for each frame, with its number and time.
#[derive(Default)]
pub(super) struct Table {
    timings: Vec<Timing>,
    columns: Vec<(String, Scalar, Vec<u8>)>,
}

impl Table {
    pub fn add(&mut self, timing: Timing, document: &Document) -> Result<()> {
        for (position, field) in document.fields.iter().enumerate() {
            let numbers = field.numbers()?;
            if self.timings.is_empty() {
                let name = if field.name.is_empty() {
                    "value"
                } else {
                    &field.name
                };
                self.columns
                    .push((name.to_owned(), numbers.scalar(), Vec::new()));
            }
            self.columns[position].2.extend_from_slice(numbers.bytes());
        }
        self.timings.push(timing);
        Ok(())
    }

    pub fn finish(self) -> Result<Document> {
        let rows = self.timings.len();
        let indices: Vec<_> = self
            .timings
            .iter()
            .map(|timing| timing.index as i64)
            .collect();
        let times: Vec<_> = self.timings.iter().map(Timing::seconds).collect();
        let mut document = Document::new([
            Field::new("frame", Class::Detail, Array::from_vec(&[rows], indices)?),
            Field::new("time", Class::Detail, Array::from_vec(&[rows], times)?),
        ]);
        for (name, scalar, bytes) in self.columns {
            let shape = [rows, bytes.len() / scalar.size() / rows];
            let bytes = kernbind_types::HostBytes::copy_of(&bytes)?;
            let numbers = Array::new(scalar, &shape[..if shape[1] == 1 { 1 } else { 2 }], bytes)?;
            document.set(Field::new(&name, Class::Detail, numbers));
        }
        Ok(document)
    }
}

/// Small pictures of evenly spaced frames, however many frames there turn out to be.
pub(super) struct ContactSheet {
    pictures: Vec<Field>,
    /// Every so many frames are drawn.
    stride: u64,
    seen: u64,
}

const PICTURES: u64 = 12;

impl ContactSheet {
    pub fn new(expected_frames: Option<u64>) -> Self {
        Self {
            pictures: Vec::new(),
            stride: expected_frames.unwrap_or(1).div_ceil(PICTURES).max(1),
            seen: 0,
        }
    }

    /// Counts a frame, and asks for it if it belongs on the sheet.
    pub fn add(&mut self, frame: impl FnOnce() -> Result<Document>) -> Result<()> {
        if self.seen.is_multiple_of(self.stride) {
            self.pictures
                .push(kernbind_data::preview_sized(&frame()?, 640)?);
        }
        if self.pictures.len() as u64 == 2 * PICTURES {
            self.pictures = self.pictures.drain(..).step_by(2).collect();
            self.stride *= 2;
        }
        self.seen += 1;
        Ok(())
    }

    pub fn finish(self) -> Result<Document> {
        Ok(Document::new([kernbind_data::contact_sheet(
            &self.pictures,
        )?]))
    }
}
