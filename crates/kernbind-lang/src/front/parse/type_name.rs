//! Specifiers and declarators: the two halves of a type as C writes it.

use std::sync::Arc;

use kernbind_types::Scalar;
use kernbind_types::text::limits::{self, MAX_NESTING};

use super::attribute::Attributes;
use super::scope::Entity;
use super::{Parser, Result};
use crate::diagnostic::Diagnostic;
use crate::front::{Token, TokenKind};
use crate::ir::{Qualified, Space, Type, integer_of, recurse};

/// No device has so much memory, and offsets within it stay far from overflow.
pub(super) const MAX_BYTES: usize = 1 << 40;

/// The words that start a declaration but name no type. Most may have `__` about them.
const MODIFIERS: [&str; 19] = [
    "typedef",
    "static",
    "extern",
    "inline",
    "register",
    "auto",
    "kernel",
    "const",
    "volatile",
    "restrict",
    "global",
    "constant",
    "local",
    "private",
    "read_only",
    "write_only",
    "read_write",
    "attribute",
    "Noreturn",
];

const TYPE_WORDS: [&str; 13] = [
    "signed",
    "unsigned",
    "char",
    "short",
    "int",
    "long",
    "struct",
    "union",
    "enum",
    "typeof",
    "__typeof",
    "__typeof__",
    "__signed__",
];

#[derive(Clone)]
pub(super) struct Specifiers {
    pub ty: Qualified,
    pub is_typedef: bool,
    pub is_static: bool,
    pub is_extern: bool,
    pub is_kernel: bool,
    pub attributes: Attributes,
}

#[derive(Clone)]
pub(super) struct Declarator<'a> {
    pub name: Option<&'a Token>,
    /// For a function, that of its result.
    pub ty: Qualified,
    pub parameters: Option<Vec<Parameter>>,
    pub attributes: Attributes,
}

#[derive(Clone)]
pub(super) struct Parameter {
    pub name: Option<Token>,
    pub ty: Qualified,
}

fn modifier(token: &Token) -> Option<&'static str> {
    let word = match token.text.strip_prefix("__") {
        Some(rest) => rest.strip_suffix("__").unwrap_or(rest),
        None if token.is_any(&["attribute", "Noreturn"]) => return None,
        None if token.is("_Noreturn") => "Noreturn",
        None => &token.text,
    };
    MODIFIERS.into_iter().find(|known| *known == word)
}

/// Applies `word` to `ty`, if it is a qualifier.
fn qualify(ty: &mut Qualified, word: &str) {
    match word {
        "const" => ty.is_const = true,
        "volatile" => ty.is_volatile = true,
        "restrict" => ty.is_restrict = true,
        "global" => ty.space = Some(Space::Global),
        "constant" => ty.space = Some(Space::Constant),
        "local" => ty.space = Some(Space::Local),
        "private" => ty.space = Some(Space::Private),
        "write_only" | "read_write" => {
            if let Type::Image { is_written, .. } = &mut ty.ty {
                *is_written = true;
            }
        }
        _ => {}
    }
}

impl<'a> Parser<'a> {
    /// Whether a type starts `count` tokens on.
    pub(super) fn is_type_ahead(&mut self, count: usize) -> bool {
        let token = self.ahead(count);
        match token.kind {
            TokenKind::At => self.ahead(count + 1).is(".") && self.ahead(count + 2).is("type"),
            TokenKind::Identifier => {
                modifier(token).is_some()
                    || token.is_any(&TYPE_WORDS)
                    || self.named_type(token).is_some()
            }
            _ => false,
        }
    }

    /// The type that one word stands for.
    fn named_type(&mut self, word: &Token) -> Option<Qualified> {
        let declared = self
            .scopes()
            .find_map(|scope| scope.names.get(&word.text))
            .cloned();
        if declared.is_none()
            && let Some(ty) = self.built_in_type(&word.text)
        {
            return Some(ty.into());
        }
        match declared.or_else(|| self.in_library(word))? {
            Entity::Typedef(ty) => Some(ty.with(self.spaces.refreshed(&ty.ty))),
            _ => None,
        }
    }

    fn built_in_type(&self, word: &str) -> Option<Type> {
        let sized = |start: &str, narrow: &str, wide: &str| {
            Type::number_called(&format!(
                "{}{}",
                if self.is_wide { wide } else { narrow },
                word.strip_prefix(start)?
            ))
        };
        Some(match word {
            "void" => Type::Void,
            "bool" | "_Bool" => Type::Bool,
            "size_t" | "uintptr_t" => Type::ULONG,
            "ptrdiff_t" | "intptr_t" => Type::LONG,
            "cl_mem_fence_flags" => Type::UINT,
            "sampler_t" => Type::Sampler,
            "event_t" => Type::Event,
            "image2d_t" | "image2d_array_t" => Type::Image {
                is_array: word != "image2d_t",
                is_written: false,
            },
            _ => Type::number_called(word)
                .or_else(|| sized("fpreal", "float", "double"))
                .or_else(|| sized("exint", "int", "long"))?,
        })
    }

    pub(super) fn specifiers(&mut self) -> Result<Specifiers> {
        let (mut named, mut attributes) = (None, Attributes::default());
        let (mut modifiers, mut words) = (Vec::new(), Vec::new());
        loop {
            let (token, is_typed) = (self.peek(), named.is_some() || !words.is_empty());
            if self.attributes(&mut attributes)? {
            } else if let Some(word) = modifier(token) {
                modifiers.push(word);
                self.advance();
            } else if token.is_any(&TYPE_WORDS[..6]) || token.is("__signed__") {
                words.push(self.advance().text.trim_matches('_'));
            } else if is_typed {
                break;
            } else {
                named = Some(self.type_specifier()?);
            }
        }
        let size = [("char", 1), ("short", 2), ("long", 8)]
            .into_iter()
            .find(|(word, _)| words.contains(word));
        let mut ty = match named {
            Some(_) if !words.is_empty() => {
                return Err(Diagnostic::at(
                    self.here(),
                    "this declaration has two types",
                ));
            }
            Some(ty) => ty,
            None => Type::Number(
                integer_of(
                    size.map_or(4, |(_, size)| size),
                    words.contains(&"unsigned"),
                ),
                1,
            )
            .into(),
        };
        modifiers.iter().for_each(|word| qualify(&mut ty, word));
        let has = |word: &str| modifiers.contains(&word);
        Ok(Specifiers {
            ty,
            is_typedef: has("typedef"),
            is_static: has("static"),
            is_extern: has("extern"),
            is_kernel: has("kernel"),
            attributes,
        })
    }

    fn type_specifier(&mut self) -> Result<Qualified> {
        let token = self.peek();
        match &*token.text {
            "struct" | "union" => return recurse(|| self.record()).map(Into::into),
            "enum" => return self.enumeration().map(Into::into),
            "typeof" | "__typeof" | "__typeof__" => {
                self.advance();
                return self.type_of_operand().map(Into::into);
            }
            _ if token.kind == TokenKind::At && self.is_type_ahead(0) => {
                return self.type_of_binding().map(Into::into);
            }
            _ if !token.is_identifier() => return Err(self.expected("a type")),
            _ => self.advance(),
        };
        if let Some(ty) = self.named_type(token) {
            return Ok(ty);
        }
        let problem = match token.text.starts_with("image") && token.text.ends_with("_t") {
            true => Diagnostic::at(token.span, format!("{} is not supported", token.text))
                .help("use image2d_t, image2d_array_t, or a pointer"),
            false => self.undeclared(token, "type"),
        };
        // Within a function, the variable is declared all the same, so that its uses are no more errors.
        if self.frame.scopes.is_empty() {
            return Err(problem);
        }
        self.report(problem);
        Ok(Type::Unknown.into())
    }

    /// A type with no name in it, as in a cast.
    pub(super) fn type_name(&mut self) -> Result<Qualified> {
        let specifiers = self.specifiers()?;
        match self.declarator(&specifiers)? {
            Declarator {
                name: None,
                parameters: None,
                ty,
                ..
            } => Ok(ty),
            _ => Err(Diagnostic::at(
                self.here(),
                "expected only a type before this",
            )),
        }
    }

    pub(super) fn declarator(&mut self, specifiers: &Specifiers) -> Result<Declarator<'a>> {
        let mut declarator = self.derive(specifiers.ty.clone(), specifiers.attributes.clone())?;
        self.attributes(&mut declarator.attributes)?;
        declarator.ty.ty = Self::attributed(declarator.ty.ty, &declarator.attributes);
        Ok(declarator)
    }

    fn derive(&mut self, mut ty: Qualified, mut attributes: Attributes) -> Result<Declarator<'a>> {
        while self.accept("*") {
            ty.space = ty.space.or_else(|| Some(self.spaces.fresh()));
            ty = self.checked(ty.pointer())?.into();
            self.pointer_qualifiers(&mut ty, &mut attributes)?;
        }
        self.attributes(&mut attributes)?;
        // In `float (*row)[3]`, what is within the brackets applies last.
        let is_nested = self.peek().is("(") && !self.ahead(1).is(")") && !self.is_type_ahead(1);
        let inner = is_nested.then_some(self.frame.position + 1);
        let name = self.peek().is_identifier().then(|| self.advance());
        if is_nested {
            self.skip();
        }
        let parameters = if self.accept("(") {
            Some(recurse(|| self.parameters())?)
        } else {
            None
        };
        let mut lengths = Vec::new();
        while self.accept("[") {
            lengths.push(self.array_length()?);
        }
        for length in lengths.into_iter().rev() {
            self.require_complete(&ty.ty)?;
            ty.ty = self.checked(Type::Array(Arc::new(ty.ty), length))?;
        }
        let Some(inner) = inner else {
            return Ok(Declarator {
                name,
                ty,
                parameters,
                attributes,
            });
        };
        let end = std::mem::replace(&mut self.frame.position, inner);
        if parameters.is_some() && self.peek().is("*") {
            return Err(
                Diagnostic::at(self.here(), "OpenCL C has no pointers to functions")
                    .help("use a `switch`, or a macro"),
            );
        }
        let declarator = recurse(|| self.derive(ty, attributes))?;
        self.expect(")")?;
        self.frame.position = end;
        Ok(Declarator {
            parameters: parameters.or(declarator.parameters),
            ..declarator
        })
    }

    fn pointer_qualifiers(
        &mut self,
        ty: &mut Qualified,
        attributes: &mut Attributes,
    ) -> Result<()> {
        loop {
            if !self.attributes(attributes)? {
                let Some(word) = modifier(self.peek()) else {
                    return Ok(());
                };
                qualify(ty, word);
                self.advance();
            }
        }
    }

    /// Reads from after a `[` to after its `]`.
    fn array_length(&mut self) -> Result<usize> {
        self.pointer_qualifiers(&mut Type::Void.into(), &mut Attributes::default())?;
        if self.accept("]") {
            return Ok(0);
        }
        let length = self.assignment()?;
        self.expect("]")?;
        usize::try_from(self.constant(length, "an array's length")?).map_err(|_| {
            Diagnostic::at(
                self.program[length].span,
                "an array's length cannot be negative",
            )
        })
    }

    /// Reads from after a `(` to after its `)`.
    fn parameters(&mut self) -> Result<Vec<Parameter>> {
        let mut parameters = Vec::new();
        if self.peek().is("void") && self.ahead(1).is(")") {
            self.advance();
        }
        // With an optional argument left out, a comma may be left over.
        while !self.accept(")") {
            let specifiers = self.specifiers()?;
            let Declarator { name, mut ty, .. } = self.declarator(&specifiers)?;
            if let Type::Array(element, _) = &ty.ty {
                let space = ty.space.or_else(|| Some(self.spaces.fresh()));
                ty = Qualified {
                    space,
                    ..ty.with((**element).clone())
                }
                .pointer()
                .into();
            }
            parameters.push(Parameter {
                name: name.cloned(),
                ty,
            });
            if !self.peek().is(")") {
                self.expect(",")?;
            }
        }
        Ok(parameters)
    }

    /// `ty`, if it is within the limits.
    pub(super) fn checked(&self, ty: Type) -> Result<Type> {
        if self.program.depth_of(&ty) > MAX_NESTING {
            Err(limits::exceeded(
                self.here(),
                MAX_NESTING,
                "types within one another",
            ))
        } else if self.program.size_of(&ty) > MAX_BYTES {
            Err(limits::exceeded(
                self.here(),
                MAX_BYTES,
                "bytes in one variable",
            ))
        } else {
            Ok(ty)
        }
    }

    pub(super) fn require_complete(&self, ty: &Type) -> Result<()> {
        match *ty {
            Type::Void => Err(Diagnostic::at(self.here(), "nothing can be of type `void`")),
            Type::Record(record) if !self.program[record].is_complete => Err(Diagnostic::at(
                self.here(),
                format!("the members of {} are not declared", self.describe_type(ty)),
            )),
            _ => Ok(()),
        }
    }

    /// `float` or `double`, as `fpreal` is.
    pub(super) fn fpreal(&self) -> Scalar {
        if self.is_wide {
            Scalar::F64
        } else {
            Scalar::F32
        }
    }
}
