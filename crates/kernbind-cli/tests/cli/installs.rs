//! Systems that have other libraries than this one, or none.
#![cfg(target_os = "linux")]

use std::path::Path;
use std::process::Command;

use crate::{Folder, Outcome};

fn folder_with_picture() -> Folder {
    let folder = Folder::new();
    folder.save_array("in.npy", &[2, 2, 3], &[0.25; 12]);
    folder
}

fn compile(folder: &Folder, source: &str, library: &str) {
    folder.write("library.c", source);
    let mut compiler = Command::new("cc");
    compiler.args(["-shared", "-fPIC", "library.c", "-o", library]);
    assert!(
        compiler
            .current_dir(folder.path(""))
            .status()
            .unwrap()
            .success()
    );
}

#[cfg(feature = "video")]
#[test]
fn without_ffmpeg_only_video_is_missing() {
    let folder = folder_with_picture();
    folder.run("run invert -i in.npy --frames 0:2 -o in.mp4");
    folder.run("run -i in.npy -o logo.png");
    let without =
        |arguments| Outcome::of(folder.command(arguments).env("KERNBIND_FFMPEG", "nowhere"));
    for still in [
        "devices",
        "info in.npy",
        "run invert -i in.npy -o out.npy --preview out.png",
        "run invert -i in.npy --frames 0:2 --fps 12.5 -o frame%d.png",
        "run invert -i frame%d.png -o again%d.png",
        "run invert -i in.npy --frames 0:2 -o null",
        "watermark out.png --logo logo.png --mask logo.png --at 0,0 -o marked.png",
    ] {
        without(still).assert_fails(0, &[]);
    }
    assert_eq!(folder.numbers("out.npy"), [0.75; 12]);

    let names = folder.names();
    for video in [
        "info in.mp4",
        "run invert -i in.mp4 -o frames%d.png",
        "run invert -i in.npy --frames 0:2 -o out.mp4",
        "run invert -i in.npy --frames 0:2 -o out.mkv --pixel-format yuv444p --codec ffv1",
        "run invert -i in.npy --frames 0:2 --preview out.gif",
        "run invert -i in.npy --frames 0:2 -o -",
        "run invert -i in.mp4 --ladder 2 -o out.m3u8",
        "show invert -i in.mp4",
        "watermark in.mp4 --logo logo.png -o out.mp4",
    ] {
        without(video).assert_fails(1, &["FFmpeg 5.1 to 9", "nowhere", "apt install ffmpeg"]);
    }
    assert_eq!(folder.names(), names);
}

#[cfg(feature = "video")]
#[test]
fn an_ffmpeg_that_cannot_be_used_is_named() {
    let folder = folder_with_picture();
    folder.write("in.mp4", "");
    let info = || {
        Outcome::of(
            folder
                .command("info in.mp4")
                .env("KERNBIND_FFMPEG", folder.path("")),
        )
    };
    compile(&folder, "", "libavutil.so.57");
    info().assert_fails(1, &["libswresample.so.4"]);

    for name in ["swresample.so.4", "swscale.so.6", "avformat.so.59"] {
        compile(&folder, "", &format!("lib{name}"));
    }
    for (minor, cause) in [(18, "is older"), (37, "lack av_")] {
        let source =
            format!("unsigned avcodec_version(void) {{ return 59 << 16 | {minor} << 8; }}");
        compile(&folder, &source, "libavcodec.so.59");
        info().assert_fails(1, &["libavcodec.so.59", cause]);
    }
}

/// Apple's is like this: all of OpenCL's functions, and no way to be installed beside others.
#[test]
fn an_opencl_that_is_no_client_driver_is_called_by_its_exports() {
    if !Path::new("/etc/OpenCL/vendors/pocl.icd").exists() {
        return kernbind_testing::skip("opencl-loader", "the system's loader has no PoCL");
    }
    let folder = folder_with_picture();
    let mut command = folder.command("run invert -i in.npy -o out.npy --device cpu");
    let outcome = Outcome::of(command.env("KERNBIND_OCL_ICD_VENDORS", "libOpenCL.so.1"));
    outcome.assert_fails(0, &[]);
    assert_eq!(folder.numbers("out.npy"), [0.75; 12]);
}

#[test]
fn intels_runtime_is_not_started_from_a_path_with_a_space() {
    let folder = Folder::new();
    std::fs::create_dir(folder.path("a b")).unwrap();
    compile(&folder, "", "a b/libintelocl.so");
    let mut command = folder.command("run terrain --size 4x4 --device cpu -o null");
    let outcome = Outcome::of(command.env_remove("OCL_ICD_FILENAMES").env(
        "KERNBIND_OCL_ICD_VENDORS",
        folder.path("a b/libintelocl.so"),
    ));
    assert!(
        outcome.stderr.contains("a space in it"),
        "{}",
        outcome.stderr
    );
}
