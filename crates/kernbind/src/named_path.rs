//! `[NAME=]FILE`, as inputs and outputs are given.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

/// A file, and perhaps the name of the data in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NamedPath {
    /// The name that bindings know the data by.
    pub name: Option<String>,
    /// The file.
    pub path: PathBuf,
}

impl NamedPath {
    /// Reads `FILE` or `NAME=FILE`. A file that exists under the whole text is taken as it is.
    pub fn parse(text: impl AsRef<OsStr>) -> Self {
        let whole = Path::new(text.as_ref());
        let is_name = |name: &str| {
            !name.is_empty()
                && name
                    .chars()
                    .all(|c| c.is_alphanumeric() || "_:.".contains(c))
        };
        let split = whole.to_str().and_then(|text| text.split_once('='));
        match split.filter(|(name, _)| is_name(name) && !whole.exists()) {
            Some((name, path)) => Self {
                name: Some(name.to_owned()),
                path: path.into(),
            },
            None => Self {
                name: None,
                path: whole.to_owned(),
            },
        }
    }
}
