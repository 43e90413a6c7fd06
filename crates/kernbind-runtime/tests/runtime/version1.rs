//! Binaries and a plug-in of the first release, which every later one must load. Never edit those in
//! `version1/`.

use std::process::Command;

use kernbind_runtime::{Board, Device, ErrorKind, Program, Unlinked};

use crate::fixture::*;

const SOURCE: &[u8] = include_bytes!("version1/source.bin");

fn assert_adds_seven(program: &Program) {
    let queue = program.device().queue().unwrap();
    let (kernel, buffer) = (program.kernel("bump").unwrap(), upload(&queue, &[1, 2, 3]));
    run(&queue, &over_words(&kernel, &[&buffer], &[])).unwrap();
    assert_eq!(words(&queue, &buffer), [8, 9, 10]);
}

#[test]
fn stored_binaries_load() {
    for device in real_devices() {
        assert_adds_seven(&device.load(SOURCE).unwrap());
    }
    let device = Device::select("cpu").unwrap();
    assert_adds_seven(&device.load(include_bytes!("version1/linked.bin")).unwrap());
    let library = Unlinked::load(include_bytes!("version1/library.bin"));
    let library = library.unwrap().unwrap();
    assert!(library.is_library);
    assert_adds_seven(&device.link(&library.objects, "").unwrap());
}

#[test]
fn a_binary_may_be_padded_but_not_cut_short_or_newer() {
    let device = Device::select("cpu").unwrap();
    assert_adds_seven(&device.load(&[SOURCE, &[0; 9]].concat()).unwrap());
    let digit = SOURCE.iter().position(u8::is_ascii_digit).unwrap();
    for length in digit..SOURCE.len() {
        refused(
            device.load(&SOURCE[..length]),
            ErrorKind::Binary,
            &["damaged"],
        );
    }
    let newer = [&SOURCE[..digit], b"2 anything"].concat();
    refused(
        device.load(&newer),
        ErrorKind::Binary,
        &["of version 2", "update kernbind"],
    );
}

#[test]
fn a_plugin_loads() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(
        folder.path().join("plugin.c"),
        include_str!("version1/plugin.c"),
    )
    .unwrap();
    let status = Command::new("cc")
        .args(["-shared", "-fPIC", "plugin.c", "-o", "libold.so"])
        .current_dir(&folder)
        .status();
    assert!(status.expect("the tests need a C compiler").success());
    let board =
        "[[device]]\nname = 'old'\nplugin = 'libold.so'\nbanks = [{ tag = 'A', size = '64KiB' }]";
    let board = Board::parse(board, &folder).unwrap();
    let program = board.devices()[0].load(include_bytes!("version1/built-in.bin"));
    assert_adds_seven(&program.unwrap());
}
