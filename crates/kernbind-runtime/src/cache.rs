//! Compilers' results, kept on disk and shared between processes.
//!
//! An entry is written under another name and renamed into place, and starts with a hash of its key
//! and contents. So a reader sees a whole entry or none, and a damaged one is simply made again.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::time::{Duration, SystemTime};
use std::{env, fs, io};

use kernbind_types::library::variable;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The most bytes kept. Beyond this, the entries that were used longest ago go.
const CAPACITY: u64 = 512 << 20;
const EXTENSION: &str = "kbcache";

/// A folder of results, each found by everything that went into making it.
#[derive(Clone, Debug)]
pub struct Cache {
    folder: Option<PathBuf>,
}

impl Cache {
    /// The folder that `KERNBIND_CACHE` names, or else `kernbind` in the user's cache folder.
    /// `KERNBIND_CACHE=off` keeps nothing.
    pub fn standard() -> Self {
        match variable("KERNBIND_CACHE") {
            Some(folder) if folder == Path::new("off") => Self::disabled(),
            Some(folder) => Self::at(folder),
            None => Self {
                folder: users_folder().map(|folder| folder.join("kernbind")),
            },
        }
    }

    /// A cache in `folder`, which is made when first needed.
    pub fn at(folder: impl Into<PathBuf>) -> Self {
        Self {
            folder: Some(folder.into()),
        }
    }

    /// A cache that keeps nothing.
    pub fn disabled() -> Self {
        Self { folder: None }
    }

    /// Its folder, if it has one.
    pub fn folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    /// The value stored for `key`, or else what `make` gives, which is stored unless it is an error.
    pub fn get_or_make<T: Serialize + DeserializeOwned, E>(
        &self,
        key: &[&str],
        make: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        let Some(folder) = &self.folder else {
            return make();
        };
        let mut hasher = blake3::Hasher::new();
        for part in [env!("CARGO_PKG_VERSION")].iter().chain(key) {
            hasher
                .update(&(part.len() as u64).to_le_bytes())
                .update(part.as_bytes());
        }
        let key = hasher.finalize();
        let path = folder.join(format!("{}.{EXTENSION}", &key.to_hex()[..32]));
        if let Some(value) = read(&path, &key) {
            return Ok(value);
        }
        let value = make()?;
        if let Err(error) = write(folder, &path, &key, &value) {
            static WARNED: Once = Once::new();
            WARNED.call_once(|| log::warn!("cannot keep compiled kernels in {} ({error}); set KERNBIND_CACHE to a folder that can be written", folder.display()));
        }
        Ok(value)
    }
}

/// Where this user's programs keep their caches.
pub(crate) fn users_folder() -> Option<PathBuf> {
    if cfg!(windows) {
        return variable("LOCALAPPDATA");
    }
    let in_home = if cfg!(target_os = "macos") {
        "Library/Caches"
    } else {
        ".cache"
    };
    variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(in_home)))
}

fn read<T: DeserializeOwned>(path: &Path, key: &blake3::Hash) -> Option<T> {
    let bytes = fs::read(path).ok()?;
    let (seal, contents) = bytes.split_first_chunk()?;
    if blake3::keyed_hash(key.as_bytes(), contents) != *seal {
        return None;
    }
    // The time of last use only guides eviction, so a read-only folder may refuse it.
    let _ = fs::File::options()
        .append(true)
        .open(path)
        .and_then(|file| file.set_modified(SystemTime::now()));
    serde_json::from_slice(contents).ok()
}

fn write(folder: &Path, path: &Path, key: &blake3::Hash, value: &impl Serialize) -> io::Result<()> {
    let contents = serde_json::to_vec(value)?;
    fs::create_dir_all(folder)?;
    let mut file = tempfile::Builder::new()
        .suffix(&format!(".{EXTENSION}"))
        .tempfile_in(folder)?;
    file.write_all(blake3::keyed_hash(key.as_bytes(), &contents).as_bytes())?;
    file.write_all(&contents)?;
    file.persist(path)?;
    evict(folder, CAPACITY)
}

fn evict(folder: &Path, capacity: u64) -> io::Result<()> {
    let ours = fs::read_dir(folder)?.flatten().filter(|entry| {
        entry
            .path()
            .extension()
            .is_some_and(|extension| extension == EXTENSION)
    });
    let mut entries: Vec<(Duration, u64, PathBuf)> = ours
        .filter_map(|entry| {
            let facts = entry.metadata().ok()?;
            Some((
                facts.modified().ok()?.elapsed().unwrap_or_default(),
                facts.len(),
                entry.path(),
            ))
        })
        .collect();
    entries.sort();
    let mut total = 0;
    for (_, size, path) in entries {
        total += size;
        if total > capacity {
            // Another process may have got there first.
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}

/// Whether a build might read files, whose contents a key made of the source would miss.
pub(crate) fn reads_other_files(source: &str, options: &str) -> bool {
    let is_directive = |(position, _)| {
        source[..position]
            .trim_end()
            .ends_with(['#', '/', '\\', '_', ':', '='])
    };
    options.contains("include") || source.match_indices("include").any(is_directive)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fetch(cache: &Cache, key: &[&str], value: &str) -> String {
        cache
            .get_or_make(key, || Ok::<_, ()>(value.to_owned()))
            .unwrap()
    }

    fn files(folder: &Path) -> Vec<PathBuf> {
        fs::read_dir(folder)
            .unwrap()
            .map(|entry| entry.unwrap().path())
            .collect()
    }

    #[test]
    fn a_damaged_entry_is_made_again() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::at(folder.path());
        assert_eq!(fetch(&cache, &["a", "b"], "first"), "first");
        assert_eq!(fetch(&cache, &["a", "b"], "second"), "first");
        let path = files(folder.path()).remove(0);
        let whole = fs::read(&path).unwrap();
        let mut changed = whole.clone();
        changed[34] ^= 1;
        for damaged in [&changed, &whole[..whole.len() - 1], &[]] {
            fs::write(&path, damaged).unwrap();
            assert_eq!(fetch(&cache, &["a", "b"], "again"), "again");
            assert_eq!(fetch(&cache, &["a", "b"], "more"), "again");
        }
        assert_eq!(fetch(&cache, &["ab", ""], "other"), "other");
    }

    #[test]
    fn a_folder_that_cannot_be_written_only_costs_time() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let cache = Cache::at(file.path().join("below a file"));
        assert_eq!(fetch(&cache, &["a"], "first"), "first");
        assert_eq!(fetch(&cache, &["a"], "second"), "second");
    }

    #[test]
    fn racing_writers_leave_one_whole_entry() {
        let folder = tempfile::tempdir().unwrap();
        let value = "x".repeat(20_000);
        std::thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| assert_eq!(fetch(&Cache::at(folder.path()), &["a"], &value), value));
            }
        });
        assert_eq!(files(folder.path()).len(), 1);
        assert_eq!(fetch(&Cache::at(folder.path()), &["a"], ""), value);
    }

    #[test]
    fn eviction_takes_the_oldest_of_our_own_files() {
        let folder = tempfile::tempdir().unwrap();
        for (name, age) in [
            ("old.kbcache", 200),
            ("new.kbcache", 100),
            ("notes.txt", 300),
        ] {
            let mut file = fs::File::create(folder.path().join(name)).unwrap();
            file.write_all(&[0; 10]).unwrap();
            file.set_modified(SystemTime::now() - Duration::from_secs(age))
                .unwrap();
        }
        evict(folder.path(), 15).unwrap();
        assert_eq!(files(folder.path()).len(), 2);
        assert!(!folder.path().join("old.kbcache").exists());
    }

    #[test]
    fn sources_that_include_files_are_recognised() {
        assert!(reads_other_files("int a;\n # include \"a.h\"", ""));
        assert!(reads_other_files("", "-include a.h"));
        assert!(!reads_other_files("// edges included", "-I ."));
    }
}
