//! One step: a kernel with its values, or a group of steps.

use serde::{Deserialize, Serialize};

use super::Call;
use crate::error::Result;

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

    /// Calls `change` on each kernel's call in this step, and says whether it returned true for any.
    pub fn change_calls(&mut self, mut change: impl FnMut(&mut Call) -> bool) -> bool {
        let mut is_any = false;
        self.visit(&mut |step| {
            if let Action::Kernel(call) = &mut step.action {
                is_any |= change(call);
            }
        });
        is_any
    }

    /// Makes each kernel in this step that has `binding` look for `data`.
    pub fn rename_binding(&mut self, binding: &str, data: &str) -> Result<()> {
        let mut last_error = None;
        let rename = |call: &mut Call| {
            let outcome = call.kernel.rename(binding, data);
            outcome.map_err(|error| last_error = Some(error)).is_ok()
        };
        let is_renamed = self.change_calls(rename);
        last_error.filter(|_| !is_renamed).map_or(Ok(()), Err)
    }

    pub fn run_over(&mut self, binding: &str) {
        self.change_calls(|call| call.run_over.replace(binding.to_owned()).is_some());
    }

    /// This step and all within it.
    pub fn flattened(&self) -> Vec<&Self> {
        let inner = match &self.action {
            Action::Group(steps) => steps.as_slice(),
            Action::Kernel(_) => &[],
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
            Action::Group(_) => None,
        }
    }
}
