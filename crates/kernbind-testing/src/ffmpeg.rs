//! Runs `ffmpeg` and `ffprobe`, and keeps their results from one test run to the next.
//!
//! The video tests start them hundreds of times, and loading their libraries takes longer than most of the work.
//! A result is found by FFmpeg's version, the arguments and every byte of the inputs. So whatever kernbind writes
//! differently is judged afresh.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

/// The file in a result's folder that holds the standard output.
const PRINTED: &str = "standard output";
/// A result that has not been used for this long is removed.
const LIFETIME: Duration = Duration::from_secs(4 * 24 * 60 * 60);

/// FFmpeg's commands, with a folder of their earlier results.
pub struct Ffmpeg {
    parent: &'static str,
    store: OnceLock<Option<PathBuf>>,
}

impl Ffmpeg {
    /// Keeps results below `parent`, which is Cargo's `CARGO_TARGET_TMPDIR`. A packed test has no such
    /// folder, and keeps nothing.
    pub const fn keeping_results_in(parent: &'static str) -> Self {
        Self {
            parent,
            store: OnceLock::new(),
        }
    }

    /// Runs `program` on the files in `folder`, with `arguments` split at spaces, and returns its
    /// standard output. It must succeed, and it sees only the files that follow an `-i`.
    #[track_caller]
    pub fn run(&self, program: &str, folder: &Path, arguments: &str) -> Vec<u8> {
        let inputs = inputs(folder, arguments);
        let store = self.store.get_or_init(|| open(Path::new(self.parent)));
        let kept = store
            .as_ref()
            .map(|store| store.join(key(program, arguments, folder, &inputs)));
        if let Some(Ok(printed)) = kept.as_ref().map(|kept| deliver(kept, folder)) {
            return printed;
        }

        // In a folder of its own, it cannot read a file that the key leaves out.
        let work = tempfile::tempdir_in(store.clone().unwrap_or_else(std::env::temp_dir)).unwrap();
        for name in &inputs {
            let copy = work.path().join(name);
            fs::create_dir_all(copy.parent().unwrap()).unwrap();
            fs::copy(folder.join(name), copy).unwrap();
        }
        let printed = execute(program, work.path(), arguments);
        for name in &inputs {
            fs::remove_file(work.path().join(name)).unwrap();
        }
        fs::write(work.path().join(PRINTED), &printed).unwrap();
        deliver(work.path(), folder).unwrap();
        if let Some(kept) = kept {
            // It appears whole or not at all, and another test may have been faster.
            let _ = fs::rename(work.path(), kept);
        }
        printed
    }
}

#[track_caller]
fn execute(program: &str, folder: &Path, arguments: &str) -> Vec<u8> {
    let output = Command::new(program)
        .current_dir(folder)
        .args(["-v", "error"])
        .args(arguments.split_whitespace())
        .output()
        .expect("the tests need FFmpeg's commands");
    assert!(
        output.status.success(),
        "{program} {arguments}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    output.stdout
}

/// The names of the files in `folder` that follow an `-i`. Of `in%d.png`, it is all that start with `in`.
fn inputs(folder: &Path, arguments: &str) -> Vec<String> {
    let words: Vec<_> = arguments.split_whitespace().collect();
    let mut names = Vec::new();
    for pair in words.windows(2).filter(|pair| pair[0] == "-i") {
        let name = pair[1];
        assert!(Path::new(name).is_relative(), "{name} is not in the folder");
        match name.split_once('%') {
            Some((start, _)) => names.extend(
                fs::read_dir(folder)
                    .unwrap()
                    .map(|entry| entry.unwrap().file_name().into_string().unwrap())
                    .filter(|name| name.starts_with(start)),
            ),
            None => names.push(name.to_owned()),
        }
    }
    names.retain(|name| folder.join(name).is_file());
    names.sort();
    names.dedup();
    names
}

fn key(program: &str, arguments: &str, folder: &Path, inputs: &[String]) -> String {
    static VERSION: OnceLock<Vec<u8>> = OnceLock::new();
    let mut hasher = blake3::Hasher::new();
    let mut add = |part: &[u8]| {
        hasher.update(&part.len().to_le_bytes()).update(part);
    };
    add(VERSION.get_or_init(|| execute("ffmpeg", folder, "-version")));
    add(program.as_bytes());
    add(arguments.as_bytes());
    for name in inputs {
        add(name.as_bytes());
        add(&fs::read(folder.join(name)).unwrap());
    }
    hasher.finalize().to_hex()[..32].to_owned()
}

/// Copies a result's files to `folder`, marks it as used, and returns what was printed.
fn deliver(result: &Path, folder: &Path) -> io::Result<Vec<u8>> {
    for entry in fs::read_dir(result)? {
        let entry = entry?;
        if entry.file_type()?.is_file() && entry.file_name() != PRINTED {
            fs::copy(entry.path(), folder.join(entry.file_name()))?;
        }
    }
    // The time only guides removal, so a system may refuse it.
    let _ = File::open(result).and_then(|result| result.set_modified(SystemTime::now()));
    // This comes last, and so fails if the result was removed meanwhile.
    fs::read(result.join(PRINTED))
}

/// Makes the folder of results, and removes the old ones.
fn open(parent: &Path) -> Option<PathBuf> {
    let store = parent.join("ffmpeg");
    parent.parent().filter(|target| target.is_dir())?;
    fs::create_dir_all(&store).ok()?;
    // A result leaves in one step, so that no other process finds half of it.
    let bin = tempfile::tempdir_in(&store).ok()?;
    for entry in fs::read_dir(&store).ok()?.flatten() {
        let used = entry.metadata().and_then(|facts| facts.modified());
        if used.is_ok_and(|used| used.elapsed().is_ok_and(|age| age > LIFETIME)) {
            let _ = fs::rename(entry.path(), bin.path().join(entry.file_name()));
        }
    }
    Some(store)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_result_is_used_again_only_for_the_same_input() {
        let [parent, folder] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let ffmpeg = Ffmpeg::keeping_results_in(parent.path().display().to_string().leak());
        let copy = |pixel: u8| {
            fs::write(folder.path().join("in"), [pixel]).unwrap();
            let arguments = "-f rawvideo -pix_fmt gray -s 1x1 -i in -f rawvideo out -f rawvideo -";
            let printed = ffmpeg.run("ffmpeg", folder.path(), arguments);
            [printed, fs::read(folder.path().join("out")).unwrap()].concat()
        };
        assert_eq!([copy(1), copy(2), copy(1)], [[1, 1], [2, 2], [1, 1]]);

        let store = parent.path().join("ffmpeg");
        for result in fs::read_dir(&store).unwrap() {
            fs::write(result.unwrap().path().join(PRINTED), [9]).unwrap();
        }
        assert_eq!(copy(2), [9, 2]);

        for result in fs::read_dir(&store).unwrap().skip(1) {
            let result = File::open(result.unwrap().path()).unwrap();
            result.set_modified(SystemTime::UNIX_EPOCH).unwrap();
        }
        open(parent.path());
        assert_eq!(fs::read_dir(&store).unwrap().count(), 1);
    }
}
