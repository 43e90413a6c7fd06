//! From a [`Document`] to a file.

use std::collections::HashSet;
use std::io::{Cursor, Seek, Write};
use std::path::Path;

use crate::picture::slices;
use crate::{
    Class, Depth, Document, Error, Field, Format, PendingFile, Range, Result, Sequence, formats,
};

/// Slices beyond this many are closed while they wait, to stay within the limit on open files.
const MOST_OPEN_FILES: usize = 128;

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
    /// What was clipped or left out.
    pub warnings: Vec<String>,
}

impl Prepared {
    /// Adds more output, to be committed together with this.
    pub fn append(&mut self, mut other: Self) {
        self.files.append(&mut other.files);
        self.warnings.append(&mut other.warnings);
    }

    /// Gives the files their names, and returns the warnings.
    pub fn commit(self) -> Result<Vec<String>> {
        PendingFile::commit_all(self.files)?;
        Ok(self.warnings)
    }
}

/// Checks, before any work is done, that `path` names a known format and can be written.
pub fn check_output(path: &Path) -> Result<Format> {
    let format = Format::from_path(path)?;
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
    let files = match Sequence::parse(path) {
        Some(names) => writing.slice_files(&names, document),
        None => writing.file(path, document).map(|file| vec![file]),
    };
    let files = files.map_err(|error| error.in_file(path))?;
    let warnings = writing
        .finish()
        .into_iter()
        .map(|warning| format!("{}: {warning}", path.display()))
        .collect();
    Ok(Prepared { files, warnings })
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

/// One output's settings, and what the user must be told about it.
pub(crate) struct Writing {
    pub format: Format,
    pub options: WriteOptions,
    /// Values that lay outside the range of their integer type.
    pub clipped: usize,
    /// NaNs that became integers.
    pub not_numbers: usize,
    /// Cells with data that came out as the no-data value.
    pub hidden: usize,
    left_out: Vec<String>,
    warnings: Vec<String>,
}

impl Writing {
    fn new(format: Format, options: &WriteOptions) -> Self {
        Self {
            format,
            options: options.clone(),
            clipped: 0,
            not_numbers: 0,
            hidden: 0,
            left_out: Vec::new(),
            warnings: Vec::new(),
        }
    }

    pub fn warn(&mut self, warning: String) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// Notes something that the format cannot hold.
    pub fn leave_out(&mut self, what: impl Into<String>) {
        self.left_out.push(what.into());
    }

    /// The field that goes into a format that holds only one: the unnamed one, or else the first.
    pub fn only_field<'a>(&mut self, document: &'a Document) -> Result<&'a Field> {
        let first = |class| document.fields.iter().find(|field| field.class == class);
        let chosen = (document
            .unnamed()
            .or_else(|| first(Class::Grid))
            .or(document.fields.first()))
        .ok_or_else(|| Error::mismatch("there is no data to write"))?;
        let has_mask = chosen
            .source
            .as_ref()
            .is_some_and(|source| source.no_data.is_some());
        for field in &document.fields {
            if !(std::ptr::eq(field, chosen) || has_mask && field.name == "valid") {
                self.leave_out(field.label());
            }
        }
        Ok(chosen)
    }

    /// The fields that go into a format that holds several, each with a name of its own.
    pub fn named_fields<'a>(document: &'a Document, unnamed: &str) -> Vec<(String, &'a Field)> {
        let mut taken = HashSet::new();
        let name = |field: &'a Field| {
            let mut name = if field.name.is_empty() {
                unnamed.to_owned()
            } else {
                field.name.clone()
            };
            while !taken.insert(name.clone()) {
                name = format!("{}_{name}", field.class);
            }
            (name, field)
        };
        document.fields.iter().map(name).collect()
    }

    fn file(&mut self, path: &Path, document: &Document) -> Result<PendingFile> {
        let mut file = PendingFile::create(path)?;
        formats::write(&mut file, document, self)?;
        file.flush()?;
        Ok(file)
    }

    fn slice_files(&mut self, names: &Sequence, document: &Document) -> Result<Vec<PendingFile>> {
        let volume = self.only_field(document)?;
        // Every slice gets the same scale.
        if self.options.range == Some(Range::Auto) {
            let [low, high] = crate::depth::automatic_range(volume, None)?;
            self.options.range = Some(Range::Between(low, high));
        }
        let mut files = Vec::new();
        for (number, slice) in slices(volume)?.enumerate() {
            let mut file = self.file(&names.path(number), &Document::new([slice?]))?;
            if number >= MOST_OPEN_FILES {
                file.close()?;
            }
            files.push(file);
        }
        Ok(files)
    }

    fn finish(mut self) -> Vec<String> {
        let were = |count| {
            if count == 1 {
                "value was"
            } else {
                "values were"
            }
        };
        if self.clipped > 0 {
            let hint = match self.options.range {
                None if self.format.is_picture() => {
                    "; `--range auto` fits them all in, and .exr or .npy keeps them as they are"
                }
                _ => "",
            };
            self.warnings.push(format!(
                "{} {} clipped{hint}",
                self.clipped,
                were(self.clipped)
            ));
        }
        if self.not_numbers > 0 {
            self.warnings.push(format!(
                "{} {} NaN, which is written as 0",
                self.not_numbers,
                were(self.not_numbers)
            ));
        }
        if self.hidden > 0 {
            self.warnings.push(format!(
                "{} {} rounded to the no-data value, and will read as missing; `--depth float` avoids that",
                self.hidden,
                were(self.hidden)
            ));
        }
        let mut seen = HashSet::new();
        self.left_out.retain(|what| seen.insert(what.clone()));
        if self.left_out.len() > 12 {
            let more = self.left_out.split_off(10).len();
            self.left_out.push(format!("and {more} more"));
        }
        if !self.left_out.is_empty() {
            self.warnings.push(format!(
                "left out, because {} cannot hold it: {}",
                self.format,
                self.left_out.join(", ")
            ));
        }
        self.warnings
    }
}
