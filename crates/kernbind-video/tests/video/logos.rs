//! Logos are read with their alpha, and prepared in the right place, shape and colour.

use kernbind_types::{FrameFormat, Matrix, Orientation, Primaries, Transfer};
use kernbind_video::{Logo, Placement, Rectangle};

use crate::clips::Folder;

fn logo(folder: &Folder, [width, height]: [usize; 2], rgba: &[u8]) -> Logo {
    std::fs::write(folder.path("raw"), rgba).unwrap();
    folder.ffmpeg(&format!(
        "-f rawvideo -pix_fmt rgba -s {width}x{height} -i raw logo.png"
    ));
    Logo::open(&folder.path("logo.png")).unwrap()
}

fn at(position: &str) -> Placement {
    let mut placement = Placement::default();
    placement.position = position.parse().unwrap();
    placement
}

#[test]
fn white_sits_at_203_nits() {
    let white = logo(&Folder::new(), [1, 1], &[255; 4]);
    // ITU-R BT.2408 gives 58% for PQ and 75% for HLG.
    for (transfer, expected) in [
        (Transfer::Pq, 573.0),
        (Transfer::Hlg, 721.0),
        (Transfer::Standard, 940.0),
    ] {
        let mut format = FrameFormat {
            depth: 10,
            ..FrameFormat::standard([8, 8])
        };
        (
            format.color.matrix,
            format.color.primaries,
            format.color.transfer,
        ) = (Matrix::Bt2020, Primaries::Bt2020, transfer);
        let overlay = white.prepare(&format, &at("0,0")).unwrap();
        assert_eq!(overlay.patches[0].luma[0].map(f32::round), [expected, 1.0]);
    }
}

#[test]
fn chroma_coverage_is_averaged_at_its_siting() {
    let square = logo(&Folder::new(), [3, 3], &[255; 36]);
    let mut format = FrameFormat::standard([16, 16]);
    for (left, columns) in [(true, vec![0.25, 1.0, 0.25]), (false, vec![0.5, 1.0])] {
        format.color.siting.left = left;
        let overlay = square.prepare(&format, &at("3,5")).unwrap();
        assert_eq!(
            overlay.chroma,
            Rectangle {
                corner: [1, 2],
                size: [columns.len(), 2]
            }
        );
        let expected = [0.5, 1.0]
            .into_iter()
            .flat_map(|row| columns.iter().map(move |column| row * column));
        assert!(
            overlay.patches[0]
                .chroma
                .iter()
                .map(|sample| sample[2])
                .eq(expected)
        );
    }
}

#[test]
fn position_and_shape_are_as_the_viewer_sees_them() {
    let bar = logo(&Folder::new(), [8, 4], &[255; 128]);
    let plain = FrameFormat::standard([200, 80]);
    let wide_pixels = FrameFormat {
        pixel_aspect: [2, 1],
        ..plain
    };
    let clockwise = Orientation {
        transpose: true,
        mirror_x: false,
        mirror_y: true,
    };
    let phone = FrameFormat {
        orientation: clockwise,
        ..plain
    };
    let mut half = at("bottom");
    (half.scale, half.margin) = (Some(0.5), Some(0.0));
    for (format, placement, corner, size) in [
        (plain, Placement::default(), [190, 2], [8, 4]),
        (plain, at("-3,78"), [0, 78], [5, 2]),
        (plain, half, [50, 30], [100, 50]),
        (wide_pixels, at("20,10"), [10, 10], [4, 4]),
        (phone, at("0,0"), [0, 72], [4, 8]),
        (phone, half, [180, 20], [20, 40]),
    ] {
        assert_eq!(
            bar.prepare(&format, &placement).unwrap().luma,
            Rectangle { corner, size },
            "{placement:?}"
        );
    }
    assert!(
        bar.prepare(&plain, &at("200,0"))
            .unwrap_err()
            .to_string()
            .contains("outside")
    );
}

#[test]
fn scaling_takes_no_colour_from_clear_pixels() {
    let stripes = logo(
        &Folder::new(),
        [32, 4],
        &[[255, 255, 255, 255], [0, 0, 0, 0]].concat().repeat(64),
    );
    let mut placement = at("0,0");
    placement.scale = Some(0.1);
    let overlay = stripes
        .prepare(&FrameFormat::standard([80, 80]), &placement)
        .unwrap();
    for [ink, coverage] in &overlay.patches[0].luma {
        assert!((ink / coverage - 235.0).abs() < 0.01 && (coverage - 0.5).abs() < 0.1);
    }
}

#[test]
fn clips_keep_their_alpha_and_loop() {
    let folder = Folder::new();
    // Three frames, with the left half clear and the right half ever brighter.
    let frames = (1..=3).flat_map(|index| {
        [
            [0; 32],
            [index * 80, index * 80, index * 80, 255]
                .repeat(8)
                .try_into()
                .unwrap(),
        ]
        .concat()
        .repeat(16)
    });
    std::fs::write(folder.path("raw"), frames.collect::<Vec<u8>>()).unwrap();
    for (name, options) in [
        (
            "logo.gif",
            "-vf split[a][b];[a]palettegen[p];[b][p]paletteuse",
        ),
        ("logo.apng", ""),
        ("animated.png", "-f apng"),
        ("misnamed.jpg", "-f apng"),
        ("logo.webm", "-pix_fmt yuva420p -lossless 1"),
    ] {
        folder.ffmpeg(&format!(
            "-f rawvideo -pix_fmt rgba -s 16x16 -r 10 -i raw {options} {name}"
        ));
        let logo = Logo::open(&folder.path(name)).unwrap();
        let overlay = logo
            .prepare(&FrameFormat::standard([64, 64]), &at("0,0"))
            .unwrap();
        for (seconds, index) in [(0.0, 0), (0.1, 1), (0.29, 2), (0.3, 0), (3.25, 2)] {
            let luma = &overlay.patches[logo.timetable().index_at(seconds)].luma;
            let expected = 16.0 + 219.0 * f32::from(index + 1u8) * 80.0 / 255.0;
            assert!(
                luma[0] == [0.0; 2] && luma[15][1] == 1.0 && (luma[15][0] - expected).abs() < 1.5,
                "{name} at {seconds}: {:?}",
                luma[15]
            );
        }
    }
}

#[test]
fn a_mask_and_the_opacity_multiply_the_alpha() {
    let folder = Folder::new();
    std::fs::write(
        folder.path("mask.pgm"),
        [&b"P5 3 1 255\n"[..], &[0, 51, 255]].concat(),
    )
    .unwrap();
    let masked = logo(&folder, [3, 1], &[255, 255, 255, 102].repeat(3))
        .with_mask(&folder.path("mask.pgm"))
        .unwrap();
    let mut placement = at("0,0");
    placement.opacity = 0.5;
    let overlay = masked
        .prepare(&FrameFormat::standard([8, 8]), &placement)
        .unwrap();
    for (sample, expected) in overlay.patches[0].luma.iter().zip([0.0, 0.04, 0.2]) {
        assert!((sample[1] - expected).abs() < 1e-6, "{sample:?}");
    }
}

#[test]
fn stills_are_read_as_ffmpeg_reads_them() {
    let folder = Folder::new();
    let mut random = fastrand::Rng::with_seed(7);
    let bytes = Vec::from_iter((0..7 * 5 * 8).map(|_| random.u8(..)));
    std::fs::write(folder.path("raw"), bytes).unwrap();
    for pixels in ["gray", "ya8", "rgb24", "rgba", "pal8", "monob", "rgba64be"] {
        // The second name is one that only FFmpeg reads.
        let [ours, theirs] = ["png", "apng"].map(|extension| {
            let name = format!("{pixels}.{extension}");
            folder.ffmpeg(&format!(
                "-f rawvideo -pix_fmt rgba64be -s 7x5 -i raw -pix_fmt {pixels} -c:v png -f image2 {name}"
            ));
            let logo = Logo::open(&folder.path(&name)).unwrap();
            let overlay = logo.prepare(&FrameFormat::standard([8, 8]), &at("0,0"));
            overlay.unwrap().patches.remove(0).luma.concat()
        });
        assert_eq!(ours.len(), theirs.len());
        for (ours, theirs) in ours.iter().zip(&theirs) {
            assert!((ours - theirs).abs() < 0.01, "{pixels}: {ours} {theirs}");
        }
    }
}

#[test]
fn a_logo_is_what_it_holds_whatever_its_name() {
    let folder = Folder::new();
    std::fs::write(folder.path("raw"), [255, 255, 255, 255, 0, 0, 0, 0]).unwrap();
    for (name, options) in [("logo.tif", ""), ("bitmap.png", "-c:v bmp")] {
        folder.ffmpeg(&format!(
            "-f rawvideo -pix_fmt rgba -s 2x1 -i raw {options} {name}"
        ));
        let logo = Logo::open(&folder.path(name)).unwrap();
        let overlay = logo.prepare(&FrameFormat::standard([8, 8]), &at("0,0"));
        let luma = overlay.unwrap().patches.remove(0).luma.concat();
        assert_eq!(
            Vec::from_iter(luma.into_iter().map(f32::round)),
            [235.0, 1.0, 0.0, 0.0],
            "{name}"
        );
    }
    std::fs::write(folder.path("page.png"), "<html>404</html>").unwrap();
    let error = Logo::open(&folder.path("page.png")).err().unwrap();
    assert!(error.to_string().contains("a web page"), "{error}");
}

#[test]
fn a_tiffs_fourth_band_is_what_the_file_says() {
    let folder = Folder::new();
    std::fs::write(folder.path("raw"), [51; 4]).unwrap();
    folder.ffmpeg("-f rawvideo -pix_fmt rgba -s 1x1 -i raw logo.tif");
    let (path, mut bytes) = (
        folder.path("own.tif"),
        std::fs::read(folder.path("logo.tif")).unwrap(),
    );
    let extra_samples = [0x52, 1, 3, 0, 1, 0, 0, 0];
    let meaning = bytes
        .windows(8)
        .position(|entry| entry == extra_samples)
        .unwrap()
        + 8;
    // Straight alpha, premultiplied alpha, and no alpha.
    for (code, ink) in [(2, Some(12.0)), (1, Some(47.0)), (0, None)] {
        bytes[meaning] = code;
        std::fs::write(&path, &bytes).unwrap();
        let drawn = Logo::open(&path).map(|logo| {
            let overlay = logo.prepare(&FrameFormat::standard([8, 8]), &at("0,0"));
            overlay.unwrap().patches[0].luma[0][0].round()
        });
        assert_eq!(drawn.ok(), ink, "{code}");
    }
}
