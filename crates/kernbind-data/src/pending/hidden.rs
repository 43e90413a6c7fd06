//! The names that unfinished files go by where they cannot do without one.
//!
//! They are all on one list, so that a process that is told to stop can remove them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fs, io, mem};

/// A name like `.kernbind-a1B2c3`, whose file is removed when this is dropped.
#[derive(Debug)]
pub(super) struct HiddenName(PathBuf);

fn names() -> MutexGuard<'static, BTreeSet<PathBuf>> {
    static NAMES: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
    NAMES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Makes [`abandon_all`] wait for as long as the result lives.
pub(super) fn delay_abandoning() -> MutexGuard<'static, ()> {
    static DELAY: Mutex<()> = Mutex::new(());
    DELAY.lock().unwrap_or_else(PoisonError::into_inner)
}

/// If it fails, there is no one to tell.
fn remove(name: &Path) {
    let _ = fs::remove_file(name).or_else(|_| fs::remove_dir_all(name));
}

pub(super) fn abandon_all() {
    let locks = (delay_abandoning(), names());
    locks.1.iter().for_each(|name| remove(name));
    // Other threads still run, and must make no more files.
    mem::forget(locks);
}

impl HiddenName {
    /// Has `create` make a file under a new name in `folder`.
    pub fn make<T>(
        folder: &Path,
        create: impl FnMut(&Path) -> io::Result<T>,
    ) -> io::Result<(T, Self)> {
        let mut names = names();
        let made = tempfile::Builder::new()
            .prefix(".kernbind-")
            .make_in(folder, create)?;
        let (file, name) = made.keep().map_err(|failure| failure.error)?;
        names.insert(name.clone());
        Ok((file, Self(name)))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn rename(self, target: &Path) -> io::Result<()> {
        fs::rename(&self.0, target)?;
        names().remove(&self.0);
        Ok(())
    }
}

impl Drop for HiddenName {
    fn drop(&mut self) {
        let mut names = names();
        if names.remove(&self.0) {
            remove(&self.0);
        }
    }
}
