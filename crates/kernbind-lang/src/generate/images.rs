//! Describes data in linear memory as the image that the library's functions take.

use kernbind_types::Scalar;

use super::general::Sizes;
use super::placement::{Encoding, Place, Storage};

/// OpenCL's name for a channel of `scalar`.
pub(super) fn channel_type(scalar: Scalar, normalized: bool) -> String {
    let kind = match (scalar, normalized, scalar.is_unsigned()) {
        (Scalar::F16, ..) => return "CLK_HALF_FLOAT".to_owned(),
        (Scalar::F32, ..) => return "CLK_FLOAT".to_owned(),
        (_, true, true) => "UNORM",
        (_, true, false) => "SNORM",
        (_, false, true) => "UNSIGNED",
        (_, false, false) => "SIGNED",
    };
    format!("CLK_{kind}_INT{}", 8 * scalar.size())
}

/// The initialiser of the `kb_image` over the data that `owner` binds.
pub(super) fn describe(place: &Place, owner: &str, sizes: Sizes) -> String {
    let Storage::Linear(linear) = place.storage else {
        return "{0}".to_owned();
    };
    let bits = 8 * linear.scalar.size() as u32;
    let channel_type = channel_type(
        linear.scalar,
        matches!(linear.encoding, Encoding::Normalized { .. }),
    );
    let [_, stride, ..] = sizes.steps(linear, place.size);
    let pitch = format!("{stride} * {}L", linear.scalar.size());
    let mut fields = format!(
        ".data = (global uchar *)kb->{owner}_read, .width = {}, .height = {}, .pitch = {pitch},\n        \
         .channels = {}, .type = {channel_type}",
        sizes.side(place.size[0]),
        sizes.side(place.size[1]),
        linear.channels,
    );
    if let Encoding::Normalized { peak, shift } = linear.encoding
        && peak.count_ones() != bits
    {
        fields += &format!(", .depth = {}, .shift = {shift}", peak.count_ones());
    }
    if linear.planar {
        fields += &format!(
            ",\n        .planar = 1, .second = (global uchar *)kb->{owner}_read_1, .second_pitch = {pitch}"
        );
    }
    format!("{{\n        {fields}}}")
}
