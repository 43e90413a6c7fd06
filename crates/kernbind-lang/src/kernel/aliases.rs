//! Lets each of a step's names for the same data see it in its own type.
//!
//! A pointer needs the data to lie exactly as its binding says. Data that is only read gets a copy
//! for each such layout. Data that is written has only one, which must then suit every name.

use super::{Kernel, Stored, Tuple};
use crate::diagnostic::Error;
use crate::generate::{Encoding, Linear, Storage};

impl Stored<'_> {
    /// Groups the bindings `names` that have it by the layout that they need. The first group decides its own.
    pub fn group_by_layout(self, kernel: &Kernel, names: &[usize]) -> Vec<Vec<usize>> {
        if names.iter().any(|&name| kernel.usage(name).writes()) {
            return vec![names.to_vec()];
        }
        let layout = |name: usize| {
            let pointer = || self.for_pointer(kernel, &kernel.bindings[name]);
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
            matches!(self.storage, Storage::Default(_))
                && (binding.written || binding.default.is_some())
        };
        groups.sort_by_key(|group| (!group.iter().any(makes), layout(group[0]).is_some()));
        groups
    }

    /// Refuses any of `names` that `storage`, which binding `pointer` needs, would change numbers for.
    pub fn check_aliases(
        self,
        kernel: &Kernel,
        names: &[usize],
        pointer: usize,
        storage: Storage,
    ) -> Result<(), Error> {
        let pointee = kernel.bindings[pointer].value_type.scalar;
        for &name in names {
            let (binding, usage) = (&kernel.bindings[name], kernel.usage(name));
            let own = binding.value_type.scalar;
            let sees_same_numbers = match self.storage {
                _ if own == pointee => true,
                Storage::Default(_) => {
                    pointee.is_float() || self.fill.iter().all(|number| number.fract() == 0.0)
                }
                Storage::Linear(Linear {
                    encoding: Encoding::Plain,
                    scalar,
                    ..
                }) => {
                    // Integers that do not fit are left to the range check.
                    !scalar.is_float()
                        || pointee.holds(scalar)
                        || !own.is_float() && !pointee.is_float()
                        || own.is_float() && pointee.holds(own)
                }
                // As floats, a picture's numbers are 0..1 and no longer the stored ones.
                Storage::Linear(_) => own.is_float() || !pointee.is_float(),
                Storage::Rgb(_) => own.is_float() == pointee.is_float(),
            };
            let sees_same_channels = match binding.value_type.tuple {
                Tuple::Of(size) => storage.channels() >= size.min(self.storage.channels()),
                _ => storage.channels() == self.storage.channels(),
            };
            let keeps_writes =
                pointee.holds(own) || !own.is_float() && pointee.size() >= own.size();
            let suits = match usage.raw {
                Some(_) => self.for_pointer(kernel, binding) == storage,
                None if !usage.touches() => true,
                None => {
                    sees_same_numbers && sees_same_channels && (keeps_writes || !usage.writes())
                }
            };
            if !suits {
                let other = &kernel.bindings[pointer].name;
                return Err(kernel.refuse(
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
}
