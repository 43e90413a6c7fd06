//! The values that a call gives to parms, ramps and details.

use kernbind_data::{Array, Class, Field, Values};
use kernbind_lang::{Binding, Kind, Tuple};

use super::Binder;
use super::value::ValueId;
use crate::data::Data;
use crate::error::{Error, Result};
use crate::pipeline::Pipeline;

/// Lists in one error every parm that has neither a default nor a value.
pub(super) fn refuse_unset(pipeline: &Pipeline) -> Result<()> {
    let mut unset = String::new();
    for (step, call) in pipeline
        .all_steps()
        .filter_map(|step| Some((step, step.call()?)))
    {
        for binding in call.settable() {
            let is_needed =
                binding.kind == Kind::Parm && !binding.optional && binding.default.is_none();
            let is_told = call.facts().any(|(parm, _, fact)| {
                parm.name == binding.name && kernbind_lang::FILE_FACTS.contains(&fact)
            });
            if is_needed
                && !is_told
                && call.global_of(binding).is_none()
                && !call.parameters.contains_key(&binding.name)
            {
                let number = if binding.data.ends_with(":size") {
                    "256"
                } else {
                    "0"
                };
                let example = vec![number; binding.value_type.tuple_size_or(1)].join(",");
                unset += &format!("\n  -p {}={example}    for {}", binding.name, step.name);
            }
        }
    }
    match unset.is_empty() {
        true => Ok(()),
        false => Err(Error::usage(format!(
            "these parameters have no default, so give each a value:{unset}"
        ))),
    }
}

impl Binder<'_> {
    /// The table for a ramp: from `text`, or from an input of its name, or the default.
    pub(super) fn ramp(&mut self, binding: &Binding, text: Option<&String>) -> Result<ValueId> {
        let input = self.called(&binding.data).next();
        let picture = match (text, input) {
            (Some(path), _) => self.request.assets.ramps.get(path).cloned(),
            (None, Some(id)) if let Some(field) = self.values[id].original.clone() => {
                self.mark_used(id);
                Some(Data::from_field(field))
            }
            (None, _) => None,
        };
        let numbers = match &picture {
            Some(picture) => Some((picture.shape()?, picture.to_vec()?)),
            None => None,
        };
        let table = binding.ramp_table(numbers, text.map(String::as_str));
        let value = self.value_of(
            detail_field(binding, &table.map_err(Error::usage)?)?,
            None,
            false,
        )?;
        Ok(self.add_value(value))
    }

    /// A detail value, list or table from `text`.
    pub(super) fn detail(&mut self, binding: &Binding, text: &str) -> Result<ValueId> {
        let given = binding.detail_numbers(text).map_err(Error::usage)?;
        let mut field = detail_field(binding, &given)?;
        if binding.value_type.tuple == Tuple::List {
            let offsets = Array::from_slice(&[2], &[0, given.len() as i32])?;
            field.values = Values::List {
                offsets,
                items: field.numbers()?.clone(),
            };
        }
        let value = self.value_of(field, None, false)?;
        Ok(self.add_value(value))
    }
}

fn detail_field(binding: &Binding, numbers: &[f64]) -> Result<Field> {
    let channels = binding.value_type.tuple_size_or(1);
    let shape = [numbers.len() / channels, channels];
    let array = Array::from_slice(&shape[..channels.min(2)], numbers)?;
    let array = array.convert(binding.value_type.scalar)?;
    Ok(Field::new(&binding.data, Class::Detail, array))
}
