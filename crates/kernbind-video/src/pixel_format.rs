//! Translation between FFmpeg's pixel formats and [`FrameLayout`].

use kernbind_types::{FrameFormat, FrameLayout, Matrix, Packing};

use crate::ffmpeg::{Picture, PixelFormat, sys};
use crate::{Error, Result};

/// FFmpeg's name for planar samples of this kind, if it has one.
fn planar_named(
    rgb: bool,
    subsampling: [usize; 2],
    alpha: bool,
    depth: u32,
) -> Option<PixelFormat> {
    let sampling = match subsampling {
        [1, 1] => "444",
        [2, 1] => "422",
        [2, 2] => "420",
        [1, 2] => "440",
        [4, 1] => "411",
        [4, 4] => "410",
        _ => return None,
    };
    let alpha = if alpha { "a" } else { "" };
    let depth = if depth > 8 {
        depth.to_string()
    } else {
        String::new()
    };
    PixelFormat::named(&match rgb {
        true => format!("gbr{alpha}p{depth}"),
        false => format!("yuv{alpha}{sampling}p{depth}"),
    })
}

/// The planar format with one sample to a word that holds all of `format`.
pub fn planar(format: &FrameFormat) -> Result<PixelFormat> {
    let rgb = format.color.matrix == Matrix::Rgb;
    planar_named(rgb, format.subsampling, format.alpha, format.depth).ok_or_else(|| {
        let ([x, y], depth) = (format.subsampling, format.depth);
        Error::failed(format!(
            "FFmpeg has no {depth}-bit format with one chroma sample to {x}×{y} pixels"
        ))
    })
}

/// The planar format that a picture in `format` is converted to with nothing lost, but for the
/// precision of floats. Grey becomes 4:2:0, so that kernels can colour it and players play it.
pub fn planar_twin(format: PixelFormat) -> Result<PixelFormat> {
    let subsampling = if format.is_grey() {
        [2, 2]
    } else {
        format.subsampling()
    };
    // Fewer than 8 bits are scaled up, and so is a depth that FFmpeg lacks.
    let twin = |depth| planar_named(format.is_rgb(), subsampling, format.has_alpha(), depth);
    (format.depth().clamp(8, 16)..=16)
        .find_map(twin)
        .ok_or_else(|| {
            Error::failed(format!(
                "frames in the pixel format {format} are not supported"
            ))
        })
}

/// Whether `format` has U and V in pairs after Y, as NV12 and P010 have.
fn is_semi_planar(format: PixelFormat) -> bool {
    let [y, u, v, _] = &format.descriptor().comp;
    let swapped =
        format.has_flag(sys::AV_PIX_FMT_FLAG_BE) != cfg!(target_endian = "big") && y.depth > 8;
    [y.plane, u.plane, v.plane] == [0, 1, 1] && u.offset < v.offset && !swapped && !format.is_rgb()
}

/// The layout with unpadded rows of `picture`, if it holds `format` in a way that kernels can read.
pub fn tight_layout(picture: &Picture, format: FrameFormat) -> Option<FrameLayout> {
    let samples = picture.sample_format();
    let packing = if is_semi_planar(samples) {
        Packing::SemiPlanar
    } else if planar_twin(samples).ok()? == unshifted(without_range(samples)) {
        Packing::Planar
    } else {
        return None;
    };
    // Hardware puts 10 or 12 bits at the top of a word, and FFmpeg may call that 16 bits.
    let spare = samples.depth().checked_sub(format.depth)?;
    let fits = picture.size() == format.size
        && samples.subsampling() == format.subsampling
        && samples.has_alpha() == format.alpha
        && samples.is_rgb() == (format.color.matrix == Matrix::Rgb)
        && (spare == 0 || picture.pixel_format().is_hardware() && format.depth > 8);
    let mut layout = FrameLayout {
        format,
        packing,
        shift: samples.descriptor().comp[0].shift as u32 + spare,
        pitches: [0; 4],
    };
    for (index, plane) in layout.planes().iter().enumerate() {
        layout.pitches[index] = plane.row_bytes();
    }
    fits.then_some(layout)
}

/// How kernels can read `picture` where it lies, if they can, given that it means `format`.
pub fn layout_in_place(picture: &Picture, format: FrameFormat) -> Option<FrameLayout> {
    let mut layout = tight_layout(picture, format)?;
    for (index, plane) in layout.planes().iter().enumerate() {
        let pitch = usize::try_from(picture.linesize()[index]).ok()?;
        let texel = plane.scalar.size() * plane.channels;
        if pitch < plane.row_bytes()
            || !(pitch | picture.data()[index].addr()).is_multiple_of(texel)
        {
            return None;
        }
        layout.pitches[index] = pitch;
    }
    Some(layout)
}

/// "yuvj420p" is "yuv420p" with the range in its name.
pub fn without_range(format: PixelFormat) -> PixelFormat {
    PixelFormat::named(&format.to_string().replace("yuvj", "yuv")).unwrap_or(format)
}

/// "yuv444p10msb" is "yuv444p10" with its bits at the top of each word.
fn unshifted(format: PixelFormat) -> PixelFormat {
    PixelFormat::named(&format.to_string().replace("msb", "")).unwrap_or(format)
}

/// FFmpeg's name for exactly `layout`, if it has one.
pub fn of_layout(layout: &FrameLayout) -> Option<PixelFormat> {
    let format = &layout.format;
    match (
        layout.packing,
        format.subsampling,
        format.depth,
        layout.shift,
    ) {
        (Packing::Planar, _, _, 0) => planar(format).ok(),
        (Packing::SemiPlanar, [2, 2], 8, 0) if !format.alpha => PixelFormat::named("nv12"),
        (Packing::SemiPlanar, [2, 2], 10, 6) if !format.alpha => PixelFormat::named("p010"),
        _ => None,
    }
}

#[test]
fn planes_with_their_bits_at_the_top_are_read_where_they_lie() {
    crate::ffmpeg::load().unwrap();
    for depth in [10, 12] {
        let Some(pixels) = PixelFormat::named(&format!("yuv444p{depth}msb")) else {
            return kernbind_testing::skip("ffmpeg-9", "this FFmpeg has no such formats");
        };
        let format = FrameFormat {
            depth,
            subsampling: [1, 1],
            ..FrameFormat::standard([16, 8])
        };
        let layout =
            layout_in_place(&Picture::allocate(pixels, format.size).unwrap(), format).unwrap();
        assert_eq!(
            (layout.packing, layout.shift),
            (Packing::Planar, 16 - depth)
        );
    }
}
