//! The grammar of expressions. The other modules give each form its type.

use std::sync::Arc;

use kernbind_types::Scalar;

use super::scope::Entity;
use super::statement::is_keyword;
use super::{Parser, Result};
use crate::diagnostic::Diagnostic;
use crate::front::literal::{self, Literal};
use crate::front::{Question, Token, TokenKind, builtins};
use crate::ir::{Binary, Id, Op, Type, Unary, recurse};
use crate::source::Span;

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Result<Id> {
        let (mut effects, mut value) = (Vec::new(), self.assignment()?);
        while self.accept(",") {
            effects.push(value);
            value = self.assignment()?;
            value = self.decay(value);
        }
        Ok(self.program.sequence(effects, value))
    }

    pub(super) fn assignment(&mut self) -> Result<Id> {
        let (place, span) = (self.conditional()?, self.here());
        let operator = match self
            .peek()
            .text
            .strip_suffix('=')
            .map(|rest| (rest, Binary::spelled(rest)))
        {
            Some(("", _)) => None,
            Some((_, Some(operator))) if !operator.is_comparison() => Some(operator),
            _ => return Ok(place),
        };
        self.advance();
        let value = recurse(|| self.assignment())?;
        self.assign(place, operator, value, span)
    }

    pub(super) fn conditional(&mut self) -> Result<Id> {
        let (mut condition, span) = (self.binary_above(0)?, self.here());
        if !self.accept("?") {
            return Ok(condition);
        }
        let mut effects = Vec::new();
        // GNU C's `a ?: b` is `a` unless that is 0.
        let then = if self.peek().is(":") {
            condition = self.decay(condition);
            condition = self.program.spill("value", condition, &mut effects);
            self.program.copy(condition)
        } else {
            recurse(|| self.expression())?
        };
        self.expect(":")?;
        let otherwise = recurse(|| self.conditional())?;
        let value = self.select(condition, then, otherwise, span)?;
        Ok(self.program.sequence(effects, value))
    }

    /// Reads operators that bind more tightly than `floor`.
    fn binary_above(&mut self, floor: u8) -> Result<Id> {
        let mut left = self.unary()?;
        while let Some(operator) =
            Binary::spelled(&self.peek().text).filter(|operator| operator.precedence() > floor)
        {
            let span = self.here();
            self.advance();
            let right = self.binary_above(operator.precedence())?;
            left = self.binary(operator, left, right, span)?;
        }
        Ok(left)
    }

    /// Reads a prefix operator or a cast, with its operand.
    fn unary(&mut self) -> Result<Id> {
        recurse(|| self.prefixed())
    }

    fn prefixed(&mut self) -> Result<Id> {
        let (token, span) = (self.peek(), self.here());
        match &*token.text {
            "(" if self.is_type_ahead(1) => self.cast_expression(),
            "sizeof" | "vec_step" | "_Alignof" | "__alignof" | "__alignof__" => {
                self.advance();
                let ty = self.type_of_operand()?;
                if ty != Type::Void {
                    self.require_complete(&ty)?;
                }
                let (value, ty) = match &*token.text {
                    _ if ty == Type::Unknown => {
                        return Err(Diagnostic::at(
                            span,
                            "only the device's compiler knows this operand's type",
                        ));
                    }
                    "sizeof" => (self.program.size_of(&ty), Type::ULONG),
                    "vec_step" => (ty.lanes().next_power_of_two(), Type::INT),
                    _ => (self.program.alignment_of(&ty), Type::ULONG),
                };
                Ok(self.program.integer(value as i128, ty, span))
            }
            operator @ ("++" | "--" | "&" | "*" | "+" | "-" | "!" | "~" | "__extension__") => {
                self.advance();
                let operand = self.unary()?;
                match operator {
                    "++" | "--" => self.step(operand, operator, false, span),
                    "&" => self.address(operand),
                    "*" => self.dereference(operand, span),
                    "+" => self.promote(operand),
                    "-" => self.unary_operation(Unary::Negate, operand, span),
                    "!" => self.unary_operation(Unary::Not, operand, span),
                    "~" => self.unary_operation(Unary::Complement, operand, span),
                    _ => Ok(operand),
                }
            }
            _ => self.primary().and_then(|value| self.postfix(value)),
        }
    }

    /// Reads what follows `sizeof`, which is not evaluated.
    pub(super) fn type_of_operand(&mut self) -> Result<Type> {
        if self.peek().is("(") && self.is_type_ahead(1) {
            let start = self.frame.position;
            self.advance();
            let ty = self.type_name()?.ty;
            self.expect(")")?;
            let is_literal = self.peek().is("{") || ty.is_vector() && self.peek().is("(");
            if !is_literal {
                return Ok(ty);
            }
            self.frame.position = start;
        }
        self.unary().map(|operand| self.ty(operand))
    }

    /// Reads a cast, a vector literal or a compound literal.
    fn cast_expression(&mut self) -> Result<Id> {
        let span = self.here();
        self.advance();
        let qualified = self.type_name()?;
        self.expect(")")?;
        let ty = &qualified.ty;
        let literal = if self.peek().is("{") {
            self.require_complete(ty)?;
            let value = self.initializer(ty)?;
            self.compound_literal(value)
        } else if ty.is_vector() && self.peek().is("(") && !self.is_type_ahead(1) {
            self.advance();
            match self.arguments()?[..] {
                // In `(float3)(v).xyz`, the swizzle is meant first.
                [only] if self.ty(only).is_vector() && self.ty(only) != *ty => {
                    let value = self.postfix(only)?;
                    return self.cast(value, ty, span);
                }
                [only] => self.cast(only, ty, span)?,
                ref parts => self.vector(ty, parts.to_vec(), span)?,
            }
        } else {
            let value = self.unary()?;
            return self.cast(value, ty, span);
        };
        self.postfix(literal)
    }

    fn postfix(&mut self, mut value: Id) -> Result<Id> {
        loop {
            let (token, span) = (self.peek(), self.here());
            if !token.is_any(&["[", ".", "->", "++", "--", "("]) {
                return Ok(value);
            }
            self.advance();
            value = match &*token.text {
                "[" => {
                    let index = self.expression()?;
                    self.expect("]")?;
                    self.subscript(value, index)?
                }
                "." | "->" => {
                    let whole = if token.is("->") {
                        self.dereference(value, span)?
                    } else {
                        value
                    };
                    let name = self.identifier()?;
                    self.member(whole, name)?
                }
                "(" => {
                    return Err(Diagnostic::at(
                        span,
                        format!("{} is no function", self.describe(value)),
                    )
                    .help("is a `*` or a `;` missing?"));
                }
                operator => self.step(value, operator, true, span)?,
            };
        }
    }

    /// Reads from after a `(` to after its `)`.
    pub(super) fn arguments(&mut self) -> Result<Vec<Id>> {
        let mut arguments = Vec::new();
        while !self.accept(")") {
            if !arguments.is_empty() && !self.accept(",") {
                return Err(self.expected("',' or ')'"));
            }
            let argument = self.assignment()?;
            arguments.push(self.decay(argument));
        }
        Ok(arguments)
    }

    fn primary(&mut self) -> Result<Id> {
        let (token, span) = (self.peek(), self.here());
        match token.kind {
            TokenKind::At => self.reference(),
            TokenKind::Identifier if !is_keyword(&token.text) => {
                if self.is_type_ahead(0) {
                    let problem = self.expected("a value");
                    return Err(match self.ahead(1).is("(") {
                        true => problem
                            .help("a vector is written `(float3)(x, y, z)`, and a cast `(float)x`"),
                        false => problem,
                    });
                }
                self.advance();
                self.name(token)
            }
            TokenKind::Number => Ok(match literal::number(self.advance())? {
                Literal::Integer(value, scalar) => {
                    self.program.integer(value, Type::Number(scalar, 1), span)
                }
                Literal::Float(value, scalar) => {
                    self.float(value, scalar.unwrap_or(self.real), span)
                }
            }),
            TokenKind::Quoted if token.text.starts_with('\'') => {
                let value = literal::character(self.advance())?;
                Ok(self.program.integer(value, Type::INT, span))
            }
            TokenKind::Quoted => {
                let mut bytes = Vec::new();
                while self.peek().kind == TokenKind::Quoted && self.peek().text.starts_with('"') {
                    bytes.extend(literal::unquote(self.advance()));
                }
                Ok(self.text(bytes, span))
            }
            _ if self.accept("(") => {
                let value = if self.peek().is("{") {
                    self.statement_expression(span)?
                } else {
                    self.expression()?
                };
                self.expect(")")?;
                Ok(value)
            }
            _ => Err(self.expected("a value")),
        }
    }

    pub(super) fn float(&mut self, value: f64, scalar: Scalar, span: Span) -> Id {
        let value = if scalar == Scalar::F32 {
            (value as f32).into()
        } else {
            value
        };
        self.program
            .add(Op::Float(value), &[], Type::Number(scalar, 1), span)
    }

    fn text(&mut self, bytes: Vec<u8>, span: Span) -> Id {
        let ty = Type::Array(Arc::new(Type::Number(Scalar::I8, 1)), bytes.len() + 1);
        self.program.add(Op::Text(bytes), &[], ty, span)
    }

    fn statement_expression(&mut self, span: Span) -> Result<Id> {
        if self.frame.scopes.is_empty() {
            return Err(self.expected("a value"));
        }
        let mut statements = self.scoped(Self::statements);
        let last = statements.pop().map(|last| self.decay(last));
        statements.extend(last);
        Ok(self.program.add(
            Op::Statements,
            &statements,
            last.map_or(Type::Void, |last| self.ty(last)),
            span,
        ))
    }

    fn name(&mut self, name: &Token) -> Result<Id> {
        let (span, entity) = (self.span_of(name), self.look_up(name));
        let is_call = self.peek().is("(");
        let named = |parser: &mut Self, ty: Type| {
            Ok(parser
                .program
                .add(Op::Named(name.text.clone()), &[], ty, span))
        };
        match (entity, &*name.text) {
            // Our own code names OpenCL's functions, so a variable need not hide them either.
            (Some(Entity::Variable(variable)), word)
                if !(is_call && builtins::is_builtin(word)) =>
            {
                Ok(self.program.variable(variable, span))
            }
            (Some(Entity::Enumerator(value)), _) => Ok(self.program.integer(
                value,
                if value > i32::MAX.into() {
                    Type::UINT
                } else {
                    Type::INT
                },
                span,
            )),
            (Some(Entity::Functions(overloads)), _) if is_call => self.call(name, overloads),
            (Some(Entity::Functions(_)), word) => Err(Diagnostic::at(
                span,
                format!("`{word}` is a function, and is not called"),
            )),
            _ if is_call => self.call(name, Vec::new()),
            (_, word @ ("true" | "false")) => {
                Ok(self
                    .program
                    .integer((word == "true").into(), Type::Bool, span))
            }
            (_, "__func__") => Ok(self.text(self.frame.function.as_bytes().to_vec(), span)),
            (_, "KB_LARGEST_GROUP") => {
                let size = self.inquiry.ask(Question::LargestGroup).unwrap_or(1);
                Ok(self.program.integer(size.into(), Type::INT, span))
            }
            (_, "NAN") => named(self, Type::FLOAT),
            (_, word)
                if word == "KB_CPU" || word.starts_with("CLK_") || word.starts_with("FP_ILOGB") =>
            {
                named(self, Type::INT)
            }
            (_, word)
                if ["memory_order_", "memory_scope_", "__ATOMIC_"]
                    .iter()
                    .any(|start| word.starts_with(start)) =>
            {
                named(self, Type::Unknown)
            }
            _ => Err(self.undeclared(name, "identifier")),
        }
    }
}
