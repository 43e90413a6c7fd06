//! An ordinary OpenCL C kernel, whose caller binds each argument and chooses the launch.

use kernbind_types::text::limits;
use kernbind_types::{Element, Resource, ResourceKind, Sampler, Scalar};

use super::binding::MAX_BINDINGS;
use super::translation::{Text, Translated};
use super::{Notation, Options, entry, explain_warnings, layout};
use crate::diagnostic::{Diagnostic, Error, listing};
use crate::front::{Entry, Facts};
use crate::generate::Target;
use crate::ir::{Effect, Id, Op, Program, Space, Type, VariableId};
use crate::source::Sources;

/// A kernel function that is taken as it is written, with no conventions about its arguments.
#[derive(Clone, Debug)]
pub struct PlainKernel {
    /// The function's name.
    pub name: String,
    /// Its arguments, in order.
    pub resources: Vec<Resource>,
    /// Whether it uses work-groups, barriers or local memory, so that the size of a group matters.
    pub uses_groups: bool,
    /// What is doubtful in the text, each explained.
    pub warnings: Vec<String>,
    pub(crate) program: Program,
    pub(crate) sources: Sources,
    pub(crate) target: Target,
}

impl PlainKernel {
    /// Parses `text` for `target`. Messages will call it `name`.
    pub fn parse(name: &str, text: &str, options: &Options, target: Target) -> Result<Self, Error> {
        let (text, scanned) = Text::read(name, text, options)?;
        let (sources, facts) = (
            &text.unit.sources,
            Facts {
                target,
                ..Facts::provisional(&[], 1)
            },
        );
        if let Some(span) = scanned.first_reference {
            let problem = Diagnostic::at(span, "`@` is not plain OpenCL C")
                .help("run this kernel with `kernbind run`, or in a `Pipeline`");
            return Err(sources.explain(&[problem]));
        }
        // Literals are as C has them, wherever the device has doubles.
        let real = if target.fp64 {
            Scalar::F64
        } else {
            Scalar::F32
        };
        let choose = |entries: &[Entry]| {
            Ok((
                Notation::Explicit,
                vec![choose(entries, name, options.entry.as_deref())?],
            ))
        };
        let mut translation = text.translate(&[], &facts, Some(real), &choose);
        let problems = [translation.faults.slips, translation.faults.errors].concat();
        let Some(mut own) = translation.blocks.pop().filter(|_| problems.is_empty()) else {
            return Err(sources.explain(&problems));
        };
        own.analyze(&[]);
        let Translated {
            name,
            program,
            effects,
            ..
        } = own;
        let parameters = &program[program.entry].parameters;
        if let Some(&extra) = parameters.get(MAX_BINDINGS) {
            return Err(sources.explain(&[limits::exceeded(
                program[extra].span,
                MAX_BINDINGS,
                "arguments",
            )]));
        }
        Ok(Self {
            name: name.to_string(),
            resources: parameters
                .iter()
                .map(|&parameter| resource(&program, parameter))
                .collect(),
            uses_groups: effects.groups.is_some(),
            warnings: explain_warnings(
                &[scanned.warnings, translation.faults.warnings].concat(),
                sources,
            ),
            program,
            sources: sources.clone(),
            target,
        })
    }
}

/// The kernel that is `wanted`, or else the only one.
fn choose(entries: &[Entry], file: &str, wanted: Option<&str>) -> Result<Entry, Diagnostic> {
    match (wanted, entries) {
        (_, []) => Err(Diagnostic::new(format!("{file} has no kernel"))
            .help("add a `kernel void` function; for HLSL, name the file .hlsl or .fx")),
        (Some(wanted), _) => entry::called(entries, wanted, file),
        (None, [only]) => Ok(only.clone()),
        (None, _) => {
            let names = listing(entries.iter().map(|entry| &*entry.name));
            Err(Diagnostic::new(format!("{file} has several kernels"))
                .help(format!("choose one with --entry: {names}")))
        }
    }
}

fn resource(program: &Program, parameter: VariableId) -> Resource {
    let (name, ty) = (
        program[parameter].name.to_string(),
        &program[parameter].ty.ty,
    );
    let (kind, writable) = match ty {
        &Type::Image {
            is_array,
            is_written,
        } => (
            ResourceKind::Texture {
                dimension: kernbind_types::Dimension::Plane,
                array: is_array,
                pixel: Some((channel_type(program, parameter), 4)),
            },
            is_written,
        ),
        Type::Sampler => (ResourceKind::Sampler(Sampler::default()), false),
        Type::Pointer(pointee) if pointee.space == Some(Space::Local) => {
            (ResourceKind::Local, false)
        }
        Type::Pointer(pointee) => {
            let element = Element {
                type_name: program.describe(&pointee.ty),
                stride: if pointee.ty == Type::Void {
                    0
                } else {
                    program.size_of(&pointee.ty)
                },
                numbers: layout::numbers(program, &pointee.ty, 0).unwrap_or_default(),
            };
            (
                ResourceKind::Pointer(element),
                !pointee.is_const && pointee.space != Some(Space::Constant),
            )
        }
        _ => (
            ResourceKind::Constants {
                size: program.size_of(ty),
                members: layout::members(program, &name, ty, 0).unwrap_or_default(),
            },
            false,
        ),
    };
    Resource {
        name,
        register: None,
        kind,
        writable,
        used: true,
        access: kernbind_types::Access {
            reads: true,
            writes: writable,
            mips: false,
        },
    }
}

/// The type in which the kernel reads or writes the `image`, in any function that it hands it to. By default, floats.
fn channel_type(program: &Program, image: VariableId) -> Scalar {
    let mut names = vec![image];
    for function in program.reached_functions().into_iter().rev() {
        for id in program.tree(program[function].body) {
            let is_image = |names: &[VariableId], id: Id| matches!(program[id].op, Op::Variable(variable) if names.contains(&variable));
            match program.parts(id) {
                (&Op::Call(callee), arguments) => {
                    let passed = arguments
                        .iter()
                        .zip(&program[callee].parameters)
                        .filter(|&(&argument, _)| is_image(&names, argument));
                    names.extend(passed.map(|(_, &parameter)| parameter).collect::<Vec<_>>());
                }
                (
                    Op::Builtin(_, effect @ (Effect::ReadImage | Effect::WriteImage)),
                    &[first, .., last],
                ) if is_image(&names, first) => {
                    return program[if *effect == Effect::ReadImage {
                        id
                    } else {
                        last
                    }]
                    .ty
                    .scalar()
                    .unwrap_or(Scalar::F32);
                }
                _ => {}
            }
        }
    }
    Scalar::F32
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &str = "#define N 2\ntypedef float real; struct Inner { uchar tag; float3 at; };
        typedef struct { real a[N][3], b; struct Inner inner; } Outer;
        kernel void k(const global Outer *items, struct Inner one, __write_only image2d_t picture, local int *scratch) {}";

    fn parse(text: &str) -> Result<PlainKernel, Error> {
        PlainKernel::parse(
            "k.cl",
            text,
            &Options::default(),
            Facts::provisional(&[], 1).target,
        )
    }

    #[test]
    fn structs_are_laid_out_by_opencls_rules() {
        let kernel = parse(SOURCE).unwrap();
        let ResourceKind::Pointer(element) = &kernel.resources[0].kind else {
            panic!("{:?}", kernel.resources[0]);
        };
        let offsets: Vec<usize> = element.numbers.iter().map(|&(offset, _)| offset).collect();
        assert_eq!(
            (element.stride, &offsets[..]),
            (64, &[0, 4, 8, 12, 16, 20, 24, 32, 48, 52, 56][..])
        );
        let writable: Vec<bool> = kernel
            .resources
            .iter()
            .map(|resource| resource.writable)
            .collect();
        assert_eq!(writable, [false, false, true, false]);
    }

    #[test]
    fn damaged_text_is_an_error_or_left_for_the_compiler() {
        for (start, letter) in SOURCE.char_indices() {
            for mark in ["", " ", "[", ";", ",", "{}"] {
                let text = format!(
                    "{}{mark}{}",
                    &SOURCE[..start],
                    &SOURCE[start + letter.len_utf8()..]
                );
                if let Err(error) = parse(&text) {
                    assert!(error.to_string().contains("k.cl"), "{error}");
                }
            }
        }
    }
}
