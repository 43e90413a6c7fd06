//! The parms and ramps that a user may change while a job runs.

use std::collections::BTreeMap;

use kernbind_lang::{Binding, Kind, parse_numbers, ramp_keys};

use crate::Pipeline;
use crate::pipeline::Call;

/// Values as `-p` takes them, by the [`Control::key`] of each.
pub type Values = BTreeMap<String, String>;

/// One parm or ramp of one step.
#[derive(Clone, Debug, PartialEq)]
pub struct Control {
    /// The name of its step.
    pub step: String,
    /// What `-p` calls it, whatever other steps there are.
    pub key: String,
    /// The same without the step, if no other has that name.
    pub short_key: String,
    /// What its `#bind` line says.
    pub binding: Binding,
    /// What the job gives it, if anything.
    pub given: Option<String>,
}

impl Control {
    /// Those of each step of `pipeline`, in order.
    pub(super) fn all(pipeline: &Pipeline) -> Vec<Self> {
        let has = |call: &&Call, name: &str| call.parameter_names().any(|own| own == name);
        let mut controls = Vec::new();
        for (step, call) in pipeline
            .all_steps()
            .filter_map(|step| Some((&step.name, step.call()?)))
        {
            let is_free = |own: &&Binding| {
                !own.kind.is_detail()
                    && !own.data.contains(':')
                    && !own.is_scratch()
                    && call.global_of(own).is_none()
            };
            controls.extend(call.settable().filter(is_free).map(|binding| {
                Self {
                    step: step.clone(),
                    key: format!("{step}.{}", binding.name),
                    short_key: match pipeline
                        .calls()
                        .filter(|call| has(call, &binding.name))
                        .count()
                    {
                        1 => binding.name.clone(),
                        _ => format!("{step}.{}", binding.name),
                    },
                    given: call.parameters.get(&binding.name).cloned(),
                    binding: binding.clone(),
                }
            }));
        }
        controls
    }

    /// Whether it is a ramp's, or else a parm's.
    pub fn is_ramp(&self) -> bool {
        self.binding.kind == Kind::Ramp
    }

    /// The components of its values.
    pub fn size(&self) -> usize {
        self.binding.value_type.tuple_size_or(1)
    }

    fn text<'a>(&'a self, values: &'a Values) -> Option<&'a str> {
        values
            .get(&self.key)
            .or(self.given.as_ref())
            .map(String::as_str)
    }

    fn widened(&self, numbers: &[f64]) -> Vec<f64> {
        numbers.iter().copied().cycle().take(self.size()).collect()
    }

    /// A parm's components, where `values` have been changed.
    pub fn numbers(&self, values: &Values) -> Vec<f64> {
        let given = self.text(values).and_then(parse_numbers);
        given.map_or_else(
            || self.binding.default_components(self.size()),
            |numbers| self.widened(&numbers),
        )
    }

    /// The same for a ramp's keys. One that is a picture has none.
    pub fn keys(&self, values: &Values) -> Option<Vec<(f64, Vec<f64>)>> {
        let keys = ramp_keys(self.text(values).unwrap_or("0:0,1:1"))?;
        Some(
            keys.into_iter()
                .map(|(position, value)| (position, self.widened(&value)))
                .collect(),
        )
    }

    /// Whether it can have the value `text`. A kernel may have been edited since that was chosen.
    pub fn takes(&self, text: &str) -> bool {
        match self.is_ramp() {
            true => self.binding.ramp_table(None, Some(text)).is_ok(),
            false => self.binding.parm_bytes(Some(text)).is_ok(),
        }
    }
}

/// `pipeline` with those of `values` that it takes.
pub(super) fn with_values(pipeline: &Pipeline, values: &Values) -> crate::Result<Pipeline> {
    let mut changed = pipeline.clone();
    for control in Control::all(pipeline) {
        if let Some(text) = values.get(&control.key).filter(|text| control.takes(text)) {
            changed.set(&control.key, text)?;
        }
    }
    Ok(changed)
}
