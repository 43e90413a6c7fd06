//! Host data in the layouts that a shader's resources have: constants, elements, textures and samplers.

mod constants;
mod elements;
mod layers;
mod pixels;
mod sampler;

pub use self::constants::{Block, Exact};
pub use self::elements::{element_axes, element_of, pack, plain_element, unpack, word_element};
pub use self::layers::{
    Layers, Model, declared_texture, is_texture_file, texture_format, was_texture_file,
};
pub use self::pixels::{pixels_of, texture_grid};
pub use self::sampler::parse_sampler;
