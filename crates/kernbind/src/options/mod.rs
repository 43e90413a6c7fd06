//! What users can set.

mod kernel;
mod settings;
#[cfg(feature = "video")]
pub(crate) mod video;
mod write;

pub use self::kernel::{KernelOptions, Precision};
pub use self::settings::{Settings, Size};
pub use self::write::{Depth, Range, WriteOptions};
