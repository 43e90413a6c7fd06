//! NumPy's `.npz`: a zip archive of `.npy` files.

use std::io::{self, Read, Write};
use std::mem::ManuallyDrop;

use zip::result::ZipError;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::npy;
use crate::read::Input;
use crate::write::Output;
use crate::writing::Writing;
use crate::{Class, Document, Error, ErrorKind, Field, Format, Result, Values, limits, text};

/// The members that are not arrays of numbers, by file name.
#[derive(Debug, Default)]
pub struct Remainder {
    others: Vec<(String, Vec<u8>)>,
    compressed: bool,
}

impl Remainder {
    pub fn contents(&self) -> Vec<String> {
        self.others
            .iter()
            .map(|(name, _)| text::quote(name.as_bytes()))
            .collect()
    }
}

pub fn read(input: &mut dyn Input) -> Result<Document> {
    let length = input.remaining()?;
    let mut archive = ZipArchive::new(input)?;
    limits::check_count(archive.len(), limits::FIELDS, "arrays")?;
    let mut unpacked = 0_usize;
    for index in 0..archive.len() {
        let size = archive.by_index_raw(index)?.size();
        unpacked = unpacked.saturating_add(size.try_into().unwrap_or(usize::MAX));
    }
    limits::Growth::DEFLATE.check(unpacked, length)?;

    let (mut document, mut remainder) = (Document::default(), Remainder::default());
    for index in 0..archive.len() {
        let mut member = archive.by_index(index)?;
        let (file_name, size) = (member.name()?.into_owned(), member.size());
        remainder.compressed |= member.compression() != CompressionMethod::Stored;
        let label = text::quote(file_name.as_bytes());
        match file_name
            .strip_suffix(".npy")
            .map(|name| npy::read_field(&mut member, size, name, Format::Npz))
        {
            Some(Ok(field)) => {
                // The checksum is compared only when the end is reached.
                io::copy(&mut member.take(size), &mut io::sink())?;
                document.fields.push(field);
                continue;
            }
            Some(Err(error)) if error.kind() != ErrorKind::Unsupported => {
                return Err(error.at(label));
            }
            Some(Err(error)) => document
                .warnings
                .push(format!("kernels cannot read {label}: {error}")),
            None => {}
        }
        drop(member);
        let mut bytes = Vec::new();
        archive
            .by_index(index)?
            .take(size)
            .read_to_end(&mut bytes)?;
        remainder.others.push((file_name, bytes));
    }
    document.remainder = super::Remainder::Npz(remainder).into();
    Ok(document)
}

pub fn write(output: &mut dyn Output, document: &Document, writing: &mut Writing) -> Result<()> {
    let remainder = match &*document.remainder {
        super::Remainder::Npz(remainder) => remainder,
        _ => &Remainder::default(),
    };
    let options = match remainder.compressed {
        true => SimpleFileOptions::default()
            .compression_method(CompressionMethod::Deflated)
            .compression_level(Some(1)),
        false => SimpleFileOptions::default().compression_method(CompressionMethod::Stored),
    };
    // Dropped after a failure, the writer would try again and print to standard error.
    let mut archive = ManuallyDrop::new(ZipWriter::new(output));
    let start = |archive: &mut ZipWriter<_>, name: &str| {
        // Unzipping the result must not write outside the folder.
        let name = name
            .trim_start_matches('/')
            .replace('\\', "_")
            .replace("../", "__/");
        archive.start_file(name, options.large_file(true))
    };
    for (name, field) in Writing::named_fields(document, "arr_0") {
        match &field.values {
            Values::Text { .. } => {
                writing.leave_out(field.label());
                continue;
            }
            Values::List { offsets, .. } => {
                start(&mut archive, &format!("{name}_offsets.npy"))?;
                npy::write_field(
                    &mut *archive,
                    &Field::new("", Class::Detail, offsets.clone()),
                    writing,
                )?;
            }
            Values::Array(_) | Values::Lazy(_) => {}
        }
        start(&mut archive, &format!("{name}.npy"))?;
        npy::write_field(&mut *archive, field, writing)?;
    }
    for (name, bytes) in &remainder.others {
        start(&mut archive, name)?;
        archive.write_all(bytes)?;
    }
    archive.flush()?;
    ManuallyDrop::into_inner(archive).finish()?;
    Ok(())
}

impl From<ZipError> for Error {
    fn from(error: ZipError) -> Self {
        match error {
            ZipError::Io(error) => error.into(),
            error => Self::damaged(format!("this is not a valid .npz archive: {error}")),
        }
    }
}
