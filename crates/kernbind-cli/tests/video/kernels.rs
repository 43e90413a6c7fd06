//! The three ways in which a kernel sees a frame, and the built-in kernels for video.

use crate::clips::{
    Look, PATTERN, Studio, assert_close, devices, looks, noise, numbers, positions,
};

/// Runs `check` on a clip of each kind and each device, with what `steps` make of it.
fn on_every_look(
    studio: &Studio,
    steps: &str,
    check: impl Fn(&Look, &[Vec<f64>; 3], &[Vec<f64>; 3], &str),
) {
    for (options, look) in looks() {
        studio.ffmpeg(&format!("{PATTERN} {options} in.mp4"));
        let originals = look.frames(&studio.raw("in.mp4", ""));
        for device in devices() {
            studio.kernbind(&format!(
                "run {steps} -i in.mp4 --crf 0 -o out.mp4 --device {device}"
            ));
            let results = look.frames(&studio.raw("out.mp4", ""));
            assert_eq!(results.len(), originals.len());
            for (original, result) in originals.iter().zip(&results) {
                check(&look, original, result, &format!("{options} on {device}"));
            }
        }
    }
}

#[test]
fn a_picture_kernel_sees_rgb_and_what_it_skips_stays_as_it_was() {
    let studio = Studio::new();
    // Layers count rows from the bottom.
    studio.write(
        "half.cl",
        "#bind layer &src\n@KERNEL { if (@iy < @yres - 40) @src.xyz = 0.9f - 0.8f * @src.zxy; }",
    );
    on_every_look(&studio, "half.cl", |look, original, result, label| {
        let change = |position| {
            let [red, green, blue] = look.rgb(original, position);
            look.yuv([0.9 - 0.8 * blue, 0.9 - 0.8 * red, 0.9 - 0.8 * green])
        };
        let changed: Vec<_> = positions(look.size).map(change).collect();
        let [width, height] = look.size;
        for plane in 0..3 {
            let (size, step) = (
                look.plane_size(plane),
                if plane == 0 { [1, 1] } else { look.subsampling },
            );
            let mean = |[x, y]: [usize; 2]| {
                let (mut sum, mut count) = (0.0, 0.0);
                for row in y * step[1]..height.min((y + 1) * step[1]) {
                    for column in x * step[0]..width.min((x + 1) * step[0]) {
                        sum += changed[row * width + column][plane];
                        count += 1.0;
                    }
                }
                sum / count
            };
            let (kept, expected) = (
                40 / step[1] * size[0],
                positions(size).map(mean).collect::<Vec<_>>(),
            );
            assert_close(&result[plane][..kept], &original[plane][..kept], 0.0, label);
            assert_close(&result[plane][kept..], &expected[kept..], 0.51, label);
        }
    });
}

#[test]
fn planes_are_seen_as_stored() {
    let studio = Studio::new();
    studio.write(
        "both.cl",
        "#bind layer &Y float\n#bind layer &UV float2\n@KERNEL { @Y = 1 - @Y; @UV.set(@UV.yx); }",
    );
    studio.write(
        "shift.cl",
        "#bind layer &UV float2\n@KERNEL { @UV.set(@UV.bufferIndex(@ixy + (int2)(1, 0))); }",
    );
    on_every_look(
        &studio,
        "both.cl shift.cl",
        |look, original, result, label| {
            let inverted: Vec<_> = original[0]
                .iter()
                .map(|luma| f64::from((1 << look.depth) - 1) - luma)
                .collect();
            assert_close(&result[0], &inverted, 0.0, label);
            let size = look.plane_size(1);
            for plane in [1, 2] {
                let shifted: Vec<_> = positions(size)
                    .map(|[x, y]| original[3 - plane][y * size[0] + (x + 1).min(size[0] - 1)])
                    .collect();
                assert_close(&result[plane], &shifted, 0.0, label);
            }
        },
    );
}

#[test]
fn an_image_kernel_runs_once_for_each_plane() {
    on_every_look(&Studio::new(), "rotate180", |_, original, result, label| {
        for (original, result) in original.iter().zip(result) {
            assert!(original.iter().rev().eq(result), "{label}");
        }
    });
}

#[test]
fn a_pair_of_image_kernels_draws_on_a_copy_of_the_frame() {
    let studio = Studio::new();
    studio.write(
        "mark.cl",
        "kernel void mark_Y(write_only image2d_t to, float time) {
            write_imagef(to, (int2)(get_global_id(0), get_global_id(1)), (float4)(time * 25 / 255));
        }
        kernel void mark_UV(write_only image2d_t to, float level) {
            write_imagef(to, (int2)(get_global_id(0), get_global_id(1)), (float4)(level, 1, 0, 0));
        }",
    );
    studio.ffmpeg(&format!("{PATTERN} -frames 12 in.mp4"));
    let mut expected = Look::PLAIN.frames(&studio.raw("in.mp4", ""));
    for (index, frame) in expected.iter_mut().enumerate() {
        for ([x, y], (plane, value)) in positions([9, 5]).flat_map(|at| {
            [index as f64, 51.0, 255.0]
                .into_iter()
                .enumerate()
                .map(move |each| (at, each))
        }) {
            frame[plane][y * Look::PLAIN.plane_size(plane)[0] + x] = value;
        }
    }
    for device in devices() {
        studio.kernbind(&format!(
            "run mark.cl -i in.mp4 --grid 9x5 -p level=0.2 --crf 0 -o out.mp4 --device {device}"
        ));
        assert!(
            Look::PLAIN.frames(&studio.raw("out.mp4", "")) == expected,
            "{device}"
        );
    }
}

#[test]
fn a_second_video_is_paired_by_time_and_the_first_gives_the_length() {
    let studio = Studio::new();
    let flat = |levels: &[u8]| {
        levels
            .iter()
            .flat_map(|level| [*level; 8 * 8 * 3 / 2])
            .collect::<Vec<_>>()
    };
    studio.encode(
        "fast.mkv",
        &flat(&[1, 2, 3, 4, 5, 6, 7, 8, 9, 10]),
        "-s 8x8 -r 30",
    );
    studio.encode("slow.mkv", &flat(&[100, 120, 140]), "-s 8x8 -r 10");
    studio.write(
        "add.cl",
        "kernel void add(write_only image2d_t to, uint index, read_only image2d_t a, read_only image2d_t b) {
            int2 at = (int2)(get_global_id(0), get_global_id(1));
            write_imagef(to, at, read_imagef(a, at) + read_imagef(b, at) + index / 255.0f);
        }",
    );
    studio.kernbind("run add.cl -i fast.mkv -i slow.mkv -o out.y4m");
    assert_eq!(
        studio.raw("out.y4m", ""),
        flat(&[101, 103, 105, 127, 129, 131, 153, 155, 157, 159])
    );
    studio.kernbind("run add.cl -i slow.mkv -i fast.mkv --frames 1: -o out.y4m");
    assert_eq!(studio.raw("out.y4m", ""), flat(&[125, 149]));
}

#[test]
fn trails_persist_from_frame_to_frame() {
    let (studio, pixels) = (Studio::new(), noise(5 * 3 * 37 * 9));
    studio.encode("in%d.png", &pixels, "-pix_fmt rgb24 -s 37x9");
    let (mut sums, mut weight, mut expected) = (vec![0.0; 3 * 37 * 9], 0.0, Vec::new());
    for frame in numbers(&pixels).chunks(sums.len()) {
        weight = weight * 0.5 + 1.0;
        sums.iter_mut()
            .zip(frame)
            .for_each(|(sum, value)| *sum = *sum * 0.5 + value);
        expected.extend(sums.iter().map(|sum| sum / weight));
    }
    studio.ffmpeg("-i in%d.png -c copy in.mov");
    for device in devices() {
        studio.kernbind(&format!(
            "run trails -p decay=0.5 -i in%d.png -o out%03d.png --device {device}"
        ));
        assert_close(
            &numbers(&studio.raw("out%03d.png", "")),
            &expected,
            0.51,
            &device,
        );
        studio.kernbind(&format!(
            "run trails -p decay=0.5 -i in.mov --codec ffv1 -o out.mkv --device {device}"
        ));
        assert_close(
            &numbers(&studio.raw("out.mkv", "-pix_fmt rgb24")),
            &expected,
            0.51,
            &device,
        );
    }
    assert!(studio.path("out005.png").exists() && !studio.path("out000.png").exists());
}

#[test]
fn a_box_pulses_and_leaves_the_rest() {
    let studio = Studio::new();
    studio.ffmpeg(&format!("{PATTERN} -frames 3 in.mp4"));
    // Off at the second frame, and on again at the third.
    studio
        .kernbind("run box -p corner=4,2 -p size=10,6 -p pulse=12.5 -i in.mp4 --crf 0 -o out.mp4");
    let mut expected = Look::PLAIN.frames(&studio.raw("in.mp4", ""));
    for (frame, [x, y]) in [0, 2]
        .into_iter()
        .flat_map(|frame| positions([10, 6]).map(move |at| (frame, at)))
    {
        expected[frame][0][(y + 2) * 176 + x + 4] = 125.5;
        (1..3).for_each(|plane| expected[frame][plane][(y / 2 + 1) * 88 + x / 2 + 2] = 128.0);
    }
    assert_close(
        &Look::PLAIN
            .frames(&studio.raw("out.mp4", ""))
            .concat()
            .concat(),
        &expected.concat().concat(),
        0.5,
        "box",
    );
}

#[test]
fn a_tensor_is_upright_planar_and_averaged() {
    let studio = Studio::new();
    studio.ffmpeg(&format!("{PATTERN} -frames 3 in.mp4"));
    studio.turn("in.mp4");
    let upright = Look {
        size: [144, 176],
        ..Look::PLAIN
    };
    let frames = upright.frames(&studio.raw("in.mp4", ""));
    // Split into 2×2, the pixels fall whole into areas of 4.5×5.5, or 4.5×4.5 of the middle.
    for (crop, tall, top) in [(0, 11, 0), (1, 9, 32)] {
        let mut expected = Vec::new();
        for (frame, channel) in frames
            .iter()
            .flat_map(|frame| (0..3).map(move |channel| (frame, channel)))
        {
            expected.extend(positions([32, 32]).map(|[x, y]| {
                let parts = positions([9, tall])
                    .map(|[right, down]| [(9 * x + right) / 2, (top + tall * y + down) / 2]);
                let mean = parts
                    .map(|pixel| upright.unclamped_rgb(frame, pixel)[channel])
                    .sum::<f64>()
                    / (9 * tall) as f64;
                (mean.clamp(0.0, 1.0) - [0.4, 0.5, 0.6][channel]) / 0.25
            }));
        }
        for device in devices() {
            studio.kernbind(&format!("run tensor -i in.mp4 --size 32x32 -p crop={crop} -p mean=0.4,0.5,0.6 -p std=0.25 -o out.npy --device {device}"));
            let (shape, found) = studio.floats("out.npy");
            assert_eq!(shape, [3, 3, 32, 32]);
            assert_close(&found, &expected, 1e-4, &device);
        }
    }
}

#[test]
fn a_new_size_is_filtered_plane_by_plane() {
    let studio = Studio::new();
    studio.ffmpeg(&format!("{PATTERN} -frames 1 in.mp4"));
    let original = Look::PLAIN.frames(&studio.raw("in.mp4", "")).remove(0);
    let scaled = Look {
        size: [50, 200],
        ..Look::PLAIN
    };
    let expected = [0, 1, 2].map(|plane| {
        let (from, to) = (Look::PLAIN.plane_size(plane), scaled.plane_size(plane));
        let taps = |axis: usize, index: usize| {
            let (zoom, position) = (
                from[axis] as f64 / to[axis] as f64,
                if plane > 0 && axis == 0 { 0.25 } else { 0.5 },
            );
            let centre = (index as f64 + position) * zoom - position;
            let weight =
                move |at: i32| (1.0 - (f64::from(at) - centre).abs() / zoom.max(1.0)).max(0.0);
            (centre as i32 - 5..centre as i32 + 6)
                .map(move |at| (at.clamp(0, from[axis] as i32 - 1) as usize, weight(at)))
        };
        let filtered = |[x, y]: [usize; 2]| {
            let under = taps(1, y).flat_map(|(row, tall)| {
                taps(0, x).map(move |(column, wide)| (row * from[0] + column, tall * wide))
            });
            let (sum, total) = under.fold((0.0, 0.0), |(sum, total), (at, weight)| {
                (sum + weight * original[plane][at], total + weight)
            });
            sum / total
        };
        positions(to).map(filtered).collect::<Vec<_>>()
    });
    for device in devices() {
        studio.kernbind(&format!(
            "run -i in.mp4 --size 50x200 -o out.y4m --device {device}"
        ));
        assert_close(
            &scaled.frames(&studio.raw("out.y4m", ""))[0].concat(),
            &expected.concat(),
            0.51,
            &device,
        );
    }
    // A picture of a frame is scaled as RGB, dark parts and all.
    studio.kernbind("run blur -i in.mp4 --size 50x200 -o out.npy");
    assert!(
        studio
            .floats("out.npy")
            .1
            .iter()
            .all(|number| number.is_finite())
    );
}

#[test]
fn a_new_size_keeps_the_colours_and_the_turn() {
    let studio = Studio::new();
    studio.ffmpeg("-f lavfi -i color=0x4080c0:size=176x144 -frames 2 in.mp4");
    let color = |name| studio.raw(name, "-vf scale=1:1:flags=accurate_rnd,format=yuv444p");
    studio.kernbind("run -i in.mp4 --size 1280x16 --crf 0 -o wide.mp4");
    // At this width an untagged video would be taken for BT.709.
    assert_eq!(
        studio.probe("wide.mp4", "stream=width,height,color_space"),
        "1280,16,smpte170m"
    );
    assert_eq!(color("wide.mp4"), color("in.mp4"));

    studio.turn("in.mp4");
    studio.kernbind("run blur -i in.mp4 --size 30x50 -o turned.y4m");
    assert_eq!(studio.probe("turned.y4m", "stream=width,height"), "30,50");
    assert_eq!(color("turned.y4m"), color("in.mp4"));
}
