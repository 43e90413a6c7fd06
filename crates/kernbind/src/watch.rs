//! Notices when files are saved. Polling also sees editors that save by renaming, and network folders.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

type Stamp = Option<(SystemTime, u64)>;

fn stamp(file: &Path) -> Stamp {
    let metadata = file.metadata().ok()?;
    Some((metadata.modified().ok()?, metadata.len()))
}

/// Some files, as they last were.
#[derive(Default)]
pub struct Watch {
    stamps: BTreeMap<PathBuf, Stamp>,
    /// Those that have changed, and may still be being written.
    changing: Vec<PathBuf>,
}

impl Watch {
    /// How often to ask what was [`saved`](Self::saved).
    pub const INTERVAL: Duration = Duration::from_millis(100);

    /// Watches `files` too. None is ever dropped, since a kernel that no longer parses names no imports, and the mistake may be in one.
    pub fn add(&mut self, files: impl IntoIterator<Item = PathBuf>) {
        for file in files {
            self.stamps
                .entry(file)
                .or_insert_with_key(|file| stamp(file));
        }
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        self.stamps.len()
    }

    /// The files that have changed, once none has since the last call.
    pub fn saved(&mut self) -> Vec<PathBuf> {
        let known = self.changing.len();
        for (file, seen) in &mut self.stamps {
            let now = stamp(file);
            self.changing
                .extend((std::mem::replace(seen, now) != now).then(|| file.clone()));
        }
        if self.changing.len() == known {
            std::mem::take(&mut self.changing)
        } else {
            Vec::new()
        }
    }
}
