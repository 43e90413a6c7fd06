//! A kernel as plain data, so that it and its pipelines can go to another process or machine.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Kernel, KernelOptions};

/// All that a kernel was parsed from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Recipe {
    pub path: PathBuf,
    pub source: String,
    pub options: KernelOptions,
    /// The text of each file that it imports.
    pub imports: BTreeMap<PathBuf, String>,
    /// Bindings, and the data that they were then made to look for.
    pub renames: Vec<(String, String)>,
}

impl Serialize for Kernel {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.recipe.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Kernel {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut recipe = Recipe::deserialize(deserializer)?;
        let renames = std::mem::take(&mut recipe.renames);
        let mut kernel = Self::parse(recipe).map_err(serde::de::Error::custom)?;
        for (binding, data) in renames {
            kernel
                .rename(&binding, &data)
                .map_err(serde::de::Error::custom)?;
        }
        Ok(kernel)
    }
}

impl PartialEq for Kernel {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.recipe, &other.recipe) || self.recipe == other.recipe
    }
}
