//! A cut-off or damaged input is an error that says where, and leaves no output.

use kernbind_video::{Decoder, ErrorKind, ReadOptions, WriteOptions};

use crate::clips::{Folder, PATTERN, TONE, cpu};

#[test]
fn a_file_that_is_cut_off_is_never_a_success() {
    let folder = Folder::new();
    for (name, options) in [
        ("a.mp4", "-movflags faststart"),
        ("a.mkv", ""),
        ("a.avi", ""),
        ("a.flv", ""),
        ("a.y4m", ""),
    ] {
        folder.ffmpeg(&format!("{PATTERN} {TONE} -t 4 {options} {name}"));
        let whole = std::fs::read(folder.path(name)).unwrap();
        assert_eq!(
            folder
                .read(name, &cpu(), &ReadOptions::default())
                .unwrap()
                .len(),
            100,
            "{name}"
        );
        // The cut falls inside a frame, and then neatly between two.
        let positions = folder.probe(name, "-select_streams v -show_entries packet=pos");
        let boundary: usize = positions[40].parse().unwrap();
        for length in [boundary + 30, boundary]
            .into_iter()
            .take(if name == "a.y4m" { 1 } else { 2 })
        {
            std::fs::write(folder.path(name), &whole[..length]).unwrap();
            std::fs::write(folder.path("out.mp4"), "old").unwrap();
            let names = folder.names();
            let outcome = folder.transcode(
                [name, "out.mp4"],
                &cpu(),
                &ReadOptions::default(),
                &WriteOptions::default(),
            );
            let error = outcome.expect_err(name);
            assert_eq!(error.kind(), ErrorKind::Damaged, "{error}");
            assert!(error.to_string().contains("damaged at 1."), "{error}");
            assert_eq!(std::fs::read(folder.path("out.mp4")).unwrap(), b"old");
            assert_eq!(folder.names(), names);
        }
    }
}

#[test]
fn a_damaged_frame_is_an_error_unless_damage_is_ignored() {
    let folder = Folder::new();
    for (name, encoding) in [("h264.mp4", ""), ("mpeg2.ts", "-c:v mpeg2video -q 2")] {
        folder.ffmpeg(&format!("{PATTERN} -frames 50 -g 25 {encoding} {name}"));
        let mut bytes = std::fs::read(folder.path(name)).unwrap();
        let position: usize = folder.probe(name, "-show_entries packet=pos")[25]
            .parse()
            .unwrap();
        bytes[position + 600..position + 700].fill(0x55);
        std::fs::write(folder.path(name), bytes).unwrap();

        let mut options = ReadOptions::default();
        options.decoder = Decoder::Software;
        let error = folder.read(name, &cpu(), &options).unwrap_err();
        assert!(
            error.kind() == ErrorKind::Damaged && error.to_string().contains("(frame 2"),
            "{error}"
        );
        options.ignore_damage = true;
        assert_eq!(
            folder.read(name, &cpu(), &options).unwrap().len(),
            50,
            "{name}"
        );
    }
}

#[test]
fn a_recording_may_start_between_key_frames() {
    let folder = Folder::new();
    for encoding in [
        "libx264",
        "libx264 -x264-params open-gop=1:b-adapt=0",
        "mpeg2video -bf 2",
    ] {
        let clip = folder.ffmpeg(&format!(
            "{PATTERN} -frames 60 -g 30 -c:v {encoding} -f mpegts -"
        ));
        std::fs::write(folder.path("late.ts"), &clip[clip.len() / 188 / 4 * 188..]).unwrap();
        let frames = folder
            .read("late.ts", &cpu(), &ReadOptions::default())
            .unwrap();
        assert_eq!(frames.len(), 30, "{encoding}");
    }
}

#[test]
fn what_is_not_a_video_is_named() {
    let folder = Folder::new();
    std::fs::write(folder.path("empty.mp4"), "").unwrap();
    folder.ffmpeg(&format!("{TONE} -t 0.1 sound.m4a"));
    for (name, words) in [
        ("empty.mp4", "damaged"),
        ("sound.m4a", "no picture"),
        ("", "folder"),
        ("absent.mp4", "absent.mp4"),
    ] {
        let error = folder
            .read(name, &cpu(), &ReadOptions::default())
            .unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
    }
}
