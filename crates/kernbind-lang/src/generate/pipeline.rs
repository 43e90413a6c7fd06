//! Pipelines: launches that read one another's neighbours as one, and several iterations of them at once.
//!
//! Each stage is flattened with its grids as windows around the element, and the nest decides where those are kept.

use std::collections::{BTreeMap, HashMap};

use super::flat;
use super::parameter::{Form, Parameter, Pointer, Slot, identifier};
use super::placement::{Linear, Residence, Storage, Write};
use super::template::Values;
use super::{DeviceCode, Generator, Stage};
use crate::diagnostic::Error;
use crate::kernel::{Border, Notation};
use crate::nest::{self, Blocking, Chain, Field, ROUND};
use crate::remark::{Remark, Remarks};
use crate::ssa::{self, Buffer, Copier, Count, Function, Op, Origin};

/// Stages that are run a few rows apart, in one launch.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Pipeline {
    /// In order.
    pub links: Vec<Link>,
    /// The values that must reach memory. Their buffers follow the other arguments.
    pub outputs: Vec<usize>,
    /// Each value that is an argument of the next iteration, and that argument.
    pub feedback: Vec<(usize, usize)>,
    /// The iterations in all.
    pub iterations: u32,
}

/// One stage of a pipeline.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Link {
    /// What [`Stage::windowed`] gave.
    pub stage: Stage,
    /// For each of its slots.
    pub wires: Vec<Wire>,
    /// By how much its `@Iteration` is ahead of its argument.
    pub iteration_offset: u32,
    /// By how much that grows with each iteration.
    pub iteration_stride: u32,
}

/// What a stage of a pipeline is given for one of its slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Wire {
    /// The launch's argument of this number.
    Argument(usize),
    /// A grid that a stage makes.
    Value(usize),
}

/// Why there is no pipeline, and the stage whose text that speaks of.
type Refusal<'a> = (&'a Stage, Remark);

/// How a pipeline is run.
#[derive(Clone, Copy, Debug)]
pub struct PipelineShape {
    /// The iterations in one launch.
    pub iterations: u32,
    /// The size of the buffer for [`Slot::Rings`], if it has that. It then also takes fewer [`Slot::Iterations`].
    pub scratch_bytes: Option<usize>,
}

impl Stage {
    /// This with its grids as windows, or what keeps it out of a pipeline. `is_made` says whether a stage of that
    /// makes the data of a binding.
    pub fn windowed(
        &self,
        subject: &'static str,
        is_made: impl Fn(usize) -> bool,
    ) -> Result<Result<Self, Remark>, Error> {
        let (generator, mut stage) = (self.generator()?, self.clone());
        let missed = |span: Option<crate::Span>, text: &str| {
            Ok(Err(Remark::missed(
                subject,
                span.unwrap_or(self.span()),
                text,
            )))
        };
        if let Err(remark) = generator.obstacle(subject) {
            return Ok(Err(remark));
        } else if self.kernel.notation != Notation::At {
            return missed(None, "a kernel function's pointers may reach any element");
        }
        for (number, place) in stage.placement.places.iter_mut().enumerate() {
            let (Some(place), usage) = (place, generator.data_usage(number)) else {
                continue;
            };
            let is_written = usage.writes() || place.write != Write::InPlace;
            let as_window = |storage: Storage| match storage {
                Storage::Linear(linear) => (!linear.planar
                    && linear.scalar != kernbind_types::Scalar::F16)
                    .then(|| storage.residing(Residence::Window)),
                Storage::Default(_) => Some(storage),
                Storage::Rgb(_) => None,
            };
            let is_grid = |alias: usize| {
                self.kernel.bindings[alias].kind.is_grid()
                    && self
                        .kernel
                        .is_aligned(alias, place.size, self.placement.domain)
            };
            let suits = generator.aliases(number).all(is_grid)
                && usage.raw.or(usage.writes_indexed).is_none()
                && generator.border(number).is_some();
            let is_stencil = generator
                .footprints()
                .iter()
                .filter(|own| own.binding == number)
                .all(|own| (0..3).all(|axis| own.radius(axis).is_some_and(|radius| radius <= 2)));
            let (read, written) = (
                as_window(place.storage).filter(|_| suits),
                as_window(place.written_storage()).filter(|_| suits),
            );
            let is_needed = is_made(number) && (usage.touches() || is_written);
            match (read, written) {
                (_, None) if is_written => {
                    return missed(
                        usage.writes_indexed.or(usage.raw).or(usage.writes_own),
                        "this writes what is not its own element of a plain grid",
                    );
                }
                (None, _) if is_needed => {
                    return missed(
                        usage.raw.or(usage.reads_indexed),
                        "this reads what was just made in another way than by its neighbours",
                    );
                }
                _ => {}
            }
            place.write = written
                .filter(|_| is_written)
                .map_or(place.write, Write::Fresh);
            place.storage = read
                .filter(|_| is_needed || is_stencil && generator.aliases(number).count() == 1)
                .unwrap_or(place.storage);
        }
        Ok(Ok(stage))
    }
}

impl Link {
    /// Whether it may read other elements of what a stage made.
    pub fn reads_made_neighbours(&self) -> bool {
        self.stage.generator().is_ok_and(|generator| {
            let mut wires = generator
                .arguments()
                .parameters
                .into_iter()
                .zip(&self.wires);
            wires.any(|(own, wire)| match (own.slot, wire) {
                (Slot::Read { binding, .. }, Wire::Value(_)) => {
                    generator.data_usage(binding).reads_indexed.is_some()
                }
                _ => false,
            })
        })
    }
}

impl Generator<'_> {
    /// That of the data of binding `number`, unless its names differ in it.
    fn border(&self, number: usize) -> Option<Border> {
        let of = |alias: usize| self.kernel.bindings[alias].border;
        self.aliases(number)
            .all(|alias| of(alias) == of(number))
            .then(|| of(number))
    }
}

/// A pipeline's stages as a chain.
struct Wiring {
    parameters: BTreeMap<usize, Parameter>,
    /// The buffer of each wire that is a grid, and then of each other that is a buffer.
    numbers: Vec<Wire>,
    fields: Vec<Field>,
    buffers: Vec<Buffer>,
}

impl Pipeline {
    /// What `show` calls it.
    pub fn subject(&self) -> &'static str {
        if self.iterations > 1 {
            "temporal blocking"
        } else {
            "fusion"
        }
    }

    /// How it would be run, or why it is not.
    pub fn pass(&self) -> Result<Result<PipelineShape, Refusal<'_>>, Error> {
        Ok(self.chain(&mut Vec::new())?.and_then(|(chain, _)| {
            let blocking = self.blocking(&chain)?;
            Ok(PipelineShape {
                iterations: blocking.iterations() as u32,
                scratch_bytes: blocking.scratch_bytes(),
            })
        }))
    }

    fn blocking<'a>(&self, chain: &'a Chain) -> Result<Blocking<'a>, Refusal<'_>> {
        let last = &self.links[self.links.len() - 1].stage;
        Blocking::new(chain, last.placement.target, self.iterations as usize)
            .map_err(|text| (last, Remark::missed(self.subject(), last.span(), text)))
    }

    pub(super) fn parameters(&self) -> Result<Vec<Parameter>, Error> {
        let generators = self.generators()?;
        let mut parameters = Vec::from_iter(self.wire(&generators).parameters.into_values());
        if generators[0].placement.target.cpu {
            let rings = Pointer::to(kernbind_types::Scalar::U8)
                .writable()
                .restrict(true);
            let own = [
                (Slot::Rings, nest::RINGS, rings.into()),
                (Slot::Iterations, nest::ROUNDS, "int".into()),
            ];
            parameters.extend(own.map(|(slot, name, form)| Parameter::called(slot, name, form)));
        }
        Ok(parameters)
    }

    fn generators(&self) -> Result<Vec<Generator<'_>>, Error> {
        self.links
            .iter()
            .map(|link| link.stage.generator())
            .collect()
    }

    /// The number of the parameter that `wire` has, if any.
    fn parameter_of(&self, wire: Wire) -> Option<usize> {
        let arguments =
            self.links
                .iter()
                .flat_map(|link| &link.wires)
                .filter_map(|&wire| match wire {
                    Wire::Argument(number) => Some(number + 1),
                    Wire::Value(_) => None,
                });
        match wire {
            Wire::Argument(number) => Some(number),
            Wire::Value(value) => Some(
                arguments.max().unwrap_or(0)
                    + self.outputs.iter().position(|&output| output == value)?,
            ),
        }
    }

    fn wire(&self, generators: &[Generator]) -> Wiring {
        let (mut parameters, mut grids) = (BTreeMap::new(), BTreeMap::<Wire, Linear>::new());
        for (link, generator) in self.links.iter().zip(generators) {
            for (own, &wire) in generator
                .arguments()
                .parameters
                .into_iter()
                .zip(&link.wires)
            {
                let storage = match own.slot {
                    Slot::Read { binding, .. } => Some(generator.place(binding).storage),
                    Slot::Write { binding, .. } => Some(generator.place(binding).written_storage()),
                    _ => None,
                };
                if let Some(Storage::Linear(
                    linear @ Linear {
                        residence: Residence::Window,
                        ..
                    },
                )) = storage
                {
                    grids.insert(wire, linear);
                }
                if let Some(number) = self.parameter_of(wire) {
                    parameters.entry(number).or_insert(Parameter {
                        name: format!("{}_{number}", own.name),
                        ..own
                    });
                }
            }
        }
        let numbers = Vec::from_iter(grids.keys().copied());
        let number_of = |wire: Wire| numbers.iter().position(|&other| other == wire);
        let field = |(&wire, &linear): (&Wire, &Linear)| Field {
            linear,
            is_output: matches!(wire, Wire::Value(value) if self.outputs.contains(&value)),
            feeds: self
                .feedback
                .iter()
                .find(|pair| Wire::Value(pair.0) == wire)
                .and_then(|pair| number_of(Wire::Argument(pair.1))),
        };
        let buffer = |(&wire, linear): (&Wire, &Linear)| {
            let name = self
                .parameter_of(wire)
                .map(|number| parameters[&number].identifier())
                .unwrap_or_default();
            let bytes = linear.bytes(generators[0].placement.domain.size());
            Buffer {
                name,
                scalar: linear.scalar,
                space: crate::ir::Space::Global,
                bytes,
                origin: Origin::Parameter,
                count: None,
            }
        };
        let (fields, buffers) = (
            grids.iter().map(field).collect(),
            grids.iter().map(buffer).collect(),
        );
        Wiring {
            parameters,
            numbers,
            fields,
            buffers,
        }
    }

    /// The chain, and what the device's compiler must be told of extensions. `remarks` gets those on the stages' own code.
    fn chain(
        &self,
        remarks: &mut Vec<String>,
    ) -> Result<Result<(Chain, Vec<String>), Refusal<'_>>, Error> {
        let (generators, subject) = (self.generators()?, self.subject());
        let (mut wiring, mut links) = (self.wire(&generators), Vec::new());
        let missed = |link: usize, text: &str| {
            Ok(Err((
                &self.links[link].stage,
                Remark::missed(subject, self.links[link].stage.span(), text),
            )))
        };
        if !super::parameter::fit_one_launch(&self.parameters()?) {
            return missed(0, "the steps have too many arguments for one launch");
        } else if generators
            .iter()
            .any(|generator| generator.kernel.wide != generators[0].kernel.wide)
        {
            return missed(0, "the steps differ in their precision");
        }
        for (link, generator) in self.links.iter().zip(&generators) {
            let (arguments, explain) = (generator.arguments(), |problem| {
                generator.kernel.explain(&problem)
            });
            generator.check_needs().map_err(explain)?;
            match generator.element(&arguments, subject).map_err(explain)? {
                Ok((function, lowered)) => {
                    remarks.extend(generator.render(lowered.remarks));
                    links.push(self.connect(
                        link,
                        generator,
                        &function,
                        &arguments.parameters,
                        &mut wiring,
                    ));
                }
                Err(remark) => return Ok(Err((&link.stage, remark))),
            }
        }
        let extensions = generators
            .iter()
            .flat_map(|generator| generator.program().extensions.clone());
        match Chain::new(wiring.buffers, wiring.fields, &links) {
            Ok(chain) if chain.has_stencil() => Ok(Ok((chain, extensions.collect()))),
            Ok(_) => missed(0, "no step reads a neighbour of what a step writes"),
            Err((link, text)) => missed(link, text),
        }
    }

    /// `function`, which takes `own` parameters, in terms of the pipeline's.
    fn connect(
        &self,
        link: &Link,
        generator: &Generator,
        function: &Function,
        own: &[Parameter],
        wiring: &mut Wiring,
    ) -> nest::Link {
        let (mut names, mut borders, mut numbers) = (HashMap::new(), BTreeMap::new(), Vec::new());
        for (own, &wire) in own.iter().zip(&link.wires) {
            names.extend(
                self.parameter_of(wire)
                    .map(|number| (own.identifier(), wiring.parameters[&number].identifier())),
            );
        }
        let mut pointers = own
            .iter()
            .zip(&link.wires)
            .filter(|(own, _)| matches!(own.form, Form::Pointer(_)));
        for buffer in &function.buffers {
            let parameter = pointers.next();
            let known = parameter
                .and_then(|(_, wire)| wiring.numbers.iter().position(|other| other == wire));
            if let (
                Some(field),
                Some((
                    Parameter {
                        slot: Slot::Read { binding, .. },
                        ..
                    },
                    _,
                )),
            ) = (known, parameter)
            {
                borders.extend(generator.border(*binding).map(|border| (field, border)));
            }
            numbers.push(known.unwrap_or_else(|| {
                let name = names
                    .get(&buffer.name)
                    .cloned()
                    .unwrap_or_else(|| format!("kb_table_{}", wiring.buffers.len()));
                let count = buffer.count.as_ref().map(|count| Count {
                    expression: names[&count.expression].clone(),
                    ..count.clone()
                });
                wiring.buffers.push(Buffer {
                    name,
                    count,
                    ..buffer.clone()
                });
                wiring.buffers.len() - 1
            }));
        }
        let (function, mut to) = (
            nest::promote(function, true),
            Function::new(wiring.buffers.clone(), function.extent),
        );
        let position = to.position();
        Copier::new(&function).copy(
            &mut to,
            &[position.into()],
            &mut Vec::new(),
            &mut |to, site| {
                let node = &function[site.old];
                let Op::Input(name) = &node.op else {
                    return Some(to.add(
                        &node.op.with_buffer(|buffer| numbers[buffer])?,
                        site.operands,
                        node.kind,
                    ));
                };
                let (whole, lane) = name.split_at(name.find('.').unwrap_or(name.len()));
                let input = to.add(
                    &Op::Input(format!("{}{lane}", names[whole]).into()),
                    &[],
                    node.kind,
                );
                let round = to.add(&Op::Input(ROUND.into()), &[], ssa::Kind::Int);
                Some(match whole == identifier("iteration") {
                    true => to.sum(
                        node.kind,
                        &[(input, 1), (round, link.iteration_stride.into())],
                        link.iteration_offset.into(),
                    ),
                    false => input,
                })
            },
        );
        nest::Link {
            function: to,
            borders,
        }
    }

    pub(super) fn generate(&self) -> Result<DeviceCode, Error> {
        let (last, mut remarks) = (
            self.links[self.links.len() - 1].stage.generator()?,
            Vec::new(),
        );
        let refusal = |(stage, remark): (&Stage, Remark)| {
            stage
                .kernel
                .explain(&crate::Diagnostic::at(stage.span(), remark.text))
        };
        let (chain, extensions) = self.chain(&mut remarks)?.map_err(refusal)?;
        let (nest, mut values) = (
            self.blocking(&chain).map_err(refusal)?.build(),
            Values::default(),
        );
        flat::describe_head(&mut values, &self.parameters()?);
        let mut own = Remarks::default();
        if nest.dialect.lanes > 1 {
            own.applied(
                nest::subject(last.placement.target),
                last.block.span,
                format!(
                    "{} elements of a row are worked on at once",
                    nest.dialect.lanes
                ),
            );
        }
        remarks.extend(last.render(own));
        Ok(DeviceCode {
            code: flat::write(
                &nest,
                values,
                "",
                super::support::Preamble {
                    extensions: &extensions,
                    ..last.preamble()
                },
            ),
            geometry: nest.geometry,
            remarks,
            warnings: Vec::new(),
            report: None,
            partial_bytes: 0,
        })
    }
}
