//! Decides what a step's work covers, and checks that its other data lines up with that.

use kernbind_data::Class;
use kernbind_lang::{Binding, Diagnostic, Domain, Kind, Notation, RunOver, Span};

use super::Binder;
use super::matching::Matched;
use crate::error::{Error, Result};
use crate::plan::value::{ValueId, describe_size};

/// The most elements in one launch: kernels number them with an `int`, and launches are padded.
pub(super) const MAX_ELEMENTS: usize = (1 << 31) - (1 << 20);

fn is_of(kind: RunOver, binding: &Binding) -> bool {
    match kind {
        RunOver::Attribute | RunOver::Worksets => matches!(binding.kind, Kind::Attribute(_)),
        RunOver::Volume => binding.kind == Kind::Volume,
        RunOver::Layer => binding.kind == Kind::Layer,
    }
}

fn refuse(step: &Matched, span: Span, message: String, help: impl Into<String>) -> Error {
    Error::binding(
        step.kernel
            .explain(&Diagnostic::at(span, message).help(help)),
    )
}

impl Binder<'_> {
    /// The binding that work runs over.
    pub(super) fn run_over(&self, step: &Matched) -> Result<usize> {
        let bindings = &step.kernel.bindings;
        let asked = step
            .call
            .run_over
            .as_ref()
            .or(self.request.settings.runover.as_ref());
        if let Some(number) = bindings
            .iter()
            .position(|binding| Some(&binding.name) == asked)
        {
            return match bindings[number].kind {
                Kind::Parm | Kind::Ramp => Err(step.refuse(
                    number,
                    "work cannot run over this",
                    "name an attribute, volume or layer",
                )),
                _ => Ok(number),
            };
        }
        let kind = asked
            .and_then(|word| RunOver::parse(word))
            .or(step.kernel.run_over);
        let candidates = (0..bindings.len()).filter(|&number| {
            let binding = &bindings[number];
            let will_exist = step.data[number].is_some() || !binding.optional;
            will_exist
                && !matches!(binding.kind, Kind::Parm | Kind::Ramp)
                && kind.is_none_or(|kind| is_of(kind, binding))
        });
        let rank = |&number: &usize| {
            let (binding, usage) = (&bindings[number], step.kernel.usage(number));
            let is_detail = binding.kind.is_detail()
                || step.data[number].is_some_and(|value| self.values[value].class == Class::Detail);
            // Chroma lies under luma, and a total is taken over the elements that the kernel reads.
            let is_chroma = binding.data == "UV"
                && bindings
                    .iter()
                    .any(|other| other.data == "Y" && other.written);
            let is_per_element =
                usage.reads_own.is_some() || step.kernel.notation == Notation::Explicit;
            match (binding.written, is_detail) {
                (true, false) if !binding.is_scratch() && !is_chroma => 0,
                (false, false) if is_per_element && step.data[number].is_some() => 1,
                (true, false) => 2,
                (true, true) => 3,
                (false, _) => 4,
            }
        };
        // A histogram is taken over what the work-items number.
        let is_numbered =
            |&number: &usize| step.data[number].is_some() && step.kernel.usage(number).follows_item;
        let first = candidates.clone().min_by_key(rank);
        let is_tally = first.is_some_and(|first| step.kernel.usage(first).is_tally());
        let numbered = candidates.filter(|_| is_tally).find(is_numbered);
        numbered.or(first).ok_or_else(|| {
            let message = format!("{} has no data to run over", step.name);
            refuse(
                step,
                step.kernel.blocks[0].span,
                message,
                "bind something to write, such as `#bind layer &!dst`",
            )
        })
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
        let asked = step
            .call
            .run_over
            .as_ref()
            .or(self.request.settings.runover.as_ref());
        let kind = asked
            .and_then(|word| RunOver::parse(word))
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
            let value = self
                .scope
                .named
                .iter()
                .copied()
                .find(|&value| self.values[value].name == *name);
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

    /// Refuses data that the kernel's code cannot mean.
    pub(super) fn check_alignment(
        &self,
        step: &Matched,
        over: usize,
        domain: Domain,
    ) -> Result<()> {
        let leader = &step.kernel.bindings[over].name;
        let size = describe_size(domain.size());
        for (number, binding, id) in step.present() {
            let (value, usage) = (&self.values[id], step.kernel.usage(number));
            if value.extent().iter().product::<usize>() > MAX_ELEMENTS {
                return Err(step.refuse(
                    number,
                    format!("`{}` has more than {MAX_ELEMENTS} elements", binding.name),
                    "split the data into parts",
                ));
            }
            if binding.kind.is_grid() && value.count() == 0 && domain.count() > 0 {
                return Err(step.refuse(
                    number,
                    format!("`{}` is empty", binding.name),
                    "give it at least one element",
                ));
            }
            if let Some(&(width, span)) = usage
                .widths
                .iter()
                .find(|&&(width, _)| contradicts(binding, width, value.channels()))
            {
                let message = format!(
                    "this takes `{}` to have {width} component(s), but it is {}",
                    binding.name,
                    value.describe()
                );
                return Err(refuse(
                    step,
                    span,
                    message,
                    format!(
                        "give it other data with `--bind 'point {} float{width} name=DATA'`, or mend the kernel",
                        binding.name
                    ),
                ));
            }
            if let Some(span) = usage.by_item
                && binding.value_type.tuple == kernbind_lang::Tuple::Any
                && value.channels() > 1
                && value.count() == domain.count()
            {
                let message = format!(
                    "this takes `{}` to have one number for each element, but it is {}",
                    binding.name,
                    value.describe()
                );
                let help = "flatten the array to reach all its numbers, or use `vload` and `vstore` for whole elements";
                return Err(refuse(step, span, message, help));
            }
            if !binding.kind.is_grid() || step.kernel.is_aligned(number, value.size, domain) {
                continue;
            }
            let own = usage.reads_own.or(usage.writes_own);
            let is_coarser = (0..2).all(|axis| {
                let (fine, coarse) = (domain.size()[axis], value.size[axis].max(1));
                fine.div_ceil(fine.div_ceil(coarse).max(1)) == coarse
            });
            let differs = format!(
                "`{}` is {}, but the work covers `{leader}`, which is {size}",
                binding.name,
                describe_size(value.size)
            );
            match (binding.kind, own, domain.dimensions()) {
                (_, Some(span), 1) => {
                    let method = if binding.kind == Kind::Layer {
                        "imageSample(xy)"
                    } else {
                        "worldSample(@P)"
                    };
                    let message = format!(
                        "the work covers `{leader}`, so `{}` has no element of its own here",
                        binding.name
                    );
                    return Err(refuse(
                        step,
                        span,
                        message,
                        format!(
                            "say where, as in `@{}.{method}`; or change `#runover`",
                            binding.name
                        ),
                    ));
                }
                (Kind::Volume, _, 2..) if binding.aligned.unwrap_or(own.is_some()) => {
                    return Err(step.refuse(number, differs, "resize one of them, or sample this one by position and mark it `noforcealign`"));
                }
                (Kind::Layer, _, _)
                    if usage.writes_own.is_some() && !(is_coarser && domain.size()[2] == 1) =>
                {
                    return Err(step.refuse(
                        number,
                        differs,
                        "resize one of them, or write this one with `.setIndex`",
                    ));
                }
                _ => {}
            }
        }
        let spanned = domain
            .size()
            .iter()
            .rposition(|&extent| extent > 1)
            .map_or(1, |axis| axis + 1);
        let blocks = step
            .kernel
            .blocks
            .iter()
            .filter(|_| step.kernel.notation == Notation::Explicit);
        for (block, asked) in blocks.filter_map(|block| Some((block, block.dimensions?))) {
            if asked < spanned || (asked > 1 && domain.dimensions() == 1) {
                let message = format!(
                    "`{}` asks `get_global_id` about {asked} dimension(s), but the work covers `{leader}`, which has {}",
                    block.name,
                    spanned.max(domain.dimensions().min(2))
                );
                return Err(refuse(
                    step,
                    block.span,
                    message,
                    "name the binding to run over with `--runover NAME`, or say what one is with `--bind 'volume NAME'`",
                ));
            }
        }
        Ok(())
    }
}

/// Whether accesses of `width` numbers cannot be meant for elements of `channels`.
fn contradicts(binding: &Binding, width: usize, channels: usize) -> bool {
    // One number at a time may be a flat index, and a matrix may be read by rows.
    matches!(binding.kind, Kind::Attribute(_))
        && binding.value_type.tuple == kernbind_lang::Tuple::Any
        && width > 1
        && !channels.is_multiple_of(width)
}
