//! Lets each of a step's names for the same data see it in its own type.
//!
//! A pointer needs the data to lie exactly as its binding says. Data that is only read gets a copy
//! for each such layout. Data that is written has only one, which must then suit every name.

use kernbind_lang::{Encoding, Linear, Storage, Tuple};

use super::Binder;
use super::matching::Matched;
use crate::error::Result;
use crate::plan::range::{holds, integers};
use crate::plan::value::ValueId;

impl Binder<'_> {
    /// Groups the bindings `names` of value `id` by the layout that they need. The first group decides the value's own.
    pub(super) fn by_layout(
        &self,
        step: &Matched,
        names: &[usize],
        id: ValueId,
    ) -> Vec<Vec<usize>> {
        let (kernel, value) = (step.kernel, &self.values[id]);
        if names.iter().any(|&name| kernel.usage(name).writes()) {
            return vec![names.to_vec()];
        }
        let layout = |name: usize| {
            let pointer = || self.pointer_storage(kernel, &kernel.bindings[name], value);
            kernel.usage(name).raw.map(|_| pointer())
        };
        let mut groups: Vec<Vec<usize>> = Vec::new();
        for &name in names {
            match groups
                .iter_mut()
                .find(|group| layout(group[0]) == layout(name))
            {
                Some(group) => group.push(name),
                None => groups.push(vec![name]),
            }
        }
        // New data takes its type from the binding that made it.
        let makes = |&name: &usize| {
            let binding = &kernel.bindings[name];
            matches!(value.storage, Storage::Default(_))
                && (binding.written || binding.default.is_some())
        };
        groups.sort_by_key(|group| (!group.iter().any(makes), layout(group[0]).is_some()));
        groups
    }

    /// Refuses any of `names` that `storage`, which binding `pointer` needs for value `id`, would change numbers for.
    pub(super) fn check_aliases(
        &self,
        step: &Matched,
        names: &[usize],
        pointer: usize,
        id: ValueId,
        storage: Storage,
    ) -> Result<()> {
        let (kernel, value) = (step.kernel, &self.values[id]);
        let pointee = kernel.bindings[pointer].value_type.scalar;
        for &name in names {
            let (binding, usage) = (&kernel.bindings[name], kernel.usage(name));
            let own = binding.value_type.scalar;
            let sees_same_numbers = match value.storage {
                _ if own == pointee => true,
                Storage::Default(_) => {
                    pointee.is_float() || value.fill.iter().all(|number| number.fract() == 0.0)
                }
                Storage::Linear(Linear {
                    encoding: Encoding::Plain,
                    scalar,
                    ..
                }) => {
                    // Integers that do not fit are left to the range check.
                    !scalar.is_float()
                        || holds(pointee, scalar)
                        || !own.is_float() && !pointee.is_float()
                        || own.is_float() && holds(pointee, own)
                }
                // As floats, a picture's numbers are 0..1 and no longer the stored ones.
                Storage::Linear(_) => own.is_float() || !pointee.is_float(),
                Storage::Rgb(_) => own.is_float() == pointee.is_float(),
            };
            let sees_same_channels = match binding.value_type.tuple {
                Tuple::Of(size) => storage.channels() >= size.min(value.channels()),
                _ => storage.channels() == value.channels(),
            };
            let keeps_writes =
                holds(pointee, own) || !own.is_float() && pointee.size() >= own.size();
            let suits = match usage.raw {
                Some(_) => self.pointer_storage(kernel, binding, value) == storage,
                None if !usage.touches() => true,
                None => {
                    sees_same_numbers && sees_same_channels && (keeps_writes || !usage.writes())
                }
            };
            if !suits {
                let other = &kernel.bindings[pointer].name;
                return Err(step.refuse(
                    name,
                    format!(
                        "`{}` cannot see its data in its own type, since the kernel writes that data, and the pointer of `{other}` needs it in another",
                        binding.name
                    ),
                    format!("bind both with the same type and convert in the kernel, or take no pointer from `{other}`"),
                ));
            }
        }
        Ok(())
    }

    /// Says which of `names` write integers that `storage` would round.
    pub(super) fn note_rounded_writes(
        &mut self,
        step: &Matched,
        names: &[usize],
        storage: Storage,
    ) {
        let Storage::Linear(Linear { scalar, .. }) = storage else {
            return;
        };
        for &name in names {
            let binding = &step.kernel.bindings[name];
            let own = binding.value_type.scalar;
            if scalar.is_float()
                && !own.is_float()
                && !holds(scalar, own)
                && step.kernel.usage(name).writes()
            {
                self.note(format!(
                    "{}: `{}` is held as {scalar}, which rounds integers beyond {}; write larger ones to integer data",
                    step.name,
                    binding.name,
                    integers(scalar).end()
                ));
            }
        }
    }
}
