//! An ordinary OpenCL C kernel, whose caller binds each argument and chooses the launch.

use std::ops::Range;

use kernbind_types::text::limits;
use kernbind_types::{Element, Resource, ResourceKind, Sampler, Scalar};

use super::binding::MAX_BINDINGS;
use super::code::KernelFunction;
use super::layout::{Layout, type_words};
use super::{Block, Code, Kernel, Notation, Options, explain_warnings};
use crate::diagnostic::{Diagnostic, Error, listing};
use crate::source::Sources;
use crate::syntax::{Function, TokenKind};

/// A kernel function that is taken as it is written, with no conventions about its arguments.
#[derive(Clone, Debug)]
pub struct PlainKernel {
    /// The function's name.
    pub name: String,
    /// Its arguments, in order. A size or stride is 0 where only the compiler can tell it.
    pub resources: Vec<Resource>,
    /// Whether it uses work-groups, barriers or local memory, so that the size of a group matters.
    pub uses_groups: bool,
    pub(crate) kernel: Kernel,
    pub(crate) function: Function,
    /// The tokens of each argument.
    pub(crate) declarations: Vec<Range<usize>>,
}

impl PlainKernel {
    /// Parses `text`, which messages will call `name`.
    pub fn parse(name: &str, text: &str, options: &Options) -> Result<Self, Error> {
        Sources::explaining(|sources| Self::analyze(sources, name, text, options))
    }

    /// What is doubtful in the text, each explained.
    pub fn warnings(&self) -> &[String] {
        &self.kernel.warnings
    }

    fn analyze(
        sources: &mut Sources,
        name: &str,
        text: &str,
        options: &Options,
    ) -> Result<Self, Diagnostic> {
        let (code, findings) = Code::read(sources, name, text, options)?;
        if let Some(token) = code.tokens.iter().find(|token| token.kind == TokenKind::At) {
            return Err(Diagnostic::at(token.span, "`@` is not plain OpenCL C")
                .help("run this kernel with `kernbind run`, or in a `Pipeline`"));
        }
        let KernelFunction { item, function, .. } = choose(&code, name, options.entry.as_deref())?;
        let mut declarations = code.tokens.arguments(function.name + 1).unwrap_or_default();
        declarations.retain(|tokens| tokens.len() != 1 || !code.tokens[tokens.start].is("void"));
        if let Some(extra) = declarations.get(MAX_BINDINGS) {
            let span = code.tokens[extra.start].span;
            return Err(limits::exceeded(span, MAX_BINDINGS, "arguments"));
        }
        let resources = declarations
            .iter()
            .map(|tokens| resource(&code, item, tokens.clone()))
            .collect::<Result<_, _>>()?;
        let block = Block::new(&code, item, Vec::new(), &[], &mut []);
        Ok(Self {
            name: block.name.clone(),
            resources,
            uses_groups: block.grouped,
            function,
            declarations,
            kernel: Kernel {
                notation: Notation::Explicit,
                bindings: Vec::new(),
                blocks: vec![block],
                run_over: None,
                iterations: None,
                size: None,
                origin_top: true,
                imports: findings.imports,
                warnings: explain_warnings(&findings.warnings, sources),
                wide: false,
                code,
                references: Vec::new(),
                sources: sources.clone(),
            },
        })
    }
}

/// The kernel that is `wanted`, or else the only one.
fn choose<'a>(
    code: &'a Code,
    file: &str,
    wanted: Option<&str>,
) -> Result<KernelFunction<'a>, Diagnostic> {
    let kernels: Vec<KernelFunction> = code.kernels().collect();
    match (wanted, &kernels[..]) {
        (_, []) => Err(Diagnostic::new(format!("{file} has no kernel"))
            .help("add a `kernel void` function; for HLSL, name the file .hlsl or .fx")),
        (Some(wanted), _) => code.kernel_called(wanted, file),
        (None, &[only]) => Ok(only),
        (None, _) => {
            let names = listing(kernels.iter().map(|kernel| kernel.name));
            Err(Diagnostic::new(format!("{file} has several kernels"))
                .help(format!("choose one with --entry: {names}")))
        }
    }
}

fn resource(code: &Code, item: usize, declaration: Range<usize>) -> Result<Resource, Diagnostic> {
    let tokens = &code.tokens;
    let words = || {
        tokens
            .top_level(declaration.clone())
            .filter(|&index| !tokens[index].in_directive)
    };
    let has = |word: &str| words().any(|index| tokens[index].text.trim_start_matches("__") == word);
    let name = words()
        .filter(|&index| tokens[index].is_identifier() && !tokens.is_call(index))
        .last();
    let Some(name) = name.filter(|&name| !type_words(code, declaration.start..name).is_empty())
    else {
        return Err(Diagnostic::at(
            tokens[declaration.start].span,
            "expected an argument's type and name",
        )
        .help("write the arguments out, without macros"));
    };
    let type_words = type_words(code, declaration.start..name);
    let (layout, type_name) = (Layout::of(code, &type_words), type_words.join(" "));
    let size = layout.as_ref().map_or(0, |layout| layout.size);
    let (name, is_pointer) = (&tokens[name].text, has("*") || has("["));
    let (kind, writable) = match type_name.as_str() {
        "image2d_t" | "image2d_array_t" => {
            let pixel = Some((channel_type(code, item, name), 4));
            (
                ResourceKind::Texture {
                    array: type_name != "image2d_t",
                    pixel,
                },
                has("write_only") || has("read_write"),
            )
        }
        other if other.starts_with("image") && other.ends_with("_t") => {
            let message = format!("`{name}` is an {other}, which is not supported");
            return Err(Diagnostic::at(tokens[declaration.start].span, message)
                .help("use image2d_t, image2d_array_t, or a pointer"));
        }
        "sampler_t" => (ResourceKind::Sampler(Sampler::default()), false),
        _ if is_pointer && has("local") => (ResourceKind::Local, false),
        _ if is_pointer => {
            let numbers = layout.map(|layout| layout.numbers()).unwrap_or_default();
            let mut pointee = words().take_while(|&index| !tokens[index].is("*"));
            let is_const =
                pointee.any(|index| tokens[index].is_any(&["const", "constant", "__constant"]));
            (
                ResourceKind::Pointer(Element {
                    type_name,
                    stride: size,
                    numbers,
                }),
                !is_const,
            )
        }
        _ => {
            let members = layout
                .map(|layout| layout.members_of(name, 0).collect())
                .unwrap_or_default();
            (ResourceKind::Constants { size, members }, false)
        }
    };
    Ok(Resource {
        name: name.clone(),
        register: None,
        kind,
        writable,
        used: true,
    })
}

/// The type in which the kernel reads or writes the image `name`. Floats, unless it plainly says otherwise.
fn channel_type(code: &Code, item: usize, name: &str) -> Scalar {
    let tokens = &code.tokens;
    let mut calls = code.items[item]
        .tokens
        .clone()
        .filter(|&index| tokens.is_call(index) && tokens.at(index + 2).is(name));
    let scalar = calls.find_map(|index| match tokens[index].text.as_str() {
        "read_imagei" | "write_imagei" => Some(Scalar::I32),
        "read_imageui" | "write_imageui" => Some(Scalar::U32),
        _ => None,
    });
    scalar.unwrap_or(Scalar::F32)
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &str = "#define N 2\ntypedef float real; struct Inner { uchar tag; float3 at; };
        typedef struct { real a[N][3], b; struct Inner inner; } Outer;
        kernel void k(const global Outer *items, struct Inner one, __write_only image2d_t picture, local int *scratch) {}";

    #[test]
    fn structs_are_laid_out_by_opencls_rules() {
        let kernel = PlainKernel::parse("k.cl", SOURCE, &Options::default()).unwrap();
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
                if let Err(error) = PlainKernel::parse("k.cl", &text, &Options::default()) {
                    assert!(error.to_string().contains("k.cl"), "{error}");
                }
            }
        }
    }
}
