//! Plans the launches of one step, so that no read of a neighbour races with a write.
//!
//! Data that a block both writes at its own element and reads elsewhere gets a second buffer. The
//! block reads one and writes the other, and then the two change names.

use std::sync::Arc;

use kernbind_data::Class;
use kernbind_lang::{Binding, Domain, Kind, Notation, Remark, Storage, Tuple, Usage, Write};

use super::datum::{Datum, DatumId};
use super::launch::{Bound, Request};
use super::matching::Matched;
use super::planner::Planner;
use super::range::writes_signed_to_ulong;
use super::{BufferId, Operation};
use crate::error::Result;
use crate::pipeline::Call;

const RACE_PROTECTION: &str = "race protection";

/// One datum of a step, under all the step's names for it that can share a layout.
struct Member {
    datum: DatumId,
    bindings: Vec<usize>,
    /// Whether it has an element for each that the work covers.
    aligned: bool,
    /// Where the step's only launch writes it, if that launch converts it on the way.
    destination: Option<(Storage, Vec<BufferId>)>,
    /// The second buffers, once a block has needed them.
    spare: Option<Vec<BufferId>>,
    /// The datum as the step found it, if the step writes it without pointers.
    before: Option<Datum>,
}

impl Member {
    fn usage(&self, each: impl Fn(usize) -> Usage) -> Usage {
        self.bindings
            .iter()
            .fold(Usage::default(), |all, &binding| all.merged(&each(binding)))
    }

    /// Whether `usage` could read an element that another work-item is writing.
    fn could_race(&self, usage: &Usage) -> bool {
        usage.writes_own.is_some()
            && (usage.reads_indexed.is_some() || (!self.aligned && usage.reads_own.is_some()))
    }
}

impl Planner<'_> {
    /// Plans a kernel as the step `name`. `then_frames` says whether its result is next needed as a video frame.
    pub(super) fn plan_call(
        &mut self,
        name: &str,
        call: &Call,
        iterations: Option<u32>,
        then_frames: bool,
        preset: &[(&str, DatumId)],
    ) -> Result<()> {
        let mut step = self.match_bindings(name, call, preset)?;
        let first = step
            .present()
            .find(|(_, binding, _)| binding.kind != Kind::Ramp);
        let likely = Domain::Volume(first.map_or([1; 3], |(_, _, datum)| self.data[datum].size));
        let for_inputs = Arc::new(step.kernel.for_inputs(&self.placement_of(&step, likely))?);
        step.kernel = &for_inputs;
        if step.kernel.notation == Notation::Images {
            return self.plan_images(&step, iterations.or(step.kernel.iterations).unwrap_or(1));
        }
        let over = self.run_over(&step)?;
        let leader = self.create_missing(&mut step, over)?;
        let domain = self.domain(&step, over, leader);
        self.drop_stale_validity(&mut step, domain);
        let specialized = Arc::new(step.kernel.specialize(&self.placement_of(&step, domain))?);
        step.kernel = &specialized;
        let iterations = iterations.or(step.kernel.iterations).unwrap_or(1);
        self.check_alignment(&step, over, domain)?;
        let worksets = match domain {
            Domain::Worksets(count) => self.worksets(&step, count)?,
            _ => Vec::new(),
        };
        let result = step
            .present()
            .filter(|(_, binding, _)| binding.written && !binding.is_scratch());
        let result = result
            .min_by_key(|&(_, _, datum)| self.data[datum].class == Class::Detail)
            .map(|(number, _, datum)| (number, datum));

        let mut members = self.members(&step, domain);
        let is_single_launch = iterations == 1 && step.kernel.blocks.len() == 1;
        for member in &mut members {
            let to_frame = then_frames
                && member.datum == leader
                && result.is_some_and(|(_, datum)| datum == leader);
            self.prepare(&step, member, domain, is_single_launch, to_frame)?;
        }
        let body = self.collect(|planner| {
            (0..step.kernel.blocks.len()).try_for_each(|block| {
                planner.plan_block(&step, block, &mut members, domain, &worksets)
            })
        })?;
        self.iterate(&step, iterations, body)?;
        for Member {
            datum,
            destination,
            bindings,
            before,
            ..
        } in members
        {
            if let Some((storage, buffers)) = destination {
                (self.data[datum].storage, self.data[datum].buffers) = (storage, buffers);
            }
            if let Some(before) = before {
                self.restore_untouched(&step, &bindings, &before, datum)?;
            }
        }
        let frame = self.rejoin_planes(&step, result.map(|(_, datum)| datum))?;
        self.pass_on(
            &step,
            result.map(|(number, datum)| (number, frame.unwrap_or(datum))),
        );
        Ok(())
    }

    /// Adds `iterations` rounds of `body`.
    pub(super) fn iterate(
        &mut self,
        step: &Matched,
        iterations: u32,
        mut body: Vec<Operation>,
    ) -> Result<()> {
        body.push(Operation::Advance(step.counter));
        match iterations {
            1 => self.plan.operations.extend(body),
            count if self.iterate_several_at_once(count, &body)? => {}
            count => self.push(Operation::Repeat { count, body }),
        }
        Ok(())
    }

    /// A no-data mask says nothing of data that has since been resized. That marks its holes with NaN.
    fn drop_stale_validity(&self, step: &mut Matched, domain: Domain) {
        let is_stale = |&(_, binding, datum): &(usize, &Binding, DatumId)| {
            let first_input = step
                .present()
                .find(|(_, other, _)| other.kind.is_grid() && other.read);
            let size = first_input.map_or(domain.size(), |(_, _, first)| self.data[first].size);
            binding.data == "valid" && binding.optional && self.data[datum].size != size
        };
        let stale = step.present().find(is_stale).map(|(number, _, _)| number);
        if let Some(number) = stale {
            step.data[number] = None;
        }
    }

    fn members(&self, step: &Matched, domain: Domain) -> Vec<Member> {
        let mut members: Vec<Member> = Vec::new();
        for (_, _, datum) in step.present() {
            if members.iter().any(|member| member.datum == datum) {
                continue;
            }
            let names = step.present().filter(|&(_, _, other)| other == datum);
            let names: Vec<usize> = names.map(|(number, _, _)| number).collect();
            for bindings in self.by_layout(step, &names, datum) {
                members.push(Member {
                    datum,
                    aligned: step
                        .kernel
                        .is_aligned(bindings[0], self.data[datum].size, domain),
                    bindings,
                    destination: None,
                    spare: None,
                    before: None,
                });
            }
        }
        members
    }

    /// Brings a member's data into a storage that the step can use.
    fn prepare(
        &mut self,
        step: &Matched,
        member: &mut Member,
        domain: Domain,
        is_single_launch: bool,
        to_frame: bool,
    ) -> Result<()> {
        let usage = member.usage(|binding| step.kernel.usage(binding));
        let bindings = || {
            member
                .bindings
                .iter()
                .map(|&number| (number, &step.kernel.bindings[number]))
        };
        let rank = |&(number, binding): &(usize, &Binding)| {
            (step.kernel.usage(number).raw.is_none(), !binding.written)
        };
        let Some((number, binding)) = bindings().min_by_key(rank) else {
            return Ok(());
        };
        let id = member.datum;
        let datum = &self.data[id];
        let wanted = match usage.raw {
            Some(_) if binding.kind != Kind::Ramp => {
                self.pointer_storage(step.kernel, binding, datum)
            }
            _ => self.working_storage(binding, datum),
        };
        let pointee = binding.value_type.scalar;
        if usage.raw.is_some() {
            self.check_aliases(step, &member.bindings, number, id, wanted)?;
        }
        let original = datum.original.as_ref().and_then(|field| field.array());
        let is_rounded = binding.read
            && pointee.is_float()
            && pointee.size() < 8
            && original.is_some_and(|array| array.needs_doubles());
        let is_new = matches!(datum.storage, Storage::Default(_));
        let (channels, seen) = (
            datum.channels(),
            binding.value_type.tuple_size_or(datum.channels()),
        );
        if is_rounded {
            self.note(format!(
                "{}: `{}` lies so far from zero that `{}` loses its detail; bind it as `double`",
                step.name,
                binding.name,
                pointee.opencl_name()
            ));
        }
        if usage.writes()
            && usage.raw.is_none()
            && binding.kind.is_grid()
            && seen == 1
            && channels >= 3
        {
            self.note(format!(
                "{}: `{}` is bound as one number, so only the red channel of its picture changes; `--channels 1` saves that alone",
                step.name, binding.name
            ));
        }

        if usage.writes() && binding.kind.is_grid() && wanted.channels() < channels {
            self.note(format!(
                "{}: `{}` is written through a pointer, so its picture keeps only the first {seen} of {channels} channels",
                step.name, binding.name
            ));
        }
        let wanted = match usage.writes() && usage.raw.is_none() {
            true => {
                let wanted = self.with_added_channels(step, binding, &member.bindings, id, wanted);
                let writers = bindings().filter(|&(number, _)| step.kernel.usage(number).writes());
                writers.fold(wanted, |wanted, (_, writer)| {
                    self.also_holding(&self.data[id], wanted, writer.value_type.scalar)
                })
            }
            false => wanted,
        };
        let (names, pointee) = (&member.bindings, usage.raw.map(|_| pointee));
        self.note_rounded_writes(step, names, wanted);

        let persists =
            |(_, binding, datum): (usize, &Binding, DatumId)| datum == id && binding.persist;
        if step.present().any(persists) && self.data[id].home.is_none() {
            let start = self.collect(|planner| {
                planner.check_narrowing(step, names, id, pointee)?;
                if pointee.is_none() {
                    planner.check_persistent(step, number, id, wanted)?;
                }
                planner.replace_with_copy(id, wanted)
            })?;
            self.push(Operation::Once(start));
            self.data[id].home = Some((wanted, self.data[id].buffers.clone()));
        } else {
            self.check_narrowing(step, names, id, pointee)?;
        }
        if !usage.writes() && !is_new {
            if usage.raw.is_some() && self.data[id].storage != wanted {
                // A view for this step alone, since it may have less precision than the data.
                let view = self.copy_as(id, wanted)?;
                member.datum = self.add_datum(view);
            }
            return Ok(());
        }
        let is_elementwise = member.aligned
            && usage.raw.is_none()
            && !usage.writes_anywhere()
            && !matches!(domain, Domain::Worksets(_));
        let fits_frame = seen >= 3
            && binding.kind == Kind::Layer
            && !step.kernel.blocks[0].grouped
            && !self.data[id].is_plane;
        let frame = (to_frame && fits_frame && self.data[id].home.is_none())
            .then(|| self.frame_layout(id))
            .flatten()
            .map(Storage::Rgb);
        let frame = frame
            .filter(|frame| binding.value_type.tuple != Tuple::Any || frame.channels() == channels);
        let storage = frame.unwrap_or(wanted);
        let needs_other_buffers =
            storage != self.data[id].storage || !self.is_owned(id) || member.could_race(&usage);
        // The first name's `val` fills what the kernel skips, and a `?` must mean one size throughout.
        let is_simple = number == member.bindings[0]
            && (binding.value_type.tuple != Tuple::Any || storage.channels() == channels);
        if usage.writes() && usage.raw.is_none() && self.data[id].home.is_none() {
            member.before = Some(self.data[id].clone());
        }
        let keeps_before = member.before.is_some()
            && matches!(wanted, Storage::Linear(linear) if writes_signed_to_ulong(step, names, linear.scalar));
        if is_single_launch
            && is_elementwise
            && is_simple
            && needs_other_buffers
            && self.data[id].home.is_none()
        {
            member.destination = Some((
                storage,
                self.allocate(&binding.data, storage, self.data[id].size),
            ));
        } else if keeps_before {
            self.replace_with_copy(id, wanted)?;
        } else {
            self.make_writable(id, wanted)?;
        }
        if binding.written || usage.writes() {
            self.data[id].mark_written();
        }
        Ok(())
    }

    fn plan_block(
        &mut self,
        step: &Matched,
        block: usize,
        members: &mut [Member],
        domain: Domain,
        worksets: &[[usize; 2]],
    ) -> Result<()> {
        let mut bound = vec![None; step.data.len()];
        let (mut swaps, mut bordered) = (Vec::new(), Vec::new());
        for member in members {
            let usage = member.usage(|binding| step.kernel.blocks[block].usage[binding].clone());
            let datum = self.data[member.datum].clone();
            let mut own = Bound::in_place(member.datum, &datum);
            let exposed = usage.writes_anywhere()
                || (usage.writes()
                    && (usage.raw.is_some() || matches!(domain, Domain::Worksets(_))));
            let name = &step.kernel.bindings[member.bindings[0]].name;
            if member.could_race(&usage) && !exposed && datum.class != Class::Detail {
                let text = format!("`{name}` is read from one buffer and written to another");
                self.remark(
                    step.kernel,
                    &Remark::applied(
                        RACE_PROTECTION,
                        usage.reads_indexed.or(usage.reads_own),
                        text,
                    ),
                );
            }
            if let Some((storage, buffers)) = &member.destination {
                (own.write, own.written) = (Write::Fresh(*storage), buffers.clone());
            } else if exposed {
                let span = usage
                    .writes_indexed
                    .or(usage.writes_raw)
                    .or(usage.writes_own);
                let text = format!(
                    "`{name}` is written by index, by pointer or in worksets, so its reads are not protected from races"
                );
                self.remark(step.kernel, &Remark::missed(RACE_PROTECTION, span, text));
                bordered.push(datum);
            } else if member.could_race(&usage) && datum.class != Class::Detail {
                let spare = member
                    .spare
                    .take()
                    .unwrap_or_else(|| self.allocate("spare", datum.storage, datum.size));
                own.write = if member.aligned {
                    Write::Fresh(datum.storage)
                } else {
                    Write::Copied
                };
                if !member.aligned {
                    self.copy_buffers(&datum.buffers, &spare);
                }
                swaps.extend(
                    datum
                        .buffers
                        .iter()
                        .zip(&spare)
                        .map(|(&current, &spare)| Operation::Swap(current, spare)),
                );
                own.written = member.spare.insert(spare).clone();
            }
            member
                .bindings
                .iter()
                .for_each(|&binding| bound[binding] = Some(own.clone()));
        }
        self.launch(&Request {
            worksets,
            ..Request::of_step(step, block, bound, domain)
        })?;
        self.plan.operations.extend(swaps);
        bordered
            .iter()
            .try_for_each(|datum| self.refresh_border(datum))
    }

    /// Leaves data that lasts from frame to frame where the next frame will look for it.
    pub(super) fn return_persistent_data(&mut self) -> Result<()> {
        for id in 0..self.data.len() {
            let Some((storage, home)) = self.data[id]
                .home
                .clone()
                .filter(|_| self.live().any(|live| live == id))
            else {
                continue;
            };
            self.convert_in_place(id, storage)?;
            let current = std::mem::replace(&mut self.data[id].buffers, home.clone());
            let moved = current
                .into_iter()
                .zip(home)
                .filter(|(current, home)| current != home);
            self.plan
                .operations
                .extend(moved.map(|(current, home)| Operation::Swap(current, home)));
        }
        Ok(())
    }
}
