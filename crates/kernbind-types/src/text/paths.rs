//! Paths that one file gives for another, which may have been written on Windows.

use std::fs;
use std::path::{Path, PathBuf};

/// The path that a file in `folder` means by `written`, with either slash between its parts.
pub fn path_in(folder: &Path, written: &str) -> PathBuf {
    if cfg!(windows) {
        folder.join(written)
    } else {
        folder.join(written.replace('\\', "/"))
    }
}

/// The file `name` in `folder`, in whatever letter case it has there.
pub fn find_ignoring_case(folder: &Path, name: &str) -> Option<PathBuf> {
    let descend = |folder: PathBuf, part| {
        let exact = folder.join(part);
        if exact.exists() {
            return Some(exact);
        }
        let entries = fs::read_dir(Path::new(".").join(&folder)).ok()?;
        let names = entries.flatten().map(|entry| entry.file_name());
        Some(folder.join(names.filter(|name| name.eq_ignore_ascii_case(part)).min()?))
    };
    let found = Path::new(name).iter().try_fold(folder.to_owned(), descend);
    found.filter(|path| path.is_file())
}
