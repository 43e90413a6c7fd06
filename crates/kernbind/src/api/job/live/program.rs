//! The steps of a live job, ready to run. They are made on a thread of their own, while the old ones go on.

use std::path::PathBuf;
use std::sync::Arc;

use kernbind_execute::{Executor, Moment};
use kernbind_plan::Outlook;
use kernbind_runtime::{Buffer, Device};

use super::controls::{Values, with_values};
use super::{Live, Update};
use crate::bind::{Input, Want};
use crate::error::Result;
use crate::pipeline::Call;
use crate::run::Planned;
use crate::{Job, Pipeline, Seconds};

/// All of a live job that other steps would need, to run its current frame.
#[derive(Clone)]
pub struct Footing {
    /// With what its pipeline files say.
    pub(super) job: Job,
    pub(super) inputs: Vec<Input>,
    pub(super) device: Device,
    pub(super) has_frames: bool,
    /// The buffers of each input that moves, by its number.
    pub(super) supplied: Vec<(usize, Vec<Buffer>)>,
    pub(super) moment: Moment,
    /// The steps as their files have them.
    pub(super) steps: Pipeline,
    /// What plans have had to say so far, which need not be said again.
    pub(super) notes: Arc<Vec<String>>,
}

/// Steps that have been planned, compiled and tried.
pub struct Program {
    pub(super) steps: Pipeline,
    /// The same, with the values that the plan has now.
    pub(super) planned: Pipeline,
    pub(super) executor: Executor,
    pub(super) notes: Vec<String>,
}

/// `job` with its steps. Those that follow the time play on and on, unless it says how long.
pub(super) fn resolve(job: &Job, files: &mut Vec<PathBuf>) -> Result<(Job, Pipeline)> {
    let (mut job, steps) = job.resolve(files)?;
    (job.outputs, job.preview) = (Vec::new(), None);
    let has_state = |call: &Call| call.kernel.parsed.bindings.iter().any(|own| own.persist);
    // What follows the time cannot decide how many points there are, so such a job is a still.
    let moves = steps.calls().any(Call::follows_time)
        && !steps.calls().any(|call| call.kernel.parsed.reshapes());
    if !job.has_frames() && (moves || steps.calls().any(has_state)) {
        job.video.frames = Some(Default::default());
    }
    Ok((job, steps))
}

/// What decides how the inputs of `job` are opened.
fn opening(job: &Job, steps: &Pipeline) -> String {
    let video = &job.video;
    let draws = steps.calls().any(Call::takes_planes);
    format!(
        "{:?}",
        (
            &job.inputs,
            &job.device,
            &job.settings,
            video.frames,
            video.trim,
            video.decoder,
            video.ignore_damage,
            draws,
            steps.has_shaders()
        )
    )
}

impl Footing {
    pub(super) fn plan(&self, steps: &Pipeline, inputs: Vec<Input>) -> Result<Planned> {
        let outlook = Outlook {
            has_frames: self.has_frames,
            ..Outlook::FRAMES
        };
        Planned::new(
            steps,
            inputs,
            &[Want::Preview],
            &self.device,
            outlook,
            Seconds::default(),
        )
    }

    pub(super) fn program(&self, steps: Pipeline, values: &Values) -> Result<Program> {
        let planned = with_values(&steps, values)?;
        let mut plan = self.plan(&planned, self.inputs.clone())?;
        let notes = plan.plan.notes.clone();
        plan.plan.notes.retain(|note| !self.notes.contains(note));
        let mut executor = plan.start()?;
        executor.obey(&self.job.cancel.flag);
        Ok(Program {
            steps,
            planned,
            executor,
            notes,
        })
    }

    /// Runs the current frame.
    pub(super) fn run(&self, executor: &mut Executor) -> Result<()> {
        for (input, buffers) in &self.supplied {
            executor.supply_intact(*input, buffers)?;
        }
        executor.run(&[self.moment])?;
        Ok(executor.finish()?)
    }

    /// A driver may compile at a kernel's first launch, so a new program is run once.
    fn tried(&self, steps: Pipeline, values: &Values) -> Result<Update> {
        let mut program = self.program(steps, values)?;
        self.run(&mut program.executor)?;
        Ok(Update::Steps(program.into()))
    }

    /// Plans the same steps for `values`.
    pub fn replan(&self, values: &Values) -> Result<Update> {
        self.tried(self.steps.clone(), values)
    }

    /// Reads the steps of `job` again, and adds their files to `files`.
    pub fn reload(&self, job: &Job, values: &Values, files: &mut Vec<PathBuf>) -> Result<Update> {
        let (resolved, steps) = resolve(job, files)?;
        match opening(&resolved, &steps) == opening(&self.job, &self.steps) {
            true => self.tried(steps, values),
            false => Live::start(resolved, steps, values).map(|live| Update::Whole(live.into())),
        }
    }
}
