//! From a file to a [`Document`].

use std::fs::File;
use std::io::{BufRead, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;

use kernbind_types::{HostBytes, OutOfMemory};

use crate::medium::Medium;
use crate::{Document, Error, Field, Format, Result, Values, formats};

/// What a file cannot say about itself.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ReadOptions {
    /// The size of a raw `.r16`, `.r32` or `.raw` file, which is otherwise taken to be square.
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
    let mut document = open(path, options)?;
    document.load()?;
    Ok(document)
}

/// Like [`read`], but leaves the numbers in the file if its format can be read in windows.
pub fn open(path: &Path, options: &ReadOptions) -> Result<Document> {
    let open = || {
        if path.is_dir() {
            return formats::zarr::open(path);
        }
        let (mut file, format) = (File::open(path)?, Format::from_path(path)?);
        if file.metadata()?.is_file() {
            return decode(&Medium::File(Arc::new(file)), format, Some(path), options);
        }
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        decode(
            &Medium::Memory(HostBytes::given(bytes)),
            format,
            None,
            options,
        )
    };
    let mut document = open().map_err(|error| error.in_file(path))?;
    for warning in &mut document.warnings {
        *warning = format!("{}: {warning}", path.display());
    }
    for values in document.fields.iter_mut().flat_map(Field::all_values) {
        if let Values::Lazy(lazy) = values {
            lazy.in_file(path);
        }
    }
    Ok(document)
}

/// Reads a file that is already in memory.
pub fn read_bytes(bytes: &[u8], format: Format, options: &ReadOptions) -> Result<Document> {
    let mut document = decode(
        &Medium::Memory(HostBytes::copy_of(bytes)?),
        format,
        None,
        options,
    )?;
    document.load()?;
    Ok(document)
}

fn decode(
    medium: &Medium,
    named: Format,
    path: Option<&Path>,
    options: &ReadOptions,
) -> Result<Document> {
    let format = identify(medium.cursor().fill_buf()?, named)?;
    let mut document = formats::read(medium, format, path, options)?;
    document.format = Some(format);
    if document.is_animation {
        document
            .warnings
            .push("only the first frame of this animation is read".to_owned());
    }
    if format != named {
        document
            .warnings
            .push(format!("despite its name, this is a {format} file"));
    }
    Ok(document)
}

/// The format of a file that begins with `start`, unless that shows it to be something else.
fn identify(start: &[u8], named: Format) -> Result<Format> {
    let is_page = |opening: &[u8]| {
        start
            .trim_ascii_start()
            .get(..opening.len())
            .is_some_and(|text| text.eq_ignore_ascii_case(opening))
    };
    let found = match start {
        _ if start.starts_with(b"version https://git-lfs") => {
            "only a Git LFS pointer; fetch the file with `git lfs pull`"
        }
        // Any bytes at all may start a raw file.
        _ if named.is_raw() || named == Format::Hgt => return Ok(named),
        [] if !matches!(named, Format::Obj | Format::Csv) => "an empty file",
        _ if is_page(b"<!doctype html") || is_page(b"<html") => {
            "a web page; download the file itself"
        }
        [0x1f, 0x8b, ..] => "a gzipped file; unpack it first",
        [b'G', b'I', b'F', b'8', ..] if named.is_picture() => "a GIF; rename it to .gif",
        [b'B', b'M', ..] if named.is_picture() => "a BMP; convert it to PNG",
        _ if named.is_picture() && start.get(4..8) == Some(b"ftyp") => {
            "an AVIF or HEIC picture, or a video; convert it to PNG"
        }
        _ => return Ok(Format::from_signature(start).unwrap_or(named)),
    };
    Err(Error::damaged(format!("this is {found}")))
}
