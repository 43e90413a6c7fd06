//! One step: a kernel with its values, a group of steps, or the watermark.

use std::collections::BTreeMap;

use kernbind_lang::{Binding, Kind};
use serde::{Deserialize, Serialize};

use crate::Kernel;
use crate::error::Result;
use crate::pipeline::watermark::Watermark;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Step {
    /// The name without the `.2` that tells it from an earlier step.
    pub(super) stem: String,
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
    #[serde(with = "crate::pipeline::pickle::kernel")]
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

    pub(super) fn visit(&mut self, visitor: &mut impl FnMut(&mut Self)) {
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
    pub(super) fn parameters(&self) -> Vec<&str> {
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
    pub(super) fn offer(&mut self, name: &str, value: &str) -> bool {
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
