//! Samplers as they are written.

use kernbind_types::{Address, Filter, Sampler};

use crate::{Error, Result};

/// Reads a sampler such as `point,wrap`.
pub fn parse_sampler(text: &str) -> Result<Sampler> {
    let mut sampler = Sampler::default();
    for word in text.split(',') {
        match word.trim().to_lowercase().as_str() {
            "point" => sampler.filter = Filter::Point,
            "linear" => sampler.filter = Filter::Linear,
            "clamp" => sampler.address = [Address::Clamp; 2],
            "wrap" => sampler.address = [Address::Wrap; 2],
            "mirror" => sampler.address = [Address::Mirror; 2],
            "border" => sampler.address = [Address::Border; 2],
            _ => {
                return Err(Error::usage(format!(
                    "`{text}` is not a sampler; give point or linear, and clamp, wrap, mirror or border, as in point,wrap"
                )));
            }
        }
    }
    Ok(sampler)
}
