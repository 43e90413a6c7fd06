//! The format, sound and tags of outputs, the web preset, and ladders.

use crate::clips::{PATTERN, Studio, devices, psnr};

/// Scalers differ at sharp edges of colour.
const SOFT: &str = "gblur=sigma=6";
const TONE: &str = "-f lavfi -i sine=r=48000";

#[test]
fn the_web_preset_makes_one_format_of_any() {
    let studio = Studio::new();
    let uploads = [
        (
            "deep.mov",
            "-c:v prores_ks -pix_fmt yuv422p10le -colorspace bt709 -c:a pcm_s16le -ac 6",
            [176, 144],
        ),
        ("old.avi", "-c:v mjpeg -q:v 2 -c:a mp2", [176, 144]),
        (
            "odd.webm",
            "-vf scale=175:143,setsar=1 -crf 10 -c:a libopus",
            [174, 142],
        ),
        (
            "wide.ts",
            "-vf setdar=16/9 -c:v mpeg2video -q:v 2 -c:a ac3",
            [256, 144],
        ),
        ("rgb.mkv", "-c:v ffv1 -pix_fmt bgr0 -c:a flac", [176, 144]),
        (
            "turned.mp4",
            "-metadata location=+48.85+002.35/ -metadata title=Paris",
            [144, 176],
        ),
    ];
    for (name, options, _) in uploads {
        studio.ffmpeg(&format!("{PATTERN},{SOFT} {TONE} -t 0.2 {options} {name}"));
    }
    studio.turn("turned.mp4");
    let names = uploads.map(|(name, ..)| name).join(" -i ");
    for device in devices() {
        let said = studio.remarks(&format!(
            "run --each -i {names} --preset web --crf 1 -o web/ --device {device}"
        ));
        assert!(
            said.lines().count() == 1 && said.contains("deep.mov") && said.contains("stereo"),
            "{said}"
        );
        for (name, _, [width, height]) in uploads {
            let output = format!("web/{}.mp4", name.split('.').next().unwrap());
            let entries = "stream=codec_name,width,height,sample_aspect_ratio,pix_fmt,color_range,color_space,color_transfer,color_primaries,field_order,channels";
            let channels = if name == "deep.mov" { 2 } else { 1 };
            let expected = format!(
                "h264,{width},{height},1:1,yuv420p,tv,bt709,bt709,bt709,progressive\naac,{channels}"
            );
            assert_eq!(studio.probe(&output, entries), expected, "{name}");
            let scaling = format!(
                "-vf scale={width}:{height}:flags=bilinear+accurate_rnd+full_chroma_int -pix_fmt rgb24"
            );
            let quality = psnr(&studio.raw(&output, &scaling), &studio.raw(name, &scaling));
            assert!(quality > 35.0, "{name}: {quality} dB");
        }
    }
    assert_eq!(
        studio.probe("web/turned.mp4", "format_tags=title,location"),
        "Paris"
    );
    let bytes = std::fs::read(studio.path("web/old.mp4")).unwrap();
    let position = |name: &[u8]| bytes.windows(4).position(|word| word == name);
    assert!(position(b"moov") < position(b"mdat"));
}

#[test]
fn another_depth_shifts_the_levels() {
    let studio = Studio::new();
    studio.ffmpeg(&format!("{PATTERN} -frames 2 -c:v ffv1 in.mkv"));
    let original = studio.raw("in.mkv", "");
    for device in devices() {
        for depth in [10, 12, 16] {
            studio.kernbind(&format!(
                "run -i in.mkv --depth {depth} --codec ffv1 -o deep.mkv --device {device}"
            ));
            let shifted = original
                .iter()
                .flat_map(|sample| (u16::from(*sample) << (depth - 8)).to_le_bytes());
            assert!(
                studio.raw("deep.mkv", "") == Vec::from_iter(shifted),
                "{depth}"
            );
            studio.kernbind(&format!(
                "run -i deep.mkv --depth 8 --codec ffv1 -o back.mkv --device {device}"
            ));
            assert!(studio.raw("back.mkv", "") == original, "{depth}");
        }
    }
    let said = studio.remarks("run -i in.mkv --depth 16 --codec libx264 -o out.mp4");
    assert!(said.contains("cannot keep the video's depth"), "{said}");
    studio.assert_refused(
        "run -i in.mkv --depth 10 -o out.png",
        "only video has 10 bits",
    );
}

#[test]
fn the_pixel_format_is_the_one_asked_for() {
    let studio = Studio::new();
    studio.ffmpeg(&format!(
        "{PATTERN} -frames 2 -pix_fmt yuv444p10le -c:v ffv1 in.mkv"
    ));
    for (pixels, name) in [
        ("yuv420p", "a.mp4"),
        ("yuv422p10le", "b.mov"),
        ("gbrp12le", "c.mkv"),
        ("gray", "d.mkv --codec ffv1"),
        ("yuv444p", "e.y4m"),
    ] {
        assert_eq!(
            studio.remarks(&format!(
                "run -i in.mkv --pixel-format {pixels} --crf 0 -o {name}"
            )),
            ""
        );
        let name = &name[..5];
        assert_eq!(studio.probe(name, "stream=pix_fmt"), pixels);
        let quality = psnr(
            &studio.raw(name, "-pix_fmt gray"),
            &studio.raw("in.mkv", "-pix_fmt gray"),
        );
        assert!(quality > 40.0, "{pixels}: {quality} dB");
    }
    for (options, reason) in [
        ("--pixel-format yuv999 -o out.mp4", "not a pixel format"),
        ("--pixel-format rgb24 -o out.webm", "is taken by none of"),
        (
            "--pixel-format yuv420p --depth 10 -o out.mp4",
            "leave one out",
        ),
        (
            "--encoder-option pixel_format=yuv420p -o out.mp4",
            "use --pixel-format",
        ),
        ("--encoder-option video_size=64x64 -o out.mp4", "--size"),
        ("--preset web -o out.png", "--preset is for video outputs"),
        ("--preset web -o out.webm", "makes MP4 files"),
        (
            "--preset web --channels 4 -o out.mp4",
            "leave out --channels",
        ),
        (
            "tonemap -p white=0 -o out.mp4",
            "`white` takes at least 1 and at most 10000, not `0`",
        ),
        ("--preset slow -o out.mp4", "--encoder-option preset=slow"),
    ] {
        studio.assert_refused(&format!("run -i in.mkv {options}"), reason);
    }
}

#[test]
fn one_side_keeps_the_displayed_shape() {
    let studio = Studio::new();
    studio.ffmpeg(&format!("{PATTERN} -frames 1 -vf setsar=2 in.mp4"));
    for (size, name, expected) in [
        ("x72", "out.mp4", "176,72"),
        ("100x", "out.mp4", "100,40"),
        ("100x", "out.png", "100,41"),
    ] {
        studio.kernbind(&format!("run invert -i in.mp4 --size {size} -o {name}"));
        assert_eq!(studio.probe(name, "stream=width,height"), expected);
    }
    studio.kernbind("run resize -i out.png --size x82 -o large.png");
    assert_eq!(studio.probe("large.png", "stream=width,height"), "200,82");
}

#[test]
fn sound_and_tags_go_as_they_are_told() {
    let studio = Studio::new();
    let tags = "-metadata title=Secret -metadata:s:a language=fra -metadata:s:a title=Hidden";
    studio.ffmpeg(&format!(
        "{PATTERN} {TONE} -t 0.2 {tags} -c:a pcm_s16le in.mkv"
    ));
    for (audio, expected) in [
        ("none", "h264"),
        ("copy", "h264\npcm_s16le"),
        ("opus", "h264\nopus"),
        ("flac", "h264\nflac"),
    ] {
        assert_eq!(
            studio.remarks(&format!("run -i in.mkv --audio {audio} -o out.mkv")),
            ""
        );
        assert_eq!(studio.probe("out.mkv", "stream=codec_name"), expected);
    }
    assert!(studio.ffmpeg("-i out.mkv -f s16le -") == studio.ffmpeg("-i in.mkv -f s16le -"));
    studio.assert_refused(
        "run -i in.mkv --audio copy -o out.webm",
        "webm cannot hold it",
    );
    studio.assert_refused(
        "run -i in.mkv --audio aac -o out.webm",
        "cannot become aac in webm",
    );
    studio.assert_refused(
        "run -i in.mkv --audio libx264 -o out.mkv",
        "no sound encoder",
    );
    studio.kernbind("run -i in.mkv --strip-metadata -o out.mkv");
    assert_eq!(
        studio.probe("out.mkv", "format_tags=title:stream_tags=title,language"),
        "fra"
    );
}

#[test]
fn sound_that_changes_its_channels_is_not_copied_in_silence() {
    let studio = Studio::new();
    let part = |options: &str| {
        studio.ffmpeg(&format!(
            "{PATTERN} {TONE} -t 0.4 -c:v libx264 -c:a aac {options} -f mpegts -"
        ))
    };
    studio.write(
        "in.ts",
        [part("-ac 2"), part("-ac 6 -output_ts_offset 0.43")].concat(),
    );
    assert!(
        studio
            .remarks("run -i in.ts -o out.mp4")
            .contains("add `--audio aac`")
    );
    for options in ["--audio aac", "--preset web"] {
        assert!(
            !studio
                .remarks(&format!("run -i in.ts {options} -o out.mp4"))
                .contains("changes")
        );
        let seconds = studio.ffmpeg("-xerror -i out.mp4 -ac 1 -f u8 -").len() as f64 / 48e3;
        assert!(seconds > 0.8, "{seconds}");
    }
}

#[test]
fn a_ladders_sizes_switch_on_the_same_frames() {
    let studio = Studio::new();
    studio.ffmpeg(&format!(
        "{PATTERN},{SOFT} {TONE} -t 4.6 -preset ultrafast in.mp4"
    ));
    let command =
        "run -i in.mp4 --ladder 36,144,72 --encoder-option preset=veryfast -o new/hls/all.m3u8";
    assert_eq!(studio.remarks(command), "");
    let master = std::fs::read_to_string(studio.path("new/hls/all.m3u8")).unwrap();
    assert_eq!(master.matches(",mp4a.40.2\"").count(), 3, "{master}");
    for (number, [width, height]) in [[176, 144], [88, 72], [44, 36]].into_iter().enumerate() {
        let playlist = format!("new/hls/all-{height}p.m3u8");
        let frames = String::from_utf8(studio.here(&format!(
            "ffprobe {playlist} -select_streams v -of csv=p=0 -show_entries packet=flags"
        )))
        .unwrap();
        let keys = frames
            .split_whitespace()
            .enumerate()
            .filter(|(_, flags)| flags.starts_with('K'));
        assert_eq!(Vec::from_iter(keys.map(|(index, _)| index)), [0, 50, 100]);
        let text = std::fs::read_to_string(studio.path(&playlist)).unwrap();
        let lengths = Vec::from_iter(
            text.lines()
                .filter_map(|line| line.strip_prefix("#EXTINF:")),
        );
        assert_eq!(lengths, ["2.000000,", "2.000000,", "0.600000,"]);
        let found = studio.here(&format!("ffmpeg -i new/hls/all.m3u8 -map 0:v:{number} -fps_mode passthrough -pix_fmt rgb24 -f rawvideo -"));
        let quality = psnr(
            &found,
            &studio.raw(
                "in.mp4",
                &format!("-s {width}x{height} -sws_flags bilinear -pix_fmt rgb24"),
            ),
        );
        assert!(quality > 27.0, "{height}: {quality} dB");
        let seconds = studio.here(&format!("ffmpeg -i {playlist} -f u8 -")).len() as f64 / 48e3;
        assert!((seconds - 4.6).abs() < 0.05, "{seconds}");
    }
}

#[test]
fn a_ladder_appears_whole_or_not_at_all() {
    let studio = Studio::new();
    studio.ffmpeg(&format!(
        "{PATTERN} -t 3 -preset ultrafast -movflags +faststart in.mp4"
    ));
    let bytes = std::fs::read(studio.path("in.mp4")).unwrap();
    studio.write("cut.mp4", &bytes[..bytes.len() * 9 / 10]);
    studio.assert_refused(
        "run -i cut.mp4 --ladder 72,36 -o hls/master.m3u8",
        "cut off",
    );
    studio.assert_refused("run -i in.mp4 --ladder 72,36 -o hls.mp4", "master.m3u8");
    studio.assert_refused(
        "run -i in.mp4 --ladder 71 -o hls/master.m3u8",
        "even heights",
    );
    studio.assert_refused("run -i in.mp4 -o hls/master.m3u8", "--ladder 1080");
    assert!(!studio.path("hls").exists());
}

#[test]
fn narrow_video_is_scaled_by_short_code() {
    let studio = Studio::new();
    studio.ffmpeg(&format!("{PATTERN} -frames 1 -s 64x48 in.mp4"));
    let code = studio.kernbind("show -i in.mp4 --size 32x24 -o out.mp4");
    assert!(code.len() < 200_000, "{}", code.len());
}
