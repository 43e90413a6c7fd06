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
        // The decoder's threads run ahead of the frame that is named.
        let ahead = std::thread::available_parallelism().unwrap().get() + 4;
        let is_named = |frame| error.to_string().contains(&format!("(frame {frame})"));
        assert!(
            error.kind() == ErrorKind::Damaged && (25usize.saturating_sub(ahead)..30).any(is_named),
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
fn a_frame_that_is_left_out_near_the_end_takes_no_other_with_it() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{PATTERN} -frames 20 -c:v prores clip.mov"));
    let whole = std::fs::read(folder.path("clip.mov")).unwrap();
    let mut options = ReadOptions::default();
    options.ignore_damage = true;
    for start in &folder.probe("clip.mov", "-show_entries packet=pos")[15..] {
        let (mut bytes, start) = (whole.clone(), start.parse::<usize>().unwrap());
        bytes[start..start + 64].fill(0);
        std::fs::write(folder.path("clip.mov"), bytes).unwrap();
        assert_eq!(folder.read("clip.mov", &cpu(), &options).unwrap().len(), 19);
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

#[test]
fn a_playlist_opens_nothing_whatever_it_is_called() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{PATTERN} -frames 2 other.ts"));
    let other = folder.path("other.ts").display().to_string();
    for list in [
        "ffconcat version 1.0\nfile other.ts\n".to_owned(),
        "ffconcat version 1.0\nfile list.mp4\n".to_owned(),
        format!("#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{other}\n#EXT-X-ENDLIST\n"),
    ] {
        std::fs::write(folder.path("list.mp4"), &list).unwrap();
        let error = folder
            .read("list.mp4", &cpu(), &ReadOptions::default())
            .unwrap_err();
        // A newer FFmpeg knows HLS only under its own extension.
        assert!(
            list.starts_with('#') || error.to_string().contains("playlist"),
            "{error}"
        );
    }
}

#[test]
fn a_few_bytes_cannot_claim_a_huge_picture() {
    let folder = Folder::new();
    let gif =
        b"GIF89a\x80\x3e\x80\x3e\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\x01\0\x01\0\0\x02\x02D\x01\0;";
    for (name, bytes) in [
        (
            "a.y4m",
            &b"YUV4MPEG2 W16000 H16000 F25:1 Ip C420jpeg\nFRAME\nabc"[..],
        ),
        ("a.gif", gif),
    ] {
        std::fs::write(folder.path(name), bytes).unwrap();
        let error = folder
            .read(name, &cpu(), &ReadOptions::default())
            .unwrap_err();
        assert!(error.to_string().contains("16000×16000"), "{error}");
    }
}
