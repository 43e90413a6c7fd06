//! From a [`Document`] to a file.

use std::io::{Cursor, Seek, Write};
use std::path::Path;

use kernbind_types::Scalar;

use crate::depth::Conversion;
use crate::pending::PendingFolder;
use crate::picture::slices;
use crate::range::Spread;
use crate::writing::Writing;
use crate::{
    Depth, Document, Error, Field, Format, Grid, PendingFile, Range, Result, Sequence, Values,
    Window, densify, formats,
};

/// How to store numbers. By default they go back to the type that their source had.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct WriteOptions {
    /// The type of a picture's or volume's samples.
    pub depth: Option<Depth>,
    /// The values that become 0 and full scale.
    pub range: Option<Range>,
}

/// Output that is written in full, but has no name until it is committed.
#[derive(Debug, Default)]
#[must_use = "nothing appears until it is committed"]
#[non_exhaustive]
pub struct Prepared {
    /// The files.
    pub files: Vec<PendingFile>,
    pub(crate) folders: Vec<PendingFolder>,
    /// What was clipped or left out.
    pub warnings: Vec<String>,
}

impl Prepared {
    /// Adds more output, to be committed together with this.
    pub fn append(&mut self, mut other: Self) {
        self.files.append(&mut other.files);
        self.folders.append(&mut other.folders);
        self.warnings.append(&mut other.warnings);
    }

    /// Adds a file of `field` alone, in the format that its extension names.
    pub fn add_field(&mut self, path: &Path, field: Field, options: &WriteOptions) -> Result<()> {
        self.append(prepare(path, &Document::new([field]), options)?);
        Ok(())
    }

    /// Adds a file of `bytes` as they are.
    pub fn add_bytes(&mut self, path: &Path, bytes: &[u8]) -> Result<()> {
        let mut file = PendingFile::create(path)?;
        file.write_all(bytes)
            .map_err(|error| Error::from(error).in_file(path))?;
        self.files.push(file);
        Ok(())
    }

    /// Gives the files their names, and returns the warnings.
    pub fn commit(self) -> Result<Vec<String>> {
        PendingFile::commit_all(self.files)?;
        self.folders
            .into_iter()
            .try_for_each(PendingFolder::commit)?;
        Ok(self.warnings)
    }
}

/// Checks, before any work is done, that `path` names a known format and can be written.
pub fn check_output(path: &Path) -> Result<Format> {
    let format = Format::from_path(path)?;
    if format == Format::Zarr {
        return formats::zarr::folder(path).map(|_| format);
    }
    PendingFile::check(&Sequence::parse(path).map_or(path.to_owned(), |names| names.path(0)))?;
    Ok(format)
}

/// Writes `document` in the format that `path`'s extension names, and returns the warnings.
///
/// If the name has a `%04d`, each slice of the document's volume gets a file, numbered from 0.
pub fn write(path: &Path, document: &Document, options: &WriteOptions) -> Result<Vec<String>> {
    prepare(path, document, options)?.commit()
}

/// Does all of [`write()`] but for naming the files.
pub fn prepare(path: &Path, document: &Document, options: &WriteOptions) -> Result<Prepared> {
    let mut writing = Writing::new(Format::from_path(path)?, options);
    if writing.format == Format::Zarr {
        return prepare_zarr(path, document, writing).map_err(|error| error.in_file(path));
    }
    let files = match Sequence::parse(path) {
        Some(names) => write_slices(&names, document, &mut writing),
        None => write_file(path, document, &mut writing).map(|file| vec![file]),
    };
    let files = files.map_err(|error| error.in_file(path))?;
    Ok(Prepared {
        files,
        folders: Vec::new(),
        warnings: writing.finish_as(path),
    })
}

/// A Zarr is a folder, and is written as one window.
fn prepare_zarr(path: &Path, document: &Document, mut writing: Writing) -> Result<Prepared> {
    let document = formats::fit(document, &mut writing)?;
    let field = writing.only_field(&document)?;
    let Values::Array(cells) = &field.values else {
        return Err(Error::mismatch(format!(
            "{} holds lists or strings, which Zarr cannot; save it as .json",
            field.label()
        )));
    };
    let grid = field.grid.unwrap_or(Grid::of_any(cells.shape()));
    let conversion = Conversion::new(
        field,
        &|| Spread::of(field, None),
        &Scalar::ALL,
        &mut writing,
    )?;
    let layout = formats::Layout {
        field,
        grid,
        block: grid.size,
        conversion,
    };
    writing.file_name = path.file_name().unwrap_or_default().display().to_string();
    let writer = formats::zarr::Writer::create(path, layout, &mut writing)?;
    writer.put(
        Window::whole(grid.size),
        &conversion.apply(field, None, &mut writing)?,
    )?;
    Ok(Prepared {
        files: Vec::new(),
        folders: vec![writer.finish()],
        warnings: writing.finish_as(path),
    })
}

/// Writes `document` to memory, and returns the bytes and the warnings.
pub fn write_bytes(
    format: Format,
    document: &Document,
    options: &WriteOptions,
) -> Result<(Vec<u8>, Vec<String>)> {
    let mut writing = Writing::new(format, options);
    let mut output = Cursor::new(Vec::new());
    formats::write(&mut output, document, &mut writing)?;
    Ok((output.into_inner(), writing.finish()))
}

/// A file being written.
pub(crate) trait Output: Write + Seek {}

impl<T: Write + Seek> Output for T {}

fn write_file(path: &Path, document: &Document, writing: &mut Writing) -> Result<PendingFile> {
    let mut file = PendingFile::create(path)?;
    writing.file_name = path.file_name().unwrap_or_default().display().to_string();
    formats::write(&mut file, document, writing)?;
    file.complete()?;
    Ok(file)
}

fn write_slices(
    names: &Sequence,
    document: &Document,
    writing: &mut Writing,
) -> Result<Vec<PendingFile>> {
    let document = densify::for_writing(document, writing)?;
    let volume = &writing.only_field(&document)?.densified()?;
    // Every slice gets the same scale.
    if writing.options.range == Some(Range::Auto) {
        let [low, high] = writing.automatic_range(volume, Spread::of(volume, None)?)?;
        writing.options.range = Some(Range::Between(low, high));
    }
    let mut files = Vec::new();
    for (number, slice) in slices(volume)?.enumerate() {
        files.push(write_file(
            &names.path(number),
            &Document::new([slice?]),
            writing,
        )?);
    }
    Ok(files)
}
