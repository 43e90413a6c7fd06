//! The ways to run blocks. A schedule is plain data, and its code is generated last.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::flat::reduction_parameters;
use super::{DeviceCode, Fusion, Generator, Pipeline, Placement, Slot};
use crate::diagnostic::Error;
use crate::ir::{Effect, Id, Op};
use crate::kernel::Kernel;
use crate::remark::Remarks;
use crate::source::Span;

/// One block of a kernel, on given data.
#[derive(Clone, Debug)]
pub struct Stage {
    /// The kernel. Two stages are equal only if it comes of one parsing.
    pub kernel: Arc<Kernel>,
    /// Which block of it.
    pub block: usize,
    /// Where its data lies.
    pub placement: Placement,
}

/// What one launch does.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Schedule {
    /// One stage, once.
    Single(Stage),
    /// One stage with sums of floats, in two launches that [`Slot::Phase`] tells apart.
    Reduction(Stage),
    /// Several stages, element by element.
    Fused(Fusion),
    /// Stencils that feed one another, or several iterations of them, in one pass over memory.
    Pipelined(Pipeline),
    /// Many short iterations. Its two buffers change places after each, so it writes both.
    Persistent(Stage),
}

impl Stage {
    /// Where its block starts.
    pub fn span(&self) -> Span {
        self.kernel.blocks[self.block].span
    }

    /// Whether it may sum floats, whose last bits depend on how the work is divided.
    pub fn has_float_atomics(&self) -> Result<bool, Error> {
        let generator = self.generator()?;
        let program = generator.program();
        let is_sum = |id: Id| {
            matches!(program[id].op, Op::Builtin(_, Effect::Atomic)) && program[id].ty.is_float()
        };
        Ok(program.reached_nodes().into_iter().any(is_sum))
    }

    /// The size of the buffer for [`Slot::Partials`], if it must be a [`Schedule::Reduction`].
    pub fn partial_bytes(&self) -> Result<Option<usize>, Error> {
        let generator = self.generator()?;
        if !self.has_float_atomics()? {
            return Ok(None);
        } else if self.placement.is_general() {
            let code = Schedule::Single(self.clone()).generate()?;
            return Ok(Some(code.partial_bytes).filter(|&bytes| bytes > 0));
        }
        let nest = generator.nest(&generator.arguments(), &mut Remarks::default());
        let nest = nest.map_err(|problem| self.kernel.explain(&problem))?;
        Ok(nest
            .map(|(nest, _)| nest.partial_bytes)
            .filter(|&bytes| bytes > 0))
    }

    pub(super) fn generator(&self) -> Result<Generator<'_>, Error> {
        Generator::new(&self.kernel, self.block, &self.placement)
    }
}

impl PartialEq for Stage {
    fn eq(&self, other: &Self) -> bool {
        (Arc::ptr_eq(&self.kernel, &other.kernel) || self.kernel.is_same(&other.kernel))
            && (self.block, &self.placement) == (other.block, &other.placement)
    }
}

impl Eq for Stage {}

impl Hash for Stage {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (Arc::as_ptr(&self.kernel.translation), self.block).hash(state);
        self.placement.domain.size().hash(state);
    }
}

impl Schedule {
    /// Its only stage, or its last.
    pub fn last_stage(&self) -> &Stage {
        match self {
            Self::Single(stage) | Self::Reduction(stage) | Self::Persistent(stage) => stage,
            Self::Pipelined(pipeline) => &pipeline.links[pipeline.links.len() - 1].stage,
            Self::Fused(fusion) => &fusion.stages[fusion.stages.len() - 1].0,
        }
    }

    /// What each argument of its code is.
    pub fn slots(&self) -> Result<Vec<Slot>, Error> {
        let parameters = match self {
            Self::Single(stage) => stage.generator()?.arguments().parameters,
            Self::Pipelined(pipeline) => pipeline.parameters()?,
            Self::Reduction(stage) => [
                stage.generator()?.arguments().parameters,
                reduction_parameters().into(),
            ]
            .concat(),
            Self::Persistent(stage) => {
                let generator = stage.generator()?;
                generator.persistent_parameters(&generator.arguments())
            }
            Self::Fused(fusion) => fusion.parameters()?,
        };
        Ok(parameters.iter().map(|parameter| parameter.slot).collect())
    }

    /// Writes its OpenCL C.
    pub fn generate(&self) -> Result<DeviceCode, Error> {
        match self {
            _ if !self.last_stage().placement.is_general() => self.write(),
            Self::Reduction(stage) => Self::Single(stage.clone()).generate(),
            _ => self.remembered(|| self.write()),
        }
    }

    fn write(&self) -> Result<DeviceCode, Error> {
        match self {
            Self::Single(stage) | Self::Reduction(stage) => stage.generator()?.generate(),
            Self::Pipelined(pipeline) => pipeline.generate(),
            Self::Fused(fusion) => fusion.generate(),
            Self::Persistent(stage) => stage.generator()?.persistent().generate(),
        }
    }
}
