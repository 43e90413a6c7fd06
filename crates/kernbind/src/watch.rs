//! Notices when files are saved. Polling also sees editors that save by renaming, and network folders.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

type Stamp = Option<(SystemTime, u64)>;

/// A pipe or a camera has none, since it changes without being saved.
fn stamp(file: &Path) -> Stamp {
    let metadata = file
        .metadata()
        .ok()
        .filter(|own| own.is_file() || own.is_dir())?;
    Some((metadata.modified().ok()?, metadata.len()))
}

/// Some files, as they last were.
#[derive(Default)]
pub struct Watch {
    stamps: BTreeMap<PathBuf, Stamp>,
    /// Those that have changed, and may still be being written.
    changing: BTreeSet<PathBuf>,
}

impl Watch {
    /// How often to ask what was [`saved`](Self::saved).
    pub const INTERVAL: Duration = Duration::from_millis(100);

    /// Watches `files` too, which were read at `read` or later. None is ever dropped, since a kernel that no longer
    /// parses names no imports, and the mistake may be in one.
    pub fn add(&mut self, files: impl IntoIterator<Item = PathBuf>, read: SystemTime) {
        let meanwhile = read..=SystemTime::now();
        for file in files {
            let as_read =
                |file: &PathBuf| stamp(file).filter(|(time, _)| !meanwhile.contains(time));
            self.stamps.entry(file).or_insert_with_key(as_read);
        }
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        self.stamps.len()
    }

    /// The files that had changed by the last call, and have not since.
    pub fn saved(&mut self) -> Vec<PathBuf> {
        let mut saved = Vec::new();
        for (file, seen) in &mut self.stamps {
            let now = stamp(file);
            if std::mem::replace(seen, now) != now {
                self.changing.insert(file.clone());
            } else {
                saved.extend(self.changing.take(file));
            }
        }
        saved
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_is_saved_while_it_is_loaded_counts_and_a_restless_one_hides_no_other() {
        let folder = tempfile::tempdir().unwrap();
        let [kernel, log] = ["k.cl", "log"].map(|name| folder.path().join(name));
        let (mut watch, read) = (Watch::default(), SystemTime::now() - Duration::from_secs(1));
        std::fs::write(&kernel, "").unwrap();
        watch.add([kernel.clone(), log.clone()], read);
        let saved = ["a", "ab", "abc"].map(|text| {
            std::fs::write(&log, text).unwrap();
            watch.saved()
        });
        assert_eq!(saved, [vec![], vec![kernel], vec![]]);
    }
}
