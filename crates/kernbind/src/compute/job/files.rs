//! Reading a job's inputs, and writing its outputs together.

use std::io::Write;
use std::path::Path;

use kernbind_data::{Document, Field, PendingFile, Prepared, WriteOptions};
use kernbind_types::HostBytes;

use crate::Data;
use crate::error::{Error, Result};

/// Outputs that are written, but do not have their names yet.
#[derive(Default)]
pub(super) struct Saving {
    pub prepared: Prepared,
    pub options: WriteOptions,
}

impl Saving {
    pub fn field(&mut self, path: &Path, field: Field) -> Result<()> {
        self.prepared.append(kernbind_data::prepare(
            path,
            &Document::new([field]),
            &self.options,
        )?);
        Ok(())
    }

    pub fn bytes(&mut self, path: &Path, bytes: &[u8]) -> Result<()> {
        let mut file = PendingFile::create(path)?;
        file.write_all(bytes)
            .map_err(|error| Error::file(path, error))?;
        self.prepared.files.push(file);
        Ok(())
    }
}

pub(super) fn is_null(path: &Path) -> bool {
    path == Path::new("null")
}

pub(super) fn is_bytes(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("bin"))
}

pub(super) fn read_bytes(path: &Path) -> Result<HostBytes> {
    Ok(HostBytes::lent(
        std::fs::read(path).map_err(|error| Error::file(path, error))?,
    ))
}

/// The one array or picture in a file.
pub(super) fn read_field(path: &Path) -> Result<Field> {
    let data = Data::read(path)?;
    data.download_field(data.sole().map_err(|_| {
        Error::file(
            path,
            "it holds several arrays; save the one that is meant as .npy",
        )
    })?)
}
