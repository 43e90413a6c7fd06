//! Writes a plain kernel out again, with its images as buffers of the formats that are bound.

use kernbind_types::{Address, Filter, ResourceKind, Sampler, Scalar, TextureFormat};

use super::support::Preamble;
use super::{DeviceCode, ENTRY, Geometry, images};
use crate::Compiler;
use crate::diagnostic::{Diagnostic, Error};
use crate::emit::{Head, Mapped, Style, emit, is_reserved};
use crate::ir::{Lifetime, Op, Program, Qualified, Space, Type};
use crate::kernel::PlainKernel;
use crate::transform::avoid_nvidias_faults;

impl PlainKernel {
    /// What the kernel is called in generated code.
    pub fn entry(&self) -> &str {
        if is_reserved(&self.name) {
            ENTRY
        } else {
            &self.name
        }
    }

    /// Generates code for the `formats` of its images and the states of its `samplers`, each in order.
    ///
    /// The kernel takes each image as a buffer and a [`TextureLayout`](kernbind_types::TextureLayout), and each
    /// sampler as one byte that it ignores. Its pointers have no guards, since their sizes are not known.
    pub fn generate(
        &self,
        formats: &[TextureFormat],
        samplers: &[Sampler],
    ) -> Result<DeviceCode, Error> {
        let mut program = self
            .with_buffers(formats, samplers)
            .map_err(|problem| self.sources.explain(&[problem]))?;
        if self.target.compiler == Compiler::Nvidia {
            avoid_nvidias_faults(&mut program);
        }
        let own = emit(
            &program,
            Style {
                is_general: false,
                head: Head::Kernel(self.entry()),
                bindings: &[],
                has_logical_ids: false,
                suffix: "",
            },
        );
        let preamble = Preamble {
            target: self.target,
            is_wide: false,
            extensions: &program.extensions,
        };
        let mut code = Mapped::from(preamble.before(&own.text) + "\n");
        code.append(own);
        let geometry = Geometry {
            range: Vec::new(),
            group: None,
            each: 1,
        };
        Ok(DeviceCode {
            code,
            geometry,
            remarks: Vec::new(),
            warnings: Vec::new(),
            report: None,
            partial_bytes: 0,
        })
    }

    /// Explains why the device's compiler refused `code`, from its `log`.
    pub fn explain_build_log(&self, code: &DeviceCode, log: &str) -> Error {
        crate::compiler_log::explain(&self.sources, code, log)
    }

    /// The program, with its images and samplers as variables that other parameters fill.
    fn with_buffers(
        &self,
        formats: &[TextureFormat],
        samplers: &[Sampler],
    ) -> Result<Program, Diagnostic> {
        let (mut program, mut formats, mut samplers) = (
            self.program.clone(),
            formats.iter().copied(),
            samplers.iter().copied(),
        );
        let (entry, mut declarations) = (program.entry, Vec::new());
        for (parameter, resource) in std::mem::take(&mut program[entry].parameters)
            .into_iter()
            .zip(&self.resources)
        {
            let (span, ty) = (program[parameter].span, program[parameter].ty.ty.clone());
            let mut add = |ending: &str, ty: Type| {
                let added = program.declare(
                    &format!("{}_{ending}", resource.name),
                    ty,
                    Lifetime::Block,
                    span,
                );
                program[entry].parameters.push(added);
                added
            };
            let byte = Type::Number(Scalar::U8, 1);
            let value = match resource.kind {
                ResourceKind::Texture { .. } => {
                    let pixels = Qualified {
                        space: Some(Space::Global),
                        is_const: !resource.writable,
                        ..byte.into()
                    };
                    let (pixels, size) = (
                        add("pixels", pixels.pointer()),
                        add("size", Type::Number(Scalar::U32, 4)),
                    );
                    let operands = [pixels, size].map(|variable| program.variable(variable, span));
                    program.add(
                        Op::Opaque(image(formats.next().unwrap_or(TextureFormat::Rgba32Float))),
                        &operands,
                        ty,
                        span,
                    )
                }
                ResourceKind::Sampler(_) => {
                    add("unused", byte);
                    let flags = sampler(samplers.next().unwrap_or_default()).ok_or_else(|| {
                        Diagnostic::at(span, "OpenCL C has no such sampler")
                            .help("it treats both axes alike, and its border is zero")
                    })?;
                    program.add(Op::Named(flags.into()), &[], ty, span)
                }
                _ => {
                    program[entry].parameters.push(parameter);
                    continue;
                }
            };
            declarations.push(program.statement(Op::Declare(parameter), &[value], span));
        }
        program.begin_with(declarations);
        program.verify().map(|()| program)
    }
}

/// The call that makes an image of `format` from its pixels and its size, in the pieces around those.
fn image(format: TextureFormat) -> Vec<String> {
    let channel_type = images::channel_type(format.scalar(), format.is_normalized());
    let rest = format!(
        ", {}, {}, {channel_type})",
        format.pixel_size(),
        format.channels()
    );
    vec!["kb_dense_image(".to_owned(), ", ".to_owned(), rest]
}

/// The flags of a sampler, which as in HLSL takes floats from 0 to 1.
fn sampler(state: Sampler) -> Option<String> {
    let address = match state.address {
        [Address::Clamp, Address::Clamp] => "CLAMP_TO_EDGE",
        [Address::Wrap, Address::Wrap] => "REPEAT",
        [Address::Mirror, Address::Mirror] => "MIRRORED_REPEAT",
        [Address::Border, Address::Border] => "CLAMP",
        _ => return None,
    };
    let filter = if state.filter == Filter::Point {
        "NEAREST"
    } else {
        "LINEAR"
    };
    Some(format!(
        "CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_{address} | CLK_FILTER_{filter}"
    ))
}
