//! A folder that holds a C program, a board, and an `.icd` file for the library under test.

use std::process::Command;
use std::{env, fs};

use tempfile::TempDir;

/// Names and contents of files, embedded so that the test executable can be run on another machine.
macro_rules! files {
    ($folder:literal: $($name:literal)+) => {
        [$(($name, include_str!(concat!($folder, "/", $name)))),+]
    };
}

const COMPILE: &str = "cc -std=gnu11 -O1 -g -Wall -Wextra -Werror -I.";

pub enum Beneath<'a> {
    /// The board is emulated on the device of this name.
    Device(&'a str),
    Plugin,
}

pub struct Bench(TempDir);

impl Bench {
    fn new(files: &[(&str, &str)], beneath: &Beneath<'_>) -> Self {
        let bench = Self(TempDir::new().unwrap());
        let setting = match beneath {
            Beneath::Device(name) => format!("runs_on = {name:?}"),
            Beneath::Plugin => "plugin = \"libcard.so\"".to_owned(),
        };
        for (name, text) in files {
            bench.write(name, &text.replace("runs_on = \"cpu\"", &setting));
        }
        // Cargo leaves the library beside the test executable.
        let library = env::current_exe()
            .unwrap()
            .with_file_name("libkernbind_icd.so");
        bench.write("kernbind.icd", &format!("{}\n", library.display()));
        bench
    }

    pub fn suite(beneath: Beneath<'_>) -> Self {
        let files = files!("suite":
            "arguments.c" "events.c" "host_memory.c" "lifetimes.c" "main.c" "placement.c" "programs.c"
            "threads.c" "transfers.c" "suite.h" "board.toml" "kernels.cl" "valgrind.supp"
        );
        let bench = Self::new(&files, &beneath);
        let sources: Vec<_> = files
            .iter()
            .map(|file| file.0)
            .filter(|name| name.ends_with(".c"))
            .collect();
        bench.run(&format!(
            "{COMPILE} {} -pthread -lOpenCL -o suite",
            sources.join(" ")
        ));
        if let Beneath::Plugin = beneath {
            bench.write(
                "card.c",
                include_str!("../../../../examples/board-plugin/card.c"),
            );
            bench.write(
                "kernbind_plugin.h",
                include_str!("../../../../include/kernbind_plugin.h"),
            );
            bench.run(&format!("{COMPILE} -shared -fPIC card.c -o libcard.so"));
        }
        bench
    }

    pub fn example(device: &str) -> Self {
        let files = files!("../../../../examples/board-host": "board.toml" "host.c" "watermark.cl");
        let bench = Self::new(&files, &Beneath::Device(device));
        bench.run(&format!("{COMPILE} host.c -lOpenCL -lm -o host"));
        bench
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    /// A command line that sees the board as its only platform. A deadlock fails it, in time.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new("timeout");
        command
            .arg(if line.starts_with("valgrind") {
                "1800"
            } else {
                "300"
            })
            .args(line.split_whitespace())
            .current_dir(&self.0)
            .env("OCL_ICD_VENDORS", self.0.path().join(""))
            .env("KERNBIND_BOARD", "board.toml")
            .env("KERNBIND_BOARD_STATS", "1")
            .env_remove("OCL_ICD_FILENAMES")
            .env_remove("KERNBIND_LOG");
        command
    }

    /// Whether the command succeeded, and all that it printed.
    pub fn outcome(command: &mut Command) -> (bool, String) {
        let output = command.output().unwrap();
        let text = [output.stdout, output.stderr].concat();
        (
            output.status.success(),
            String::from_utf8_lossy(&text).into_owned(),
        )
    }

    /// Runs a command line that must succeed.
    pub fn run(&self, line: &str) -> String {
        let (passed, output) = Self::outcome(&mut self.command(line));
        assert!(passed, "`{line}` failed:\n{output}");
        output
    }
}
