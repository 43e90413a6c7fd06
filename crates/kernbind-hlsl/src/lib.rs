//! Direct3D 11 compute shaders, as FXC takes them, to SPIR-V and a description of their resources.
//!
//! Slang does the compiling, and is loaded only when there is something to compile. A pass over the
//! tokens before it bridges what FXC accepts and Slang does not, and a pass over the SPIR-V after it
//! restores Direct3D's rules where Vulkan's are looser. This crate knows no devices.

mod compile;
mod error;
mod legacy;
mod lexer;
mod messages;
mod proofread;
mod slang;
mod source;
mod spirv;
mod unity;

pub use compile::Compiled;
pub use error::Error;
pub use source::{Options, Source};
