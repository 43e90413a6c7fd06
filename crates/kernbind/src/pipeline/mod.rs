//! Steps in order, with their parameters and counts.

mod builtins;
mod call;
mod groups;
mod kernel;
pub(crate) mod pickle;
mod record;
pub(crate) mod shader;
mod step;

use std::collections::HashMap;

pub use self::builtins::Builtin;
pub(crate) use self::call::Call;
#[cfg(feature = "video")]
pub(crate) use self::call::Overlay;
pub(crate) use self::groups::{Work, rank};
pub use self::kernel::Kernel;
pub(crate) use self::kernel::bare_binding;
pub(crate) use self::step::{Action, Step};
use crate::error::{Error, Result, suggestion};
use crate::options::Settings;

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
        self.extend(other.steps)
    }

    /// The names of the steps, and of those within groups.
    pub fn step_names(&self) -> impl Iterator<Item = &str> {
        self.all_steps().map(|step| step.name.as_str())
    }

    pub(crate) fn push_step(&mut self, step: Step) -> &mut Self {
        self.extend([step])
    }

    /// Adds `steps`, each with a name that no earlier one has.
    pub(crate) fn extend(&mut self, steps: impl IntoIterator<Item = Step>) -> &mut Self {
        let mut stems: HashMap<String, usize> = HashMap::new();
        for earlier in self.all_steps() {
            *stems.entry(earlier.stem.clone()).or_default() += 1;
        }
        for mut step in steps {
            step.visit(&mut |step| {
                let count = stems.entry(step.stem.clone()).or_default();
                *count += 1;
                step.name = match *count {
                    1 => step.stem.clone(),
                    count => format!("{}.{count}", step.stem),
                };
            });
            self.steps.push(step);
        }
        self
    }

    pub(crate) fn all_steps(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().flat_map(Step::flattened)
    }

    pub(crate) fn bindings(&self) -> impl Iterator<Item = &kernbind_lang::Binding> {
        self.calls().flat_map(|call| &call.kernel.parsed.bindings)
    }

    pub(crate) fn calls(&self) -> impl Iterator<Item = &Call> {
        self.all_steps().filter_map(Step::call)
    }

    pub(crate) fn has_shaders(&self) -> bool {
        self.calls().any(|call| call.kernel.shader.is_some())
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
        self.within(scope, |step| {
            taken |= step.change_calls(|call| call.set(name, &value))
        })?;
        if !taken {
            self.within(scope, |step| {
                taken |= step.change_calls(|call| call.set_style(name, &value))
            })?;
        }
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
                .filter_map(Step::call)
                .flat_map(Call::parameter_names),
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
}
