//! Time: excerpts, frame rates, timecodes and wrong timestamps.

use crate::clips::{PATTERN, Studio, devices};

const FRAME: usize = 176 * 144 * 3 / 2;

fn frames(raw: &[u8], numbers: impl IntoIterator<Item = usize>) -> Vec<u8> {
    numbers
        .into_iter()
        .flat_map(|number| raw[number * FRAME..][..FRAME].to_vec())
        .collect()
}

#[test]
fn an_excerpt_is_the_same_frames_however_it_is_found() {
    let studio = Studio::new();
    let sound = "-f lavfi -i anoisesrc=r=8000:seed=1";
    for (name, options) in [
        ("closed.mov", "-preset veryfast -g 20"),
        (
            "open.mov",
            "-preset veryfast -x264-params keyint=20:open-gop=1",
        ),
        (
            "hevc.mov",
            "-c:v libx265 -preset ultrafast -x265-params log-level=none:keyint=20:min-keyint=10",
        ),
        ("closed.mkv", "-preset veryfast -g 20"),
    ] {
        studio.ffmpeg(&format!(
            "{PATTERN} {sound} -t 10 {options} -c:a pcm_u8 {name}"
        ));
    }
    studio.ffmpeg("-ss 0.52 -i closed.mov -c copy edited.mov");
    for name in [
        "closed.mov",
        "open.mov",
        "hevc.mov",
        "closed.mkv",
        "edited.mov",
    ] {
        let all = studio.raw(name, "");
        for first in [7, 159, 160, 178, 221] {
            let seconds = [first, first + 5].map(|number| number as f64 / 25.0);
            for range in [
                format!("--frames {first}:{}", first + 5),
                format!("--trim {}:{}", seconds[0], seconds[1]),
            ] {
                let played = studio.kernbind(&format!("run -i {name} {range} -o -"));
                let pictures = played[played.len() - 5 * (FRAME + 6)..].chunks(FRAME + 6);
                let found = Vec::from_iter(pictures.flat_map(|picture| picture[6..].to_vec()));
                assert!(
                    found == frames(&all, first..first + 5) && played.len() < 6 * FRAME,
                    "{name} {range}"
                );
            }
        }
    }
    studio.kernbind("run -i closed.mov --trim 8:9 -o out.mov");
    let (all, part) = (
        studio.ffmpeg("-i closed.mov -f u8 -"),
        studio.ffmpeg("-i out.mov -f u8 -"),
    );
    let start = all
        .windows(64)
        .position(|window| window == &part[..64])
        .unwrap();
    assert!(
        (64_000..65_100).contains(&start) && part[..6900] == all[start..][..6900],
        "{start}"
    );
    studio.assert_refused("run -i closed.mov --trim 20: -o null", "ends at 10.000 s");
    studio.assert_refused(
        "run -i closed.mov --trim 1: --frames 3: -o null",
        "leave one out",
    );
}

#[test]
fn another_rate_drops_and_repeats_frames() {
    let studio = Studio::new();
    studio.ffmpeg(&format!("{PATTERN} -frames 10 -c:v ffv1 in.mkv"));
    studio.ffmpeg("-f lavfi -i color=yellow:s=40x40 -frames 1 logo.png");
    for device in devices() {
        // A repeat must not be drawn on twice.
        let mark = format!(
            "watermark in.mkv --logo logo.png --opacity 0.5 --codec ffv1 --device {device}"
        );
        studio.kernbind(&format!("{mark} -o plain.mkv"));
        let all = studio.raw("plain.mkv", "");
        for (rate, numbers) in [
            (10, vec![0, 2, 5, 7]),
            (25, Vec::from_iter(0..10)),
            (50, Vec::from_iter((0..20).map(|slot| slot / 2))),
        ] {
            studio.kernbind(&format!("{mark} --fps {rate} -o out.mkv"));
            assert!(studio.raw("out.mkv", "") == frames(&all, numbers), "{rate}");
            assert_eq!(
                studio.probe("out.mkv", "stream=avg_frame_rate:format=duration"),
                format!("{rate}/1\n0.400000")
            );
        }
    }
}

#[test]
fn a_variable_rate_is_not_made_constant_in_silence() {
    let studio = Studio::new();
    studio.ffmpeg(&format!(
        "{PATTERN} -frames 6 -vf setpts=(N+5*gt(N\\,2))/25/TB -fps_mode passthrough -c:v ffv1 in.mkv"
    ));
    assert!(
        studio
            .remarks("run -i in.mkv -o out.y4m")
            .contains("--fps drops and repeats")
    );
    studio.kernbind("run -i in.mkv --fps 30000/1001 -o out.y4m");
    assert_eq!(studio.probe("out.y4m", "stream=r_frame_rate"), "30000/1001");
    assert_eq!(studio.remarks("run -i in.mkv --fps 25 -o out.y4m"), "");
    assert!(
        studio.raw("out.y4m", "")
            == frames(&studio.raw("in.mkv", ""), [0, 1, 2, 2, 2, 2, 2, 2, 3, 4, 5])
    );
}

#[test]
fn a_wrong_timestamp_moves_no_other_frame() {
    let studio = Studio::new();
    studio.ffmpeg(&format!("{PATTERN} -frames 12 -preset ultrafast good.mp4"));
    let times = |name| {
        studio
            .probe(name, "frame=pts_time")
            .split(|c: char| c == ',' || c.is_whitespace())
            .filter_map(|word| word.parse().ok())
            .collect::<Vec<f64>>()
    };
    for (wrong, is_pause) in [
        ("eq(N\\,5)", false),
        ("between(N\\,5\\,6)", false),
        ("gte(N\\,5)", true),
    ] {
        studio.ffmpeg(&format!(
            "-i good.mp4 -c copy -bsf:v setts=pts=PTS+{wrong}*300/TB in.mp4"
        ));
        let said = studio.remarks("run -i in.mp4 -o out.mp4");
        assert_eq!(
            said.contains("in.mp4, at 0.200 s (frame 5): a timestamp"),
            !is_pause,
            "{said}"
        );
        assert_eq!(
            times("out.mp4"),
            times(if is_pause { "in.mp4" } else { "good.mp4" })
        );
    }
}

#[test]
fn an_excerpt_has_its_own_timecode() {
    let studio = Studio::new();
    studio.ffmpeg(&format!(
        "{PATTERN} -t 1.6 -preset ultrafast -timecode 10:00:00:00 in.mov"
    ));
    for (options, expected) in [
        ("", "10:00:00:00"),
        ("--frames 30:33", "10:00:01:05"),
        ("--trim 1.2: --fps 50", "10:00:01:10"),
    ] {
        assert_eq!(
            studio.remarks(&format!("run -i in.mov {options} -o out.mov")),
            ""
        );
        assert_eq!(
            studio.probe("out.mov -select_streams d", "stream_tags=timecode"),
            expected
        );
    }
}

#[test]
fn a_change_of_aspect_is_told_with_the_files_name() {
    let studio = Studio::new();
    let part = |options: &str| {
        studio.ffmpeg(&format!(
            "{PATTERN} -t 0.2 -c:v libx264 {options} -f mpegts -"
        ))
    };
    studio.write(
        "in.ts",
        [part(""), part("-vf setsar=2 -output_ts_offset 0.2")].concat(),
    );
    let said = studio.remarks("run -i in.ts -o null");
    assert!(
        said.contains("in.ts, at") && said.contains("change of aspect ratio"),
        "{said}"
    );
}

#[test]
fn a_new_rate_keeps_to_the_trimmed_time() {
    let studio = Studio::new();
    studio.ffmpeg(&format!(
        "{PATTERN} -f lavfi -i sine=r=48000 -t 3 -c:v ffv1 -c:a pcm_u8 in.mkv"
    ));
    let all = studio.raw("in.mkv", "");
    for (options, numbers, seconds) in [
        ("1.1:2.1 --fps 2", vec![27, 40], 1.0),
        ("1:2.5 --fps 1", vec![25, 50], 1.5),
        ("1:1.5 --fps 0.2", vec![25], 0.5),
    ] {
        studio.kernbind(&format!(
            "run -i in.mkv --trim {options} --codec ffv1 -o out.mkv"
        ));
        assert!(
            studio.raw("out.mkv", "") == frames(&all, numbers),
            "{options}"
        );
        let sound = studio.ffmpeg("-i out.mkv -f u8 -").len() as f64 / 48e3;
        assert!((sound - seconds).abs() < 0.03, "{options}: {sound}");
    }
}
