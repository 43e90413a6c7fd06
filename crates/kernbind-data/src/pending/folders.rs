//! Folders that outputs go into.

use std::path::{Path, PathBuf};

use crate::{Error, Result};

/// Whether `path` names a folder for outputs to go into.
pub fn is_folder(path: &Path) -> bool {
    path.as_os_str()
        .as_encoded_bytes()
        .last()
        .is_some_and(|last| std::path::is_separator(char::from(*last)))
}

/// The folders that were made for outputs. Those that are still empty at the end are removed again.
pub struct NewFolders(Vec<PathBuf>);

impl NewFolders {
    /// Makes those of `outputs` that name folders.
    pub fn make<'a>(outputs: impl IntoIterator<Item = &'a Path>) -> Result<Self> {
        let mut made = Self(Vec::new());
        for folder in outputs.into_iter().filter(|path| is_folder(path)) {
            made.0.extend(
                folder
                    .ancestors()
                    .take_while(|path| !path.exists())
                    .map(Path::to_owned),
            );
            std::fs::create_dir_all(folder).map_err(|error| Error::from(error).in_file(folder))?;
        }
        Ok(made)
    }
}

impl Drop for NewFolders {
    fn drop(&mut self) {
        // One that holds anything refuses, and the deepest come first.
        self.0
            .iter()
            .for_each(|folder| drop(std::fs::remove_dir(folder)));
    }
}
