//! Checks what analyses and the printer take for granted, so that a faulty transform cannot pass unseen.

use super::{Id, Op, Program, Type};
use crate::diagnostic::Diagnostic;

impl Program {
    /// Fails if a node has two parents, or operands that do not suit it.
    pub fn verify(&self) -> Result<(), Diagnostic> {
        let mut is_seen = vec![false; self.nodes.len()];
        for id in self.reached_nodes() {
            if std::mem::replace(&mut is_seen[id.0], true) || !self.is_well_formed(id) {
                let message = format!("the compiler made a malformed {:?} of this", self[id].op);
                return Err(Diagnostic::at(self[id].span, message)
                    .help("please report this kernel as a bug"));
            }
        }
        Ok(())
    }

    fn is_well_formed(&self, id: Id) -> bool {
        let ty = |id: Id| &self[id].ty;
        // Pointers may differ in their qualifiers, and images in their access.
        let agree = |one: &Type, other: &Type| match (one, other) {
            (Type::Unknown, _) | (_, Type::Unknown) => true,
            (Type::Number(..) | Type::Record(_), _) => one == other,
            _ => std::mem::discriminant(one) == std::mem::discriminant(other),
        };
        let are_values = |ids: &[Id]| ids.iter().all(|&id| !self[id].op.is_statement());
        match self.parts(id) {
            (Op::Integer(_), []) => ty(id).is_integer(),
            (Op::Float(_), []) => ty(id).is_float(),
            (Op::Text(_) | Op::Named(_) | Op::Global(_), []) => true,
            (&Op::Variable(variable), []) => agree(ty(id), &self[variable].ty.ty),
            (Op::Deref, &[pointer]) => ty(pointer).pointee().is_some(),
            (Op::Index, &[_, index]) => ty(index).is_integer() && ty(index).is_scalar(),
            (&Op::Member(index), &[whole]) => {
                matches!(*ty(whole), Type::Record(record) if index < self[record].members.len())
            }
            (Op::Swizzle(lanes), &[whole]) => {
                lanes.len() == ty(id).lanes() && lanes.iter().all(|&lane| lane < ty(whole).lanes())
            }
            (Op::Address | Op::Step { .. }, &[place]) => self.is_place(place),
            (Op::Convert { .. } | Op::Unary(_), value @ [_]) => are_values(value),
            (Op::Vector, parts) => {
                parts.iter().map(|&part| ty(part).lanes()).sum::<usize>() == ty(id).lanes()
            }
            (Op::Aggregate(positions), values) => positions.len() == values.len(),
            (Op::Binary(operator), &[left, right]) => {
                operator.is_shift()
                    || operator.is_logical()
                    || ty(left).pointee().is_some()
                    || agree(ty(left), ty(right))
            }
            (Op::Select, &[_, then, otherwise]) => {
                agree(ty(then), ty(id)) && agree(ty(otherwise), ty(id))
            }
            (Op::Comma, parts @ &[.., last]) => are_values(parts) && agree(ty(last), ty(id)),
            (Op::Assign(operator), &[place, value]) => {
                self.is_place(place) && (operator.is_some() || agree(ty(place), ty(value)))
            }
            (&Op::Call(callee), arguments) => {
                let parameters = &self[callee].parameters;
                arguments.len() == parameters.len()
                    && (arguments.iter().zip(parameters))
                        .all(|(&argument, &parameter)| agree(ty(argument), &self[parameter].ty.ty))
            }
            (Op::Opaque(pieces), arguments) => pieces.len() == arguments.len() + 1,
            (Op::Builtin(..) | Op::Access(..) | Op::Support(_), arguments) => are_values(arguments),
            (&Op::Declare(variable), &[value]) => agree(&self[variable].ty.ty, ty(value)),
            (Op::Block | Op::Statements, _)
            | (Op::If, [_, _, _])
            | (Op::For(_), [_, _, _, _])
            | (Op::DoWhile(_) | Op::Switch, [_, _])
            | (Op::Case | Op::Return, [] | [_])
            | (
                Op::Declare(_)
                | Op::Label(_)
                | Op::Goto(_)
                | Op::Break
                | Op::Continue
                | Op::Pragma(_),
                [],
            ) => true,
            _ => false,
        }
    }
}
