//! Steps in order, with their parameters and counts.

use std::collections::BTreeMap;

use kernbind_lang::{Binding, Kind};
use kernbind_runtime::Device;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, suggestion};
use crate::execute::{Executor, Moment};
use crate::plan::{Input, Plan, Want, target};
use crate::watermark::Watermark;
use crate::{Data, Kernel, Results, Settings};

/// Kernels that run one after another, sharing their data on the device.
///
/// Serialised, it holds every kernel's text and imports, for the same version of this crate to read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pipeline {
    pub(crate) steps: Vec<Step>,
    /// What holds for all the steps.
    pub settings: Settings,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Step {
    /// The name without the `.2` that tells it from an earlier step.
    stem: String,
    pub name: String,
    pub iterations: Option<u32>,
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Action {
    Kernel(Call),
    /// Steps that repeat together.
    Group(Vec<Step>),
    Watermark(Watermark),
}

/// A kernel with the values of its parameters.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Call {
    pub kernel: Kernel,
    pub parameters: BTreeMap<String, String>,
    pub run_over: Option<String>,
}

impl Step {
    pub fn new(name: &str, action: Action) -> Self {
        Self {
            stem: name.to_owned(),
            name: name.to_owned(),
            iterations: None,
            action,
        }
    }

    pub fn rename(&mut self, name: &str) {
        (self.stem, self.name) = (name.to_owned(), name.to_owned());
    }

    /// Makes each kernel in this step that has `binding` look for `data`.
    pub fn rename_binding(&mut self, binding: &str, data: &str) -> Result<()> {
        let mut outcomes = Vec::new();
        self.visit(&mut |step| {
            if let Action::Kernel(call) = &mut step.action {
                outcomes.push(call.kernel.rename(binding, data).map(drop));
            }
        });
        outcomes.into_iter().reduce(Result::or).unwrap_or(Ok(()))
    }

    pub fn run_over(&mut self, binding: &str) {
        self.visit(&mut |step| {
            if let Action::Kernel(call) = &mut step.action {
                call.run_over = Some(binding.to_owned());
            }
        });
    }

    /// This step and all within it.
    pub fn flattened(&self) -> Vec<&Self> {
        let inner = match &self.action {
            Action::Group(steps) => steps.as_slice(),
            Action::Kernel(_) | Action::Watermark(_) => &[],
        };
        std::iter::once(self)
            .chain(inner.iter().flat_map(Self::flattened))
            .collect()
    }

    fn visit(&mut self, visitor: &mut impl FnMut(&mut Self)) {
        visitor(self);
        if let Action::Group(steps) = &mut self.action {
            steps.iter_mut().for_each(|step| step.visit(visitor));
        }
    }

    pub fn call(&self) -> Option<&Call> {
        match &self.action {
            Action::Kernel(call) => Some(call),
            Action::Group(_) | Action::Watermark(_) => None,
        }
    }

    /// Gives `input` to each watermark in this step that wants it as its logo or mask, and says whether any does.
    pub fn offer_input(&mut self, input: &crate::NamedPath) -> bool {
        let mut taken = false;
        self.visit(&mut |step| {
            if let Action::Watermark(watermark) = &mut step.action {
                taken |= watermark.offer_input(input);
            }
        });
        taken
    }

    /// The names of the parameters of this step itself.
    fn parameters(&self) -> Vec<&str> {
        match &self.action {
            Action::Kernel(call) => call
                .settable()
                .map(|binding| binding.name.as_str())
                .collect(),
            Action::Watermark(_) => Watermark::PARAMETERS.to_vec(),
            Action::Group(_) => Vec::new(),
        }
    }

    /// Gives `value` to each kernel in this step that takes `name`, and says whether any does.
    fn offer(&mut self, name: &str, value: &str) -> bool {
        let mut taken = false;
        self.visit(&mut |step| {
            if let Action::Watermark(watermark) = &mut step.action {
                taken |= watermark.offer(name, value);
            }
            if let Action::Kernel(call) = &mut step.action {
                let fits = |binding: &&Binding| binding.name == name || binding.data == name;
                let found = call
                    .settable()
                    .find(fits)
                    .map(|binding| binding.name.clone());
                taken |= found.is_some();
                call.parameters
                    .extend(found.map(|name| (name, value.to_owned())));
            }
        });
        taken
    }
}

impl Call {
    pub fn new(kernel: Kernel) -> Self {
        Self {
            kernel,
            parameters: BTreeMap::new(),
            run_over: None,
        }
    }

    /// The bindings that a parameter can give a value.
    fn settable(&self) -> impl Iterator<Item = &Binding> {
        let is_settable = |binding: &&Binding| {
            matches!(binding.kind, Kind::Parm | Kind::Ramp) || binding.kind.is_detail()
        };
        self.kernel.parsed.bindings.iter().filter(is_settable)
    }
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
    pub fn open(name: impl AsRef<std::path::Path>) -> Result<Self> {
        let mut job = crate::Job::new();
        job.steps
            .push(crate::StepSource::Named(name.as_ref().to_owned()));
        Ok(job.resolve(&mut Vec::new())?.1)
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
    pub fn run(&self, device: &Device, inputs: impl IntoIterator<Item = Data>) -> Result<Results> {
        let inputs = inputs.into_iter().map(Input::from).collect();
        let plan = Plan::new(
            self,
            inputs,
            &[Want::Everything],
            target(device, &self.settings),
            false,
        )?;
        let mut executor = Executor::new(plan, device, crate::Seconds::default())?;
        executor.run(Moment::first(&self.settings))?;
        executor.finish()?;
        Results::collect(&mut executor)
    }
}
