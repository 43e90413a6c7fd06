//! Expressions, with the brackets that C needs and the few more that a reader does.

use kernbind_types::Scalar;

use super::Printer;
use crate::ir::{Binary, Effect, Id, Op, Type, Unary, limits, recurse};

/// How tightly each form binds. Binary operators lie between `SELECT` and `PREFIX`.
pub(super) const COMMA: u8 = 0;
pub(super) const ASSIGNMENT: u8 = 1;
const SELECT: u8 = 2;
const PREFIX: u8 = 13;
const POSTFIX: u8 = 14;

/// Whether C would compute a `ty` as an `int`.
fn is_short(ty: &Type) -> bool {
    ty.is_scalar() && ty.is_integer() && ty.scalar().is_some_and(|scalar| scalar.size() < 4)
}

impl Printer<'_> {
    /// Prints `id` in a place where C makes its implicit conversion by itself.
    pub(super) fn converted(&mut self, id: Id, least: u8) {
        match self.program.parts(id) {
            (Op::Convert { is_implicit: true }, &[value]) if !self.program[id].ty.is_vector() => {
                self.expression(value, least)
            }
            (Op::Integer(value), _) if is_short(&self.program[id].ty) && *value >= 0 => {
                self.out.push(&value.to_string())
            }
            _ => self.expression(id, least),
        }
    }

    /// Prints `id` with exactly its type, in brackets unless it binds at `least` so tightly.
    pub(super) fn expression(&mut self, id: Id, least: u8) {
        let needs_brackets = self.binding(id) < least;
        self.out.push(if needs_brackets { "(" } else { "" });
        recurse(|| self.bare(id));
        self.out.push(if needs_brackets { ")" } else { "" });
    }

    fn binding(&self, id: Id) -> u8 {
        let ty = &self.program[id].ty;
        match self.program.parts(id) {
            (Op::Comma, _) => COMMA,
            (Op::Assign(_), _) => ASSIGNMENT,
            (Op::Select, _) if !is_short(ty) => SELECT,
            (Op::Binary(operator), _) => SELECT + operator.precedence(),
            (Op::Integer(value), _) if *value < 0 || is_short(ty) => PREFIX,
            (Op::Float(value), _) if value.is_sign_negative() || *ty != Type::FLOAT => PREFIX,
            (
                Op::Select
                | Op::Deref
                | Op::Address
                | Op::Convert { .. }
                | Op::Vector
                | Op::Unary(_)
                | Op::Step {
                    is_postfix: false, ..
                },
                _,
            ) => PREFIX,
            _ => POSTFIX,
        }
    }

    fn bare(&mut self, id: Id) {
        let program = self.program;
        let ty = &program[id].ty;
        match program.parts(id) {
            (&Op::Integer(value), _) => self.out.push(&integer(value, ty)),
            (&Op::Float(value), _) => self.out.push(&float(value, ty)),
            (Op::Text(bytes), _) => self.out.push(&text(bytes)),
            (Op::Named(name), _) => self.out.push(name),
            (Op::Variable(variable), _) => self.out.push(
                self.variables
                    .get(variable)
                    .map_or("kb_undeclared", String::as_str),
            ),
            (Op::Deref, &[pointer]) => self.prefixed("*", pointer),
            (Op::Address, &[place]) => self.prefixed(
                if ty.pointee().is_some_and(|to| to.ty == program[place].ty) {
                    "&"
                } else {
                    ""
                },
                place,
            ),
            (Op::Index, &[base, index]) => {
                self.expression(base, POSTFIX);
                self.list("[", &[index], Self::expression, "]");
            }
            (&Op::Member(index), &[whole]) => {
                let (base, dot) = if let (Op::Deref, &[pointer]) = program.parts(whole) {
                    (pointer, "->")
                } else {
                    (whole, ".")
                };
                self.expression(base, POSTFIX);
                self.out.push(&format!(
                    "{dot}{}",
                    self.member_name(&program[whole].ty, index)
                ));
            }
            (Op::Swizzle(lanes), &[whole]) => {
                self.expression(whole, POSTFIX);
                let is_named = program[whole].ty.lanes() <= 4 && lanes.len() <= 4;
                let letters = if is_named {
                    &b"xyzw"[..]
                } else {
                    b"0123456789abcdef"
                };
                self.out.push(if is_named { "." } else { ".s" });
                self.out.push(
                    &lanes
                        .iter()
                        .map(|&lane| char::from(letters[lane]))
                        .collect::<String>(),
                );
            }
            (Op::Convert { .. }, &[value]) if !ty.is_vector() => {
                let cast = format!("({})", self.type_name(ty));
                self.prefixed(&cast, value);
            }
            (Op::Convert { .. } | Op::Vector, parts) => {
                let open = format!("({})(", self.type_name(ty));
                self.list(&open, parts, Self::converted, ")");
            }
            (Op::Aggregate(_), _) => {
                let cast = format!("({})", self.type_name(ty));
                self.out.push(&cast);
                self.initializer(id);
            }
            (Op::Unary(operator), &[value]) => {
                self.out.push(match operator {
                    Unary::Negate => "-",
                    Unary::Not => "!",
                    Unary::Complement => "~",
                });
                // Two minus signs would be one operator.
                self.converted(
                    value,
                    if *operator == Unary::Negate {
                        POSTFIX
                    } else {
                        PREFIX
                    },
                );
            }
            (&Op::Binary(operator), &[left, right]) => self.binary(operator, left, right),
            (Op::Select, &[condition, then, otherwise]) => {
                self.select(ty, condition, then, otherwise)
            }
            (Op::Comma, parts) => self.list("", parts, Self::expression, ""),
            (Op::Assign(operator), &[place, value]) => {
                self.expression(place, PREFIX);
                self.out
                    .push(&format!(" {}= ", operator.map_or("", Binary::spelling)));
                self.converted(value, ASSIGNMENT);
            }
            (&Op::Step { by, is_postfix }, &[place]) => {
                let operator = by.spelling().repeat(2);
                self.out.push(if is_postfix { "" } else { &operator });
                self.expression(place, POSTFIX);
                self.out.push(if is_postfix { &operator } else { "" });
            }
            (Op::Opaque(pieces), arguments) => self.opaque(id, pieces, arguments),
            (Op::Statements, statements) => {
                self.out.push("(");
                self.block_of(statements, *ty != Type::Void);
                self.out.push(")");
            }
            (op, arguments) => self.call(id, op, arguments),
        }
    }

    fn prefixed(&mut self, prefix: &str, operand: Id) {
        self.out.push(prefix);
        self.expression(operand, PREFIX);
    }

    fn list(&mut self, open: &str, items: &[Id], print: fn(&mut Self, Id, u8), close: &str) {
        self.out.push(open);
        for (index, &item) in items.iter().enumerate() {
            self.out.push(if index > 0 { ", " } else { "" });
            print(self, item, ASSIGNMENT);
        }
        self.out.push(close);
    }

    fn binary(&mut self, operator: Binary, left: Id, right: Id) {
        let program = self.program;
        let level = SELECT + operator.precedence();
        // C's order among these surprises readers, and makes compilers warn. Newer ones refuse `a < b < c`.
        let is_bitwise = operator.is_shift()
            || matches!(operator, Binary::BitAnd | Binary::BitOr | Binary::BitXor);
        let least = |side: Id, least: u8| match program[program.unconverted(side)].op {
            Op::Binary(inner)
                if inner != operator && (is_bitwise || inner.is_logical())
                    || inner.is_comparison() && operator.is_comparison() =>
            {
                PREFIX
            }
            _ => least,
        };
        let lane = |side: Id| match program.parts(side) {
            (Op::Convert { is_implicit: true }, &[lane])
                if program[side].ty.is_vector() && program[lane].ty.is_scalar() =>
            {
                Some(lane)
            }
            _ => None,
        };
        for (side, other, least) in [
            (left, right, least(left, level)),
            (right, left, least(right, level + 1)),
        ] {
            match (lane(side), lane(other)) {
                (Some(lane), None) if !operator.is_shift() && !operator.is_logical() => {
                    self.expression(lane, least)
                }
                _ => self.converted(side, least),
            }
            if side == left {
                self.out.push(&format!(" {} ", operator.spelling()));
            }
        }
    }

    fn select(&mut self, ty: &Type, condition: Id, then: Id, otherwise: Id) {
        let cast = if is_short(ty) {
            format!("({})(", self.type_name(ty))
        } else {
            String::new()
        };
        self.out.push(&cast);
        self.expression(condition, SELECT + 1);
        self.out.push(" ? ");
        self.expression(then, SELECT + 1);
        self.out.push(" : ");
        self.expression(otherwise, SELECT);
        self.out.push(if is_short(ty) { ")" } else { "" });
    }

    fn opaque(&mut self, id: Id, pieces: &[String], arguments: &[Id]) {
        self.out.mark(self.program[id].span);
        for (index, piece) in pieces.iter().enumerate() {
            self.out.push(piece);
            if let Some(&argument) = arguments.get(index) {
                self.expression(
                    argument,
                    if piece.ends_with('*') {
                        PREFIX
                    } else {
                        ASSIGNMENT
                    },
                );
            }
        }
    }

    fn call(&mut self, id: Id, op: &Op, arguments: &[Id]) {
        let (name, is_called) = match op {
            Op::Call(callee) => (self.functions[callee].clone(), true),
            Op::Builtin(name, _) if name.contains("_image") || self.needs_context(op) => {
                (format!("kb_{name}"), true)
            }
            Op::Builtin(name, _) => (name.to_string(), true),
            Op::Support(name) => ((*name).to_owned(), true),
            Op::Access(binding, method) => (
                format!("at_{}_{}", self.style.bindings[*binding].name, method.name),
                self.needs_context(op),
            ),
            Op::Global(name) => (format!("at_{name}"), self.needs_context(op)),
            _ => return self.statement(id),
        };
        self.out.mark(self.program[id].span);
        self.out.push(&name);
        let open = match (self.needs_context(op), arguments) {
            _ if !is_called => return,
            (true, []) => "(kb",
            (true, _) => "(kb, ",
            (false, _) => "(",
        };
        // OpenCL's functions are overloaded, so their arguments must have exactly the types that were chosen.
        let is_overloaded = matches!(op, Op::Builtin(_, effect) if *effect != Effect::WorkItem);
        self.list(
            open,
            arguments,
            if is_overloaded {
                Self::expression
            } else {
                Self::converted
            },
            ")",
        );
    }
}

fn integer(value: i128, ty: &Type) -> String {
    let scalar = ty.scalar().unwrap_or(Scalar::I32);
    let suffix = match scalar {
        _ if *ty == Type::Bool => return format!("(bool){value}"),
        _ if is_short(ty) => return format!("({}){value}", scalar.opencl_name()),
        Scalar::U32 => "u",
        Scalar::I64 => "L",
        Scalar::U64 => "UL",
        _ => "",
    };
    match value {
        // The least value has no literal, since its negation is out of range.
        _ if value < 0 && value == limits(scalar)[0] => format!("({}{suffix} - 1)", value + 1),
        _ if scalar.is_unsigned() && value >= 1 << 24 => format!("{value:#x}{suffix}"),
        _ => format!("{value}{suffix}"),
    }
}

fn float(value: f64, ty: &Type) -> String {
    let single = match value as f32 {
        single if single.is_finite() => format!("{single:?}f"),
        single => format!("{}INFINITY", if single < 0.0 { "-" } else { "" }),
    };
    match ty.scalar() {
        Some(Scalar::F64) if value.is_finite() => format!("{value:?}"),
        Some(scalar @ (Scalar::F64 | Scalar::F16)) => format!("({}){single}", scalar.opencl_name()),
        _ => single,
    }
}

fn text(bytes: &[u8]) -> String {
    let escaped = bytes.iter().map(|&byte| match byte {
        b'\n' => "\\n".to_owned(),
        b'"' | b'\\' | b'?' => format!("\\{}", char::from(byte)),
        b' '..=b'~' => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    });
    format!("\"{}\"", escaped.collect::<String>())
}
