//! What a program needs of its source, in either language.

use std::fmt::Debug;
use std::sync::Arc;

use kernbind_runtime::Kernel;
use kernbind_types::{Resource, Sampler, TextureFormat};

use crate::Device;
use crate::error::Result;

/// What a kernel may be specialised for: the formats of the textures in use, and the samplers, in order.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Variant {
    pub formats: Vec<TextureFormat>,
    pub samplers: Vec<Sampler>,
}

/// Source that has been read, and found to compile.
pub(super) trait Source: Debug + Send + Sync {
    fn build(&self, variant: &Variant) -> Result<Kernel>;

    /// The argument that stands for `sampler`.
    fn sampler_bytes(&self, sampler: Sampler) -> Vec<u8>;
}

#[derive(Clone, Debug)]
pub(super) struct Code {
    pub name: String,
    pub device: Device,
    pub resources: Vec<Resource>,
    /// The threads in a group, if the source or the options say.
    pub group: Option<[usize; 3]>,
    /// For a shader, how it tells its groups apart.
    pub numbering: Option<kernbind_types::Numbering>,
    pub source: Arc<dyn Source>,
    pub kernels: Vec<(Variant, Kernel)>,
}

impl Code {
    pub fn kernel(&mut self, variant: Variant) -> Result<Kernel> {
        if let Some((_, kernel)) = self.kernels.iter().find(|(known, _)| *known == variant) {
            return Ok(kernel.clone());
        }
        let kernel = self.source.build(&variant)?;
        self.kernels.push((variant, kernel.clone()));
        Ok(kernel)
    }
}
