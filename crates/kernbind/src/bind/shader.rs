//! Binds a shader's step: its bindings find data as a kernel's do, and each then takes the form of its resource.

use std::collections::HashSet;
use std::sync::Arc;

use kernbind_data::Class;
use kernbind_data::resource::{
    Layers, element_axes, is_texture_file, parse_sampler, texture_format,
};
use kernbind_lang::{Binding, Encoding, Kind, Linear, Storage, Tuple};
use kernbind_plan::shading::{Bound, Constant, Dispatch, Shading};
use kernbind_plan::{BufferId, Contents, Operation, Task};
use kernbind_types::{
    Element, Resource, ResourceKind, Scalar, Shader, TextureFormat, TextureLayout,
};

use super::Binder;
use super::matching::Matched;
use super::packing::Packing;
use super::step::Invocation;
use super::value::ValueId;
use crate::error::Result;
use crate::pipeline::shader::{bind_lines, binding_name, common_scalar};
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
        for &port in ports.iter().filter(|(resource, _)| resource.access.writes) {
            self.make_writable(&step, port, &ports)?;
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
            shader,
            Work {
                resource: leader.0,
                size,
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

    /// Makes each element of value `id` one of a structured buffer's, if its numbers divide into those.
    fn view_as_elements(
        &mut self,
        step: &Matched,
        (resource, number): Port,
        id: ValueId,
    ) -> Result<()> {
        let (value, binding) = (&self.values[id], &step.kernel.bindings[number]);
        let count = match &resource.kind {
            ResourceKind::Structured(element) => element.numbers.len(),
            ResourceKind::Texture { .. } => 0,
            _ => return Ok(()),
        };
        let is_picture =
            binding.kind.is_grid() && value.channels().max(count) <= 4 && !is_mixed(resource);
        if value.channels() == count || is_picture || count == 0 && value.channels() <= 4 {
            return Ok(());
        }
        let axes = value
            .shape
            .as_deref()
            .and_then(|shape| element_axes(shape, count));
        let Some([outer, _]) =
            axes.filter(|_| value.class != Class::Grid && value.container.is_none())
        else {
            let message = format!(
                "`{}` is {}, but its data is {}",
                resource.name,
                resource.describe(),
                value.describe()
            );
            let help = match count {
                0 => "a texture has at most 4 channels".to_owned(),
                _ => format!("give it data with {count} number(s) in each element"),
            };
            return Err(step.refuse(number, message, help));
        };
        self.unpack(id);
        let (dense, size) = (self.values[id].dense(), [outer.iter().product(), 1, 1]);
        self.convert_in_place(id, Storage::Linear(dense));
        let value = &mut self.values[id];
        value.size = size;
        value.storage = Storage::Linear(Linear {
            encoding: dense.encoding,
            ..Linear::dense(dense.scalar, count, size)
        });
        Ok(())
    }

    /// The axes of the array whose elements value `id` has, if it is one's.
    fn axes(&self, id: ValueId) -> Option<[Vec<usize>; 2]> {
        let value = &self.values[id];
        let axes = element_axes(value.shape.as_deref()?, value.channels())?;
        (value.class != Class::Grid && axes[0].iter().product::<usize>() == value.count())
            .then_some(axes)
    }

    fn work_size(&self, id: ValueId, resource: &Resource) -> [usize; 3] {
        match self.axes(id) {
            _ if resource.kind == ResourceKind::Raw => {
                [self.values[id].count() * self.values[id].channels(), 1, 1]
            }
            Some([outer, _]) => Work::size_of(&outer),
            None => self.values[id].size,
        }
    }

    /// Gives a buffer that was just created the axes of the array that it takes after, and a counter its start.
    fn shape_new_data(&mut self, step: &Matched, (resource, number): Port, ports: &[Port]) {
        let id = step.value(number);
        if !matches!(self.values[id].storage, Storage::Default(_)) {
            return;
        }
        let owner = ports
            .iter()
            .find(|port| resource.counted() == Some(&port.0.name))
            .map(|port| &self.values[step.value(port.1)]);
        if let Some(owner) = owner {
            let is_full =
                !matches!(owner.storage, Storage::Default(_)) && step.kernel.bindings[number].read;
            if is_full && step.kernel.bindings[number].default.is_none() {
                self.values[id].fill = vec![owner.count() as f64];
            }
        } else if self.values[id].class != Class::Grid {
            let (count, channels) = (self.values[id].count(), self.values[id].channels());
            let mut alike = ports
                .iter()
                .map(|port| step.value(port.1))
                .filter(|&other| self.values[other].count() == count);
            if let Some([outer, _]) = alike.find_map(|other| self.axes(other)) {
                self.values[id].shape = Some(
                    outer
                        .into_iter()
                        .chain((channels > 1).then_some(channels))
                        .collect(),
                );
            }
        }
    }

    /// The form in which `port` takes its data, and the storage of that data if it is written.
    fn form(&self, step: &Matched, (resource, number): Port) -> Result<(Packing, Storage)> {
        let (value, binding) = (
            &self.values[step.value(number)],
            &step.kernel.bindings[number],
        );
        let stored = value.linear().filter(|_| value.packing.is_none());
        let (packing, scalar, channels) = match &resource.kind {
            ResourceKind::Structured(Element {
                numbers, stride, ..
            }) if is_mixed(resource) => {
                if numbers.iter().any(|own| own.1.size() != 4) || 4 * numbers.len() != *stride {
                    return Err(step.refuse(
                        number,
                        "in a step, the members of a struct of mixed types have 32 bits each",
                        "give the others a buffer of their own, or use `kernbind dispatch`",
                    ));
                }
                (
                    Packing::Words(numbers.iter().map(|own| own.1).collect()),
                    Scalar::F64,
                    numbers.len(),
                )
            }
            ResourceKind::Structured(Element { numbers, .. }) => {
                let scalar = common_scalar(numbers);
                (
                    Packing::Numbers(scalar, numbers.len()),
                    scalar,
                    numbers.len(),
                )
            }
            &ResourceKind::Texture {
                pixel: Some((seen, channels)),
                ..
            } => {
                let wide = texture_format(resource, None)?;
                // Fractions of 8 or 16 bits are read as they are.
                let is_fraction = |own: &Linear| {
                    own.encoding
                        == Encoding::Normalized {
                            peak: *own.scalar.integers().end() as u32,
                            shift: 0,
                        }
                };
                let narrow =
                    stored.filter(|own| is_fraction(own) && seen.is_float() && !resource.writable);
                let format =
                    narrow.and_then(|own| TextureFormat::new(own.scalar, wide.channels(), true));
                (Packing::Pixels(format.unwrap_or(wide)), seen, channels)
            }
            // Bytes are whatever the data has, in words of at most 32 bits, unless a `#bind` line names a type.
            _ => {
                let scalar = match stored
                    .map(|own| own.scalar)
                    .filter(|_| binding.value_type.tuple == Tuple::Any)
                {
                    Some(Scalar::F64) => Scalar::F32,
                    Some(Scalar::I64) => Scalar::I32,
                    Some(Scalar::U64) => Scalar::U32,
                    own => own.unwrap_or(binding.value_type.scalar),
                };
                (
                    Packing::Numbers(scalar, value.channels()),
                    scalar,
                    value.channels(),
                )
            }
        };
        Ok((
            packing,
            Storage::Linear(Linear::dense(scalar, channels, value.size)),
        ))
    }

    /// Checks the numbers that `port` will see, and gives data that is to last its home.
    fn admit(&mut self, step: &Matched, port: Port, storage: Storage) -> Result<()> {
        let id = step.value(port.1);
        let check =
            |binder: &mut Self| binder.check_for_shader(step, port.1, id, storage.buffers()[0]);
        if !self.starts_to_persist(step, id) {
            return check(self);
        }
        self.unpack(id);
        let own = Storage::Linear(Linear::dense(
            storage.buffers()[0],
            self.values[id].channels(),
            self.values[id].size,
        ));
        self.make_home(id, own, check)
    }

    /// Gives the data of `port` a buffer of its own, in the form that the shader writes.
    fn make_writable(&mut self, step: &Matched, port: Port, ports: &[Port]) -> Result<()> {
        let (id, (packing, storage)) = (step.value(port.1), self.form(step, port)?);
        if let Some(other) = ports
            .iter()
            .find(|other| other.1 < port.1 && other.0.access.writes && step.value(other.1) == id)
        {
            return Err(step.refuse(
                port.1,
                format!("the shader also writes this data as `{}`", other.0.name),
                "give the two different data",
            ));
        }
        self.admit(step, port, storage)?;
        let value = self.values[id].clone();
        if value.home.is_some() && value.channels() != storage.channels() {
            return Err(step.refuse(
                port.1,
                format!(
                    "`{}` lasts as {}, and the shader writes {} channel(s)",
                    value.name,
                    value.describe(),
                    storage.channels()
                ),
                "give the two the same type",
            ));
        }
        if value.channels() > storage.channels() {
            self.note(format!(
                "{}: `{}` has {} channel(s), so it keeps only so many of its data's {}",
                step.name,
                port.0.name,
                storage.channels(),
                value.channels()
            ));
        }
        let bytes = packing.storage(value.size);
        let is_own =
            |buffer: &BufferId| self.graph.buffers[*buffer].owned && self.is_plans_own(*buffer);
        let buffer = match value.fill.first() {
            _ if packing.holds(&value) && value.buffers.iter().all(is_own) => value.buffers[0],
            Some(&first)
                if matches!(value.storage, Storage::Default(_))
                    && value.fill.iter().all(|&own| own == first)
                    && (first == 0.0 || !is_mixed(port.0)) =>
            {
                let buffer = self.graph.add_storage(&value.name, bytes, value.size)[0];
                self.push(Operation::Shade(Shading::Fill {
                    buffer,
                    pattern: bytes.buffers()[0].encode(&[first]),
                }));
                buffer
            }
            _ => self.pack(id, &packing),
        };
        let value = &mut self.values[id];
        if value.class == Class::Grid && value.channels() < storage.channels() {
            value.source_channels = value.source_channels.or(Some(value.channels()));
        }
        value.packing = (bytes != storage).then_some(packing);
        (value.storage, value.buffers, value.template.gray_alpha) = (storage, vec![buffer], false);
        value.mark_written();
        Ok(())
    }

    /// Whether `buffer` may be moved into Vulkan's memory. A caller's or a decoder's must stay where it is.
    fn is_plans_own(&self, buffer: BufferId) -> bool {
        !matches!(
            self.graph.buffers[buffer].contents,
            Contents::Supplied | Contents::Device(_)
        )
    }

    /// The argument for `port`. What each iteration must do `around` the dispatch is added there.
    fn bind_port(
        &mut self,
        step: &Matched,
        port: Port,
        ports: &[Port],
        around: [&mut Vec<Operation<Task>>; 2],
    ) -> Result<Bound> {
        let ((resource, number), id) = (port, step.value(port.1));
        let (packing, storage) = self.form(step, port)?;
        let value = self.values[id].clone();
        let mut texture = None;
        if let (
            &ResourceKind::Texture {
                dimension, array, ..
            },
            &Packing::Pixels(format),
        ) = (&resource.kind, &packing)
        {
            if let Some(wanted) = dimension
                .misfit(array, value.size)
                .or((value.count() == 0).then_some("at least one pixel"))
            {
                return Err(step.refuse(
                    number,
                    format!(
                        "`{}` is {}, but its data is {}",
                        resource.name,
                        resource.describe(),
                        value.describe()
                    ),
                    format!("give it {wanted}"),
                ));
            }
            texture = Some(TextureLayout::new(
                value.size.map(|side| side as u32),
                format,
            ));
        }
        let mut sharers = ports
            .iter()
            .filter(|other| other.1 != number && step.value(other.1) == id);
        if resource.access.writes {
            let mut buffer = value.buffers[0];
            // What it reads under another name stays as it was before the dispatch.
            if sharers.next().is_some() {
                let ([before, after], from) = (around, buffer);
                buffer = self
                    .graph
                    .add_scratch(&value.name, self.graph.buffers[from].bytes);
                before.push(Operation::Shade(Shading::Copy { from, to: buffer }));
                after.push(Operation::Swap(from, buffer));
            }
            return Ok(Bound::Buffer(buffer, texture));
        }
        if let Some(file) = value
            .original
            .as_ref()
            .filter(|own| texture.is_some() && !resource.writable && is_texture_file(own))
        {
            let layers = Layers::join(resource, &[(value.label().into(), file.clone())])?;
            let buffer = self.graph.add_buffer(
                value.label(),
                layers.bytes.len(),
                Contents::Host(layers.bytes),
                false,
            );
            return Ok(Bound::Buffer(buffer, Some(layers.layout)));
        }
        if sharers.any(|other| other.0.access.writes) {
            return match packing.holds(&value) {
                true => Ok(Bound::Buffer(value.buffers[0], texture)),
                false => Err(step.refuse(
                    number,
                    "the shader writes this data under another name, as another type",
                    "give the two the same type",
                )),
            };
        }
        self.admit(step, port, storage)?;
        let value = &self.values[id];
        let buffer = match &value.indexes.view {
            _ if packing.holds(value) && self.is_plans_own(value.buffers[0]) => value.buffers[0],
            Some((own, buffer)) if *own == packing => *buffer,
            _ => {
                let buffer = self.pack(id, &packing);
                self.values[id].indexes.view = Some((packing, buffer));
                buffer
            }
        };
        Ok(Bound::Buffer(buffer, texture))
    }

    fn groups(&mut self, step: &Matched, shader: &Shader, work: Work) -> Result<[usize; 3]> {
        let Some(given) = &step.call.kernel.recipe.options.groups else {
            return work
                .groups(shader.group)
                .map_err(|error| crate::Error::usage(format!("{}: {error}", step.name)));
        };
        let warning = work.shortfall(shader.group, given.padded());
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

/// The argument for a `cbuffer`, in work of `size`.
fn constants(step: &Matched, resource: &Resource, size: [usize; 3]) -> Result<Bound> {
    let ResourceKind::Constants {
        size: bytes,
        members,
    } = &resource.kind
    else {
        return Err(kernbind_plan::Launch::lacks_data(step.name).into());
    };
    let mut values = Vec::new();
    for (member, number) in members
        .iter()
        .filter(|own| own.used)
        .filter_map(|own| Some((own, step.binding_for(&own.name)?)))
    {
        let binding = &step.kernel.bindings[number];
        let sides = |axes: std::ops::Range<usize>| {
            Constant::Fixed(size[axes].iter().map(|&side| side as f64).collect())
        };
        let value = match step.call.global_of(binding) {
            Some("Time") => Constant::Time,
            Some("TimeInc") => Constant::TimeStep,
            Some("Frame") => Constant::Frame,
            Some("Iteration") => Constant::Iteration(step.counter),
            Some("xres") => sides(0..1),
            Some("yres") => sides(1..2),
            Some("zres") => sides(2..3),
            Some(_) => sides(0..3),
            None => Constant::Parm(step.parm(number)?.0, binding.value_type.scalar),
        };
        values.push((member.numbers.clone(), value));
    }
    Ok(Bound::Constants(*bytes, values))
}
