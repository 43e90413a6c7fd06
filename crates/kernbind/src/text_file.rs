//! Reads kernels, shaders and pipeline files.

use std::path::Path;

use crate::error::{Error, Result};

/// Reads a text file, however it was saved.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    kernbind_types::text::read(path).map_err(|error| Error::file(path, error))
}
