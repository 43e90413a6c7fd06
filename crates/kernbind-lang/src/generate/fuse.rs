//! Fusion: several launches over the same elements as one.
//!
//! Each step keeps its own context and accessors, under names that end in its number, and becomes
//! a function of one element.

use std::collections::{HashMap, HashSet};

use super::arguments::Arguments;
use super::flat::{self, ElementCode};
use super::launch::Traits;
use super::parameter::{Form, Parameter, Pointer, fit_one_launch};
use super::placement::{Residence, Storage};
use super::support::Preamble;
use super::{DeviceCode, Generator, Slot, Stage};
use crate::diagnostic::{Diagnostic, Error};
use crate::emit::{Support, link};
use crate::ir::{Id, Op};
use crate::kernel::{Access, Notation};
use crate::nest::{self, Request};
use crate::remark::{Remark, Remarks};
use crate::source::Span;

const SUBJECT: &str = "fusion";

/// Stages that are done in turn for each element.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fusion {
    /// Two or more. Each has, for each of its own slots that is a buffer, a number that is equal for equal buffers.
    /// Data that only passes between them has [`Residence::Private`].
    pub stages: Vec<(Stage, Vec<Option<usize>>)>,
}

impl Stage {
    /// What keeps it from being fused with any other, if anything.
    pub fn fusion_obstacle(&self) -> Option<Remark> {
        let generator = self.generator().ok()?;
        let program = generator.program();
        // Only the device's compiler knows whether it can, and its messages about fused code have no line.
        let half = program
            .reached_nodes()
            .into_iter()
            .find(|&id| program[id].ty.scalar() == Some(kernbind_types::Scalar::F16));
        match (self.kernel.notation, half) {
            (Notation::At, None) => generator.obstacle(SUBJECT).err(),
            (Notation::At, Some(id)) => Some(Remark::missed(
                SUBJECT,
                program[id].span,
                "this computes in `half`",
            )),
            _ => Some(Remark::missed(
                SUBJECT,
                generator.block.span,
                "a kernel function's pointers may reach any element",
            )),
        }
    }

    /// Where it touches the data of `binding` other than as the whole value of its own element, if anywhere.
    pub fn beyond_own_element(&self, binding: usize) -> Option<Span> {
        let (Ok(generator), kernel) = (self.generator(), &self.kernel) else {
            return Some(self.span());
        };
        let (program, aliases) = (
            generator.program(),
            Vec::from_iter(generator.aliases(binding)),
        );
        let is_beyond = |&id: &Id| match program[id].op {
            Op::Access(alias, method) => {
                aliases.contains(&alias)
                    && method.access != Access::None
                    && !["get", "set"].contains(&method.name)
            }
            _ => false,
        };
        let unaligned = aliases.iter().find(|&&alias| {
            !kernel.is_aligned(alias, generator.place(alias).size, self.placement.domain)
        });
        program
            .reached_nodes()
            .into_iter()
            .find(is_beyond)
            .map(|id| program[id].span)
            .or(unaligned.map(|&alias| kernel.bindings[alias].span))
    }
}

impl Fusion {
    /// For each argument of its code, a stage and which of that stage's own arguments to pass. Or why the stages
    /// cannot be compiled together.
    pub fn arguments(&self) -> Result<Result<Vec<(usize, usize)>, Remark>, Error> {
        let missed = |text: &str| Ok(Err(Remark::missed(SUBJECT, None, text)));
        let differ = |pair: &[(Stage, _)]| pair[0].0.kernel.wide != pair[1].0.kernel.wide;
        if self.stages.windows(2).any(differ) {
            return missed("the steps differ in their precision");
        }
        let wiring = self.wire(&self.generators()?);
        if !fit_one_launch(&wiring.arguments.parameters) {
            return missed("the steps have too many arguments for one launch");
        }
        Ok(Ok(wiring.origins))
    }

    pub(super) fn parameters(&self) -> Result<Vec<Parameter>, Error> {
        Ok(self.wire(&self.generators()?).arguments.parameters)
    }

    fn generators(&self) -> Result<Vec<Generator<'_>>, Error> {
        self.stages
            .iter()
            .map(|(stage, _)| stage.generator())
            .collect()
    }

    fn wire(&self, generators: &[Generator]) -> Wiring {
        let arguments: Vec<Arguments> = generators.iter().map(Generator::arguments).collect();
        let mut wiring = Wiring {
            writers: first_writes(self, &arguments),
            ..Wiring::default()
        };
        for (number, (generator, (_, buffers))) in generators.iter().zip(&self.stages).enumerate() {
            wiring.connect(number, generator, &arguments[number], buffers);
        }
        wiring
    }

    /// The code. A compiler's messages about it cannot be traced to the user's lines.
    pub(super) fn generate(&self) -> Result<DeviceCode, Error> {
        let generators = self.generators()?;
        let (first, wiring) = (&generators[0], self.wire(&generators));
        let (mut steps, mut remarks, mut warnings) = (String::new(), Vec::new(), Vec::new());
        for (number, generator) in generators.iter().enumerate() {
            steps += &generator
                .as_step(number + 1, &mut remarks, &mut warnings)
                .map_err(|problem| generator.kernel.explain(&problem))?;
        }
        let mut values = first.entry_values(&wiring.arguments);
        values
            .lines("FIELDS", wiring.arguments.fields)
            .lines("BETWEEN", wiring.between)
            .lines("CALLS", wiring.calls);
        let functions = format!(
            "{steps}\n{}\n",
            values.fill(include_str!("templates/fused.cl"))
        );
        let extensions: Vec<String> = generators
            .iter()
            .flat_map(|generator| generator.program().extensions.clone())
            .collect();
        let preamble = Preamble {
            target: first.placement.target,
            is_wide: first.kernel.wide,
            extensions: &extensions,
        };
        let element = ElementCode {
            code: format!(
                "{functions}{}",
                values.fill(include_str!("templates/launch_element.cl"))
            )
            .into(),
            parameters: &wiring.arguments.parameters,
            extent: first.placement.domain.size(),
            sizes: first.placement.parameter_sizes(),
            preamble,
        };
        let (last, mut own) = (&generators[generators.len() - 1], Remarks::default());
        let request = Request {
            target: preamble.target,
            parts: None,
            span: Some(last.block.span),
            remarks: &mut own,
        };
        let nest = match generators
            .iter()
            .any(Generator::wants_nest)
            .then(|| element.flatten())
        {
            Some(Ok(element)) => nest::build(&element, request),
            Some(Err(obstacle)) => {
                own.missed(
                    nest::subject(preamble.target),
                    last.block.span,
                    obstacle.text,
                );
                None
            }
            None => None,
        };
        remarks.extend(last.render(own));
        let (code, geometry) = match nest {
            Some(nest) => (flat::write(&nest, values, "", preamble), nest.geometry),
            None => {
                let traits = generators[1..]
                    .iter()
                    .map(Generator::traits)
                    .fold(first.traits(), Traits::then);
                let (launch, geometry) = first.distribute(&mut values, traits);
                let entry = [
                    include_str!("templates/head.cl"),
                    include_str!("templates/entry.cl"),
                    launch,
                ];
                let code = functions + &values.fill(&entry.concat());
                ((preamble.before(&code) + &code).into(), geometry)
            }
        };
        Ok(DeviceCode {
            code,
            geometry,
            remarks,
            warnings,
            report: None,
            partial_bytes: 0,
        })
    }
}

/// The fused kernel's parameters, and how they reach each step.
#[derive(Default)]
struct Wiring {
    arguments: Arguments,
    origins: Vec<(usize, usize)>,
    writers: HashMap<usize, (usize, usize)>,
    /// The buffers that have a parameter or a private variable already.
    known: HashSet<usize>,
    between: Vec<String>,
    calls: Vec<String>,
}

impl Wiring {
    fn connect(
        &mut self,
        stage: usize,
        generator: &Generator,
        own: &Arguments,
        buffers: &[Option<usize>],
    ) {
        let mut passed = String::new();
        for (
            index,
            &Parameter {
                slot,
                ref name,
                ref form,
            },
        ) in own.parameters.iter().enumerate()
        {
            let storage = match slot {
                Slot::Read { binding, .. } => Some(generator.place(binding).storage),
                Slot::Write { binding, .. } => Some(generator.place(binding).written_storage()),
                _ => None,
            };
            let buffer = buffers.get(index).copied().flatten();
            let (field, is_new) = match (slot, buffer) {
                (Slot::Size(_), _) => (name.clone(), stage == 0),
                (_, Some(buffer)) => (format!("buffer_{buffer}"), self.known.insert(buffer)),
                (_, None) => (format!("{name}_{}", stage + 1), true),
            };
            if let Some(Storage::Linear(linear)) =
                storage.filter(|storage| storage.residence() == Residence::Private)
            {
                self.between.extend(is_new.then(|| {
                    format!(
                        "{} {field}[{}];",
                        linear.scalar.opencl_name(),
                        linear.channels
                    )
                }));
                passed += &format!(", {field}");
                continue;
            }
            if is_new {
                // A buffer that any stage writes is passed as that stage passes it.
                let writer = buffer.and_then(|buffer| self.writers.get(&buffer).copied());
                let form = form.with(|pointer| Pointer {
                    writable: pointer.writable || writer.is_some(),
                    ..pointer
                });
                self.arguments.add_field(form.clone(), &field);
                self.arguments.pass(slot, form, &field);
                self.origins.push(writer.unwrap_or((stage, index)));
            }
            if let Form::Pointer(Pointer {
                count: Some(count), ..
            }) = form
                && !count.is_clamped
            {
                self.arguments.distrust(&field);
            }
            passed += &format!(", kb->{field}");
        }
        self.calls
            .push(format!("kb_step_{}(x, y, z, kb->halo{passed});", stage + 1));
    }
}

/// For each buffer that is written: the first stage to do so, and which of its arguments that is.
fn first_writes(fusion: &Fusion, arguments: &[Arguments]) -> HashMap<usize, (usize, usize)> {
    let mut writes = HashMap::new();
    for (number, ((_, buffers), own)) in fusion.stages.iter().zip(arguments).enumerate() {
        for (index, (parameter, buffer)) in own.parameters.iter().zip(buffers).enumerate() {
            if let (Slot::Write { .. }, Some(buffer)) = (parameter.slot, buffer) {
                writes.entry(*buffer).or_insert((number, index));
            }
        }
    }
    writes
}

impl Generator<'_> {
    /// The block as the function `kb_step_NUMBER`, with all that it needs but the library.
    fn as_step(
        &self,
        number: usize,
        remarks: &mut Vec<String>,
        warnings: &mut Vec<String>,
    ) -> Result<String, Diagnostic> {
        self.check_needs()?;
        let arguments = &self.arguments();
        let mut values = self.entry_values(arguments);
        let parameters = arguments
            .parameters
            .iter()
            .map(|own| format!(",\n{}", own.form.unrestricted().declare(&own.identifier())));
        values.set("PARAMETERS", parameters.collect::<String>());
        let entry = [
            include_str!("templates/element.cl"),
            "\n",
            include_str!("templates/step.cl"),
        ]
        .map(|template| values.fill(template))
        .concat();
        let lowered = self.lower(&self.body_head(), &format!("_step{number}"))?;
        remarks.extend(self.render(lowered.remarks));
        warnings.extend(self.explain_first(&lowered.warnings));
        let (accessors, own) = (
            self.context_and_accessors(arguments.fields.clone())?,
            Support::new(&entry)?,
        );
        let code = format!("{entry}\n{}", lowered.code.text);
        let code = format!("{}\n{code}", link(&[&accessors], &code));
        let is_word = |letter: char| letter.is_alphanumeric() || letter == '_';
        let numbered = code
            .split_inclusive(|letter| !is_word(letter))
            .map(|piece| {
                let (word, rest) =
                    piece.split_at(piece.trim_end_matches(|letter| !is_word(letter)).len());
                if accessors.defines(word) || own.defines(word) {
                    format!("{word}_{number}{rest}")
                } else {
                    piece.to_owned()
                }
            });
        Ok(format!(
            "\n// ---- Step {number} ----\n{}",
            numbered.collect::<String>()
        ))
    }
}
