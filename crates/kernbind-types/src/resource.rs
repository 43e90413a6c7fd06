//! What an HLSL shader or a plain OpenCL C kernel asks to have bound, with the layouts that it expects.

use serde::{Deserialize, Serialize};

use crate::{Sampler, Scalar};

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
    /// The bytes of `groupshared` memory that each group needs.
    pub shared_bytes: usize,
    /// In the order declared. Each one's position is its binding in descriptor set 0.
    pub resources: Vec<Resource>,
    /// The SPIR-V.
    pub words: Vec<u32>,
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
