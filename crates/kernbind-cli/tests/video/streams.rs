//! The other places that frames come from and go to: nothing, pipes, pictures and tables.

use std::io::Read;
use std::process::Stdio;

use crate::clips::{Look, PATTERN, Studio, assert_close, numbers, positions};

const COUNTER: &str = "#bind layer &count float persist\n#bind layer &!out float3\n\
    @KERNEL { @count += 1; @out.set((float3)(@count / 255, @Frame / 255.0f, @Time)); }";

#[test]
fn a_simulation_needs_no_input() {
    let studio = Studio::new();
    studio.write(
        "count.cl",
        COUNTER
            .replace("&count", "&__count")
            .replace("@count", "@__count"),
    );
    let expected = (2..6).flat_map(|frame| {
        [
            f64::from(frame - 1),
            f64::from(frame),
            f64::from(frame) * 255.0 / 10.0,
        ]
        .repeat(6 * 4)
    });
    studio.kernbind("run count.cl --size 6x4 --frames 2:6 --fps 10 --crf 0 -o out.mkv -o plain.y4m --preview sheet.png");
    assert_close(
        &numbers(&studio.raw("out.mkv", "-pix_fmt rgb24")),
        &expected.collect::<Vec<_>>(),
        0.5,
        "RGB",
    );
    assert_eq!(studio.probe("out.mkv", "format=duration"), "0.400000");
    let look = Look {
        size: [6, 4],
        weights: [0.2126, 0.0722],
        ..Look::PLAIN
    };
    let last = look
        .frames(&studio.raw("plain.y4m", ""))
        .pop()
        .unwrap()
        .map(|plane| plane[0]);
    assert_close(
        &last,
        &look.yuv([4.0 / 255.0, 5.0 / 255.0, 0.5]),
        0.51,
        "YUV",
    );
    assert!(studio.path("sheet.png").exists());

    let output = studio.attempt("run count.cl --size 6x4 -o endless.mp4");
    assert!(
        output.status.code() == Some(2)
            && String::from_utf8_lossy(&output.stderr).contains("--frames")
    );
}

#[test]
fn frames_become_pictures_and_rows_of_a_table() {
    let studio = Studio::new();
    studio.ffmpeg(&format!("{PATTERN} -frames 5 in.mp4"));
    let frames = Look::PLAIN.frames(&studio.raw("in.mp4", ""));
    let rgb = |index: usize| {
        positions([176, 144])
            .flat_map(|at| Look::PLAIN.rgb(&frames[index], at))
            .map(|value| value * 255.0)
            .collect::<Vec<_>>()
    };
    studio.kernbind("run -i in.mp4 --frames 2:4 -o frame%02d.png -o last.png");
    for (name, index) in [("frame02.png", 2), ("frame03.png", 3), ("last.png", 3)] {
        assert_close(&numbers(&studio.raw(name, "")), &rgb(index), 0.51, name);
    }

    studio.kernbind("run stats -i in.mp4 -o stats.json");
    let table: serde_json::Value =
        serde_json::from_slice(&std::fs::read(studio.path("stats.json")).unwrap()).unwrap();
    let column = |name: &str| {
        table[name]
            .as_array()
            .unwrap()
            .iter()
            .map(|number| number.as_f64().unwrap())
            .collect::<Vec<_>>()
    };
    let means: Vec<_> = (0..5)
        .map(|index| rgb(index).iter().sum::<f64>() / (255.0 * 3.0 * 176.0 * 144.0))
        .collect();
    assert_close(&column("mean"), &means, 1e-4, "means");
    assert_close(
        &column("time"),
        &[0.0, 0.04, 0.08, 0.12, 0.16],
        1e-9,
        "times",
    );
}

#[test]
fn a_frame_of_another_size_among_pictures_leaves_no_output() {
    let studio = Studio::new();
    studio.ffmpeg(&format!(
        "{PATTERN} -frames 3 in%d.png -frames 1 -s 10x10 in4.png"
    ));
    let output = studio.attempt("run -i in%d.png -o out%d.png -o out.mp4");
    assert!(
        output.status.code() == Some(1)
            && String::from_utf8_lossy(&output.stderr).contains("in4.png")
    );
    assert_eq!(std::fs::read_dir(studio.path("")).unwrap().count(), 4);
}

#[test]
fn pipes_go_in_and_out_and_a_player_may_leave() {
    let studio = Studio::new();
    studio.ffmpeg(&format!("{PATTERN} -frames 10 in.mkv"));
    let mut command = studio.command("run -i - -o -");
    let output = command
        .stdin(std::fs::File::open(studio.path("in.mkv")).unwrap())
        .output()
        .unwrap();
    studio.write("out.y4m", output.stdout);
    assert!(studio.raw("out.y4m", "") == studio.raw("in.mkv", ""));

    studio.write("grey.cl", "#bind layer &!out\n@KERNEL { @out.set(0.5f); }");
    let mut endless = studio
        .command("run grey.cl --size 64x64 -o -")
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    endless
        .stdout
        .take()
        .unwrap()
        .read_exact(&mut vec![0; 1 << 20])
        .unwrap();
    assert!(endless.wait().unwrap().success());
}

#[test]
fn info_and_show_know_videos() {
    let studio = Studio::new();
    studio.ffmpeg(&format!("{PATTERN} -f lavfi -i sine -t 1 in.mp4"));
    let info = String::from_utf8(studio.kernbind("info in.mp4")).unwrap();
    for words in [
        "h264 video, 176×144",
        "25 frames",
        "BT.601",
        "aac audio",
        "#bind layer &UV float2",
    ] {
        assert!(info.contains(words), "{info}");
    }
    let plan = String::from_utf8(studio.kernbind("show invert -i in.mp4 -o out.mp4")).unwrap();
    assert_eq!(
        plan.matches("launch invert").count() + plan.matches("launch convert").count(),
        1,
        "{plan}"
    );
    assert!(!studio.path("out.mp4").exists());
}

#[test]
fn a_pipeline_file_says_the_same_as_the_flags() {
    let studio = Studio::new();
    studio.ffmpeg(&format!("{PATTERN} -frames 9 in.mp4"));
    let settings = "inputs = ['in.mp4']\noutputs = ['out.mkv']\nframes = '2:5'\ncodec = 'ffv1'\nencoder-options = { slices = 4 }";
    studio.write(
        "job.toml",
        format!("{settings}\n[[step]]\nkernel = 'rotate180'"),
    );
    studio.kernbind("run job.toml");
    assert!(
        studio.raw("out.mkv", "")
            == studio.raw("in.mp4", "-vf trim=start_frame=2:end_frame=5,hflip,vflip")
    );
}

#[test]
fn every_video_output_gets_the_sound_and_the_times() {
    let studio = Studio::new();
    let uneven = "-vf setpts=N*N/50/TB -fps_mode vfr -enc_time_base:v 1:1000";
    studio.ffmpeg(&format!(
        "{PATTERN} -f lavfi -i sine -t 1 {uneven} -c:a flac in.mkv"
    ));
    studio.kernbind("run -i in.mkv -o - -o first.mkv -o second.mkv");
    let frames = |name, stream| {
        studio.probe(
            name,
            &format!("frame=pts_time,nb_samples -select_streams {stream}"),
        )
    };
    for (name, stream) in [("first.mkv", "a"), ("second.mkv", "a"), ("second.mkv", "v")] {
        let [found, expected] =
            [name, "in.mkv"].map(|name| frames(name, stream).replace([',', '\n'], ""));
        assert!(found == expected && !found.is_empty(), "{name} {stream}");
    }
}

#[test]
fn a_bare_range_tag_is_kept_and_lost_dolby_vision_is_reported() {
    let studio = Studio::new();
    studio.ffmpeg(&format!(
        "{PATTERN} -frames 2 -c:v mpeg2video in.ts -frames 2 in.mp4"
    ));
    studio.kernbind("run -i in.ts -o out.mp4");
    assert_eq!(
        studio.probe("out.mp4", "stream=color_range,color_space"),
        "tv,unknown"
    );

    // The box for the pixels' shape becomes a record of profile 8, over HLG.
    let mut bytes = std::fs::read(studio.path("in.mp4")).unwrap();
    let record = bytes.windows(4).rposition(|word| word == b"pasp").unwrap();
    bytes[record..record + 9].copy_from_slice(b"dvvC\x01\x00\x10\x25\x40");
    studio.write("in.mp4", bytes);
    let said = String::from_utf8(studio.attempt("run -i in.mp4 -o out.mp4").stderr).unwrap();
    assert!(
        said.contains("Dolby Vision metadata is left out; the picture"),
        "{said}"
    );
}
