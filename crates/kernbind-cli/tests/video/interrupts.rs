//! Ctrl-C ends a run at once and changes nothing, unless the run is a recording.

#![cfg(unix)]

use std::io::{Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Stdio};

use crate::clips::{PATTERN, Studio};

/// A folder with a clip, `in.y4m`, and an old `out.mkv`.
fn studio() -> Studio {
    let studio = Studio::new();
    studio.ffmpeg(&format!("{PATTERN} -frames 200 in.y4m"));
    studio.write("out.mkv", "old");
    studio
}

fn start(studio: &Studio, arguments: &str) -> Child {
    let mut command = studio.command(&format!("run {arguments} --codec ffv1 -o out.mkv -o -"));
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    command.spawn().unwrap()
}

/// Interrupts `child` once frames come out. It cannot have ended, since nobody takes the rest.
fn interrupt(child: &mut Child) {
    child
        .stdout
        .as_mut()
        .unwrap()
        .read_exact(&mut vec![0; 1 << 18])
        .unwrap();
    // SAFETY: the child has not been waited for, so the number is still its own.
    unsafe { libc::kill(child.id().cast_signed(), libc::SIGINT) };
}

#[test]
fn neither_a_stalled_player_nor_an_endless_kernel_holds_it_up() {
    let studio = studio();
    studio.write(
        "endless.cl",
        "#bind layer &Y float\n@KERNEL { volatile int late = @Frame > 15; while (late) {} @Y.set(0); }",
    );
    for arguments in ["-i in.y4m", "endless.cl -i in.y4m --device cpu"] {
        let mut child = start(&studio, arguments);
        interrupt(&mut child);
        assert_eq!(child.wait().unwrap().signal(), Some(libc::SIGINT));
        assert_eq!(std::fs::read(studio.path("out.mkv")).unwrap(), b"old");
        assert_eq!(std::fs::read_dir(studio.path("")).unwrap().count(), 3);
    }
}

#[test]
fn a_recording_is_finished_and_kept() {
    let studio = studio();
    let (mut child, clip) = (
        start(&studio, "-i -"),
        std::fs::read(studio.path("in.y4m")).unwrap(),
    );
    let mut feed = child.stdin.take().unwrap();
    std::thread::scope(|scope| {
        // The pipe stays open, as a camera's would. The command may well not read it all.
        scope.spawn(|| drop(feed.write_all(&clip)));
        interrupt(&mut child);
        assert!(child.wait_with_output().unwrap().status.success());
    });
    let recording = studio.raw("out.mkv", "");
    assert!(!recording.is_empty() && studio.raw("in.y4m", "").starts_with(&recording));
}
