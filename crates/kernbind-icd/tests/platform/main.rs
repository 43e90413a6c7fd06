//! C programs, built with the system's compiler and run through the system's OpenCL loader.

#![cfg(target_os = "linux")]

mod bench;

use kernbind_runtime::{Device, DriverKind};

use crate::bench::{Bench, Beneath};

/// Every device that can emulate a board.
fn emulators() -> Vec<String> {
    kernbind_testing::require_devices(Device::select);
    let devices = Device::all().into_iter();
    let devices = devices.filter(|device| device.info().driver == DriverKind::OpenCl);
    let names: Vec<_> = devices.map(|device| device.id().to_owned()).collect();
    assert!(
        !names.is_empty(),
        "the tests need an OpenCL device, such as PoCL"
    );
    names
}

fn check_suite(output: &str) {
    assert_eq!(output.matches(": passed").count(), 8, "{output}");
    assert!(
        output.contains("card1: ") && !output.contains("not released"),
        "{output}"
    );
}

/// Leaks and invalid accesses fail the run, unless the suppressions say that they are not ours.
fn under_valgrind(beneath: Beneath<'_>) {
    if std::process::Command::new("valgrind")
        .arg("--version")
        .output()
        .is_err()
    {
        return kernbind_testing::skip("valgrind", "valgrind is not installed");
    }
    let options = "-q --error-exitcode=9 --leak-check=full --show-leak-kinds=definite,indirect \
        --errors-for-leak-kinds=definite,indirect --num-callers=40 --suppressions=valgrind.supp";
    check_suite(&Bench::suite(beneath).run(&format!("valgrind {options} ./suite")));
}

#[test]
fn the_suite_passes_on_an_emulated_board() {
    for device in emulators() {
        check_suite(&Bench::suite(Beneath::Device(&device)).run("./suite"));
    }
}

#[test]
fn the_suite_passes_on_a_plug_in() {
    check_suite(&Bench::suite(Beneath::Plugin).run("./suite"));
}

#[test]
fn valgrind_finds_nothing_on_a_plug_in() {
    under_valgrind(Beneath::Plugin);
}

#[test]
#[ignore = "PoCL's compiler takes minutes under valgrind"]
fn valgrind_finds_nothing_of_ours_on_an_emulated_board() {
    under_valgrind(Beneath::Device("cpu"));
}

#[test]
fn the_examples_kernels_agree_and_each_stream_has_its_bank() {
    for device in emulators() {
        let output = Bench::example(&device).run("./host watermark.cl 0");
        println!("{output}");
        assert_eq!(output.matches("exact").count(), 3, "{output}");
        let row = |tag| -> Vec<_> {
            let line = output.lines().find(|line| line.contains(tag));
            line.unwrap()
                .split("  ")
                .map(str::trim)
                .filter(|cell| !cell.is_empty())
                .collect()
        };
        // Nine frames of 5.9 MiB go each way, and the logo and its mask go in once.
        assert_eq!(
            row("DDR[0]"),
            ["DDR[0]", "64.0 MiB", "5.9 MiB", "53.4 MiB", "0 B", "0"]
        );
        assert_eq!(row("DDR[1]")[4..], ["53.4 MiB", "0"]);
    }
}

#[test]
fn a_wrong_board_is_explained_and_a_missing_one_is_no_platform() {
    let bench = Bench::example("cpu");
    bench.write("board.toml", "[[device]]\nname = \"card0\"\nbanks = []\n");
    let (passed, output) = Bench::outcome(&mut bench.command("./host watermark.cl"));
    assert!(
        !passed && output.contains("kernbind: error: ") && output.contains("bank"),
        "{output}"
    );

    let (passed, output) = Bench::outcome(
        bench
            .command("./host watermark.cl")
            .env_remove("KERNBIND_BOARD"),
    );
    assert!(
        !passed && output.starts_with("there is no accelerator"),
        "{output}"
    );
}
