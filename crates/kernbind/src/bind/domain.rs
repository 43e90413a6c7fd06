//! Finds a step's launch domain: the data that it runs over.

use kernbind_data::Class;
use kernbind_lang::{Domain, Kind, RunOver};

use super::Binder;
use super::matching::Matched;
use super::value::ValueId;
use crate::error::{Error, Result};

impl Binder<'_> {
    /// What `step` is asked to run over: a binding's name, or a kind.
    pub(super) fn asked_run_over<'a>(&'a self, step: &'a Matched) -> Option<&'a str> {
        let of_all = self.request.settings.runover.as_deref();
        step.call.run_over.as_deref().or(of_all)
    }

    /// The binding that work runs over.
    pub(super) fn run_over(&self, step: &Matched) -> Result<usize> {
        let is_detail = |id: &Option<ValueId>| id.map(|id| self.values[id].class == Class::Detail);
        let is_detail = Vec::from_iter(step.data.iter().map(is_detail));
        let leader =
            (step.kernel).leading_binding(step.name, self.asked_run_over(step), &is_detail);
        leader.map_err(Error::binding)
    }

    pub(super) fn domain(&self, step: &Matched, over: usize, value: ValueId) -> Domain {
        let size = self.values[value].size;
        match step.kernel.bindings[over].kind {
            Kind::Layer => Domain::Layer([size[0], size[1]]),
            Kind::Volume => Domain::Volume(size),
            _ if self.has_worksets(step) => Domain::Worksets(size[0]),
            _ => Domain::Elements(size[0]),
        }
    }

    fn has_worksets(&self, step: &Matched) -> bool {
        let kind = self
            .asked_run_over(step)
            .and_then(RunOver::parse)
            .or(step.kernel.run_over);
        // With one step there is no doubt about whom the lists are for.
        kind == Some(RunOver::Worksets)
            || (kind.is_none()
                && self.request.settings.worksets.is_some()
                && self.survey.is_single_step)
    }

    /// The start and length of each workset.
    pub(super) fn worksets(&mut self, step: &Matched, count: usize) -> Result<Vec<[usize; 2]>> {
        let Some(names) = &self.request.settings.worksets else {
            return Err(Error::usage(format!(
                "{} runs over worksets; name their two detail lists with `--worksets STARTS,LENGTHS`",
                step.name
            )));
        };
        let mut lists = Vec::new();
        for name in names {
            let value = self.called(name).next();
            let Some((value, field)) =
                value.and_then(|value| Some((value, self.values[value].original.as_ref()?)))
            else {
                let holds = self.describe_data(|value| value.original.is_some());
                return Err(Error::binding(format!(
                    "the inputs have no list `{name}` for the worksets; they hold:{holds}"
                )));
            };
            lists.push(field.numbers()?.to_vec::<i64>()?);
            self.mark_used(value);
        }
        let workset = |(&start, &length): (&i64, &i64)| {
            let [start, length] = [usize::try_from(start).ok()?, usize::try_from(length).ok()?];
            (start + length <= count).then_some([start, length])
        };
        let worksets: Option<Vec<_>> = lists[0].iter().zip(&lists[1]).map(workset).collect();
        worksets.filter(|_| lists[0].len() == lists[1].len()).ok_or_else(|| {
            let [starts, lengths] = names;
            Error::binding(format!("`{starts}` and `{lengths}` must be equally long, and each workset must lie within the {count} elements"))
        })
    }
}
