//! Rewrites `image2d_t` and its functions to the library's images in linear memory.

use kernbind_types::Scalar;

use super::edits::Edits;
use super::placement::{Encoding, Place, Storage};
use crate::kernel::Code;
use crate::syntax::ItemKind;

const QUALIFIERS: [&str; 6] = [
    "read_only",
    "write_only",
    "read_write",
    "__read_only",
    "__write_only",
    "__read_write",
];
const CONSTANTS: [&str; 4] = ["const", "__const", "constant", "__constant"];

pub(super) fn rename(code: &Code, edits: &mut Edits) {
    let tokens = &code.tokens;
    for (index, token) in tokens.iter().enumerate() {
        match token.text.as_str() {
            "image2d_t" => edits.replace(index, "kb_image"),
            "image2d_array_t" => edits.replace(index, "kb_image_array"),
            "sampler_t" => {
                // A sampler may be `const` outside functions and `constant` inside. A number may not.
                let is_qualifier = |&other: &usize| tokens.at(other).is_any(&CONSTANTS);
                let earlier = (0..index).rev().take_while(is_qualifier);
                earlier
                    .chain((index + 1..).take_while(is_qualifier))
                    .for_each(|other| edits.replace(other, ""));
                let mut declarations = code
                    .items
                    .iter()
                    .filter(|item| matches!(item.kind, ItemKind::Declaration));
                let is_global = declarations.any(|item| item.tokens.contains(&index));
                edits.replace(
                    index,
                    if is_global {
                        "constant kb_sampler"
                    } else {
                        "kb_sampler"
                    },
                );
            }
            word if QUALIFIERS.contains(&word) => edits.replace(index, ""),
            word if ["read_image", "write_image", "get_image_"]
                .iter()
                .any(|start| word.starts_with(start))
                && crate::library::defines(&format!("kb_{word}")) =>
            {
                edits.before(index, "kb_");
            }
            _ => {}
        }
    }
}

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
pub(super) fn describe(place: &Place, owner: &str) -> String {
    let Storage::Linear(linear) = place.storage else {
        return "{0}".to_owned();
    };
    let bits = 8 * linear.scalar.size() as u32;
    let channel_type = channel_type(
        linear.scalar,
        matches!(linear.encoding, Encoding::Normalized { .. }),
    );
    let pitch = linear.strides[1] * linear.scalar.size() as i64;
    let mut fields = format!(
        ".data = (global uchar *)kb->{owner}_read, .width = {}, .height = {}, .pitch = {pitch},\n        \
         .channels = {}, .type = {channel_type}",
        place.size[0], place.size[1], linear.channels,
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
