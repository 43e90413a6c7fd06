//! `kernbind board run`, with the real platform library and the system's loader.

#![cfg(target_os = "linux")]

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use crate::{Folder, Outcome, binary, root};

const LIBRARY: &str = "libkernbind_icd.so";

/// Cargo builds it as a dependency of these tests, and leaves it beside them.
fn library() -> PathBuf {
    env::current_exe().unwrap().with_file_name(LIBRARY)
}

fn folder_with_board() -> Folder {
    let folder = Folder::new();
    let board = fs::read(root().join("examples/board-host/board.toml")).unwrap();
    folder.write("my board.toml", board);
    folder
}

pub fn shell_on_board(folder: &Folder, options: &str, script: &str) -> Command {
    let mut command = folder.command(&format!("board run {options}"));
    command
        .args(["my board.toml", "--", "sh", "-c", script])
        .env("KERNBIND_ICD", library());
    command
}

#[test]
fn the_example_runs_from_any_folder_and_ends_with_statistics() {
    let (folder, example) = (folder_with_board(), root().join("examples/board-host"));
    let script =
        r#"cc -O1 "$0/host.c" -lOpenCL -lm -o host && cd / && "$OLDPWD/host" "$0/watermark.cl" 0"#;
    let outcome = Outcome::of(shell_on_board(&folder, "--stats", script).arg(example));
    assert_eq!(outcome.code, Some(0), "{}", outcome.stderr);
    assert!(outcome.stdout.contains("All three agree"));
    assert!(
        outcome.stderr.starts_with("card0: 9 launches, 0 moves"),
        "{}",
        outcome.stderr
    );
}

#[test]
fn the_exit_code_is_passed_on_and_the_private_folder_removed() {
    let folder = folder_with_board();
    for (ending, code) in [("exit 0", 0), ("exit 37", 37), ("kill -KILL $$", 137)] {
        let script = format!("ls -d \"$OCL_ICD_VENDORS\"; {ending}");
        let outcome = Outcome::of(&mut shell_on_board(&folder, "", &script));
        assert_eq!(outcome.code, Some(code));
        let vendors = Path::new(outcome.stdout.trim());
        assert!(vendors.is_absolute() && !vendors.exists());
    }
}

#[test]
fn a_request_to_stop_reaches_the_program() {
    let folder = folder_with_board();
    let script =
        "trap 'exit 5' TERM; echo \"$OCL_ICD_VENDORS\"; for i in $(seq 600); do sleep 0.1; done";
    let mut child = shell_on_board(&folder, "", script)
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let vendors = BufReader::new(child.stdout.take().unwrap())
        .lines()
        .next()
        .unwrap()
        .unwrap();
    // SAFETY: the process is our own child, and has not been waited for.
    unsafe { libc::kill(child.id().cast_signed(), libc::SIGTERM) };
    assert_eq!(child.wait().unwrap().code(), Some(5));
    assert!(!Path::new(&vendors).exists());
}

#[test]
fn nohup_covers_the_program() {
    let folder = folder_with_board();
    let mut command = Command::new("nohup");
    command
        .arg(binary())
        .args(["board", "run"])
        .arg(folder.path("my board.toml"));
    command
        .args(["--", "sh", "-c", "kill -HUP $$"])
        .env("KERNBIND_ICD", library());
    assert_eq!(Outcome::of(&mut command).code, Some(0));
}

#[test]
fn a_wrong_board_or_program_is_explained() {
    let folder = folder_with_board();
    let mut command = folder.command("board run");
    command
        .args(["my board.toml", "--", "./absent"])
        .env("KERNBIND_ICD", library());
    assert!(
        Outcome::of(&mut command)
            .stderr
            .contains("cannot run `./absent`")
    );

    folder.write(
        "my board.toml",
        "[[device]]\nname = \"card0\"\nbanks = []\n",
    );
    let outcome = Outcome::of(&mut shell_on_board(&folder, "", "echo ran"));
    assert_eq!((outcome.code, outcome.stdout.as_str()), (Some(1), ""));
    assert!(outcome.stderr.contains("my board.toml") && outcome.stderr.contains("bank"));
}

#[test]
fn the_library_is_found_in_an_installed_tree() {
    let folder = folder_with_board();
    folder.write("lib/README", "");
    // Copied by another process, so that no other test's child inherits it while open for writing.
    let mut install = Command::new("install");
    assert!(
        install
            .arg("-D")
            .arg(binary())
            .arg(folder.path("bin/kernbind"))
            .status()
            .unwrap()
            .success()
    );
    let mut command = Command::new(folder.path("bin/kernbind"));
    command
        .args(["board", "run"])
        .arg(folder.path("my board.toml"))
        .env_remove("KERNBIND_ICD");
    command.args(["--", "sh", "-c", "cat \"$OCL_ICD_VENDORS\"*.icd"]);
    assert!(
        Outcome::of(&mut command)
            .stderr
            .contains("cargo build --release -p kernbind-icd")
    );

    std::os::unix::fs::symlink(library(), folder.path("lib").join(LIBRARY)).unwrap();
    assert!(
        Outcome::of(&mut command)
            .stdout
            .ends_with(&format!("/lib/{LIBRARY}\n"))
    );
}
