//! A pipeline as text, with every kernel's source and imports, so that Python can send it to another process.
//!
//! The form follows our inner types, so only the version that wrote it reads it. That is also why the
//! public types are described here, and do not implement serde's traits themselves.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::error::{Error, Result};
use crate::options::{Options, Settings};
use crate::pipeline::{Kernel, Pipeline, Step};

const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Serialize, Deserialize)]
struct Pickle {
    steps: Vec<Step>,
    #[serde(with = "options")]
    settings: Settings,
}

/// For `#[serde(with)]`: carries a struct of options as each key and its words.
pub(crate) mod options {
    use super::*;

    pub fn serialize<S: Serializer>(options: &impl Options, to: S) -> Result<S::Ok, S::Error> {
        let mut options = options.clone();
        let rows = options.table();
        to.collect_seq(rows.iter().map(|row| (row.key, row.value.words())))
    }

    pub fn deserialize<'de, D: Deserializer<'de>, T: Options>(from: D) -> Result<T, D::Error> {
        let mut options = T::default();
        for (key, words) in Vec::<(String, Vec<String>)>::deserialize(from)? {
            for word in words {
                options.set(&key, word).map_err(de::Error::custom)?;
            }
        }
        Ok(options)
    }
}

/// For `#[serde(with)]`: carries a kernel as all that it was parsed from.
pub(crate) mod kernel {
    use super::*;
    use crate::pipeline::kernel::Recipe;

    pub fn serialize<S: Serializer>(kernel: &Kernel, to: S) -> Result<S::Ok, S::Error> {
        kernel.recipe.serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Kernel, D::Error> {
        let mut recipe = Recipe::deserialize(from)?;
        let renames = std::mem::take(&mut recipe.renames);
        let mut kernel = Kernel::parse(recipe).map_err(de::Error::custom)?;
        for (binding, data) in renames {
            kernel.rename(&binding, &data).map_err(de::Error::custom)?;
        }
        Ok(kernel)
    }
}

/// `pipeline` as text: our version on a line, and then JSON.
pub fn pickle(pipeline: &Pipeline) -> Result<String> {
    let Pipeline { steps, settings } = pipeline.clone();
    let json = serde_json::to_string(&Pickle { steps, settings })
        .map_err(|error| Error::usage(format!("these steps cannot be pickled: {error}")))?;
    Ok(format!("{VERSION}\n{json}"))
}

/// Reads what [`pickle`] gave.
pub fn unpickle(text: &str) -> Result<Pipeline> {
    let (version, json) = text.split_once('\n').unwrap_or((VERSION, text));
    if version != VERSION {
        return Err(Error::usage(format!(
            "these steps were pickled by kernbind {version}, and this is {VERSION}; use one version on both sides"
        )));
    }
    let Pickle { steps, settings } = serde_json::from_str(json)
        .map_err(|error| Error::usage(format!("these steps cannot be unpickled: {error}")))?;
    Ok(Pipeline { steps, settings })
}
