//! Asks for range checks where a binding's type, or a step's working type, keeps only some numbers.
//!
//! Numbers that are at hand are checked at once. Those that vary from run to run, lie on a device or
//! come from an earlier step get an [`Operation::CheckRange`].

use kernbind_data::Array;
use kernbind_lang::{Encoding, Linear, Storage};
use kernbind_plan::range::{Complaint, Integers, RangeCheck, Response, Restore};
use kernbind_plan::{Contents, Operation};
use kernbind_types::Scalar;

use super::Binder;
use super::Want;
use super::matching::Matched;
use super::value::{Value, ValueId};
use crate::error::Result;

impl Binder<'_> {
    /// Checks what the bindings `names` will see of value `id`, whose pointers, if they take any, are to `pointee`.
    pub(super) fn check_narrowing(
        &mut self,
        step: &Matched,
        names: &[usize],
        id: ValueId,
        pointee: Option<Scalar>,
    ) -> Result<()> {
        let value = self.values[id].clone();
        let is_written = names.iter().any(|&name| step.kernel.usage(name).writes());
        for &number in names {
            let (binding, usage) = (&step.kernel.bindings[number], step.kernel.usage(number));
            let own = binding.value_type.scalar;
            let complain = |problem: &str, help: &str| {
                let help = format!("{help} than `{}`", own.opencl_name());
                complaint(step, number, problem.to_owned(), help)
            };
            let pointer = || complain("which its pointer's type cannot", "point to a wider type");
            if let Some(peak) = video_peak(&value) {
                if usage.raw.is_some() && own.size() == 1 && peak > u8::MAX.into() {
                    return Err(pointer().error(&format!("numbers up to {peak}")).into());
                }
                continue;
            }
            let Some(Linear {
                scalar: stored,
                encoding,
                ..
            }) = value.linear()
            else {
                continue;
            };
            let is_fraction = own.is_float() && (stored.is_float() || encoding != Encoding::Plain);
            if own.holds(stored) || is_fraction {
                continue;
            }
            let is_shared = names.iter().any(|&other| {
                Some(step.kernel.bindings[other].value_type.scalar) != pointee
                    && step.kernel.usage(other).touches()
            });
            let reads = usage.reads_own.or(usage.reads_indexed).is_some();
            // A change of sign alone loses no bits, and hashes and sentinels count on that.
            let loses_bits = !own.is_float() && (stored.is_float() || own.size() < stored.size());
            let (response, complaint) = match usage.raw {
                Some(_) if loses_bits || is_shared => (Response::Refuse, pointer()),
                Some(_) if is_written || !own.is_float() => (Response::Warn, pointer()),
                None if reads && !own.is_float() && !stored.is_float() => (
                    Response::Warn,
                    complain(
                        "which it reads as another number",
                        "bind it as a wider type",
                    ),
                ),
                _ => continue,
            };
            self.check_range(&value, own.integers(), response, complaint)?;
        }
        Ok(())
    }

    /// Refuses numbers of value `id` that the integers of a shader's resource, which is binding `number`, cannot hold.
    pub(super) fn check_for_shader(
        &mut self,
        step: &Matched,
        number: usize,
        id: ValueId,
        own: Scalar,
    ) -> Result<()> {
        let Some(stored) = self.values[id]
            .linear()
            .map(|own| own.scalar)
            .filter(|&stored| !own.is_float() && !own.holds(stored))
        else {
            return Ok(());
        };
        // A change of sign alone loses no bits.
        let response = match stored.is_float() || own.size() < stored.size() {
            true => {
                self.unpack(id);
                Response::Refuse
            }
            false if self.values[id].packing.is_some() => return Ok(()),
            false => Response::Warn,
        };
        let complaint = complaint(
            step,
            number,
            "which the shader's type cannot".to_owned(),
            format!("declare it with a wider type than `{}`", own.opencl_name()),
        );
        self.check_range(
            &self.values[id].clone(),
            own.integers(),
            response,
            complaint,
        )
    }

    /// Warns if the hidden counter that is binding `number` has gone beyond its buffer's `length`.
    pub(super) fn check_counter(&mut self, step: &Matched, number: usize, length: usize) {
        let problem = format!("and its buffer has room for {length} elements");
        self.graph.operations.extend(step.data[number].map(|id| {
            Operation::CheckRange(Box::new(RangeCheck {
                buffer: self.values[id].buffers[0],
                scalar: Scalar::U32,
                range: 0..=length as i128,
                flag: None,
                response: Response::Warn,
                complaint: complaint(
                    step,
                    number,
                    problem,
                    "enlarge it with `--size N`, or `size=` in its `#bind` line".to_owned(),
                ),
            }))
        }));
    }

    /// Sees to it that the elements of `before` that a step left alone are the same in value `id`.
    pub(super) fn restore_untouched(
        &mut self,
        step: &Matched,
        names: &[usize],
        before: &Value,
        id: ValueId,
    ) -> Result<()> {
        let after = self.values[id].clone();
        let (Some(old), Some(new)) = (before.linear(), after.linear()) else {
            return Ok(());
        };
        let usage = |&name: &usize| step.kernel.usage(name);
        let Some(&writer) = names.iter().find(|name| usage(name).writes()) else {
            return Ok(());
        };
        let writes_signed = writes_signed_to_ulong(step, names, new.scalar);
        let may_round = !new.scalar.holds(old.scalar)
            && step.kernel.bindings[writer].read
            && match known_numbers(before) {
                Some(numbers) => numbers.first_outside(&new.scalar.integers())?.is_some(),
                None => true,
            };
        if !writes_signed && !may_round {
            return Ok(());
        }
        let restore = Restore {
            before: (before.buffers[0], old),
            after: (after.buffers[0], new),
            extent: after.extent(),
            writes_signed,
            may_rewrite: new.scalar.is_float()
                && names.iter().any(|name| usage(name).reads_own.is_some()),
            stands_alone: !self.request.repeats || matches!(self.request.wants, [Want::Everything]),
            is_final: false,
        };
        let (watched, range) = match writes_signed {
            true => (&after, Scalar::I64.integers()),
            false => (before, new.scalar.integers()),
        };
        let complaint = untouched(step, writer, old.scalar, new.scalar);
        self.check_range(watched, range, Response::Restore(restore.into()), complaint)
    }

    /// Refuses numbers that `storage` would change in a value that is to last from frame to frame.
    pub(super) fn check_persistent(
        &mut self,
        step: &Matched,
        number: usize,
        id: ValueId,
        storage: Storage,
    ) -> Result<()> {
        let value = self.values[id].clone();
        match (value.linear(), storage) {
            (Some(old), Storage::Linear(new)) if !new.scalar.holds(old.scalar) => {
                let complaint = untouched(step, number, old.scalar, new.scalar);
                self.check_range(&value, new.scalar.integers(), Response::Refuse, complaint)
            }
            _ => Ok(()),
        }
    }

    fn check_range(
        &mut self,
        value: &Value,
        range: Integers,
        response: Response,
        complaint: Complaint,
    ) -> Result<()> {
        let Some(linear) = value.linear().filter(|_| !value.extent().contains(&0)) else {
            return Ok(());
        };
        let is_restore = matches!(response, Response::Restore(_));
        let is_warning = matches!(response, Response::Warn);
        if !is_restore && let Some(numbers) = known_numbers(value) {
            match numbers.first_outside(&range)? {
                Some(number) if is_warning => self.note(complaint.warning(&number)),
                Some(number) => return Err(complaint.error(&number).into()),
                None => {}
            }
            return Ok(());
        }
        let buffer = value.buffers[0];
        let contents = &self.graph.buffers[buffer].contents;
        let is_input = matches!(contents, Contents::Supplied | Contents::Device(_));
        // Between two steps, a check would keep them from being fused.
        if !is_warning || is_input || self.request.target.check {
            self.push(Operation::CheckRange(Box::new(RangeCheck {
                buffer,
                scalar: linear.scalar,
                range,
                flag: None,
                response,
                complaint,
            })));
        }
        Ok(())
    }
}

fn complaint(step: &Matched, binding: usize, problem: String, help: String) -> Complaint {
    Complaint {
        step: step.name.to_owned(),
        kernel: step.call.kernel.parsed.clone(),
        binding,
        problem,
        help,
    }
}

/// Whether the bindings `names` write signed numbers, and only those, to data that is `stored` as `ulong`.
pub(super) fn writes_signed_to_ulong(step: &Matched, names: &[usize], stored: Scalar) -> bool {
    let mut written = names
        .iter()
        .filter(|&&name| step.kernel.usage(name).writes())
        .map(|&name| step.kernel.bindings[name].value_type.scalar);
    stored == Scalar::U64
        && written.clone().any(|scalar| !scalar.is_unsigned())
        && written.all(|scalar| scalar != Scalar::U64)
}

/// The numbers of `value`, if they are on the host and the same for every frame.
fn known_numbers(value: &Value) -> Option<&Array> {
    let original = value.original.as_ref().filter(|_| value.home.is_none());
    original?.numbers().ok()
}

/// The largest number that a frame, or a plane of one, shows to an integer binding.
fn video_peak(value: &Value) -> Option<u32> {
    match value.storage {
        Storage::Rgb(layout) => Some(layout.format.peak() as u32),
        Storage::Linear(Linear {
            encoding: Encoding::Normalized { peak, .. },
            ..
        }) if value.is_plane => Some(peak),
        _ => None,
    }
}

fn untouched(step: &Matched, binding: usize, stored: Scalar, held: Scalar) -> Complaint {
    let problem = format!(
        "which is lost in the {held} that must take both its {stored} data and what the kernel writes"
    );
    let help = format!(
        "bind it as `{}`, or write the result to other data",
        stored.opencl_name()
    );
    complaint(step, binding, problem, help)
}
