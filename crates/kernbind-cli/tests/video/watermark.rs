//! The logo is where it should be and within rounding of a reference, and all else is untouched.

use crate::clips::{
    Look, PATTERN, Studio, assert_close, devices, looks, noise, numbers, positions,
};

const LOGO: [usize; 2] = [21, 13];
const LOGO_OPTIONS: &str = "-pix_fmt rgba -s 21x13";

/// One sample of `plane` with the logo at `corner`, and whether the logo touches it.
fn reference(
    look: &Look,
    logo: &[u8],
    corner: [i64; 2],
    plane: usize,
    [x, y]: [usize; 2],
    sample: f64,
) -> (f64, bool) {
    let [across, down] = if plane == 0 { [1, 1] } else { look.subsampling };
    // Chroma lies on its left column, and between its rows.
    let columns: &[(i64, f64)] = if across == 2 {
        &[(-1, 0.25), (0, 0.5), (1, 0.25)]
    } else {
        &[(0, 1.0)]
    };
    let (mut blend, mut touched) = (sample, false);
    for row in 0..down {
        for &(offset, share) in columns {
            let inside = |axis: usize, pixel: i64| {
                (pixel.clamp(0, look.size[axis] as i64 - 1) - corner[axis]) as usize
            };
            let u = inside(0, (x * across) as i64 + offset);
            let v = inside(1, (y * down + row) as i64);
            if u < LOGO[0] && v < LOGO[1] {
                let [red, green, blue, alpha] = [0, 1, 2, 3]
                    .map(|channel| f64::from(logo[4 * (v * LOGO[0] + u) + channel]) / 255.0);
                blend += (look.yuv([red, green, blue])[plane] - sample) * alpha * 0.9 * share
                    / down as f64;
                touched = true;
            }
        }
    }
    (blend, touched)
}

#[test]
fn inside_is_within_rounding_and_outside_is_identical() {
    let (studio, logo) = (Studio::new(), noise(4 * LOGO[0] * LOGO[1]));
    studio.encode("logo.png", &logo, LOGO_OPTIONS);
    for ((options, look), corner) in
        looks()
            .into_iter()
            .zip([[7, 5], [-3, -4], [30, 31], [160, 135], [8, 6]])
    {
        studio.ffmpeg(&format!("{PATTERN} {options} in.mp4"));
        let originals = look.frames(&studio.raw("in.mp4", ""));
        for device in devices() {
            let [x, y] = corner;
            studio.kernbind(&format!("watermark in.mp4 --logo logo.png --at {x},{y} --opacity 0.9 --crf 0 -o out.mp4 --device {device}"));
            let results = look.frames(&studio.raw("out.mp4", ""));
            assert_eq!(results.len(), originals.len());
            for (plane, (result, original)) in results
                .iter()
                .zip(&originals)
                .flat_map(|(result, original)| result.iter().zip(original).enumerate())
            {
                for (position, (found, sample)) in
                    positions(look.plane_size(plane)).zip(result.iter().zip(original))
                {
                    let (expected, touched) =
                        reference(&look, &logo, corner, plane, position, *sample);
                    let tolerance = if touched { 0.51 } else { 0.0 };
                    assert!(
                        (found - expected).abs() <= tolerance,
                        "{options} on {device}: {found} for {expected} at {position:?} of plane {plane}"
                    );
                }
            }
        }
    }
}

#[test]
fn pictures_and_rgb_videos_take_it_over_their_own_alpha() {
    let (studio, logo, picture) = (
        Studio::new(),
        noise(4 * LOGO[0] * LOGO[1]),
        noise(4 * 40 * 30),
    );
    studio.encode("logo.png", &logo, LOGO_OPTIONS);
    studio.encode("in.png", &picture, "-pix_fmt rgba -s 40x30");
    studio.ffmpeg("-i in.png -c copy in.mov");
    let mut expected = numbers(&picture);
    for ([x, y], over) in positions(LOGO)
        .zip(numbers(&logo).chunks(4))
        .filter(|(_, over)| over[3] > 0.0)
    {
        let under = &mut expected[4 * ((y + 3) * 40 + x + 5)..][..4];
        let showing = under[3] * (1.0 - over[3] / 255.0);
        (0..3).for_each(|channel| {
            under[channel] =
                (over[channel] * over[3] + under[channel] * showing) / (over[3] + showing)
        });
        under[3] = over[3] + showing;
    }
    for (input, output) in [("in.png", "out.png"), ("in.mov", "out.mkv --codec ffv1")] {
        studio.kernbind(&format!(
            "watermark {input} --logo logo.png --at 5,3 -o {output}"
        ));
        assert_close(
            &numbers(&studio.raw(&output[..7], "-pix_fmt rgba")),
            &expected,
            0.51,
            input,
        );
    }

    studio.ffmpeg("-f lavfi -i color=gray:size=40x30 -frames 1 -pix_fmt gray grey.png -f lavfi -i color=red:size=4x4 -map 1 -frames 1 red.png");
    studio.kernbind("watermark grey.png --logo red.png --at 0,0 -o out.png");
    let colored = studio.raw("out.png", "-pix_fmt rgb24");
    assert!(colored[0] > 250 && colored[1] < 3 && colored.ends_with(&[128; 3]));
}

#[test]
fn a_copy_of_its_file_gives_the_same_bits() {
    let studio = Studio::new();
    let clip = noise(3 * 4 * LOGO[0] * LOGO[1]);
    studio.encode("logo.apng", &clip, &format!("{LOGO_OPTIONS} -r 10"));
    studio.encode("mask.png", &noise(16), "-pix_fmt gray -s 4x4");
    studio.ffmpeg(&format!("{PATTERN} -frames 9 in.mp4"));
    let source = kernbind::Builtin::find("watermark").unwrap().source();
    std::fs::write(studio.path("mine.cl"), source).unwrap();
    let flags =
        "-i in.mp4 -i logo=logo.apng -i mask=mask.png -p at=bottom -p scale=0.3 -p opacity=0.8";
    for device in devices() {
        let [built_in, copy] = ["watermark", "mine.cl"].map(|step| {
            studio.kernbind(&format!("run {step} {flags} -o out.y4m --device {device}"));
            studio.raw("out.y4m", "")
        });
        assert!(built_in == copy && copy != studio.raw("in.mp4", ""));
    }
}

#[test]
fn a_kernel_on_planes_counts_its_iterations_in_each() {
    let studio = Studio::new();
    studio.ffmpeg(&format!("{PATTERN} -frames 2 in.mp4"));
    let source = "#origin top\n#bind layer &plane int? planes
        @KERNEL { @plane = @plane.bufferIndex(@ixy + (int2)(@Iteration, 0)); }";
    std::fs::write(studio.path("shift.cl"), source).unwrap();
    let originals = Look::PLAIN.frames(&studio.raw("in.mp4", ""));
    for device in devices() {
        studio.kernbind(&format!(
            "run shift.cl -n 3 -i in.mp4 -o out.y4m --device {device}"
        ));
        let results = Look::PLAIN.frames(&studio.raw("out.y4m", ""));
        assert_eq!(results.len(), 2);
        for (result, original) in results.iter().zip(&originals) {
            for plane in 0..3 {
                let [width, _] = Look::PLAIN.plane_size(plane);
                let shifted =
                    |[x, y]: [usize; 2]| original[plane][y * width + (x + 3).min(width - 1)];
                let expected = positions(Look::PLAIN.plane_size(plane)).map(shifted);
                assert!(expected.eq(result[plane].iter().copied()), "plane {plane}");
            }
        }
    }
}

#[test]
fn what_is_meant_for_another_step_leaves_it_alone() {
    let studio = Studio::new();
    studio.encode("logo.png", &noise(4 * LOGO[0] * LOGO[1]), LOGO_OPTIONS);
    studio.ffmpeg(&format!("{PATTERN} -frames 2 in.mp4"));
    let marked = |steps: &str| {
        studio.kernbind(&format!("run {steps} -i in.mp4 -o out.y4m"));
        studio.raw("out.y4m", "")
    };
    let expected = marked("watermark -i logo=logo.png");
    assert!(expected != studio.raw("in.mp4", ""));

    let write = |name: &str, text: &str| std::fs::write(studio.path(name), text).unwrap();
    write(
        "other.cl",
        "#bind layer &Y float\n#bind layer plane float
        @KERNEL { if (@plane * alpha * @a > 2) @Y = 0; }",
    );
    write(
        "both.toml",
        "[[step]]\nkernel = 'other.cl'\nbind = ['parm a float val=1']\n[[step]]\nkernel = 'watermark'",
    );
    assert!(marked("both.toml -i logo=logo.png -i plane=logo.png -D alpha=1") == expected);
    write(
        "renamed.toml",
        "[[step]]\nkernel = 'watermark'\nrename = { logo = 'brand' }",
    );
    assert!(marked("renamed.toml -i brand=logo.png") == expected);
    for (steps, name) in [
        ("watermark", "plane"),
        ("rotate180 rotate180 watermark", "dst"),
    ] {
        studio.kernbind(&format!(
            "run {steps} -i logo=logo.png -i in.mp4 -o {name}=named.y4m"
        ));
        assert!(studio.raw("named.y4m", "") == expected, "{name}");
    }
}

#[test]
fn a_turned_clip_gets_it_upright_at_the_top_right() {
    let (studio, logo) = (Studio::new(), noise(LOGO[0] * LOGO[1]));
    studio.encode("logo.png", &logo, "-pix_fmt gray -s 21x13");
    studio.ffmpeg(&format!("{PATTERN} -frames 1 -color_range pc in.mp4"));
    studio.turn("in.mp4");
    let mut expected = studio.raw("in.mp4", "")[..144 * 176].to_vec();
    for ([x, y], grey) in positions(LOGO).zip(&logo) {
        expected[(y + 10) * 144 + x + 144 - 10 - LOGO[0]] = *grey;
    }
    for output in ["out.mp4", "out.mkv"] {
        studio.kernbind(&format!(
            "watermark in.mp4 --logo logo.png --margin 10 --crf 0 -o {output}"
        ));
        assert!(studio.raw(output, "").starts_with(&expected), "{output}");
    }
}

#[test]
fn a_clip_loops_by_the_videos_time_and_is_a_step_like_any_other() {
    let studio = Studio::new();
    studio.encode(
        "logo.apng",
        &[[0; 16], [100; 16], [200; 16]].concat(),
        "-pix_fmt gray -s 4x4 -r 10",
    );
    studio.ffmpeg(&format!("{PATTERN} -frames 20 -color_range pc in.mp4"));
    studio.kernbind("run invert watermark rotate180 -i in.mp4 -i logo=logo.apng -p at=bottom-right -p margin=0 --crf 0 -o out.mp4");
    let corners: Vec<_> = Look::PLAIN
        .frames(&studio.raw("out.mp4", ""))
        .iter()
        .map(|frame| frame[0][0])
        .collect();
    let expected: Vec<_> = (0..20)
        .map(|frame| f64::from(frame * 10 / 25 % 3 * 100))
        .collect();
    assert_eq!(corners, expected);
}

#[test]
fn in_a_folder_a_bad_video_fails_alone_and_names_must_differ() {
    let studio = Studio::new();
    studio.encode("logo.png", &noise(4 * LOGO[0] * LOGO[1]), LOGO_OPTIONS);
    studio.ffmpeg(&format!("{PATTERN} -frames 2 a.mp4 -frames 3 c.mkv"));
    studio.write("b.mp4", "not a video");
    let output = studio.attempt("watermark a.mp4 b.mp4 c.mkv --logo logo.png -o out/");
    let messages = String::from_utf8(output.stderr).unwrap();
    assert!(
        output.status.code() == Some(1)
            && messages.contains("b.mp4")
            && messages.contains("1 of 3"),
        "{messages}"
    );
    assert_eq!(std::fs::read_dir(studio.path("out")).unwrap().count(), 2);
    assert_eq!(
        studio.raw("out/c.mkv", "").len(),
        studio.raw("c.mkv", "").len()
    );

    for (arguments, words) in [
        ("a.mp4 out/a.mp4 -o again/", "same name"),
        ("a.mp4 c.mkv -o one.mp4", "give a folder"),
        ("a.mp4 --at middle -o one.mp4", "not a position"),
        ("a.mp4 --opacity 80 -o one.mp4", "from 0 to 1"),
    ] {
        let output = studio.attempt(&format!("watermark --logo logo.png {arguments}"));
        let messages = String::from_utf8(output.stderr).unwrap();
        assert!(
            output.status.code() == Some(2) && messages.contains(words),
            "{arguments}: {messages}"
        );
    }
    assert!(!studio.path("again").exists() && !studio.path("one.mp4").exists());
}

#[test]
fn an_ordinary_run_says_nothing() {
    if kernbind::Device::select("cpu").is_err() {
        return kernbind_testing::skip("cpu", "there is no CPU device");
    }
    let studio = Studio::new();
    studio.encode("logo.png", &noise(4 * LOGO[0] * LOGO[1]), LOGO_OPTIONS);
    studio.ffmpeg(&format!("{PATTERN} -frames 2 in.mp4"));
    let output = studio
        .attempt("run watermark -i in.mp4 -i logo=logo.png --size 88x72 -o out.mp4 --device cpu");
    assert_eq!(
        (
            output.status.code(),
            String::from_utf8_lossy(&output.stderr).as_ref()
        ),
        (Some(0), "")
    );
}

#[test]
fn only_the_logo_and_no_frame_crosses_between_host_and_device() {
    if kernbind::Device::select("cpu").is_err() {
        return kernbind_testing::skip("cpu", "there is no CPU device");
    }
    let studio = Studio::new();
    studio.encode("logo.png", &noise(4 * LOGO[0] * LOGO[1]), LOGO_OPTIONS);
    studio.ffmpeg(&format!("{PATTERN} -frames 50 in.mp4"));
    for device in devices()
        .iter()
        .filter(|device| device.starts_with("cuda"))
        .map(String::as_str)
        .chain(["cpu"])
    {
        studio.kernbind(&format!(
            "watermark in.mp4 --logo logo.png -o null --device {device} --stats-json stats.json"
        ));
        let stats: serde_json::Value =
            serde_json::from_slice(&std::fs::read(studio.path("stats.json")).unwrap()).unwrap();
        let count = |name: &str| stats[name].as_u64().unwrap();
        assert_eq!(
            [
                count("frames"),
                count("launches"),
                count("downloaded_bytes")
            ],
            [50, 100, 0],
            "{device}"
        );
        assert!(count("uploaded_bytes") < 176 * 144, "{device}");
    }
}
