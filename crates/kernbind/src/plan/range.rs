//! Range checks, for conversions that keep only some numbers.
//!
//! Numbers that the planner has are checked at once. Those that vary from run to run, lie on a
//! device or come from an earlier step get an [`Operation::CheckRange`].

use std::ops::RangeInclusive;
use std::sync::Arc;

use kernbind_data::Array;
use kernbind_lang::{Diagnostic, Domain, Encoding, Kernel, Linear, Options, Storage};
use kernbind_types::Scalar;

use super::datum::{Datum, DatumId};
use super::launch::{Bound, Request};
use super::matching::Matched;
use super::planner::Planner;
use super::{BufferId, Contents, Operation, Output, Want};
use crate::error::{Error, Result};

/// The host searches this much in less time than a launch takes.
pub(crate) const MOST_HOST_BYTES: usize = 256 << 10;

/// Whole numbers from one to another.
pub(crate) type Integers = RangeInclusive<i128>;

/// Looks for a number outside `range`.
#[derive(Clone)]
pub(crate) struct RangeCheck {
    pub buffer: BufferId,
    pub scalar: Scalar,
    pub range: Integers,
    /// Where a launch has just said whether there is one. Without it the host looks.
    pub flag: Option<BufferId>,
    pub response: Response,
    pub complaint: Complaint,
}

/// What happens if there is such a number.
#[derive(Clone)]
pub(crate) enum Response {
    Refuse,
    /// The kernel may be right all the same, so this is not worth a wait in every run.
    Warn,
    Restore(Box<Restore>),
}

/// Data that a step wrote in a type that may have changed the elements that it left alone.
#[derive(Clone)]
pub(crate) struct Restore {
    pub before: (BufferId, Linear),
    pub after: (BufferId, Linear),
    pub extent: [usize; 3],
    /// Whether `ulong` storage took signed numbers.
    pub writes_signed: bool,
    /// Whether an element that looks left alone may have been read, rounded and written back.
    pub may_rewrite: bool,
    /// Whether nothing but an output takes the result, so that it can still change its type.
    pub is_final: bool,
}

/// A message about a binding, but for the number that causes it.
#[derive(Clone)]
pub(crate) struct Complaint {
    step: String,
    kernel: Arc<Kernel>,
    binding: usize,
    problem: String,
    help: String,
}

impl Complaint {
    pub(super) fn new(step: &Matched, binding: usize, problem: String, help: String) -> Self {
        Self {
            step: step.name.to_owned(),
            kernel: step.call.kernel.parsed.clone(),
            binding,
            problem,
            help,
        }
    }

    fn cause(&self, number: &str) -> String {
        let name = &self.kernel.bindings[self.binding].name;
        format!("`{name}` holds {number}, {}", self.problem)
    }

    pub fn error(&self, number: &str) -> Error {
        let span = self.kernel.bindings[self.binding].span;
        let diagnostic = Diagnostic::at(span, self.cause(number)).help(self.help.clone());
        Error::binding(self.kernel.explain(&diagnostic))
    }

    pub fn warning(&self, number: &str) -> String {
        format!("{}: {}; {}", self.step, self.cause(number), self.help)
    }
}

/// The whole numbers that `scalar` holds without a gap.
pub(crate) fn integers(scalar: Scalar) -> Integers {
    let bits = 8 * scalar.size();
    match scalar {
        Scalar::F16 => -(1 << 11)..=1 << 11,
        Scalar::F32 => -(1 << f32::MANTISSA_DIGITS)..=1 << f32::MANTISSA_DIGITS,
        Scalar::F64 => -(1 << f64::MANTISSA_DIGITS)..=1 << f64::MANTISSA_DIGITS,
        _ if scalar.is_unsigned() => 0..=(1 << bits) - 1,
        _ => -(1 << (bits - 1))..=(1 << (bits - 1)) - 1,
    }
}

/// Whether every number of type `inner` is also one of type `outer`.
pub(super) fn holds(outer: Scalar, inner: Scalar) -> bool {
    match inner.is_float() {
        true => outer.is_float() && outer.size() >= inner.size(),
        false => within(&integers(outer), inner) == integers(inner),
    }
}

/// The part of `range` that the integer type `scalar` has.
fn within(range: &Integers, scalar: Scalar) -> Integers {
    let own = integers(scalar);
    *range.start().max(own.start())..=*range.end().min(own.end())
}

/// The first of `numbers` whose whole part is not in `range`, as text.
pub(crate) fn first_outside(numbers: &Array, range: &Integers) -> Result<Option<String>> {
    fn find<T: Copy + std::fmt::Debug>(numbers: &[T], fits: impl Fn(T) -> bool) -> Option<String> {
        // With no early exit inside a chunk, the loop is vectorised.
        let has_one = |chunk: &&[T]| !chunk.iter().fold(true, |all, &number| all & fits(number));
        let chunk = numbers.chunks(1024).find(has_one)?;
        let number = chunk.iter().find(|&&number| !fits(number))?;
        Some(format!("{number:?}"))
    }
    macro_rules! integer {
        ($type:ty) => {{
            let range = within(range, numbers.scalar());
            let (low, high) = (*range.start() as $type, *range.end() as $type);
            find(numbers.as_slice::<$type>()?, |n| (low <= n) & (n <= high))
        }};
    }
    macro_rules! float {
        ($numbers:expr, $type:ty) => {{
            let (low, end) = (*range.start() as $type, (range.end() + 1) as $type);
            find($numbers.as_slice::<$type>()?, |n| {
                (low - n < 1.0) & (n < end)
            })
        }};
    }
    Ok(match numbers.scalar() {
        Scalar::I8 => integer!(i8),
        Scalar::U8 => integer!(u8),
        Scalar::I16 => integer!(i16),
        Scalar::U16 => integer!(u16),
        Scalar::I32 => integer!(i32),
        Scalar::U32 => integer!(u32),
        Scalar::I64 => integer!(i64),
        Scalar::U64 => integer!(u64),
        Scalar::F16 | Scalar::F32 => float!(numbers.convert(Scalar::F32)?, f32),
        Scalar::F64 => float!(numbers, f64),
    })
}

/// The test of [`first_outside`] as a macro for the device.
fn fits_macro(scalar: Scalar, range: &Integers) -> String {
    if scalar.is_float() {
        let (low, end) = (range.start(), range.end() + 1);
        return format!("FITS(n)=({low}.0f - (n) < 1 && (n) < {end}.0f)");
    }
    // Counting up from the lowest takes one comparison, and no literal for the lowest `long`.
    let range = within(range, scalar);
    let (low, span) = (*range.start() as u64, range.end() - range.start());
    format!("FITS(n)=((ulong)(n) - {low}UL <= {span}UL)")
}

impl Planner<'_> {
    /// Checks what the bindings `names` will see of datum `id`, whose pointers, if they take any, are to `pointee`.
    pub(super) fn check_narrowing(
        &mut self,
        step: &Matched,
        names: &[usize],
        id: DatumId,
        pointee: Option<Scalar>,
    ) -> Result<()> {
        let datum = self.data[id].clone();
        let is_written = names.iter().any(|&name| step.kernel.usage(name).writes());
        for &number in names {
            let (binding, usage) = (&step.kernel.bindings[number], step.kernel.usage(number));
            let own = binding.value_type.scalar;
            let complain = |problem: &str, help: &str| {
                let help = format!("{help} than `{}`", own.opencl_name());
                Complaint::new(step, number, problem.to_owned(), help)
            };
            let pointer = || complain("which its pointer's type cannot", "point to a wider type");
            if let Some(peak) = video_peak(&datum) {
                if usage.raw.is_some() && own.size() == 1 && peak > u8::MAX.into() {
                    return Err(pointer().error(&format!("numbers up to {peak}")));
                }
                continue;
            }
            let Some(Linear {
                scalar: stored,
                encoding,
                ..
            }) = datum.linear()
            else {
                continue;
            };
            let is_fraction = own.is_float() && (stored.is_float() || encoding != Encoding::Plain);
            if holds(own, stored) || is_fraction {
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
            self.check_range(&datum, integers(own), response, complaint)?;
        }
        Ok(())
    }

    /// Sees to it that the elements of `before` that a step left alone are the same in datum `id`.
    pub(super) fn restore_untouched(
        &mut self,
        step: &Matched,
        names: &[usize],
        before: &Datum,
        id: DatumId,
    ) -> Result<()> {
        let after = self.data[id].clone();
        let (Some(old), Some(new)) = (before.linear(), after.linear()) else {
            return Ok(());
        };
        let usage = |&name: &usize| step.kernel.usage(name);
        let Some(&writer) = names.iter().find(|name| usage(name).writes()) else {
            return Ok(());
        };
        let writes_signed = writes_signed_to_ulong(step, names, new.scalar);
        let may_round = !holds(new.scalar, old.scalar)
            && step.kernel.bindings[writer].read
            && known_outside(before, &integers(new.scalar))? != Some(None);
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
            is_final: false,
        };
        let (watched, range) = match writes_signed {
            true => (&after, integers(Scalar::I64)),
            false => (before, integers(new.scalar)),
        };
        let complaint = untouched(step, writer, old.scalar, new.scalar);
        self.check_range(watched, range, Response::Restore(restore.into()), complaint)
    }

    /// Refuses numbers that `storage` would change in a datum that is to last from frame to frame.
    pub(super) fn check_persistent(
        &mut self,
        step: &Matched,
        number: usize,
        id: DatumId,
        storage: Storage,
    ) -> Result<()> {
        let datum = self.data[id].clone();
        match (datum.linear(), storage) {
            (Some(old), Storage::Linear(new)) if !holds(new.scalar, old.scalar) => {
                let complaint = untouched(step, number, old.scalar, new.scalar);
                self.check_range(&datum, integers(new.scalar), Response::Refuse, complaint)
            }
            _ => Ok(()),
        }
    }

    fn check_range(
        &mut self,
        datum: &Datum,
        range: Integers,
        response: Response,
        complaint: Complaint,
    ) -> Result<()> {
        let Some(linear) = datum.linear().filter(|_| !datum.extent().contains(&0)) else {
            return Ok(());
        };
        let is_restore = matches!(response, Response::Restore(_));
        let is_warning = matches!(response, Response::Warn);
        if !is_restore && let Some(found) = known_outside(datum, &range)? {
            match found {
                Some(number) if is_warning => self.note(complaint.warning(&number)),
                Some(number) => return Err(complaint.error(&number)),
                None => {}
            }
            return Ok(());
        }
        let buffer = datum.buffers[0];
        let planned = &self.plan.buffers[buffer];
        let is_input =
            !is_restore && matches!(planned.contents, Contents::Supplied | Contents::Device(_));
        let is_same = |operation: &Operation| {
            matches!(operation, Operation::CheckRange(other)
                if other.buffer == buffer && other.range == range && (is_warning || matches!(other.response, Response::Refuse)))
        };
        // Between two steps, a check would keep them from being fused.
        if is_warning && !is_input && !self.target.check
            || is_input && self.input_checks.iter().any(is_same)
        {
            return Ok(());
        }
        let is_large = planned.bytes > MOST_HOST_BYTES;
        let operations = self.collect(|planner| {
            let flag = (is_large && !is_warning)
                .then(|| planner.search(datum, linear, &range))
                .transpose()?;
            planner.push(Operation::CheckRange(Box::new(RangeCheck {
                buffer,
                scalar: linear.scalar,
                range,
                flag,
                response,
                complaint,
            })));
            Ok(())
        })?;
        match is_input {
            true => self.input_checks.extend(operations),
            false => self.plan.operations.extend(operations),
        }
        Ok(())
    }

    /// Plans a launch that looks for a number outside `range`, and returns the buffer of its flag.
    fn search(&mut self, datum: &Datum, linear: Linear, range: &Integers) -> Result<BufferId> {
        let Linear {
            scalar, channels, ..
        } = linear;
        let options = Options {
            bindings: vec![format!("point numbers {}?", scalar.opencl_name())],
            defines: vec![fits_macro(scalar, range)],
            ..Options::default()
        };
        let source = include_str!("../../kernels/internal/search.cl");
        let kernel = Arc::new(Kernel::parse("search", source, &options)?);
        let flat = |identity, buffer, scalar, channels, count| {
            let storage = Storage::Linear(Linear::dense(scalar, channels, [count, 1, 1]));
            let mut flat = Datum::new(datum.template.clone(), [count, 1, 1], storage);
            flat.buffers = vec![buffer];
            Some(Bound::in_place(identity, &flat))
        };
        let flag = self.add_buffer("flag", size_of::<i32>(), Contents::Nothing, true);
        self.push(Operation::Fill {
            buffer: flag,
            pattern: vec![0],
        });
        let count = linear.bytes(datum.extent()) / scalar.size() / channels;
        self.launch(&Request {
            label: format!("search {}", datum.label()),
            kernel: &kernel,
            block: 0,
            bound: vec![
                flat(0, datum.buffers[0], scalar, channels, count),
                flat(1, flag, Scalar::I32, 1, 1),
            ],
            domain: Domain::Elements(count),
            worksets: &[],
            step: None,
        })?;
        Ok(flag)
    }

    /// Puts the checks of inputs first, and finds the results that can still change their type.
    pub(super) fn finish_range_checks(&mut self) {
        let mut operations = std::mem::take(&mut self.input_checks);
        operations.append(&mut self.plan.operations);
        // The results of all a video's frames must have one type.
        let stands_alone = self.data.iter().all(|datum| datum.video.is_none())
            && (!self.repeats || matches!(self.wants, [Want::Everything]));
        for position in (0..operations.len()).rev() {
            let (earlier, later) = operations.split_at_mut(position + 1);
            let Operation::CheckRange(check) = &mut earlier[position] else {
                continue;
            };
            let Response::Restore(restore) = &mut check.response else {
                continue;
            };
            let (buffer, _) = restore.after;
            let is_saved = |output: &Output| matches!(output, Output::Data(data) if data.residents.iter().flatten().any(|resident| resident.buffer == buffer));
            let is_used = self.plan.buffers_used_by(later)[buffer];
            restore.is_final = stands_alone && !is_used;
            if !is_used && !self.plan.outputs.iter().any(is_saved) {
                operations.remove(position);
            }
        }
        self.plan.operations = operations;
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

/// A number of `datum` that is outside `range` or none, if the planner has its numbers.
fn known_outside(datum: &Datum, range: &Integers) -> Result<Option<Option<String>>> {
    let original = datum.original.as_ref().filter(|_| datum.home.is_none());
    original
        .map(|field| first_outside(field.numbers()?, range))
        .transpose()
}

/// The largest number that a frame, or a plane of one, shows to an integer binding.
fn video_peak(datum: &Datum) -> Option<u32> {
    match datum.storage {
        Storage::Rgb(layout) => Some(layout.format.peak() as u32),
        Storage::Linear(Linear {
            encoding: Encoding::Normalized { peak, .. },
            ..
        }) if datum.is_plane => Some(peak),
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
    Complaint::new(step, binding, problem, help)
}
