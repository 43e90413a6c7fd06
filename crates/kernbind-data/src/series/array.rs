//! A `.npy` file that grows by a frame at a time, so that memory does not.

use std::io::{Seek, Write};
use std::path::Path;

use crate::{Document, Error, Format, PendingFile, Prepared, Result, WriteOptions, write_bytes};

pub(super) struct ArrayStack {
    file: PendingFile,
    /// The header of one frame alone.
    header: String,
    count: u64,
    /// Those of the first frame, which mostly hold for all.
    warnings: Vec<String>,
}

/// The magic string, the version, and the header's length.
const PREAMBLE: usize = 10;

impl ArrayStack {
    pub fn create(path: &Path) -> Result<Self> {
        Ok(Self {
            file: PendingFile::create(path)?,
            header: String::new(),
            count: 0,
            warnings: Vec::new(),
        })
    }

    pub fn add(&mut self, document: &Document, options: &WriteOptions) -> Result<()> {
        let (bytes, warnings) = write_bytes(Format::Npy, document, options)?;
        let (header, numbers) =
            bytes[PREAMBLE..].split_at(u16::from_le_bytes([bytes[8], bytes[9]]).into());
        if self.count == 0 {
            self.warnings = warnings;
            self.header = String::from_utf8_lossy(header).into();
            self.write_header()
                .map_err(|error| Error::from(error).in_file(self.file.path()))?;
        }
        self.count += 1;
        self.file
            .write_all(numbers)
            .map_err(|error| Error::from(error).in_file(self.file.path()))?;
        Ok(())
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

    pub fn finish(mut self) -> Result<Prepared> {
        let written = self.file.rewind().and_then(|()| self.write_header());
        written.map_err(|error| Error::from(error).in_file(self.file.path()))?;
        Ok(Prepared {
            files: vec![self.file],
            warnings: self.warnings,
            ..Prepared::default()
        })
    }
}
