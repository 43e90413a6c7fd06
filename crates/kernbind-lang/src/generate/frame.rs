//! Code that sees the planes of a video frame as upright RGB.

use kernbind_types::{FrameLayout, Packing, Scalar};

use super::number::{Memory, affine};
use super::placement::Linear;
use super::template::Values;

/// Y, UV or alpha of the frame behind `pointer`, and the index of the sample at hand in it.
fn plane<'a>(layout: &FrameLayout, pointer: &'a str, index: usize) -> (Memory<'a>, String) {
    let first_plane = match layout.packing {
        Packing::Planar if index == 2 => 3,
        _ => index,
    };
    let memory = Memory {
        pointer,
        first_plane,
        linear: Linear::of_frame(layout, index),
    };
    let position = if index == 1 {
        ["column", "row", "0"]
    } else {
        ["x", "y", "0"]
    };
    (memory, memory.index(position, [2, 2, 1], true))
}

/// `position` counted from the other end, along the stored axes that are mirrored.
fn mirrored(layout: &FrameLayout, position: [&str; 2]) -> [String; 2] {
    let orientation = layout.format.orientation;
    [0, 1].map(
        |axis| match [orientation.mirror_x, orientation.mirror_y][axis] {
            true => format!("{} - {}", layout.format.size[axis] - 1, position[axis]),
            false => position[axis].to_owned(),
        },
    )
}

/// Sets what `rgb.cl` needs to read the frame behind `pointer`.
pub(super) fn describe_reading(values: &mut Values, layout: &FrameLayout, pointer: &str) {
    let format = &layout.format;
    let sample = |index: usize, channel: usize, wanted: Scalar| {
        let (memory, at) = plane(layout, pointer, index);
        memory.load(&at, channel, wanted)
    };
    let [x, y] = mirrored(layout, format.orientation.swap(["upright_x", "upright_y"]));
    let [red, green, blue] = format
        .samples_to_rgb()
        .map(|row| affine(row, ["luma", "u", "v"]));
    values
        .set("STOREDX", x)
        .set("STOREDY", y)
        .set("BLOCKWIDTH", format.subsampling[0])
        .set("BLOCKHEIGHT", format.subsampling[1])
        .set("LUMA", sample(0, 0, format.scalar()))
        .set("U", sample(1, 0, format.scalar()))
        .set("V", sample(1, 1, format.scalar()))
        .set("RED", red)
        .set("GREEN", green)
        .set("BLUE", blue)
        .set(
            "ALPHA",
            if format.alpha {
                sample(2, 0, Scalar::F32)
            } else {
                "1".to_owned()
            },
        );
}

/// Sets what `chroma_block.cl` and `launch_chroma.cl` need to write the frame that `owner` binds.
pub(super) fn describe_writing(values: &mut Values, layout: &FrameLayout, owner: &str) {
    let format = &layout.format;
    let pointer = format!("kb->{owner}_write");
    let store = |index: usize, channel: usize, value: &str, given: Scalar| {
        let (memory, at) = plane(layout, &pointer, index);
        memory.store(&at, channel, value, given)
    };
    let rounded = |index: usize, channel: usize, value: &str| {
        store(
            index,
            channel,
            &format!("(int)({value} + 0.5f)"),
            Scalar::I32,
        )
    };
    let [x, y] = format.orientation.swap(mirrored(layout, ["x", "y"]));
    let [luma, u, v] = format
        .rgb_to_samples()
        .map(|row| affine(row, ["red", "green", "blue"]));
    let alpha = format
        .alpha
        .then(|| store(2, 0, &format!("kb->{owner}_pixel[3]"), Scalar::F32));
    values
        .set("WIDTH", format.size[0])
        .set("HEIGHT", format.size[1])
        .set("COLUMNS", format.chroma_size()[0])
        .set("ROWS", format.chroma_size()[1])
        .set("BLOCKWIDTH", format.subsampling[0])
        .set("BLOCKHEIGHT", format.subsampling[1])
        .flag(
            "RAGGED",
            (0..2).any(|axis| !format.size[axis].is_multiple_of(format.subsampling[axis])),
        )
        .set("UPRIGHTX", x)
        .set("UPRIGHTY", y)
        .set("NEWLUMA", luma)
        .set("NEWU", u)
        .set("NEWV", v)
        .set("STORELUMA", rounded(0, 0, "luma"))
        .set("STOREALPHA", alpha.unwrap_or_default())
        .set("STOREU", rounded(1, 0, "u_sum / pixels"))
        .set("STOREV", rounded(1, 1, "v_sum / pixels"));
}
