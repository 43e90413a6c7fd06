//! From a file to a [`Document`].

use std::fs::File;
use std::io::{BufRead, BufReader, Cursor, Read, Seek, SeekFrom};
use std::path::Path;

use kernbind_types::OutOfMemory;

use crate::{Document, Error, ErrorKind, Format, Result, formats};

/// What a file cannot say about itself.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ReadOptions {
    /// The size of a raw `.r16` or `.r32` file, which is otherwise taken to be square.
    pub size: Option<[usize; 3]>,
}

/// A file being read.
pub(crate) trait Input: BufRead + Seek {
    /// How many bytes lie ahead.
    fn remaining(&mut self) -> Result<u64> {
        let here = self.stream_position()?;
        let end = self.seek(SeekFrom::End(0))?;
        self.seek(SeekFrom::Start(here))?;
        Ok(end.saturating_sub(here))
    }

    /// Reads all that lies ahead.
    fn rest(&mut self) -> Result<Vec<u8>> {
        let length = usize::try_from(self.remaining()?).unwrap_or(usize::MAX);
        let mut bytes = Vec::new();
        bytes
            .try_reserve_exact(length)
            .map_err(|_| OutOfMemory { bytes: length })?;
        self.read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

impl<T: BufRead + Seek> Input for T {}

/// Reads the file at `path`, in the format that its extension names.
pub fn read(path: &Path, options: &ReadOptions) -> Result<Document> {
    let open = || {
        let mut file = File::open(path)?;
        let metadata = file.metadata()?;
        if metadata.is_dir() {
            return Err(Error::new(
                ErrorKind::Io,
                "this is a folder; give a file's name",
            ));
        }
        let format = Format::from_path(path)?;
        if metadata.is_file() {
            return decode(
                &mut BufReader::with_capacity(1 << 16, file),
                format,
                options,
            );
        }
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        read_bytes(&bytes, format, options)
    };
    let mut document = open().map_err(|error| error.in_file(path))?;
    for warning in &mut document.warnings {
        *warning = format!("{}: {warning}", path.display());
    }
    Ok(document)
}

/// Reads a file that is already in memory.
pub fn read_bytes(bytes: &[u8], format: Format, options: &ReadOptions) -> Result<Document> {
    decode(&mut Cursor::new(bytes), format, options)
}

fn decode(input: &mut dyn Input, named: Format, options: &ReadOptions) -> Result<Document> {
    let format = match named {
        // Any bytes at all may start a raw file.
        Format::R16 | Format::R32 => named,
        _ => Format::from_signature(input.fill_buf()?).unwrap_or(named),
    };
    if input.fill_buf()?.starts_with(b"version https://git-lfs") {
        return Err(Error::damaged(
            "this is only a Git LFS pointer; fetch the file with `git lfs pull`",
        ));
    }
    let mut document = formats::read(input, format, options)?;
    document.format = Some(format);
    if format != named {
        document
            .warnings
            .push(format!("despite its name, this is a {format} file"));
    }
    Ok(document)
}
