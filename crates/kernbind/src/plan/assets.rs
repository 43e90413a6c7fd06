//! The files that steps name in their parameters. They are read before planning, which reads none.

use std::collections::HashMap;

#[cfg(feature = "video")]
use kernbind_video::Logo;

use crate::data::Data;
use crate::error::Result;
use crate::pipeline::Pipeline;

#[derive(Default)]
pub(super) struct Assets {
    /// The pictures for ramps, by their paths as they were written.
    pub ramps: HashMap<String, Data>,
    /// The overlays that have a file, by their steps.
    #[cfg(feature = "video")]
    pub overlays: HashMap<String, Logo>,
}

impl Assets {
    pub fn read(pipeline: &Pipeline) -> Result<Self> {
        let mut assets = Self::default();
        for step in pipeline.all_steps() {
            let Some(call) = step.call() else {
                continue;
            };
            for path in call.ramp_files() {
                assets.ramps.insert(path.clone(), Data::read(path)?);
            }
            #[cfg(feature = "video")]
            if let Some(path) = &call.overlay.picture {
                let mut logo = Logo::open(path)?;
                if let Some(mask) = &call.overlay.mask {
                    logo = logo.with_mask(mask)?;
                }
                assets.overlays.insert(step.name.clone(), logo);
            }
        }
        Ok(assets)
    }
}
