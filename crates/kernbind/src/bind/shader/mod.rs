//! Binds a shader's step: its bindings find data as a kernel's do, and each then takes the form of its resource.

mod constants;
mod elements;
mod ports;

use std::collections::HashSet;
use std::sync::Arc;

use kernbind_data::resource::parse_sampler;
use kernbind_lang::{Binding, Kind};
use kernbind_plan::Operation;
use kernbind_plan::shading::{Bound, Dispatch, Shading};
use kernbind_types::{Resource, ResourceKind, Shader};

use self::constants::constants;
use super::Binder;
use super::matching::Matched;
use super::step::Invocation;
use super::value::ValueId;
use crate::error::Result;
use crate::pipeline::shader::{bind_lines, binding_name};
use crate::pipeline::{Pipeline, Work};

/// A buffer or texture, and the number of its binding.
type Port<'a> = (&'a Resource, usize);

/// The names of the data that the shaders of `pipeline` read, and of those that they write.
pub(super) fn names(pipeline: &Pipeline) -> [HashSet<&str>; 2] {
    let calls = || pipeline.calls().filter(|call| call.kernel.shader.is_some());
    let names = |wanted: fn(&Binding) -> bool| {
        calls()
            .flat_map(|call| &call.kernel.parsed.bindings)
            .filter(|own| wanted(own))
            .map(|own| &*own.data)
            .collect()
    };
    [names(|own| own.read), names(|own| own.written)]
}

impl Matched<'_> {
    /// The number of the binding for the resource or constant called `name`.
    fn binding_for(&self, name: &str) -> Option<usize> {
        let name = binding_name(name);
        self.kernel.bindings.iter().position(|own| own.name == name)
    }

    fn value(&self, number: usize) -> ValueId {
        self.data[number].expect("every binding of a shader has data, or has been refused")
    }
}

impl Binder<'_> {
    pub(super) fn bind_shader(
        &mut self,
        invocation: Invocation,
        shader: &Arc<Shader>,
    ) -> Result<()> {
        let mut step = self.match_bindings(invocation)?;
        let used = || shader.resources.iter().filter(|own| own.used);
        let is_data = |&(_, number): &Port| step.kernel.bindings[number].kind != Kind::Parm;
        let ports = Vec::from_iter(
            used()
                .filter_map(|own| Some((own, step.binding_for(&own.name)?)))
                .filter(is_data),
        );
        for &(resource, number) in &ports {
            step.data[number].map_or(Ok(()), |id| {
                self.view_as_elements(&step, (resource, number), id)
            })?;
        }
        let (leader, result) = self.lead_shader(&step, &ports)?;
        // With no data at all, what is created takes after the one that has a size.
        let sized = step
            .kernel
            .bindings
            .iter()
            .position(|own| own.shape.size.is_some());
        let first = sized.filter(|_| step.present().all(|(_, own, _)| own.kind.is_detail()));
        self.create_missing(&mut step, first.or(result).unwrap_or(leader.1))?;
        self.check_meanings(&step);
        for &port in &ports {
            self.shape_new_data(&step, port, &ports);
        }

        let (mut body, mut swaps, mut arguments) = (Vec::new(), Vec::new(), Vec::new());
        // The written ones go first, since that may give data that is also read another buffer.
        let mut fills = Vec::new();
        for &port in ports.iter().filter(|(resource, _)| resource.access.writes) {
            fills.extend(self.make_writable(&step, port, &ports)?);
        }
        let size = self.work_size(step.value(leader.1), leader.0);
        for resource in used() {
            arguments.push(
                match (
                    &resource.kind,
                    ports.iter().find(|port| port.0.name == resource.name),
                ) {
                    (_, Some(&port)) => {
                        self.bind_port(&step, port, &ports, [&mut body, &mut swaps])?
                    }
                    (ResourceKind::Sampler(own), _) => Bound::Sampler(
                        step.call
                            .parameters
                            .get(&resource.name)
                            .map_or(Ok(*own), |text| parse_sampler(text))?,
                    ),
                    _ => constants(&step, resource, size)?,
                },
            );
        }
        let groups = self.groups(
            &step,
            Work {
                resource: leader.0,
                size,
                threads: shader.group,
                has_distinct_groups: shader.has_distinct_groups,
            },
        )?;
        if !groups.contains(&0) {
            let dispatch = Dispatch {
                label: step.name.to_owned(),
                shader: shader.clone(),
                groups,
                arguments,
            };
            body.push(Operation::Shade(Shading::Dispatch(dispatch.into())));
        }
        body.extend(swaps);
        let iterations = invocation.iterations.unwrap_or(1);
        let flag = step
            .present()
            .find(|(_, own, _)| own.written && iterations > 1 && self.request.ends_loops(own));
        body.extend(flag.map(|(_, _, id)| self.stop_at(id)));
        // These come after the conversions, so that the drivers take turns only once.
        self.graph
            .operations
            .extend(fills.into_iter().map(Operation::Shade));
        self.iterate(&step, iterations, body);
        self.finish_shader(&step, shader, result)
    }

    /// The port that has a thread for each element, and the binding that is the step's result.
    fn lead_shader<'a>(
        &self,
        step: &Matched,
        ports: &[Port<'a>],
    ) -> Result<(Port<'a>, Option<usize>)> {
        let bindings = &step.kernel.bindings;
        let is_detail = |port: &Port| bindings[port.1].kind.is_detail();
        let written = ports
            .iter()
            .filter(|port| port.0.access.writes && !bindings[port.1].is_scratch());
        let result = written
            .min_by_key(|port| is_detail(port))
            .map(|port| port.1);
        // What is appended to, or is a table of totals, says nothing of how many threads there are.
        let is_appended = |port: &Port| {
            ports
                .iter()
                .any(|other| other.0.counted() == Some(&port.0.name))
        };
        let rank = |port: &&Port| {
            (
                is_detail(port),
                port.0.access.writes && is_appended(port),
                !port.0.access.writes,
            )
        };
        let leader = match self.asked_run_over(step) {
            Some(_) => {
                let number = self.run_over(step)?;
                ports.iter().find(|port| port.1 == number)
            }
            None => ports.iter().min_by_key(rank),
        };
        let message = || {
            format!(
                "{} has no buffer or texture to run over; a shader's results are what it writes to those",
                step.name
            )
        };
        Ok((
            *leader.ok_or_else(|| crate::Error::binding(message()))?,
            result,
        ))
    }

    fn groups(&mut self, step: &Matched, work: Work) -> Result<[usize; 3]> {
        let Some(given) = &step.call.kernel.recipe.options.groups else {
            return work
                .groups()
                .map_err(|error| crate::Error::usage(format!("{}: {error}", step.name)));
        };
        let warning = work.shortfall(given.padded());
        self.graph
            .notes
            .extend(warning.map(|warning| format!("{}: {warning}", step.name)));
        Ok(given.padded())
    }

    /// Hands on what the step wrote. `result` is a binding's number.
    fn finish_shader(
        &mut self,
        step: &Matched,
        shader: &Shader,
        result: Option<usize>,
    ) -> Result<()> {
        for (_, binding, id) in step.present() {
            self.restate(step.whole(id), binding, self.values[id].is_plane);
        }
        let frame = self.rejoin_planes(step, result.map(|number| step.value(number)))?;
        let result = result.map(|number| (number, frame.unwrap_or(step.value(number))));
        // The passes of a shader find one another's results by name.
        if let Some((number, id)) = result
            && self.survey.of_shaders[0].contains(&*step.kernel.bindings[number].data)
            && self.values[id].input.is_none()
            && !self.scope.pipe.iter().any(|piped| piped.value == id)
        {
            self.name_value(id);
        }
        self.pass_on(step, result);
        self.is_timed = self.is_timed || self.request.has_frames && self.follows_time(step);
        self.track_normals(step);
        self.reshape(step)?;
        self.follow_ports(step);
        self.graph.remarks.push(format!(
            "{} is the shader `{}`, which binds:\n{}",
            step.name,
            shader.name,
            bind_lines(shader)
        ));
        if self.request.target.check {
            self.note(format!(
                "{} is a shader, whose stray accesses do nothing and are not checked",
                step.name
            ));
        }
        Ok(())
    }
}

/// Whether it is a structured buffer whose numbers are not all of one type.
fn is_mixed(resource: &Resource) -> bool {
    matches!(&resource.kind, ResourceKind::Structured(own) if own.numbers.windows(2).any(|pair| pair[0].1 != pair[1].1))
}
