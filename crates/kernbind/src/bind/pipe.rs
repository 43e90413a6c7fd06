//! Unnamed data: which bindings it fills, and how a step's result takes its place.

use kernbind_data::Class;
use kernbind_lang::{Binding, Kind};

use super::Binder;
use super::matching::Matched;
use super::scope::Piped;
use super::value::ValueId;

impl Binder<'_> {
    /// Fills the readable bindings that have no data yet from the pipe, required ones first.
    pub(super) fn match_pipe(&mut self, step: &mut Matched) {
        let bindings = &step.kernel.bindings;
        let has_mesh = self.geometry(0).is_some();
        let is_empty = |number: usize| step.data[number].is_none();
        let waiting = (step.kernel).takers(is_empty, self.scope.pipe.len(), has_mesh);
        let is_taken = |value: ValueId| {
            step.data.contains(&Some(value)) || step.frames.iter().any(|(frame, _)| *frame == value)
        };
        let mut taken = Vec::from_iter(self.scope.pipe.iter().map(|piped| is_taken(piped.value)));
        for number in waiting {
            let binding = &bindings[number];
            // A second input that one step has taken goes to a later one only if it needs it, or calls it the same.
            let is_free = |position: &usize| {
                let piped = &self.scope.pipe[*position];
                let wanted = *position == 0
                    || !binding.optional
                    || piped
                        .taken_by
                        .as_ref()
                        .is_none_or(|name| *name == binding.data);
                // One state never starts as another, which would make the two the same data.
                let is_other_state = binding.persist && self.values[piped.value].home.is_some();
                // Passes that hand on data by name do not mean one another's.
                let is_of_other_pass = step.call.kernel.shader.is_some()
                    && self.scope.named.contains(&piped.value)
                    && self.survey.shared_by_shaders.contains(&*binding.data);
                !taken[*position]
                    && !is_of_other_pass
                    && wanted
                    && !is_other_state
                    && self.values[piped.value].suits(binding)
            };
            if let Some(position) = (0..self.scope.pipe.len()).find(is_free) {
                taken[position] = true;
                self.scope.pipe[position].taken_by = Some(binding.data.clone());
                step.data[number] = Some(self.scope.pipe[position].value);
            }
        }
        self.share_between_names(step);
    }

    /// Gives a step that would change a simulation's state or a shader's named result, having got it only from the pipe, a copy.
    pub(super) fn copy_piped_state(&mut self, step: &mut Matched) {
        let is_written_state = |&(_, binding, value): &(usize, &Binding, ValueId)| {
            let state = &self.values[value];
            let is_shared =
                self.scope.named.contains(&value) && self.scope.first_piped() == Some(value);
            binding.written && (state.home.is_some() || is_shared) && state.name != binding.data
        };
        let Some((_, _, state)) = step.present().find(is_written_state) else {
            return;
        };
        let copy = self.detach(state);
        let piped = self.scope.pipe.iter_mut().map(|piped| &mut piped.value);
        for value in piped.chain(step.data.iter_mut().flatten()) {
            if *value == state {
                *value = copy;
            }
        }
    }

    /// Hands a step's result to the next step, and keeps whatever outputs ask for by its bindings' names.
    pub(super) fn pass_on(&mut self, step: &Matched, result: Option<(usize, ValueId)>) {
        let unnamed = step
            .present()
            .map(|(number, _, value)| (number, value))
            .filter(|&(_, value)| !self.values[value].is_plane);
        for (number, value) in unnamed.chain(result).collect::<Vec<_>>() {
            let binding = &step.kernel.bindings[number];
            let takes_name = binding.written || self.values[value].name.is_empty();
            if self.scope.named.contains(&value) || binding.kind == Kind::Ramp || !takes_name {
                continue;
            }
            self.name_after(binding, value);
            if binding.written
                && result.is_some_and(|(_, result)| result != value)
                && !self.scope.pipe.iter().any(|piped| piped.value == value)
            {
                self.name_value(value);
            }
        }
        let Some((_, result)) = result else {
            return;
        };
        self.scope.result = Some(result);
        let flows = !self.scope.named.contains(&result)
            || step.call.kernel.shader.is_some()
                && self.values[result].input.is_none()
                && self.values[result].container.is_none()
                && self.values[result].class != Class::Detail
            || (self.values[result].home.is_some()
                && self.values[result].input.is_none()
                && self.values[result].class == Class::Grid);
        if flows {
            self.note_unread_result(step, result);
            // It takes the place of the first.
            let mut rest = self.scope.pipe.split_off(self.scope.pipe.len().min(1));
            rest.retain(|piped| piped.value != result);
            self.scope.pipe = [vec![Piped::new(result)], rest].concat();
        }
    }

    /// Gives `value` the name of `binding`, unless it has one of its own, and keeps it if an output asks for that.
    pub(super) fn name_after(&mut self, binding: &Binding, value: ValueId) {
        if self.scope.named.contains(&value) {
            return;
        }
        self.values[value].name = binding.data.clone();
        if self.request.asks_for(&binding.data) {
            let kept = &mut self.scope.kept;
            kept.retain(|&other| self.values[other].name != binding.data);
            kept.push(value);
        }
    }

    /// Says so if `result` is about to take the place of an earlier one that nothing has read or will save.
    fn note_unread_result(&mut self, step: &Matched, result: ValueId) {
        let Some(&Piped {
            value,
            taken_by: None,
        }) = self.scope.pipe.first()
        else {
            return;
        };
        // A step that works plane by plane puts the whole frame back afterwards.
        let is_reached = value == result
            || self.values[value].is_plane
            || step.data.contains(&Some(value))
            || self.scope.kept.contains(&value)
            || self.scope.named.contains(&value);
        if self.values[value].written && self.values[value].video.is_none() && !is_reached {
            self.note(format!(
                "{} does not read the result before it, `{}`, which is lost; steps chain on an input that has no name",
                step.name, self.values[value].name
            ));
        }
    }
}
