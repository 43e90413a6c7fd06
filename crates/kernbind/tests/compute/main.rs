//! The Rust API: above all typed buffers and programs, in both languages, on every device.

mod api;
mod arguments;
#[cfg(feature = "video")]
mod batches;
#[cfg(feature = "hlsl")]
mod direct3d;
#[cfg(feature = "hlsl")]
mod effects;
mod examples;
mod fixture;
mod layers;
#[cfg(feature = "hlsl")]
mod manual;
mod sharing;
mod textures;
