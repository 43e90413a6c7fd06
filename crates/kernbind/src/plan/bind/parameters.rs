//! The values that a call gives to parms, ramps and details.

use kernbind_data::{Array, Class, Field, Values};
use kernbind_lang::{Binding, Kind, Tuple, parse_numbers};
use kernbind_types::Scalar;

use super::Binder;
use crate::data::Data;
use crate::error::{Error, Result};
use crate::pipeline::Pipeline;
use crate::plan::value::ValueId;

/// The most steps that a ramp's table has. It must fit constant memory beside other ramps.
const RAMP_STEPS: usize = 1024;

/// Lists in one error every parm that has neither a default nor a value.
pub(super) fn refuse_unset(pipeline: &Pipeline) -> Result<()> {
    let mut unset = String::new();
    for (step, call) in pipeline
        .all_steps()
        .filter_map(|step| Some((step, step.call()?)))
    {
        for binding in &call.kernel.parsed.bindings {
            let is_needed =
                binding.kind == Kind::Parm && !binding.optional && binding.default.is_none();
            if is_needed && !call.parameters.contains_key(&binding.name) {
                let example = vec!["0"; binding.value_type.tuple_size_or(1)].join(",");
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

/// `numbers` in the bytes of `scalar`.
pub(crate) fn encode(numbers: &[f64], scalar: Scalar) -> Vec<u8> {
    let bytes = |&number: &f64| match scalar {
        Scalar::F16 => half::f16::from_f64(number).to_ne_bytes().to_vec(),
        Scalar::F32 => (number as f32).to_ne_bytes().to_vec(),
        Scalar::F64 => number.to_ne_bytes().to_vec(),
        Scalar::I8 | Scalar::U8 => (number as i64 as u8).to_ne_bytes().to_vec(),
        Scalar::I16 | Scalar::U16 => (number as i64 as u16).to_ne_bytes().to_vec(),
        Scalar::I32 | Scalar::U32 => (number as i64 as u32).to_ne_bytes().to_vec(),
        Scalar::I64 | Scalar::U64 => (number as i128 as u64).to_ne_bytes().to_vec(),
    };
    numbers.iter().flat_map(bytes).collect()
}

fn refuse(binding: &Binding, text: &str, wanted: &str) -> Error {
    Error::usage(format!("`{}` takes {wanted}, not `{text}`", binding.name))
}

/// The values of an integer type.
fn integer_range(scalar: Scalar) -> std::ops::Range<f64> {
    let span = 2f64.powi(8 * scalar.size() as i32);
    if scalar.is_unsigned() {
        0.0..span
    } else {
        -span / 2.0..span / 2.0
    }
}

/// The numbers in `text`, each of which `binding`'s type must hold.
fn numbers(binding: &Binding, text: &str) -> Result<Vec<f64>> {
    let numbers = parse_numbers(text)
        .ok_or_else(|| refuse(binding, text, "numbers, with commas between them"))?;
    let scalar = binding.value_type.scalar;
    let range = integer_range(scalar);
    if scalar.is_float()
        || numbers
            .iter()
            .all(|number| number.fract() == 0.0 && range.contains(number))
    {
        return Ok(numbers);
    }
    Err(refuse(
        binding,
        text,
        &format!("whole numbers that fit {}", scalar.opencl_name()),
    ))
}

/// The argument for a parm.
pub(crate) fn parm_bytes(binding: &Binding, text: Option<&String>) -> Result<Vec<u8>> {
    let size = binding.value_type.tuple_size_or(1);
    let mut components = match text
        .map(|text| Ok::<_, Error>((text, numbers(binding, text)?)))
        .transpose()?
    {
        None => binding.default_components(size),
        Some((_, given)) if given.len() == 1 => vec![given[0]; size],
        Some((_, given)) if given.len() == size => given,
        Some((text, _)) if size == 1 => {
            return Err(refuse(
                binding,
                text,
                "one number, with a point for decimals",
            ));
        }
        Some((text, _)) => return Err(refuse(binding, text, &format!("one number or {size}"))),
    };
    components.resize(size.next_power_of_two(), 0.0);
    let scalar = binding.value_type.scalar;
    Ok(encode(
        &components,
        if scalar == Scalar::F16 {
            Scalar::F32
        } else {
            scalar
        },
    ))
}

/// Reads keys such as `0:0,0.3:1,1:0`. A colour's further components follow its first: `0:1,0,0,1:0,0,1`.
fn ramp_keys(text: &str) -> Option<Vec<(f64, Vec<f64>)>> {
    let mut keys: Vec<(f64, Vec<f64>)> = Vec::new();
    for part in text.split([',', ';']) {
        match part.split_once(':') {
            Some((position, value)) => {
                keys.push((position.trim().parse().ok()?, parse_numbers(value)?))
            }
            None => keys.last_mut()?.1.extend(parse_numbers(part)?),
        }
    }
    keys.sort_by(|a, b| a.0.total_cmp(&b.0));
    keys.iter().all(|key| key.0.is_finite()).then_some(keys)
}

/// Samples the line through `keys` evenly, at the fewest steps that hit every key if there are such.
fn ramp_table(keys: &[(f64, Vec<f64>)], channels: usize) -> Vec<f64> {
    let hits = |&steps: &usize| {
        keys.iter()
            .all(|key| (key.0 * steps as f64 - (key.0 * steps as f64).round()).abs() < 1e-9)
    };
    let has_jump = keys.windows(2).any(|pair| pair[0].0 == pair[1].0);
    let steps = (1..RAMP_STEPS)
        .find(hits)
        .filter(|_| !has_jump)
        .unwrap_or(RAMP_STEPS);
    let sample = |step: usize, channel: usize| {
        let t = step as f64 / steps as f64;
        let next = keys.partition_point(|key| key.0 <= t);
        let ((start, low), (end, high)) = (
            &keys[next.saturating_sub(1)],
            &keys[next.min(keys.len() - 1)],
        );
        let [low, high] = [low, high].map(|value| value[channel % value.len()]);
        // On a key, the next one must have no part, since it may be NaN or infinite.
        if end > start && t != *start {
            low + (high - low) * (t - start) / (end - start)
        } else {
            low
        }
    };
    (0..(steps + 1) * channels)
        .map(|index| sample(index / channels, index % channels))
        .collect()
}

/// The first row of a picture, as keys.
fn picture_keys(data: &Data, channels: usize) -> Result<Vec<(f64, Vec<f64>)>> {
    let (shape, numbers) = (data.shape()?, data.to_vec::<f64>()?);
    let (width, stored) = match *shape {
        [_, width, stored] => (width, stored),
        [width, stored] if stored == channels && channels > 1 => (width, stored),
        [_, width] | [width] => (width, 1),
        _ => (0, 1),
    };
    let key = |(x, pixel): (usize, &[f64])| {
        let channel = |channel: usize| {
            if stored < 3 && channel < 3 {
                pixel[0]
            } else {
                pixel.get(channel).copied().unwrap_or(1.0)
            }
        };
        (
            x as f64 / (width - 1).max(1) as f64,
            (0..channels).map(channel).collect(),
        )
    };
    Ok(numbers
        .chunks_exact(stored.max(1))
        .take(width)
        .enumerate()
        .map(key)
        .collect())
}

impl Binder<'_> {
    /// The table for a ramp: from `text`, or from an input of its name, or the default.
    pub(super) fn ramp(&mut self, binding: &Binding, text: Option<&String>) -> Result<ValueId> {
        let channels = binding.value_type.tuple_size_or(1);
        let input = self
            .scope
            .named
            .iter()
            .copied()
            .find(|&value| self.values[value].name == binding.data);
        let picture = input.and_then(|value| self.values[value].original.clone());
        let keys = match (text, picture) {
            (Some(text), _) if let Some(picture) = self.request.assets.ramps.get(text) => {
                Some(picture_keys(picture, channels)?)
            }
            (Some(text), _) => ramp_keys(text),
            (None, Some(picture)) => {
                input.inspect(|&value| self.mark_used(value));
                Some(picture_keys(&Data::from_field(picture), channels)?)
            }
            (None, None) => Some(vec![(0.0, vec![0.0]), (1.0, vec![1.0])]),
        };
        let fits = |keys: &Vec<(f64, Vec<f64>)>| {
            !keys.is_empty() && keys.iter().all(|key| [1, channels].contains(&key.1.len()))
        };
        let wanted = match channels {
            1 => "keys like 0:0,0.3:1,1:0, or a picture",
            _ => {
                "keys like 0:1,0,0,1:0,0,1 (a position, a colon, and a value's components), or a picture"
            }
        };
        let keys = keys
            .filter(fits)
            .ok_or_else(|| refuse(binding, text.map_or("", |text| text), wanted))?;
        let table = self.numbers_field(binding, &ramp_table(&keys, channels), channels)?;
        let value = self.value_of(table, None, false)?;
        Ok(self.add_value(value))
    }

    /// A detail value, list or table from `text`.
    pub(super) fn detail(&mut self, binding: &Binding, text: &str) -> Result<ValueId> {
        let mut given = numbers(binding, text)?;
        let channels = binding.value_type.tuple_size_or(1);
        if given.len() == 1 && binding.value_type.tuple != Tuple::List {
            given = vec![given[0]; channels * binding.size.unwrap_or(1)];
        }
        if given.len() % channels != 0
            || binding
                .size
                .is_some_and(|size| given.len() != size * channels)
        {
            return Err(refuse(
                binding,
                text,
                &format!("one number or {}", channels * binding.size.unwrap_or(1)),
            ));
        }
        let mut field = self.numbers_field(binding, &given, channels)?;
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

    fn numbers_field(&self, binding: &Binding, numbers: &[f64], channels: usize) -> Result<Field> {
        let shape = [numbers.len() / channels, channels];
        let array = Array::from_slice(&shape[..if channels == 1 { 1 } else { 2 }], numbers)?;
        Ok(Field::new(
            &binding.data,
            Class::Detail,
            array.convert(binding.value_type.scalar)?,
        ))
    }
}
