//! The example plug-in, built with the system's C compiler and driven through the runtime.

use std::fs;
use std::process::Command;
use std::sync::LazyLock;

use kernbind_runtime::{Argument, Board, Buffer, Device, ErrorKind, Launch, Range, Result};

use crate::fixture::*;

const HEADER: &str = include_str!("../../../../include/kernbind_plugin.h");
const SOURCE: &str = include_str!("../../../../examples/board-plugin/card.c");
const BOARD: &str = include_str!("../../../../examples/board-plugin/board.toml");

fn build(source: &str, board: &str) -> Result<Board> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("kernbind_plugin.h"), HEADER).unwrap();
    fs::write(folder.path().join("card.c"), source).unwrap();
    let arguments =
        "-std=c99 -Wall -Wextra -pedantic -Werror -shared -fPIC -I. card.c -o libcard.so";
    let status = Command::new("cc")
        .args(arguments.split(' '))
        .current_dir(&folder)
        .status();
    assert!(status.expect("the tests need a C compiler").success());
    Board::parse(board, &folder)
}

/// The example as it is; and without its optional transfers, taking one call at a time.
pub fn devices() -> &'static [Device] {
    static DEVICES: LazyLock<[Device; 2]> = LazyLock::new(|| {
        let minimal = format!(
            "#define CARD_MINIMAL\n{}",
            SOURCE.replace("concurrent = 1", "concurrent = 0")
        );
        [SOURCE, &minimal].map(|source| {
            build(source, &BOARD.replace("64MiB", "128MiB"))
                .unwrap()
                .devices()[0]
                .clone()
        })
    });
    &*DEVICES
}

/// A device of the example board that no other test is using.
pub fn fresh(board: &str) -> Board {
    build(SOURCE, board).unwrap()
}

pub fn vadd(kernel: &kernbind_runtime::Kernel, buffers: [&Buffer; 3], count: usize) -> Launch {
    let mut arguments: Vec<_> = buffers
        .map(|buffer| Argument::Global(buffer.clone()))
        .into();
    arguments.push(Argument::scalar(count as u32));
    Launch::new(kernel, arguments, Range::new(&[1])).unwrap()
}

#[test]
fn fixed_function_kernels_get_addresses_in_the_banks_that_they_reach() {
    on_each(devices(), |queue| {
        let program = queue.device().load(b"any bitstream").unwrap();
        let (a, b) = (random_words(1001), random_words(1001));
        let sum = queue.device().allocate(4004).unwrap();
        run(
            queue,
            &vadd(
                &program.kernel("vadd").unwrap(),
                [&upload(queue, &a), &upload(queue, &b), &sum],
                1001,
            ),
        )
        .unwrap();
        assert_eq!(sum.location().unwrap().address.unwrap() >> 32, 0x50);

        let near = queue
            .device()
            .built_in()
            .unwrap()
            .kernel("invert:{near}")
            .unwrap();
        let range = Range::new(&[4000]).offset(&[4]);
        run(
            queue,
            &Launch::new(&near, vec![Argument::Global(sum.clone())], range).unwrap(),
        )
        .unwrap();
        let mut expected = summed(&a, &b);
        expected[1..].iter_mut().for_each(|word| *word = !*word);
        assert_eq!((words(queue, &sum), queue.counters().moves), (expected, 1));
        assert!(!queue.device().compiles_opencl_c());
        refused(
            queue.device().build("kernel void k() {}", ""),
            ErrorKind::Build,
            &["no compiler"],
        );
    });
}

#[test]
fn a_failed_run_is_reported_and_the_device_carries_on() {
    on_each(devices(), |queue| {
        let kernel = queue.device().built_in().unwrap().kernel("vadd").unwrap();
        let (a, sum) = (upload(queue, &[1, 2]), queue.zeroed(8).unwrap());
        let failed = run(queue, &vadd(&kernel, [&a, &a, &sum], 3)).unwrap();
        refused(
            queue.download(&sum),
            ErrorKind::Fault,
            &["`vadd`", "fewer than 3 numbers"],
        );
        refused(failed.wait(), ErrorKind::Fault, &[]);
        run(queue, &vadd(&kernel, [&a, &a, &sum], 2)).unwrap();
        assert_eq!(words(queue, &sum), [2, 4]);
    });
}

#[test]
fn a_plugin_that_breaks_the_rules_is_refused() {
    let cases = [
        (
            ".version = KERNBIND_PLUGIN_VERSION",
            ".version = 7",
            "version 7",
        ),
        (".run = card_run", ".run = 0 ? card_run : NULL", "`run`"),
        ("concurrent = 1", "buffer_alignment = 48", "48"),
        ("if (!self)", "if (self)", "out of memory"),
    ];
    for (right, wrong, words) in cases {
        refused(
            build(&SOURCE.replace(right, wrong), BOARD),
            ErrorKind::Board,
            &["card0", words],
        );
    }
}
