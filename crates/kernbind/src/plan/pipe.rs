//! Unnamed data: which bindings it fills, and how a step's result takes its place.

use kernbind_data::Class;
use kernbind_lang::{Binding, Kind, Tuple};

use super::Want;
use super::datum::DatumId;
use super::matching::Matched;
use super::planner::{Piped, Planner};
use crate::error::Result;

impl Planner<'_> {
    /// Fills the readable bindings that have no data yet from the pipe, required ones first.
    pub(super) fn match_pipe(&mut self, step: &mut Matched) {
        let bindings = &step.kernel.bindings;
        let has_mesh = self.geometry(0).is_some();
        let may_take = |&number: &usize| {
            let binding = &bindings[number];
            let is_first_name = bindings[..number]
                .iter()
                .all(|other| other.data != binding.data || !other.read);
            let is_attribute = matches!(binding.kind, Kind::Attribute(_))
                && !binding.kind.is_detail()
                && binding.value_type.tuple != Tuple::List;
            let is_plain = !binding.is_scratch()
                && !binding.data.contains(':')
                && (binding.read || !binding.written);
            step.data[number].is_none()
                && is_first_name
                && is_plain
                && (binding.kind.is_grid() || (is_attribute && !(has_mesh && binding.written)))
        };
        let mut waiting: Vec<usize> = (0..bindings.len()).filter(may_take).collect();
        waiting.sort_by_key(|&number| {
            (
                !bindings[number].read,
                bindings[number].optional || bindings[number].persist,
            )
        });
        // Where there is too little for all, the bindings that can be created go without.
        let is_required = |&number: &usize| {
            bindings[number].read && !bindings[number].optional && !bindings[number].persist
        };
        while waiting.iter().filter(|number| is_required(number)).count() > self.pipe.len() {
            match waiting
                .iter()
                .rposition(|number| is_required(number) && bindings[*number].written)
            {
                Some(position) => waiting.remove(position),
                None => break,
            };
        }
        let is_taken = |datum: DatumId| {
            step.data.contains(&Some(datum)) || step.frames.iter().any(|(frame, _)| *frame == datum)
        };
        let mut taken: Vec<bool> = self
            .pipe
            .iter()
            .map(|piped| is_taken(piped.datum))
            .collect();
        for number in waiting {
            let binding = &bindings[number];
            // A second input that one step has taken goes to a later one only if it needs it, or calls it the same.
            let is_free = |position: &usize| {
                let piped = &self.pipe[*position];
                let wanted = *position == 0
                    || !binding.optional
                    || piped
                        .taken_by
                        .as_ref()
                        .is_none_or(|name| *name == binding.data);
                // One state never starts as another, which would make the two the same data.
                let is_other_state = binding.persist && self.data[piped.datum].home.is_some();
                !taken[*position]
                    && wanted
                    && !is_other_state
                    && self.data[piped.datum].suits(binding)
            };
            if let Some(position) = (0..self.pipe.len()).find(is_free) {
                taken[position] = true;
                self.pipe[position].taken_by = Some(binding.data.clone());
                step.data[number] = Some(self.pipe[position].datum);
            }
        }
        self.share_between_names(step);
    }

    /// Gives a step that would change a simulation's state, having got it only from the pipe, a copy.
    pub(super) fn copy_piped_state(&mut self, step: &mut Matched) -> Result<()> {
        let is_written_state = |&(_, binding, datum): &(usize, &Binding, DatumId)| {
            let state = &self.data[datum];
            binding.written && state.home.is_some() && state.name != binding.data
        };
        let Some((_, _, state)) = step.present().find(is_written_state) else {
            return Ok(());
        };
        let mut copy = self.copy_as(state, self.data[state].storage)?;
        copy.home = None;
        let copy = self.add_datum(copy);
        let piped = self.pipe.iter_mut().map(|piped| &mut piped.datum);
        for datum in piped.chain(step.data.iter_mut().flatten()) {
            if *datum == state {
                *datum = copy;
            }
        }
        Ok(())
    }

    /// Hands a step's result to the next step, and keeps whatever outputs ask for by its bindings' names.
    pub(super) fn pass_on(&mut self, step: &Matched, result: Option<(usize, DatumId)>) {
        let unnamed = step
            .present()
            .map(|(number, _, datum)| (number, datum))
            .filter(|&(_, datum)| !self.data[datum].is_plane);
        for (number, datum) in unnamed.chain(result).collect::<Vec<_>>() {
            let binding = &step.kernel.bindings[number];
            if self.named.contains(&datum)
                || binding.kind == Kind::Ramp
                || !(binding.written || self.data[datum].name.is_empty())
            {
                continue;
            }
            self.data[datum].name = binding.data.clone();
            let is_asked = |want: &Want| match want {
                Want::File { name, .. } | Want::Frame { name, .. } => {
                    name.as_ref() == Some(&binding.data)
                }
                _ => false,
            };
            if self.wants.iter().any(is_asked) {
                self.kept
                    .retain(|&other| self.data[other].name != binding.data);
                self.kept.push(datum);
            }
            if binding.written
                && result.is_some_and(|(_, result)| result != datum)
                && !self.pipe.iter().any(|piped| piped.datum == datum)
            {
                self.name_datum(datum);
            }
        }
        let Some((_, result)) = result else {
            return;
        };
        self.result = Some(result);
        let flows = !self.named.contains(&result)
            || (self.data[result].home.is_some()
                && self.data[result].input.is_none()
                && self.data[result].class == Class::Grid);
        if flows {
            self.note_unread_result(step, result);
            let position = self.pipe.iter().position(|piped| piped.datum == result);
            self.pipe.drain(
                position
                    .filter(|&position| position > 0)
                    .map_or(0..0, |position| position..position + 1),
            );
            self.pipe.splice(
                ..self.pipe.len().min(1),
                [Piped {
                    datum: result,
                    taken_by: None,
                }],
            );
        }
    }

    /// Says so if `result` is about to take the place of an earlier one that nothing has read or will save.
    fn note_unread_result(&mut self, step: &Matched, result: DatumId) {
        let Some(&Piped { datum, .. }) = self.pipe.first().filter(|piped| piped.taken_by.is_none())
        else {
            return;
        };
        // A step that works plane by plane puts the whole frame back afterwards.
        let is_reached = datum == result
            || self.data[datum].is_plane
            || step.data.contains(&Some(datum))
            || self.kept.contains(&datum)
            || self.named.contains(&datum);
        if self.data[datum].written && self.data[datum].video.is_none() && !is_reached {
            self.note(format!(
                "{} does not read the result before it, `{}`, which is lost; steps chain on an input that has no name",
                step.name, self.data[datum].name
            ));
        }
    }
}
