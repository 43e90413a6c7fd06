//! The `kernbind` command, run as users run it.

mod board;
mod dispatch;
mod faults;
mod files;
mod foreign_names;
mod geometry;
mod help;
mod installs;
mod manual;
mod matching;
mod mistakes;
mod options;
mod plugins;
mod saved_text;
mod shader_dialects;
mod shader_examples;
mod shader_steps;
mod shader_textures;
mod simulations;
#[cfg(all(unix, feature = "video"))]
mod stage;
mod tiles;
mod version1;
#[cfg(all(target_os = "linux", feature = "video"))]
mod wine;

use std::path::{Path, PathBuf};
use std::process::Command;

use kernbind_data::{Array, Class, Document, Field, ReadOptions, WriteOptions};

/// The command under test. A packed test finds it in `KERNBIND`.
fn binary() -> PathBuf {
    std::env::var_os("KERNBIND").map_or(env!("CARGO_BIN_EXE_kernbind").into(), PathBuf::from)
}

/// The repository's root. A packed test finds it in `KERNBIND_ROOT`.
#[allow(dead_code)]
fn root() -> PathBuf {
    std::env::var_os("KERNBIND_ROOT").map_or(
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."),
        PathBuf::from,
    )
}

/// An empty folder to run the command in.
struct Folder(tempfile::TempDir);

struct Outcome {
    code: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
    }

    fn save(&self, name: &str, field: Field) {
        kernbind_data::write(
            &self.path(name),
            &Document::new([field]),
            &WriteOptions::default(),
        )
        .unwrap();
    }

    fn save_array(&self, name: &str, shape: &[usize], numbers: &[f32]) {
        self.save(
            name,
            Field::new("", Class::Grid, Array::from_slice(shape, numbers).unwrap()),
        );
    }

    fn load(&self, name: &str) -> Document {
        kernbind_data::read(&self.path(name), &ReadOptions::default()).unwrap()
    }

    /// The stored numbers of a picture or array.
    fn numbers(&self, name: &str) -> Vec<f64> {
        self.load(name).fields[0]
            .numbers()
            .unwrap()
            .to_vec()
            .unwrap()
    }

    fn names(&self) -> Vec<String> {
        let entries = std::fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<String> = entries
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    /// The command, with `arguments` split at spaces.
    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(binary());
        command
            .args(arguments.split_whitespace())
            .current_dir(self.0.path());
        command
    }

    fn try_run(&self, arguments: &str) -> Outcome {
        Outcome::of(&mut self.command(arguments))
    }

    #[track_caller]
    fn run(&self, arguments: &str) -> Outcome {
        let outcome = self.try_run(arguments);
        assert_eq!(
            outcome.code,
            Some(0),
            "kernbind {arguments}\n{}",
            outcome.stderr
        );
        outcome
    }
}

impl Outcome {
    fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    #[track_caller]
    fn assert_fails(&self, code: i32, phrases: &[&str]) {
        assert_eq!(self.code, Some(code), "{}", self.stderr);
        for phrase in phrases {
            assert!(
                self.stderr.contains(phrase),
                "no `{phrase}` in:\n{}",
                self.stderr
            );
        }
    }
}
