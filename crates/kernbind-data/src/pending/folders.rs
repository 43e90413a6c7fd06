//! Folders that outputs go into, and outputs that are folders.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::hidden::{HiddenName, delay_abandoning};
use super::{folder_of, follow_links};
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

/// An output that is itself a folder. It is filled under a hidden name, which is removed if it is dropped.
#[derive(Debug)]
pub(crate) struct PendingFolder {
    hidden: HiddenName,
    target: PathBuf,
}

impl PendingFolder {
    /// Starts a folder that will replace whatever is at `path`.
    pub fn create(path: &Path) -> Result<Self> {
        let make = || {
            let target = follow_links(path)?;
            let ((), hidden) = HiddenName::make(folder_of(&target), |name| fs::create_dir(name))?;
            Ok(Self { hidden, target })
        };
        make().map_err(|error: io::Error| {
            Error::from(error)
                .at("cannot make the folder")
                .in_file(path)
        })
    }

    /// Keeps a process that is told to stop from removing it for now. A writer would make it again.
    pub fn hold(&self) -> std::sync::MutexGuard<'static, ()> {
        delay_abandoning()
    }

    /// Where its contents go meanwhile.
    pub fn working_path(&self) -> &Path {
        self.hidden.path()
    }

    /// Gives it its name. An old one is first moved aside, and comes back if that fails.
    pub fn commit(self) -> Result<()> {
        let (_whole, Self { hidden, target }) = (delay_abandoning(), self);
        let replace = || {
            if !target.exists() {
                return hidden.rename(&target);
            }
            let ((), aside) = HiddenName::make(folder_of(&target), |name| fs::create_dir(name))?;
            let old = aside.path().join("old");
            fs::rename(&target, &old)?;
            hidden
                .rename(&target)
                .inspect_err(|_| drop(fs::rename(&old, &target)))
        };
        replace().map_err(|error| Error::from(error).in_file(&target))
    }
}
