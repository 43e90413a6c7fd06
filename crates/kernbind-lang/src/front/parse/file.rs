//! File scope: functions and `@` blocks, whose bodies wait until they are called.

use kernbind_types::text::limits;

use super::attribute::Attributes;
use super::scope::{Entity, Scope};
use super::type_name::{Declarator, Parameter, Specifiers};
use super::{Frame, Parser, Result};
use crate::diagnostic::Diagnostic;
use crate::front::library::library;
use crate::front::{Token, TokenKind};
use crate::ir::{Function, FunctionId, Lifetime, Name, Op, Space, Type};
use crate::source::Span;

/// The most functions, macros and declarations in a kernel.
const MAX_ITEMS: usize = 8192;

/// A function as file scope declares it.
#[derive(Clone)]
pub(super) struct Declaration {
    pub name: Token,
    pub result: Type,
    pub parameters: Vec<Parameter>,
    /// The position of its `{`.
    pub body: Option<usize>,
    pub is_kernel: bool,
    pub is_library: bool,
    pub attributes: Attributes,
    /// The `FP_CONTRACT` pragma that holds for it.
    contraction: Option<Name>,
    /// What `#pragma pack` says where it stands.
    packing: Vec<Option<usize>>,
    /// What is wrong with its head. That matters only if it is called.
    pub fault: Option<Diagnostic>,
    /// Each with the address spaces of its arguments.
    pub instances: Vec<(Vec<Space>, FunctionId)>,
    /// Whether its body is being read.
    pub is_open: bool,
}

/// A kernel function, `@KERNEL` or `@WRITEBACK`.
#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub name: Name,
    pub span: Span,
    pub takes_images: bool,
    declaration: usize,
}

impl<'a> Parser<'a> {
    pub fn entries(&self) -> Vec<Entry> {
        let declarations = self.declarations.iter().enumerate();
        let entries =
            declarations.filter(|(_, declared)| declared.is_kernel && declared.body.is_some());
        let entry = |(declaration, declared): (usize, &Declaration)| Entry {
            name: declared.name.text.clone(),
            span: declared.name.span,
            takes_images: declared
                .parameters
                .iter()
                .any(|parameter| matches!(parameter.ty.ty, Type::Image { .. })),
            declaration,
        };
        entries.map(entry).collect()
    }

    pub(super) fn file(&mut self) {
        while self.peek().kind != TokenKind::End && !self.has_given_up() {
            let token = self.peek();
            if token.kind == TokenKind::Pragma {
                if !self.lasting_pragma(token) && token.text.contains("FP_CONTRACT") {
                    self.contraction = Some(token.text.clone());
                }
                self.advance();
            } else if self.item_count == MAX_ITEMS.max(self.item_count) && !token.is(";") {
                let problem =
                    limits::exceeded(token.span, MAX_ITEMS, "functions, macros and declarations");
                return self.faults.slips.push(problem);
            } else if !self.accept(";") {
                self.item_count += 1;
                self.item();
            }
        }
    }

    pub(super) fn item(&mut self) {
        let start = self.frame.position;
        let Err(problem) = self.block_or_declaration() else {
            return;
        };
        // Pass over the rest, and see whether it has the shape of a function.
        self.frame.position = start;
        let (mut name, mut is_kernel, mut is_function) = (None, false, true);
        let body = loop {
            let (token, position) = (self.peek(), self.frame.position);
            is_kernel |= token.is_any(&["kernel", "__kernel"]);
            is_function &= !token.is_any(&["=", "typedef"]) && token.kind != TokenKind::At;
            if token.is_identifier()
                && self.ahead(1).is("(")
                && !token.text.starts_with("__attribute")
            {
                name = Some(token);
            }
            self.skip();
            match &*token.text {
                "{" if name.is_some() || !is_function && !self.peek().is(";") => {
                    break Some(position);
                }
                ";" | "" => break None,
                _ => {}
            }
        };
        match name.filter(|_| is_function && !self.is_slip) {
            Some(name) => {
                let declaration = Declaration {
                    body,
                    is_kernel,
                    fault: Some(problem),
                    ..self.blank(name)
                };
                self.add_declaration(declaration)
                    .unwrap_or_else(|problem| self.report(problem));
            }
            None => self.report(problem),
        }
    }

    fn block_or_declaration(&mut self) -> Result<()> {
        let (start, mut attributes) = (self.frame.position, Attributes::default());
        self.attributes(&mut attributes)?;
        let word = self.peek();
        if word.kind != TokenKind::At || self.is_type_ahead(0) {
            self.frame.position = start;
            return self.declaration(&mut Vec::new());
        }
        self.advance();
        self.attributes(&mut attributes)?;
        let problem = if !word.is_any(&["@KERNEL", "@WRITEBACK"]) {
            Diagnostic::at(word.span, format!("`{}` is not a block", word.text)).suggest(
                &word.text,
                ["@KERNEL", "@WRITEBACK"],
                "put the code in `@KERNEL { }`",
            )
        } else if !self.peek().is("{") {
            Diagnostic::at(word.span, "expected a `{ }` block after this")
        } else if self.user.names.contains_key(&word.text) {
            Diagnostic::at(word.span, format!("a file has one `{}` block", word.text))
                .help("put this one in a file of its own, and run the two as steps")
        } else {
            let body = Some(self.frame.position);
            self.skip();
            return self.add_declaration(Declaration {
                body,
                is_kernel: true,
                attributes,
                ..self.blank(word)
            });
        };
        Err(self.slip(problem))
    }

    fn blank(&self, name: &Token) -> Declaration {
        let is_library = self.frame.call_site.is_some();
        Declaration {
            name: name.clone(),
            result: Type::Void,
            parameters: Vec::new(),
            body: None,
            is_kernel: false,
            is_library,
            attributes: Attributes::default(),
            contraction: self.contraction.clone().filter(|_| !is_library),
            packing: self.packing.clone(),
            fault: None,
            instances: Vec::new(),
            is_open: false,
        }
    }

    /// Declares the function whose head was just read, and passes over its body. Says whether it has one.
    pub(super) fn function(
        &mut self,
        name: &Token,
        specifiers: &Specifiers,
        declarator: Declarator,
    ) -> Result<bool> {
        let body = self.peek().is("{").then_some(self.frame.position);
        match (body, self.frame.scopes.is_empty()) {
            (Some(_), true) => self.skip(),
            (Some(_), false) => {
                return Err(Diagnostic::at(
                    name.span,
                    "a function cannot be defined within another",
                )
                .help("move it above"));
            }
            // Every function is known by the time that any body is read.
            (None, false) => return Ok(false),
            (None, true) => {}
        }
        self.add_declaration(Declaration {
            result: declarator.ty.ty,
            parameters: declarator.parameters.unwrap_or_default(),
            body,
            is_kernel: specifiers.is_kernel,
            attributes: declarator.attributes,
            ..self.blank(name)
        })?;
        Ok(body.is_some())
    }

    fn add_declaration(&mut self, declaration: Declaration) -> Result<()> {
        let (name, number) = (declaration.name.clone(), self.declarations.len());
        let mut overloads = match self.scope().names.get(&name.text) {
            Some(Entity::Functions(overloads)) => overloads.clone(),
            Some(_) => return self.define(&name, Entity::Functions(Vec::new())),
            None => Vec::new(),
        };
        let signature = |declared: &Declaration| -> Vec<Type> {
            let mut plain = |space| {
                if matches!(space, Space::Inferred(_)) {
                    Space::Private
                } else {
                    space
                }
            };
            declared
                .parameters
                .iter()
                .map(|parameter| parameter.ty.ty.with_spaces(&mut plain))
                .collect()
        };
        let is_definition =
            |declared: &Declaration| declared.body.is_some() && declared.fault.is_none();
        let is_twin = |&other: &usize| {
            is_definition(&self.declarations[other])
                && signature(&self.declarations[other]) == signature(&declaration)
        };
        if is_definition(&declaration) && overloads.iter().any(is_twin) {
            return Err(Diagnostic::at(
                self.span_of(&name),
                format!("`{}` is defined twice", name.text),
            )
            .help("give one another name"));
        }
        overloads.push(number);
        self.declarations.push(declaration);
        self.scope()
            .names
            .insert(name.text, Entity::Functions(overloads));
        Ok(())
    }

    pub(super) fn instantiate_entry(&mut self, entry: &Entry) -> FunctionId {
        let declared = &self.declarations[entry.declaration];
        let types: Vec<Type> = declared
            .parameters
            .iter()
            .map(|parameter| parameter.ty.ty.clone())
            .collect();
        self.faults.slips.extend(declared.fault.clone());
        self.instantiate(entry.declaration, types, entry.span)
    }

    /// Reads the body of declaration `number`, for parameters of `types` and a call at `call`.
    pub(super) fn instantiate(
        &mut self,
        number: usize,
        types: Vec<Type>,
        call: Span,
    ) -> FunctionId {
        let Declaration {
            name,
            result,
            parameters,
            body,
            is_library,
            attributes,
            contraction,
            ..
        } = &self.declarations[number];
        let (name, parameters, is_library, contraction) = (
            name.clone(),
            parameters.clone(),
            *is_library,
            contraction.clone(),
        );
        let code = if is_library {
            &library(self.is_wide).code
        } else {
            self.user_code
        };
        let mut frame = Frame::new(code, body.unwrap_or_default(), is_library.then_some(call));
        (frame.function, frame.result) = (name.text.clone(), self.spaces.refreshed(result));
        frame.scopes.push(Scope::default());
        let attributes = attributes.kept.clone();
        self.declarations[number].is_open = true;
        let packing = self.declarations[number].packing.clone();
        let packing = std::mem::replace(&mut self.packing, packing);
        let function = self.within(frame, |parser| {
            let span = parser.span_of(&name);
            let mut declare = |(parameter, ty): (Parameter, Type)| {
                let word = parameter.name.as_ref();
                let span = word.map_or(span, |word| parser.span_of(word));
                let name = word.map_or("unused", |word| &word.text);
                let variable =
                    parser
                        .program
                        .declare(name, parameter.ty.with(ty), Lifetime::Block, span);
                if let Some(Err(problem)) =
                    word.map(|word| parser.define(word, Entity::Variable(variable)))
                {
                    parser.report(problem);
                }
                variable
            };
            let parameters = parameters
                .into_iter()
                .zip(types)
                .map(&mut declare)
                .collect();
            let pragma = contraction.map(|text| {
                parser
                    .program
                    .statement(Op::Pragma(text.to_string()), &[], span)
            });
            let statements = [Vec::from_iter(pragma), parser.function_body()].concat();
            let body = parser.program.statement(Op::Block, &statements, span);
            Function {
                name: name.text.clone(),
                parameters,
                result: parser.frame.result.clone(),
                body,
                attributes,
                is_library,
                span,
            }
        });
        self.declarations[number].is_open = false;
        self.packing = packing;
        self.program.add_function(function)
    }
}
