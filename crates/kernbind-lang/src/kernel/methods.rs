//! The methods of each kind of binding, and the `@` globals.
//!
//! Each entry has its code in a template, under the name `$AT_method`.

use super::binding::{Binding, Kind, Tuple};

/// How a method is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    /// A macro, so that it works in `#if`.
    Constant,
    /// A value that takes no arguments.
    Value,
    /// A call with this many arguments.
    Call(usize),
}

/// What a method does to the binding's data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    None,
    ReadOwn,
    ReadIndexed,
    WriteOwn,
    WriteIndexed,
    /// Hands out a pointer.
    Raw,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Method {
    pub name: &'static str,
    pub form: Form,
    pub access: Access,
}

/// Methods of one form and access, with spaces between their names.
type Row = (Form, Access, &'static str);

const PARM: &[Row] = &[
    (Form::Value, Access::None, "get"),
    (Form::Constant, Access::None, "bound tuplesize type"),
];
const RAMP: &[Row] = &[
    (Form::Call(1), Access::ReadIndexed, "getAt"),
    (Form::Value, Access::ReadIndexed, "len data"),
    (Form::Constant, Access::None, "bound tuplesize type"),
];
const ELEMENTS: &[Row] = &[
    (Form::Value, Access::Raw, "data tuple"),
    (Form::Call(1), Access::Raw, "tupleAt"),
    (Form::Call(1), Access::ReadOwn, "comp"),
    (Form::Call(2), Access::ReadIndexed, "compAt"),
    (Form::Constant, Access::None, "bound len tuplesize type"),
];
const OWN_VALUE: &[Row] = &[
    (Form::Value, Access::ReadOwn, "get"),
    (Form::Call(1), Access::WriteOwn, "set"),
];
const ATTRIBUTE: &[Row] = &[
    (Form::Call(1), Access::ReadIndexed, "getAt"),
    (Form::Call(2), Access::WriteIndexed, "setAt"),
];
const LIST: &[Row] = &[
    (Form::Value, Access::ReadOwn, "entries"),
    (Form::Call(1), Access::ReadIndexed, "entriesAt"),
];
const VOLUME: &[Row] = &[
    (Form::Call(3), Access::ReadIndexed, "getAt"),
    (Form::Call(4), Access::WriteIndexed, "setAt"),
    (Form::Call(3), Access::None, "valid"),
    (
        Form::Call(1),
        Access::ReadIndexed,
        "sample sample2d worldSample",
    ),
    (Form::Value, Access::Raw, "data"),
    (
        Form::Constant,
        Access::None,
        "bound len tuplesize type xres yres zres",
    ),
    (
        Form::Constant,
        Access::None,
        "stride_x stride_y stride_z stride_offset",
    ),
    (
        Form::Constant,
        Access::None,
        "voxelsize voxelsize_x voxelsize_y voxelsize_z",
    ),
    (Form::Constant, Access::None, "xformtoworld xformtovoxel"),
];
const LAYER: &[Row] = &[
    (
        Form::Call(1),
        Access::ReadIndexed,
        "bufferIndex bufferSample imageSample textureSample",
    ),
    (
        Form::Call(1),
        Access::ReadIndexed,
        "worldSample imageNearest textureNearest worldNearest",
    ),
    (Form::Value, Access::ReadIndexed, "dCdx dCdy"),
    (Form::Call(1), Access::ReadIndexed, "dCdxAt dCdyAt"),
    (Form::Call(1), Access::ReadIndexed, "encodedIndex"),
    (Form::Call(1), Access::None, "decode"),
    (Form::Call(2), Access::WriteIndexed, "setIndex"),
    (
        Form::Call(1),
        Access::None,
        "imageToBuffer pixelToBuffer textureToBuffer",
    ),
    (
        Form::Call(1),
        Access::None,
        "bufferToImage bufferToPixel bufferToTexture",
    ),
    (Form::Call(1), Access::None, "imageToWorld worldToImage"),
    (Form::Value, Access::Raw, "data"),
    (
        Form::Constant,
        Access::None,
        "bound len tuplesize type xres yres res channels border",
    ),
];

/// The methods of `binding`.
pub(super) fn of(binding: &Binding) -> impl Iterator<Item = Method> + Clone {
    let tables: &[&[Row]] = match binding.kind {
        Kind::Parm => &[PARM],
        Kind::Ramp => &[RAMP],
        Kind::Attribute(_) if binding.value_type.tuple == Tuple::List => &[ELEMENTS, LIST],
        Kind::Attribute(_) => &[OWN_VALUE, ATTRIBUTE, ELEMENTS],
        Kind::Volume => &[OWN_VALUE, VOLUME],
        Kind::Layer => &[OWN_VALUE, LAYER],
    };
    let rows = tables.iter().copied().flatten();
    rows.flat_map(|&(form, access, names)| {
        names
            .split(' ')
            .map(move |name| Method { name, form, access })
    })
}

/// The globals that are macros.
pub(super) const CONSTANT_GLOBALS: [&str; 5] = ["xres", "yres", "zres", "res", "tilesize"];
/// The globals that differ from element to element, or from launch to launch.
pub(super) const VALUE_GLOBALS: [&str; 10] = [
    "elemnum",
    "ix",
    "iy",
    "iz",
    "ixy",
    "ixyz",
    "Time",
    "TimeInc",
    "Frame",
    "Iteration",
];
/// The globals that exist over layers, in any of [`SPACES`].
pub(super) const POSITION_GLOBALS: [&str; 4] = ["P", "dPdx", "dPdy", "dPdxy"];
pub(super) const SPACES: [&str; 4] = ["image", "texture", "pixel", "world"];
