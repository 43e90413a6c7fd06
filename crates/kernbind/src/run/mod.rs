//! Makes a pipeline and its inputs into something that the loop in `kernbind_run` can run.

pub(crate) mod cache;
pub(crate) mod files;
pub(crate) mod parms;
mod stacks;
pub(crate) mod tiles;

use kernbind_execute::Executor;
use kernbind_plan::{Graph, Outlook, Plan, Task};
use kernbind_run::Tick;
use kernbind_runtime::Device;

use crate::bind::{Input, Want, bind, target};
use crate::error::{Error, Result};
use crate::stats::{Seconds, timed};
use crate::{Data, Pipeline};

/// A run that is planned, and has nothing on its device yet.
pub(crate) struct Planned {
    pub plan: Plan,
    pub device: Device,
    seconds: Seconds,
}

/// The graph of `pipeline` on `inputs`, for `device`.
pub(crate) fn bind_for(
    pipeline: &Pipeline,
    inputs: Vec<Input>,
    wants: &[Want],
    device: &Device,
    outlook: Outlook,
) -> Result<Graph<Task>> {
    if pipeline.has_shaders() && device.info().driver == kernbind_runtime::DriverKind::Vulkan {
        return Err(Error::usage(format!(
            "steps cannot run on {device} alone; choose `cpu`, `gpu`, or an opencl or cuda device, and their shaders run on the same hardware"
        )));
    }
    let evaluate = |graph| {
        let mut executor = Executor::new(Plan::new(graph, outlook)?, device, Seconds::default())?;
        executor.run(&[pipeline.settings.clock().moment(&Tick::default())])?;
        executor.finish()?;
        Ok([
            Data::output(&mut executor, 0)?,
            Data::output(&mut executor, 1)?,
        ])
    };
    bind(
        pipeline,
        inputs,
        wants,
        target(device, &pipeline.settings),
        outlook,
        &evaluate,
    )
}

impl Planned {
    /// Plans `pipeline`. `seconds` is the time spent so far.
    pub fn new(
        pipeline: &Pipeline,
        inputs: Vec<Input>,
        wants: &[Want],
        device: &Device,
        outlook: Outlook,
        mut seconds: Seconds,
    ) -> Result<Self> {
        let plan = timed(&mut seconds.compile, || {
            let graph = bind_for(pipeline, inputs, wants, device, outlook)?;
            if let Some(most) = pipeline.settings.memory.filter(|_| outlook.has_frames) {
                let bytes = graph.demand().work as u64;
                if bytes > most {
                    let [bytes, most] = [bytes, most].map(kernbind_types::text::bytes);
                    return Err(Error::usage(format!(
                        "a frame takes {bytes}, and only still data runs in tiles; give more than {most} to `--memory`"
                    )));
                }
            }
            Ok(Plan::new(graph, outlook)?)
        })?;
        Ok(Self {
            plan,
            device: device.clone(),
            seconds,
        })
    }

    /// Builds the programs, and uploads the inputs that never change.
    pub fn start(self) -> Result<Executor> {
        Ok(Executor::new(self.plan, &self.device, self.seconds)?)
    }
}
