//! The built-ins that change what a video is, and the tags that follow them.

use crate::clips::{PATTERN, Studio, assert_close, devices, numbers, psnr};

const TAGS: &str = "stream=color_space,color_transfer,color_primaries";

fn pq(nits: f64) -> f64 {
    let power = (nits / 1e4).powf(2610.0 / 16384.0);
    ((3424.0 + 77216.0 * power) / (4096.0 + 76544.0 * power)).powf(2523.0 / 32.0)
}

/// The SDR signal for a grey of so many `nits`, by the formulas of ITU-R BT.2390.
fn mapped(nits: f64, peak: f64) -> f64 {
    let (signal, top) = (pq(nits.min(peak)) / pq(peak), pq(203.0) / pq(peak));
    let knee = 1.5 * top - 0.5;
    let t = (signal - knee) / (1.0 - knee);
    let spline = (2.0 * t.powi(3) - 3.0 * t * t + 1.0) * knee
        + (t.powi(3) - 2.0 * t * t + t) * (1.0 - knee)
        + (3.0 * t * t - 2.0 * t.powi(3)) * top;
    let wanted = pq(peak) * if signal < knee { signal } else { spline };
    let signals = (0..=2000).map(|step| f64::from(step) / 2000.0);
    signals
        .min_by_key(|signal| ((pq(203.0 * signal.powf(2.4)) - wanted).abs() * 1e9) as u64)
        .unwrap()
}

/// A frame of grey stripes with these signals.
fn stripes(studio: &Studio, name: &str, signals: &[f64], transfer: &str, options: &str) {
    let luma = signals
        .iter()
        .flat_map(|signal| [(64.0 + 876.0 * signal).round() as u16; 8]);
    let samples = [
        Vec::from_iter(luma).repeat(16),
        vec![512; signals.len() * 64],
    ]
    .concat();
    studio.write(
        "raw",
        Vec::from_iter(samples.into_iter().flat_map(u16::to_le_bytes)),
    );
    let width = signals.len() * 8;
    let colors = format!("-colorspace bt2020nc -color_primaries bt2020 -color_trc {transfer}");
    studio.ffmpeg(&format!(
        "-f rawvideo -pix_fmt yuv420p10le -s {width}x16 {colors} -i raw {options} {name}"
    ));
}

#[test]
fn hdr_follows_the_published_curve_and_is_tagged_sdr() {
    let studio = Studio::new();
    let nits = [0.0, 1.0, 20.0, 100.0, 203.0, 600.0, 1000.0, 4000.0];
    let x265 = "-c:v libx265 -x265-params log-level=none:lossless=1:max-cll=4000,400";
    stripes(
        &studio,
        "plain.mkv",
        &nits.map(pq),
        "smpte2084",
        "-c:v ffv1",
    );
    stripes(&studio, "bright.mkv", &nits.map(pq), "smpte2084", x265);
    // ITU-R BT.2408 gives these signals for 0, 26, 203 and 1000 nits.
    stripes(
        &studio,
        "hlg.mkv",
        &[0.0, 0.38, 0.75, 1.0],
        "arib-std-b67",
        "-c:v ffv1",
    );
    studio.write("mine.cl", studio.kernbind("kernels tonemap"));
    for device in devices() {
        for (name, nits, peak) in [
            ("plain", &nits[..], 1000.0),
            ("bright", &nits, 4000.0),
            ("hlg", &[0.0, 26.0, 203.0, 1000.0], 1000.0),
        ] {
            for way in ["mine.cl --depth 8 --crf 0", "--preset web --crf 1"] {
                assert_eq!(
                    studio.remarks(&format!(
                        "run {way} -i {name}.mkv -o out.mp4 --device {device}"
                    )),
                    ""
                );
                assert_eq!(studio.probe("out.mp4", TAGS), "bt709,bt709,bt709");
                assert_eq!(studio.probe("out.mp4", "frame_side_data=max_content"), "");
                let raw = studio.raw("out.mp4", "");
                let found =
                    Vec::from_iter((0..nits.len()).map(|stripe| f64::from(raw[stripe * 8 + 4])));
                let expected =
                    Vec::from_iter(nits.iter().map(|nits| 16.0 + 219.0 * mapped(*nits, peak)));
                assert_close(&found, &expected, 1.5, name);
            }
        }
    }
}

#[test]
fn a_kernel_says_what_its_colours_are() {
    let studio = Studio::new();
    studio.write(
        "grey.cl",
        "#bind layer &!out float3 color=pq\n@KERNEL { @out = 0.5f; }",
    );
    studio.kernbind("run grey.cl --size 64x64 --frames 0:1 -o out.mp4");
    assert_eq!(
        studio.probe("out.mp4", &format!("{TAGS},pix_fmt")),
        "yuv420p10le,bt2020nc,smpte2084,bt2020"
    );
    studio.write(
        "typo.cl",
        "#bind layer &src\n#bind parm t int name=src:tranfser val=0\n@KERNEL {}",
    );
    studio.assert_refused(
        "run typo.cl -i out.mp4 -o null",
        "a layer has no `tranfser`",
    );
    studio.write(
        "planes.cl",
        "#bind layer &Y float color=hlg\n@KERNEL { @Y = @Y; }",
    );
    studio.kernbind("run planes.cl -i out.mp4 --codec ffv1 -o hlg.mkv");
    assert_eq!(
        studio.probe("hlg.mkv", TAGS),
        "bt2020nc,arib-std-b67,bt2020"
    );
    assert!(studio.raw("hlg.mkv", "") == studio.raw("out.mp4", ""));
}

#[test]
fn deinterlacing_gives_the_first_fields_moment() {
    let studio = Studio::new();
    studio.ffmpeg(&format!(
        "{PATTERN} -vf select=not(mod(n\\,3)),setpts=N/25/TB,gblur -frames 8 -c:v ffv1 true.mkv"
    ));
    let truth = studio.raw("true.mkv", "-vf select=not(mod(n\\,2))");
    for order in ["tff", "bff"] {
        studio.ffmpeg(&format!(
            "-i true.mkv -vf interlace={order}:lowpass=off -flags +ilme+ildct -qp 1 in.mp4"
        ));
        let woven = psnr(&studio.raw("in.mp4", ""), &truth);
        for device in devices() {
            studio.kernbind(&format!(
                "run deinterlace -i in.mp4 --crf 0 -o out.mp4 --device {device}"
            ));
            assert_eq!(studio.probe("out.mp4", "stream=field_order"), "progressive");
            let quality = psnr(&studio.raw("out.mp4", ""), &truth);
            assert!(quality > woven + 8.0, "{order}: {quality} dB, from {woven}");
        }
    }
    assert!(
        studio
            .remarks("run -i in.mp4 --size x72 -o small.mp4")
            .contains("is deinterlaced")
    );
    assert!(
        studio
            .remarks("run resize -i in.mp4 --size 88x72 -o small.mp4")
            .contains("mixes its fields")
    );
    assert_eq!(
        studio.remarks("run crop -i in.mp4 -p size=64,32 -o part.mp4"),
        ""
    );
    assert_eq!(
        studio
            .probe("part.mp4", "frame=interlaced_frame,top_field_first")
            .get(..3),
        Some("1,0")
    );
}

#[test]
fn a_crop_is_of_the_upright_picture() {
    let studio = Studio::new();
    studio.ffmpeg(&format!(
        "{PATTERN} -frames 2 -vf format=gray,setsar=2 -pix_fmt yuv420p -crf 0 in.mp4"
    ));
    studio.turn("in.mp4");
    for device in devices() {
        for (corner, filter) in [("-p corner=10,30", "64:32:10:30"), ("", "64:32")] {
            studio.kernbind(&format!(
                "run crop -i in.mp4 -p size=64,32 {corner} --crf 0 -o out.mp4 --device {device}"
            ));
            assert!(
                studio.raw("out.mp4", "") == studio.raw("in.mp4", &format!("-vf crop={filter}"))
            );
            assert_eq!(
                studio
                    .probe("out.mp4", "stream=sample_aspect_ratio")
                    .get(..3),
                Some("2:1")
            );
        }
    }
    studio.kernbind("run crop -i in.mp4 -p size=64,32 --size 16x16 -o out.png");
    assert_eq!(studio.probe("out.png", "stream=width,height"), "16,16");
    studio.assert_refused("run crop -i in.mp4 -p size=0,4 -o out.png", "is not a size");
}

#[test]
fn a_table_grades_as_ffmpeg_does() {
    let studio = Studio::new();
    studio.encode(
        "in.png",
        &crate::clips::noise(32 * 32 * 3),
        "-pix_fmt rgb24 -s 32x32",
    );
    let colors = |count: usize| {
        String::from_iter(crate::clips::noise(count * 3).chunks(3).map(|rgb| {
            format!(
                "{} {} {}\r\n",
                f32::from(rgb[0]) / 255.0,
                f32::from(rgb[1]) / 255.0,
                f32::from(rgb[2]) / 255.0
            )
        }))
    };
    for (header, count, filter) in [
        ("LUT_3D_SIZE 5", 125, "lut3d"),
        ("LUT_1D_SIZE 9", 9, "lut1d"),
    ] {
        studio.write(
            "look.cube",
            format!(
                "# A look\r\nTITLE \"Noise\"\r\n{header}\r\n\r\n{}",
                colors(count)
            ),
        );
        studio.kernbind("run -i look.cube -o copy.cube");
        let expected = numbers(&studio.here(&format!(
            "ffmpeg -i in.png -vf {filter}=look.cube -f rawvideo -"
        )));
        for device in devices() {
            studio.kernbind(&format!(
                "run lut -i in.png -i lut=copy.cube -o out.png --device {device}"
            ));
            assert_close(&numbers(&studio.raw("out.png", "")), &expected, 1.0, filter);
        }
    }
    studio.write(
        "wide.cube",
        "LUT_1D_SIZE 2\nDOMAIN_MIN -1 -1 0\nDOMAIN_MAX 1 3 1\n-1 -1 0\n1 3 1\n",
    );
    studio.kernbind("run -i wide.cube -o copy.cube");
    studio.kernbind("run lut -i in.png -i lut=copy.cube -o out.png");
    assert!(studio.raw("out.png", "") == studio.raw("in.png", ""));
    studio.write("short.cube", format!("LUT_3D_SIZE 2\n{}", colors(7)));
    studio.assert_refused(
        "run lut -i in.png -i lut=short.cube -o null",
        "has 7 colours, and its size calls for 8",
    );
}

#[test]
fn a_containers_crop_is_not_lost_in_silence() {
    let studio = Studio::new();
    studio.ffmpeg(&format!("{PATTERN} -frames 1 in.mov"));
    assert_eq!(studio.remarks("run -i in.mov -o out.mov"), "");
    let mut bytes = std::fs::read(studio.path("in.mov")).unwrap();
    let mut start = bytes.windows(4).rposition(|word| word == b"moov").unwrap();
    let mut end = 0;
    for name in [
        b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", b"avc1",
    ] {
        start += bytes[start..]
            .windows(4)
            .position(|word| word == name)
            .unwrap();
        let length = u32::from_be_bytes(bytes[start - 4..start].try_into().unwrap());
        bytes[start - 4..start].copy_from_slice(&(length + 40).to_be_bytes());
        end = start - 4 + length as usize;
    }
    let aperture = [
        40,
        i32::from_be_bytes(*b"clap"),
        160,
        1,
        200,
        2,
        -4,
        1,
        0,
        1,
    ];
    bytes.splice(end..end, aperture.into_iter().flat_map(i32::to_be_bytes));
    studio.write("in.mov", bytes);
    let said = studio.remarks("run -i in.mov -o out.mov");
    assert!(said.contains("-p size=160,100 -p corner=4,22"), "{said}");
}

#[test]
fn matroskas_crop_is_not_lost_in_silence() {
    let studio = Studio::new();
    studio.ffmpeg(&format!(
        "{PATTERN} -frames 1 -s 64x48 -vf setsar=0 -write_crc32 0 in.mkv"
    ));
    assert_eq!(studio.remarks("run -i in.mkv -o out.mkv"), "");
    // Eight columns off the left, in place of the unit of the displayed size.
    let mut bytes = std::fs::read(studio.path("in.mkv")).unwrap();
    let unit = bytes
        .windows(3)
        .position(|own| own == [0x54, 0xb2, 0x81])
        .unwrap();
    bytes[unit..unit + 4].copy_from_slice(&[0x54, 0xcc, 0x81, 8]);
    studio.write("in.mkv", bytes);
    let said = studio.remarks("run -i in.mkv -o out.mkv");
    assert!(said.contains("-p size=56,48 -p corner=8,0"), "{said}");
}
