//! `__attribute__((…))` and pragmas.

use super::{Parser, Result};
use crate::diagnostic::Diagnostic;
use crate::front::Token;
use crate::ir::Type;

/// Those that mean something to us or to the device's compiler. As in Clang, others are passed over.
#[derive(Clone, Default)]
pub(super) struct Attributes {
    pub alignment: Option<usize>,
    pub is_packed: bool,
    pub is_overloadable: bool,
    /// What `ext_vector_type` says.
    pub lanes: Option<usize>,
    /// As the text of a pragma.
    pub unroll: Option<String>,
    /// Those that a function keeps.
    pub kept: Vec<String>,
}

impl Parser<'_> {
    /// Adds any attributes that come next to `attributes`, and says whether there were any.
    pub(super) fn attributes(&mut self, attributes: &mut Attributes) -> Result<bool> {
        let start = self.frame.position;
        while self.accept("__attribute__") || self.accept("__attribute") {
            self.expect("(")?;
            self.expect("(")?;
            while !self.accept(")") {
                if !self.accept(",") {
                    self.attribute(attributes)?;
                }
            }
            self.expect(")")?;
        }
        Ok(self.frame.position > start)
    }

    fn attribute(&mut self, attributes: &mut Attributes) -> Result<()> {
        let word = self.identifier()?;
        let (name, span) = (word.text.trim_matches('_'), self.span_of(word));
        let refuse = |wanted: &str| Err(Diagnostic::at(span, format!("`{name}` takes {wanted}")));
        match name {
            "packed" => attributes.is_packed = true,
            "overloadable" => attributes.is_overloadable = true,
            "noinline" | "always_inline" => attributes.kept.push(name.to_owned()),
            "aligned" => match self.attribute_numbers()?[..] {
                [] => attributes.alignment = Some(16),
                [bytes] if bytes.is_power_of_two() => attributes.alignment = Some(bytes),
                _ => return refuse("a power of two"),
            },
            "ext_vector_type" => match self.attribute_numbers()?[..] {
                [lanes @ (2 | 3 | 4 | 8 | 16)] => attributes.lanes = Some(lanes),
                _ => return refuse("2, 3, 4, 8 or 16"),
            },
            "vector_size" | "address_space" | "mode" => {
                return Err(Diagnostic::at(span, format!("`{name}` is not OpenCL C"))
                    .help("use OpenCL's own types and address spaces"));
            }
            "opencl_unroll_hint" => {
                let count = self
                    .attribute_numbers()?
                    .first()
                    .map(|count| format!(" {count}"));
                attributes.unroll = Some(format!("unroll{}", count.unwrap_or_default()));
            }
            "reqd_work_group_size" | "work_group_size_hint" | "intel_reqd_sub_group_size" => {
                let numbers: Vec<String> = self
                    .attribute_numbers()?
                    .iter()
                    .map(usize::to_string)
                    .collect();
                if name.contains("work_group")
                    && (numbers.len() != 3 || numbers.contains(&"0".to_owned()))
                {
                    return refuse("three sizes from 1");
                }
                attributes
                    .kept
                    .push(format!("{name}({})", numbers.join(", ")));
            }
            _ if self.peek().is("(") => self.skip(),
            _ => {}
        }
        Ok(())
    }

    fn attribute_numbers(&mut self) -> Result<Vec<usize>> {
        let arguments = if self.accept("(") {
            self.arguments()?
        } else {
            Vec::new()
        };
        let number = |id| {
            Ok(self
                .constant(id, "an attribute's argument")?
                .clamp(0, 1 << 28) as usize)
        };
        arguments.into_iter().map(number).collect()
    }

    /// `ty`, or the vector that `attributes` make of it.
    pub(super) fn attributed(ty: Type, attributes: &Attributes) -> Type {
        match (ty, attributes.lanes) {
            (Type::Number(scalar, 1), Some(lanes)) => Type::Number(scalar, lanes),
            (ty, _) => ty,
        }
    }

    /// Obeys a pragma that holds from here on, wherever it stands. Says whether it is such a one.
    pub(super) fn lasting_pragma(&mut self, pragma: &Token) -> bool {
        let words: Vec<&str> = pragma
            .text
            .split([' ', '(', ')', ',', ':'])
            .filter(|word| !word.is_empty())
            .collect();
        match words[..] {
            ["OPENCL", "EXTENSION", name, "enable"] => self.enable(name),
            ["OPENCL", "EXTENSION", ..] => {}
            ["pack", "pop", ..] => drop(self.packing.pop()),
            ["pack", ref rest @ ..] => {
                let bytes = rest
                    .last()
                    .and_then(|word| word.parse().ok())
                    .filter(|bytes: &usize| bytes.is_power_of_two());
                let earlier = self.packing.last().copied().flatten();
                match rest.first() {
                    Some(&"push") => self.packing.push(bytes.or(earlier)),
                    _ => drop(
                        self.packing
                            .splice(self.packing.len().saturating_sub(1).., [bytes]),
                    ),
                }
            }
            _ => return false,
        }
        true
    }

    pub(super) fn enable(&mut self, extension: &str) {
        if self
            .program
            .extensions
            .iter()
            .all(|other| other != extension)
        {
            self.program.extensions.push(extension.to_owned());
        }
    }
}
