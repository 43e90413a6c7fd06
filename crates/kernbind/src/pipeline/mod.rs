//! Steps in order, with their parameters and counts.

mod step;

use std::path::Path;

pub(crate) use self::step::{Action, Call, Step};
use crate::error::{Error, Result, suggestion};
use crate::execute::{Executor, Moment};
use crate::plan::{Input, Plan, Want, target};
use crate::{Data, Device, Job, Kernel, Results, Settings, StepSource};

/// Kernels that run one after another, sharing their data on the device.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pipeline {
    pub(crate) steps: Vec<Step>,
    /// What holds for all the steps.
    pub settings: Settings,
}

impl From<Kernel> for Pipeline {
    fn from(kernel: Kernel) -> Self {
        let mut pipeline = Self::new();
        pipeline.push(kernel);
        pipeline
    }
}

impl Pipeline {
    /// A pipeline with no steps.
    pub fn new() -> Self {
        Self::default()
    }

    /// The steps and settings of a `.toml` pipeline, a `.cl` file, or the built-in of that name.
    ///
    /// What a pipeline file says of files and the device is for a [`Job`]. Here it is left out, with a note.
    pub fn open(name: impl AsRef<Path>) -> Result<Self> {
        let (name, mut job) = (name.as_ref(), Job::new());
        job.steps.push(StepSource::Named(name.to_owned()));
        let (job, pipeline) = job.resolve(&mut Vec::new())?;
        let left_out = job.keys_beyond_steps();
        if !left_out.is_empty() {
            log::info!(
                "only the steps and settings of {} are taken, and not its {}; give those when you run them",
                name.display(),
                kernbind_lang::listing(left_out)
            );
        }
        Ok(pipeline)
    }

    /// Adds a step. It is called by the kernel's name, with `.2` behind it the second time.
    pub fn push(&mut self, kernel: Kernel) -> &mut Self {
        let name = kernel.name().to_owned();
        self.push_step(Step::new(&name, Action::Kernel(Call::new(kernel))))
    }

    /// Adds the steps of `group` as one step called `name`, whose iterations repeat them all.
    pub fn push_group(&mut self, name: &str, group: Self) -> &mut Self {
        self.push_step(Step::new(name, Action::Group(group.steps)))
    }

    /// Adds the steps of `other`. Its settings are not taken.
    pub fn append(&mut self, other: Self) -> &mut Self {
        for step in other.steps {
            self.push_step(step);
        }
        self
    }

    /// The names of the steps, and of those within groups.
    pub fn step_names(&self) -> impl Iterator<Item = &str> {
        self.all_steps().map(|step| step.name.as_str())
    }

    pub(crate) fn push_step(&mut self, mut step: Step) -> &mut Self {
        let mut stems: Vec<String> = self
            .all_steps()
            .map(|earlier| earlier.stem.clone())
            .collect();
        step.visit(&mut |step| {
            step.name = match stems.iter().filter(|stem| **stem == step.stem).count() {
                0 => step.stem.clone(),
                earlier => format!("{}.{}", step.stem, earlier + 1),
            };
            stems.push(step.stem.clone());
        });
        self.steps.push(step);
        self
    }

    pub(crate) fn all_steps(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().flat_map(Step::flattened)
    }

    /// Sets a parm, ramp or detail value: `NAME` in every step that has it, or `STEP.NAME`.
    ///
    /// The value is written as on the command line: `2`, `1,0.5,0`, or a ramp's `0:0,0.3:1,1:0`.
    pub fn set(&mut self, name: &str, value: impl ToString) -> Result<&mut Self> {
        let (scope, name) = name
            .rsplit_once('.')
            .map_or((None, name), |(step, name)| (Some(step), name));
        let value = value.to_string();
        let mut taken = false;
        self.within(scope, |step| taken |= step.offer(name, &value))?;
        if taken {
            return Ok(self);
        }
        let in_scope = self
            .all_steps()
            .filter(|step| scope.is_none_or(|scope| step.name == scope));
        let hint = suggestion(
            name,
            in_scope
                .flat_map(Step::flattened)
                .flat_map(Step::parameters),
        );
        let subject = scope.map_or("no step has a".to_owned(), |step| {
            format!("`{step}` has no")
        });
        Err(Error::usage(format!(
            "{subject} parameter called `{name}`; {hint}"
        )))
    }

    /// Sets how often each step runs.
    pub fn set_iterations(&mut self, count: u32) -> &mut Self {
        self.steps
            .iter_mut()
            .for_each(|step| step.iterations = Some(count));
        self
    }

    /// Sets how often the step called `step` runs.
    pub fn set_iterations_of(&mut self, step: &str, count: u32) -> Result<&mut Self> {
        self.within(Some(step), |step| step.iterations = Some(count))?;
        Ok(self)
    }

    /// Calls `change` on the step called `name`, or without one on each outermost step.
    fn within(&mut self, name: Option<&str>, mut change: impl FnMut(&mut Step)) -> Result<()> {
        let Some(name) = name else {
            self.steps.iter_mut().for_each(change);
            return Ok(());
        };
        if self.all_steps().all(|step| step.name != name) {
            let hint = suggestion(name, self.all_steps().map(|step| step.name.as_str()));
            return Err(Error::usage(format!("no step is called `{name}`; {hint}")));
        }
        for step in &mut self.steps {
            step.visit(&mut |step| {
                if step.name == name {
                    change(step);
                }
            });
        }
        Ok(())
    }

    /// Runs the steps on `inputs`, which are never changed. The results stay on the device.
    ///
    /// Data with a [name](Data::named), and the contents of meshes, go to the bindings of those
    /// names. Other data fills the first step's bindings in order.
    ///
    /// Each call plans anew. For many calls, use a [`Runner`](crate::Runner).
    pub fn run(&self, device: &Device, inputs: impl IntoIterator<Item = Data>) -> Result<Results> {
        let inputs = inputs.into_iter().map(Input::from).collect();
        let plan = Plan::new(
            self,
            inputs,
            &[Want::Everything],
            target(&device.0, &self.settings),
            false,
        )?;
        let mut executor = Executor::new(plan, &device.0, crate::Seconds::default())?;
        executor.run(Moment::first(&self.settings))?;
        executor.finish()?;
        Results::collect(&mut executor)
    }
}
