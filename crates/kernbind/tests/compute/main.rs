//! Typed buffers and programs, in both languages, on every device.

mod arguments;
#[cfg(feature = "hlsl")]
mod direct3d;
#[cfg(feature = "hlsl")]
mod effects;
mod examples;
mod fixture;
mod sharing;
mod textures;
