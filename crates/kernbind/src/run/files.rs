//! Reading inputs and committing outputs, as `run` and `dispatch` both do.

use std::collections::HashSet;
use std::path::Path;

use kernbind_data::{Field, Prepared};
use kernbind_run::warn;
use kernbind_types::HostBytes;

use crate::Data;
use crate::error::{Error, Result};

/// Whether `path` stands for keeping nothing.
pub(crate) fn is_null(path: &Path) -> bool {
    path == Path::new("null")
}

/// Whether `path` holds bytes as they are.
pub(crate) fn is_bytes(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("bin"))
}

pub(crate) fn read_bytes(path: &Path) -> Result<HostBytes> {
    let bytes = std::fs::read(path).map_err(|error| Error::file(path, error))?;
    Ok(HostBytes::given(bytes))
}

/// The one array or picture in a file.
pub(crate) fn read_field(path: &Path) -> Result<Field> {
    let data = Data::read(path)?;
    let several = "it holds several arrays; save the one that is meant as .npy";
    data.download_field(data.sole().map_err(|_| Error::file(path, several))?)
}

/// The first of `outputs` that names the same file as an earlier one.
pub(crate) fn repeated<'a>(outputs: impl Iterator<Item = &'a Path>) -> Option<&'a Path> {
    let mut seen = HashSet::new();
    let mut files = outputs.filter(|path| !is_null(path));
    files.find(|path| std::path::absolute(path).is_ok_and(|whole| !seen.insert(whole)))
}

/// Writes all of `outputs`, and only then gives them their names, unless `confirm` fails.
pub(crate) fn commit(
    outputs: impl Iterator<Item = Result<Prepared>>,
    confirm: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let mut all = Prepared::default();
    for output in outputs {
        all.append(output?);
    }
    confirm()?;
    warn(all.commit()?);
    Ok(())
}
