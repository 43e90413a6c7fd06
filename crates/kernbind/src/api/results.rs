//! What a pipeline leaves behind.

use kernbind_execute::Executor;
use kernbind_plan::Outlook;
use kernbind_run::source::Still;
use kernbind_run::tiles::Destination;

use crate::bind::{Input, Want, outlook};
use crate::error::{Error, Result};

use crate::run::{Planned, tiles};
use crate::{Cancel, Data, Device, Pipeline, Seconds, Stats};

/// The data that a pipeline's steps wrote, still on the device.
#[derive(Clone, Debug)]
pub struct Results {
    pub(crate) written: Data,
    pub(crate) mesh: Option<Data>,
    pub(crate) stats: Stats,
}

impl Results {
    /// Takes the outputs of a plan for [`Want::Everything`].
    pub(crate) fn collect(executor: &mut Executor) -> Result<Self> {
        Ok(Self {
            written: Data::output(executor, 0)?,
            mesh: (executor.plan().interface.outputs.len() > 1)
                .then(|| Data::output(executor, 1))
                .transpose()?,
            stats: Stats::of(executor),
        })
    }

    /// Those of a run in tiles, which are on the host, if `inputs` are to be run on so.
    pub(crate) fn in_tiles(
        pipeline: &Pipeline,
        device: &Device,
        inputs: &[Data],
        cancel: &Cancel,
    ) -> Result<Option<Self>> {
        // What fits many times over needs no second look.
        let capacity = device
            .0
            .info()
            .banks
            .iter()
            .map(|bank| bank.size as usize)
            .min()
            .unwrap_or(0);
        let fields = || inputs.iter().flat_map(|data| &data.document.fields);
        let on_host: usize = fields()
            .filter_map(|field| field.array())
            .map(|array| array.len())
            .sum();
        if pipeline.settings.memory.is_none()
            && on_host.max(tiles::made_bytes(pipeline) / 16) < capacity / 32
            && fields().all(|field| field.stack().is_none())
        {
            return Ok(None);
        }
        let still = tiles::StillJob {
            pipeline,
            wants: &[Want::Everything],
            destinations: &[Destination::Memory, Destination::Memory],
            devices: std::slice::from_ref(&device.0),
            outlook: Outlook::ONCE,
        };
        let Some(tiled) = still.tiled(&Vec::from_iter(inputs.iter().cloned().map(Input::from)))?
        else {
            return Ok(None);
        };
        let (finished, stats) = still.run(tiled, cancel)?;
        let mut outputs = finished.documents.into_iter().map(Data::from_document);
        Ok(Some(Self {
            written: outputs.next().unwrap_or_default(),
            mesh: outputs.next(),
            stats,
        }))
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

impl Pipeline {
    /// Runs the steps on `inputs`, which are never changed. The results stay on the device, unless
    /// the data is so large that it runs in tiles.
    ///
    /// Data with a [name](Data::named), and the contents of meshes, go to the bindings of those
    /// names. Other data fills the first step's bindings in order.
    ///
    /// Each call plans anew. For many calls, use a [`Runner`](crate::Runner).
    pub fn run(&self, device: &Device, inputs: impl IntoIterator<Item = Data>) -> Result<Results> {
        let inputs = Vec::from_iter(inputs);
        if let Some(results) = Results::in_tiles(self, device, &inputs, &Cancel::default())? {
            return Ok(results);
        }
        let inputs = Vec::from_iter(inputs.into_iter().map(Input::from));
        let outlook = outlook(self, &inputs);
        let (wants, seconds) = ([Want::Everything], Seconds::default());
        let mut executor =
            Planned::new(self, inputs, &wants, &device.0, outlook, seconds)?.start()?;
        let (clock, still) = (self.settings.clock(), Box::<Still>::default());
        kernbind_run::frames(&mut executor, clock, &mut [still], &mut [], |_| Ok(()))?;
        executor.finish()?;
        Results::collect(&mut executor)
    }
}
