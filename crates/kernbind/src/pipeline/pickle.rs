//! A pipeline as text, with every kernel's source and imports, so that Python can send it to another process.
//!
//! The form follows our inner types, so only the version that wrote it reads it. That is also why the
//! public types are described here, and do not implement serde's traits themselves.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::pipeline::Step;
use crate::{Pipeline, Precision, Size};

const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Serialize, Deserialize)]
struct Pickle {
    steps: Vec<Step>,
    #[serde(with = "Settings")]
    settings: crate::Settings,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "crate::Settings")]
struct Settings {
    #[serde(with = "size")]
    size: Option<Size>,
    channels: Option<usize>,
    time: Option<f64>,
    fps: Option<f64>,
    #[serde(with = "size")]
    grid: Option<Size>,
    runover: Option<String>,
    worksets: Option<[String; 2]>,
    check: bool,
    no_optimize: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "crate::KernelOptions")]
pub(crate) struct KernelOptions {
    defines: Vec<String>,
    include: Vec<PathBuf>,
    bind: Vec<String>,
    entry: Option<String>,
    writeback: Option<String>,
    #[serde(with = "precision")]
    precision: Option<Precision>,
}

/// Makes a module for `#[serde(with)]` that carries a `$type` as a `$plain`.
macro_rules! carried {
    ($name:ident: $type:ty as $plain:ty, $to:expr, $from:expr) => {
        pub(crate) mod $name {
            use serde::{Deserializer, Serializer, de};

            use super::*;

            pub fn serialize<S: Serializer>(value: &$type, to: S) -> Result<S::Ok, S::Error> {
                let convert: fn(&$type) -> $plain = $to;
                convert(value).serialize(to)
            }

            pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<$type, D::Error> {
                let convert: fn($plain) -> Result<$type> = $from;
                convert(<$plain>::deserialize(from)?).map_err(de::Error::custom)
            }
        }
    };
}

carried! {
    size: Option<Size> as Option<String>,
    |size| size.as_ref().map(Size::to_string),
    |text| text.as_deref().map(str::parse).transpose()
}

carried! {
    precision: Option<Precision> as Option<bool>,
    |precision| precision.map(|precision| precision == Precision::Double),
    |is_double| Ok(is_double.map(|is| if is { Precision::Double } else { Precision::Single }))
}

carried! {
    kernel: crate::Kernel as crate::pipeline::kernel::Recipe,
    |kernel| (*kernel.recipe).clone(),
    |mut recipe| {
        let renames = std::mem::take(&mut recipe.renames);
        let mut kernel = crate::Kernel::parse(recipe)?;
        for (binding, data) in renames {
            kernel.rename(&binding, &data)?;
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
