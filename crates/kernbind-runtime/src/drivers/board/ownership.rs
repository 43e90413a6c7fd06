//! Keeps other processes off a card, since each hands out its addresses alone.
//!
//! The system lets go of a file's lock when its process ends, in whatever way.

use std::fs::{File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::Result;
use crate::error::{error, fail};

/// A locked file, which all who use one card in this process share.
pub(super) type Ownership = Arc<File>;

/// The lock file of the card that `plugin` opens with `options`, or with none, as device number `index`.
pub(super) fn usual_path(plugin: &Path, options: &str, index: usize) -> PathBuf {
    let plugin = plugin.canonicalize().unwrap_or_else(|_| plugin.to_owned());
    let card = format!(
        "{:?}",
        (plugin, options, options.is_empty().then_some(index))
    );
    // Not `TMPDIR`, which differs from user to user.
    let folder: PathBuf = if cfg!(unix) {
        "/tmp".into()
    } else {
        std::env::temp_dir()
    };
    folder.join(format!(
        "kernbind-card-{}.lock",
        &blake3::hash(card.as_bytes()).to_hex()[..16]
    ))
}

fn open(path: &Path) -> io::Result<File> {
    match File::create_new(path) {
        // It may be another user's.
        Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => File::open(path),
        #[cfg(unix)]
        Ok(file) => file
            .set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o644))
            .map(|()| file),
        other => other,
    }
}

pub(super) fn take(path: &Path) -> Result<Ownership> {
    static HELD: Mutex<Vec<(PathBuf, Weak<File>)>> = Mutex::new(Vec::new());
    let mut held = HELD.lock();
    held.retain(|(_, file)| file.strong_count() > 0);
    let name = path.display();
    let unusable = |cause| {
        error!(
            Board,
            "cannot lock {name}: {cause}; name another file with `lock`"
        )
    };
    let file = Arc::new(open(path).map_err(unusable)?);
    let path = &path.canonicalize().map_err(unusable)?;
    if let Some(file) = held
        .iter()
        .find(|(own, _)| own == path)
        .and_then(|(_, file)| file.upgrade())
    {
        return Ok(file);
    }
    match file.try_lock() {
        Ok(()) => held.push((path.to_owned(), Arc::downgrade(&file))),
        Err(TryLockError::Error(cause)) => return Err(unusable(cause)),
        Err(TryLockError::WouldBlock) => fail!(
            Board,
            "another process owns this card; wait for it or end it. `fuser -v {name}` names it"
        ),
    }
    Ok(file)
}
