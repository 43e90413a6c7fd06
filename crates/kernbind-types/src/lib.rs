//! The few words that all kernbind crates share: number types, host memory, frame layouts,
//! kernel signatures, and text as people save it.

mod frame;
mod host_bytes;
mod scalar;
mod signature;
pub mod text;

pub use frame::{
    ChromaSiting, Color, FrameFormat, FrameLayout, Matrix, Orientation, Packing, PlaneLayout,
    Primaries, Transfer,
};
pub use host_bytes::{HostBytes, OutOfMemory};
pub use scalar::Scalar;
pub use signature::{Parameter, ParameterKind, Signature};
