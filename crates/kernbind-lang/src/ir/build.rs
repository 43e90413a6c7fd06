//! Makes nodes whose types are already right.

use super::{
    Binary, Id, Lifetime, Node, Op, Program, Qualified, Type, Variable, VariableId, recurse,
};
use crate::source::Span;

impl Program {
    pub fn add(&mut self, op: Op, operands: &[Id], ty: Type, span: Span) -> Id {
        let operands = operands.to_vec();
        self.add_node(Node {
            op,
            operands,
            ty,
            span,
        })
    }

    pub fn statement(&mut self, op: Op, operands: &[Id], span: Span) -> Id {
        self.add(op, operands, Type::Void, span)
    }

    pub fn integer(&mut self, value: i128, ty: Type, span: Span) -> Id {
        self.add(Op::Integer(value), &[], ty, span)
    }

    /// The `ty` that is all zeros.
    pub fn zero(&mut self, ty: &Type, span: Span) -> Id {
        match ty {
            Type::Array(..) | Type::Record(_) | Type::Image { .. } => {
                self.add(Op::Aggregate(Vec::new()), &[], ty.clone(), span)
            }
            _ if ty.is_scalar() && ty.is_float() => self.add(Op::Float(0.0), &[], ty.clone(), span),
            _ => {
                let zero = self.integer(0, Type::INT, span);
                self.cast(zero, ty)
            }
        }
    }

    /// `value` as a `ty`, by a cast if it is none.
    pub fn cast(&mut self, value: Id, ty: &Type) -> Id {
        match self[value].ty == *ty {
            true => value,
            false => self.add(
                Op::Convert { is_implicit: false },
                &[value],
                ty.clone(),
                self[value].span,
            ),
        }
    }

    /// An operation on scalars of one type, or on a pointer and an integer.
    pub fn binary(&mut self, operator: Binary, left: Id, right: Id) -> Id {
        let ty = match operator.is_comparison() || operator.is_logical() {
            true => Type::INT,
            false => self[left].ty.clone(),
        };
        self.add(Op::Binary(operator), &[left, right], ty, self[left].span)
    }

    pub fn assign(&mut self, place: Id, value: Id) -> Id {
        self.add(
            Op::Assign(None),
            &[place, value],
            self[place].ty.clone(),
            self[place].span,
        )
    }

    /// `value`, after `effects`.
    pub fn sequence(&mut self, mut effects: Vec<Id>, value: Id) -> Id {
        if effects.is_empty() {
            return value;
        }
        effects.push(value);
        self.add(
            Op::Comma,
            &effects,
            self[value].ty.clone(),
            self[value].span,
        )
    }

    pub fn address_of(&mut self, place: Id) -> Id {
        let ty = self.qualified(place).pointer();
        self.add(Op::Address, &[place], ty, self[place].span)
    }

    pub fn dereference(&mut self, pointer: Id) -> Id {
        let ty = self[pointer]
            .ty
            .pointee()
            .map_or(Type::Unknown, |pointee| pointee.ty.clone());
        self.add(Op::Deref, &[pointer], ty, self[pointer].span)
    }

    pub fn variable(&mut self, variable: VariableId, span: Span) -> Id {
        self.add(
            Op::Variable(variable),
            &[],
            self[variable].ty.ty.clone(),
            span,
        )
    }

    pub fn declare(
        &mut self,
        name: &str,
        ty: impl Into<Qualified>,
        lifetime: Lifetime,
        span: Span,
    ) -> VariableId {
        let (name, ty) = (name.into(), ty.into());
        self.add_variable(Variable {
            name,
            ty,
            lifetime,
            initial: None,
            span,
        })
    }

    /// A temporary that holds `value` once the assignment that is added to `effects` has run.
    pub fn spill(&mut self, name: &str, value: Id, effects: &mut Vec<Id>) -> Id {
        let Node { ty, span, .. } = self[value].clone();
        let temporary = self.declare(name, ty, Lifetime::Temporary, span);
        let place = self.variable(temporary, span);
        effects.push(self.assign(place, value));
        self.variable(temporary, span)
    }

    /// Another tree like the one at `root`, since no node has two parents.
    pub fn copy(&mut self, root: Id) -> Id {
        let mut node = self[root].clone();
        for operand in &mut node.operands {
            *operand = recurse(|| self.copy(*operand));
        }
        self.add_node(node)
    }

    /// Puts what `build` makes of the node at `id` in its place. `build` is given the node under a new number.
    pub fn replace(&mut self, id: Id, build: impl FnOnce(&mut Self, Id) -> Id) {
        let moved = self.add_node(self[id].clone());
        let built = build(self, moved);
        self[id] = self[built].clone();
    }

    /// Puts `statements` at the start of the entry.
    pub fn begin_with(&mut self, statements: Vec<Id>) {
        let body = self[self.entry].body;
        self[body].operands.splice(..0, statements);
    }
}
