//! Binds a shader's step: its bindings find data as a kernel's do, and each then takes the form of its resource.

mod constants;
mod elements;
mod ports;

use std::collections::HashSet;
use std::sync::Arc;

use kernbind_data::resource::parse_sampler;
use kernbind_lang::{Class, Kind};
use kernbind_plan::Operation;
use kernbind_plan::shading::{Bound, Dispatch, Shading};
use kernbind_types::{Resource, ResourceKind, Shader};

use self::constants::constants;
use super::Binder;
use super::matching::Matched;
use super::step::Invocation;
use super::value::{Value, ValueId};
use crate::error::Result;
use crate::pipeline::shader::{bind_lines, binding_name};
use crate::pipeline::{Call, Kernel, Pipeline, Work, rank};

/// A buffer or texture, and the number of its binding.
type Port<'a> = (&'a Resource, usize);

/// The names under which the shaders of `pipeline` hand data to one another.
///
/// A filter with one input takes that from the pipe, whatever it is called. Names count between the entry points of one
/// file, for a shader that reads several things, and where they were given.
pub(super) fn shared_names(pipeline: &Pipeline) -> HashSet<&str> {
    let kernels = Vec::from_iter(
        pipeline
            .calls()
            .map(|call| &call.kernel)
            .filter(|kernel| kernel.shader.is_some()),
    );
    let mut names = HashSet::new();
    for &kernel in &kernels {
        let is_other_pass = |other: &&Kernel| {
            other.recipe.source == kernel.recipe.source
                && other.recipe.options.entry != kernel.recipe.options.entry
        };
        let inputs = Vec::from_iter(
            kernel
                .parsed
                .bindings
                .iter()
                .filter(|own| own.read && own.kind != Kind::Parm),
        );
        let goes_by_names = inputs.len() > 1 || kernels.iter().any(is_other_pass);
        names.extend(
            inputs
                .into_iter()
                .filter(|own| goes_by_names || own.data != own.name)
                .map(|own| &*own.data),
        );
    }
    names.retain(|name| {
        kernels
            .iter()
            .flat_map(|kernel| &kernel.parsed.bindings)
            .any(|own| own.written && own.data == *name)
    });
    names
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
        let call = self.with_kinds_of_data(invocation.call);
        let mut step = self.match_bindings(Invocation {
            call: &call,
            ..invocation
        })?;
        let used = || shader.resources.iter().filter(|own| own.used);
        let is_data = |&(_, number): &Port| step.kernel.bindings[number].kind != Kind::Parm;
        let ports = Vec::from_iter(
            used()
                .filter_map(|own| Some((own, step.binding_for(&own.name)?)))
                .filter(is_data),
        );
        for &(resource, number) in &ports {
            step.data[number].inspect(|&id| self.view_as_elements(resource, id));
        }
        // A later port may have divided the same data in another way.
        for &port in &ports {
            step.data[port.1].map_or(Ok(()), |id| self.check_elements(&step, port, id))?;
        }
        let (leader, result) = self.lead_shader(&step, shader, &ports)?;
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
                        self.bind_port(&step, port, &ports, &mut body, &mut swaps)?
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
                numbering: shader.numbering,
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
        self.check_appends(&step, &ports);
        let feeds = |port: &Port| {
            port.0.access.reads
                && ports
                    .iter()
                    .any(|other| other.0.access.writes && step.value(other.1) == step.value(port.1))
        };
        if iterations > 1 && !ports.iter().any(feeds) && !call.gives_global("Iteration") {
            self.note(format!("{} reads nothing that it writes, so every iteration gives the same; `rename` its output to its input, or repeat it in a group", step.name));
        }
        self.finish_shader(&step, shader, result)
    }

    /// `call`, with each buffer that would find no points bound as the data of its name is. A buffer takes any kind.
    fn with_kinds_of_data(&self, call: &Call) -> Call {
        let mut call = call.clone();
        for binding in &mut Arc::make_mut(&mut call.kernel.parsed).bindings {
            let namesakes = || self.called(&binding.data).map(|id| &self.values[id]);
            let other = namesakes().next().filter(|_| {
                binding.kind == Kind::Attribute(Some(Class::Point))
                    && !namesakes().any(|own| own.suits(binding))
            });
            binding.kind = match other.map(|own| own.class) {
                Some(kernbind_data::Class::Grid) => Kind::Volume,
                Some(kernbind_data::Class::Detail) => Kind::Attribute(Some(Class::Detail)),
                Some(kernbind_data::Class::Prim) => Kind::Attribute(Some(Class::Prim)),
                Some(kernbind_data::Class::Vertex) => Kind::Attribute(Some(Class::Vertex)),
                _ => binding.kind,
            };
        }
        call
    }

    /// Has each counter checked against the length of its buffer.
    fn check_appends(&mut self, step: &Matched, ports: &[Port]) {
        for &(counter, number) in ports {
            if let Some(owner) = ports
                .iter()
                .find(|port| counter.counted() == Some(&port.0.name))
            {
                self.check_counter(step, number, self.values[step.value(owner.1)].count());
            }
        }
    }

    /// The port that has a thread for each element, and the binding that is the step's result.
    fn lead_shader<'a>(
        &self,
        step: &Matched,
        shader: &Shader,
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
        // A table of totals says nothing of how many threads there are.
        let rank = |port: &&Port| {
            (
                is_detail(port),
                rank(port.0, &shader.resources, shader.numbering),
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
            && self
                .survey
                .shared_by_shaders
                .contains(&*step.kernel.bindings[number].data)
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

/// The error for a `value` whose form is not that of its port.
fn misfit(step: &Matched, (resource, number): Port, value: &Value, help: String) -> crate::Error {
    let message = format!(
        "`{}` is {}, but its data is {}",
        resource.name,
        resource.describe(),
        value.describe()
    );
    step.refuse(number, message, help)
}

/// Whether it is a structured buffer whose numbers are not all of one type.
fn is_mixed(resource: &Resource) -> bool {
    matches!(&resource.kind, ResourceKind::Structured(own) if own.numbers.windows(2).any(|pair| pair[0].1 != pair[1].1))
}
