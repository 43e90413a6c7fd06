//! The few words that all kernbind crates share: number types, host memory, frame layouts,
//! kernel signatures, and text as people save it.

mod cancel;
mod frame;
mod host_bytes;
pub mod library;
mod resource;
mod scalar;
mod signature;
pub mod text;
mod texture;
mod timetable;

pub use cancel::{Cancel, Cancelled};
pub use frame::{
    ChromaSiting, Color, FrameFormat, FrameLayout, Matrix, Orientation, Packing, PlaneLayout,
    Primaries, Scan, Transfer,
};
pub use host_bytes::{HostBytes, OutOfMemory};
pub use resource::{Access, Constant, Element, Number, Numbering, Resource, ResourceKind, Shader};
pub use scalar::Scalar;
pub use signature::{Parameter, ParameterKind, Signature};
pub use texture::{Address, Dimension, Filter, Sampler, TextureFormat, TextureLayout};
pub use timetable::Timetable;
