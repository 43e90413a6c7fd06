//! Calls a pipeline many times, for little more than the cost of its launches.

use std::fmt;
use std::time::Instant;

use kernbind_run::source::Still;
use kernbind_runtime::DriverKind;

use crate::data::Stream;
use crate::error::Result;
use crate::run::cache::Cache;
use crate::{Cancel, Data, Device, Pipeline, Results};

/// Runs pipelines, and keeps their plans. A later run on data of the same shapes only changes
/// buffers and parms.
///
/// On CUDA, a run returns once its work is queued. Whatever reads its results waits for it,
/// and reports its failure.
#[derive(Default)]
pub struct Runner {
    plans: Cache,
}

impl fmt::Debug for Runner {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Runner({} plans)", self.plans.entries().len())
    }
}

impl Runner {
    /// A runner with no plans yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Like [`Pipeline::run`]. Runs are independent: each has results of its own, and `persist`
    /// data starts anew.
    pub fn run(
        &self,
        pipeline: &Pipeline,
        device: &Device,
        inputs: &[Data],
        cancel: &Cancel,
    ) -> Result<Results> {
        let start = Instant::now();
        if let Some(mut results) = Results::in_tiles(pipeline, device, inputs, cancel)? {
            results.stats.seconds.total = start.elapsed().as_secs_f64();
            return Ok(results);
        }
        let mut plan = self.plans.take(pipeline, &device.0, inputs)?;
        let executor = &mut *plan.executor;
        let device = executor.queue().device().clone();
        let stream = Stream::of(&device)?;
        executor.restart(&stream.queue);
        executor.obey(&cancel.flag);
        let mut still = Box::<Still>::default();
        for input in (0..inputs.len()).filter(|&input| !plan.is_fixed[input]) {
            still.add(input, inputs[input].buffers(&device)?);
        }
        let clock = pipeline.settings.clock();
        kernbind_run::frames(executor, clock, &mut [still], &mut [], |_| Ok(()))?;
        if device.info().driver != DriverKind::Cuda {
            executor.finish()?;
        }
        let mut results = Results::collect(executor)?;
        stream.keep_pace(executor.release())?;
        self.plans.put_back(plan);
        results.stats.seconds.total = start.elapsed().as_secs_f64();
        Ok(results)
    }
}
