//! What a compiled kernel takes.

use serde::{Deserialize, Serialize};

/// A kernel's name and parameters, as its compiler reported them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signature {
    /// The kernel's name.
    pub name: String,
    /// The parameters, in order.
    pub parameters: Vec<Parameter>,
    /// The work-group size that the kernel insists on, if any.
    pub required_group: Option<[usize; 3]>,
}

/// One parameter of a kernel.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parameter {
    /// The name in the source.
    pub name: String,
    /// The type as the source spells it, such as `float4*`.
    pub type_name: String,
    /// What an argument for it must be.
    pub kind: ParameterKind,
}

/// What an argument must be.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ParameterKind {
    /// A value, copied at the call.
    Scalar {
        /// The size in bytes, where the compiler tells it.
        size: Option<usize>,
    },
    /// A buffer in the global address space.
    Global {
        /// Whether the kernel may store through it.
        writable: bool,
    },
    /// A buffer in the constant address space.
    Constant,
    /// Work-group memory, whose size the caller gives.
    Local,
    /// One of the device's own image or sampler objects.
    Opaque,
}
