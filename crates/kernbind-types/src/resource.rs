//! What an HLSL shader or a plain OpenCL C kernel asks to have bound, with the layouts that it expects.

use serde::{Deserialize, Serialize};

use crate::{Dimension, Sampler, Scalar};

/// A compute shader for Vulkan.
///
/// It takes the resources that it uses as arguments, in order: a buffer; a buffer and a
/// [`TextureLayout`](crate::TextureLayout); a [`Sampler`]; or the bytes of a block of constants.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shader {
    /// The name of its entry point in the source. In the SPIR-V that is `main`.
    pub name: String,
    /// The threads in each group.
    pub group: [usize; 3],
    /// How it tells its groups apart.
    pub numbering: Numbering,
    /// The bytes of `groupshared` memory that each group needs.
    pub shared_bytes: usize,
    /// In the order declared. Their bindings, in descriptor set 0, count from [`Self::FIRST_RESOURCE`].
    pub resources: Vec<Resource>,
    /// The words of its large constant arrays, if it has any. They are a storage buffer at [`Self::TABLES`].
    pub tables: Vec<u32>,
    /// The SPIR-V.
    pub words: Vec<u32>,
    /// If it has loops, the same for a device that may end them early. At [`Self::ALARM`] is a storage buffer of
    /// one word, which starts as [`Self::ALARM_START`] and is 0 afterwards if any loop was cut short.
    pub watched_words: Option<Vec<u32>>,
}

impl Shader {
    /// The binding of its [`tables`](Self::tables).
    pub const TABLES: u32 = 0;
    /// The same for the word of [`watched_words`](Self::watched_words).
    pub const ALARM: u32 = 1;
    /// The same for its first resource.
    pub const FIRST_RESOURCE: u32 = 2;
    /// What that word must hold before a dispatch.
    pub const ALARM_START: u32 = 4;
}

/// How a shader tells its groups apart, from the least that it may use to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Numbering {
    /// Not at all, so a second group would only repeat the first.
    None,
    /// By x alone, or by atomics.
    Row,
    /// In a way that cannot be followed.
    Unknown,
    /// By y or z.
    Grid,
}

/// One thing that can be bound.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Resource {
    /// Its name in the source.
    pub name: String,
    /// Its Direct3D register, such as `t0`.
    pub register: Option<String>,
    /// What it takes.
    pub kind: ResourceKind,
    /// Whether the code may write to it.
    pub writable: bool,
    /// Whether the entry point reaches it. If not, it need not be bound.
    pub used: bool,
    /// What the entry point does with it.
    pub access: Access,
}

impl Resource {
    /// What it is, in the words of its language.
    pub fn describe(&self) -> String {
        let prefix = if self.writable { "RW" } else { "" };
        match &self.kind {
            ResourceKind::Raw => format!("a {prefix}ByteAddressBuffer"),
            ResourceKind::Structured(element) => {
                format!("a {prefix}StructuredBuffer<{}>", element.type_name)
            }
            ResourceKind::Pointer(element) => format!("a pointer to {}", element.type_name),
            &ResourceKind::Texture {
                dimension, array, ..
            } => {
                let shape = match dimension {
                    Dimension::Line => "1D ",
                    Dimension::Plane => "",
                    Dimension::Volume => "3D ",
                    Dimension::Cube => "cube ",
                };
                format!("a {shape}texture{}", if array { " array" } else { "" })
            }
            ResourceKind::Sampler(_) => "a sampler".to_owned(),
            ResourceKind::Constants { .. } => "a constant".to_owned(),
            ResourceKind::Local => "local memory".to_owned(),
        }
    }

    /// The name of the buffer whose hidden counter it is.
    pub fn counted(&self) -> Option<&str> {
        self.name.strip_suffix(".counter")
    }
}

/// What code may do with a [`Resource`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Access {
    /// Whether it reads the contents.
    pub reads: bool,
    /// Whether it changes them.
    pub writes: bool,
    /// Whether it reads, or asks about, a mip level other than the first.
    pub mips: bool,
}

/// What a [`Resource`] takes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ResourceKind {
    /// Bytes, addressed by offset.
    Raw,
    /// Elements, addressed by index.
    Structured(Element),
    /// An OpenCL C pointer, which takes bytes or elements.
    Pointer(Element),
    /// A texture.
    Texture {
        /// The shape of each layer.
        dimension: Dimension,
        /// Whether it has layers.
        array: bool,
        /// The type and the number of the channels that the code sees, where it declares them.
        pixel: Option<(Scalar, usize)>,
    },
    /// A sampler, and the state that it has until another is bound.
    Sampler(Sampler),
    /// A `cbuffer`, or an OpenCL C argument that is passed by value.
    Constants {
        /// The size in bytes.
        size: usize,
        /// The members, with those of structs named `outer.inner`.
        members: Vec<Constant>,
    },
    /// OpenCL C's `local` pointer, which takes a size.
    Local,
}

/// A number's position in bytes, and its type.
pub type Number = (usize, Scalar);

/// The layout of one element of a buffer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Element {
    /// The type's name in the source.
    pub type_name: String,
    /// The bytes from one element to the next, or 0 for `void`.
    pub stride: usize,
    /// Its numbers in the order of memory. Empty if they are not known.
    pub numbers: Vec<Number>,
}

/// One named value in a block of constants.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Constant {
    /// Its name in the source.
    pub name: String,
    /// Its type's name in the source.
    pub type_name: String,
    /// Its numbers within the block, in the order in which an initialiser lists them.
    pub numbers: Vec<Number>,
    /// What its initialiser gives.
    pub default: Option<Vec<f64>>,
    /// Whether the entry point reads it. If not, it need not be set.
    pub used: bool,
}
