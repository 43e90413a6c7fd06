//! The device's samplers.

use ash::vk;
use kernbind_types::{Address, Filter, Sampler};

use super::context::Context;
use super::failed;
use crate::Result;

impl Context {
    /// The device's sampler for `state`. There are few states, so each is kept for good.
    pub fn sampler(&self, state: Sampler) -> Result<vk::Sampler> {
        let mut samplers = self.samplers.lock();
        if let Some(&sampler) = samplers.get(&state) {
            return Ok(sampler);
        }
        let mut border = vk::BorderColor::FLOAT_TRANSPARENT_BLACK;
        let (filters, addresses) = state.parts();
        let [u, v, w] = addresses.map(|address| match address {
            Address::Clamp => vk::SamplerAddressMode::CLAMP_TO_EDGE,
            Address::Wrap => vk::SamplerAddressMode::REPEAT,
            Address::Mirror => vk::SamplerAddressMode::MIRRORED_REPEAT,
            _ => {
                match address {
                    Address::BlackBorder => border = vk::BorderColor::FLOAT_OPAQUE_BLACK,
                    Address::WhiteBorder => border = vk::BorderColor::FLOAT_OPAQUE_WHITE,
                    _ => {}
                }
                vk::SamplerAddressMode::CLAMP_TO_BORDER
            }
        });
        let [magnify, minify, _] = filters.map(|filter| {
            if filter == Filter::Point {
                vk::Filter::NEAREST
            } else {
                vk::Filter::LINEAR
            }
        });
        let between_levels = if filters[2] == Filter::Point {
            vk::SamplerMipmapMode::NEAREST
        } else {
            vk::SamplerMipmapMode::LINEAR
        };
        let info = vk::SamplerCreateInfo::default()
            .mag_filter(magnify)
            .min_filter(minify)
            .mipmap_mode(between_levels)
            .max_lod(vk::LOD_CLAMP_NONE)
            .address_mode_u(u)
            .address_mode_v(v)
            .address_mode_w(w)
            .border_color(border);
        // SAFETY: every device has these modes.
        let sampler =
            unsafe { self.device.create_sampler(&info, None) }.map_err(failed("make a sampler"))?;
        Ok(*samplers.entry(state).or_insert(sampler))
    }
}
