//! The `watermark` step's settings. `plan/watermark.rs` turns them into launches.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::NamedPath;

/// A logo, and how to put it on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Watermark {
    pub logo: Option<PathBuf>,
    pub mask: Option<PathBuf>,
    /// The other parameters, as they were written.
    pub values: BTreeMap<String, String>,
}

impl Watermark {
    pub const PARAMETERS: [&str; 6] = ["logo", "mask", "at", "margin", "scale", "opacity"];

    /// Takes the parameter if it is one of the step's, and says whether it is.
    pub fn offer(&mut self, name: &str, value: &str) -> bool {
        match name {
            "logo" => self.logo = Some(value.into()),
            "mask" => self.mask = Some(value.into()),
            _ if Self::PARAMETERS.contains(&name) => {
                drop(self.values.insert(name.into(), value.into()))
            }
            _ => return false,
        }
        true
    }

    /// Takes an input called `logo` or `mask`, unless the step has that already, and says whether it did.
    pub fn offer_input(&mut self, input: &NamedPath) -> bool {
        let slot = match input.name.as_deref() {
            Some("logo") => &mut self.logo,
            Some("mask") => &mut self.mask,
            _ => return false,
        };
        slot.is_none() && slot.replace(input.path.clone()).is_none()
    }
}
