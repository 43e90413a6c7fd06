//! What a pipeline leaves behind.

use crate::error::{Error, Result};
use crate::execute::Executor;
use crate::{Data, Stats};

/// The data that a pipeline's steps wrote, still on the device.
#[derive(Clone, Debug)]
pub struct Results {
    written: Data,
    mesh: Option<Data>,
    pub(crate) stats: Stats,
}

impl Results {
    /// Takes the outputs of a plan for [`Want::Everything`](crate::plan::Want::Everything).
    pub(crate) fn collect(executor: &mut Executor) -> Result<Self> {
        Ok(Self {
            written: executor.output(0)?,
            mesh: (executor.plan().outputs.len() > 1)
                .then(|| executor.output(1))
                .transpose()?,
            stats: executor.stats(),
        })
    }

    /// The last step's result.
    pub fn result(&self) -> Result<Data> {
        let name = self
            .names()
            .next()
            .ok_or_else(|| Error::usage("the steps write nothing"))?;
        self.get(name)
    }

    /// What was written under `name`. The last step's result goes by the name of its binding.
    pub fn get(&self, name: &str) -> Result<Data> {
        self.written.get(name)
    }

    /// The names of all that was written, the last step's result first.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.written.names()
    }

    /// The first mesh among the inputs, with all its contents as the steps left them.
    pub fn mesh(&self) -> Option<&Data> {
        self.mesh.as_ref()
    }

    /// Where the time and the bytes went.
    pub fn stats(&self) -> &Stats {
        &self.stats
    }
}
