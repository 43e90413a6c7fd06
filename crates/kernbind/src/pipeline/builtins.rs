//! The kernels and pipelines that ship with kernbind. They are ordinary files, in `kernels/`.

use crate::error::{Error, Result, suggestion};

/// A built-in kernel or pipeline.
#[derive(Clone, Copy, Debug)]
pub struct Builtin {
    file: &'static str,
    source: &'static str,
}

macro_rules! builtins {
    ($($file:literal),* $(,)?) => {
        &[$(Builtin { file: $file, source: include_str!(concat!("../../kernels/", $file)) }),*]
    };
}

const ALL: &[Builtin] = builtins![
    "blur.cl",
    "box.cl",
    "crop.cl",
    "deinterlace.cl",
    "erode.toml",
    "gaussian.toml",
    "grayscale.cl",
    "hillshade.cl",
    "histogram.cl",
    "invert.cl",
    "isosurface.toml",
    "lut.cl",
    "median.cl",
    "normalize.cl",
    "normals.cl",
    "offset.cl",
    "resize.cl",
    "rotate180.cl",
    "sdf.toml",
    "smoke.toml",
    "smooth.cl",
    "stats.cl",
    "taubin.cl",
    "tensor.cl",
    "terrain.cl",
    "tonemap.cl",
    "trails.cl",
    "volume-color.cl",
    "watermark.cl",
    "wave.cl",
];

impl Builtin {
    /// All of them, by name.
    pub fn all() -> &'static [Self] {
        ALL
    }

    /// The one called `name`.
    pub fn find(name: &str) -> Result<Self> {
        ALL.iter()
            .copied()
            .find(|builtin| builtin.name() == name)
            .ok_or_else(|| {
                let hint = suggestion(name, ALL.iter().map(Self::name));
                Error::usage(format!(
                    "there is no built-in kernel called `{name}`; {hint}"
                ))
            })
    }

    /// Its name as a step.
    pub fn name(&self) -> &'static str {
        self.file.split('.').next().unwrap_or(self.file)
    }

    /// What it does, in a line.
    pub fn summary(&self) -> &'static str {
        self.source
            .lines()
            .next()
            .unwrap_or_default()
            .trim_start_matches(['/', '#', ' '])
    }

    /// Its text: a kernel, or a pipeline in TOML.
    pub fn source(&self) -> &'static str {
        self.source
    }

    pub(crate) fn file(&self) -> &'static str {
        self.file
    }
}
