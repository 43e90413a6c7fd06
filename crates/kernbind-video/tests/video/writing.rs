//! An output keeps all that its input had.

use kernbind_types::{FrameFormat, FrameLayout, Packing};
use kernbind_video::{
    Destination, ErrorKind, HostFrame, Ratio, ReadOptions, Timing, WriteOptions, Writer,
};

use crate::clips::{Folder, PATTERN, TONE, assert_times, cpu, devices, lossless, raw};

const LOOK: &str = "-select_streams v -show_entries stream=width,height,pix_fmt,sample_aspect_ratio,color_range,\
    color_space,color_transfer,color_primaries,chroma_location,field_order";

#[test]
fn lossless_output_has_the_same_samples_and_tags() {
    let folder = Folder::new();
    for options in [
        "-pix_fmt yuv420p",
        "-vf setsar=4/3 -pix_fmt yuv422p10le -colorspace bt470bg -color_primaries bt470bg -color_trc gamma28",
        "-pix_fmt yuv444p -color_range pc -colorspace bt709 -chroma_sample_location center",
        "-vf setfield=bff -flags +ildct",
        "-c:v libx265 -x265-params log-level=none -pix_fmt yuv420p10le -color_trc arib-std-b67 -colorspace bt2020nc",
        "-vf scale=161:145 -c:v libvpx-vp9 -cpu-used 8",
    ] {
        folder.ffmpeg(&format!("{PATTERN} -frames 4 {options} in.mp4"));
        let expected = (folder.probe("in.mp4", LOOK), folder.raw("in.mp4", ""));
        for device in devices() {
            folder
                .transcode(
                    ["in.mp4", "out.mp4"],
                    &device,
                    &ReadOptions::default(),
                    &lossless(),
                )
                .unwrap();
            assert_eq!(
                folder.probe("out.mp4", LOOK),
                expected.0,
                "{options} on {device}"
            );
            assert!(
                folder.raw("out.mp4", "") == expected.1,
                "{options} on {device}"
            );
        }
    }
}

#[test]
fn rgb_and_alpha_survive_where_they_can() {
    let folder = Folder::new();
    folder.ffmpeg(&format!(
        "{PATTERN} -frames 3 -vf format=rgba,noise=alls=40,colorkey=red:0.3:0.3 -c:v png in.mov"
    ));
    let mut options = WriteOptions::default();
    options.codec = Some("ffv1".into());
    folder
        .transcode(
            ["in.mov", "out.mkv"],
            &cpu(),
            &ReadOptions::default(),
            &options,
        )
        .unwrap();
    assert!(folder.raw("out.mkv", "-pix_fmt rgba") == folder.raw("in.mov", ""));

    let alpha = |name| {
        let frames = folder.read(name, &cpu(), &ReadOptions::default()).unwrap();
        frames[0]
            .download(&cpu().queue().unwrap())
            .unwrap()
            .samples(3)
    };
    folder.convert("in.mov", "out.webm");
    let error: u32 = alpha("in.mov")
        .iter()
        .zip(alpha("out.webm"))
        .map(|(a, b)| u32::from(a.abs_diff(b)))
        .sum();
    assert!(error < 176 * 144 * 5, "{error}");

    folder.convert("in.mov", "out.mp4");
    assert_eq!(
        folder.probe(
            "out.mp4",
            "-show_entries stream=codec_name,pix_fmt,color_space"
        ),
        ["h264,yuv420p,bt709"]
    );
}

#[test]
fn every_container_has_a_default_that_keeps_each_frame() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{PATTERN} {TONE} -t 0.4 in.mp4"));
    let original = folder.raw("in.mp4", "");
    for extension in [
        "MP4", "mov", "mkv", "webm", "avi", "ts", "mpg", "flv", "nut", "y4m", "h264", "gif",
    ] {
        let name = format!("out.{extension}");
        folder.convert("in.mp4", &name);
        let decoded = folder.raw(&name, "-pix_fmt yuv420p");
        assert_eq!(decoded.len(), original.len(), "{name}");
        let error: usize = decoded
            .iter()
            .zip(&original)
            .map(|(a, b)| usize::from(a.abs_diff(*b)))
            .sum();
        assert!(
            error < original.len() * if extension == "gif" { 12 } else { 1 },
            "{name}: {error}"
        );
    }
}

#[test]
fn timing_is_kept_and_sound_stays_in_step() {
    let folder = Folder::new();
    folder.ffmpeg(&format!(
        "{PATTERN} {TONE} -t 3 -vf setpts=N*N/4+N+13 -fps_mode passthrough variable.mp4"
    ));
    folder.ffmpeg(&format!("{PATTERN} {TONE} -t 2 plain.mp4"));
    folder.ffmpeg("-ss 0.5 -i plain.mp4 -c copy edited.mp4");
    for name in ["variable.mp4", "edited.mp4"] {
        folder.convert(name, "out.mp4");
        assert_times(
            &folder.times("out.mp4", "v"),
            &folder.times(name, "v"),
            name,
        );
        assert_times(
            &folder.times("out.mp4", "a"),
            &folder.times(name, "a"),
            name,
        );
        let sound = |name| folder.ffmpeg(&format!("-i {name} -f s16le -"));
        assert!(sound("out.mp4") == sound(name), "{name}");
    }

    let mut options = ReadOptions::default();
    (options.first_frame, options.end_frame) = (10, Some(30));
    folder
        .transcode(
            ["plain.mp4", "part.mp4"],
            &cpu(),
            &options,
            &WriteOptions::default(),
        )
        .unwrap();
    assert_times(
        &folder.times("part.mp4", "v"),
        &folder.times("plain.mp4", "v")[..20],
        "an excerpt",
    );
    let sound = folder
        .times("plain.mp4", "a")
        .into_iter()
        .map(|time| time - 0.4);
    let sound: Vec<_> = sound.filter(|time| (0.0..0.8).contains(time)).collect();
    assert_times(&folder.times("part.mp4", "a"), &sound, "an excerpt's sound");
}

#[test]
fn other_streams_are_copied_or_converted() {
    let folder = Folder::new();
    std::fs::write(
        folder.path("text.srt"),
        "1\n00:00:00,200 --> 00:00:00,700\nHello\n",
    )
    .unwrap();
    let chapters =
        ";FFMETADATA1\ntitle=Holiday\n[CHAPTER]\nTIMEBASE=1/10\nSTART=0\nEND=10\ntitle=Arrival\n";
    std::fs::write(folder.path("tags.txt"), chapters).unwrap();
    folder.ffmpeg(&format!("{PATTERN} {TONE} -i text.srt -i tags.txt -map_metadata 3 -t 1 -c:a pcm_u8 -metadata:s:a language=fra in.mkv"));
    for (name, streams) in [
        ("out.mkv", ["h264", "pcm_u8,fra", "ass"]),
        ("out.mp4", ["h264,und", "aac,fra", "mov_text,und"]),
        ("out.webm", ["vp9", "opus,fra", "webvtt"]),
    ] {
        folder.convert("in.mkv", name);
        assert_eq!(
            folder.probe(name, "-show_entries stream=codec_name:stream_tags=language")[..3],
            streams
        );
        assert_eq!(
            folder.probe(name, "-show_entries format_tags=title"),
            ["Holiday"]
        );
        assert_eq!(
            folder.probe(name, "-show_entries chapter=end_time:chapter_tags=title"),
            ["1.000000,Arrival"]
        );
        let text = String::from_utf8(folder.ffmpeg(&format!("-i {name} -f srt -"))).unwrap();
        assert!(
            text.contains("00:00:00,2") && text.contains("Hello"),
            "{name}: {text}"
        );
        let samples = folder.ffmpeg(&format!("-i {name} -ar 8000 -f s8 -"));
        let rises = samples
            .windows(2)
            .filter(|pair| (pair[0] as i8) < 4 && (pair[1] as i8) >= 4)
            .count();
        assert!(
            samples.len().abs_diff(8000) < 400 && rises.abs_diff(440) < 4,
            "{name}: {} samples, {rises} waves",
            samples.len()
        );
    }
}

#[test]
fn a_turn_is_kept_or_applied_and_never_both() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{PATTERN} -frames 2 plain.mp4"));
    let plain = std::fs::read(folder.path("plain.mp4")).unwrap();
    let matrix_at = plain.windows(4).position(|word| word == b"tkhd").unwrap() + 44;
    for turn in 1..8 {
        let [x, y] = [1, 2].map(|bit| {
            if turn & bit == 0 {
                1i32 << 16
            } else {
                -1 << 16
            }
        });
        let cells = if turn & 4 == 0 {
            [x, 0, 0, 0, y]
        } else {
            [0, x, 0, y, 0]
        };
        let mut turned = plain.clone();
        turned[matrix_at..matrix_at + 20]
            .copy_from_slice(cells.map(i32::to_be_bytes).as_flattened());
        std::fs::write(folder.path("in.mp4"), turned).unwrap();
        for name in ["out.mp4", "out.mkv"] {
            folder
                .transcode(
                    ["in.mp4", name],
                    &cpu(),
                    &ReadOptions::default(),
                    &lossless(),
                )
                .unwrap();
            assert!(
                folder.raw(name, "") == folder.raw("in.mp4", ""),
                "turn {turn} in {name}"
            );
        }
    }
}

#[test]
fn hdr_metadata_is_carried_over() {
    let folder = Folder::new();
    let metadata = "master-display=G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,50):max-cll=900,300";
    folder.ffmpeg(&format!("{PATTERN} -frames 2 -c:v libx265 -pix_fmt yuv420p10le -vf setparams=color_trc=smpte2084 -x265-params log-level=none:{metadata} in.mp4"));
    folder.convert("in.mp4", "out.mp4");
    // Without its container, the stream still says it all.
    folder.ffmpeg("-i out.mp4 -c copy out.hevc");
    let light = |name| {
        folder.probe(name, "-read_intervals %+#1 -show_entries side_data=red_x,green_y,max_luminance,min_luminance,max_content,max_average").join(",")
    };
    assert!(
        light("in.mp4").contains("34000/50000,34500/50000,50/10000,10000000/10000")
            && light("in.mp4").contains("900,300")
    );
    assert_eq!(light("out.hevc"), light("in.mp4"));
}

#[test]
fn a_video_can_be_made_from_nothing_in_any_layout() {
    let folder = Folder::new();
    let rate = Ratio::new(24, 1).unwrap();
    for (packing, depth, shift) in [
        (Packing::Planar, 8, 0),
        (Packing::SemiPlanar, 8, 0),
        (Packing::SemiPlanar, 10, 6),
        (Packing::Planar, 12, 4),
    ] {
        let layout = FrameLayout::aligned(
            FrameFormat {
                depth,
                ..FrameFormat::standard([70, 66])
            },
            packing,
            shift,
        );
        for device in devices() {
            let output = Destination::File(folder.path("out.mkv"));
            let mut writer =
                Writer::create(&output, &device, layout, rate, None, &lossless()).unwrap();
            let frames = [0, 1, 2].map(|index| {
                let mut host = HostFrame::zeroed(layout).unwrap();
                host.planes
                    .iter_mut()
                    .for_each(|plane| plane.make_mut().unwrap().fill_with(|| fastrand::u8(..)));
                host.upload(&device.queue().unwrap(), Timing::regular(index, rate))
                    .unwrap()
            });
            frames
                .iter()
                .for_each(|frame| writer.write(frame.clone()).unwrap());
            writer.finish().unwrap();
            assert!(
                folder.raw("out.mkv", "") == raw(&frames, &device),
                "{layout:?} on {device}"
            );
            assert_times(
                &folder.times("out.mkv", "v"),
                &[0.0, 1.0 / 24.0, 2.0 / 24.0],
                "from nothing",
            );
        }
    }
}

#[test]
fn an_output_may_replace_its_input() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{PATTERN} -frames 5 clip.mp4"));
    let before = folder.raw("clip.mp4", "");
    folder
        .transcode(
            ["clip.mp4", "clip.mp4"],
            &cpu(),
            &ReadOptions::default(),
            &lossless(),
        )
        .unwrap();
    assert!(folder.raw("clip.mp4", "") == before);
    assert_eq!(folder.names(), ["clip.mp4"]);
}

#[test]
fn wrong_options_are_named() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{PATTERN} -frames 1 in.mp4"));
    let refusal = |name, change: fn(&mut WriteOptions)| {
        let mut options = WriteOptions::default();
        change(&mut options);
        let error = folder
            .transcode(["in.mp4", name], &cpu(), &ReadOptions::default(), &options)
            .unwrap_err();
        assert_eq!(
            (error.kind(), folder.names().len()),
            (ErrorKind::Usage, 1),
            "{error}"
        );
        error.to_string()
    };
    assert!(refusal("out.wav", |_| {}).contains(".mp4"));
    assert!(refusal("out.mp4", |options| options.codec = Some("x265".into())).contains("libx265"));
    assert!(
        refusal("out.mp4", |options| options
            .encoder_options
            .push(("presett".into(), "fast".into())))
        .contains("`presett`")
    );
    assert!(
        refusal("out.mp4", |options| options
            .encoder_options
            .push(("preset".into(), "quick".into())))
        .contains("quick")
    );
    assert!(refusal("out.mp4", |options| options.crf = Some(-1.0)).contains("out of range"));
}
